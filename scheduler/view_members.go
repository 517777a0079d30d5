package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// Members describes every user, app and node, in an order that a restart keeps.
func (s *Scheduler) Members() (rollups []schemas.Rollup) {
	s.settleAll()
	for _, a := range slices.SortedFunc(s.accounts.all, func(a, b *account) int {
		return cmp.Or(comparePaths(a.lane, b.lane), cmp.Compare(a.member.user.name, b.member.user.name))
	}) {
		rollups = append(rollups, s.userRollup(a))
	}
	known := contested{}
	for _, a := range slices.SortedFunc(s.apps.all, func(a, b *app) int { return cmp.Compare(a.serial, b.serial) }) {
		rollups = append(rollups, s.appRollup(a, known))
	}
	for n := range s.nodes.all {
		rollups = append(rollups, s.nodeRollup(n))
	}
	return rollups
}

func comparePaths(a, b *lane) int {
	return cmp.Or(cmp.Compare(a.queue.path, b.queue.path), cmp.Compare(a.partition.name, b.partition.name))
}

func (s *Scheduler) settleAll() {
	for _, p := range s.partitions {
		s.settle(p)
	}
}

func (s *Scheduler) header(name string, since schemas.Time) schemas.RollupHeader {
	return schemas.RollupHeader{Time: s.now, Name: name, Since: since}
}

// finish adds the last rollup of something that goes away to the round's result.
func (s *Scheduler) finish(last schemas.Rollup) {
	last.Head().Final = true
	s.result.Finals = append(s.result.Finals, last)
}

func (s *Scheduler) seconds(m *resource.Meter) schemas.ResourceSeconds {
	seconds := schemas.ResourceSeconds{}
	m.AddSeconds(seconds, s.names, s.now)
	return seconds
}

// addForeign adds what the requests that include accepts wait for of resources that the cluster lacks.
func (s *Scheduler) addForeign(pending schemas.Resources, requests func(func(*request) bool), include func(*request) bool) {
	defer s.trimForeign(pending)
	for r := range requests {
		if r.shape.bit != 0 || r.waiting == 0 || !include(r) {
			continue
		}
		for _, name := range s.names.Unknown(r.shape.resources) {
			pending[name] = min(pending[name]+r.shape.resources[name]*int64(r.waiting), 1<<61)
		}
	}
}

// trimForeign keeps the first few such resources by name, or requests could swell a rollup without bound.
func (s *Scheduler) trimForeign(pending schemas.Resources) {
	if len(pending) <= schemas.MaxResources {
		return
	}
	foreign := s.names.Unknown(pending)
	for _, name := range foreign[min(len(foreign), schemas.MaxResources):] {
		delete(pending, name)
	}
}

func (s *Scheduler) userRollup(a *account) *schemas.UserRollup {
	l, reserved := a.lane, slices.Clone(a.held)
	reserved.Add(a.used.Vector, -1)
	rollup := &schemas.UserRollup{
		RollupHeader: s.header(a.member.user.name, a.since),
		Queue:        l.queue.path, Partition: l.partition.name, Weight: a.member.weight, Active: a.member.active(),
		Used: s.names.Resources(a.used.Vector), Reserved: s.names.Resources(reserved),
		Pending: s.names.Resources(a.pending.Vector()), MasterUsed: s.names.Resources(a.masterUsed),
		Apps:            schemas.AppCounts{Running: a.started, Pending: a.apps - a.started},
		ResourceSeconds: s.seconds(&a.used),
	}
	s.addForeign(rollup.Pending, maps.Keys(l.foreign), func(r *request) bool { return r.ask.account == a })
	if l.queue.limitsUsers() {
		limit := l.partition.gauge.Amounts(l.userLimit(false).Limit(a.member.weight))
		rollup.Limit, rollup.Headroom = s.names.Resources(limit), s.names.Resources(a.headroom(limit))
	}
	return rollup
}

func (s *Scheduler) appRollup(a *app, known contested) *schemas.AppRollup {
	rollup := &schemas.AppRollup{
		RollupHeader: s.header(a.name, a.since),
		Queue:        a.queue.path, User: a.user.name, State: "pending",
		Kinds: map[string]schemas.KindCounts{}, FaultyNodes: s.faultyNodes(a), Waiting: map[schemas.WaitReason]int{},
		ResourceSeconds: schemas.ResourceSeconds{}, WaitMS: a.history.Summary(),
	}
	if a.started {
		rollup.State = "running"
	}
	var used, pending resource.Vector
	for _, k := range a.asks {
		used.Add(k.used.Vector, 1)
		pending.Add(k.pending.Vector(), 1)
		k.used.AddSeconds(rollup.ResourceSeconds, s.names, s.now)
	}
	rollup.Used, rollup.Pending = s.names.Resources(used), s.names.Resources(pending)
	s.addForeign(rollup.Pending, maps.Values(a.requests), func(*request) bool { return true })
	// A shape belongs to one partition, so plain requests of one shape wait for one reason.
	reasons := map[*shape]schemas.WaitReason{}
	for _, r := range a.requests {
		kind, slots, reservations := rollup.Kinds[r.kind], s.slotsOf(r.shape), len(r.reservations())
		kind.Running += r.running
		kind.Pending += r.waiting
		kind.ReservedNodes += reservations
		kind.SlotsPerTask = max(kind.SlotsPerTask, slots)
		kind.SlotsOccupied += int64(r.running+reservations) * slots
		kind.SufficientReservations = kind.ReservedNodes >= kind.Pending
		rollup.Kinds[r.kind] = kind
		switch {
		case r.waiting == 0:
		case !r.extras.takesAnyNode() || r.promise != nil || r.fresh < r.waiting || r.shape.master:
			rollup.Waiting[s.waitReason(r, known)] += r.waiting
		default:
			if reasons[r.shape] == "" {
				reasons[r.shape] = s.waitReason(r, known)
			}
			rollup.Waiting[reasons[r.shape]] += r.waiting
		}
	}
	return rollup
}

// slotsOf returns how many times minimum_allocation one container takes, in the resource of which it takes the most.
func (s *Scheduler) slotsOf(sh *shape) int64 {
	slots := int64(1)
	for name, slot := range s.config.MinimumAllocation {
		if slot > 0 {
			slots = max(slots, (sh.resources[name]+slot-1)/slot)
		}
	}
	return slots
}

func (s *Scheduler) nodeRollup(n *node) *schemas.NodeRollup {
	return &schemas.NodeRollup{
		RollupHeader: s.header(n.name, n.since),
		State:        cmp.Or(n.state, schemas.NodeLost), Rack: n.Rack, Partition: n.partition.name,
		Capacity: s.names.Resources(n.Capacity), Used: s.names.Resources(n.Used), Reserved: s.names.Resources(n.Reserved),
		Totals: n.totals,
	}
}
