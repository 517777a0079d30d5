package order

import (
	"fmt"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/ledger"
)

// Check compares the order with one that is built from nothing but the ledger and the hints.
// It is for tests, once the order has caught up. It changes nothing, so it cannot mend what it looks for.
//
// How many reservations a request may have follows the number of nodes only when a round reviews
// them. Unless a round has run since the last stored effects, Demand.Reserving is left out.
func (x *Order) Check(afterRound bool) error {
	if x.firedAt != x.l.Now {
		// Time alone has passed, and the next search will follow that.
		return nil
	}
	fresh := New(x.l, fair.New(x.l), x.couldFit)
	fresh.cursor = x.cursor
	for a := range x.l.Apps().All {
		for r := range x.l.Requests(a) {
			fresh.SetHints(r, x.Hints(r))
		}
	}
	for _, p := range x.l.Partitions {
		root := x.queues.At(p.Root.ID)
		if root.of == p.Root && root.stale {
			// A hint has changed since the last search, and the next will sort its path.
			continue
		}
		var kept []listed
		if root.of == p.Root {
			kept = root.list(nil)
		}
		if err := sameLists(kept, fresh.settle(p).list(nil), afterRound); err != nil {
			return fmt.Errorf("the order of partition %q %w", p.Name, err)
		}
	}
	return nil
}

// listed is a queue, a group, an app or a request at its place in the order.
type listed struct {
	kind    string
	id      int32
	demand  Demand
	allowed ShapeSet
	// next is the first request of a queue, and waiting counts those of an app.
	next    ledger.RequestID
	waiting int
}

// list appends all that waits at or below the queue, in order.
func (q *queue) list(all []listed) []listed {
	if q.next == nil {
		return all
	}
	all = append(all, listed{kind: "queue", id: int32(q.of.ID), demand: q.demand, next: q.next.ID})
	for child := range q.children.All {
		all = child.list(all)
	}
	for g := range q.groups.All {
		all = append(all, listed{kind: "group", demand: g.apps.Summary(), allowed: g.allowed})
		for a := range g.apps.All {
			all = append(all, listed{kind: "app", id: int32(a.of.ID), demand: *a.requests.Summary(), waiting: a.waiting})
			for e := range a.requests.All {
				all = append(all, listed{kind: "request", id: e.ID, demand: e.Summary})
			}
		}
	}
	return all
}

func sameLists(kept, fresh []listed, withReserving bool) error {
	if len(kept) != len(fresh) {
		return fmt.Errorf("has %d entries, and a fresh one has %d", len(kept), len(fresh))
	}
	// The search is from the end, so that it names a wrong request and not the summaries above it.
	for i := len(kept) - 1; i >= 0; i-- {
		if !withReserving {
			kept[i].demand.Reserving, fresh[i].demand.Reserving = 0, 0
		}
		if kept[i] != fresh[i] {
			return fmt.Errorf("has %+v where a fresh one has %+v", kept[i], fresh[i])
		}
	}
	return nil
}
