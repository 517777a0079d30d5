package ledger

import (
	"example.com/allot/internal/wire"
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
	// Planned is set until it begins, at At. It ends by itself at Until, unless that is 0.
	Planned   bool
	At, Until schemas.Time
	Reason    string
}

// FindDrain returns the drain of a node, or nil.
func (l *Ledger) FindDrain(nodeName string) *Drain { return l.drainsByName[nodeName] }

// Drain returns a drain by its id. It may have ended in this round.
func (l *Ledger) Drain(id DrainID) *Drain { return l.drains.Get(id) }

// SetDrain plans or starts a drain, in place of any that its node has. Its ID is ignored.
func (l *Ledger) SetDrain(d Drain) {
	l.do(extendedIf(d.hasWindow(), opDrained, opDrainedWithWindow), (*drained)(&d))
}

// hasWindow reports whether a drain needs the second layout.
func (d *Drain) hasWindow() bool { return d.At != 0 || d.Until != 0 || d.Reason != "" }

// closesAt returns when a drain, which may be nil, is to begin. It is 0 unless that is still to come.
func (d *Drain) closesAt() schemas.Time {
	if d == nil || !d.Planned {
		return 0
	}
	return d.At
}

// MaxRun returns the time limit of a request's waiting containers, or schemas.Never.
func (l *Ledger) MaxRun(r *Request) schemas.Duration {
	if r.Traits&HasMaxRun == 0 {
		return schemas.Never
	}
	return l.Extras(r).MaxRun
}

type drained Drain

func (e *drained) code(c *codec) {
	wire.String(&c.Codec, &e.Node)
	wire.Bool(&c.Codec, &e.HasDeadline)
	wire.Int(&c.Codec, &e.Deadline)
	if c.extended {
		wire.Bool(&c.Codec, &e.Planned)
		wire.Ints(&c.Codec, &e.At, &e.Until)
		wire.String(&c.Codec, &e.Reason)
		c.expect(func() bool { return !e.Planned || e.At > 0 }, "a time for a planned drain")
	}
}

func (e *drained) apply(l *Ledger) {
	d := l.FindDrain(e.Node)
	changesNode := d == nil || d.closesAt() != (*Drain)(e).closesAt()
	if d == nil {
		d = &Drain{ID: l.drains.Next()}
		l.drains.Put(d.ID, d)
		l.drainsByName[e.Node] = d
	}
	e.ID = d.ID
	*d = Drain(*e)
	if n := l.FindNode(d.Node); n != nil && changesNode {
		l.uncountNode(n)
		l.countNode(n, "drain")
	}
	l.note(DrainChanged, int32(d.ID))
}

func (x *Snapshot) writeDrain(d *Drain) {
	if d.hasWindow() {
		x.c.tag(tagDrainWithWindow)
	} else {
		x.c.tag(tagDrain)
	}
	(*drained)(d).code(&x.c)
}

// Resume ends a drain, and clears the node's record of faults.
func (l *Ledger) Resume(nodeName string) { l.do(opResumed, &resumed{nodeName}) }

type resumed struct{ node string }

func (e *resumed) code(c *codec) { wire.String(&c.Codec, &e.node) }

func (e *resumed) apply(l *Ledger) {
	if d := l.FindDrain(e.node); d != nil {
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
