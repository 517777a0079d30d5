package faults

import (
	"math"

	"example.com/allot/scheduler/internal/hashed"
)

// Tallies is what has become of an app's containers on each node. Those that still run are not in it. The zero Tallies is empty.
type Tallies[Node comparable] struct {
	// successes counts by the node's serial. Most containers succeed, so those are kept apart, in a tenth of the memory.
	successes hashed.Table[uint32]
	// Blamed has the nodes with evidence against them, or that were lost under the app.
	Blamed   []Node
	Troubles map[Node]*Tally
}

// Change lets a function change the tally of a node, which it may be the first to need.
func (x *Tallies[Node]) Change(n Node, change func(*Tally)) {
	t := x.Troubles[n]
	if t == nil {
		if x.Troubles == nil {
			x.Troubles = map[Node]*Tally{}
		}
		t = new(Tally)
		x.Troubles[n] = t
	}
	wasBlamed := t.blames()
	change(t)
	if !wasBlamed && t.blames() {
		x.Blamed = append(x.Blamed, n)
	}
}

func (t *Tally) blames() bool { return t.Failed+t.ConnectionErrors+t.Lost > 0 }

// AddSuccesses counts some successes on the node with a serial.
func (x *Tallies[Node]) AddSuccesses(serial uint32, count int64) {
	found := x.successesOn(serial)
	if found == nil {
		x.successes.Add(serial, uint32(min(count, math.MaxUint32)))
	} else {
		*found = uint32(min(int64(*found)+count, math.MaxUint32))
	}
}

// successesOn returns the count of the node with a serial, or nil if it has none.
func (x *Tallies[Node]) successesOn(serial uint32) *uint32 {
	return x.successes.Find(serial, func(uint32) bool { return true })
}

// Successes returns the successes on each of some nodes.
func (x *Tallies[Node]) Successes(bySerial map[uint32]Node) map[Node]int64 {
	counts := make(map[Node]int64, x.successes.Len())
	for serial, count := range x.successes.All {
		if n, known := bySerial[serial]; known {
			counts[n] = int64(count)
		}
	}
	return counts
}

// Touch reads the memory that AddSuccesses will need, and returns something of it that means nothing.
func (x *Tallies[Node]) Touch(serial uint32) uint32 { return x.successes.Guess(serial) }
