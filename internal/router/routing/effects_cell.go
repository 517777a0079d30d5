package routing

import (
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// listed adds a cell, changes whether it is drained, or removes it.
type listed struct {
	name           string
	drain, removed bool
}

func (e *listed) code(_ *Router, c *wire.Codec) {
	wire.String(c, &e.name)
	wire.Bool(c, &e.drain)
	wire.Bool(c, &e.removed)
}

func (e *listed) apply(r *Router) {
	c := r.cellRow(e.name)
	c.drain, c.removed = e.drain, e.removed
	if e.removed {
		// Another cell may come under its name.
		c.term++
		c.marks, c.settings, c.rolledAt, c.silent, c.missedRollups = nil, settings{}, 0, true, true
	}
}

// learned has the chooser's changes to what the cells could run.
type learned struct{ changes []byte }

func (e *learned) code(_ *Router, c *wire.Codec) { wire.Bytes(c, &e.changes) }

func (e *learned) apply(r *Router) {
	if err := r.chooser.Apply(e.changes); err != nil {
		panic(err)
	}
}

// described has a cell's new settings.
type described struct {
	cell     *cell
	settings settings
}

func (e *described) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	e.settings.code(c)
}

func (e *described) apply(*Router) { e.cell.settings = e.settings }

// heard notes a cell's new rollup.
type heard struct {
	cell     *cell
	rolledAt schemas.Time
	pause    schemas.Duration
}

func (e *heard) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Int(c, &e.rolledAt)
	wire.Int(c, &e.pause)
}

func (e *heard) apply(r *Router) {
	c := e.cell
	c.silent, c.rolledAt, c.pause, c.heardAt, c.lastHeard = false, e.rolledAt, e.pause, r.now, r.now
}

// silenced says that a cell's rollups are overdue.
type silenced struct{ cell *cell }

func (e *silenced) code(r *Router, c *wire.Codec) { r.codeCell(c, &e.cell) }

func (e *silenced) apply(*Router) { e.cell.silent = true }

// leased sends a cell a lease.
type leased struct {
	cell   *cell
	length schemas.Duration
	value  []byte
}

func (e *leased) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Int(c, &e.length)
	wire.Bytes(c, &e.value)
}

func (e *leased) apply(r *Router) {
	c := e.cell
	// An earlier lease may be the longer one, if the length has changed.
	if ends := r.now.Add(e.length); ends >= c.leaseEnds {
		c.leaseEnds, c.leaseLength = ends, e.length
	}
	c.missedRollups = false
	r.out.Forwards = append(r.out.Forwards, Forward{Cell: c.name, Admin: true, Value: e.value})
}

// greeted asks a new cell for its rollups, so that its first apps need not wait for its rollup_interval.
type greeted struct {
	cell  *cell
	value []byte
}

func (e *greeted) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Bytes(c, &e.value)
}

func (e *greeted) apply(r *Router) {
	r.out.Forwards = append(r.out.Forwards, Forward{Cell: e.cell.name, Admin: true, Value: e.value})
}

// marked has the highest seq of a partition of a cell's results.
type marked struct {
	cell      *cell
	partition int
	seq       uint64
}

func (e *marked) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Int(c, &e.partition)
	wire.Int(c, &e.seq)
}

func (e *marked) apply(*Router) { *e.cell.mark(e.partition) = e.seq }

func (c *cell) mark(partition int) *uint64 {
	if missing := partition + 1 - len(c.marks); missing > 0 {
		c.marks = append(c.marks, make([]uint64, missing)...)
	}
	return &c.marks[partition]
}

// gapped notes that some of a cell's rollups or results were lost.
type gapped struct {
	cell          *cell
	results, anew bool
}

func (e *gapped) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Bool(c, &e.results)
	wire.Bool(c, &e.anew)
}

func (e *gapped) apply(r *Router) {
	c := e.cell
	c.missedRollups = c.missedRollups || !e.results
	if e.anew {
		// The cell may have started afresh, with another clock.
		c.rolledAt = 0
	}
	if e.anew && e.results {
		c.marks = nil
	}
	if !e.results {
		return
	}
	// Their answers may be what was lost, and the cell would drop a repeat. So they go again under new numbers.
	owed := c.finishes
	c.finishes = nil
	for _, seq := range slices.Sorted(maps.Keys(owed)) {
		r.sendFinish(c, owed[seq])
	}
	if !e.anew {
		return
	}
	// The cell may have been restored from a backup in which the apps that have left it are still open.
	for _, name := range slices.SortedFunc(maps.Keys(c.remembers), compareNames) {
		c.remembers[name] = max(c.remembers[name], c.forgetsAt(r.now))
		r.sendFinish(c, name)
	}
	c.findFirstForgotten()
}

// ordered stops a cell's leases, unless they have stopped already. The order is answered later.
type ordered struct {
	cell *cell
	meta schemas.Meta
}

func (e *ordered) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Map(c, &e.meta, wire.String)
}

func (e *ordered) apply(*Router) {
	c := e.cell
	if len(c.orders) == 0 {
		c.movedBefore = c.moved
	}
	c.orders = append(c.orders, e.meta)
	if c.stage == serving {
		c.stage = outwaiting
	}
}

// outwaited says that a cell can start nothing any more, so its apps may go elsewhere.
type outwaited struct{ cell *cell }

func (e *outwaited) code(r *Router, c *wire.Codec) { r.codeCell(c, &e.cell) }

func (e *outwaited) apply(*Router) {
	e.cell.stage = evacuated
	e.cell.term++
}

// left takes an app out of its home, drops what that has not answered, and tells it to kill the app.
type left struct{ app *app }

func (e *left) code(r *Router, c *wire.Codec) { r.codeApp(c, &e.app) }

func (e *left) apply(r *Router) {
	a := e.app
	r.preserve(a)
	c := a.home
	for len(a.unanswered) > 0 {
		r.removeForward(a.unanswered[0])
	}
	for _, q := range a.open {
		q.carried, q.givesUpAt = true, 0
	}
	c.openRequests -= len(a.open)
	c.moved++
	a.home, a.settledQueue = nil, a.queue
	a.moves++
	r.shelve(a)
	if c.remembers == nil {
		c.remembers = map[schemas.AppName]schemas.Time{}
	}
	c.remembers[a.fullName()] = never
	r.sendFinish(c, a.fullName())
}

func (r *Router) sendFinish(c *cell, name schemas.AppName) {
	if c.finishes == nil {
		c.finishes = map[uint64]schemas.AppName{}
	}
	r.routeSeq++
	c.finishes[r.routeSeq] = name
	r.out.Forwards = append(r.out.Forwards, r.finishFor(c, r.routeSeq))
}

// finishFor uses the main topic, where no change to a source's rights can have it refused.
func (r *Router) finishFor(c *cell, seq uint64) Forward {
	name := c.finishes[seq]
	finish := &schemas.Finish{App: name.Name, Source: name.Source, Status: schemas.StatusKilled, Route: &schemas.Route{Router: r.journal, Seq: seq}}
	return Forward{Cell: c.name, Seq: seq, Value: r.encode(finish)}
}

// finishAnswered says that a cell has killed an app that left it.
type finishAnswered struct {
	cell *cell
	seq  uint64
}

func (e *finishAnswered) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Int(c, &e.seq)
}

func (e *finishAnswered) apply(*Router) { delete(e.cell.finishes, e.seq) }

// reported follows the answers to a cell's orders to evacuate.
type reported struct{ cell *cell }

func (e *reported) code(r *Router, c *wire.Codec) { r.codeCell(c, &e.cell) }

func (e *reported) apply(*Router) { e.cell.orders = nil }

// reopened ends an evacuation. The cell will have forgotten the apps that left it by a time.
type reopened struct {
	cell      *cell
	forgetsAt schemas.Time
}

func (e *reopened) code(r *Router, c *wire.Codec) {
	r.codeCell(c, &e.cell)
	wire.Int(c, &e.forgetsAt)
}

func (e *reopened) apply(*Router) {
	c := e.cell
	c.stage = serving
	for name, until := range c.remembers {
		if until == never {
			c.remembers[name] = e.forgetsAt
		}
	}
	c.findFirstForgotten()
}

// pardoned lets the apps that a cell has forgotten by now go there again.
type pardoned struct{ cell *cell }

func (e *pardoned) code(r *Router, c *wire.Codec) { r.codeCell(c, &e.cell) }

func (e *pardoned) apply(r *Router) {
	maps.DeleteFunc(e.cell.remembers, func(_ schemas.AppName, until schemas.Time) bool { return until <= r.now })
	e.cell.findFirstForgotten()
}
