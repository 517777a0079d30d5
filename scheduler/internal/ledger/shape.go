package ledger

import (
	"slices"

	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
)

// Shape is the size and the labels that some requests of one partition have in common.
// Once one of them has found no room, a search can pass over them all.
type Shape struct {
	// Size is one container, and Total is all that start at once.
	Size, Total resource.Vector
	terms.Shape
	// Slot numbers the shape in its partition, so that a set of shapes fits in one word.
	Slot int
	ID   ShapeID
	// Latest is only for explanations, and is not stored.
	Latest    history.History
	Partition *Partition

	key         []byte
	requests    int
	labelValues int
}

const (
	// SharedSlot is the Slot of all the shapes that came while those below it were taken.
	SharedSlot = 62
	// noSlot is that of a shape which names a resource that the cluster lacks.
	noSlot = -1
)

type shapeTable struct {
	shapesByKey map[string]*Shape
	// Slots has the shapes that have a slot of their own.
	Slots [SharedSlot]*Shape
	// LargestShared is at least the Total of every shape with the SharedSlot.
	LargestShared resource.Vector
}

// Sized is false while the shape names a resource that the cluster lacks.
func (sh *Shape) Sized() bool { return sh.Slot != noSlot }

// Together is how many containers start at once.
func (sh *Shape) Together() int { return max(sh.Members, 1) }

// Shape returns a request's shape.
func (l *Ledger) Shape(r *Request) *Shape { return l.shapes.Get(r.shape) }

// ShapeByID returns a shape, which may have been dropped in this round.
func (l *Ledger) ShapeByID(id ShapeID) *Shape { return l.shapes.Get(id) }

// useShape returns the partition's shape with a key, and counts one more request for it. It panics if the key is damaged.
func (l *Ledger) useShape(p *Partition, key []byte) *Shape {
	sh := p.shapesByKey[string(key)]
	if sh == nil {
		sh = l.addShape(p, key)
	}
	sh.requests++
	return sh
}

func (l *Ledger) addShape(p *Partition, key []byte) *Shape {
	parsed, err := terms.ParseShape(key)
	if err != nil {
		panic(err)
	}
	sh := &Shape{Shape: parsed, ID: l.shapes.Next(), Slot: noSlot, Partition: p, key: slices.Clone(key)}
	for _, label := range sh.Require {
		sh.labelValues += len(label.Values)
	}
	l.shapes.Put(sh.ID, sh)
	p.shapesByKey[string(key)] = sh
	l.resolveShape(sh)
	return sh
}

// resolveShape gives a shape its size, and a slot once the cluster has all its resources.
func (l *Ledger) resolveShape(sh *Shape) {
	sh.Size, sh.Total = l.Names.Vector(sh.Resources), resource.Vector{}
	sh.Total.Add(sh.Size, sh.Together())
	if len(l.Names.Unknown(sh.Resources)) > 0 {
		return
	}
	p := sh.Partition
	sh.Slot = slices.Index(p.Slots[:], nil)
	if sh.Slot < 0 {
		sh.Slot = slices.IndexFunc(p.Slots[:], func(old *Shape) bool { return old.requests == 0 })
	}
	if sh.Slot < 0 {
		sh.Slot = SharedSlot
		p.LargestShared = p.LargestShared.Max(sh.Total)
		return
	}
	if old := p.Slots[sh.Slot]; old != nil {
		l.dropShape(old)
	}
	p.Slots[sh.Slot] = sh
	l.note(ShapeSlotted, int32(sh.ID))
}

// releaseShape keeps a shape that has a slot of its own until the slot is needed, since it will likely come again.
func (l *Ledger) releaseShape(sh *Shape) {
	sh.requests--
	if sh.requests == 0 && (sh.Slot == noSlot || sh.Slot == SharedSlot) {
		l.dropShape(sh)
	}
}

func (l *Ledger) dropShape(sh *Shape) {
	delete(sh.Partition.shapesByKey, string(sh.key))
	l.shapes.Retire(sh.ID)
}
