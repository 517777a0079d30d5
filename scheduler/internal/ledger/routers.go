package ledger

import (
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/router"
	"example.com/allot/schemas"
)

// FindRouter returns a router by its name, or nil.
func (l *Ledger) FindRouter(name string) *router.Router {
	for _, r := range l.Routers {
		if r.Name() == name {
			return r
		}
	}
	return nil
}

// Route returns what marks the app's results, which is nil unless it is routed.
func (a *App) Route() *schemas.Route {
	if a.Router == nil {
		return nil
	}
	return &a.Router.Route
}

func (c *codec) router(r **router.Router) {
	place := slices.Index(c.l.Routers, *r)
	wire.Int(&c.Codec, &place)
	if c.expect(func() bool { return place >= 0 && place < len(c.l.Routers) }, "a router that is known") {
		*r = c.l.Routers[place]
	}
}

// MeetRouter adds a router, which has no lease yet.
func (l *Ledger) MeetRouter(name string) *router.Router {
	e := &routerMet{router.New(name, l.Now)}
	l.do(opRouterMet, e)
	return e.router
}

type routerMet struct{ router *router.Router }

func (e *routerMet) code(c *codec) {
	if c.Reading {
		e.router = new(router.Router)
	}
	e.router.Code(&c.Codec)
}

func (e *routerMet) apply(l *Ledger) { l.Routers = append(l.Routers, e.router) }

// Lease sets the end of a router's lease, or with 0 ends it now. A renewal visits no app.
func (l *Ledger) Lease(r *router.Router, until schemas.Time) { l.do(opLeased, &leased{r, until}) }

type leased struct {
	router *router.Router
	until  schemas.Time
}

func (e *leased) code(c *codec) {
	c.router(&e.router)
	wire.Int(&c.Codec, &e.until)
}

func (e *leased) apply(l *Ledger) {
	held := e.router.Holds()
	e.router.Lease(e.until, l.Now)
	if held == e.router.Holds() {
		return
	}
	l.note(LeaseChanged, 0)
	for a := range l.apps.All {
		if a.Router != e.router {
			continue
		}
		for _, r := range a.Masters {
			l.changePermits(r, -l.Permits(r))
		}
		l.recount(a)
	}
}

// RouteApp gives an app that has just been opened to a router.
func (l *Ledger) RouteApp(a *App, r *router.Router) { l.do(opAppRouted, &appRouted{a, r}) }

type appRouted struct {
	app    *App
	router *router.Router
}

func (e *appRouted) code(c *codec) {
	c.app(&e.app)
	c.router(&e.router)
}

func (e *appRouted) apply(l *Ledger) {
	e.app.Router = e.router
	l.recount(e.app)
}

// TakeForward notes a routed event, and puts its route on its answer, which is among so many of the latest decisions.
func (l *Ledger) TakeForward(r *router.Router, from router.Input, seq uint64, decisions int) {
	e := forwardTaken{r, from, seq, decisions}
	e.code(l.write(opForwardTaken))
	e.apply(l)
}

type forwardTaken struct {
	router    *router.Router
	from      router.Input
	seq       uint64
	decisions int
}

func (e *forwardTaken) code(c *codec) {
	c.router(&e.router)
	e.from.Code(&c.Codec)
	wire.Int(&c.Codec, &e.seq)
	wire.Int(&c.Codec, &e.decisions)
}

func (e *forwardTaken) apply(l *Ledger) {
	e.router.Take(e.from, e.seq)
	l.output.RouteAnswer(e.decisions, &schemas.Route{Router: e.router.Name(), Seq: e.seq})
}

// progressRouted marks the decision that was just made as one of a routed app.
type progressRouted struct{ router *router.Router }

func (e *progressRouted) code(c *codec) { c.router(&e.router) }

func (e *progressRouted) apply(l *Ledger) { l.output.RouteLatest(&e.router.Route) }

func (x *Snapshot) writeRouters() {
	for _, r := range x.c.l.Routers {
		x.c.tag(tagRouter)
		r.Code(&x.c.Codec)
	}
}

// writeRouting follows the record of an app.
func (c *codec) writeRouting(a *App) {
	if a.Router == nil {
		return
	}
	c.tag(tagRouterOfApp)
	(&appRouted{a, a.Router}).code(c)
	for r := range c.l.Requests(a) {
		if r.hasDetails && c.l.detailsOf(r).firstAttempt > 0 {
			c.tag(tagFirstAttempt)
			(&movedIn{request: r, Moved: schemas.Moved{Attempt: int(c.l.detailsOf(r).firstAttempt)}}).code(c)
		}
	}
}

// MoveIn gives a request that has just been accepted its first attempt, and ends the indexes that are over in another cell.
func (l *Ledger) MoveIn(r *Request, m *schemas.Moved) { l.do(opMovedIn, &movedIn{r, *m}) }

type movedIn struct {
	request *Request
	schemas.Moved
}

func (e *movedIn) code(c *codec) {
	c.request(&e.request)
	wire.Ints(&c.Codec, &e.Attempt, &e.Succeeded, &e.Failed, &e.Cancelled)
	wire.View(&c.Codec, (*[]byte)(&e.Over))
	c.expect(func() bool { return e.Over.End() <= int(e.request.Count) }, "indexes of its request")
}

func (e *movedIn) apply(l *Ledger) {
	r := e.request
	l.ensureDetails(r).firstAttempt = int32(e.Attempt)
	if e.Over.End() == 0 {
		return
	}
	over := l.gateToChange(r).Skip(e.Over)
	r.succeeded, r.failed, r.cancelled = int32(e.Succeeded), int32(e.Failed), int32(e.Cancelled)
	l.addWaiting(r, l.Owner(r), -int(over))
}
