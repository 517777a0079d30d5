package intake

import (
	"errors"
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// An app belongs to whoever began it: one router, or those who write to the cell directly.

// checkSender returns why an event with a route, which may be nil, is not for an open app of its name.
func checkSender(a *ledger.App, route *schemas.Route) error {
	switch {
	case a == nil || a.Router == nil && route == nil:
		return nil
	case a.Router == nil:
		return fmt.Errorf("the cell has an app %q that was sent to it directly", a.Name)
	case route == nil:
		return fmt.Errorf("app %q came through a router, so send this there", a.Name)
	case route.Router != a.Router.Name():
		return fmt.Errorf("the cell has an app %q that came through another router", a.Name)
	}
	return nil
}

// checkOrderer is checkSender for an order. The apps of a router that has gone must not be beyond the operator's reach.
func checkOrderer(a *ledger.App, route *schemas.Route) error {
	if route == nil && a != nil && a.Router != nil && !a.Router.Holds() {
		return nil
	}
	return checkSender(a, route)
}

// finishEarly never refuses the finish with which a router ends a source's app that has moved. That comes on the main topic,
// so it can overtake the app's requests, which would then run here as well.
func (x *Intake) finishEarly(scope names.Scope, e *schemas.Finish, from string) error {
	mayHaveMoved := e.Status == schemas.StatusKilled && from != scope.Source && e.Route != nil && x.l.FindRouter(e.Route.Router).Leased
	if !mayHaveMoved || scope.CancelledEarly("") {
		return x.cancelEarly(scope, "", from)
	}
	x.keepEarly(scope, "", from)
	return nil
}

// movedOf returns nil unless the request's app has been in another cell.
func movedOf(e *schemas.Request) *schemas.Moved {
	if e.Route == nil {
		return nil
	}
	return e.Route.Moved
}

// moveIn follows the acceptance of a request, so that nothing of it starts before it stands as it did in the other cell.
func (x *Intake) moveIn(a *ledger.App, prepared *terms.Request, moved *schemas.Moved) {
	r := x.l.FindRequest(prepared.Key, a.FullName(), prepared.Name)
	x.l.MoveIn(r, moved)
	if moved.Held {
		x.l.Hold(r, true)
	}
}

// retireIfOver is for a moved request, all of whose indexes may be over. Its parents may have ended it already.
func (x *Intake) retireIfOver(a *ledger.App, prepared *terms.Request) {
	r := x.l.FindRequest(prepared.Key, a.FullName(), prepared.Name)
	if r != nil && x.l.IsOver(r) {
		x.l.Retire(r)
	}
}

// RefuseCells rejects a request that names its cells and did not come through a router.
func (x *Intake) RefuseCells(e *schemas.Request, source string) error {
	refusal := schemas.Refuse(e, "cells: only a router chooses a cell; send this to the topics of allot route, or leave cells out")
	x.RejectInvalid(refusal, source)
	return refusal
}

// RefuseEvacuate answers an order that only a router can carry out.
func (x *Intake) RefuseEvacuate(e *schemas.Evacuate) error {
	err := errors.New("this is allot serve, which has no cells; send evacuate to the topics of allot route")
	return x.answerOrRefuse(schemas.Answer{Event: e.Type(), Meta: e.Meta}, verdict{}, err)
}
