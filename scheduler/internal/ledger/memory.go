package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// memory is what is remembered for a while of things that are not open.
type memory struct {
	ended        *recent.Requests
	finishedApps recent.Memory[struct{}]
	// earlyCancels also has the finishes that came before their app. Each is charged to a user.
	earlyCancels recent.Memory[*User]
	idleTenants  usage.Idle
}

func (l *Ledger) startRemembering() {
	l.ended = recent.NewRequests()
	l.earlyCancels.Dropped = func(u *User) { l.spend(u, schemas.Budgets{EarlyCancels: -1}) }
}

// forgetOld needs no effect, since it follows from the time alone.
func (l *Ledger) forgetOld() {
	cutoff := l.Now.Add(-l.Config.DedupeWindow)
	l.ended.Expire(cutoff)
	l.finishedApps.Expire(cutoff)
	l.earlyCancels.Expire(cutoff)
	l.idleTenants.Trim(l.Now, l.Config.Budgets.IdleTenants)
}

func (l *Ledger) trimMemory() {
	l.ended.Trim(l.Config.Budgets.EndedRequests)
	l.finishedApps.Trim(l.Config.Budgets.EndedRequests)
}

// Forgotten counts the ended requests and finished apps that were forgotten early, because budgets.ended_requests was full.
func (l *Ledger) Forgotten() int64 { return l.ended.Evicted() + l.finishedApps.Evicted() }

// FindEnded returns a request that has ended lately.
func (l *Ledger) FindEnded(key recent.Key) (_ recent.Ended, found bool) { return l.ended.Find(key) }

// FindInheritedEnded is FindEnded for what is inherited. The user is empty if it was not stored.
func (l *Ledger) FindInheritedEnded(key recent.Key) (_ recent.Ended, user string, found bool) {
	return l.ended.FindInherited(key)
}

func (l *Ledger) rememberEnded(a *App, key recent.Key, r *Request, id string) {
	l.ended.Remember(a.memoryOwner(id), key, l.Now, r.Digest, a.Queue.Path, l.Result(r))
	l.trimMemory()
}

// HasFinished reports whether an app was closed and has ended lately.
func (l *Ledger) HasFinished(key recent.Key) bool {
	_, finished := l.finishedApps.Get(key)
	return finished
}

// FindInheritedFinished is HasFinished for what is inherited. The user is empty if it was not stored.
func (l *Ledger) FindInheritedFinished(key recent.Key) (user string, found bool) {
	_, user, found = l.finishedApps.GetInherited(key)
	return user, found
}

func (l *Ledger) rememberFinished(a *App) {
	l.finishedApps.Add(a.memoryOwner(""), recent.Entry[struct{}]{Key: a.Key(""), At: l.Now})
	l.trimMemory()
}

// CancelledEarly reports whether CancelEarly has kept a key, which is Within its scope.
func (l *Ledger) CancelledEarly(key recent.Key) bool {
	_, cancelled := l.earlyCancels.Get(key)
	return cancelled
}

// CancelEarly keeps a cancel, or with no request a finish, that came before what it concerns. The user pays for it.
func (l *Ledger) CancelEarly(appName, request, userName, scope string) {
	l.do(opCancelledEarly, &cancelledEarly{appName, request, userName, scope})
}

type cancelledEarly struct{ app, request, user, scope string }

func (e *cancelledEarly) code(c *codec) {
	for _, text := range [...]*string{&e.app, &e.request, &e.user, &e.scope} {
		wire.String(&c.Codec, text)
	}
}

func (e *cancelledEarly) apply(l *Ledger) {
	u := l.ensureUser(e.user)
	l.spend(u, schemas.Budgets{EarlyCancels: 1})
	// These have a budget that refuses, so none is trimmed and they need no owner.
	l.earlyCancels.Add("", recent.Entry[*User]{Key: recent.KeyOf(e.app, e.request).Within(e.scope), At: l.Now, Value: u})
}
