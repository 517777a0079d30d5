package report

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// countedInStep is how many nodes one step of a census looks at.
const countedInStep = 4096

// Census counts the nodes for the requests of one explanation, a few thousand between two rounds. The zero Census has yet to begin.
type Census struct {
	of      *ledger.Ledger
	tallies []*tally
}

// tally is the nodes as one request finds them.
type tally struct {
	request ledger.RequestID
	serial  uint64
	next    ledger.NodeID
	byCause map[cause]int
	// samples are by how many of the request's lasting conditions a node meets.
	samples []sample
}

// sample has a few nodes that stand for all those which fail the same condition, when whatIsMissing reads them.
type sample struct {
	first *ledger.Node
	// largest has the node with the most of each resource.
	largest [schemas.MaxResources]*ledger.Node
	// byValue has a node for each of the first values of the label that they fail.
	byValue map[string]*ledger.Node
}

// continueCensus counts some more nodes, and reports whether all are counted.
func (x *Reporter) continueCensus(a *ledger.App, c *Census) (done bool) {
	if c.of != x.l {
		*c = Census{of: x.l}
		for _, r := range x.firstWaiting(a) {
			if len(c.tallies)*x.l.NodeCount() < countedAtMost {
				c.tallies = append(c.tallies, &tally{request: r.ID, serial: r.Serial, byCause: map[cause]int{}})
			}
		}
	}
	c.tallies = slices.DeleteFunc(c.tallies, func(t *tally) bool {
		r := x.l.OpenRequest(t.request)
		return r == nil || r.Serial != t.serial || r.Waiting == 0
	})
	left, all := ledger.NodeID(countedInStep), ledger.NodeID(x.l.Nodes().Len())
	for _, t := range c.tallies {
		some := min(left, all-t.next)
		x.countNodes(t, t.next+some)
		left -= some
		if t.next < all {
			return false
		}
	}
	return true
}

// find returns an empty tally for a request whose nodes were not counted.
func (c *Census) find(r *ledger.Request) *tally {
	at := slices.IndexFunc(c.tallies, func(t *tally) bool { return t.serial == r.Serial })
	if at < 0 {
		return new(tally)
	}
	return c.tallies[at]
}

// countNodes counts the nodes below an id by what keeps the request's next container off each.
func (x *Reporter) countNodes(t *tally, end ledger.NodeID) {
	from, r := t.next, x.l.Request(t.request)
	if from == end {
		return
	}
	t.next = end
	var labels []string
	for _, wanted := range x.l.Shape(r).Require {
		labels = append(labels, label(wanted))
	}
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, x.l.Owner(r).Queue.Partition, w)
		for id := from; id < end; id++ {
			if n := x.l.Nodes().Find(id); n != nil {
				t.byCause[x.causeOn(f, n, labels)]++
				x.addSample(t, f, n)
			}
		}
		break
	}
}

func (x *Reporter) addSample(t *tally, f *fit.Filter, n *ledger.Node) {
	met, failedLabel := x.conditionsMet(f, n)
	for len(t.samples) <= met {
		t.samples = append(t.samples, sample{byValue: map[string]*ledger.Node{}})
	}
	s := &t.samples[met]
	s.first = cmp.Or(s.first, n)
	for i := range x.l.Names {
		if s.largest[i] == nil || n.Capacity.At(i) > s.largest[i].Capacity.At(i) {
			s.largest[i] = n
		}
	}
	if failedLabel == "" || len(s.byValue) > namedAtMost {
		return
	}
	if value, has := n.Labels[failedLabel]; has {
		s.byValue[value] = n
	}
}

// conditionsMet takes them in the order of whatIsMissing: the partition, the places, and then each label.
func (x *Reporter) conditionsMet(f *fit.Filter, n *ledger.Node) (met int, failedLabel string) {
	if !x.index.Serves(n.Partition, f.Request) {
		return 0, ""
	}
	if f.Distance(n) > f.Widest {
		return 1, ""
	}
	require := f.Shape.Require
	at := slices.IndexFunc(require, func(wanted terms.Requirement) bool { return !hasLabel(n, wanted) })
	if at < 0 {
		return 2 + len(require), ""
	}
	return 2 + at, require[at].Key
}

// examples returns the nodes of all samples. One may be there twice.
func (t *tally) examples() (nodes []*ledger.Node) {
	for _, s := range t.samples {
		nodes = append(append(nodes, s.first), s.largest[:]...)
		for _, n := range s.byValue {
			nodes = append(nodes, n)
		}
	}
	return slices.DeleteFunc(nodes, func(n *ledger.Node) bool { return n == nil })
}

// counts puts the commonest cause first.
func (t *tally) counts() (counts []schemas.NodeCount) {
	for c, count := range t.byCause {
		verb, rest, _ := strings.Cut(c.clause+c.detail, " ")
		if count == 1 {
			verb = cmp.Or(map[string]string{"are": "is", "have": "has"}[verb], verb+"s")
		}
		counts = append(counts, schemas.NodeCount{Cause: verb + " " + rest, Count: count})
	}
	slices.SortFunc(counts, func(a, b schemas.NodeCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Cause, b.Cause)) })
	return counts
}
