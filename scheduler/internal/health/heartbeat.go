package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Heartbeat takes one, with its record's timestamp and the partition of the topic that it was read from.
// It returns an error for one that belongs on the rejects topic.
func (x *Health) Heartbeat(e *schemas.Heartbeat, stamp schemas.Time, topicPartition int) error {
	l := x.l
	// A producer whose clock runs ahead must not outrank its own later heartbeats.
	stamp = min(stamp, l.Now)
	of := l.FindNode(e.Node)
	if of != nil {
		n := x.node(of)
		if x.isRival(n, e) {
			return x.refuseRival(n, e)
		}
		if stamp < n.stamp && x.mayBeOvertaken(n, topicPartition) {
			x.hear(of)
			x.seeListed(of, e.Running)
			return nil
		}
	}

	registers := of == nil || of.Lost && e.State != schemas.NodeDown
	if registers || !x.statesSame(of, e) {
		if err := x.checkRoomFor(e); err != nil {
			x.hear(of)
			return err
		}
		if of != nil && of.Worker != e.Worker {
			x.node(of).rivals = nil
		}
		of = l.StateNode(e, stamp)
		if !namesSameDevices(of, e) {
			l.NameDevices(of, e.Devices)
		}
	}
	n := x.node(of)
	n.stamp, n.readAt, n.readFrom = stamp, l.Now, topicPartition
	x.hear(of)
	x.takeListing(n, e.Running, registers)
	return nil
}

// HearInvalid takes an invalid heartbeat as a sign of life, unless it is known to be a rival's.
func (x *Health) HearInvalid(e *schemas.EventError) {
	if n := x.l.FindNode(e.Node); n != nil && (e.Worker == "" || n.Worker == "" || e.Worker == n.Worker) {
		x.hear(n)
	}
}

// mayBeOvertaken reports whether a heartbeat can have been sent before the last one that was taken.
// If it cannot, an earlier stamp only means that the node's clock was set back.
func (x *Health) mayBeOvertaken(n *node, topicPartition int) bool {
	return topicPartition != n.readFrom && n.readAt >= x.heardUntil
}

func (x *Health) statesSame(n *ledger.Node, e *schemas.Heartbeat) bool {
	var capacity resource.Vector
	for name, amount := range e.Capacity {
		position := slices.Index(x.l.Names, name)
		if position >= 0 {
			capacity.Set(position, x.l.Names.Amount(position, amount))
		} else if amount > 0 {
			return false
		}
	}
	return capacity.Equal(n.Capacity) && cmp.Or(e.State, schemas.NodeReady) == n.Stated && e.Worker == n.Worker &&
		e.Rack == n.Rack && e.Address == n.Address && e.Partition == n.Partition.Name && maps.Equal(e.Labels, n.Labels) && namesSameDevices(n, e)
}

func namesSameDevices(n *ledger.Node, e *schemas.Heartbeat) bool {
	return maps.EqualFunc(e.Devices, n.Devices.Named(), slices.Equal)
}

// checkRoomFor refuses a heartbeat that would take the cluster past its limit of resources or of partitions.
func (x *Health) checkRoomFor(e *schemas.Heartbeat) error {
	l := x.l
	if err := l.Names.CheckNew(l.Names.Unknown(e.Capacity)); err != nil {
		return fmt.Errorf("capacity: %w", err)
	}
	if l.FindPartition(e.Partition) != nil {
		return nil
	}
	// The partitions that only requests name are left out, or tenants could keep a new partition's nodes out of the cluster.
	declared := 0
	for _, p := range l.Partitions {
		if p.Declared {
			declared++
		}
	}
	if declared >= schemas.MaxPartitions {
		return fmt.Errorf("partition: a cluster may have at most %d partitions", schemas.MaxPartitions)
	}
	return nil
}

// LastHeartbeat returns when a node was last heard, or 0 if this process cannot know.
func (x *Health) LastHeartbeat(of *ledger.Node) schemas.Time {
	// A restart counts every node as heard at the last round before it, which was no heartbeat.
	n := x.nodes.At(of.ID)
	heardHere := n.of == of && !x.recovered && n.lastHeard > x.inheritedAt
	switch {
	case of.Stated == schemas.NodeDown:
		return of.Stamp
	case heardHere:
		return n.lastHeard
	case of.Silent || of.Lost && of.LastHeard >= of.Stamp:
		return of.LastHeard
	}
	return 0
}
