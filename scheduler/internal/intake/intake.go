// Package intake takes what submitters and operators send, and answers it. For a request it decides whether it
// is a repeat, which queue it goes to, and whether its source, its size and the budgets allow it.
package intake

import (
	"cmp"
	"fmt"

	"example.com/allot/scheduler/internal/depend"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/lifecycle"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// Intake holds what it has worked out from the configuration.
type Intake struct {
	l            *ledger.Ledger
	work         *lifecycle.Lifecycle
	dependencies *depend.Dependencies
	// pathsByName has the full paths of the queues that indexed lists, by their last names.
	pathsByName map[string][]string
	indexed     *schemas.Config
	// updates counts the requests that updates of whole apps have visited, and cycles the edges that were followed to find one.
	updates, cycles effort
}

// New returns the intake of a ledger.
func New(l *ledger.Ledger, work *lifecycle.Lifecycle, dependencies *depend.Dependencies) *Intake {
	return &Intake{l: l, work: work, dependencies: dependencies}
}

// objection is a reason to reject a request.
type objection struct {
	reason  schemas.RejectReason
	message string
}

func object(reason schemas.RejectReason, format string, args ...any) *objection {
	return &objection{reason, fmt.Sprintf(format, args...)}
}

// Request accepts or rejects one, which a shard has prepared. The source is empty for the main topic.
func (x *Intake) Request(e *schemas.Request, prepared *terms.Request, source string) {
	scope := names.Find(x.l, schemas.AppName{Source: source, Name: e.App})
	if scope.IsInherited() {
		prepared.Key = scope.Key(e.ID)
	}
	if no := x.take(scope, e, prepared); no != nil {
		x.reject(scope, e.ID, no, e.Meta)
	}
}

// RejectInvalid answers an invalid request whose names can be read.
func (x *Intake) RejectInvalid(e *schemas.EventError, source string) {
	if e.App != "" && e.ID != "" {
		x.reject(names.Find(x.l, schemas.AppName{Source: source, Name: e.App}), e.ID, &objection{schemas.RejectInvalid, e.Message}, e.Meta)
	}
}

func (x *Intake) reject(scope names.Scope, id string, no *objection, meta schemas.Meta) {
	x.l.Reject(schemas.Reject{
		App: scope.Name, Source: scope.Source, Inherited: scope.IsInherited(), Request: id, Reason: no.reason, Message: no.message, Meta: meta,
	})
}

// take makes every check in turn, and then accepts the request. Its app is nil until it has had one accepted.
func (x *Intake) take(scope names.Scope, e *schemas.Request, prepared *terms.Request) *objection {
	l, a, source := x.l, scope.App, scope.Source
	if err := cmp.Or(x.forbids(source, e.User, nil), x.forbidsApp(source, a)); err != nil {
		return object(schemas.RejectForbidden, "%v", err)
	}
	if err := checkSender(a, e.Route); err != nil {
		return object(schemas.RejectConflict, "%v", err)
	}
	if no, known := x.answerRepeat(scope, e, prepared); known {
		return no
	}
	if no := checkStillWanted(scope, e); no != nil {
		return no
	}

	leaf, missing, no := x.destination(a, e)
	if no != nil {
		return no
	}
	if err := x.forbids(source, e.User, leaf); err != nil {
		return object(schemas.RejectForbidden, "%v", err)
	}
	size, rounded := x.roundUp(e.Resources)
	if no := x.checkAllowedIn(leaf, e, size); no != nil {
		return no
	}
	cost := schemas.Budgets{OpenRequests: 1, RequestBytes: int64(prepared.Bytes), CreatedQueues: int64(missing)}
	payer := x.payerOfRequest(scope, e.User)
	if err := x.affordRequest(payer, e, cost); err != nil {
		return object(schemas.RejectTooMany, "%v", err)
	}

	if len(e.After) > 0 && x.cycles.isSpent(payer.name, l.Now) {
		return object(schemas.RejectTooMany, "after: this %s has just sent too many cycles; mend those, and send this again in a second", payer.noun())
	}
	searched := x.dependencies.Steps()
	cause, err := x.dependencies.Prepare(scope, prepared, movedOf(e))
	if err != nil {
		x.cycles.spend(payer.name, l.Now, max(0, x.dependencies.Steps()-searched))
		return object(schemas.RejectCycle, "%v", err)
	}
	if a == nil {
		a = x.openApp(scope, e, leaf)
	}
	prepared = withDefaultMaxRun(leaf, e, prepared)
	shapeKey := prepared.Shape
	if rounded {
		shapeKey = terms.ShapeKey(e, size)
	}
	x.claim(scope, e.ID)
	l.Accept(a, prepared, e.Partition, shapeKey)
	moved := movedOf(e)
	if moved != nil {
		x.moveIn(a, prepared, moved)
	}
	x.dependencies.Accepted(a, prepared, cause)
	if moved != nil {
		x.retireIfOver(a, prepared)
	}
	return nil
}

func (x *Intake) openApp(scope names.Scope, e *schemas.Request, leaf *ledger.Queue) *ledger.App {
	a := x.l.OpenApp(scope.AppName, e.User, leaf.Path)
	if e.Route != nil {
		x.l.RouteApp(a, x.l.FindRouter(e.Route.Router))
	}
	return a
}

// answerRepeat looks for a request with the same names that is open, or has ended lately, and accepts this one again if it is the same.
func (x *Intake) answerRepeat(scope names.Scope, e *schemas.Request, prepared *terms.Request) (_ *objection, known bool) {
	earlier, inherited := recent.Ended{}, scope.IsInherited()
	r := scope.Request(prepared.Key, e.ID)
	if r != nil {
		earlier.Digest, earlier.Queue, known = r.Digest, scope.App.Queue.Path, true
	} else {
		earlier, inherited, known = scope.Ended(prepared.Key)
	}
	switch {
	case !known:
		return nil, false
	case earlier.Digest != prepared.Digest:
		return object(schemas.RejectConflict, "app %q already has a request %q with other content", e.App, e.ID), true
	case r != nil:
		x.claim(scope, e.ID)
	default:
		x.claim(scope, "")
	}
	x.l.AcceptAgain(schemas.Accept{App: e.App, Source: scope.Source, Inherited: inherited, Request: e.ID, Queue: earlier.Queue, Meta: e.Meta})
	return nil, true
}

// checkStillWanted objects if a cancel or a finish has come first.
func checkStillWanted(scope names.Scope, e *schemas.Request) *objection {
	switch a := scope.App; {
	case scope.CancelledEarly(e.ID):
		return object(schemas.RejectCancelled, "request %q of app %q was cancelled before it arrived", e.ID, e.App)
	case a != nil && a.Finish != "" || a == nil && scope.HasFinished(e.User):
		return object(schemas.RejectAppFinished, "app %q has finished, and takes no more requests", e.App)
	case a == nil && scope.CancelledEarly(""):
		return object(schemas.RejectAppFinished, "app %q was cancelled or closed before this request arrived; use another name", e.App)
	}
	return nil
}
