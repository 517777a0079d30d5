package routing

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// roundWork is about how many apps and requests a round moves, sends on or forgets, so that none takes long.
const roundWork = 10_000

// agenda is what a leader keeps in mind between rounds.
type agenda struct {
	// ledSince is the time of the takeover.
	ledSince schemas.Time
	// greetingEnds is 0 except during a new fleet's greetingTime.
	greetingEnds schemas.Time
	// fleetChanged is set when some cell may be able to take an app that it could not take before.
	fleetChanged bool
	// toTry has apps that wait, or are in an evacuated cell, and may be able to go now.
	toTry []*app
	// updated counts, for each source, the waiting requests that this round's updates of whole apps have visited.
	updated   map[string]int
	nextSweep schemas.Time
	// work is what is left of this round's roundWork.
	work int
}

// Round takes what has arrived, and acts on the timers that are due.
func (r *Router) Round(b Batch) Result {
	r.begin(b.Now)
	r.makeRoomFor(b)
	r.agenda.work, r.agenda.updated = roundWork, nil
	if r.journal == "" && b.Journal != "" {
		r.do(&named{b.Journal})
	}
	if b.TakeOver {
		r.takeOver()
	}
	if b.Cells != nil {
		r.out.CellsRefused = r.setCells(b.Cells)
	}
	for _, gap := range b.Gaps {
		r.takeGap(gap)
	}
	r.takeRollups(b.Rollups)
	r.takeResults(b.Results)
	r.reviewCells(cmp.Or(b.Lease, DefaultLease))
	r.reviewGreeting()
	r.sweep()

	// Apps that have waited go before new ones. Inputs may then give a few more a reason to be tried.
	r.followAgenda()
	for i, input := range b.Inputs {
		r.takeInput(i, input)
	}
	r.giveUpOverdue()
	r.followAgenda()
	r.answerEvacuations()
	r.sumRollups()

	r.out.More = r.agenda.work <= 0 || r.agenda.fleetChanged
	r.out.Effects, r.effects.Data = r.effects.Data, nil
	return r.out
}

func (r *Router) begin(now schemas.Time) {
	r.now = max(r.now, now)
	r.out = Result{Time: r.now}
}

// makeRoomFor spares the round's output from being copied as it grows. The sizes are those of plain requests.
func (r *Router) makeRoomFor(b Batch) {
	r.effects.Data = slices.Grow(r.effects.Data, 256*len(b.Inputs)+320*len(b.Results))
	r.out.Forwards = slices.Grow(r.out.Forwards, len(b.Inputs))
	r.out.Results = slices.Grow(r.out.Results, len(b.Results))
}

// takeOver cannot know what its clock would have said of the last leader's rounds, so it starts each timer again.
func (r *Router) takeOver() {
	r.agenda.ledSince = r.now
	r.sums.TakeOver(r.now)
	for _, c := range r.cells {
		c.heardAt = r.now
	}
}

// followAgenda costs nothing while no cell changes, however many apps wait.
func (r *Router) followAgenda() {
	g := &r.agenda
	// A pass is finished before the next begins, or the youngest apps might never be tried.
	if g.fleetChanged && len(g.toTry) == 0 {
		g.fleetChanged = false
		for _, c := range r.cells {
			if c.stage == evacuated {
				r.reconsider(c.busy.oldestFirst()...)
			}
		}
		r.reconsider(r.waiting.oldestFirst()...)
	}
	for len(g.toTry) > 0 && g.work > 0 {
		a := g.toTry[0]
		g.toTry, a.onAgenda = g.toTry[1:], false
		g.work -= 1 + len(a.open) + len(a.unanswered)
		if a.waits() {
			r.settle(a)
		} else if a.isStranded() {
			r.move(a)
		}
	}
}

// reconsider has those of some apps tried again that wait for a cell, or to leave one.
func (r *Router) reconsider(apps ...*app) {
	for _, a := range apps {
		if !a.onAgenda && (a.waits() || a.isStranded()) {
			r.agenda.toTry, a.onAgenda = append(r.agenda.toTry, a), true
		}
	}
}

// NextDue returns the earliest time at which a round without input would do something, other than forget.
func (r *Router) NextDue() (schemas.Time, bool) {
	due := min(r.deadlines.first(), cmp.Or(r.agenda.greetingEnds, never))
	for _, c := range r.cells {
		due = min(due, r.nextDue(c))
	}
	return due, due < never
}

const never = schemas.Time(schemas.Never)
