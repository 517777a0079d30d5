package waitlist

import (
	"math"

	"example.com/allot/scheduler/internal/resource"
)

// Need is the least that an offer must have.
type Need struct {
	Size resource.Vector
	// Members is how many of that size there must be room for in all, if that is more than one.
	Members int
	// Seconds is for how long it needs the room, if it says.
	Seconds int64
	// Runs is the most seconds for which it may keep the room.
	Runs int64
}

// Offer is room on one node, or under one limit.
type Offer struct {
	Room resource.Vector
	// Seconds is for how long the room may be used.
	Seconds int64
	// If Closes is set, the room must be free again within ClosesIn seconds.
	Closes   bool
	ClosesIn int64
	Maker    Maker
	// Holds is false only if this room and all that goes with it are too little for so many of a size.
	// It is asked only about needs of several members.
	Holds func(size resource.Vector, members int) bool
}

// Forever is the Seconds of an offer that has no end.
const Forever = math.MaxInt64

// rank puts side by side the needs that one floor describes well: those of gangs or of none, for the same resources, by size.
func (n Need) rank() int64 {
	kind := int64(n.Size.Named() >> resource.FirstScarce)
	if n.Members > 1 {
		kind |= 1 << 14
	}
	return kind<<48 | int64(clamp(n.Size.At(resource.Memory)))<<16 | min(n.Size.At(resource.VCores), math.MaxUint16)
}

// floor is at most each of some needs. Of the resources after the fourth it has only which they all name.
type floor struct {
	memory, vcores, third, fourth, members, seconds, runs uint32
	named                                                 uint16
	// declined has the bits of the makers that they have all declined.
	declined uint64
}

// clamp keeps the order of amounts, so that a floor never rules out an offer that is enough.
func clamp(amount int64) uint32 { return uint32(min(max(amount, 0), math.MaxUint32)) }

func (n Need) floor() floor {
	return floor{
		memory: clamp(n.Size.At(0)), vcores: clamp(n.Size.At(1)), third: clamp(n.Size.At(2)), fourth: clamp(n.Size.At(3)),
		members: clamp(int64(n.Members)), seconds: clamp(n.Seconds), runs: clamp(n.Runs), named: n.Size.Named(),
	}
}

// Join returns the floor of both.
func (f floor) Join(other floor) floor {
	return floor{
		memory: min(f.memory, other.memory), vcores: min(f.vcores, other.vcores), third: min(f.third, other.third), fourth: min(f.fourth, other.fourth),
		members: min(f.members, other.members), seconds: min(f.seconds, other.seconds), runs: min(f.runs, other.runs),
		named: f.named & other.named, declined: f.declined & other.declined,
	}
}

// ceiling returns the offer in the form of a floor, with the bit of its maker.
func (o *Offer) ceiling(bit uint64) floor {
	most := Need{Size: o.Room, Seconds: o.Seconds, Runs: Forever}.floor()
	if o.Closes {
		most.runs = clamp(o.ClosesIn)
	}
	most.declined = bit
	return most
}

func (f *floor) within(most *floor) bool {
	return f.memory <= most.memory && f.vcores <= most.vcores && f.third <= most.third && f.fourth <= most.fourth &&
		f.seconds <= most.seconds && f.runs <= most.runs && f.named&^most.named == 0 && f.declined&most.declined == 0
}

func (o *Offer) holdsGang(f *floor) bool {
	if f.members <= 1 {
		return true
	}
	size := resource.Of(int64(f.memory), int64(f.vcores), int64(f.third), int64(f.fourth))
	return size.IsZero() || o.Holds(size, int(f.members))
}
