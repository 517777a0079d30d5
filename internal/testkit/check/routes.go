package check

import "example.com/allot/schemas"

// routeName tells one forwarded event from every other.
type routeName struct {
	router string
	seq    uint64
}

// forwardedAgain notes a route, and reports whether an earlier event had it. A cell answers only the first.
func (c *Checker) forwardedAgain(route *schemas.Route) bool {
	if route == nil {
		return false
	}
	name := routeName{route.Router, route.Seq}
	again := c.routes[name]
	c.routes[name] = true
	return again
}

func (c *Checker) noteMove(request id, e *schemas.Request) {
	if e.Route != nil && e.Route.Moved != nil {
		c.moved[request] = e.Route.Moved
	}
	if c.isFront && e.Gang {
		c.gangs[request] = true
	}
}

// movedOf is what became of a request in other cells, which is nothing for most.
func (a *audit) movedOf(request id) schemas.Moved {
	moved := a.seen.moved[request]
	// The cell may have had a request of its own by that name, and rejected the one that moved.
	if moved == nil || !a.progress[request].routed {
		return schemas.Moved{}
	}
	return *moved
}

// keepToMove judges an allocate by what its request brought from another cell.
func (a *audit) keepToMove(r *record) {
	moved := a.movedOf(r.request)
	if int(r.attempt) < moved.Attempt {
		a.report.fail(AllocatedOnce, "seq %d allocates %s, whose attempts begin at %d", r.seq, r.container, moved.Attempt)
	}
	if moved.Over.Has(int(r.index)) {
		a.report.fail(IndexRunsOnce, "seq %d allocates %s, whose index was over before it moved", r.seq, r.container)
	}
}

// parentOf says how a request's parent has ended, here or before the request moved.
func (a *audit) parentOf(r *record, parent string) ends {
	ending, before := a.movedOf(r.request).Parents[parent]
	if !before {
		return a.ends[requestName{a.request(r).app, parent}]
	}
	return ends{true, ending == schemas.EndedSucceeded, ending == schemas.EndedFailed || ending == schemas.EndedCancelled}
}

func (c *Checker) noteRoutedOrder(at Place, event schemas.Event) {
	if schemas.RouteOf(event) == nil {
		return
	}
	source, _ := at.Topic.Source()
	o, isOrder := c.orderOf(source, event)
	if isOrder {
		c.routedOrders[at.String()] = o
	}
}
