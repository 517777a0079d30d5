package order

import (
	"math"
	"math/bits"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// ShapeSet is some of a partition's shapes, each by its Bit.
type ShapeSet uint64

const (
	// Shared stands for all the shapes without a bit of their own, which a search tells apart by their Floor.
	Shared ShapeSet = 1 << ledger.SharedBit
	// AllShapes has every bit.
	AllShapes = Shared<<1 - 1
)

// SetOf returns the set of a shape, which is empty if that is not Sized.
func SetOf(sh *ledger.Shape) ShapeSet {
	if !sh.Sized() {
		return 0
	}
	return 1 << sh.Bit
}

// Where returns those of a partition's shapes in set that keep accepts. It cannot judge Shared, and leaves it.
func (set ShapeSet) Where(p *ledger.Partition, keep func(*ledger.Shape) bool) ShapeSet {
	for rest := set &^ Shared; rest != 0; rest &= rest - 1 {
		if bit := bits.TrailingZeros64(uint64(rest)); !keep(p.ShapesByBit[bit]) {
			set &^= 1 << bit
		}
	}
	return set
}

// Demand summarizes some waiting requests, so that a search can pass over them without visiting them.
type Demand struct {
	// Eligible has the shapes of the requests that have no ledger.Blocks.
	Eligible ShapeSet
	// Allowed leaves out some of those that their user's cap holds back.
	Allowed ShapeSet
	// Plain and Holding divide those that are not parked by whether they hold room.
	Plain, Holding ShapeSet
	// Reserving has those that may reserve a node.
	Reserving ShapeSet
	// Borrowing has those that may borrow one, and Yielding those that may have room if reservations give way.
	Borrowing, Yielding ShapeSet
	// Timed has those that may backfill, and shortestSeconds is the least of their estimates.
	Timed           ShapeSet
	shortestSeconds int32
	// Floor covers those in Shared.
	Floor Floor
	Notes Notes
	// topPriority is the highest that counts between apps.
	topPriority int32
}

// Notes say that some request, or some queue, in a Demand is of a kind.
type Notes uint32

const (
	// BelowMin is a queue that is below its min.
	BelowMin Notes = 1 << iota
	// MayFill is a request for which its own reserved room may be enough.
	MayFill
	// HoldsHeadroom is a request that holds headroom, and may reserve a node in its place.
	HoldsHeadroom
	// TimedHolder is a request that holds room, and may backfill.
	TimedHolder
	// gang is a request of several members.
	gang
	// holder is a request that holds room.
	holder
	// unclaimed is a request with a container that no victims were stopped for.
	unclaimed
	// scaled is an app, a user or a queue whose place or demand depends on its partition's capacity.
	scaled
)

func noDemand() Demand {
	return Demand{Floor: Floor{math.MaxUint32, math.MaxUint32, math.MaxUint32}, shortestSeconds: math.MaxInt32, topPriority: math.MinInt32}
}

// Join returns the demand of both.
func (d Demand) Join(other Demand) Demand {
	d.Eligible |= other.Eligible
	d.Allowed |= other.Allowed
	d.Plain |= other.Plain
	d.Holding |= other.Holding
	d.Reserving |= other.Reserving
	d.Borrowing |= other.Borrowing
	d.Yielding |= other.Yielding
	d.Timed |= other.Timed
	d.shortestSeconds = min(d.shortestSeconds, other.shortestSeconds)
	d.Floor = d.Floor.Join(other.Floor)
	d.Notes |= other.Notes
	d.topPriority = max(d.topPriority, other.topPriority)
	return d
}

// Shortest is the least estimate of the requests in Timed.
func (d *Demand) Shortest() schemas.Duration {
	return schemas.Duration(d.shortestSeconds) * schemas.Second
}

// Floor is at most the size of each of some shapes, in the first resources.
type Floor struct{ memory, vcores, third uint32 }

// FloorOf returns the floor of one size.
func FloorOf(size resource.Vector) Floor {
	clamp := func(i int) uint32 { return uint32(min(size.At(i), math.MaxUint32)) }
	return Floor{clamp(resource.Memory), clamp(resource.VCores), clamp(resource.FirstScarce)}
}

// Join returns the floor of both.
func (f Floor) Join(other Floor) Floor {
	return Floor{min(f.memory, other.memory), min(f.vcores, other.vcores), min(f.third, other.third)}
}

// Size returns the floor as amounts.
func (f Floor) Size() resource.Vector {
	return resource.Of(int64(f.memory), int64(f.vcores), int64(f.third))
}

// Hints are what placement has found out about a request. They only spare searches work.
type Hints uint8

// The first six say that a search is in vain: for room, for a node to reserve, for room to backfill or to borrow, for room that would give way, or for victims.
const (
	ParkedForRoom Hints = 1 << iota
	ParkedForReserving
	ParkedForBackfill
	ParkedForBorrowing
	ParkedForYielding
	ParkedForClaiming
	// Fillable says that the room of one of its reservations is free.
	Fillable

	// Parked is any of the first six.
	Parked = ParkedForRoom | ParkedForReserving | ParkedForBackfill | ParkedForBorrowing | ParkedForYielding | ParkedForClaiming
)

func (x *Order) demandOf(r *ledger.Request, hints Hints) Demand {
	d := noDemand()
	if x.l.OwnBlocks(r) != 0 {
		return d
	}
	sh := x.l.Shape(r)
	shape := SetOf(sh)
	d.Eligible, d.Allowed, d.topPriority = shape, shape, PriorityIn(x.l.Owner(r).App.Queue, r)
	if r.HoldsRoom {
		d.Notes |= holder
	}
	if sh.Members > 1 {
		d.Notes |= gang
	}
	if !r.HoldsRoom || x.l.Holding(r).Claims < x.l.Permitted(r) || x.l.Holding(r).Unclaimed() > 0 {
		d.Notes |= unclaimed
	}
	if hints&ParkedForClaiming != 0 {
		d.Notes &^= unclaimed
	}
	if hints&ParkedForYielding == 0 {
		d.Yielding = shape
	}
	if hints&ParkedForBorrowing == 0 {
		d.Borrowing = shape
	}
	if shape == Shared {
		d.Floor = FloorOf(sh.Size)
	}
	switch {
	case hints&ParkedForRoom != 0:
	case r.HoldsRoom:
		d.Holding = shape
	default:
		d.Plain = shape
	}
	// A gang's reservations are of use only all together, which a search has to find out.
	if r.HoldsRoom && (hints&Fillable != 0 || r.Gang && d.Holding != 0) {
		d.Notes |= MayFill
	}
	if r.MayBackfill() && hints&ParkedForBackfill == 0 {
		d.Timed, d.shortestSeconds = shape, int32(r.Expected()/schemas.Second)
		if r.HoldsRoom {
			d.Notes |= TimedHolder
		}
	}
	switch {
	case hints&ParkedForReserving != 0:
	case x.l.HoldsHeadroom(r):
		d.Notes |= HoldsHeadroom
	case x.MayReserveMore(r):
		d.Reserving = shape
	}
	return d
}

// MayReserveMore reports whether a request has fewer reservations than it may.
func (x *Order) MayReserveMore(r *ledger.Request) bool {
	count := len(x.l.Reservations(r))
	return count == 0 || !r.Gang && count < min(x.l.Permitted(r), x.MostReservations(x.l.Owner(r).Queue.Partition))
}

// MostReservations is how many one request may have in a partition, unless it is a gang.
func (x *Order) MostReservations(p *ledger.Partition) int {
	return max(resource.PercentOf(x.l.Config.ReservedNodes, p.Alive), 1)
}
