package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

func (s *Scheduler) reload(e *schemas.Configure) error {
	config := e.Config
	if err := s.checkNewNames(s.unknownNamesIn(config)); err != nil {
		return s.answer(schemas.Answer{Event: e.Type(), Meta: e.Meta}, verdict{}, fmt.Errorf("config: %w", err))
	}
	s.flush()
	s.do(&configured{config: config, hash: config.Hash(), meta: e.Meta})
	return nil
}

func (s *Scheduler) unknownNamesIn(config *schemas.Config) []string {
	return slices.DeleteFunc(config.ResourceNames(), func(name string) bool { return slices.Contains(s.names, name) })
}

func (s *Scheduler) checkNewNames(names []string) error {
	if len(s.names)+len(names) > schemas.MaxResources {
		return fmt.Errorf("a cluster may have at most %d resources, and %q would add to %q", schemas.MaxResources, names, s.names)
	}
	return nil
}

// configured replaces the configuration.
type configured struct {
	sharedOnly
	config *schemas.Config
	// hash is stored, since a later version may write the same configuration otherwise.
	hash string
	meta schemas.Meta
}

func (e *configured) code(c *codec) {
	wire.String(&c.Codec, &e.hash)
	c.config(&e.config)
	c.meta(&e.meta)
	c.expect(func() bool { return c.s.checkNewNames(c.s.unknownNamesIn(e.config)) == nil }, "room for its resources")
}

func (e *configured) applyShared(s *Scheduler) {
	s.configure(e.config)
	s.decide(&schemas.Configured{Hash: e.hash, Meta: e.meta})
}

// configure stops nothing. It costs time in proportion to all that is open, as any of it may sort otherwise now.
func (s *Scheduler) configure(config *schemas.Config) {
	s.config, s.preempts = config, config.SetsPreemption()
	s.pathsByName = config.PathsByName()
	s.endedRequests.Trim(config.Budgets.EndedRequests)
	s.finishedApps.Trim(config.Budgets.EndedRequests)
	s.introduce(s.unknownNamesIn(config))
	s.partition("")
	for _, name := range slices.Sorted(maps.Keys(config.Partitions)) {
		s.partition(name).declared = true
	}
	for _, p := range s.partitions {
		s.configurePartition(p)
	}
	s.configureQueue(s.root, &config.Root)
	for _, p := range slices.Clone(s.partitions) {
		s.removeIfUnused(p)
	}
	for _, u := range s.users {
		u.gate.limit = s.userAppLimit(u.name)
	}
	for r := range s.requests.all {
		s.unpark(r)
		r.reorder()
	}
	for a := range s.apps.all {
		a.recount()
		s.appChanged(a)
	}
	s.pending.everything, s.pending.fleet, s.pending.evidence = true, true, true
	for n := range s.nodes.all {
		s.watchEvidence(n)
	}
}

func (s *Scheduler) configureQueue(q *queue, settings *schemas.Queue) {
	q.adopt(settings)
	q.reweighUsers()
	for _, name := range slices.Sorted(maps.Keys(settings.Queues)) {
		if q.children[name] == nil && !q.removed {
			s.addQueue(newQueue(q, name))
		}
	}
	// Held so that the last child to go does not take q with it while this loop runs.
	q.apps++
	for _, child := range q.sortedChildren() {
		childSettings, named := settings.Queues[child.name]
		child.created = q.removed || !named
		child.removed = q.removed || !named && !settings.CreateQueues
		switch {
		case child.removed:
			// Its apps end under the rules that they started with.
			childSettings = child.settings
		case child.created:
			childSettings = q.template()
		case child.creator != nil:
			s.spend(child.creator, schemas.Budgets{CreatedQueues: -1})
			child.creator = nil
		}
		s.configureQueue(child, childSettings)
	}
	q.apps--
	s.watchIdle(q)
}
