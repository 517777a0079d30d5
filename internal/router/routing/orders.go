package routing

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/allot/schemas"
)

// order is a cancel, an update or a finish.
type order struct {
	event schemas.Event
	name  schemas.AppName
	id    string
	// from is the source on whose topic it came, and named the one that it names.
	from, named string
}

func orderOf(event schemas.Event, from string) order {
	o := order{event: event, from: from}
	switch e := event.(type) {
	case *schemas.Cancel:
		o.name.Name, o.id, o.named = e.App, e.ID, e.Source
	case *schemas.Update:
		o.name.Name, o.id, o.named = e.App, e.ID, e.Source
	case *schemas.Finish:
		o.name.Name, o.named = e.App, e.Source
	}
	o.name.Source = cmp.Or(from, o.named)
	return o
}

func (r *Router) answer(o order, result schemas.AnswerResult, message string) {
	r.tell(&schemas.Answer{
		Event: o.event.Type(), App: o.name.Name, Source: o.name.Source, Request: o.id,
		Result: result, Message: message, Meta: schemas.MetaOf(o.event),
	}, r.findApp(o.name).homeName())
}

// takeSubmittedOrder returns what is wrong with an order that belongs on the rejects topic.
func (r *Router) takeSubmittedOrder(o order) (problem string) {
	a := r.findApp(o.name)
	switch {
	case o.named != "" && o.named != o.name.Source:
		problem = fmt.Sprintf("source: an event on the topic of source %q can name no other", o.from)
	case a == nil && o.name.Source != o.from && !r.anyCell(func(c *cell) bool { return c.hasSource(o.named) }):
		// An operator may have misspelt the source, and must not be told that the work can no longer run.
		problem = fmt.Sprintf("source: no cell has a source %q, and nothing by that name is open", o.named)
	case a != nil && a.isHome():
		problem = r.checkRoom(o.name.Source, roomForOrders)
	case a != nil && o.id == "" && o.event.Type() == "update":
		problem = r.spendOnUpdate(a)
	}
	if problem != "" {
		r.answer(o, schemas.AnswerRefused, problem)
		return problem
	}
	r.takeOrder(o)
	if a != nil && a.isStranded() {
		// What kept it there may just have been cancelled.
		r.reconsider(a)
	}
	return ""
}

// takeOrder forwards an order to its app's home. The router carries it out if there is none, or if it is about what has ended.
func (r *Router) takeOrder(o order) {
	a := r.findApp(o.name)
	if a != nil && a.isHome() && !r.isAboutThePast(a, o) {
		r.forwardOrder(a, o, submittedOrder)
		return
	}
	switch e := o.event.(type) {
	case *schemas.Cancel:
		r.cancelHere(a, o, e)
	case *schemas.Update:
		r.updateHere(a, o, e)
	case *schemas.Finish:
		r.finishHere(a, o, e)
	}
}

func (r *Router) isAboutThePast(a *app, o order) bool {
	if _, isCancel := o.event.(*schemas.Cancel); isCancel && a.open[o.id] == nil && a.source.ended.Find(a.name, o.id) != nil {
		return true
	}
	return a.finished && !a.isBusy()
}

func (r *Router) forwardOrder(a *app, o order, kind forwardKind) {
	// An operator's order has rights that the source may have lost. But it must not overtake a request on the source's topic.
	followsRequest := len(a.unanswered) > 0 && !a.unanswered[len(a.unanswered)-1].onMain
	onMain := !a.home.hasSource(a.source.name) || o.from != a.source.name && !followsRequest
	route := r.nextRoute()
	switch e := o.event.(type) {
	case *schemas.Cancel:
		e.Route, e.Source, e.Time = route, a.source.name, nil
	case *schemas.Update:
		e.Route, e.Source, e.Time = route, a.source.name, nil
	case *schemas.Finish:
		e.Route, e.Source, e.Time = route, a.source.name, nil
	}
	r.do(&forwarded{&forward{terms: terms{id: o.id, value: r.encode(o.event)}, app: a, kind: kind, onMain: onMain}})
}

// cancelHere, and the two after it, are given a nil app if the router knows none by that name.
func (r *Router) cancelHere(a *app, o order, e *schemas.Cancel) {
	switch {
	case a != nil && a.open[e.ID] != nil:
		r.cancelWaiting(a, o, e)
	case r.source(o.name.Source).ended.Find(e.App, e.ID) != nil:
		r.answer(o, schemas.AnswerApplied, "it had already ended")
	case len(e.Indexes) > 0:
		r.answer(o, schemas.AnswerRefused, "no request has that name, and a cancel with indexes is not kept for one that comes later")
	default:
		r.keep(o, "no request has that name, so nothing was stopped; one that comes later will be rejected")
		if a != nil && a.waits() {
			r.endSpent(a, a.childrenOf(e.ID))
			r.reconsider(a)
		}
	}
}

func (r *Router) cancelWaiting(a *app, o order, e *schemas.Cancel) {
	q := a.open[e.ID]
	if len(e.Indexes) > 0 && q.gang {
		r.answer(o, schemas.AnswerRefused, "indexes: a gang's members can only be cancelled together")
		return
	}
	if len(e.Indexes) > 0 && slices.Max(e.Indexes) >= q.count {
		r.answer(o, schemas.AnswerRefused, fmt.Sprintf("indexes: the request has no index %d; its last is %d", slices.Max(e.Indexes), q.count-1))
		return
	}
	_, before := q.settled()
	r.do(&cancelled{a, e.ID, e.Indexes})
	if _, after := q.settled(); after != before {
		r.tell(&schemas.Progress{App: a.name, Source: a.source.name, Request: q.id, Stage: schemas.StageWithdrawn, Count: after.sum() - before.sum()}, "")
	}
	r.endSpent(a, []*request{q})
	r.answer(o, schemas.AnswerApplied, "it was waiting for a cell, and is dropped")
	r.reconsider(a)
}

// keep remembers a cancel or a finish for work that has yet to come.
func (r *Router) keep(o order, message string) {
	s := r.source(o.name.Source)
	if s.early.Find(o.name.Name, o.id) == nil {
		if problem := r.checkRoomForEarly(s); problem != "" {
			r.answer(o, schemas.AnswerRefused, problem)
			return
		}
		r.do(&cancelledEarly{o.name, o.id})
	}
	r.answer(o, schemas.AnswerKept, message)
}

func (r *Router) updateHere(a *app, o order, e *schemas.Update) {
	switch {
	case a == nil || a.finished && !a.isBusy():
		r.answer(o, schemas.AnswerRefused, "no open app has that name")
	case e.ID != "" && a.open[e.ID] == nil:
		r.answer(o, schemas.AnswerRefused, "no open request has that name")
	case !a.isBusy():
		r.answer(o, schemas.AnswerApplied, "there was nothing to change")
	default:
		r.do(&updated{a, *e})
		r.answer(o, schemas.AnswerApplied, "it waits for a cell, and goes there as changed")
	}
}

func (r *Router) finishHere(a *app, o order, e *schemas.Finish) {
	switch {
	case a == nil:
		r.keep(o, "no open app has that name, so nothing was stopped; requests that come later for it will be rejected")
	case a.finished && !a.isBusy():
		r.answer(o, schemas.AnswerApplied, "it had already ended")
	case kills(e):
		r.noteOrder(a, e)
		r.endSpent(a, a.requests())
		r.answer(o, schemas.AnswerApplied, "it is closed, and what waits is dropped")
	case a.finished:
		r.answer(o, schemas.AnswerApplied, "it was already closed")
	default:
		r.noteOrder(a, e)
		r.endSpent(a, a.requests())
		r.reconsider(a)
		r.answer(o, schemas.AnswerApplied, "it is closed, and its accepted work carries on")
	}
}

// noteOrder records what an order that was applied means for a move.
func (r *Router) noteOrder(a *app, event schemas.Event) {
	switch e := event.(type) {
	case *schemas.Cancel:
		if a.open[e.ID] != nil {
			r.do(&cancelled{a, e.ID, e.Indexes})
		}
	case *schemas.Update:
		r.do(&updated{a, *e})
	case *schemas.Finish:
		r.do(&closed{a})
		if kills(e) {
			r.do(&cancelled{app: a})
		}
	}
}
