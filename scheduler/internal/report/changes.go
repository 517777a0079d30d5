package report

import (
	"maps"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// changes has what is to be described at the next rollups, and how far a report that comes in parts has got.
type changes struct {
	// owners has the apps in a partition whose work has changed. They stand for their apps and users until the next report.
	owners rows.Set[ledger.PartitionAppID]
	users  rows.Set[ledger.PartitionUserID]
	apps   rows.Set[ledger.AppID]
	nodes  rows.Set[ledger.NodeID]
	// reporting is set while a report is in progress, and dueUsers are its users.
	// One who changes meanwhile is left for the next, which adds the rest of their leaf.
	reporting bool
	dueUsers  rows.Set[ledger.PartitionUserID]
	// capacities has that of each partition at the last report.
	capacities map[*ledger.Partition]resource.Vector
}

// CatchUp follows the ledger's changes.
func (x *Reporter) CatchUp() {
	for _, change := range x.l.Since(&x.cursor) {
		switch change.Kind {
		case ledger.RequestChanged:
			x.owners.Add(change.Owner)
		case ledger.ContainerStarted, ledger.ContainerEnded, ledger.Reserved, ledger.Unreserved:
			x.owners.Add(change.Owner)
			x.nodes.Add(change.Node)
		case ledger.NodeChanged, ledger.NodeCounted:
			x.nodes.Add(change.Node)
		case ledger.AppChanged:
			x.markApp(x.l.App(ledger.AppID(change.ID)))
		case ledger.UserChanged:
			x.markUser(x.l.PartitionUser(ledger.PartitionUserID(change.ID)))
		}
	}
}

// markUser marks a user or, for one who has gone, another whose limit that may have moved.
func (x *Reporter) markUser(u *ledger.PartitionUser) {
	if u.Apps.All > 0 {
		x.users.Add(u.ID)
		return
	}
	if u.Queue.Queue.LimitsUsers {
		// A report adds the rest of the leaf to any one of its users.
		for _, other := range u.Queue.Users {
			x.users.Add(other.ID)
			break
		}
	}
}

func (x *Reporter) markApp(a *ledger.App) {
	x.apps.Add(a.ID)
	for _, in := range a.Partitions {
		x.users.Add(in.User.ID)
	}
}

// MarkAllChanged starts the next report afresh, with every user, app and node in it.
func (x *Reporter) MarkAllChanged() {
	for a := range x.l.Apps().All {
		x.markApp(a)
	}
	for n := range x.l.Nodes().All {
		x.nodes.Add(n.ID)
	}
	x.reporting = false
}

// Changed describes the users, apps and nodes that changed since they were last described. It stops after
// about so many of them and their requests, and reports whether the next call goes on with more.
func (x *Reporter) Changed(most int) (rollups []schemas.Rollup, more bool) {
	x.CatchUp()
	for id := range x.owners.Drain {
		if owner := x.l.PartitionApps().Find(id); owner != nil {
			x.markApp(owner.App)
		}
	}
	if !x.reporting {
		x.beginReport()
	}
	known := contested{}
	for most > 0 && x.reporting {
		rollup, cost := x.next(known)
		if rollup != nil {
			rollups = append(rollups, rollup)
		}
		most -= cost
	}
	return rollups, x.reporting
}

// next describes the report's next user, app or node, unless that has gone. It ends the report if there is none.
func (x *Reporter) next(known contested) (_ schemas.Rollup, cost int) {
	if id, found := x.dueUsers.Take(); found {
		if u := x.l.PartitionUsers().Find(id); u != nil {
			return x.userRollup(u), 1
		}
	} else if id, found := x.apps.Take(); found {
		if a := x.l.Apps().Find(id); a != nil {
			return x.appRollup(a, known), 1 + a.Open
		}
	} else if id, found := x.nodes.Take(); found {
		if n := x.l.Nodes().Find(id); n != nil {
			return x.nodeRollup(n), 1
		}
	} else {
		x.reporting = false
	}
	return nil, 1
}

func (x *Reporter) beginReport() {
	x.markLimitsOfResized()
	x.dueUsers, x.reporting = rows.Set[ledger.PartitionUserID]{}, true
	x.apps.Rewind()
	x.nodes.Rewind()
	// One user's change moves the limit of all in the leaf.
	moved := map[*ledger.PartitionQueue]bool{}
	for id := range x.users.Drain {
		x.dueUsers.Add(id)
		u := x.l.PartitionUsers().Find(id)
		if u == nil || !u.Queue.Queue.LimitsUsers || moved[u.Queue] {
			continue
		}
		moved[u.Queue] = true
		for _, other := range u.Queue.Users {
			x.dueUsers.Add(other.ID)
		}
	}
}

// markLimitsOfResized marks the users whose limits are parts of a capacity that has changed since the last report.
func (x *Reporter) markLimitsOfResized() {
	before := x.capacities
	x.capacities = map[*ledger.Partition]resource.Vector{}
	for _, p := range x.l.Partitions {
		x.capacities[p] = p.Capacity
	}
	if maps.EqualFunc(before, x.capacities, resource.Vector.Equal) {
		return
	}
	for u := range x.l.PartitionUsers().All {
		if p := u.Queue.Partition; u.Queue.Queue.LimitsUsers && !p.Capacity.Equal(before[p]) {
			x.users.Add(u.ID)
		}
	}
}
