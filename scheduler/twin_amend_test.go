package scheduler_test

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// applied follows decisions up to the answer to an event, which must have a correlation id, and reports whether it was applied.
func (t *twin) applied(meta schemas.Meta) bool {
	for {
		if d := t.followTo("answer").(*schemas.Answer); d.Meta[schemas.MetaCorrelation] == meta[schemas.MetaCorrelation] {
			return d.Result == schemas.AnswerApplied
		}
	}
}

func (t *twin) update(e *schemas.Update) {
	if !t.applied(e.Meta) {
		return
	}
	named := filter(t.requests, func(r *twinRequest) bool { return r.App == e.App && (e.ID == "" || r.ID == e.ID) })
	slices.SortStableFunc(named, func(a, b *twinRequest) int { return count(a.deferred) - count(b.deferred) })
	for _, r := range named {
		t.amend(r, e)
		if e.Held != nil && *e.Held && r.heldSince == nil {
			r.heldSince = new(t.now)
		}
		if e.Held != nil && !*e.Held && r.heldSince != nil {
			t.release(r)
		}
		t.letThrough(r)
	}
}

func (t *twin) amend(r *twinRequest, e *schemas.Update) {
	changed := *r.Request
	changed.Priority, changed.MaxRunSeconds = *cmp.Or(e.Priority, &r.Priority), *cmp.Or(e.MaxRunSeconds, &r.MaxRunSeconds)
	if changed.MaxRunSeconds != r.MaxRunSeconds {
		r.holdsAt = nil
	}
	old, limit := schemas.Duration(r.MaxRunSeconds)*schemas.Second, schemas.Duration(changed.MaxRunSeconds)*schemas.Second
	if limit != old && (r.expected == old || r.expected > limit) {
		r.expected = limit
		r.handicap = r.app.queue.handicap(r.User, r.expected)
	}
	r.Request = &changed
}

// release takes the time that a request was held out of all its waits.
func (t *twin) release(r *twinRequest) {
	times := []*schemas.Time{&r.arrived.at, &r.retried.at}
	for _, k := range r.held {
		times = append(times, &k.since)
	}
	for _, since := range times {
		*since += t.now - max(*since, *r.heldSince)
	}
	r.waiting, r.held, r.heldSince, r.firstReserved = r.held, nil, nil, nil
}

// holdBack moves what has begun to wait of a held request out of the line.
func (r *twinRequest) holdBack() {
	if r.heldSince == nil {
		return
	}
	r.held, r.waiting, r.permits, r.holdsAt = append(r.held, r.waiting...), nil, 0, nil
	slices.SortFunc(r.held, func(a, b *twinTask) int { return a.index - b.index })
}

func (t *twin) cancelIndexes(e *schemas.Cancel) {
	applied, r := t.applied(e.Meta), t.request(e.App, e.ID)
	if !applied || r == nil {
		return
	}
	listed := func(k *twinTask) bool { return slices.Contains(e.Indexes, k.index) }
	t.endDelays(r, filter(r.delayed, listed))
	t.dropWaiting(r, listed)
}
