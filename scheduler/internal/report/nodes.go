package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// Heartbeats knows when each node was last heard, which the ledger does not store.
type Heartbeats interface {
	LastHeartbeat(*ledger.Node) schemas.Time
}

// ListNodes describes a page of the nodes.
func (x *Reporter) ListNodes(f Filter, by Sort, heard Heartbeats) (schemas.Page[*schemas.ListedNode], error) {
	known := columns[ledger.Node]{
		"name":              func(n *ledger.Node) key { return byText(n.Name) },
		"state":             func(n *ledger.Node) key { return byText(string(nodeState(n))) },
		"partition":         func(n *ledger.Node) key { return byText(n.Partition.Name) },
		"rack":              func(n *ledger.Node) key { return byText(n.Rack) },
		"used":              func(n *ledger.Node) key { return byShare(n.Used, n.Capacity) },
		"last_heartbeat":    func(n *ledger.Node) key { return byCount(heard.LastHeartbeat(n)) },
		"running":           func(n *ledger.Node) key { return byCount(len(n.Containers)) },
		"unseen":            func(n *ledger.Node) key { return byCount(n.Unseen) },
		"launched":          func(n *ledger.Node) key { return byCount(n.Totals.Launched) },
		"succeeded":         func(n *ledger.Node) key { return byCount(n.Totals.Succeeded) },
		"killed":            func(n *ledger.Node) key { return byCount(n.Totals.Killed) },
		"failed":            func(n *ledger.Node) key { return byCount(n.Totals.Failed) },
		"timeout":           func(n *ledger.Node) key { return byCount(n.Totals.Timeout) },
		"connection_errors": func(n *ledger.Node) key { return byCount(n.Totals.ConnectionErrors) },
		"slow":              func(n *ledger.Node) key { return byCount(n.Totals.Slow) },
		"lost":              func(n *ledger.Node) key { return byCount(lostOn(n)) },
	}
	describe := func(n *ledger.Node) *schemas.ListedNode { return x.listedNode(n, heard) }
	return sortedPage(x.l.Nodes(), f, by, known, f.nodes(), describe)
}

// NodeRollup describes a node, or returns nil.
func (x *Reporter) NodeRollup(name string) *schemas.NodeRollup {
	n := x.l.FindNode(name)
	if n == nil {
		return nil
	}
	return x.nodeRollup(n)
}

// Node describes a node with its containers, or returns nil.
func (x *Reporter) Node(name string, heard Heartbeats) *schemas.NodeDetail {
	l := x.l
	n := l.FindNode(name)
	if n == nil {
		return nil
	}
	detail := &schemas.NodeDetail{ListedNode: *x.listedNode(n, heard), Labels: maps.Clone(n.Labels), Devices: cloneDevices(n.Devices.Named()), Worker: n.Worker, Address: n.Address}
	if n.Lost {
		detail.LostAt = n.LostAt
	}
	if drain := l.FindDrain(name); drain != nil && drain.HasDeadline {
		detail.DrainDeadline = drain.Deadline
	}
	for _, c := range l.SortedOn(n) {
		r := l.RequestOf(c)
		a := l.Owner(r).App
		detail.Containers = append(detail.Containers, schemas.RunningContainer{
			Container: l.ContainerName(c), App: a.Name, Source: a.Source, User: a.User.Name, Queue: a.Queue.Path,
			Partition: l.Owner(r).Queue.Partition.Name, Resources: maps.Clone(l.Shape(r).Resources), Devices: cloneDevices(l.DevicesOf(c)), Started: c.Since,
			Unseen: c.Sight&ledger.Unseen != 0,
		})
	}
	slices.SortStableFunc(detail.Containers, func(a, b schemas.RunningContainer) int { return cmp.Compare(a.Started, b.Started) })
	return detail
}

func cloneDevices(devices schemas.Devices) schemas.Devices {
	cloned := maps.Clone(devices)
	for resource, names := range cloned {
		cloned[resource] = slices.Clone(names)
	}
	return cloned
}

func (x *Reporter) listedNode(n *ledger.Node, heard Heartbeats) *schemas.ListedNode {
	return &schemas.ListedNode{
		NodeRollup: *x.nodeRollup(n), Reason: x.nodeReason(n), Drain: x.nodeDrain(n), LastHeartbeat: heard.LastHeartbeat(n), Running: len(n.Containers), Lost: lostOn(n),
		Unseen: n.Unseen,
	}
}

// lostOn counts the containers that were lost on a node, which is the one end that its totals leave out.
func lostOn(n *ledger.Node) int64 {
	t := &n.Totals
	return t.Launched - int64(len(n.Containers)) - t.Succeeded - t.Failed - t.Killed - t.Timeout - t.ConnectionErrors
}

// whyNotReady leaves out an operator's drain.
func (x *Reporter) whyNotReady(n *ledger.Node) string {
	switch state := nodeState(n); {
	case n.Stated == schemas.NodeDown:
		return "its worker said that it was going down"
	case state == schemas.NodeLost:
		return "no heartbeat came within node_timeout"
	case state == schemas.NodeSilent:
		return "no heartbeat has come within silent_after"
	case state == schemas.NodeDraining && n.Stated == schemas.NodeDraining:
		return "its worker is draining it"
	case state == schemas.NodeFaulty:
		return x.whyFaulty(n)
	}
	return ""
}

func (x *Reporter) whyFaulty(n *ledger.Node) string {
	charge, _ := n.Record.Charge(&x.l.RecentOutcomes, &x.l.Config.Faults, true)
	switch charge.Reason {
	case "unreachable_apps":
		return fmt.Sprintf("%s could not reach it", counted(int(charge.Weight.Part), "app"))
	case "streak":
		return fmt.Sprintf("%s in a row failed on it", counted(int(charge.Weight.Part), "container"))
	}
	return "too many apps have failed on it"
}
