package routing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/internal/router/choice"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// patience is how late a cell's rollups may be before it counts as silent. It covers a takeover in the cell.
const patience = 15 * schemas.Second

// greetingTime is the longest that a new fleet's cells have to describe themselves before any gets an app.
// Otherwise all that had waited on the front would go to the first to answer.
const greetingTime = 3 * schemas.Second

type cell struct {
	name string
	// A cell that is removed keeps its row, since it must still be told of its moved apps if it ever returns.
	removed, drain bool
	settings       settings
	// marks has the highest seq of each partition of its results.
	marks []uint64

	silent    bool
	lastHeard schemas.Time
	// rolledAt is the time of the latest rollup that was acted on, by the cell's clock, and pause is how long until its next.
	rolledAt schemas.Time
	pause    schemas.Duration
	// missedRollups is set until the cell has been made to describe everything again.
	missedRollups bool
	// leaseEnds is when every lease so far is over, by the router's clock, and leaseLength is that of the last to end.
	leaseEnds   schemas.Time
	leaseLength schemas.Duration

	// term rises with each evacuation and removal.
	term int
	evacuation
	routed, moved int64

	// These follow from its apps.
	busy         shelf
	unanswered   map[uint64]*forward
	openRequests int

	// heardAt is lastHeard, or a later takeover. latest is a new rollup, until it is acted on. Neither is stored.
	heardAt schemas.Time
	latest  *schemas.ClusterRollup
}

// settings is what a cell's rollups say of its configuration.
type settings struct {
	dedupeWindow, appIdleTimeout schemas.Duration
	// lenient says, for each of its sources and under no name for the main topic, whether unknown fields are ignored.
	lenient map[string]bool
}

func settingsOf(said *schemas.ClusterSettings) settings {
	s := settings{said.DedupeWindow, said.AppIdleTimeout, map[string]bool{"": said.UnknownFields == schemas.UnknownFieldsIgnore}}
	for name, source := range said.Sources {
		s.lenient[name] = cmp.Or(source.UnknownFields, said.UnknownFields) == schemas.UnknownFieldsIgnore
	}
	return s
}

func (s *settings) equals(other settings) bool {
	return s.dedupeWindow == other.dedupeWindow && s.appIdleTimeout == other.appIdleTimeout && maps.Equal(s.lenient, other.lenient)
}

func (s *settings) code(c *wire.Codec) {
	wire.Ints(c, &s.dedupeWindow, &s.appIdleTimeout)
	wire.Map(c, &s.lenient, wire.Bool)
}

func (c *cell) hasSource(name string) bool {
	_, has := c.settings.lenient[name]
	return has || name == ""
}

// closedTo says why a cell takes no such app, whatever its nodes.
func (c *cell) closedTo(name schemas.AppName) choice.Obstacle {
	switch _, remembers := c.remembers[name]; {
	case c.stage != serving:
		return choice.Evacuated
	case c.drain:
		return choice.Draining
	case c.silent:
		return choice.Silent
	case remembers:
		return choice.Remembers
	}
	return choice.None
}

func (c *cell) silentAt() schemas.Time { return c.heardAt.Add(c.pause + patience) }

func (r *Router) nextDue(c *cell) schemas.Time {
	due := never
	if !c.silent && !c.removed {
		due = c.silentAt()
	}
	if c.stage == outwaiting {
		due = min(due, r.safeAt(c))
	}
	return due
}

func (r *Router) cellAt(name string) (int, bool) {
	return slices.BinarySearchFunc(r.cells, name, func(c *cell, name string) int { return strings.Compare(c.name, name) })
}

// cell returns nil unless the name is in the cells file.
func (r *Router) cell(name string) *cell {
	at, found := r.cellAt(name)
	if !found || r.cells[at].removed {
		return nil
	}
	return r.cells[at]
}

// cellRow returns a cell's row, and makes one if there is none. A new cell is silent until it is heard.
func (r *Router) cellRow(name string) *cell {
	at, found := r.cellAt(name)
	if !found {
		r.cells = slices.Insert(r.cells, at, &cell{name: name, removed: true, silent: true, unanswered: map[uint64]*forward{}})
	}
	return r.cells[at]
}

// codeCell codes a cell by its name, and nil as none.
func (r *Router) codeCell(c *wire.Codec, it **cell) {
	var name string
	if *it != nil {
		name = (*it).name
	}
	wire.String(c, &name)
	if !c.Reading || name == "" {
		return
	}
	at, found := r.cellAt(name)
	if !found {
		c.Fail(errUnknown("cell", name))
		return
	}
	*it = r.cells[at]
}

// setCells takes the cells file, whole or not at all.
func (r *Router) setCells(wanted []CellSetting) error {
	var leaving []*cell
	for _, c := range r.cells {
		if c.removed || slices.ContainsFunc(wanted, func(s CellSetting) bool { return s.Name == c.name }) {
			continue
		}
		if count := c.busy.Len(); count > 0 {
			return fmt.Errorf("cell %q cannot be removed while it has unfinished apps, and it has %d; drain it and wait, or evacuate it", c.name, count)
		}
		if len(c.orders) > 0 {
			return fmt.Errorf("cell %q cannot be removed until its evacuation is answered", c.name)
		}
		leaving = append(leaving, c)
	}
	for _, c := range leaving {
		r.do(&listed{name: c.name, removed: true})
		r.chooser.Forget(c.name)
	}
	if len(r.cells) == 0 && len(wanted) > 1 {
		r.agenda.greetingEnds = r.now.Add(greetingTime)
	}
	for _, s := range wanted {
		c := r.cell(s.Name)
		if c == nil || c.drain != s.Drain {
			r.do(&listed{name: s.Name, drain: s.Drain})
			r.agenda.fleetChanged = true
		}
		if c == nil {
			// This lease ended long ago, so it grants nothing.
			r.do(&greeted{r.cell(s.Name), r.encode(&schemas.Lease{Router: r.journal, Until: 1, RollUp: true})})
		}
	}
	return nil
}

func (r *Router) takeGap(gap Gap) {
	if c := r.cell(gap.Cell); c != nil {
		r.do(&gapped{c, gap.Results, gap.Anew})
	}
}

func (r *Router) takeRollups(rollups []CellRollup) {
	for _, item := range rollups {
		c := r.cell(item.Cell)
		if c == nil {
			continue
		}
		r.chooser.Observe(r.now, c.name, item.Rollup)
		r.showRollup(c, item.Rollup)
		if cluster, is := item.Rollup.(*schemas.ClusterRollup); is {
			r.takeClusterRollup(c, cluster)
		}
	}
	if changes := r.chooser.Changes(); changes != nil {
		// The chooser has applied them already.
		r.store(&learned{changes})
		r.agenda.fleetChanged = true
	}
}

// takeClusterRollup passes over one that is read again, which is no sign of life.
func (r *Router) takeClusterRollup(c *cell, rollup *schemas.ClusterRollup) {
	if rollup.Final || rollup.Time < c.rolledAt {
		return
	}
	if rollup.Time > c.rolledAt && (c.latest == nil || rollup.Time > c.latest.Time) {
		c.latest = rollup
	}
	if rollup.Settings == nil {
		return
	}
	said := settingsOf(rollup.Settings)
	if !c.settings.equals(said) {
		r.do(&described{c, said})
	}
}

// reviewCells says which cells are silent, carries evacuations on, and answers each new rollup with a lease.
func (r *Router) reviewCells(lease schemas.Duration) {
	for _, c := range r.cells {
		if c.removed {
			continue
		}
		rollup := c.latest
		c.latest = nil
		if rollup != nil {
			r.agenda.fleetChanged = r.agenda.fleetChanged || c.silent
			r.do(&heard{c, rollup.Time, max(0, schemas.Duration(rollup.NextTime-rollup.Time))})
		} else if !c.silent && r.now >= c.silentAt() {
			r.do(&silenced{c})
		}
		r.reviewEvacuation(c, rollup != nil)
		if rollup != nil && c.stage == serving && len(c.finishes) == 0 {
			r.grantLease(c, lease)
		}
	}
}

// reviewGreeting ends the greetingTime when it is over, or once every cell has described itself and its nodes.
func (r *Router) reviewGreeting() {
	g := &r.agenda
	if g.greetingEnds == 0 {
		return
	}
	awaited := func(c *cell) bool { return c.silent || !r.chooser.KnowsNodes(c.name) }
	if r.now >= g.greetingEnds || !r.anyCell(awaited) {
		g.greetingEnds, g.fleetChanged = 0, true
	}
}

// grantLease counts from the cell's own time, so a lease that is read late, or a skewed clock, grants nothing extra.
func (r *Router) grantLease(c *cell, length schemas.Duration) {
	// A lease comes only with a rollup, so it has to outlast the wait for the next.
	length = max(length, 2*c.pause)
	value := r.encode(&schemas.Lease{Router: r.journal, From: c.rolledAt, Until: c.rolledAt.Add(length), RollUp: c.missedRollups})
	r.do(&leased{c, length, value})
}

// anyCell reports whether some cell of the file passes a test.
func (r *Router) anyCell(passes func(*cell) bool) bool {
	return slices.ContainsFunc(r.cells, func(c *cell) bool { return !c.removed && passes(c) })
}
