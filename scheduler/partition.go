package scheduler

import (
	"slices"
	"strings"

	"example.com/allot/scheduler/limits"
	"example.com/allot/scheduler/nodes"
	"example.com/allot/scheduler/ordered"
	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// partition is a set of nodes, and the work that waits for them. Each is scheduled by its own totals.
type partition struct {
	name  string
	since schemas.Time
	// declared is set once a node or the configuration has named it, and not only a request.
	declared bool
	lends    bool
	names    *resource.Names
	config   *schemas.Config
	root     *lane
	asks     int

	pool   nodes.Pool
	states map[schemas.NodeState]int
	// nodes includes the lost ones; capacity and alive do not.
	nodes, alive int
	capacity     resource.Vector
	// epoch rises with each change of the capacity or the configuration.
	epoch int
	gauge limits.Gauge
	// proportions is the capacity by which work is ordered, as of orderedAt.
	proportions resource.Vector
	orderedAt   int

	// reportedCapacity is the capacity when the last rollups began.
	reportedCapacity resource.Vector

	shapes  shapes
	filling filling
	parked  map[spot]*ticket
	// promised has the requests that have a reservation or hold headroom.
	promised       map[*request]struct{}
	behindMasters  map[*reservation]struct{}
	borrowedNodes  map[*node]struct{}
	awaitingPermit map[*lane]struct{}

	// ending has the running containers that have an estimate. latestStart is that of any holder of reserved room.
	ending             ordered.Tree[*ending, ordered.Plain]
	latestStart        schemas.Time
	latestStartKnownAt int

	sharing
	hunger map[*lane]hunger
	// preemptAt is when preemption is next worth a look, even if nothing happens.
	preemptAt, preemptPausedUntil schemas.Time
	preemptEffort                 int
}

// findPartition returns the position that a partition has, or would get.
func (s *Scheduler) findPartition(name string) (at int, found bool) {
	return slices.BinarySearchFunc(s.partitions, name, func(p *partition, name string) int { return strings.Compare(p.name, name) })
}

// partition returns the named partition, and adds it if need be.
func (s *Scheduler) partition(name string) *partition {
	at, found := s.findPartition(name)
	if found {
		return s.partitions[at]
	}
	p := &partition{
		name: name, since: s.now, declared: name == "", names: &s.names, preemptAt: never,
		states:         map[schemas.NodeState]int{},
		shapes:         shapes{byKey: map[string]*shape{}},
		parked:         map[spot]*ticket{},
		promised:       map[*request]struct{}{},
		behindMasters:  map[*reservation]struct{}{},
		borrowedNodes:  map[*node]struct{}{},
		awaitingPermit: map[*lane]struct{}{},
	}
	p.root = s.root.lane(p)
	s.configurePartition(p)
	s.partitions = slices.Insert(s.partitions, at, p)
	return p
}

func (s *Scheduler) configurePartition(p *partition) {
	exclusive := s.config.Partitions[p.name].Exclusive
	p.config, p.lends = s.config, p.name != "" && exclusive != nil && !*exclusive
	p.pool.SetSpread(s.config.Placement == schemas.PlacementSpread)
	p.resize(nil, 0)
}

// resize adds times nodes of the given capacity.
func (p *partition) resize(capacity resource.Vector, times int) {
	p.alive += times
	p.capacity.Add(capacity, times)
	p.epoch++
	p.gauge = limits.NewGauge(p.config.ResourceCalculator, p.capacity, p.names.Vector(p.config.MinimumAllocation))
}

// removeIfUnused keeps requests from growing the list of partitions for good.
func (s *Scheduler) removeIfUnused(p *partition) {
	if _, configured := s.config.Partitions[p.name]; p.name == "" || configured || p.nodes+p.asks > 0 {
		return
	}
	s.finish(s.clusterRollup(p))
	var finishLanes func(*queue)
	finishLanes = func(q *queue) {
		for _, child := range q.sortedChildren() {
			finishLanes(child)
		}
		s.finishLane(q, p)
	}
	finishLanes(s.root)
	s.partitions = slices.DeleteFunc(s.partitions, func(other *partition) bool { return other == p })
}
