package intake

import (
	"cmp"
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// Drain gives a node no more work, from now or from a later time. It replaces any drain that the node has.
func (x *Intake) Drain(e *schemas.Drain) {
	x.answer(schemas.Answer{Event: e.Type(), Node: e.Node, Meta: e.Meta}, x.drain(e))
}

func (x *Intake) drain(e *schemas.Drain) verdict {
	d, earlier := x.drainOf(e), x.l.FindDrain(e.Node)
	switch {
	case e.Until != nil && d.Until <= x.l.Now:
		return refused(fmt.Sprintf("until: %v has passed", d.Until))
	case d.Planned && earlier != nil && !earlier.Planned:
		// Planning a window for many nodes must not put a broken one back to work.
		return refused("at: it is drained already, and would take work again until then; resume it first")
	case d.Until != 0 && earlier != nil && !earlier.Planned && earlier.Until == 0:
		return refused("until: it is drained already with no end, and would take work again from then; resume it first")
	}
	var replaced string
	if earlier != nil && earlier.Planned && earlier.At != d.At {
		replaced = fmt.Sprintf("; this replaces the drain that was planned for %v", earlier.At)
	}
	x.l.SetDrain(d)

	var window string
	if d.Planned {
		window = fmt.Sprintf(" from %v", d.At)
	}
	if d.Until != 0 {
		window += fmt.Sprintf(" until %v", d.Until)
	}
	switch {
	case x.l.FindNode(e.Node) == nil:
		return kept("no node has that name; one that registers later will get no work" + window + replaced)
	case d.Planned:
		return applied("it gets no new work" + window + ", and before that only work whose max_run_seconds ends in time" + replaced)
	}
	return applied("it gets no new work" + window + replaced)
}

// drainOf counts the deadline from when the drain begins.
func (x *Intake) drainOf(e *schemas.Drain) ledger.Drain {
	d := ledger.Drain{Node: e.Node, HasDeadline: e.DeadlineSeconds != nil}
	d.Reason = e.Reason
	if e.From != nil {
		d.At, d.Planned = *e.From, *e.From > x.l.Now
	}
	if e.Until != nil {
		d.Until = *e.Until
	}
	if d.HasDeadline {
		d.Deadline = max(d.At, x.l.Now).Add(schemas.Duration(*e.DeadlineSeconds) * schemas.Second)
	}
	return d
}

// Resume ends a node's drain, even one that has yet to begin, and clears its record of faults.
func (x *Intake) Resume(e *schemas.Resume) {
	x.answer(schemas.Answer{Event: e.Type(), Node: e.Node, Meta: e.Meta}, x.resume(e.Node))
}

func (x *Intake) resume(nodeName string) verdict {
	n, d := x.l.FindNode(nodeName), x.l.FindDrain(nodeName)
	if n == nil && d == nil {
		return refused("no node has that name, and no drain is kept for it")
	}
	x.l.Resume(nodeName)
	switch {
	case n == nil:
		return applied("the drain that was kept for it is withdrawn")
	case n.State != schemas.NodeReady:
		return applied("its drain and faults are cleared, but it is " + string(cmp.Or(n.State, schemas.NodeLost)))
	case d != nil && d.Planned:
		return applied(fmt.Sprintf("it is ready, and the drain that was planned for %v is withdrawn", d.At))
	}
	return applied("it is ready")
}
