package routing

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/internal/router/choice"
	"example.com/allot/schemas"
)

// CellState says whether a cell takes new apps. Only a ready one does.
type CellState string

// A cell is in the last of these that holds.
const (
	CellReady      CellState = "ready"
	CellDraining   CellState = "draining"
	CellSilent     CellState = "silent"
	CellEvacuating CellState = "evacuating"
	CellEvacuated  CellState = "evacuated"
)

// CellStatus describes a cell. Its times are by the router's clock, and 0 for never.
type CellStatus struct {
	Name                  string
	State                 CellState
	Silent                bool
	LastHeard, LeaseUntil schemas.Time
	// Apps counts those with an open request or an unanswered event.
	Apps, OpenRequests, Unanswered int
	// Routed counts the apps that have ever gone there, and Moved those that evacuations took away.
	Routed, Moved int64
}

// Cells describes those of the cells file, in order of name.
func (r *Router) Cells() (cells []CellStatus) {
	for _, c := range r.cells {
		if !c.removed {
			cells = append(cells, CellStatus{
				Name: c.name, State: c.state(), Silent: c.silent, LastHeard: c.lastHeard, LeaseUntil: c.leaseEnds,
				Apps: c.busy.Len(), OpenRequests: c.openRequests, Unanswered: len(c.unanswered) + len(c.finishes),
				Routed: c.routed, Moved: c.moved,
			})
		}
	}
	return cells
}

// Occupied names the cells that have unfinished apps, or have yet to stop moved ones. They may have left the file.
func (r *Router) Occupied() (names []string) {
	for _, c := range r.cells {
		if c.busy.Len()+len(c.finishes) > 0 {
			names = append(names, c.name)
		}
	}
	return names
}

func (c *cell) state() CellState {
	switch {
	case len(c.orders) > 0:
		return CellEvacuating
	case c.stage == evacuated:
		return CellEvacuated
	case c.silent:
		return CellSilent
	case c.drain:
		return CellDraining
	}
	return CellReady
}

// AppStatus says where an app lives, and why.
type AppStatus struct {
	// Cell is empty while the app waits for one. An idle app keeps the last that it had.
	Cell string
	// Since is when it went there, or began to wait.
	Since               schemas.Time
	Reason              choice.Reason
	Moves, OpenRequests int
}

// App describes an app, for as long as the router remembers it.
func (r *Router) App(name schemas.AppName) (AppStatus, bool) {
	a := r.findApp(name)
	if a == nil {
		return AppStatus{}, false
	}
	status := AppStatus{Since: a.since, Reason: a.why, Moves: a.moves, OpenRequests: len(a.open)}
	if a.home != nil {
		status.Cell = a.home.name
	}
	return status, true
}

// Waiting counts the apps that no cell could run.
func (r *Router) Waiting() int { return r.waiting.Len() }

// LongestWaiting names the first few of them, in the order in which they came.
func (r *Router) LongestWaiting(most int) (names []schemas.AppName) {
	var first []*app
	for _, a := range r.waiting.apps {
		if len(first) == most && a.number > first[most-1].number {
			continue
		}
		at, _ := slices.BinarySearchFunc(first, a, func(a, b *app) int { return cmp.Compare(a.number, b.number) })
		first = slices.Insert(first[:min(len(first), most-1)], at, a)
	}
	for _, a := range first {
		names = append(names, a.fullName())
	}
	return names
}

// Sources lists the sources that any cell has, in order.
func (r *Router) Sources() (names []string) {
	for _, c := range r.cells {
		names = slices.AppendSeq(names, maps.Keys(c.settings.lenient))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Unanswered returns, in order, the forwards that a cell has not answered. Sending them again is safe, since the cell drops repeats.
func (r *Router) Unanswered(cellName string) (forwards []Forward) {
	c := r.cell(cellName)
	if c == nil {
		return nil
	}
	for _, f := range c.unanswered {
		forwards = append(forwards, f.output())
	}
	for seq := range c.finishes {
		forwards = append(forwards, r.finishFor(c, seq))
	}
	slices.SortFunc(forwards, func(a, b Forward) int { return cmp.Compare(a.Seq, b.Seq) })
	return forwards
}
