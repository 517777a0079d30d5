package lifecycle

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/schemas"
)

// Update changes a request for the containers that have yet to start, and reports whether that made any difference.
func (x *Lifecycle) Update(r *ledger.Request, e *schemas.Update) (changed bool) {
	l := x.l
	before := l.Terms(r)
	after := before
	if e.Priority != nil {
		after.Priority = int32(*e.Priority)
	}
	if e.MaxRunSeconds != nil {
		after.MaxRun = schemas.Duration(*e.MaxRunSeconds) * schemas.Second
	}
	// The limit stands in for an estimate that was left out, and for one that is now too long.
	if before.Expected == before.MaxRun || after.MaxRun != before.MaxRun && before.Expected > after.MaxRun {
		after.Expected = after.MaxRun
	}
	if after != before {
		l.Amend(r, after)
	}
	wasHeld := l.Gate(r) != nil && l.Gate(r).Held
	turns := e.Held != nil && *e.Held != wasHeld
	if turns {
		l.Hold(r, *e.Held)
	}
	// Under another limit, a reserved node may be due for maintenance too soon.
	if r.Waiting == 0 || after.MaxRun != before.MaxRun {
		release.All(l, r)
	}
	return turns || after != before
}

// CancelIndexes is Cancel for some of the containers of a request that is no gang.
func (x *Lifecycle) CancelIndexes(r *ledger.Request, listed []int, keepRunning bool) {
	l := x.l
	indexes := make([]int32, len(listed))
	for i, index := range listed {
		indexes[i] = int32(index)
	}
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	for _, index := range indexes {
		if c := l.ContainerAt(r, index); c != nil && c.Delayed {
			l.EndDelay(c)
		}
	}
	l.WithdrawIndexes(r, indexes)
	release.Surplus(l, r)
	for _, index := range indexes {
		if c := l.ContainerAt(r, index); c != nil && c.Running && !keepRunning {
			l.Stop(c, ledger.StopCancelled)
		}
	}
	x.retireIfOver(r)
}
