package scheduler

import (
	"cmp"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/timer"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// drain is an operator's order to give a node no work. It is kept by name, so it holds
// for a node that has yet to register, or that is lost and comes back.
type drain struct {
	node     string
	deadline timer.Timer[*drain]
}

func (s *Scheduler) drain(e *schemas.Drain) verdict {
	order := &drained{node: e.Node}
	if e.DeadlineSeconds != nil {
		order.hasDeadline, order.deadline = true, s.now.Add(schemas.Duration(*e.DeadlineSeconds)*schemas.Second)
	}
	s.flush()
	s.do(order)
	if s.nodesByName[e.Node] == nil {
		return kept("no node has that name; one that registers later will get no work")
	}
	return applied("it gets no new work")
}

func (s *Scheduler) expireDrain(d *drain) {
	s.do(&drained{node: d.node})
	if n := s.nodesByName[d.node]; n != nil {
		for _, t := range n.sortedTasks() {
			s.direct.stop(t, schemas.StopDrained)
		}
	}
}

func (s *Scheduler) resume(nodeName string) verdict {
	n := s.nodesByName[nodeName]
	if n == nil && s.drains[nodeName] == nil {
		return refused("no node has that name, and no drain is kept for it")
	}
	s.flush()
	s.do(&resumed{node: nodeName})
	switch {
	case n == nil:
		return applied("the drain that was kept for it is withdrawn")
	case n.state != schemas.NodeReady:
		return applied("its drain and faults are cleared, but it is " + string(cmp.Or(n.state, schemas.NodeLost)))
	}
	return applied("it is ready")
}

// drained starts a drain, or replaces its deadline.
type drained struct {
	sharedOnly
	node        string
	hasDeadline bool
	deadline    schemas.Time
}

func (e *drained) code(c *codec) {
	wire.String(&c.Codec, &e.node)
	wire.Bool(&c.Codec, &e.hasDeadline)
	wire.Int(&c.Codec, &e.deadline)
}

func (e *drained) applyShared(s *Scheduler) {
	d := s.drains[e.node]
	if d == nil {
		d = &drain{node: e.node}
		s.drains[e.node] = d
		if n := s.nodesByName[e.node]; n != nil {
			s.leave(n)
			s.enter(n, "drain")
		}
	}
	if s.timers.drains.Clear(&d.deadline); e.hasDeadline {
		s.timers.drains.Set(&d.deadline, d, e.deadline, xxhash.Sum64String(e.node))
	}
}

// resumed ends a drain, and clears the node's record of faults.
type resumed struct {
	sharedOnly
	node string
}

func (e *resumed) code(c *codec) { wire.String(&c.Codec, &e.node) }

func (e *resumed) applyShared(s *Scheduler) {
	if d := s.drains[e.node]; d != nil {
		s.timers.drains.Clear(&d.deadline)
		delete(s.drains, e.node)
	}
	if n := s.nodesByName[e.node]; n != nil {
		s.leave(n)
		n.faulty = false
		n.record.Pardon(&s.mood)
		s.watchEvidence(n)
		s.enter(n, "resume")
	}
}
