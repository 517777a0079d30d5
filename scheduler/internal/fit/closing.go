package fit

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// A node closes when a planned drain of it begins. Until then it takes only containers whose time limit ends by then.
// So time alone takes nodes from a request, and never gives it any.

// closing is a time at which some ready nodes close.
type closing struct {
	at    schemas.Time
	nodes int
}

// firstClosingFrom returns the position of the first closing that is not before a time.
func (x *Index) firstClosingFrom(at schemas.Time) (position int, exact bool) {
	return slices.BinarySearchFunc(x.closings, at, func(c closing, at schemas.Time) int { return cmp.Compare(c.at, at) })
}

// countClosing follows a node that enters or leaves the index.
func (x *Index) countClosing(n *node, times int) {
	if n.closesAt == 0 {
		return
	}
	position, listed := x.firstClosingFrom(n.closesAt)
	if !listed {
		x.closings = slices.Insert(x.closings, position, closing{at: n.closesAt})
	}
	x.closings[position].nodes += times
	if x.closings[position].nodes == 0 {
		x.closings = slices.Delete(x.closings, position, position+1)
	}
}

// AnyCloses reports whether a drain is planned for any ready node.
func (x *Index) AnyCloses() bool {
	x.CatchUp()
	return len(x.closings) > 0
}

// LapsesAt returns when it next becomes too late for a request on some node, or timer.Never.
func (x *Index) LapsesAt(r *ledger.Request) schemas.Time {
	if r.Traits&ledger.HasMaxRun == 0 || !x.AnyCloses() {
		return timer.Never
	}
	limit := x.l.MaxRun(r)
	position, _ := x.firstClosingFrom(x.l.Now.Add(limit))
	if position == len(x.closings) {
		return timer.Never
	}
	return x.closings[position].at.Add(1 - limit)
}

// timing says how a filter judges the nodes that close.
type timing struct {
	// startsIn is how long it may be until the container starts.
	startsIn        schemas.Duration
	ignoresClosings bool
}

// StartIn has the filter allow for a start that is so much later than now.
func (f *Filter) StartIn(wait schemas.Duration) { f.startsIn = wait }

// IgnoreClosings has the filter judge as if no drain were planned.
func (f *Filter) IgnoreClosings() { f.ignoresClosings = true }

// endsAt returns when the container's time limit would end. That is after every closing if it has none.
func (f *Filter) endsAt() schemas.Time {
	if f.ignoresClosings {
		return 0
	}
	return f.x.l.Now.Add(f.startsIn + f.x.l.MaxRun(f.Request))
}

// outlasts reports whether the container could still run at a closing, which is 0 if there is none.
func (f *Filter) outlasts(closesAt schemas.Time) bool { return closesAt != 0 && f.endsAt() > closesAt }

// Missed returns the latest closing that is too soon for the container, or 0. Filters that agree in it refuse the same nodes for closing.
func (f *Filter) Missed() schemas.Time {
	if len(f.x.closings) == 0 {
		return 0
	}
	position, _ := f.x.firstClosingFrom(f.endsAt())
	if position == 0 {
		return 0
	}
	return f.x.closings[position-1].at
}

// admitClosing comes before a node that closes is put into a class.
func (c *class) admitClosing(at schemas.Time) {
	if c.nodes.Empty() || c.closesBy < at {
		c.closesBy = at
	}
}

func (x *Index) checkClosings() error {
	fresh := Index{}
	for of := range x.l.Nodes().All {
		if d := x.l.FindDrain(of.Name); of.Ready && d != nil && d.Planned {
			fresh.countClosing(&node{closesAt: d.At}, 1)
		}
	}
	if !slices.Equal(x.closings, fresh.closings) {
		return fmt.Errorf("the index has the closings %v, and the drains give %v", x.closings, fresh.closings)
	}
	return nil
}
