package fit

import (
	"math"
	"math/bits"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// node is what the index knows of a ready node. It is zero for any other.
type node struct {
	of   *ledger.Node
	pool *pool
	// room, kind and order are as of the last time that the node was sorted. Of GPUs, room has only what one container could use.
	room  resource.Vector
	kind  kind
	order int64
	worth int64
	id    ledger.NodeID
	stale bool
	// onTrial is what a trial has reserved, or nil. It counts in the index, and the ledger never sees it.
	onTrial     *resource.Vector
	memberships []membership
	// firstMemberships holds the memberships of most nodes.
	firstMemberships [2]membership
	closesAt         schemas.Time
	rack             string
	labels           map[string]string
}

func (n *node) key() btree.Key { return btree.Key{Major: n.order, Minor: int64(n.id)} }

func (n *node) entry(room resource.Vector) btree.Entry[extent] {
	return btree.Entry[extent]{Key: n.key(), ID: int32(n.id), Summary: extentOf(room)}
}

// kind divides nodes so that within one kind the order by fullness is nearly the order by room,
// which is what lets a search skip whole runs of them. From its highest bits down, it has:
//
//	16 bits: the magnitudes of the node's memory and vcores
//	16 bits: one for each resource that it has
//	16 bits: one for each scarce resource of which it has some to spare
//	 8 bits: the resource in which it is fullest
//	 8 bits: the flags below
type kind uint64

const (
	reservedKind kind = 1 << iota
	closedKind
	// spentKind has no memory or no vcores left. Kept apart, such nodes do not lie in the way of every search that packs.
	spentKind
	// closingKind has a planned drain. A search for work that is too long passes over them all at once.
	closingKind
)

func (k kind) is(flags kind) bool { return k&flags != 0 }

func (k kind) spare() uint16 { return uint16(k >> 16) }

func (k kind) inReservedTree() bool { return k.is(reservedKind) && !k.is(closedKind) }

// measure works out the node's room, kind and order. Its fullness is the largest share of any resource in use, and on a tie the mean share.
func (n *node) measure(l *ledger.Ledger, spread bool) {
	// Amounts have 40 bits, so this many more fit.
	const precision = fullnessBits - 1
	capacity, used, reserved := n.of.Capacity, n.of.Used, n.of.Reserved
	if n.onTrial != nil {
		reserved = reserved.Plus(*n.onTrial)
	}
	var has, spare uint16
	var flags, dominant kind
	var largest, sum int64
	n.room = resource.Vector{}
	for i := range capacity.Len() {
		if capacity.At(i) == 0 {
			continue
		}
		has |= 1 << i
		inUse := min(used.At(i), capacity.At(i))
		room := capacity.At(i) - inUse - reserved.At(i)
		if i == l.GPU && room > 0 && i >= resource.FirstScarce {
			room = min(room, gpus.Largest(l, n.of))
		}
		n.room.Set(i, room)
		switch {
		case i < resource.FirstScarce && room <= 0:
			flags |= spentKind
		case i >= resource.FirstScarce && room > 0:
			spare |= 1 << i
		}
		share := inUse << precision / capacity.At(i)
		sum += share
		if share > largest {
			largest, dominant = share, kind(i)
		}
	}
	if !reserved.IsZero() {
		flags |= reservedKind
	}
	if n.closesAt != 0 {
		flags |= closingKind
	}
	if !n.of.Open() {
		flags |= closedKind
	}
	magnitude := func(i int) kind { return kind(bits.Len64(uint64(capacity.At(i)))) }
	n.kind = magnitude(resource.Memory)<<56 | magnitude(resource.VCores)<<48 | kind(has)<<32 | kind(spare)<<16 | dominant<<8 | flags
	n.order = largest<<fullnessBits | sum/int64(max(bits.OnesCount16(has), 1))
	if !spread {
		n.order = n.worth<<(2*fullnessBits) - n.order
	}
}

// fullnessBits hold a share of a node, up to all of it.
const fullnessBits = 24

// worthOf says how much pack spares a node: a large one, and of two alike the one with more labels. Its size is the
// product of its amounts, in steps of about 3%, so that machines of one model count as equal whatever they keep back.
// Nodes with a scarce resource count as equally large, since to fill the small ones first strands some of it.
func worthOf(n *ledger.Node) int64 {
	const stepBits, mostSteps, mostLabels = 5, 1<<13 - 1, 3
	var steps int64
	for i := range n.Capacity.Len() {
		switch amount := n.Capacity.At(i); {
		case amount == 0:
		case i >= resource.FirstScarce:
			steps = mostSteps
		default:
			exponent := bits.Len64(uint64(amount)) - 1
			steps += int64(exponent)<<stepBits + amount<<stepBits>>exponent
		}
	}
	return min(steps, mostSteps)*(mostLabels+1) + int64(min(len(n.Labels), mostLabels))
}

// strands reports whether size would leave some of a scarce resource that it needs
// beside too little memory or too few vcores for another container like it.
func (n *node) strands(size resource.Vector) bool {
	var leaves, cramps bool
	for i := range size.Len() {
		if amount := size.At(i); i < resource.FirstScarce {
			cramps = cramps || n.room.At(i) < 2*amount
		} else {
			leaves = leaves || amount > 0 && n.room.At(i) > amount
		}
	}
	return leaves && cramps
}

// extent is the most room that any of some nodes has, in each of the first four resources.
// It is small so that many fit in a cache line. Further resources are checked only on the nodes themselves.
type extent struct{ memory, vcores, third, fourth uint32 }

// exactBelow is the amount from which an extent counts in steps of 1,024. That holds the largest amounts, such as disks in bytes.
const exactBelow = 1 << 31

// squeeze keeps the order of amounts, so that an extent never rules out a node that has room.
func squeeze(amount int64) uint32 {
	if amount < exactBelow {
		return uint32(max(amount, 0))
	}
	return uint32(min(exactBelow+amount>>10, math.MaxUint32))
}

func extentOf(v resource.Vector) extent {
	return extent{squeeze(v.At(0)), squeeze(v.At(1)), squeeze(v.At(2)), squeeze(v.At(3))}
}

func (e extent) Join(other extent) extent {
	return extent{max(e.memory, other.memory), max(e.vcores, other.vcores), max(e.third, other.third), max(e.fourth, other.fourth)}
}

func (e *extent) covers(need extent) bool {
	return e.memory >= need.memory && e.vcores >= need.vcores && e.third >= need.third && e.fourth >= need.fourth
}

// leastLack is at most what any of the nodes lacks for size.
func (e *extent) leastLack(size resource.Vector) resource.Ratio {
	most := resource.Ratio{Of: 1}
	for i, amount := range [...]uint32{e.memory, e.vcores, e.third, e.fourth} {
		short := resource.Ratio{Part: size.At(i) - int64(amount), Of: size.At(i)}
		if amount < exactBelow && short.Part > 0 && short.Compare(most) > 0 {
			most = short
		}
	}
	return most
}

// lack returns the largest share of any resource of size that room is short of.
func lack(size, room resource.Vector) resource.Ratio {
	most := resource.Ratio{Of: 1}
	for i := range size.Len() {
		next := resource.Ratio{Part: size.At(i) - room.At(i), Of: size.At(i)}
		if next.Of > 0 && next.Part > 0 && next.Compare(most) > 0 {
			most = next
		}
	}
	return most
}
