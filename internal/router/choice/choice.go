// Package choice picks an app's cell: of those that could run it, the one with the least expected wait.
//
// It knows a cell only by its rollups. What a cell could run is stored in the router's journal, so that
// a new leader knows it at once. How busy a cell is soon goes out of date, and is not stored.
//
// The package has no I/O, clock, randomness or locks, and computes with integers only.
package choice

import (
	"slices"

	"example.com/allot/schemas"
)

// Chooser follows the cells, and chooses among them. It is not safe for concurrent use.
type Chooser struct {
	// WithoutHistory leaves the queues' allocation history aside, so that a simulation can measure what that adds.
	WithoutHistory bool

	cells map[string]*cell
	// changes has the facts that have changed since the last call of Changes.
	changes []byte

	// These are kept between choices for their memory.
	need     need
	verdicts []Verdict
	packed   []byte
}

// New returns a Chooser that knows no cell.
func New() *Chooser { return &Chooser{cells: map[string]*cell{}} }

// Candidate is a cell of the cells file.
type Candidate struct {
	Name string
	// Closed is None, or an obstacle that only the router knows: Draining, Silent, Evacuated or Remembers.
	Closed Obstacle
}

// App is what needs a cell: a new app's first request, or all that is open of one that waits or moves.
type App struct {
	Source   string
	Requests []*schemas.Request
}

// Choose returns the cell for an app, or "" if the app has to wait, and the reason either way.
//
// If every cell that the app may use would reject it, Choose names one of them all the same.
// The submitter then gets that cell's reject, as from a single scheduler, and does not wait for ever.
func (c *Chooser) Choose(app App, cells []Candidate) (string, Reason) {
	c.verdicts = c.verdicts[:0]
	for _, candidate := range cells {
		c.verdicts = append(c.verdicts, Verdict{Cell: candidate.Name})
	}
	for _, request := range app.Requests {
		c.need.set(app.Source, request)
		for i := range c.verdicts {
			c.judge(&c.verdicts[i])
		}
	}

	allReject := !slices.ContainsFunc(c.verdicts, func(v Verdict) bool { return v.Obstacle != NotNamed && !v.Obstacle.rejects() })
	var best *Verdict
	for i := range c.verdicts {
		v := &c.verdicts[i]
		if v.Obstacle != NotNamed && cells[i].Closed != None {
			v.Obstacle = cells[i].Closed
		}
		eligible := v.Obstacle == None || allReject && v.Obstacle.rejects()
		if eligible && (best == nil || v.isBetterThan(best)) {
			best = v
		}
	}
	if best == nil {
		c.addUnlisted(app)
		return "", c.reason()
	}
	best.Chosen = true
	return best.Cell, c.reason()
}

// addUnlisted gives a verdict to each name in the app's cells that has none, so that a misspelling shows.
func (c *Chooser) addUnlisted(app App) {
	for _, request := range app.Requests {
		for _, name := range request.Cells {
			if !slices.ContainsFunc(c.verdicts, func(v Verdict) bool { return v.Cell == name }) {
				c.verdicts = append(c.verdicts, Verdict{Cell: name, Obstacle: Unlisted})
			}
		}
	}
}

// judge adds one request to a cell's verdict. An app's wait is that of its slowest request.
func (c *Chooser) judge(v *Verdict) {
	n, known := &c.need, c.cells[v.Cell]
	switch {
	case len(n.Cells) > 0 && !slices.Contains(n.Cells, v.Cell):
		v.Obstacle = NotNamed
		return
	case v.Obstacle != None:
		return
	case known == nil:
		v.Obstacle = Unheard
		return
	}
	leaf, obstacle := known.admit(n)
	if obstacle != None {
		v.Obstacle = obstacle
		return
	}
	nodes := known.poolFor(n)
	if nodes.obstacle != None {
		v.Obstacle = nodes.obstacle
		return
	}
	x := newProspect(n, leaf, nodes)
	v.Wait, v.fullness = max(v.Wait, x.wait()), max(v.fullness, x.fullness())
	if !c.WithoutHistory {
		v.Wait = max(v.Wait, x.waitByHistory())
	}
}

// Sent counts a request as part of a cell's load, until that cell's rollups show it.
func (c *Chooser) Sent(now schemas.Time, cell string, request *schemas.Request) {
	known := c.cells[cell]
	if known == nil {
		return
	}
	c.need.set("", request)
	nodes := known.poolFor(&c.need)
	if nodes.obstacle != None {
		return
	}
	leaf, _ := known.leafFor(&c.need)
	nodes.partition.sent.add(now, nodes.size, c.need.count)
	nodes.partition.loadOf(leaf).sent.add(now, nodes.size, c.need.count)
}
