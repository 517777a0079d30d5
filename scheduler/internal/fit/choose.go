package fit

import (
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// The methods here ask the index about the nodes that a Filter allows.

func (f *Filter) query(within Locality) query {
	// Masters outlive the work around them, so spreading them would leave no node whole.
	q := query{size: f.Shape.Size, require: f.Shape.Require, filter: f, pack: f.Shape.Master, only: within < Anywhere}
	if q.only {
		q.nodes = f.preferred.nodes
	}
	if within == InRack {
		q.racks = f.preferred.racks
	}
	if f.together > 1 {
		q.size.Add(f.Shape.Size, f.together-1)
		if l := f.x.l; gpus.IsFraction(l, f.Shape.Size) {
			// The index knows only the largest fraction that fits, and not how many.
			q.size.Set(l.GPU, f.Shape.Size.At(l.GPU))
		}
	}
	if f.domain != "" {
		f.narrow(&q)
	}
	return q
}

// CouldFit reports whether the ready nodes could take the container, or its gang, if they were empty and it had waited long enough.
func (f *Filter) CouldFit() bool {
	if f.Shape.Within != "" {
		return f.MostInDomain() >= f.Shape.Members
	}
	q, missing := f.query(f.Widest), f.Shape.Together()
	f.ifEmpty = true
	f.x.eachLargeEnough(f.x.settled(f.Partition), &q, func(n *node) bool {
		missing -= f.slotsIfEmpty(n.of)
		return missing > 0
	})
	f.ifEmpty = false
	return missing <= 0
}

func (f *Filter) slotsIfEmpty(n *ledger.Node) int {
	return min(f.Shape.Size.Times(gpus.Capacity(f.x.l, n, f.Shape.Size)), int(f.x.l.Config.Budgets.NodeContainers/2))
}

// filling is the node that pack chose last, if no node has changed since but by its becoming fuller.
// It is then still pack's choice for the shape, so a run of such containers needs one search for each node.
type filling struct {
	node  *node
	shape *ledger.Shape
	// missed is the filter's, since a container with another time limit may have other nodes.
	missed schemas.Time
	// user is set if a fuller node was passed over for its limit on containers, which another user or source may be within.
	user *ledger.User
}

// Best returns the nearest node with room that the placement prefers, or nil.
func (f *Filter) Best() *ledger.Node {
	x, size := f.x, f.Shape.Size
	p := x.pools.At(f.Partition.ID)
	choosy := f.Request.HasPlaces || f.Avoids() || len(f.lastResorts) > 0
	onlyFullnessCounts := !x.spread && !choosy && f.Only == nil && size.Named()>>resource.FirstScarce == 0
	if last := p.filling; onlyFullnessCounts && last.node != nil && last.shape == f.Shape && last.missed == f.Missed() && (last.user == nil || last.user == f.app.Payer) {
		if n := last.node.of; size.Fits(n.Free().Minus(n.Reserved)) && x.withinLimit(n, f.app.Payer, 1) > 0 {
			return n
		}
	}
	n := f.search()
	if n == nil {
		return nil
	}
	if onlyFullnessCounts {
		p.filling = filling{node: n, missed: f.Missed(), shape: f.Shape}
		if f.metLimit {
			p.filling.user = f.app.Payer
		}
	}
	return n.of
}

func (f *Filter) search() *node {
	if len(f.lastResorts) > 0 {
		f.failedOn = f.lastResorts
		n := f.searchOutwards()
		f.failedOn = nil
		if n != nil {
			return n
		}
	}
	return f.searchOutwards()
}

func (f *Filter) searchOutwards() *node {
	p, from := f.x.settled(f.Partition), Anywhere
	if len(f.preferred.nodes)+len(f.preferred.racks) > 0 {
		from = OnNode
	}
	for within := from; within <= f.Allowed; within++ {
		q := f.query(within)
		if n := f.x.best(p, &q); n != nil {
			return n
		}
	}
	return nil
}

// Nearest returns the node without a reservation that could take the container if it were empty,
// and lacks the least for it now: by the largest missing share of any resource. It may return nil.
func (f *Filter) Nearest() *ledger.Node {
	q := f.query(f.Allowed)
	if n := f.x.nearest(f.x.settled(f.Partition), &q); n != nil {
		return n.of
	}
	return nil
}

// EachLargeEnough visits, until visit returns false, the nodes that could take the container if they were empty.
func (f *Filter) EachLargeEnough(visit func(*ledger.Node) bool) {
	q := f.query(f.Allowed)
	f.x.eachLargeEnough(f.x.settled(f.Partition), &q, func(n *node) bool { return visit(n.of) })
}

// EachWithRoom visits, until visit returns false, the nodes that have room for the container.
func (f *Filter) EachWithRoom(visit func(*ledger.Node) bool) {
	q := f.query(f.Allowed)
	f.x.eachWithRoom(f.x.settled(f.Partition), &q, func(n *node) bool { return visit(n.of) })
}

// trial lays reservations over the nodes, in the index alone.
type trial struct {
	x       *Index
	touched []*node
}

func (t *trial) reserve(of *ledger.Node, size resource.Vector) {
	n := t.x.nodes.At(of.ID)
	if n.onTrial == nil {
		n.onTrial = new(resource.Vector)
		t.touched = append(t.touched, n)
	}
	n.onTrial.Add(size, 1)
	t.x.roomChanged(n, false)
}

func (t *trial) end() {
	for _, n := range t.touched {
		n.onTrial = nil
		t.x.roomChanged(n, false)
	}
}

// EachNearest visits, until visit returns false, the nodes that Nearest would return if each were reserved in turn.
func (f *Filter) EachNearest(visit func(*ledger.Node) bool) {
	t := trial{x: f.x}
	defer t.end()
	for n := f.Nearest(); n != nil && visit(n); n = f.Nearest() {
		t.reserve(n, f.Shape.Size)
	}
}

// Serves reports whether a request may run in a partition: its own, or one that lends to it.
func (x *Index) Serves(p *ledger.Partition, r *ledger.Request) bool {
	return p == x.l.Owner(r).Queue.Partition || p.Lends && x.MayBorrow(r)
}

// MayBorrow is false for masters, whose apps would die with them when the node is taken back.
func (x *Index) MayBorrow(r *ledger.Request) bool {
	return x.l.Owner(r).Queue.Partition.Name == "" && !r.IsMaster()
}

// CouldFitIn reports whether the ready nodes of a partition could take a request's next containers if they were empty.
func (x *Index) CouldFitIn(p *ledger.Partition, r *ledger.Request) bool {
	return x.l.Shape(r).Sized() && x.Filter(r, p, Waiting{}).CouldFit()
}

// CouldRun is CouldFitIn any partition that Serves the request.
func (x *Index) CouldRun(r *ledger.Request) bool {
	return slices.ContainsFunc(x.l.Partitions, func(p *ledger.Partition) bool { return x.Serves(p, r) && x.CouldFitIn(p, r) })
}
