// Package intake takes what submitters and operators send, and answers it. For a request it decides whether it
// is a repeat, which queue it goes to, and whether its source, its size and the budgets allow it.
package intake

import (
	"cmp"
	"fmt"

	"example.com/allot/scheduler/internal/depend"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/lifecycle"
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
	if no := x.take(e, prepared, source); no != nil {
		x.l.Reject(schemas.Reject{App: e.App, Request: e.ID, Reason: no.reason, Message: no.message, Meta: e.Meta})
	}
}

// RejectInvalid answers an invalid request whose names can be read, unless they are another tenant's.
func (x *Intake) RejectInvalid(e *schemas.EventError, source string) {
	if e.App != "" && e.ID != "" && x.forbidsApp(source, x.l.FindApp(e.App)) == nil {
		x.l.Reject(schemas.Reject{App: e.App, Request: e.ID, Reason: schemas.RejectInvalid, Message: e.Message, Meta: e.Meta})
	}
}

// take makes every check in turn, and then accepts the request. Its app is nil until it has had one accepted.
func (x *Intake) take(e *schemas.Request, prepared *terms.Request, source string) *objection {
	l, a := x.l, x.l.FindApp(e.App)
	if err := cmp.Or(x.forbids(source, e.User, nil), x.forbidsApp(source, a)); err != nil {
		return object(schemas.RejectForbidden, "%v", err)
	}
	if digest, queuePath, known := x.findEarlier(a, prepared); known {
		if digest != prepared.Digest {
			return object(schemas.RejectConflict, "app %q already has a request %q with other content", e.App, e.ID)
		}
		l.AcceptAgain(schemas.Accept{App: e.App, Request: e.ID, Queue: queuePath, Meta: e.Meta})
		return nil
	}
	if no := x.checkStillWanted(a, e, prepared.Key, source); no != nil {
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
	if err := x.affordRequest(a, e, cost); err != nil {
		return object(schemas.RejectTooMany, "%v", err)
	}

	if len(e.After) > 0 && x.cycles.isSpent(e.User, l.Now) {
		return object(schemas.RejectTooMany, "after: this user has just sent too many cycles; mend those, and send this again in a second")
	}
	searched := x.dependencies.Steps()
	cause, err := x.dependencies.Prepare(e.App, prepared, source)
	if err != nil {
		x.cycles.spend(e.User, l.Now, max(0, x.dependencies.Steps()-searched))
		return object(schemas.RejectCycle, "%v", err)
	}
	if a == nil {
		a = l.OpenApp(e.App, e.User, leaf.Path)
	}
	prepared = withDefaultMaxRun(leaf, e, prepared)
	shapeKey := prepared.Shape
	if rounded {
		shapeKey = terms.ShapeKey(e, size)
	}
	l.Accept(a, prepared, e.Partition, shapeKey)
	x.dependencies.Accepted(a, prepared, cause)
	return nil
}

// findEarlier looks for a request with the same names that is open, or has ended lately.
func (x *Intake) findEarlier(a *ledger.App, prepared *terms.Request) (digest uint64, queuePath string, found bool) {
	if a != nil {
		if r := x.l.FindRequest(prepared.Key, a.Name, prepared.Name); r != nil {
			return r.Digest, a.Queue.Path, true
		}
	}
	return x.l.FindEnded(prepared.Key)
}

// checkStillWanted objects if a cancel or a finish has come first.
func (x *Intake) checkStillWanted(a *ledger.App, e *schemas.Request, key recent.Key, source string) *objection {
	switch l := x.l; {
	case l.CancelledEarly(key, source):
		return object(schemas.RejectCancelled, "request %q of app %q was cancelled before it arrived", e.ID, e.App)
	case a != nil && a.Finish != "" || a == nil && l.HasFinished(e.App):
		return object(schemas.RejectAppFinished, "app %q has finished, and takes no more requests", e.App)
	case a == nil && l.CancelledEarly(recent.KeyOf(e.App, ""), source):
		return object(schemas.RejectAppFinished, "app %q was cancelled or closed before this request arrived; use another name", e.App)
	}
	return nil
}
