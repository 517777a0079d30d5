package health

import (
	"fmt"

	"example.com/allot/schemas"
)

// A node is held by the worker that its heartbeats name. A rival is another worker that claims
// the same node, as on a cloned machine. If both got its work, every container would run twice.
const (
	// rivalReminder is how often a rival is told, so that one which has restarted learns it too.
	rivalReminder = schemas.Minute
	// mostRivals bounds how many of a node's rivals are remembered as told.
	mostRivals = 1000
	// absentAfter frees a node from its worker in a cluster whose nodes never count as silent.
	absentAfter = 5 * schemas.Minute
)

// isRival reports whether a heartbeat is from another worker, while the node's own is still there.
func (x *Health) isRival(n *node, e *schemas.Heartbeat) bool {
	l, of := x.l, n.of
	if of.Worker == "" || e.Worker == of.Worker || of.Lost {
		return false
	}
	absent := l.Config.SilentAfter == schemas.Never && l.Outages.Postpone(n.silentFrom).Add(absentAfter) <= x.heardUntil
	vacant := of.Silent || of.Stated == schemas.NodeDown || absent
	// A rival that leaves must not take the node's containers with it.
	return !vacant || e.State == schemas.NodeDown
}

// refuseRival tells a rival, and the operator, that it gets no work. It returns an error when it does.
func (x *Health) refuseRival(n *node, e *schemas.Heartbeat) error {
	if e.State == schemas.NodeDown {
		delete(n.rivals, e.Worker)
		return nil
	}
	if toldAt, told := n.rivals[e.Worker]; told && x.l.Now < toldAt.Add(rivalReminder) {
		return nil
	}
	if n.rivals == nil || len(n.rivals) >= mostRivals {
		n.rivals = map[string]schemas.Time{}
	}
	n.rivals[e.Worker] = x.l.Now
	x.l.RefuseRival(n.of, e.Worker)
	return fmt.Errorf("worker: node %q is held by worker %q, so %q gets no work; give each machine a name of its own", n.of.Name, n.of.Worker, e.Worker)
}
