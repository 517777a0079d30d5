package check

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// home is what one cell's topics say of one routed app.
type home struct {
	cell string
	// asked has the first copy of each request that was forwarded, by id.
	asked map[string]*schemas.Request
	// accepted and rejected are by request id, and leave out what was submitted to the cell directly.
	accepted, rejected map[string]bool
	allocates          []*schemas.Allocate
	ends               map[string]*schemas.End // by container
}

// homes gives each routed app's homes, in the order in which the router sent it to them.
// An app that was idle when it left a cell may come back there, which is one more home.
func (f *Fleet) homes() map[schemas.AppName][]*home {
	slices.SortStableFunc(f.forwarded, func(a, b forward) int { return cmp.Compare(a.request.Route.Seq, b.request.Route.Seq) })
	all := map[schemas.AppName][]*home{}
	for _, sent := range f.forwarded {
		homes := all[sent.app]
		if len(homes) == 0 || homes[len(homes)-1].cell != sent.cell {
			homes = append(homes, &home{
				cell: sent.cell, asked: map[string]*schemas.Request{},
				accepted: map[string]bool{}, rejected: map[string]bool{}, ends: map[string]*schemas.End{},
			})
		}
		asked := homes[len(homes)-1].asked
		asked[sent.request.ID] = cmp.Or(asked[sent.request.ID], sent.request)
		all[sent.app] = homes
	}
	for cell, decisions := range f.decisions {
		for _, decision := range decisions {
			homes := all[schemas.AppOf(decision)]
			at := homeOf(homes, cell, decision)
			if at >= 0 {
				homes[at].take(decision)
			}
		}
	}
	return all
}

// homeOf finds the first home in a cell that was sent a decision's request, and gives -1 if there is none.
func homeOf(homes []*home, cell string, decision schemas.Decision) int {
	var request string
	switch d := decision.(type) {
	case *schemas.Accept:
		request = d.Request
	case *schemas.Reject:
		request = d.Request
	case *schemas.Answer:
		request = d.Request
	case *schemas.Allocate:
		request = d.Request
	case *schemas.End:
		request = d.Request
	case *schemas.Done:
		request = d.Request
	}
	return slices.IndexFunc(homes, func(h *home) bool { return h.cell == cell && h.asked[request] != nil })
}

func (h *home) take(decision schemas.Decision) {
	switch d := decision.(type) {
	case *schemas.Accept:
		if d.Route != nil && !d.Duplicate {
			h.accepted[d.Request] = true
		}
	case *schemas.Reject:
		h.rejected[d.Request] = h.rejected[d.Request] || d.Route != nil
	case *schemas.Allocate:
		if h.accepted[d.Request] {
			h.allocates = append(h.allocates, d)
		}
	case *schemas.End:
		if h.accepted[d.Request] {
			h.ends[d.Container] = d
		}
	}
}

func (a *fleetAudit) apps() []schemas.AppName {
	return slices.SortedFunc(maps.Keys(a.homes), func(x, y schemas.AppName) int {
		return cmp.Or(cmp.Compare(x.Source, y.Source), cmp.Compare(x.Name, y.Name))
	})
}

// moves holds each of an app's homes against every earlier one.
func (a *fleetAudit) moves() {
	for _, app := range a.apps() {
		homes := a.homes[app]
		for i, later := range homes {
			a.namedCells(app, later)
			for _, earlier := range homes[:i] {
				if earlier.cell != later.cell {
					a.move(app, earlier, later)
					a.handOver(earlier, later)
				}
			}
		}
	}
}

func (a *fleetAudit) namedCells(app schemas.AppName, h *home) {
	for _, id := range slices.Sorted(maps.Keys(h.asked)) {
		named := h.asked[id].Cells
		if h.accepted[id] && named != nil && !slices.Contains(named, h.cell) {
			a.report.fail(NamedCells, "%s is in %s, and names %v", requestName{app, id}, h.cell, named)
		}
	}
}

func (a *fleetAudit) move(app schemas.AppName, from, to *home) {
	if !a.seen.evacuated[from.cell] && len(from.accepted) > 0 {
		a.report.fail(OneHome, "%s is in %s and in %s, and no order evacuates the first", app.Name, from.cell, to.cell)
	}
	for _, id := range slices.Sorted(maps.Keys(from.asked)) {
		if !to.accepted[id] || from.rejected[id] && !from.accepted[id] {
			continue
		}
		a.report.Moved++
		losses := from.asked[id].MaxLosses
		if losses != nil && *losses == 0 {
			a.report.fail(NeverMoved, "%s went from %s to %s", requestName{app, id}, from.cell, to.cell)
		}
	}
}

// handOver compares what the two cells allocated.
func (a *fleetAudit) handOver(from, to *home) {
	if len(to.allocates) == 0 {
		return
	}
	type slot struct {
		request string
		index   int
	}
	first, highest := to.allocates[0], map[slot]*schemas.Allocate{}
	began := a.options.TrueTime(to.cell, first.Time)
	for _, old := range from.allocates {
		highest[slot{old.Request, old.Index}] = old
		late := a.options.TrueTime(from.cell, old.Time) - began
		if late >= 0 {
			a.report.fail(OldHomeStops, "%s allocates %s %d ms after %s allocates %s", from.cell, old.Container, late, to.cell, first.Container)
		}
	}
	for _, next := range to.allocates {
		old := highest[slot{next.Request, next.Index}]
		if old != nil && next.Attempt <= old.Attempt {
			a.report.fail(AttemptsRise, "%s allocates %s, and %s had allocated %s", to.cell, next.Container, from.cell, old.Container)
		}
	}
}
