package scheduler

import (
	"example.com/allot/scheduler/limits"
	"example.com/allot/scheduler/nodes"
	"example.com/allot/scheduler/resource"
)

// choice is what can be done for a request. Every level of a search returns one, so it is kept small.
type choice struct {
	act       act
	distance  reach
	backfills bool
	// packs means that the node was simply the fullest with room. If personal, it was so only for this user.
	packs, personal bool
	request         *request
	index           int
	node            *node
	// berths has every member of a gang that starts, or all that is to be reserved.
	berths *[]berth
	// reservation is the one that the container fills, or that is to go.
	reservation *reservation
}

type act uint8

const (
	actNone act = iota
	actStart
	actReserve
	actUnreserve
)

// search finds the first request, in the order of the queues' policies, for which
// something can be done. By default that is to start a container in free room.
type search struct {
	s         *Scheduler
	partition *partition
	// reserving also stops at a request that could reserve a node.
	reserving bool
	// sweep, unless nil, replaces what is looked for.
	sweep *sweep
}

// sweep is a search for one of the rarer purposes, which looks at every eligible request of the shapes that it wants.
type sweep struct {
	// under is where it starts, if not at root.
	under *lane
	// narrow, unless nil, says which shapes it wants in a lane.
	narrow func(*lane, shapeSet) shapeSet
	// try may add to hopeless.
	try      func(r *request, overLimit bool) choice
	hopeless shapeSet
	// lender is the partition whose user limits apply, if not the request's.
	lender *partition
}

// scope is what the way down to a lane has ruled out.
type scope struct {
	lane               *lane
	open, openPromised shapeSet
	// overLimit is set for a user past the factor, who may only use what was promised.
	overLimit bool
}

func (s *Scheduler) first(q search) choice {
	s.settle(q.partition)
	q.s = s
	from, sc := q.partition.root, scope{open: ^shapeSet(0), openPromised: ^shapeSet(0)}
	if q.sweep != nil && q.sweep.under != nil {
		from = q.sweep.under
	}
	var c choice
	if q.admits(&from.demand, &sc) {
		c = q.inLane(from, sc)
	}
	s.parkPassedOver()
	return c
}

func (q *search) inLane(l *lane, sc scope) (c choice) {
	switch sc.lane = l; {
	case q.sweep == nil:
		sc.open, sc.openPromised = sc.open&l.open, sc.openPromised&l.openPromised
	case q.sweep.narrow != nil:
		sc.open = q.sweep.narrow(l, sc.open&(l.demand.eligible|flagBit)&^q.sweep.hopeless)
	}
	appsUntried := !l.groups.Empty()
	l.children.Walk(func(d *demand) bool { return q.admits(d, &sc) }, func(child *lane) bool {
		if appsUntried && l.ownAppsPrecede(child) {
			c, appsUntried = q.inLeaf(l, sc), false
		}
		if c.act == actNone {
			c = q.inLane(child, sc)
		}
		return c.act == actNone
	})
	if c.act == actNone && appsUntried {
		c = q.inLeaf(l, sc)
	}
	return c
}

// inLeaf serves the users who are within their limit first, so that the percentage
// holds a user back only while another could use the room.
func (q *search) inLeaf(l *lane, sc scope) (c choice) {
	if !l.queue.limitsUsers() {
		return q.amongGroups(l, sc, nil)
	}
	charged := l
	if q.sweep != nil && q.sweep.lender != nil {
		charged = l.queue.lane(q.sweep.lender)
	}
	limit, worst := charged.userLimit(charged != l), limits.Within
	for verdict := limits.Within; c.act == actNone && verdict <= worst; verdict++ {
		sc.overLimit = verdict == limits.OverFactor
		c = q.amongGroups(l, sc, func(g *group) bool {
			var held resource.Vector
			if charged == l {
				held = g.account.held
			} else if a := charged.accounts[g.account.member]; a != nil {
				held = a.held
			}
			own := limit.Judge(held, g.account.member.weight)
			worst = max(worst, own)
			return own == verdict
		})
	}
	return c
}

// amongGroups returns the first choice in the groups that includes accepts. An ask is
// sorted by its first request, so a choice for a later one stands only once every ask
// that sorts before that choice has been tried.
func (q *search) amongGroups(l *lane, sc scope, includes func(*group) bool) (best choice) {
	admits := func(d *demand) bool { return q.admits(d, &sc) }
	beats := func(k *ask, priority int) bool {
		return best.act == actNone || k.beforeAt(priority, best.request.ask, best.request.ask.priorityOf(best.request))
	}
	l.groups.Walk(admits, func(g *group) bool {
		if !beats(g.first, g.first.priority) {
			return false
		}
		if includes != nil && !includes(g) {
			return true
		}
		g.asks.Walk(admits, func(k *ask) bool {
			if !beats(k, k.priority) {
				return false
			}
			var c choice
			k.requests.Walk(admits, func(r *request) bool {
				c = q.try(r, sc.overLimit)
				return c.act == actNone
			})
			if c.act != actNone && beats(k, k.priorityOf(c.request)) {
				best = c
			}
			return c.act == actNone || k.priorityOf(c.request) < k.priority
		})
		return true
	})
	return best
}

// admits is false only if nothing that d summarizes can be chosen.
func (q *search) admits(d *demand, sc *scope) bool {
	if sc.overLimit && d.promised|(d.reserving|d.timed)&flagBit == 0 && q.sweep == nil {
		return false
	}
	if q.sweep != nil {
		return d.eligible&sc.open&^q.sweep.hopeless&allShapes != 0
	}
	p := q.partition
	if d.timed&allShapes&^p.shapes.noBackfill != 0 && d.shortest <= q.s.backfillWindow(p) {
		return true
	}
	startable := (d.plain&sc.open | d.promised&sc.openPromised) &^ p.shapes.noRoom
	var reservable shapeSet
	if q.reserving {
		reservable = d.reserving & sc.open &^ p.shapes.noReserve
	}
	if either := startable | reservable; either != sharedBit {
		return either != 0
	}
	least := d.floor.size()
	behind := behindAll
	if d.promised&sharedBit != 0 {
		behind = behindNone
	}
	return sc.lane.blocking(least, behind) == nil &&
		(reservable != 0 && p.pool.MayReserve(least) || startable != 0 && p.pool.Best(&nodes.Query{Size: least}) != nil)
}

func (q *search) try(r *request, overLimit bool) choice {
	if q.sweep != nil {
		return q.sweep.try(r, overLimit)
	}
	if overLimit && r.promise == nil {
		return choice{}
	}
	// A gang backfills first, which leaves unreserved nodes to work that could not.
	var c choice
	if r.gang != nil && r.promise == nil {
		c = q.s.findBackfill(r)
	}
	fitsUnderMax := r.ask.lane.blocking(r.shape.total, r.standing()) == nil
	switch {
	case c.act != actNone || !fitsUnderMax:
	case r.promise != nil && len(r.promise.ripe) > 0:
		c = q.s.fill(r.promise.ripe[0])
	default:
		c = q.s.findRoom(r)
	}
	if c.act == actNone && (r.gang == nil || r.promise != nil) {
		c = q.s.findBackfill(r)
	}
	if c.act == actNone && fitsUnderMax && q.reserving && r.mayReserve(overLimit) {
		if q.reserving = q.someoneMayStart(); q.reserving {
			c = q.s.findReservable(r)
		}
	}
	return c
}

// someoneMayStart is false in a cluster that is simply full. Nobody is overtaken there, so no node to reserve need be sought.
func (q *search) someoneMayStart() bool {
	starts, root := search{s: q.s, partition: q.partition}, q.partition.root
	return starts.admits(&root.demand, &scope{lane: root, open: root.open, openPromised: root.openPromised})
}
