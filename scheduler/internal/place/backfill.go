package place

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/timer"
)

// overruns follows the containers that run in room which is reserved for another.
type overruns struct {
	// estimates has when each is expected to end, and overrunning has those that are past that.
	estimates   timer.Heap[ledger.ContainerID]
	overrunning map[ledger.ContainerID]struct{}
}

// findBackfill returns the choice of reserved room in which a request ends before the holder could start.
func (s *seeker) findBackfill(r *ledger.Request) choice {
	if !r.MayBackfill() || s.order.Hints(r)&order.ParkedForBackfill != 0 || r.Expected() > s.forecast.BackfillWindow(s.partition) {
		return choice{}
	}
	if !s.withinWindow(r) {
		if s.tidying {
			s.passOver(r, order.ParkedForBackfill)
		}
		return choice{}
	}
	end := s.l.Now.Add(r.Expected())
	startsLater := func(res *ledger.Reservation) bool {
		return s.mayPrecede(r, res.Request) && end <= s.forecast.HolderStart(res)
	}
	c := s.roomYielded(r, &Yielding{Reservation: startsLater, reservedFirst: true, unanimous: true})
	c.backfills = c.action != nothing
	if !c.backfills {
		s.passOver(r, order.ParkedForBackfill)
	}
	return c
}

// mayPrecede is false for a master and its app's work, since it cannot end before that does, whatever its estimate.
func (x *Placer) mayPrecede(r, holder *ledger.Request) bool {
	return holder != r && (!r.IsMaster() || x.l.Owner(holder).App != x.l.Owner(r).App)
}

// watchOverrun follows the start or the end of a container.
func (x *Placer) watchOverrun(change ledger.Change) {
	if change.Traits&ledger.HasEstimate == 0 {
		return
	}
	c := x.l.Container(ledger.ContainerID(change.ID))
	x.estimates.Clear(c.ID)
	delete(x.overrunning, c.ID)
	if c.Running && c.Backfills {
		end, _ := x.forecast.ExpectedEnd(c)
		x.estimates.Set(c.ID, end, x.l.SortKey(c))
	}
}

// stopOverruns stops the containers that have outstayed their estimate in reserved room, once only
// they keep its holder from starting. It takes the newest first, and reports whether it stopped any.
func (x *Placer) stopOverruns() (stoppedAny bool) {
	l := x.l
	x.CatchUp()
	if len(x.overrunning) == 0 {
		return false
	}
	newestFirst := func(a, b ledger.ContainerID) int {
		return cmp.Compare(l.SortKey(l.Container(b)), l.SortKey(l.Container(a)))
	}
	couldStart := map[*ledger.Request]bool{}
	for _, id := range slices.SortedFunc(maps.Keys(x.overrunning), newestFirst) {
		c := l.Container(id)
		n := l.Node(c.Node)
		if c.Stop != 0 || !x.holdsUpReservations(c, n) || !x.freeWithoutOverruns(n) {
			continue
		}
		holder := n.Reservations[0].Request
		if _, known := couldStart[holder]; !known {
			stillBusy := func(res *ledger.Reservation) bool { return !x.freeWithoutOverruns(res.Node) }
			couldStart[holder] = !holder.Gang || !slices.ContainsFunc(l.Reservations(holder), stillBusy)
		}
		if couldStart[holder] && x.endsInTimeAfterStops(n.Reservations[0]) {
			l.Stop(c, ledger.StopOverran)
			stoppedAny = true
		}
	}
	return stoppedAny
}

// holdsUpReservations reports whether a container has some of a resource that the reservations on its node will still lack.
func (x *Placer) holdsUpReservations(c *ledger.Container, n *ledger.Node) bool {
	if len(n.Reservations) == 0 {
		return false
	}
	size, free := x.l.Shape(x.l.RequestOf(c)).Size, x.forecast.FreeAfterStops(n)
	for i := range size.Len() {
		if size.At(i) > 0 && n.Reserved.At(i) > free.At(i) {
			return !n.Reserved.Fits(free)
		}
	}
	return !gpus.HoldsReserved(x.l, n, gpus.IsStopping) && size.At(x.l.GPU) > 0
}

// freeWithoutOverruns reports whether all that is reserved on a node would be free, once its overrunning and stopping containers had ended.
func (x *Placer) freeWithoutOverruns(n *ledger.Node) bool {
	gone := func(c *ledger.Container) bool {
		_, overruns := x.overrunning[c.ID]
		return overruns || c.Stop != 0
	}
	return n.Reserved.Fits(x.forecast.FreeWithout(n, gone)) && gpus.HoldsReserved(x.l, n, gone)
}
