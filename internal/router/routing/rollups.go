package routing

import (
	"example.com/allot/internal/router/sums"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// skew is how far a cell's clock may be ahead of the router's before an idle app's last news is taken for a namesake's.
const skew = 5 * schemas.Second

// Owns reports whether what began in a cell at some time, such as a container, is of a routed app.
// If not, the app has moved away, or it was submitted to the cell directly.
func (r *Router) Owns(cellName string, name schemas.AppName, began schemas.Time) bool {
	a := r.findApp(name)
	return a != nil && a.home != nil && a.home.name == cellName && (a.isBusy() || began <= a.idleSince.Add(skew))
}

// Partitions returns what a cell last said of its room and backlog. Only a leader knows any.
func (r *Router) Partitions(cellName string) []sums.Partition { return r.sums.Of(cellName) }

// showRollup passes on that of a source's routed app, since the source can read no cell's topics.
func (r *Router) showRollup(c *cell, rollup schemas.Rollup) {
	r.sums.Observe(r.now, c.name, rollup)
	app, isApp := rollup.(*schemas.AppRollup)
	if !isApp || app.Source == "" || app.Router != r.journal || !r.Owns(c.name, schemas.AppOf(app), app.Since) {
		return
	}
	// The copies for sources go by the router's clock.
	shown := *app
	shown.Time, shown.Cell, shown.Router = r.now, c.name, ""
	r.out.Rollups = append(r.out.Rollups, &shown)
}

// sumRollups ends a round.
func (r *Router) sumRollups() {
	cells := make([]sums.Cell, 0, len(r.cells))
	for _, c := range r.cells {
		if !c.removed {
			cells = append(cells, sums.Cell{Name: c.name, Silent: c.silent, Unanswered: len(c.unanswered) > 0})
		}
	}
	r.out.Rollups = append(r.out.Rollups, r.sums.Due(r.now, cells)...)
	changes := r.sums.Changes()
	if changes != nil {
		r.store(&counted{changes})
	}
}

// counted has the changes to the fleet's counters.
type counted struct{ changes []byte }

func (e *counted) code(_ *Router, c *wire.Codec) { wire.Bytes(c, &e.changes) }

func (e *counted) apply(r *Router) {
	err := r.sums.Apply(e.changes)
	if err != nil {
		panic(err)
	}
}
