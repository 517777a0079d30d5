package choice

import (
	"fmt"
	"maps"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// A fact is one thing that a cell could run, or that it no longer could. Only facts change what is stored.
// Each is written as its tag, its cell's name and its fields. A layout never changes: a new one takes a new tag.
type fact interface {
	tag() tag
	code(*wire.Codec)
	apply(*cell)
}

type tag uint8

const (
	tagCellGone tag = iota + 1
	tagSettings
	tagPartition
	tagQueue
	tagNode
)

func newFact(t tag) fact {
	switch t {
	case tagCellGone:
		return &cellGone{}
	case tagSettings:
		return &settings{}
	case tagPartition:
		return &partitionFact{}
	case tagQueue:
		return &queueFact{}
	case tagNode:
		return &nodeFact{}
	}
	return nil
}

// learn stores a fact, and applies it.
func (c *Chooser) learn(cell string, f fact) {
	c.changes = appendFact(c.changes, cell, f)
	c.apply(cell, f)
}

func appendFact(data []byte, cell string, f fact) []byte {
	w, t := &wire.Codec{Data: data}, f.tag()
	wire.Int(w, &t)
	wire.String(w, &cell)
	f.code(w)
	return w.Data
}

func (c *Chooser) apply(name string, f fact) {
	if c.cells[name] == nil {
		c.cells[name] = newCell()
	}
	f.apply(c.cells[name])
	if f.tag() == tagCellGone {
		delete(c.cells, name)
	}
}

// Changes returns what has changed in what the cells could run since the last call, or nil. It is in force already.
func (c *Chooser) Changes() []byte {
	changes := c.changes
	c.changes = nil
	return changes
}

// Apply takes what Changes gave another Chooser, or one part of its Snapshot.
func (c *Chooser) Apply(changes []byte) error {
	w := &wire.Codec{Data: changes, Reading: true}
	for len(w.Data) > 0 {
		var t tag
		var cell string
		wire.Int(w, &t)
		wire.String(w, &cell)
		f := newFact(t)
		if f == nil {
			return fmt.Errorf("what a cell could run: record %d is unknown, and may be from a newer version", t)
		}
		f.code(w)
		if w.Err != nil {
			return fmt.Errorf("what cell %q could run: %w", cell, w.Err)
		}
		c.apply(cell, f)
	}
	return nil
}

// Snapshot returns all that is stored, in parts of about so many bytes.
func (c *Chooser) Snapshot(size int) (parts [][]byte) {
	var part []byte
	for _, name := range slices.Sorted(maps.Keys(c.cells)) {
		c.cells[name].eachFact(func(f fact) {
			part = appendFact(part, name, f)
			if len(part) >= size {
				parts, part = append(parts, part), nil
			}
		})
	}
	if len(part) > 0 {
		parts = append(parts, part)
	}
	return parts
}

func (c *cell) eachFact(do func(fact)) {
	do(&c.settings)
	for _, name := range slices.Sorted(maps.Keys(c.partitions)) {
		p := c.partitions[name]
		do(&partitionFact{name: name, lends: p.lends})
		for _, path := range slices.Sorted(maps.Keys(p.queues)) {
			do(&p.queues[path].queueFact)
		}
	}
	for _, n := range c.nodeList {
		do(&n.nodeFact)
	}
}

// cellGone says that all facts about a cell are void.
type cellGone struct{}

func (*cellGone) tag() tag         { return tagCellGone }
func (*cellGone) code(*wire.Codec) {}
func (*cellGone) apply(*cell)      {}

// settings is what a cell's configuration says of all its partitions.
type settings struct {
	// since is when the cell began. A later one means that it was made anew.
	since             schemas.Time
	sources           map[string]schemas.Source
	minimumAllocation schemas.Resources
	// mappings is set if a request may get another queue than it names.
	mappings bool
}

func (*settings) tag() tag { return tagSettings }

func (s *settings) code(w *wire.Codec) {
	wire.Int(w, &s.since)
	wire.Map(w, &s.sources, func(w *wire.Codec, source *schemas.Source) {
		wire.Strings(w, &source.Queues)
		wire.Strings(w, &source.Users)
	})
	wire.Map(w, &s.minimumAllocation, wire.Int)
	wire.Bool(w, &s.mappings)
}

func (s *settings) apply(c *cell) {
	c.settings = *s
	c.forgetPools()
}

type partitionFact struct {
	name        string
	gone, lends bool
}

func (*partitionFact) tag() tag { return tagPartition }

func (f *partitionFact) code(w *wire.Codec) {
	wire.String(w, &f.name)
	wire.Bool(w, &f.gone)
	wire.Bool(w, &f.lends)
}

func (f *partitionFact) apply(c *cell) {
	c.partition(f.name).lends = f.lends
	if f.gone {
		c.removePartition(f.name)
	}
	c.forgetPools()
}

// queueFact is what a queue allows, as its rollup in one partition says.
type queueFact struct {
	partition string
	// path is without "root.".
	path                string
	gone, leaf, creates bool
	state               schemas.QueueState
	// partitions has those that it may use besides the default one, if restricted is set.
	restricted bool
	partitions []string
	// most has the resources in which its max is below the partition's capacity.
	most, maximumAllocation, userMax schemas.Resources
	maxRunSeconds                    int64
}

func (*queueFact) tag() tag { return tagQueue }

func (f *queueFact) code(w *wire.Codec) {
	wire.String(w, &f.partition)
	wire.String(w, &f.path)
	wire.Bool(w, &f.gone)
	wire.Bool(w, &f.leaf)
	wire.Bool(w, &f.creates)
	wire.String(w, &f.state)
	wire.Bool(w, &f.restricted)
	wire.Strings(w, &f.partitions)
	wire.Map(w, &f.most, wire.Int)
	wire.Map(w, &f.maximumAllocation, wire.Int)
	wire.Map(w, &f.userMax, wire.Int)
	wire.Int(w, &f.maxRunSeconds)
}

func (f *queueFact) equals(other *queueFact) bool {
	return f.leaf == other.leaf && f.creates == other.creates && f.state == other.state && f.maxRunSeconds == other.maxRunSeconds &&
		f.restricted == other.restricted && slices.Equal(f.partitions, other.partitions) &&
		maps.Equal(f.most, other.most) && maps.Equal(f.maximumAllocation, other.maximumAllocation) && maps.Equal(f.userMax, other.userMax)
}

func (f *queueFact) apply(c *cell) {
	p := c.partition(f.partition)
	switch q := p.queues[f.path]; {
	case f.gone:
		p.stopWaiting(q)
		delete(p.queues, f.path)
	case q == nil:
		p.queues[f.path] = &queue{queueFact: *f}
	default:
		q.queueFact = *f
	}
	c.shortNames = nil
}

// nodeFact is a node that takes work, or will again by itself.
type nodeFact struct {
	name            string
	gone            bool
	partition, rack string
	traits
}

// traits are what the nodes of one kind have in common.
type traits struct {
	capacity schemas.Resources
	// namesGPUs is set if its GPUs can be shared.
	namesGPUs bool
	labels    map[string]string
}

func (*nodeFact) tag() tag { return tagNode }

func (f *nodeFact) code(w *wire.Codec) {
	wire.String(w, &f.name)
	wire.Bool(w, &f.gone)
	wire.String(w, &f.partition)
	wire.String(w, &f.rack)
	f.traits.code(w)
}

func (t *traits) code(w *wire.Codec) {
	wire.Map(w, &t.capacity, wire.Int)
	wire.Bool(w, &t.namesGPUs)
	wire.Map(w, &t.labels, wire.String)
}

func (f *nodeFact) equals(other *nodeFact) bool {
	return f.partition == other.partition && f.rack == other.rack && f.namesGPUs == other.namesGPUs &&
		maps.Equal(f.capacity, other.capacity) && maps.Equal(f.labels, other.labels)
}

func (f *nodeFact) apply(c *cell) {
	c.removeNode(f.name)
	if !f.gone {
		c.addNode(f)
	}
	c.forgetPools()
}
