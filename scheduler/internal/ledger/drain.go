package ledger

import (
	"example.com/allot/scheduler/internal/wire"
	"example.com/allot/schemas"
)

// Drain is an operator's order to give a node no work. It is kept by name, so it holds
// for a node that has yet to register, or that is lost and comes back.
type Drain struct {
	ID   DrainID
	Node string
	// Deadline, if it has one, is when what still runs there is stopped.
	HasDeadline bool
	Deadline    schemas.Time
}

// FindDrain returns the drain of a node, or nil.
func (l *Ledger) FindDrain(nodeName string) *Drain { return l.drainsByName[nodeName] }

// Drain returns a drain by its id. It may have ended in this round.
func (l *Ledger) Drain(id DrainID) *Drain { return l.drains.Get(id) }

// SetDrain starts a drain, or replaces its deadline.
func (l *Ledger) SetDrain(nodeName string, hasDeadline bool, deadline schemas.Time) {
	l.do(opDrained, &drained{Node: nodeName, HasDeadline: hasDeadline, Deadline: deadline})
}

type drained Drain

func (e *drained) code(c *codec) {
	wire.String(&c.Codec, &e.Node)
	wire.Bool(&c.Codec, &e.HasDeadline)
	wire.Int(&c.Codec, &e.Deadline)
}

func (e *drained) apply(l *Ledger) {
	d := l.FindDrain(e.Node)
	if d == nil {
		d = &Drain{ID: l.drains.Next(), Node: e.Node}
		l.drains.Put(d.ID, d)
		l.drainsByName[d.Node] = d
		if n := l.FindNode(d.Node); n != nil {
			l.uncountNode(n)
			l.countNode(n, "drain")
		}
	}
	d.HasDeadline, d.Deadline = e.HasDeadline, e.Deadline
	l.note(DrainChanged, int32(d.ID))
}

// Resume ends a drain, and clears the node's record of faults.
func (l *Ledger) Resume(nodeName string) { l.do(opResumed, &resumed{nodeName}) }

type resumed struct{ node string }

func (e *resumed) code(c *codec) { wire.String(&c.Codec, &e.node) }

func (e *resumed) apply(l *Ledger) {
	if d := l.FindDrain(e.node); d != nil {
		d.HasDeadline = false
		l.drains.Retire(d.ID)
		delete(l.drainsByName, d.Node)
		l.note(DrainChanged, int32(d.ID))
	}
	if n := l.FindNode(e.node); n != nil {
		l.uncountNode(n)
		l.pardon(n)
		l.countNode(n, "resume")
	}
}
