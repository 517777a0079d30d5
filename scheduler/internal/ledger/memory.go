package ledger

import (
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/scheduler/internal/wire"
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

// FindEnded returns the digest and the queue of a request that has ended lately.
func (l *Ledger) FindEnded(key recent.Key) (digest uint64, queuePath string, found bool) {
	return l.ended.Find(key)
}

// ResultOf returns how a request ended, if it has done so lately.
func (l *Ledger) ResultOf(key recent.Key) (_ recent.Result, found bool) { return l.ended.ResultOf(key) }

func (l *Ledger) rememberEnded(a *App, key recent.Key, r *Request) {
	l.ended.Remember(a.User.Name, key, l.Now, r.Digest, a.Queue.Path, l.Result(r))
	l.trimMemory()
}

// HasFinished reports whether an app of that name was closed and has ended lately.
func (l *Ledger) HasFinished(appName string) bool {
	_, finished := l.finishedApps.Get(recent.KeyOf(appName, ""))
	return finished
}

func (l *Ledger) rememberFinished(a *App) {
	l.finishedApps.Add(a.User.Name, recent.Entry[struct{}]{Key: recent.KeyOf(a.Name, ""), At: l.Now})
	l.trimMemory()
}

// CancelledEarly reports whether a source, or the main topic, has cancelled a key that was not open.
// One tenant's cancels cannot block another's names.
func (l *Ledger) CancelledEarly(key recent.Key, source string) bool {
	_, cancelled := l.earlyCancels.Get(key)
	if !cancelled && source != "" {
		_, cancelled = l.earlyCancels.Get(key.Within(source))
	}
	return cancelled
}

// CancelEarly keeps a cancel, or with no request a finish, that came before what it concerns. The user pays for it.
func (l *Ledger) CancelEarly(appName, request, userName, source string) {
	l.do(opCancelledEarly, &cancelledEarly{appName, request, userName, source})
}

type cancelledEarly struct{ app, request, user, source string }

func (e *cancelledEarly) code(c *codec) {
	for _, text := range [...]*string{&e.app, &e.request, &e.user, &e.source} {
		wire.String(&c.Codec, text)
	}
}

func (e *cancelledEarly) apply(l *Ledger) {
	u := l.ensureUser(e.user)
	l.spend(u, schemas.Budgets{EarlyCancels: 1})
	// These have a budget that refuses, so none is trimmed and they need no owner.
	l.earlyCancels.Add("", recent.Entry[*User]{Key: recent.KeyOf(e.app, e.request).Within(e.source), At: l.Now, Value: u})
}
