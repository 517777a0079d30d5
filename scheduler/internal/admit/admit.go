// Package admit decides who may start at all: which apps have a place under max_running_apps, and which
// masters max_master_share lets through. What it decides shows in the ledger as the Blocks of an app or a request.
package admit

import (
	"slices"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Admission holds the apps and the masters that wait to be let through.
type Admission struct {
	l      *ledger.Ledger
	shares *fair.Shares
	index  *fit.Index
	cursor ledger.Cursor

	// toReview has the apps whose admission may have to change. reviewAll stands for every app.
	toReview  map[*ledger.App]struct{}
	reviewAll bool
	// anyLimited is false while no app is under a max_running_apps. Most changes are then of no interest.
	anyLimited bool
	// nodesChanged means that what could start on the nodes, if they were empty, may have changed.
	nodesChanged bool
	// lapsesAt is no later than when time alone next changes that, for a permitted master or an app that counts with nothing running.
	lapsesAt schemas.Time

	// An app that is not admitted waits in the line of one limit that is full, so that a freed place costs no search.
	lines  map[*ledger.AppLimit]*line
	inLine map[*ledger.App]place
	// opened has the lines whose limits may have room again.
	opened map[*line]struct{}

	dormant
	masters
	crowds
}

// New returns the admission of a ledger's work.
func New(l *ledger.Ledger, shares *fair.Shares, index *fit.Index) *Admission {
	return &Admission{
		l: l, shares: shares, index: index, lapsesAt: timer.Never, masters: newMasters(), crowds: newCrowds(),
		toReview: map[*ledger.App]struct{}{}, dormant: newDormant(),
		lines: map[*ledger.AppLimit]*line{}, inLine: map[*ledger.App]place{}, opened: map[*line]struct{}{},
	}
}

// CatchUp follows the ledger's changes.
func (x *Admission) CatchUp() {
	for _, change := range x.l.Since(&x.cursor) {
		switch change.Kind {
		case ledger.RequestChanged:
			if change.Traits&ledger.IsMaster != 0 {
				x.masterChanged(x.l.Request(ledger.RequestID(change.ID)))
			}
			x.unlistIfOver(ledger.RequestID(change.ID))
			x.workChanged(change.Owner)
		case ledger.ContainerStarted:
			// A snapshot tells of a request that only runs by its containers alone.
			if change.Traits&ledger.IsMaster != 0 {
				x.masterChanged(x.l.RequestOf(x.l.Container(ledger.ContainerID(change.ID))))
			}
		case ledger.ContainerEnded:
			if change.Traits&ledger.IsMaster != 0 {
				x.masterChanged(x.l.RequestOf(x.l.Container(ledger.ContainerID(change.ID))))
			}
			x.workChanged(change.Owner)
		case ledger.AppChanged:
			x.appChanged(x.l.App(ledger.AppID(change.ID)))
		case ledger.NodeChanged:
			x.changedNodes.Add(change.Node)
		case ledger.Configured:
			x.reviewAll, x.anyLimited = true, false
		case ledger.Recovered:
			x.reviewAll = true
		}
		x.nodesChanged = x.nodesChanged || change.Kind.ChangesWhatCouldFit()
	}
}

func (x *Admission) workChanged(owner ledger.PartitionAppID) {
	if !x.anyLimited {
		return
	}
	if a := x.l.PartitionApp(owner).App; isLimited(a) {
		x.toReview[a] = struct{}{}
	}
}

func (x *Admission) appChanged(a *ledger.App) {
	limited := isLimited(a)
	x.anyLimited = x.anyLimited || limited
	if limited && !a.Admitted {
		x.openLinesOf(a)
	}
	switch {
	case a.Ended != "":
		x.leaveLine(a)
		delete(x.toReview, a)
	case limited || a.Blocks != 0:
		x.toReview[a] = struct{}{}
	}
}

// EndRound forgets the changes since the review. Placing gives no app a reason to gain or lose its admission.
func (x *Admission) EndRound() {
	x.CatchUp()
	if len(x.toReview) > 0 {
		// Clearing a map that has once been large takes as long each time.
		x.toReview = map[*ledger.App]struct{}{}
	}
}

// CouldStart reports whether the request's next containers would start if nothing else ran: some nodes
// that serve it could hold them, and they are within the user_max and the max that its queue has there.
// A gang must be within the user_limit_factor too, unless it borrows.
func (x *Admission) CouldStart(r *ledger.Request) bool {
	owner, sh := x.l.Owner(r), x.l.Shape(r)
	return slices.ContainsFunc(x.l.Partitions, func(p *ledger.Partition) bool {
		if p == owner.Queue.Partition && !x.shares.WithinCap(owner.User, resource.Vector{}, sh) {
			return false
		}
		return x.index.Serves(p, r) && x.index.CouldFitIn(p, r) && x.shares.WithinMaxes(x.l.QueueIn(owner.App.Queue, p), sh.Total)
	})
}
