// Package gpus says what fits on a node's devices, and which of them a container gets. It keeps no state.
//
// A node's sums say all about whole devices. Once GPUs are shared they say too much: two that
// are each 0.75 used cannot take 0.5. So whoever works out a node's room from its sums has it
// cut down here, to what the devices could give. Until a fraction is first asked for, that changes nothing.
package gpus

import (
	"slices"

	"example.com/allot/scheduler/internal/devices"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Case is a node as it might be. The zero Case is the node as it is, without its reservations.
type Case struct {
	// Gone says which of its containers have ended, and Kept which of its reservations have their room. Either may be nil.
	Gone func(*ledger.Container) bool
	Kept func(*ledger.Reservation) bool
}

// AllReservations is the Kept of a Case in which none gives way.
func AllReservations(*ledger.Reservation) bool { return true }

// IsStopping is the Gone of a Case in which the containers that were told to stop have done so.
func IsStopping(c *ledger.Container) bool { return c.Stop != 0 }

// Everything is the Gone of a Case in which the node is empty.
func Everything(*ledger.Container) bool { return true }

// Shared reports whether a node's GPUs can be shared.
func Shared(l *ledger.Ledger, n *ledger.Node) bool {
	return l.HasFractions && l.GPU > 0 && len(n.Devices.Named()[schemas.GPU]) > 0
}

// IsFraction reports whether a size has a part of one GPU.
func IsFraction(l *ledger.Ledger, size resource.Vector) bool {
	return l.HasFractions && l.GPU > 0 && size.At(l.GPU)%devices.Whole != 0
}

// spare returns what is left of each GPU, and whether the kept reservations have all their room.
func (c Case) spare(l *ledger.Ledger, n *ledger.Node) (_ devices.Spare, allFit bool) {
	var gone []ledger.ContainerID
	used := n.Used.At(l.GPU)
	if c.Gone != nil {
		for running := range l.RunningOn(n) {
			if held := l.Shape(l.RequestOf(running)).Size.At(l.GPU); held > 0 && c.Gone(running) {
				gone, used = append(gone, running.ID), used-held
			}
		}
	}
	spare := n.Devices.Spare(schemas.GPU, used, gone)
	if c.Kept == nil {
		return spare, true
	}
	var kept []int64
	for _, res := range n.Reservations {
		if wanted := l.Shape(res.Request).Size.At(l.GPU); wanted > 0 && c.Kept(res) {
			kept = append(kept, wanted)
		}
	}
	// The largest go first, since the small ones fit in what those leave.
	slices.Sort(kept)
	allFit = true
	for _, wanted := range slices.Backward(kept) {
		fits := spare.Take(wanted)
		allFit = allFit && fits
	}
	return spare, allFit
}

// offered returns what is left of each GPU for others. That is nothing until the kept reservations fit,
// since any GPU may be the first to come free, and a new sharer would put that off.
func (c Case) offered(l *ledger.Ledger, n *ledger.Node) devices.Spare {
	spare, allFit := c.spare(l, n)
	if !allFit {
		return nil
	}
	return spare
}

// Usable returns the room that the sums give for the case, with no more GPU than containers of a size could use of it.
func (c Case) Usable(l *ledger.Ledger, n *ledger.Node, size, room resource.Vector) resource.Vector {
	if !l.HasFractions {
		return room
	}
	return c.cut(l, n, size, room)
}

func (c Case) cut(l *ledger.Ledger, n *ledger.Node, size, room resource.Vector) resource.Vector {
	if l.GPU == 0 || size.At(l.GPU) == 0 || room.At(l.GPU) <= 0 {
		return room
	}
	switch wanted := size.At(l.GPU); {
	case Shared(l, n):
		room.Set(l.GPU, min(room.At(l.GPU), c.offered(l, n).Times(wanted)*wanted))
	case wanted < devices.Whole:
		room.Set(l.GPU, 0)
	}
	return room
}

// Holds reports whether a node's GPUs could take all its reservations, and one more of a size that may be zero, if some containers had ended.
// It leaves the sums aside.
func Holds(l *ledger.Ledger, n *ledger.Node, gone func(*ledger.Container) bool, more resource.Vector) bool {
	if !Shared(l, n) {
		return true
	}
	spare, allFit := Case{Gone: gone, Kept: AllReservations}.spare(l, n)
	return allFit && more.At(l.GPU) <= spare.Largest()
}

// HoldsReserved is Holds for the reservations alone.
func HoldsReserved(l *ledger.Ledger, n *ledger.Node, gone func(*ledger.Container) bool) bool {
	return Holds(l, n, gone, resource.Vector{})
}

// Largest returns the most GPU that one container could have on a node, beside its reservations. It leaves the sums aside.
func Largest(l *ledger.Ledger, n *ledger.Node) int64 {
	if !Shared(l, n) {
		return resource.Unbounded
	}
	return Case{Kept: AllReservations}.offered(l, n).Largest()
}

// Free is the room for containers of a size that none uses, reserved or not.
func Free(l *ledger.Ledger, n *ledger.Node, size resource.Vector) resource.Vector {
	return Case{}.Usable(l, n, size, n.Free())
}

// Unreserved is the room for containers of a size that is neither used nor reserved.
func Unreserved(l *ledger.Ledger, n *ledger.Node, size resource.Vector) resource.Vector {
	return Case{Kept: AllReservations}.Usable(l, n, size, n.Free().Minus(n.Reserved))
}

// Capacity is the room for containers of a size on a node that is empty.
func Capacity(l *ledger.Ledger, n *ledger.Node, size resource.Vector) resource.Vector {
	return Case{Gone: Everything}.Usable(l, n, size, n.Capacity)
}

// SharedBy returns the position among its node's GPUs of the one of which a container has a fraction, or -1.
func SharedBy(l *ledger.Ledger, c *ledger.Container) int {
	if !l.HasFractions {
		return -1
	}
	table := l.Node(c.Node).Devices
	if h := table.Holding(c.ID); h.Fraction > 0 {
		return slices.Index(table.Named()[schemas.GPU], h.Names[schemas.GPU][0])
	}
	return -1
}
