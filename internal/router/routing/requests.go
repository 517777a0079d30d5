package routing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/allot/internal/router/choice"
	"example.com/allot/schemas"
)

func (r *Router) takeInput(index int, input Input) {
	event := input.Event
	if e, invalid := event.(*schemas.EventError); invalid && e.Lenient != nil && r.ignoresUnknownFields(input.Source) {
		event, r.out.Lenient = e.Lenient, append(r.out.Lenient, index)
	}
	problem := r.takeEvent(event, input.Source)
	if problem != "" {
		r.out.Refusals = append(r.out.Refusals, Refusal{index, problem})
	}
}

func (r *Router) ignoresUnknownFields(source string) bool {
	return r.anyCell(func(c *cell) bool { return c.settings.lenient[source] })
}

// takeEvent returns what is wrong with an event that belongs on the rejects topic.
func (r *Router) takeEvent(event schemas.Event, source string) (problem string) {
	if _, invalid := event.(*schemas.EventError); !invalid {
		event = checkForFront(event)
	}
	switch e := event.(type) {
	case *schemas.Request:
		r.takeRequest(e, source)
	case *schemas.Evacuate:
		r.takeEvacuate(e)
	case *schemas.EventError:
		r.answerInvalid(e, source)
		return e.Message
	default:
		return r.takeSubmittedOrder(orderOf(e, source))
	}
	return ""
}

// checkForFront returns the event, or an *schemas.EventError if it is only for a cell.
func checkForFront(event schemas.Event) schemas.Event {
	switch event.(type) {
	case *schemas.Request, *schemas.Cancel, *schemas.Update, *schemas.Finish, *schemas.Evacuate:
	default:
		return schemas.Refuse(event, fmt.Sprintf("type: %q is for a cell, and these are a router's topics", event.Type()))
	}
	if schemas.RouteOf(event) != nil {
		return schemas.Refuse(event, "route: only a router may set it")
	}
	return event
}

// answerInvalid answers as far as the event's names could be read.
func (r *Router) answerInvalid(e *schemas.EventError, source string) {
	switch {
	case e.Order != "":
		r.tell(&schemas.Answer{
			Event: e.Order, App: e.App, Source: cmp.Or(source, e.Source), Request: e.ID, Node: e.Node,
			Result: schemas.AnswerRefused, Message: e.Message, Meta: e.Meta,
		}, e.Cell)
	case e.App != "" && e.ID != "":
		r.tell(&schemas.Reject{App: e.App, Source: source, Request: e.ID, Reason: schemas.RejectInvalid, Message: e.Message, Meta: e.Meta}, "")
	}
}

// takeRequest gives a new app its home, which is stored with the request's forward.
func (r *Router) takeRequest(e *schemas.Request, source string) {
	name := schemas.AppName{Source: source, Name: e.App}
	a, digest := r.findApp(name), r.digest(e)
	answered := r.answerFromMemory(name, a, e, digest)
	if answered {
		return
	}
	if problem := r.checkRoom(source, 0); problem != "" {
		r.reject(name, e, schemas.RejectTooMany, problem)
		return
	}
	if a == nil || !a.isHome() && !a.waits() {
		r.do(new(r.choose(name, r.queueGoingOn(a, e), []*schemas.Request{e})))
		a = r.findApp(name)
	}
	r.admit(a, e, digest)
	r.forgetIfUnused(a)
}

// queueGoingOn returns the queue of an idle app that a request continues. Once its cell would have ended it, the request begins another.
func (r *Router) queueGoingOn(a *app, e *schemas.Request) string {
	if a == nil || a.user != e.User {
		return ""
	}
	if _, idle := r.retention(); r.now >= a.idleSince.Add(idle) {
		return ""
	}
	return a.queue
}

// homeName is empty for an app that is nil, or has no home.
func (a *app) homeName() string {
	if a == nil || !a.isHome() {
		return ""
	}
	return a.home.name
}

func (r *Router) reject(name schemas.AppName, e *schemas.Request, reason schemas.RejectReason, message string) {
	r.tell(&schemas.Reject{App: name.Name, Source: name.Source, Request: e.ID, Reason: reason, Message: message, Meta: e.Meta}, r.findApp(name).homeName())
}

// answerFromMemory answers a request for what has gone before it, which the app's present home may not know, and reports whether it did.
func (r *Router) answerFromMemory(name schemas.AppName, a *app, e *schemas.Request, digest uint64) bool {
	s := r.source(name.Source)
	if a != nil && a.open[e.ID] != nil {
		// Any other repeat goes to the cell, in case that was restored from a backup and has lost the request.
		q := a.open[e.ID]
		if q.carried {
			r.answerRepeat(name, e, digest == q.digest, a.queue)
		}
		return q.carried
	}
	switch record := s.ended.Find(e.App, e.ID); {
	case record != nil:
		r.answerRepeat(name, e, digest == record.Digest, record.Queue)
	case s.early.Find(e.App, e.ID) != nil:
		r.reject(name, e, schemas.RejectCancelled, fmt.Sprintf("request %q of app %q was cancelled before it arrived", e.ID, e.App))
	case a != nil && a.finished:
		r.reject(name, e, schemas.RejectAppFinished, fmt.Sprintf("app %q has finished, and takes no more requests", e.App))
	case a == nil && s.early.Find(e.App, "") != nil:
		r.reject(name, e, schemas.RejectAppFinished, fmt.Sprintf("app %q was cancelled or closed before this request arrived; use another name", e.App))
	default:
		return false
	}
	return true
}

func (r *Router) answerRepeat(name schemas.AppName, e *schemas.Request, same bool, queue string) {
	if !same {
		r.reject(name, e, schemas.RejectConflict, fmt.Sprintf("app %q already has a request %q with other content", e.App, e.ID))
		return
	}
	r.tell(&schemas.Accept{App: e.App, Source: name.Source, Request: e.ID, Queue: shownQueue(queue), Duplicate: true, Meta: e.Meta}, r.findApp(name).homeName())
}

// admit forwards a request to its app's home, or holds it if there is none.
func (r *Router) admit(a *app, e *schemas.Request, digest uint64) {
	switch {
	case a.home == nil:
		r.hold(a, e, digest)
	case !mayUse(e, a.home):
		r.reject(a.fullName(), e, schemas.RejectConflict, leftOut(a))
	case !a.home.hasSource(a.source.name):
		r.reject(a.fullName(), e, schemas.RejectForbidden, fmt.Sprintf("the configuration of cell %q has no source %q", a.home.name, a.source.name))
	default:
		if a.open[e.ID] == nil {
			r.chooser.Sent(r.now, a.home.name, e)
		}
		r.forwardRequest(a, e, digest, submittedRequest, schemas.Moved{})
	}
}

func mayUse(e *schemas.Request, c *cell) bool {
	return e.Cells == nil || slices.Contains(e.Cells, c.name)
}

func leftOut(a *app) string {
	return fmt.Sprintf("cells: app %q lives in cell %q, which this request leaves out", a.name, a.home.name)
}

// forwardRequest adds to what is known of a request's past all that its app's home may not know.
func (r *Router) forwardRequest(a *app, e *schemas.Request, digest uint64, kind forwardKind, past schemas.Moved) {
	past.Attempt = a.moves * attemptsInCell
	for _, parent := range e.After {
		if result, known := a.resultOf(parent.ID); known && past.Parents[parent.ID] == "" {
			past.Parents = withEntry(past.Parents, parent.ID, result.Ending())
		}
	}
	e.Route = r.nextRoute()
	if past.Attempt > 0 || past.Held || len(past.Over)+len(past.Parents) > 0 {
		e.Route.Moved = new(past)
	}
	// The request that settled the app's queue may have ended in another cell.
	e.Queue, e.Time = cmp.Or(e.Queue, a.settledQueue), nil
	f := &forward{terms: termsOf(e, digest), app: a, kind: kind}
	f.value = r.encode(e)
	r.do(&forwarded{f})
}

func withEntry[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func (r *Router) nextRoute() *schemas.Route {
	return &schemas.Route{Router: r.journal, Seq: r.routeSeq + 1}
}

// choose returns the home for an app with these requests, which is no cell if none could run them all.
func (r *Router) choose(name schemas.AppName, queue string, requests []*schemas.Request) homed {
	r.candidates = r.candidates[:0]
	for _, c := range r.cells {
		closed := c.closedTo(name)
		if r.agenda.greetingEnds != 0 {
			closed = choice.Silent
		}
		if !c.removed {
			r.candidates = append(r.candidates, choice.Candidate{Name: c.name, Closed: closed})
		}
	}
	if queue != "" {
		requests = inQueue(requests, queue)
	}
	cellName, why := r.chooser.Choose(choice.App{Source: name.Source, Requests: requests}, r.candidates)
	return homed{name, r.cell(cellName), why, queue}
}

// inQueue returns copies of the requests, with their app's queue where they name none.
func inQueue(requests []*schemas.Request, queue string) []*schemas.Request {
	copies := make([]*schemas.Request, len(requests))
	for i, e := range requests {
		copies[i] = new(*e)
		copies[i].Queue = cmp.Or(e.Queue, queue)
	}
	return copies
}

// forgetIfUnused frees the name of an app none of whose requests was ever accepted, as one scheduler would.
func (r *Router) forgetIfUnused(a *app) {
	if a.user == "" && !a.isBusy() && !a.finished {
		r.do(&appForgotten{a})
	}
}

// sameQueue reports whether two requests may mean one queue. Only a cell can tell, where one path is the end of the other.
func sameQueue(a, b string) bool {
	return a == "" || b == "" || strings.HasSuffix("."+a, "."+b) || strings.HasSuffix("."+b, "."+a)
}
