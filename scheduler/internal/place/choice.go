package place

import (
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
)

// choice is what can be done for a request.
type choice struct {
	action action
	// backfills means that it may use room that is reserved for another.
	backfills bool
	request   *ledger.Request
	// index and slot say where one container starts. slots has every member of a gang that starts, or all that is to be reserved.
	index int32
	slot
	slots []slot
	// reservation is the one that the container fills, or that is to go.
	reservation *ledger.Reservation
}

type action uint8

const (
	nothing action = iota
	toStart
	toReserve
	toUnreserve
)

// slot is room for one container on a node, which is at some distance from the places that its request prefers.
type slot struct {
	node     *ledger.Node
	distance fit.Locality
}

// startOne returns the choice of a node for a container, or nothing if the node is nil.
func startOne(f *fit.Filter, w fit.Waiting, n *ledger.Node) choice {
	if n == nil {
		return choice{}
	}
	return choice{action: toStart, request: f.Request, index: w.Index, slot: slot{n, f.Distance(n)}}
}

// onAll returns the choice of several nodes, or nothing if there are none.
func onAll(f *fit.Filter, to action, nodes []*ledger.Node) choice {
	if len(nodes) == 0 {
		return choice{}
	}
	slots := make([]slot, len(nodes))
	for i, n := range nodes {
		slots[i] = slot{n, f.Distance(n)}
	}
	return choice{action: to, request: f.Request, slots: slots}
}

// choices has those that a search has found. It may find several before it knows which request is first.
type choices []choice

// add reports whether something can be done.
func (found *choices) add(c choice) bool {
	if c.action == nothing {
		return false
	}
	*found = append(*found, c)
	return true
}

// of returns the choice for the request that the search returned, which may be nil.
func (found choices) of(r *ledger.Request) choice {
	for i := range found {
		if found[i].request == r {
			return found[i]
		}
	}
	return choice{}
}

// sweep runs one of the rarer searches, with a function that finds a choice for a request.
func (x *Placer) sweep(sweep *order.Sweep, try func(r *ledger.Request, overLimit bool) choice) choice {
	var found choices
	sweep.Try = func(r *ledger.Request, overLimit bool) bool { return found.add(try(r, overLimit)) }
	x.CatchUp()
	return found.of(x.order.Sweep(sweep))
}
