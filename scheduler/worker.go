package scheduler

import (
	"fmt"

	"example.com/allot/scheduler/wire"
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
func (s *Scheduler) isRival(n *node, e *schemas.Heartbeat) bool {
	if n.worker == "" || e.Worker == n.worker || n.lost {
		return false
	}
	absent := s.config.SilentAfter == schemas.Never && s.outages.postponed(n.listing.heardAt).Add(absentAfter) <= s.liveness.heardUntil
	vacant := n.silent || n.stated == schemas.NodeDown || absent
	// A rival that leaves must not take the node's containers with it.
	return !vacant || e.State == schemas.NodeDown
}

// refuseRival tells a rival, and the operator, that it gets no work. It returns an error when it does.
func (s *Scheduler) refuseRival(n *node, e *schemas.Heartbeat) error {
	if e.State == schemas.NodeDown {
		delete(n.rivals, e.Worker)
		return nil
	}
	if toldAt, told := n.rivals[e.Worker]; told && s.now < toldAt.Add(rivalReminder) {
		return nil
	}
	if n.rivals == nil || len(n.rivals) >= mostRivals {
		n.rivals = map[string]schemas.Time{}
	}
	n.rivals[e.Worker] = s.now
	s.flush()
	s.do(&rivalRefused{node: n, worker: e.Worker})
	return fmt.Errorf("worker: node %q is held by worker %q, so %q gets no work; give each machine a name of its own", n.name, n.worker, e.Worker)
}

// rivalRefused announces a node again, with the rival that claims it.
type rivalRefused struct {
	sharedOnly
	node   *node
	worker string
}

func (e *rivalRefused) code(c *codec) {
	c.node(&e.node)
	wire.String(&c.Codec, &e.worker)
}

func (e *rivalRefused) applyShared(s *Scheduler) {
	n := e.node
	s.decide(&schemas.NodeChange{Node: n.name, State: n.state, Reason: "worker_refused", Worker: n.worker, RefusedWorker: e.worker})
}
