package routing

import (
	"cmp"

	"example.com/allot/internal/router/choice"
	"example.com/allot/internal/router/routing/ended"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// homed gives an app a home, or with no cell makes it wait. It begins the app, if that is new.
type homed struct {
	name schemas.AppName
	cell *cell
	why  choice.Reason
	// queue is for the requests that name none, if the app has one already.
	queue string
}

func (e *homed) code(r *Router, c *wire.Codec) {
	codeName(c, &e.name)
	r.codeCell(c, &e.cell)
	wire.String(c, &e.why)
	wire.String(c, &e.queue)
}

func (e *homed) apply(r *Router) {
	s := r.source(e.name.Source)
	a := s.apps[e.name.Name]
	if a == nil {
		a = &app{source: s, name: e.name.Name, number: r.nextNumber(), savedIn: r.snapshots}
		s.apps[a.name] = a
	}
	r.preserve(a)
	if e.cell != nil || !a.waits() {
		a.since = r.now
	}
	a.home, a.why, a.settledQueue = e.cell, e.why, e.queue
	if e.cell != nil {
		a.term = e.cell.term
		e.cell.routed++
		e.cell.openRequests += len(a.open)
	}
	r.shelve(a)
}

// forwarded sends an event to its app's home, under the next route seq.
type forwarded struct{ forward *forward }

func (e *forwarded) code(r *Router, c *wire.Codec) {
	if c.Reading {
		e.forward = &forward{}
	}
	r.codeApp(c, &e.forward.app)
	e.forward.code(c)
}

func (e *forwarded) apply(r *Router) {
	f := e.forward
	r.preserve(f.app)
	r.routeSeq++
	f.seq = r.routeSeq
	r.addForward(f)
	r.shelve(f.app)
	r.out.Forwards = append(r.out.Forwards, f.output())
}

func (r *Router) addForward(f *forward) {
	a := f.app
	a.unanswered = append(a.unanswered, f)
	a.home.unanswered[f.seq] = f
	r.charge(a.source, &f.terms, 1)
}

func (r *Router) removeForward(f *forward) {
	a := f.app
	a.dropForward(f)
	delete(a.home.unanswered, f.seq)
	r.charge(a.source, &f.terms, -1)
}

// answered ends a forward. With a queue, the forward was a request that is now open.
type answered struct {
	cell        *cell
	seq         uint64
	user, queue string
}

func (e *answered) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Int(c, &e.seq)
	wire.String(c, &e.user)
	wire.String(c, &e.queue)
}

func (e *answered) apply(r *Router) {
	f := e.cell.unanswered[e.seq]
	a := f.app
	r.preserve(a)
	r.removeForward(f)
	if e.queue != "" {
		a.user, a.queue = cmp.Or(e.user, a.user), e.queue
	}
	if e.queue != "" && a.open[f.id] == nil {
		r.openRequest(a, &request{terms: f.terms})
	}
	r.shelve(a)
}

// taken opens a request that the router itself accepts.
type taken struct {
	app         *app
	terms       terms
	user, queue string
	// givesUpAt is 0 unless the request has a max_wait_seconds.
	givesUpAt schemas.Time
}

func (e *taken) code(r *Router, c *wire.Codec) {
	r.codeApp(c, &e.app)
	e.terms.code(c)
	wire.String(c, &e.user)
	wire.String(c, &e.queue)
	wire.Int(c, &e.givesUpAt)
}

func (e *taken) apply(r *Router) {
	a := e.app
	r.preserve(a)
	a.user, a.queue = e.user, e.queue
	r.openRequest(a, &request{terms: e.terms, carried: true, givesUpAt: e.givesUpAt})
	r.shelve(a)
}

func (r *Router) openRequest(a *app, q *request) {
	q.number = r.nextNumber()
	for _, parent := range q.parents {
		if result, known := a.resultOf(parent.ID); known {
			q.noteParent(parent.ID, result)
		}
	}
	r.addRequest(a, q)
}

func (r *Router) addRequest(a *app, q *request) {
	a.open = withEntry(a.open, q.id, q)
	for _, parent := range q.parents {
		if a.children[parent.ID] == nil {
			a.children = withEntry(a.children, parent.ID, map[*request]struct{}{})
		}
		a.children[parent.ID][q] = struct{}{}
	}
	if a.home != nil {
		a.home.openRequests++
	} else {
		r.watchWait(a, q)
	}
	r.charge(a.source, &q.terms, 1)
}

// requestEnded closes a request, and remembers how it ended.
type requestEnded struct {
	app    *app
	id     string
	result ended.Result
}

func (e *requestEnded) code(r *Router, c *wire.Codec) {
	r.codeApp(c, &e.app)
	wire.String(c, &e.id)
	wire.Int(c, &e.result)
}

func (e *requestEnded) apply(r *Router) {
	a := e.app
	r.preserve(a)
	q := a.open[e.id]
	delete(a.open, e.id)
	for _, parent := range q.parents {
		delete(a.children[parent.ID], q)
		if len(a.children[parent.ID]) == 0 {
			delete(a.children, parent.ID)
		}
	}
	for child := range a.children[e.id] {
		child.noteParent(e.id, e.result)
	}
	if len(a.open) == 0 {
		a.open, a.children = nil, nil
	}
	if a.home != nil {
		a.home.openRequests--
	}
	r.charge(a.source, &q.terms, -1)
	a.source.ended.Add(ended.Record{Key: ended.KeyOf(a.name, e.id), At: r.now, Digest: q.digest, Queue: a.queue, Result: e.result})
	r.shelve(a)
}

// indexEnded notes that one of a request's containers will not run again.
type indexEnded struct {
	app    *app
	id     string
	index  int
	result ended.Result
}

func (e *indexEnded) code(r *Router, c *wire.Codec) {
	r.codeApp(c, &e.app)
	wire.String(c, &e.id)
	wire.Int(c, &e.index)
	wire.Int(c, &e.result)
}

func (e *indexEnded) apply(r *Router) {
	r.preserve(e.app)
	p := e.app.open[e.id].amend()
	p.over.Add(e.index)
	switch e.result {
	case ended.Succeeded:
		p.tally.succeeded++
	case ended.Failed:
		p.tally.failed++
	default:
		p.tally.cancelled++
	}
}

// updated notes an update of one open request, or without an id of all.
type updated struct {
	app    *app
	update schemas.Update
}

func (e *updated) code(r *Router, c *wire.Codec) {
	r.codeApp(c, &e.app)
	wire.String(c, &e.update.ID)
	codeOptional(c, &e.update.Held, wire.Bool)
	codeOptional(c, &e.update.Priority, wire.Int)
	codeOptional(c, &e.update.MaxRunSeconds, wire.Int)
}

func (e *updated) apply(r *Router) {
	r.preserve(e.app)
	for _, q := range e.app.named(e.update.ID) {
		p := q.amend()
		p.held = valueOr(e.update.Held, p.held)
		p.priority = cmp.Or(e.update.Priority, p.priority)
		p.maxRunSeconds = cmp.Or(e.update.MaxRunSeconds, p.maxRunSeconds)
		// Time in which a request is held is no part of its wait, so only a cell can time it from here on.
		if p.held {
			q.givesUpAt = 0
		}
	}
}

// cancelled notes a cancel of some indexes, of one open request, or without an id of all.
type cancelled struct {
	app     *app
	id      string
	indexes []int
}

func (e *cancelled) code(r *Router, c *wire.Codec) {
	r.codeApp(c, &e.app)
	wire.String(c, &e.id)
	wire.Slice(c, &e.indexes, wire.Int)
}

func (e *cancelled) apply(r *Router) {
	r.preserve(e.app)
	for _, q := range e.app.named(e.id) {
		p := q.amend()
		p.cancelled = p.cancelled || len(e.indexes) == 0
		for _, index := range e.indexes {
			p.withdrawn.Add(index)
		}
	}
}

// closed notes an app's finish.
type closed struct{ app *app }

func (e *closed) code(r *Router, c *wire.Codec) { r.codeApp(c, &e.app) }

func (e *closed) apply(r *Router) {
	r.preserve(e.app)
	e.app.finished = true
	r.shelve(e.app)
}

// cancelledEarly keeps a cancel, or with no id a finish, for work that has yet to come.
type cancelledEarly struct {
	name schemas.AppName
	id   string
}

func (e *cancelledEarly) code(_ *Router, c *wire.Codec) {
	codeName(c, &e.name)
	wire.String(c, &e.id)
}

func (e *cancelledEarly) apply(r *Router) {
	s := r.source(e.name.Source)
	s.early.Add(ended.Record{Key: ended.KeyOf(e.name.Name, e.id), At: r.now, Result: ended.Cancelled})
	r.earlyCancels++
	if a := s.apps[e.name.Name]; a != nil {
		r.preserve(a)
		for child := range a.children[e.id] {
			child.noteParent(e.id, ended.Cancelled)
		}
	}
}

// appForgotten drops an idle app, and with it its home.
type appForgotten struct{ app *app }

func (e *appForgotten) code(r *Router, c *wire.Codec) { r.codeApp(c, &e.app) }

func (e *appForgotten) apply(r *Router) {
	r.preserve(e.app)
	unshelve(e.app)
	delete(e.app.source.apps, e.app.name)
}

// recordsForgotten drops so many of a source's oldest ended requests and early cancels.
type recordsForgotten struct {
	source       string
	ended, early int
}

func (e *recordsForgotten) code(_ *Router, c *wire.Codec) {
	wire.String(c, &e.source)
	wire.Ints(c, &e.ended, &e.early)
}

func (e *recordsForgotten) apply(r *Router) {
	s := r.source(e.source)
	s.ended.Forget(e.ended)
	s.early.Forget(e.early)
	r.earlyCancels -= int64(e.early)
}
