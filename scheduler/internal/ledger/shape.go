package ledger

import (
	"slices"

	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// Shape is the size and the labels that some requests of one partition have in common.
// Once one of them has found no room, a search can pass over them all.
type Shape struct {
	// Size is one container, and Total is all that start at once.
	Size, Total resource.Vector
	terms.Shape
	// Bit numbers the shape in its partition, so that a set of shapes fits in one word.
	Bit int
	ID  ShapeID
	// Latest is only for explanations, and is not stored.
	Latest    history.History
	Partition *Partition

	key         []byte
	requests    int
	labelValues int
}

const (
	// SharedBit is the Bit of all the shapes that came while those below it were taken.
	SharedBit = 62
	// noBit is that of a shape which names a resource that the cluster lacks.
	noBit = -1
)

type shapeTable struct {
	shapesByKey map[string]*Shape
	// ShapesByBit has the shapes that have a bit of their own.
	ShapesByBit [SharedBit]*Shape
	// LargestShared is at least the Total of every shape with the SharedBit.
	LargestShared resource.Vector
}

// Sized is false while the shape names a resource that the cluster lacks.
func (sh *Shape) Sized() bool { return sh.Bit != noBit }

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
	sh := &Shape{Shape: parsed, ID: l.shapes.Next(), Bit: noBit, Partition: p, key: slices.Clone(key)}
	for _, label := range sh.Require {
		sh.labelValues += len(label.Values)
	}
	l.shapes.Put(sh.ID, sh)
	p.shapesByKey[string(key)] = sh
	l.resolveShape(sh)
	if !l.HasFractions && l.Names.Fraction(sh.Resources)%schemas.MilliPerGPU != 0 {
		l.beginFractions()
	}
	return sh
}

// resolveShape gives a shape its size, and a bit once the cluster has all its resources.
func (l *Ledger) resolveShape(sh *Shape) {
	sh.Size, sh.Total = l.Names.Size(sh.Resources), resource.Vector{}
	sh.Total.Add(sh.Size, sh.Together())
	if len(l.Names.Lacking(sh.Resources)) > 0 {
		return
	}
	p := sh.Partition
	sh.Bit = slices.Index(p.ShapesByBit[:], nil)
	if sh.Bit < 0 {
		sh.Bit = slices.IndexFunc(p.ShapesByBit[:], func(old *Shape) bool { return old.requests == 0 })
	}
	if sh.Bit < 0 {
		sh.Bit = SharedBit
		p.LargestShared = p.LargestShared.Max(sh.Total)
		return
	}
	if old := p.ShapesByBit[sh.Bit]; old != nil {
		l.dropShape(old)
	}
	p.ShapesByBit[sh.Bit] = sh
	l.note(ShapeNumbered, int32(sh.ID))
}

// releaseShape keeps a shape that has a bit of its own until the bit is needed, since it will likely come again.
func (l *Ledger) releaseShape(sh *Shape) {
	sh.requests--
	if sh.requests == 0 && (sh.Bit == noBit || sh.Bit == SharedBit) {
		l.dropShape(sh)
	}
}

func (l *Ledger) dropShape(sh *Shape) {
	delete(sh.Partition.shapesByKey, string(sh.key))
	l.shapes.Retire(sh.ID)
}
