package scheduler_test

import (
	"strconv"
	"strings"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// routers plays those of a routed run. It has dice of its own, so that other runs stay as they are.
type routers struct {
	dice
	forwards []scheduler.Input
}

// forward gives most apps to one of two routers, and the rest to none.
func (x *routers) forward(e schemas.Event) schemas.Event {
	number, err := strconv.Atoi(strings.TrimPrefix(textOf(e, "App"), "app"))
	if x == nil || err != nil || number%4 == 0 {
		return e
	}
	route := &schemas.Route{Router: []string{"", "R", "R", "Q"}[number%4], Seq: uint64(len(x.forwards) + 1)}
	e = edited(e, nil)
	switch e := e.(type) {
	case *schemas.Request:
		if e.Route != nil {
			route.Moved = e.Route.Moved
		}
		e.Route = route
	case *schemas.Cancel:
		e.Route = route
	case *schemas.Update:
		e.Route = route
	case *schemas.Finish:
		e.Route = route
	case *schemas.EventError:
		e.Route = route
	}
	return e
}

func (x *routers) remember(input scheduler.Input) {
	if x != nil && schemas.RouteOf(input.Event) != nil {
		x.forwards = append(x.forwards, input)
	}
}

// move makes some requests of routed apps come from another cell.
func (x *routers) move(r *schemas.Request) {
	if x == nil || schemas.RouteOf(x.forward(r)) == nil || !x.chance(40) {
		return
	}
	moved := &schemas.Moved{Attempt: x.IntN(3) * 1_000_000, Held: x.chance(10)}
	for index := range r.Count * count(!r.Gang) {
		if x.chance(35) {
			moved.Over.Add(index)
			*oneOf(x.dice, &moved.Succeeded, &moved.Failed, &moved.Cancelled)++
		}
	}
	if x.chance(25) {
		r.After = append(r.After, schemas.Parent{ID: "earlier", On: oneOf(x.dice, "", schemas.OnEnded, schemas.OnFailed)})
		moved.Parents = map[string]schemas.Ending{
			"earlier": oneOf(x.dice, schemas.EndedSucceeded, schemas.EndedSucceeded, schemas.EndedFailed, schemas.EndedCancelled, schemas.EndedSkipped),
		}
	}
	r.Route = &schemas.Route{Moved: moved}
}

// route sends leases, of which some are late or of an earlier leader, and repeats what was forwarded.
func (w *world) route() {
	x := w.routers
	if x == nil {
		return
	}
	for _, router := range []string{"R", "Q"} {
		if x.chance(45) {
			from := w.now.Add(-x.seconds(0, 0, 0, 1, 5))
			w.send(&schemas.Lease{Router: router, From: from, Until: from.Add(x.seconds(1, 3, 10, 60))})
		}
	}
	for len(x.forwards) > 0 && x.chance(30) {
		w.inputs = append(w.inputs, oneOf(x.dice, x.forwards...))
	}
}
