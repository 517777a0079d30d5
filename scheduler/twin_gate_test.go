package scheduler_test

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// twinGate is what keeps a request's containers back. The twin takes on trust which requests are cancelled for their parents.
type twinGate struct {
	// kept has the containers that are kept back, by index.
	kept  []*twinTask
	unmet []schemas.Parent
	// early is set until its not_before, and deferred until nothing has kept the whole of it back.
	early, deferred bool
	// held has those that had begun to wait, or would have for a retry, since heldSince.
	held      []*twinTask
	heldSince *schemas.Time
}

// twinEnding is the end of a request.
type twinEnding struct {
	app, id string
	// result is the condition besides "ended" that it meets, which is none if it was skipped.
	result schemas.Condition
	at     schemas.Time
}

func (e twinEnding) meets(p schemas.Parent) bool {
	return p.ID == e.id && (p.On == schemas.OnEnded || cmp.Or(p.On, schemas.OnSucceeded) == e.result)
}

func (r *twinRequest) closed() bool { return len(r.unmet) > 0 || r.early || r.heldSince != nil }

// enter is for a request that has just been accepted, and is the last of the twin's.
func (t *twin) enter(r *twinRequest) {
	r.early = r.NotBefore > t.now
	r.unmet = filter(r.After, func(p schemas.Parent) bool {
		if r.metElsewhere(p) {
			return false
		}
		return t.request(r.App, p.ID) != nil || !slices.ContainsFunc(t.endings, func(e twinEnding) bool { return e.app == r.App && e.meets(p) })
	})
	r.kept, r.waiting, r.deferred = r.waiting, nil, true
	t.letThrough(r)
}

// letThrough queues as much of a request as may compete for room.
func (t *twin) letThrough(r *twinRequest) {
	if r.deferred && !r.closed() {
		t.arriveLate(r)
	}
	t.topUp(r)
}

// topUp fills the free places under a request's max_running.
func (t *twin) topUp(r *twinRequest) {
	for !r.closed() && len(r.kept) > 0 && (r.MaxRunning == 0 || len(r.waiting)+len(r.delayed)+len(t.containersOf(r)) < r.MaxRunning) {
		k := r.kept[0]
		k.since = t.now
		r.waiting, r.kept = append(r.waiting, k), r.kept[1:]
	}
	t.accountWaits(r)
}

// arriveLate treats a request as if it had been sent now, and so its app if that has had no other work.
func (t *twin) arriveLate(r *twinRequest) {
	a := r.app
	hasOtherWork := slices.ContainsFunc(t.requests, func(other *twinRequest) bool { return other.app == a && !other.deferred })
	gated := slices.ContainsFunc(t.requests, func(other *twinRequest) bool {
		return other.app == a && other.deferred && (other != r || len(r.After) > 0 || r.NotBefore > 0 || r.MaxRunning > 0)
	})
	if gated && !a.started && !hasOtherWork {
		a.arrived = t.arrive()
		remove(&t.apps, a)
		t.apps = append(t.apps, a)
	}
	r.arrived, r.deferred = t.arrive(), false
	remove(&t.requests, r)
	t.requests = append(t.requests, r)
}

func (t *twin) noteEnding(d *schemas.Done) {
	e := twinEnding{app: d.App, id: d.Request, at: t.now}
	switch {
	case d.Skipped:
	case d.Failed+d.Cancelled > 0:
		e.result = schemas.OnFailed
	default:
		e.result = schemas.OnSucceeded
	}
	t.endings, t.untold = append(t.endings, e), append(t.untold, e)
}

// noteEarlyCancel counts a request that is cancelled before it comes as ended.
func (t *twin) noteEarlyCancel(d *schemas.Answer) {
	known := slices.ContainsFunc(t.endings, func(e twinEnding) bool { return e.app == d.App && e.id == d.Request })
	if d.Event == "cancel" && d.Result == schemas.AnswerKept && !known {
		t.noteEnding(&schemas.Done{App: d.App, Request: d.Request, Cancelled: 1})
	}
}

// expire gives up what has waited for its max_wait_seconds. If that has never started, all the rest that has not goes with it.
func (t *twin) expire(r *twinRequest) {
	overdue := filter(r.waiting, func(k *twinTask) bool {
		waited := t.waitedUntil(k.since, t.now) - r.app.unleasedSince(k.since)
		return r.MaxWaitSeconds > 0 && !r.app.lacksLease() && waited >= schemas.Time(r.MaxWaitSeconds*1000)
	})
	fresh := slices.ContainsFunc(overdue, (*twinTask).fresh)
	t.dropWaiting(r, func(k *twinTask) bool { return slices.Contains(overdue, k) || fresh && k.fresh() })
}

func (k *twinTask) fresh() bool { return k.attempts == 0 }

// forgetEndings comes first in a round.
func (t *twin) forgetEndings() {
	t.endings = filter(t.endings, func(e twinEnding) bool { return t.now < e.at.Add(t.config.DedupeWindow) })
}

// openGates lets through the children of what has ended in the round, and then the requests whose time has come.
func (t *twin) openGates() {
	for _, e := range t.untold {
		for _, r := range filter(t.requests, func(r *twinRequest) bool { return r.App == e.app && slices.ContainsFunc(r.unmet, e.meets) }) {
			r.unmet = slices.DeleteFunc(r.unmet, e.meets)
			t.letThrough(r)
		}
	}
	t.untold = nil
	due := filter(t.requests, func(r *twinRequest) bool { return r.early && r.NotBefore <= t.now })
	slices.SortStableFunc(due, func(a, b *twinRequest) int { return cmp.Compare(a.NotBefore, b.NotBefore) })
	for _, r := range due {
		r.early = false
		t.letThrough(r)
	}
}

func (r *twinRequest) keptFor() schemas.WaitReason {
	switch {
	case r.heldSince != nil:
		return schemas.WaitHeld
	case len(r.unmet) > 0:
		return schemas.WaitDependency
	case r.early:
		return schemas.WaitNotBefore
	}
	return schemas.WaitMaxRunning
}
