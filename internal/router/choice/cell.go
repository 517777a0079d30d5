package choice

import (
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// cell is all that is known of one.
type cell struct {
	settings
	partitions map[string]*partition
	nodes      map[string]*node
	// nodeList has the same nodes in an order that follows from the facts alone, so that a snapshot need not sort them.
	nodeList []*node

	// pools has the answers of poolFor by a need's key, and poolBytes is about their size.
	pools     map[string]*pool
	poolBytes int
	// shortNames has the paths of the queues by their last name. It is nil until it is needed.
	shortNames map[string][]string
}

// partition has its nodes in kinds, so that a question about them costs as much as there are kinds.
type partition struct {
	lends  bool
	queues map[string]*queue
	// Each node is in one of sizes, whatever its labels, and in one of kinds. Both are by key.
	sizes, kinds map[string]*kind
	byLabel      map[label]map[*kind]bool
	// byRack counts the nodes of each kind, and inRack all of them.
	byRack map[string]map[*kind]int64
	inRack map[string]int64
	partitionLoad
}

type label struct{ key, value string }

type queue struct {
	queueFact
	queueLoad
}

// kind stands for the nodes of a partition that have the same traits.
type kind struct {
	traits
	key   string
	room  amounts
	nodes int64
	// taken is the room on those nodes that is used, or out of use.
	taken amounts
}

type node struct {
	nodeFact
	size, kind *kind
	position   int
	// These two are from its latest rollup, and are not stored.
	taken  amounts
	seenAt schemas.Time
}

func newCell() *cell {
	return &cell{partitions: map[string]*partition{}, nodes: map[string]*node{}}
}

// findPartition takes a cell that may be nil.
func (c *cell) findPartition(name string) *partition {
	if c == nil {
		return nil
	}
	return c.partitions[name]
}

func (c *cell) partition(name string) *partition {
	if c.partitions[name] == nil {
		c.partitions[name] = &partition{
			queues: map[string]*queue{}, sizes: map[string]*kind{}, kinds: map[string]*kind{},
			byLabel: map[label]map[*kind]bool{}, byRack: map[string]map[*kind]int64{}, inRack: map[string]int64{},
		}
		c.partitions[name].unlisted.weight = schemas.One
	}
	return c.partitions[name]
}

func (c *cell) removePartition(name string) {
	if len(c.partitions[name].kinds) > 0 {
		for _, n := range slices.Clone(c.nodeList) {
			if n.partition == name {
				c.removeNode(n.name)
			}
		}
	}
	delete(c.partitions, name)
}

func (c *cell) addNode(f *nodeFact) {
	p := c.partition(f.partition)
	n := &node{nodeFact: *f, position: len(c.nodeList)}
	n.size = join(p.sizes, traits{capacity: f.capacity, namesGPUs: f.namesGPUs})
	n.kind = join(p.kinds, f.traits)
	// The nodes of a kind share its maps.
	n.traits = n.kind.traits
	c.nodes[n.name], c.nodeList = n, append(c.nodeList, n)

	if p.byRack[n.rack] == nil {
		p.byRack[n.rack] = map[*kind]int64{}
	}
	p.byRack[n.rack][n.kind]++
	p.inRack[n.rack]++
	if n.kind.nodes > 1 {
		return
	}
	for key, value := range n.labels {
		l := label{key, value}
		if p.byLabel[l] == nil {
			p.byLabel[l] = map[*kind]bool{}
		}
		p.byLabel[l][n.kind] = true
	}
}

func join(kinds map[string]*kind, t traits) *kind {
	w := &wire.Codec{}
	t.code(w)
	k := kinds[string(w.Data)]
	if k == nil {
		k = &kind{traits: t, key: string(w.Data), room: amountsOf(t.capacity)}
		kinds[k.key] = k
	}
	k.nodes++
	return k
}

func leave(kinds map[string]*kind, k *kind) {
	k.nodes--
	if k.nodes == 0 {
		delete(kinds, k.key)
	}
}

func (c *cell) removeNode(name string) {
	n := c.nodes[name]
	if n == nil {
		return
	}
	last := c.nodeList[len(c.nodeList)-1]
	last.position, c.nodeList[n.position] = n.position, last
	c.nodeList = c.nodeList[:len(c.nodeList)-1]
	delete(c.nodes, name)

	p := c.partitions[n.partition]
	n.countTaken(-1)
	leave(p.sizes, n.size)
	leave(p.kinds, n.kind)
	p.inRack[n.rack]--
	if p.inRack[n.rack] == 0 {
		delete(p.inRack, n.rack)
	}
	p.byRack[n.rack][n.kind]--
	if p.byRack[n.rack][n.kind] == 0 {
		removeFrom(p.byRack, n.rack, n.kind)
	}
	if n.kind.nodes > 0 {
		return
	}
	for key, value := range n.labels {
		removeFrom(p.byLabel, label{key, value}, n.kind)
	}
}

func removeFrom[K comparable, V any](index map[K]map[*kind]V, key K, k *kind) {
	delete(index[key], k)
	if len(index[key]) == 0 {
		delete(index, key)
	}
}

func (n *node) observe(r *schemas.NodeRollup) {
	n.seenAt = r.Time
	n.countTaken(-1)
	if r.State == schemas.NodeReady {
		n.taken.set(r.Used)
	} else {
		n.taken.set(r.Capacity)
	}
	n.countTaken(1)
}

func (n *node) countTaken(sign int64) {
	n.size.taken.add(n.taken, sign)
	n.kind.taken.add(n.taken, sign)
}
