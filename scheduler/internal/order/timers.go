package order

import (
	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// timers has when time alone next changes a place in the order. That lets nothing start that
// could not before, so they call for no round. One that is early only has its row sorted again.
type timers struct {
	firedAt     schemas.Time
	queueTimers timer.Heap[ledger.PartitionQueueID]
	userTimers  timer.Heap[ledger.PartitionUserID]
	appTimers   timer.Heap[ledger.PartitionAppID]
}

func (x *Order) fireTimers() {
	now := x.l.Now
	x.firedAt = now
	for id := range x.queueTimers.Due(0, now) {
		if q := x.queues.At(id); q.next != nil {
			q.markStale()
		}
	}
	for id := range x.userTimers.Due(0, now) {
		if g := x.groups.At(id); g.first != nil {
			g.markStale()
			g.queue.markStale()
		}
	}
	for id := range x.appTimers.Due(0, now) {
		if a := x.apps.At(id); a.group != nil {
			a.markStale()
			a.queue.markStale()
		}
	}
}

// setStanding works out the part of a standing that follows from a tenant's account and its first request.
func (x *Order) setStanding(s *standing, t *usage.Tenant, first *ledger.Request, among *queue) {
	among.ahead.Remove(&s.entry)
	s.Standing, s.changedAt, s.arrival = t.Standing(x.l.Now, x.l.AsNext(first)), t.ChangedAt(), x.l.Arrival(first).Serial
	if s.Ahead {
		among.ahead.Put(&s.entry, s, btree.Plain{})
	}
}

// markRivals marks those of a queue's children and users whose standing the others have changed.
func (q *queue) markRivals() {
	for s := q.ahead.First(); s != nil && s.AheadUntil.Compare(q.of.Rivals.Turn()) <= 0; s = q.ahead.First() {
		q.ahead.Remove(&s.entry)
		if s.group != nil {
			s.group.markStale()
		} else {
			s.queue.markStale()
		}
	}
}
