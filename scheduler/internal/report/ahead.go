package report

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// These bound the time that finding who is ahead takes from the rounds.
const (
	aheadAtMost      = 5
	candidatesAtMost = 100
	triedAtMost      = 2000
	visitedAtMost    = 10_000
)

// ahead reads the order that a search walks: the queues before each of an app's own from root down, and then the apps before it.
// It leaves out those whose work could not start even in an empty cluster, since they take nobody's turn.
func (x *Reporter) ahead(of *ledger.PartitionApp) (rivals []schemas.Rival) {
	prospects := &prospects{x, triedAtMost, visitedAtMost}
	for q := of.Queue; q.Parent != nil; q = q.Parent {
		var siblings []schemas.Rival
		for _, other := range x.order.QueuesBefore(q, candidatesAtMost) {
			if len(siblings) < aheadAtMost && prospects.queueCouldStart(other) {
				siblings = append(siblings, schemas.Rival{Queue: other.Queue.Path, Containers: other.Containers.Pending, RecentShare: x.recentShare(other.Tenant())})
			}
		}
		rivals = append(siblings, rivals...)
	}
	for _, other := range x.order.AppsBefore(of, candidatesAtMost) {
		if a := other.App; len(rivals) < aheadAtMost && prospects.appCouldStart(other) {
			rivals = append(rivals, schemas.Rival{
				Queue: a.Queue.Path, App: a.Name, Source: a.Source, User: a.User.Name, Containers: a.Waiting, RecentShare: x.recentShare(other.User.Tenant()),
			})
		}
	}
	return rivals[:min(len(rivals), aheadAtMost)]
}

// prospects looks for work that could start if nothing else ran. It finds none once it has tried too many requests.
type prospects struct {
	*Reporter
	triesLeft, visitsLeft int
}

func (x *prospects) queueCouldStart(q *ledger.PartitionQueue) bool {
	for a := range x.order.EligibleApps(q) {
		if x.appCouldStart(a) {
			return true
		}
		if x.triesLeft == 0 {
			break
		}
	}
	return false
}

func (x *prospects) appCouldStart(a *ledger.PartitionApp) bool {
	for r := range x.order.Requests(a) {
		if x.triesLeft == 0 {
			break
		}
		x.triesLeft--
		if x.couldStart(r) && x.shares.WithinCap(a.User, resource.Vector{}, x.l.Shape(r)) {
			return true
		}
	}
	return false
}

// couldStart takes it that the nodes could hold a gang, if there are too many to look at.
func (x *prospects) couldStart(r *ledger.Request) bool {
	visits := x.visitsFor(r)
	if r.Gang && visits > x.visitsLeft {
		return x.shares.WithinMaxes(x.l.Owner(r).Queue, x.l.Shape(r).Total)
	}
	x.visitsLeft -= visits
	return x.admission.CouldStart(r)
}

// visitsFor returns about how many nodes must be looked at to tell whether a request could run.
func (x *Reporter) visitsFor(r *ledger.Request) int {
	if sh := x.l.Shape(r); sh.Within == "" {
		return min(sh.Together(), x.l.NodeCount())
	}
	return x.l.NodeCount()
}
