package fit

import (
	"iter"
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// retriesTried bounds the requeued containers of one request that are tried in one go.
// More than one is, so that a retry that avoids the free node does not leave it idle.
const retriesTried = 8

// Waiting is a container that waits, or a whole gang.
type Waiting struct {
	Index    int32
	Since    schemas.Time
	FailedOn []*ledger.Node
}

// Next yields the containers of a request that are tried, lowest index first.
// Once one has failed, those that have never started go before the requeued ones, since they were waiting already.
func (x *Index) Next(r *ledger.Request) iter.Seq[Waiting] {
	return func(yield func(Waiting) bool) {
		if r.Gang {
			yield(Waiting{Since: r.WaitingSince, FailedOn: x.l.Gang(r).FailedOn})
			return
		}
		fresh, freshFirst := Waiting{Index: r.Placed, Since: x.l.FreshSince(r)}, x.l.HasRetried(r)
		goOn := true
		if freshFirst && r.NeverStarted > 0 {
			goOn = yield(fresh)
		}
		if goOn && r.Waiting > r.NeverStarted {
			goOn = x.nextRequeued(r, yield)
		}
		if goOn && !freshFirst && r.NeverStarted > 0 {
			yield(fresh)
		}
	}
}

func (x *Index) nextRequeued(r *ledger.Request, yield func(Waiting) bool) (goOn bool) {
	tried := 0
	for c := range x.l.Requeued(r) {
		if !yield(Waiting{c.Index, c.Since, x.l.Past(c).FailedOn}) {
			return false
		}
		tried++
		if tried == retriesTried {
			break
		}
	}
	return true
}

// Locality is how far a node is from the places that a request prefers.
type Locality uint8

// From nearest to farthest.
const (
	OnNode Locality = iota
	InRack
	Anywhere
)

// Word is the locality as an allocate has it.
func (l Locality) Word() schemas.Locality {
	return [...]schemas.Locality{schemas.LocalityNode, schemas.LocalityRack, schemas.LocalityAny}[l]
}

// Filter says where one container of a request may go in one partition, now.
type Filter struct {
	x         *Index
	Request   *ledger.Request
	Shape     *ledger.Shape
	Partition *ledger.Partition
	app       *ledger.App

	// Allowed grows to Widest as the container waits. It next does so at widensAt.
	Allowed, Widest Locality
	widensAt        schemas.Time
	preferred       places
	avoidNodes      []string
	avoidance
	timing
	// Only, unless it is nil, is a further condition on nodes.
	Only func(*ledger.Node) bool
	// domain, unless it is empty, is the only one that a gang may use.
	domain string
	// together, if above 1, has a search look for room for so many containers on one node.
	together int

	// ifEmpty leaves the limit on a node's containers aside, and judges a node by its record whatever the time.
	// metLimit notes that the limit has ruled a node out.
	ifEmpty, metLimit bool
}

// Filter returns the filter of a waiting container. It is valid until the next call, or the next effect.
func (x *Index) Filter(r *ledger.Request, p *ledger.Partition, w Waiting) *Filter {
	return x.fill(&x.filter, r, p, w)
}

// CouldEverFit is CouldFitIn without all that time alone changes: planned drains and faults. It leaves the last Filter valid.
func (x *Index) CouldEverFit(p *ledger.Partition, r *ledger.Request) bool {
	if !x.l.Shape(r).Sized() {
		return false
	}
	f := x.fill(new(Filter), r, p, Waiting{})
	f.IgnoreClosings()
	f.IgnoreFaults()
	return f.CouldFit()
}

func (x *Index) fill(f *Filter, r *ledger.Request, p *ledger.Partition, w Waiting) *Filter {
	x.CatchUp()
	a := x.l.Owner(r).App
	f.x, f.Request, f.Shape, f.Partition, f.app = x, r, x.l.Shape(r), p, a
	f.Allowed, f.Widest, f.avoidNodes, f.Only = Anywhere, Anywhere, nil, nil
	f.avoidance, f.metLimit, f.domain = avoidance{}, false, ""
	f.timing = timing{}
	f.preferred.clear()
	if r.HasPlaces {
		f.readPlaces(x.l.Extras(r), w.Since)
	}
	if streaks := x.l.Streaks.Of(a.User.Name, x.l.Now); streaks != nil {
		f.heedStreaks(streaks)
	}
	if len(w.FailedOn)+len(a.Tallies.Blamed) > 0 {
		f.heedFailures(w)
	}
	return f
}

func (f *Filter) readPlaces(asked *terms.Extras, since schemas.Time) {
	l := f.x.l
	f.avoidNodes = asked.AvoidNodes
	if len(asked.Nodes)+len(asked.Racks) == 0 {
		return
	}
	f.preferred.start(asked)
	for _, name := range asked.Nodes {
		if n := l.FindNode(name); n != nil && n.Partition == f.Partition {
			f.preferred.addNode(n, !asked.Strict)
		}
	}
	switch {
	case asked.Strict && len(asked.Racks) == 0:
		f.Widest = OnNode
	case asked.Strict:
		f.Widest = InRack
	}
	switch wait := l.Config.LocalityWait; {
	case l.Now < since.Add(wait) && len(asked.Nodes) > 0:
		f.Allowed, f.widensAt = OnNode, since.Add(wait)
	case l.Now < since.Add(2*wait):
		f.Allowed, f.widensAt = InRack, since.Add(2*wait)
	}
	f.Allowed = min(f.Allowed, f.Widest)
}

// Racks returns the racks that count as near.
func (f *Filter) Racks() []string { return f.preferred.racks }

// ChangesAt returns when time alone next changes where the container may go, or timer.Never.
func (f *Filter) ChangesAt() schemas.Time {
	at := timer.Never
	if f.Allowed < f.Widest {
		at = f.widensAt
	}
	return min(at, f.avoidanceChangesAt())
}

// Distance returns how far a node is from the places that the request prefers.
func (f *Filter) Distance(n *ledger.Node) Locality {
	switch {
	case !f.Request.HasPlaces:
		return Anywhere
	case f.preferred.hasNode(n):
		return OnNode
	case f.preferred.hasRack(n.Rack):
		return InRack
	}
	return Anywhere
}

// Refusal is why a container may not go to a node, whatever room that has.
type Refusal uint8

// A node is refused for the first of these that holds.
const (
	Accepted Refusal = iota
	LacksLabels
	NotListed
	NotYetNear
	OutsideDomain
	NamesNoGPUs
	InAvoidNodes
	ClosesTooSoon
	FailsItsUser
	FailsItsApp
	FailedItBefore
	TooManyContainers
)

// Refusal makes every check but that of room.
func (f *Filter) Refusal(n *ledger.Node) Refusal {
	switch distance := f.Distance(n); {
	case !f.Shape.Require.Matches(n.Labels):
		return LacksLabels
	case distance > f.Widest:
		return NotListed
	case distance > f.Allowed:
		return NotYetNear
	}
	return f.ownRefusal(n)
}

// ownRefusal makes the checks that the index cannot.
func (f *Filter) ownRefusal(n *ledger.Node) Refusal {
	if f.Shape.Within != "" && f.outsideDomain(n) {
		return OutsideDomain
	}
	if gpus.IsFraction(f.x.l, f.Shape.Size) && !gpus.Shared(f.x.l, n) {
		return NamesNoGPUs
	}
	if len(f.avoidNodes) > 0 {
		if _, listed := slices.BinarySearch(f.avoidNodes, n.Name); listed {
			return InAvoidNodes
		}
	}
	if f.outlasts(n.ClosesAt) {
		return ClosesTooSoon
	}
	if refusal := f.blameRefusal(n); refusal != Accepted {
		return refusal
	}
	if !f.ifEmpty && f.x.withinLimit(n, f.app.Payer, 1) == 0 {
		f.metLimit = true
		return TooManyContainers
	}
	return Accepted
}

// allows is the filter's part in a search of the index.
func (f *Filter) allows(n *ledger.Node) bool {
	return f.ownRefusal(n) == Accepted && (f.Only == nil || f.Only(n))
}

// Takes reports whether the container may go to a node, if that has room.
func (f *Filter) Takes(n *ledger.Node) bool {
	return f.Refusal(n) == Accepted && (f.Only == nil || f.Only(n))
}

// Slots returns how many of the request's containers fit on a node that it Takes, in some of that node's room.
func (f *Filter) Slots(n *ledger.Node, room resource.Vector) int {
	return f.x.Slots(f.Request, n, room)
}

// FreeSlots is Slots in the room that no container uses, reserved or not.
func (f *Filter) FreeSlots(n *ledger.Node) int { return f.Slots(n, gpus.Free(f.x.l, n, f.Shape.Size)) }

// Slots is Filter.Slots for one who no longer has the filter.
func (x *Index) Slots(r *ledger.Request, n *ledger.Node, room resource.Vector) int {
	return x.withinLimit(n, x.l.Owner(r).App.Payer, x.l.Shape(r).Size.Times(room))
}

// withinLimit returns how many of some further containers of a user or a source budgets.node_containers allows on a node.
func (x *Index) withinLimit(n *ledger.Node, u *ledger.User, wanted int) int {
	most := int(x.l.Config.Budgets.NodeContainers)
	if len(n.Containers)+wanted <= most/2 {
		return wanted
	}
	return max(min(wanted, most-len(n.Containers), most/2-x.containersByPayer(n)[u]), 0)
}

func (x *Index) containersByPayer(n *ledger.Node) map[*ledger.User]int {
	x.CatchUp()
	counts := x.crowded[n.ID]
	if counts == nil {
		counts = map[*ledger.User]int{}
		for c := range x.l.RunningOn(n) {
			counts[x.l.PartitionApp(c.Charged).App.Payer]++
		}
		x.crowded[n.ID] = counts
	}
	return counts
}

// countContainer follows a container that has started or ended.
func (x *Index) countContainer(change ledger.Change, times int) {
	if len(x.crowded) == 0 || x.crowded[change.Node] == nil {
		return
	}
	counts, u := x.crowded[change.Node], x.l.PartitionApp(change.Owner).App.Payer
	counts[u] += times
	if counts[u] == 0 {
		delete(counts, u)
	}
}
