package scheduler

import (
	"slices"

	"example.com/allot/scheduler/nodes"
	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// retriesTried bounds the requeued containers of one request that are tried in one go.
// More than one is, so that a retry that avoids the free node does not leave it idle.
const retriesTried = 8

// turn is a waiting container.
type turn struct {
	index    int
	since    schemas.Time
	failedOn []*node
}

// turns yields the request's next containers, lowest index first.
func (r *request) turns(yield func(turn) bool) {
	if r.gang != nil {
		yield(turn{since: r.oldestWait(), failedOn: r.gang.failedOn})
		return
	}
	if tried := 0; r.requeued != nil {
		for t := range r.requeued.All {
			if tried++; tried > retriesTried {
				break
			}
			if !yield(turn{t.index, t.since, t.past.failedOn}) {
				return
			}
		}
	}
	if r.fresh > 0 {
		yield(turn{index: len(r.tasks), since: r.accepted})
	}
}

func (r *request) mayRelax() bool { return r.extras == nil || !r.extras.strict }

func (r *request) hasPreference() bool {
	return r.extras != nil && len(r.extras.nodes)+len(r.extras.racks) > 0
}

// reach is how far from its preferred places a container may go.
type reach uint8

const (
	reachNode reach = iota
	reachRack
	reachAny
)

func (r reach) locality() schemas.Locality {
	return [...]schemas.Locality{schemas.LocalityNode, schemas.LocalityRack, schemas.LocalityAny}[r]
}

// siting says where one container may go in one partition, now.
type siting struct {
	s         *Scheduler
	request   *request
	partition *partition
	preferred []*nodes.Node
	racks     []string
	// These two sets repeat the lists if those are long.
	isPreferred map[*node]bool
	isNear      map[string]bool
	// reach grows to widest as the container waits; it next does so at widens.
	reach, widest reach
	widens        schemas.Time
	// These are the nodes that it avoids while another is allowed.
	failedOn     []*node
	avoidsFaulty bool
	// only, unless nil, is a further condition.
	only func(*node) bool
	// ifEmpty leaves the limit on a node's containers aside. metLimit notes that the limit has ruled a node out.
	ifEmpty, metLimit bool
}

// site returns a siting that is valid until the next call.
func (s *Scheduler) site(r *request, p *partition, t turn) *siting {
	x := &s.siting
	*x = siting{s: s, request: r, partition: p, reach: reachAny, widest: reachAny, preferred: x.preferred[:0], racks: x.racks[:0]}
	if r.hasPreference() {
		x.readPreferences(t.since)
	}
	x.failedOn = t.failedOn
	x.avoidsFaulty = slices.ContainsFunc(r.app.tallies.blamed, func(n *node) bool {
		_, avoided := s.avoids(r.app, n)
		return avoided
	})
	if len(x.failedOn) > 0 && !x.couldFit() {
		x.failedOn = nil
	}
	if x.avoidsFaulty && !x.couldFit() {
		if x.avoidsFaulty, x.failedOn = false, t.failedOn; !x.couldFit() {
			x.failedOn = nil
		}
	}
	return x
}

func (x *siting) readPreferences(since schemas.Time) {
	asked, wait := x.request.extras, x.s.config.LocalityWait
	x.racks = append(x.racks, asked.racks...)
	if len(asked.nodes)+len(asked.racks) > fewPlaces {
		x.isPreferred, x.isNear = make(map[*node]bool, len(asked.nodes)), make(map[string]bool, len(asked.racks))
		for _, rack := range asked.racks {
			x.isNear[rack] = true
		}
	}
	for _, name := range asked.nodes {
		if n := x.s.nodesByName[name]; n != nil && n.partition == x.partition {
			x.prefer(n, !asked.strict && n.Rack != "")
		}
	}
	if asked.strict {
		if x.widest = reachRack; len(asked.racks) == 0 {
			x.widest = reachNode
		}
	}
	switch {
	case x.s.now < since.Add(wait) && len(asked.nodes) > 0:
		x.reach, x.widens = reachNode, since.Add(wait)
	case x.s.now < since.Add(2*wait):
		x.reach, x.widens = reachRack, since.Add(2*wait)
	}
	x.reach = min(x.reach, x.widest)
}

// fewPlaces is the length up to which searching a list is quicker than making a set of it.
const fewPlaces = 16

func (x *siting) prefer(n *node, withRack bool) {
	x.preferred = append(x.preferred, &n.Node)
	withRack = withRack && !x.hasRack(n.Rack)
	if withRack {
		x.racks = append(x.racks, n.Rack)
	}
	if x.isPreferred != nil {
		x.isPreferred[n] = true
		x.isNear[n.Rack] = x.isNear[n.Rack] || withRack
	}
}

func (x *siting) hasRack(rack string) bool {
	if x.isNear != nil {
		return x.isNear[rack]
	}
	return slices.Contains(x.racks, rack)
}

func (x *siting) prefers(n *node) bool {
	if x.isPreferred != nil {
		return x.isPreferred[n]
	}
	return slices.Contains(x.preferred, &n.Node)
}

// afford returns how many of some containers the limit on a node's containers allows there.
func (x *siting) afford(n *node, wanted int) int { return x.s.affordOn(n, x.request.app.user, wanted) }

// refusal is why a container may not go to a node, room aside, in the words of an explanation. It is empty if it may.
type refusal string

// refuses makes every check, and shuns those that the node index does not.
func (x *siting) refuses(n *node) refusal {
	switch distance := x.distance(n); {
	case !x.request.shape.require.Matches(n.Labels):
		return "lack the required labels"
	case distance > x.widest:
		return "are not among its only places"
	case distance > x.reach:
		return "are not yet near enough"
	}
	return x.shuns(n)
}

func (x *siting) shuns(n *node) refusal {
	if asked := x.request.extras; asked != nil {
		if _, listed := slices.BinarySearch(asked.avoidNodes, n.name); listed {
			return "are in its avoid_nodes"
		}
	}
	if x.avoidsFaulty {
		if _, avoided := x.s.avoids(x.request.app, n); avoided {
			return "have failed its app too often"
		}
	}
	if slices.Contains(x.failedOn, n) {
		return "have failed it before"
	}
	if !x.ifEmpty && x.afford(n, 1) == 0 {
		x.metLimit = true
		return "run as many containers as budgets.node_containers allows"
	}
	return ""
}

// Allows is the siting's part in a search of the node index.
func (x *siting) Allows(candidate *nodes.Node) bool {
	n := x.s.nodes.get(candidate.ID)
	return x.shuns(n) == "" && (x.only == nil || x.only(n))
}

// avoids reports whether a fault record has a say in where the container goes.
func (x *siting) avoids() bool { return x.avoidsFaulty || len(x.failedOn) > 0 }

func (x *siting) query(within reach) nodes.Query {
	sh := x.request.shape
	// Masters outlive the work around them, so spreading them would leave no node whole.
	q := nodes.Query{Size: sh.size, Require: sh.require, Filter: x, Pack: sh.master, Only: within < reachAny}
	if q.Only {
		q.Nodes = x.preferred
	}
	if within == reachRack {
		q.Racks = x.racks
	}
	return q
}

func (x *siting) couldFit() bool {
	q := x.query(x.widest)
	missing, most := x.request.shape.unit(), int(x.s.config.Budgets.NodeContainers/2)
	x.ifEmpty = true
	x.partition.pool.EachLargeEnough(&q, func(n *nodes.Node) bool {
		missing -= min(q.Size.Times(nil, n.Capacity), most)
		return missing > 0
	})
	x.ifEmpty = false
	return missing <= 0
}

// best returns the nearest node with room, or nil.
func (x *siting) best() *node {
	from := reachAny
	if x.request.hasPreference() {
		from = reachNode
	}
	for within := from; within <= x.reach; within++ {
		q := x.query(within)
		if n := x.partition.pool.Best(&q); n != nil {
			return x.s.nodes.get(n.ID)
		}
	}
	return nil
}

func (x *siting) distance(n *node) reach {
	switch {
	case x.prefers(n):
		return reachNode
	case x.hasRack(n.Rack):
		return reachRack
	}
	return reachAny
}

// takes reports whether the container may go to n, room aside.
func (x *siting) takes(n *node) bool {
	return x.refuses(n) == "" && (x.only == nil || x.only(n))
}

func (x *siting) startOn(n *node, t turn) choice {
	return choice{act: actStart, request: x.request, index: t.index, node: n, distance: x.distance(n)}
}

// room returns the choice of free room for the container, or for its whole gang.
func (x *siting) room(t turn) choice {
	if x.request.gang != nil {
		return x.gangRoom(nil, true)
	}
	sh := x.request.shape
	// Unless something but fullness has a say in the choice, the node that is filling is still the best.
	packs := x.request.extras.takesAnyNode() && !x.avoids() && x.only == nil && x.s.config.Placement != schemas.PlacementSpread && len(sh.size) <= resource.FirstScarce
	last := x.partition.filling
	n, personal := last.node, last.user != nil
	if !packs || last.shape != sh || personal && last.user != x.request.app.user || !sh.size.FitsBeside(n.Used, n.Capacity) || x.afford(n, 1) == 0 {
		if n = x.best(); n == nil {
			return choice{}
		}
		personal = x.metLimit
	}
	c := x.startOn(n, t)
	c.packs, c.personal = packs && n.Reserved.IsZero(), personal
	return c
}

// filling is the node that pack chose for the last container, if no node has changed since. That made it
// fuller, so it is still pack's choice for the shape, and a run of such containers needs one search for each node.
type filling struct {
	shape *shape
	node  *node
	// user is set if a fuller node was passed over for its limit on containers, which another user may be within.
	user *user
}

func (x *extras) takesAnyNode() bool {
	return x == nil || len(x.nodes)+len(x.racks)+len(x.avoidNodes) == 0
}

// watch has the request tried again when time alone could change where it may go.
func (x *siting) watch() {
	if x.reach < x.widest {
		x.s.wakeAt(x.request, x.widens)
	}
	for _, n := range x.request.app.tallies.blamed {
		if until, avoided := x.s.avoids(x.request.app, n); avoided {
			x.s.wakeAt(x.request, until)
		}
	}
}

// roomIn returns the choice of a node with room in p for the request's first container that has one.
func (s *Scheduler) roomIn(p *partition, r *request) choice {
	for t := range r.turns {
		x := s.site(r, p, t)
		if c := x.room(t); c.act != actNone {
			return c
		}
		x.watch()
	}
	return choice{}
}

// findRoom is roomIn the request's own partition, and makes sure that a failure is not repeated for nothing.
func (s *Scheduler) findRoom(r *request) choice {
	p, sh := r.partition(), r.shape
	if r.parked&parkedForRoom != 0 || p.shapes.noRoom&sh.bit != 0 && !r.isReservedGang() {
		return choice{}
	}
	c := s.roomIn(p, r)
	switch {
	case c.act != actNone:
	case sh.bit != sharedBit && !r.isReservedGang() && !p.hasRoomFor(sh):
		p.shapes.noRoom |= sh.bit
	default:
		s.passOver(r, parkedForRoom)
	}
	return c
}

func (r *request) isReservedGang() bool { return r.gang != nil && r.promise != nil }

func (p *partition) hasRoomFor(sh *shape) bool { return p.pool.HasRoom(sh.query(), sh.unit()) }

// couldFitIn reports whether a ready node of p could take the request's containers if it were empty.
func (s *Scheduler) couldFitIn(p *partition, r *request) bool {
	return r.shape.bit != 0 && s.site(r, p, turn{}).couldFit()
}

// couldRun is couldFitIn the request's partition, or one that would lend to it.
func (s *Scheduler) couldRun(r *request) bool {
	return slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.serves(r) && s.couldFitIn(p, r) })
}

// couldStart is couldRun within the max that the request's queue has there.
func (s *Scheduler) couldStart(r *request) bool {
	return slices.ContainsFunc(s.partitions, func(p *partition) bool {
		return p.serves(r) && s.couldFitIn(p, r) && r.shape.total.Fits(r.app.queue.lane(p).bounds().ceiling)
	})
}

func (p *partition) serves(r *request) bool { return p == r.partition() || p.lends && r.mayBorrow() }
