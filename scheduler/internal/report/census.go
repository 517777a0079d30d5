package report

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// countedInStep is how many nodes one step of a census looks at.
const countedInStep = 4096

// Census is what the steps of one explanation have found so far. The zero Census has yet to begin.
type Census struct {
	of      *ledger.App
	tallies []*tally
	ahead   map[*ledger.PartitionApp][]schemas.Rival
	sidelined
}

// tally is the nodes as one request finds them.
type tally struct {
	request ledger.Bookmark
	// The nodes from next up to end have yet to be counted.
	next, end ledger.NodeID
	byCause   map[cause]int
	unseen    int
	// samples are by how many of the request's lasting conditions a node meets.
	samples []sample
	// wait is set in the step that counts the last node.
	wait *schemas.Wait
}

// sample has a few nodes that stand for all those which fail the same condition, when whatIsMissing reads them.
type sample struct {
	// sharing is one whose GPUs can be shared, if there is any.
	first, sharing *ledger.Node
	// largest has the node with the most of each resource.
	largest [schemas.MaxResources]*ledger.Node
	// byValue has a node for each of the first values of the label that they fail.
	byValue map[string]*ledger.Node
}

// continueCensus takes one step, and reports whether the census is complete.
func (x *Reporter) continueCensus(a *ledger.App, c *Census) (done bool) {
	if c.of != a {
		x.beginCensus(a, c)
	}
	left, known := countedInStep, contested{}
	for _, t := range c.tallies {
		r := x.l.Bookmarked(t.request)
		if t.wait != nil || r == nil || r.Waiting == 0 {
			continue
		}
		some := min(max(left, 0), int(t.end-t.next))
		x.countNodes(t, r, t.next+ledger.NodeID(some))
		left -= some
		if left <= 0 {
			return false
		}
		t.wait = new(x.explainRequest(r, t, c, known))
		left -= x.visitsFor(r)
	}
	return left > 0 && x.findSidelined(a, &c.sidelined)
}

func (x *Reporter) beginCensus(a *ledger.App, c *Census) {
	*c = Census{of: a, ahead: map[*ledger.PartitionApp][]schemas.Rival{}}
	for _, in := range a.Partitions {
		if x.order.WaitingRequests(in) > 0 {
			c.ahead[in] = x.ahead(in)
		}
	}
	for before, r := range x.firstWaiting(a) {
		t := &tally{request: r.Bookmark(), byCause: map[cause]int{}}
		if before*x.l.NodeCount() < countedAtMost {
			t.end = ledger.NodeID(x.l.Nodes().Len())
		}
		c.tallies = append(c.tallies, t)
	}
}

// waitOf goes without the nodes for a request that has come to the front since the census began.
func (x *Reporter) waitOf(r *ledger.Request, c *Census, known contested) schemas.Wait {
	for _, t := range c.tallies {
		if t.request == r.Bookmark() && t.wait != nil {
			return *t.wait
		}
	}
	return x.explainRequest(r, new(tally), c, known)
}

// countNodes counts the nodes below an id by what keeps the request's next container off each.
func (x *Reporter) countNodes(t *tally, r *ledger.Request, end ledger.NodeID) {
	from := t.next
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
				t.count(x.causeOn(f, n, labels), n)
				x.addSample(t, f, n)
			}
		}
		break
	}
}

func (t *tally) count(c cause, n *ledger.Node) {
	t.byCause[c]++
	if c.clause == lacksRoom {
		t.unseen += n.Unseen
	}
}

func (x *Reporter) addSample(t *tally, f *fit.Filter, n *ledger.Node) {
	met, failedLabel := x.conditionsMet(f, n)
	for len(t.samples) <= met {
		t.samples = append(t.samples, sample{byValue: map[string]*ledger.Node{}})
	}
	s := &t.samples[met]
	s.first = cmp.Or(s.first, n)
	if gpus.Shared(x.l, n) {
		s.sharing = n
	}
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
		nodes = append(append(nodes, s.first, s.sharing), s.largest[:]...)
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
