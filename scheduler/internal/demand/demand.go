// Package demand counts the waiting work that more nodes would start. It reads the same Blocks and
// limits that placement does, and makes no effect. Where it cannot tell, it counts too little.
package demand

import (
	"example.com/allot/scheduler/internal/admit"
	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// A step may spend stepEffort. A request costs 1, and limitedEffort more each time that it is handled as one under a limit.
const (
	stepEffort    = 16_384
	limitedEffort = 8
)

// Count is taken a step at a time while rounds go on. It first reads every request. Those
// under a limit are put aside, and then share what their limits leave, the oldest app first.
type Count struct {
	l         *ledger.Ledger
	shares    *fair.Shares
	index     *fit.Index
	admission *admit.Admission

	next    ledger.RequestID
	limited btree.Tree[btree.Plain]
	effort  int
	time    schemas.Time
	granted
	containers map[kind]int64
	// unknown has, for a shape, the resources that the cluster lacks.
	unknown map[*ledger.Shape][]string
}

// New returns a count that has yet to take its first step.
func New(l *ledger.Ledger, shares *fair.Shares, index *fit.Index, admission *admit.Admission) *Count {
	return &Count{
		l: l, shares: shares, index: index, admission: admission,
		granted: newGranted(), containers: map[kind]int64{}, unknown: map[*ledger.Shape][]string{},
	}
}

// IsOf reports whether it counts in that ledger.
func (x *Count) IsOf(l *ledger.Ledger) bool { return x.l == l }

// Step counts some more, between rounds, and reports whether all is counted.
func (x *Count) Step() (done bool) {
	x.effort, x.time = 0, x.l.Now
	if !x.anyWaits() {
		clear(x.containers)
		return true
	}
	for ; x.next < x.l.RequestIDs() && x.effort < stepEffort; x.next++ {
		x.effort++
		if r := x.l.OpenRequest(x.next); r != nil && x.waitsForRoom(r) {
			x.read(r)
		}
	}
	for !x.limited.Empty() && x.effort < stepEffort {
		first := *x.limited.First()
		x.limited.Remove(first.Key)
		x.effort += limitedEffort
		if r := x.l.OpenRequest(ledger.RequestID(first.ID)); r != nil && x.keyOf(r) == first.Key && x.waitsForRoom(r) {
			x.add(r, x.grant(r))
		}
	}
	return x.effort < stepEffort
}

func (x *Count) anyWaits() bool {
	for _, p := range x.l.Partitions {
		if p.Root.Containers.Pending > 0 {
			return true
		}
	}
	return false
}

// waitsForRoom is false for a request that is blocked by something which no node can lift.
func (x *Count) waitsForRoom(r *ledger.Request) bool {
	if r.Waiting == 0 {
		return false
	}
	// An app is not admitted, and a master not permitted, while no node could take it.
	lifted := ledger.Unsized | ledger.NotAdmitted | ledger.LacksPermit
	if r.IsMaster() {
		lifted |= ledger.AwaitsMaster
	}
	return x.l.Blocks(r)&^lifted == 0 && x.l.Names.CheckRoom(x.unknownIn(x.l.Shape(r))) == nil
}

func (x *Count) unknownIn(sh *ledger.Shape) []string {
	if sh.Sized() {
		return nil
	}
	if x.unknown[sh] == nil {
		x.effort += limitedEffort
		x.unknown[sh] = x.l.Names.Lacking(sh.Resources)
	}
	return x.unknown[sh]
}

func (x *Count) read(r *ledger.Request) {
	if !x.isLimited(r) {
		x.add(r, int(r.Waiting))
		return
	}
	x.effort += limitedEffort
	x.limited.Put(btree.Entry[btree.Plain]{Key: x.keyOf(r), ID: int32(r.ID)})
}

// keyOf sorts by app, then by priority, and then by arrival.
func (x *Count) keyOf(r *ledger.Request) btree.Key {
	const arrivalBits = 31
	a := x.l.Owner(r).App
	arrival := int64((r.Serial - a.Serial) % (1 << arrivalBits))
	return btree.Key{Major: int64(a.Serial), Minor: -int64(r.Priority)<<arrivalBits + arrival}
}

// add counts some of a request's containers, unless a new node would be no place for them.
func (x *Count) add(r *ledger.Request, containers int) {
	if containers == 0 {
		return
	}
	k := kind{shape: x.l.Shape(r)}
	if r.HasPlaces {
		asked := x.l.Extras(r)
		x.effort += asked.Places()
		f := x.index.Filter(r, k.shape.Partition, fit.Waiting{Since: r.WaitingSince})
		if f.Widest == fit.OnNode || f.Allowed < f.Widest {
			return
		}
		if f.Widest == fit.InRack {
			k.racks = joinRacks(asked.Racks)
		}
	}
	x.containers[k] += int64(containers)
}
