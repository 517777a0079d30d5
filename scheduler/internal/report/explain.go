package report

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// These bound the time that an explanation takes from the rounds.
const (
	explainedAtMost = 20
	countedAtMost   = 200_000
)

// Explain says why an unfinished app's containers wait, or returns nil.
func (x *Reporter) Explain(name schemas.AppName) (e *schemas.Explanation) {
	var census Census
	for done := false; !done; {
		e, done = x.ContinueExplaining(name, &census)
	}
	return e
}

// ContinueExplaining is one step of Explain. The last step gives the result.
func (x *Reporter) ContinueExplaining(name schemas.AppName, census *Census) (_ *schemas.Explanation, done bool) {
	a := names.Find(x.l, name).App
	if a == nil {
		return nil, true
	}
	if !x.continueCensus(a, census) {
		return nil, false
	}
	e := &schemas.Explanation{App: a.Name, Source: a.Source, Queue: a.Queue.Path, User: a.User.Name, Running: a.Running, Waiting: []schemas.Wait{}}
	e.Unseen, e.UnseenOn = a.Unseen, x.unseenOn(a)
	for _, in := range a.Partitions {
		e.More += x.order.WaitingRequests(in)
	}
	known := contested{}
	for _, r := range x.firstWaiting(a) {
		e.Waiting = append(e.Waiting, x.waitOf(r, census, known))
	}
	x.explainSidelined(a, &census.sidelined, e)
	e.More -= len(e.Waiting)
	return e, true
}

// firstWaiting returns the requests that an explanation covers.
func (x *Reporter) firstWaiting(a *ledger.App) (requests []*ledger.Request) {
	for _, in := range a.Partitions {
		for r := range x.order.Requests(in) {
			if len(requests) == explainedAtMost {
				return requests
			}
			requests = append(requests, r)
		}
	}
	return requests
}

func (x *Reporter) explainRequest(r *ledger.Request, nodes *tally, c *Census, known contested) schemas.Wait {
	w := x.describeWait(r, known)
	// Nobody's turn keeps a request from a node that is not there, or from a lease.
	if w.Reason != schemas.WaitNoNodeFits && w.Reason != schemas.WaitNoLease {
		w.Ahead = slices.Clone(c.ahead[x.l.Owner(r)])
	}
	w.Nodes, w.Unseen = nodes.counts(), nodes.unseen
	w.Because, w.Remedy = x.spellOut(r, &w, nodes)
	return w
}

func (x *Reporter) describeWait(r *ledger.Request, known contested) schemas.Wait {
	l, owner := x.l, x.l.Owner(r)
	w := x.newWait(r, int(r.Waiting), x.waitReason(r, known))
	w.Within, w.WaitedMS, w.Reserved = l.Shape(r).Within, int64(l.Now-r.WaitingSince), len(l.Reservations(r))
	w.RecentShare, w.QueueRecentShare = x.recentShare(owner.User.Tenant()), x.recentShare(owner.Queue.Tenant())
	return w
}

// newWait returns what an explanation says of some of a request's containers, whatever their reason.
func (x *Reporter) newWait(r *ledger.Request, containers int, reason schemas.WaitReason) schemas.Wait {
	leaf, sh := x.l.Owner(r).Queue, x.l.Shape(r)
	return schemas.Wait{
		Request: x.l.RequestName(r), Partition: leaf.Partition.Name, Containers: containers, Gang: r.Gang, Resources: maps.Clone(sh.Resources),
		Reason: reason, SameSize: sh.Latest.Summary(), SameQueue: leaf.Counters.Latest.Summary(),
	}
}

// cause is what keeps a container off some nodes, as a clause whose subject they are. The detail ends the clause.
type cause struct{ clause, detail string }

// lacksRoom is the clause for nodes that would take a container if others ended.
const lacksRoom = "lack "

// causeOn puts what lasts before what passes. The labels are the words for those that the request requires.
func (x *Reporter) causeOn(f *fit.Filter, n *ledger.Node, labels []string) cause {
	size, resources := f.Shape.Size, x.l.Names
	ownReservation := func(res *ledger.Reservation) bool { return res.Request == f.Request }
	switch {
	case !x.index.Serves(n.Partition, f.Request):
		return cause{"are in another partition", ""}
	case !f.Shape.Sized():
		return cause{"have no ", resources.Lacking(f.Shape.Resources)[0]}
	case !size.Fits(n.Capacity):
		return cause{"are too small in ", resources[size.Lacking(n.Capacity)]}
	case n.State != schemas.NodeReady:
		return cause{"are ", string(nodeState(n))}
	case f.Refusal(n) == fit.LacksLabels:
		return cause{"lack the label ", labels[slices.IndexFunc(f.Shape.Require, func(wanted terms.Requirement) bool { return !hasLabel(n, wanted) })]}
	case f.Refusal(n) == fit.OutsideDomain:
		return cause{"have no ", domainNoun(f.Shape.Within)}
	case f.Refusal(n) != fit.Accepted:
		return cause{wordRefusal(f.Refusal(n)), ""}
	case !n.Open():
		return cause{"run more than allot has placed or the capacity allows", ""}
	case !size.Fits(n.Free()):
		return cause{lacksRoom, resources[size.Lacking(n.Free())]}
	case !size.Fits(gpus.Free(x.l, n, size)):
		return cause{"have that much gpu free only in pieces", ""}
	case !size.Fits(x.index.RoomIfYielded(n, size, ownReservation)):
		return cause{"are reserved", ""}
	case f.Request.Gang:
		return cause{"have room for a member", ""}
	}
	return cause{"have room", ""}
}

func wordRefusal(refusal fit.Refusal) string {
	return [...]string{
		fit.NotListed:         "are not among its only places",
		fit.NotYetNear:        "are not yet near enough",
		fit.NamesNoGPUs:       "have no GPUs named in devices",
		fit.InAvoidNodes:      "are in its avoid_nodes",
		fit.ClosesTooSoon:     "are to be drained before it would end",
		fit.FailsItsUser:      "have failed too many of its user's containers in a row",
		fit.FailsItsApp:       "have failed its app too often",
		fit.FailedItBefore:    "have failed it before",
		fit.TooManyContainers: "run as many containers as budgets.node_containers allows",
	}[refusal]
}
