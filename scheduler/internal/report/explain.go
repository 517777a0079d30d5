package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// These bound the time that an explanation takes from the rounds.
const (
	explainedAtMost = 20
	countedAtMost   = 200_000
)

// Explain says why an unfinished app's containers wait, or returns nil.
func (x *Reporter) Explain(name string) *schemas.Explanation {
	a := x.l.FindApp(name)
	if a == nil {
		return nil
	}
	e := &schemas.Explanation{App: a.Name, Queue: a.Queue.Path, User: a.User.Name, Running: a.Running, Waiting: []schemas.Wait{}}
	known := contested{}
	for _, in := range a.Partitions {
		if x.order.WaitingRequests(in) == 0 {
			continue
		}
		e.More += x.order.WaitingRequests(in)
		ahead := x.ahead(in)
		for r := range x.order.Requests(in) {
			if len(e.Waiting) == explainedAtMost {
				break
			}
			w := x.describeWait(r, known)
			// Nobody's turn keeps a request from a node that is not there.
			if w.Reason != schemas.WaitNoNodeFits {
				w.Ahead = slices.Clone(ahead)
			}
			if len(e.Waiting)*x.l.NodeCount() < countedAtMost {
				w.Nodes = x.countNodes(r)
			}
			w.Because, w.Remedy = x.spellOut(r, &w)
			e.Waiting = append(e.Waiting, w)
		}
	}
	x.explainDelays(a, e)
	e.More -= len(e.Waiting)
	return e
}

func (x *Reporter) describeWait(r *ledger.Request, known contested) schemas.Wait {
	l, owner, sh := x.l, x.l.Owner(r), x.l.Shape(r)
	return schemas.Wait{
		Request: l.RequestName(r), Partition: owner.Queue.Partition.Name, Containers: int(r.Waiting), Gang: r.Gang,
		Resources: maps.Clone(sh.Resources), WaitedMS: int64(l.Now - r.WaitingSince), Reserved: len(l.Reservations(r)),
		Reason: x.waitReason(r, known), SameSize: sh.Latest.Summary(), SameQueue: owner.Queue.Counters.Latest.Summary(),
		RecentShare: x.recentShare(owner.User.Tenant()), QueueRecentShare: x.recentShare(owner.Queue.Tenant()),
	}
}

// cause is what keeps a container off some nodes, as a clause whose subject they are. The detail ends the clause.
type cause struct{ clause, detail string }

// countNodes counts the nodes by what keeps the request's next container off each.
func (x *Reporter) countNodes(r *ledger.Request) (counts []schemas.NodeCount) {
	byCause := map[cause]int{}
	var labels []string
	for _, wanted := range x.l.Shape(r).Require {
		labels = append(labels, label(wanted))
	}
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, x.l.Owner(r).Queue.Partition, w)
		for n := range x.l.Nodes().All {
			byCause[x.causeOn(f, n, labels)]++
		}
		break
	}
	for c, count := range byCause {
		verb, rest, _ := strings.Cut(c.clause+c.detail, " ")
		if count == 1 {
			verb = cmp.Or(map[string]string{"are": "is", "have": "has"}[verb], verb+"s")
		}
		counts = append(counts, schemas.NodeCount{Cause: verb + " " + rest, Count: count})
	}
	slices.SortFunc(counts, func(a, b schemas.NodeCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Cause, b.Cause)) })
	return counts
}

// causeOn puts what lasts before what passes. The labels are the words for those that the request requires.
func (x *Reporter) causeOn(f *fit.Filter, n *ledger.Node, labels []string) cause {
	size, names := f.Shape.Size, x.l.Names
	ownReservation := func(res *ledger.Reservation) bool { return res.Request == f.Request }
	switch {
	case !x.index.Serves(n.Partition, f.Request):
		return cause{"are in another partition", ""}
	case !f.Shape.Sized():
		return cause{"have no ", names.Unknown(f.Shape.Resources)[0]}
	case !size.Fits(n.Capacity):
		return cause{"are too small in ", names[size.Lacking(n.Capacity)]}
	case n.State != schemas.NodeReady:
		return cause{"are ", string(nodeState(n))}
	case f.Refusal(n) == fit.LacksLabels:
		return cause{"lack the label ", labels[slices.IndexFunc(f.Shape.Require, func(wanted terms.Requirement) bool { return !hasLabel(n, wanted) })]}
	case f.Refusal(n) != fit.Accepted:
		return cause{wordRefusal(f.Refusal(n)), ""}
	case !n.Open():
		return cause{"run more than allot has placed or the capacity allows", ""}
	case !size.Fits(n.Free()):
		return cause{"lack ", names[size.Lacking(n.Free())]}
	case !size.Fits(x.index.RoomIfYielded(n, ownReservation)):
		return cause{"are reserved", ""}
	}
	return cause{"have room", ""}
}

func wordRefusal(refusal fit.Refusal) string {
	return [...]string{
		fit.NotListed:         "are not among its only places",
		fit.NotYetNear:        "are not yet near enough",
		fit.InAvoidNodes:      "are in its avoid_nodes",
		fit.FailsItsUser:      "have failed too many of its user's containers in a row",
		fit.FailsItsApp:       "have failed its app too often",
		fit.FailedItBefore:    "have failed it before",
		fit.TooManyContainers: "run as many containers as budgets.node_containers allows",
	}[refusal]
}
