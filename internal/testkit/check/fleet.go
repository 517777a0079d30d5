package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/allot/schemas"
)

// Front stands for the router's topics where a cell's name is expected.
const Front = ""

// Fleet judges a router and its cells from their public topics. The run must be
// shorter than dedupe_window, so that an app's name means one app throughout.
// It is safe for concurrent use.
type Fleet struct {
	mu       sync.Mutex
	checkers map[string]*Checker // by cell, and the Front

	// decisions is by cell and the Front, without repeats.
	decisions map[string][]schemas.Decision
	// forwarded has the routed requests on the cells' topics.
	forwarded []forward
	// evacuated has the cells that an order on the front names.
	evacuated map[string]bool
	// partlyCancelled has the requests of which a cancel on the front names only some indexes.
	partlyCancelled map[requestName]bool
}

type forward struct {
	cell    string
	app     schemas.AppName
	request *schemas.Request
}

// FleetOptions chooses the checks that hold only for some runs.
type FleetOptions struct {
	// Options holds the Options of each cell and of the Front, for which Totals and Healthy mean nothing.
	Options map[string]Options
	// TrueTime gives the instant at which a cell's clock showed a time. It is nil if all clocks agree.
	TrueTime func(cell string, shown schemas.Time) schemas.Time
}

// FleetReport is the front's Report, with the violations of the whole fleet.
type FleetReport struct {
	Report
	Cells map[string]Report
	// Moved counts the requests that were sent to a second cell.
	Moved int
}

// NewFleet returns a Fleet that has seen nothing.
func NewFleet() *Fleet {
	front := New()
	front.isFront = true
	return &Fleet{
		checkers:  map[string]*Checker{Front: front},
		decisions: map[string][]schemas.Decision{},
		evacuated: map[string]bool{}, partlyCancelled: map[requestName]bool{},
	}
}

// Record is Checker.Record for the topics of a cell, or of the Front.
func (f *Fleet) Record(cell string, at Place, value []byte) (decoded any, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.checkers[cell] == nil {
		f.checkers[cell] = New()
	}
	decoded, err = f.checkers[cell].Record(at, value)
	source, _ := at.Topic.Source()
	switch d := decoded.(type) {
	case schemas.Decision:
		f.decisions[cell] = append(f.decisions[cell], d)
	case *schemas.Request:
		if d.Route != nil {
			f.forwarded = append(f.forwarded, forward{cell, schemas.AppName{Source: source, Name: d.App}, d})
		}
	case *schemas.Cancel:
		if cell == Front && d.Indexes != nil {
			f.partlyCancelled[requestName{schemas.AppName{Source: cmp.Or(source, d.Source), Name: d.App}, d.ID}] = true
		}
	case *schemas.Evacuate:
		if cell == Front {
			f.evacuated[d.Cell] = true
		}
	}
	return decoded, err
}

// Uncopied counts the records that the sources' own topics of a cell, or of the Front, have yet to get.
func (f *Fleet) Uncopied(cell string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.checkers[cell] == nil {
		return 0
	}
	return f.checkers[cell].Uncopied()
}

// Check judges all that was seen so far. More records, and more calls, may follow.
func (f *Fleet) Check(options FleetOptions) FleetReport {
	f.mu.Lock()
	defer f.mu.Unlock()
	ofFront := options.Options[Front]
	ofFront.Totals, ofFront.Healthy = false, false
	report := FleetReport{Report: f.checkers[Front].Check(ofFront), Cells: map[string]Report{}}
	for _, cell := range slices.Sorted(maps.Keys(f.checkers)) {
		slices.SortStableFunc(f.decisions[cell], func(a, b schemas.Decision) int { return cmp.Compare(a.Head().Seq, b.Head().Seq) })
		if cell != Front {
			report.Cells[cell] = f.checkers[cell].Check(options.Options[cell])
			report.add(cell, report.Cells[cell])
		}
	}
	if options.TrueTime == nil {
		options.TrueTime = func(_ string, shown schemas.Time) schemas.Time { return shown }
	}
	a := &fleetAudit{seen: f, options: options, report: &report, homes: f.homes()}
	a.moves()
	a.results()
	return report
}

// add takes over a cell's violations.
func (r *FleetReport) add(cell string, of Report) {
	for rule, count := range of.Broken {
		if r.Broken == nil {
			r.Broken = map[Rule]int{}
		}
		r.Broken[rule] += count
	}
	for _, example := range of.Examples {
		r.Examples = append(r.Examples, fmt.Sprintf("cell %s %s", cell, example))
	}
}

// fleetAudit is one pass over what the front and the cells say of each routed app.
type fleetAudit struct {
	seen    *Fleet
	options FleetOptions
	report  *FleetReport
	homes   map[schemas.AppName][]*home
}
