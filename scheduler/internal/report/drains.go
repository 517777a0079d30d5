package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// nodeDrain describes the drain of a node, or returns nil.
func (x *Reporter) nodeDrain(n *ledger.Node) *schemas.NodeDrain {
	d := x.l.FindDrain(n.Name)
	if d == nil {
		return nil
	}
	return &schemas.NodeDrain{Planned: d.Planned, At: d.At, Until: d.Until, Reason: d.Reason}
}

// nodeReason says why a node is not ready, and what an operator has ordered for it.
func (x *Reporter) nodeReason(n *ledger.Node) string {
	why, d := x.whyNotReady(n), x.l.FindDrain(n.Name)
	switch {
	case d == nil:
		return why
	case why == "":
		return wordDrain(d, "it")
	}
	return why + "; " + wordDrain(d, "it")
}

// wordDrain gives a drain's window and reason. The object is the word for its node.
func wordDrain(d *ledger.Drain, object string) string {
	text, until := "an operator has drained "+object, "allot resume"
	if d.Planned {
		text = fmt.Sprintf("an operator drains %s from %s", object, wordTime(d.At))
	}
	if d.Until != 0 {
		until = wordTime(d.Until)
	}
	text += ", until " + until
	if d.Reason != "" {
		text += " (" + d.Reason + ")"
	}
	return text
}

func wordTime(at schemas.Time) string { return strings.Replace(at.String(), ".000Z", "Z", 1) }

// unhindered returns a filter that leaves aside all that passes: planned drains, faults, and the wait for locality.
func (x *Reporter) unhindered(r *ledger.Request, p *ledger.Partition) *fit.Filter {
	f := x.index.Filter(r, p, fit.Waiting{})
	f.IgnoreClosings()
	f.IgnoreFaults()
	f.Allowed = f.Widest
	return f
}

// misfitReason is for a request that no ready node could take, even empty.
func (x *Reporter) misfitReason(r *ledger.Request) schemas.WaitReason {
	couldFit := func(p *ledger.Partition) bool { return x.index.Serves(p, r) && x.unhindered(r, p).CouldFit() }
	if x.index.AnyCloses() && x.l.Shape(r).Sized() && slices.ContainsFunc(x.l.Partitions, couldFit) {
		return schemas.WaitMaintenance
	}
	return schemas.WaitNoNodeFits
}

// hasRoomButForClosings is for a request that has none as things are.
func (x *Reporter) hasRoomButForClosings(r *ledger.Request) bool {
	return x.index.AnyCloses() && x.unhindered(r, x.l.Owner(r).Queue.Partition).HasRoom()
}

// missedClosing tells apart the requests of one shape that planned drains keep off different nodes.
func (x *Reporter) missedClosing(r *ledger.Request) schemas.Time {
	if !x.index.AnyCloses() {
		return 0
	}
	return x.index.Filter(r, x.l.Owner(r).Queue.Partition, fit.Waiting{}).Missed()
}

// drainsThatSuit returns the drains of the nodes that could otherwise take a request.
func (x *Reporter) drainsThatSuit(r *ledger.Request) (drains []*ledger.Drain) {
	if !x.l.Shape(r).Sized() {
		return nil
	}
	f := x.unhindered(r, x.l.Owner(r).Queue.Partition)
	for n := range x.l.Nodes().All {
		d := x.l.FindDrain(n.Name)
		if d != nil && x.index.Serves(n.Partition, r) && f.Shape.Size.Fits(n.Capacity) && f.Takes(n) {
			drains = append(drains, d)
		}
	}
	return drains
}

func (x *Reporter) spellOutMaintenance(r *ledger.Request, w *schemas.Wait) (because, remedy string) {
	limit := x.l.MaxRun(r)
	because = fmt.Sprintf("its time limit of %v does not end before a planned drain", limit)
	if limit == schemas.Never {
		because = "it has no max_run_seconds, so it may not end before a planned drain"
	}
	remedy = "the end of that drain, or room on another node"
	// The nodes go uncounted once an explanation has looked at too many.
	if len(w.Nodes) == 0 {
		return because, remedy
	}
	missed := slices.DeleteFunc(x.drainsThatSuit(r), func(d *ledger.Drain) bool { return !d.Planned || x.l.Now.Add(limit) <= d.At })
	if len(missed) == 0 {
		return because, remedy
	}
	last := slices.MinFunc(missed, func(a, b *ledger.Drain) int { return cmp.Or(cmp.Compare(b.At, a.At), cmp.Compare(a.Node, b.Node)) })
	left := schemas.Duration(last.At-x.l.Now) / schemas.Second * schemas.Second
	return because + ": " + wordDrain(last, last.Node), fmt.Sprintf("a max_run_seconds within the %v that are left, %s", left, remedy)
}

// withAwaitedDrain adds to a remedy the drain that ends first, of those which have begun and keep a request from a node.
func (x *Reporter) withAwaitedDrain(r *ledger.Request, remedy string) string {
	begun := slices.DeleteFunc(x.drainsThatSuit(r), func(d *ledger.Drain) bool { return d.Planned })
	if len(begun) == 0 {
		return remedy
	}
	first := slices.MinFunc(begun, func(a, b *ledger.Drain) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Until, timer.Never), cmp.Or(b.Until, timer.Never)), cmp.Compare(a.Node, b.Node))
	})
	return fmt.Sprintf("the end of a drain: %s; or else %s", wordDrain(first, first.Node), remedy)
}
