package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/resource"
)

// Blocks has a bit for each reason for which work may not start, wherever there is room.
// The order passes over work that has any, and explanations read the same bits, so the two cannot disagree.
type Blocks uint8

// The first four hold back a whole app.
const (
	// SetAside is for work on which the scheduler has failed.
	SetAside Blocks = 1 << iota
	// NoLease is for a routed app while the cell holds no lease from its router.
	NoLease
	// NotAdmitted is for an app that has no place under the max_running_apps, or no use for one yet.
	NotAdmitted
	// AwaitsMaster is for an app whose other containers would have nobody to direct them.
	AwaitsMaster
	// Paused is for all in a queue that is paused.
	Paused
	// LacksPermit is for a master that max_master_share has not let through.
	LacksPermit
	// Unsized is for a request that names a resource which the cluster lacks.
	Unsized
)

// Suspended has the reasons for which an app has no use for a place under any limit.
const Suspended = SetAside | NoLease

func (a *App) workOutBlocks() (blocks Blocks) {
	if a.setAside {
		blocks |= SetAside
	}
	if a.Router != nil && !a.Router.Holds() {
		blocks |= NoLease
	}
	if !a.Admitted {
		blocks |= NotAdmitted
	}
	if a.MastersWaiting > 0 && a.mastersHeld+a.Running == 0 && a.Queue.LimitsMasters {
		blocks |= AwaitsMaster
	}
	return blocks
}

// Blocks returns the reasons that hold back all of the queue.
func (q *Queue) Blocks() Blocks {
	if q.Paused {
		return Paused
	}
	return 0
}

// OwnBlocks returns the reasons that hold back a request, and not the rest of its app.
func (l *Ledger) OwnBlocks(r *Request) (blocks Blocks) {
	if !l.Shape(r).Sized() {
		blocks |= Unsized
	}
	if l.NeedsPermits(r) && l.Permits(r) == 0 {
		blocks |= LacksPermit
	}
	return blocks
}

// Blocks returns every reason that holds a request back.
func (l *Ledger) Blocks(r *Request) Blocks {
	a := l.Owner(r).App
	return a.Queue.Blocks() | a.Blocks | l.OwnBlocks(r)
}

// SetAside blocks an app, or ceases to. It is no effect, so a restart forgets it.
func (l *Ledger) SetAside(a *App, aside bool) {
	a.setAside = aside
	l.recount(a)
	for r := range l.Requests(a) {
		l.noteRequest(RequestChanged, r, none)
	}
}

// Admit lets an app run, or takes its place back while it has no use for it.
func (l *Ledger) Admit(a *App, admitted bool) { l.do(opAppAdmitted, &appAdmitted{a, admitted}) }

type appAdmitted struct {
	app      *App
	admitted bool
}

func (e *appAdmitted) code(c *codec) {
	c.app(&e.app)
	wire.Bool(&c.Codec, &e.admitted)
}

func (e *appAdmitted) apply(l *Ledger) {
	l.preserve(e.app)
	l.setAdmitted(e.app, e.admitted)
}

func (l *Ledger) setAdmitted(a *App, admitted bool) {
	if a.Admitted == admitted {
		return
	}
	a.Admitted = admitted
	l.AppsVersion++
	for limit := range a.Limits {
		limit.Admitted += oneIf(admitted) - oneIf(!admitted)
	}
	for _, r := range a.Masters {
		if !admitted {
			l.addPermits(r, -l.Permits(r))
		}
		l.noteRequest(RequestChanged, r, none)
	}
	l.recount(a)
}

// A permit stands for a waiting master that max_master_share has let through. It
// is charged from then on, as YARN charges an app that it has activated.

// NeedsPermits reports whether the request's containers must be let through by max_master_share.
func (l *Ledger) NeedsPermits(r *Request) bool {
	return r.IsMaster() && l.Owner(r).App.Queue.LimitsMasters
}

// Permits counts the request's waiting containers that have been let through.
func (l *Ledger) Permits(r *Request) int {
	if !r.hasDetails {
		return 0
	}
	return l.detailsOf(r).permits
}

// Permitted counts the waiting containers that need no permit, or have one. Only they may hold room.
func (l *Ledger) Permitted(r *Request) int {
	if l.NeedsPermits(r) {
		return l.Permits(r)
	}
	return int(r.Waiting)
}

func (l *Ledger) addPermits(r *Request, count int) {
	if count != 0 {
		l.ensureDetails(r).permits += count
		l.Owner(r).holdMasters(l.Shape(r).Size, count)
	}
}

func (a *PartitionApp) holdMasters(size resource.Vector, times int) {
	a.App.mastersHeld += times
	a.User.MasterUse.Add(size, times)
	a.Queue.MasterUse.Add(size, times)
}

func (l *Ledger) changePermits(r *Request, count int) {
	a := l.Owner(r).App
	l.preserve(a)
	l.addPermits(r, count)
	l.recount(a)
	l.noteRequest(RequestChanged, r, none)
}

// Permit lets one more of a master request's containers, or its whole gang, be placed.
func (l *Ledger) Permit(r *Request) { l.do(opPermitted, &permitted{r}) }

type permitted struct{ request *Request }

func (e *permitted) code(c *codec) {
	c.request(&e.request)
	c.expect(func() bool { return e.request.IsMaster() && c.l.Shape(e.request).Sized() }, "a master")
}

func (e *permitted) apply(l *Ledger) { l.changePermits(e.request, l.Shape(e.request).Together()) }

// Revoke takes back all of a master request's permits.
func (l *Ledger) Revoke(r *Request) { l.do(opRevoked, &revoked{r}) }

type revoked struct{ request *Request }

func (e *revoked) code(c *codec) {
	c.request(&e.request)
	c.expect(func() bool { return e.request.IsMaster() }, "a master")
}

func (e *revoked) apply(l *Ledger) { l.changePermits(e.request, -l.Permits(e.request)) }
