package admit

import (
	"maps"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// As a planned drain comes near, a request may cease to have any node on which it could end in time.
// Its permit, and its app's place, would then keep others waiting until the drain is over.

// NextDue returns when that may next happen, or timer.Never.
func (x *Admission) NextDue() schemas.Time {
	x.CatchUp()
	if x.lapsesAt != timer.Never && !x.index.AnyCloses() {
		x.lapsesAt = timer.Never
	}
	return x.lapsesAt
}

func (x *Admission) watchLapse(r *ledger.Request) { x.lapsesAt = min(x.lapsesAt, x.index.LapsesAt(r)) }

func (x *Admission) watchLapsesOf(a *ledger.App) {
	if !x.index.AnyCloses() {
		return
	}
	for r := range x.l.Requests(a) {
		x.watchLapse(r)
	}
}

// fireLapse has all that may have lapsed reviewed, which sets the timer again.
func (x *Admission) fireLapse() {
	if x.lapsesAt > x.l.Now {
		return
	}
	x.lapsesAt, x.nodesChanged = timer.Never, true
	maps.Copy(x.toReview, x.counted)
}
