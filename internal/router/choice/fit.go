package choice

import (
	"iter"
	"slices"

	"example.com/allot/schemas"
)

const (
	// fewKinds is the most kinds whose free room is added up for a choice. Beyond it, the partition's own sums stand in.
	fewKinds = 32
	// maxPoolBytes bounds the answers that one cell keeps.
	maxPoolBytes = 8 << 20
)

// pool is the nodes of a cell that could run a request.
type pool struct {
	obstacle Obstacle
	// size is a container's, as the cell rounds it.
	size      amounts
	partition *partition
	// kinds is nil unless the request suits only a few of the partition's kinds.
	kinds []*kind
}

func (c *cell) forgetPools() { c.pools, c.poolBytes = nil, 0 }

// poolFor remembers its answers until a node comes, goes or changes, so most requests visit no node or kind.
func (c *cell) poolFor(n *need) *pool {
	found := c.pools[string(n.key)]
	if found != nil {
		return found
	}
	found = c.findPool(n)
	if c.pools == nil || c.poolBytes > maxPoolBytes {
		c.pools, c.poolBytes = map[string]*pool{}, 0
	}
	c.pools[string(n.key)] = found
	c.poolBytes += len(n.key) + 256
	return found
}

// findPool tries the request's own partition, and then those that would lend to it.
func (c *cell) findPool(n *need) *pool {
	size := n.size.roundedUp(c.minimumAllocation)
	own := &pool{obstacle: NoNodes, size: size}
	if p := c.partitions[n.Partition]; p != nil {
		own = newSearch(c, n.Partition, n, size).run()
	}
	if own.obstacle == None || !n.mayBorrow() {
		return own
	}
	var lenders []string
	for name, p := range c.partitions {
		if p.lends && name != "" {
			lenders = append(lenders, name)
		}
	}
	slices.Sort(lenders)
	for _, name := range lenders {
		borrowed := newSearch(c, name, n, size).run()
		if borrowed.obstacle == None {
			return borrowed
		}
	}
	return own
}

// search asks whether a partition could run a request, if it were empty.
type search struct {
	*need
	cell      *cell
	name      string
	partition *partition
	size      amounts
	// byRack and byLabels say how finely nodes have to be told apart.
	byRack, byLabels bool
	// furthest is the obstacle of the node that came closest.
	furthest Obstacle
}

// lot is some nodes that a search need not tell apart. Its rack is "" if racks do not matter.
type lot struct {
	kind *kind
	rack string
}

func newSearch(c *cell, name string, n *need, size amounts) *search {
	s := &search{need: n, cell: c, name: name, partition: c.partitions[name], size: size, furthest: NoNodes}
	s.byRack = n.strict || n.Within == schemas.WithinRack
	s.byLabels = s.byRack || len(n.Require) > 0 || n.Within != "" && n.Within != schemas.WithinNode
	return s
}

func (s *search) run() *pool {
	found := &pool{size: s.size, partition: s.partition}
	// The sizes alone rule out most of what cannot run, and there are few of them even if each node has a label of its own.
	if !s.anySize() {
		found.obstacle = s.furthest
		return found
	}
	if s.Within == schemas.WithinRack && !s.anyRack() {
		found.obstacle = NoDomain
		return found
	}
	s.furthest = NoLabels
	if s.strict {
		s.furthest = NoNamedNodes
	}
	avoided := s.avoided()
	inDomain := map[string]int64{}
	fits := false
	for l, nodes := range s.lots() {
		slots := s.slots(l.kind)
		if slots == 0 || !s.hasLabels(l.kind) {
			continue
		}
		s.furthest = max(s.furthest, AllAvoided)
		nodes -= avoided[l]
		if nodes == 0 {
			continue
		}
		fits = fits || s.count(inDomain, l, nodes, slots)
		if len(found.kinds) <= fewKinds && !slices.Contains(found.kinds, l.kind) {
			found.kinds = append(found.kinds, l.kind)
		}
		if fits && len(found.kinds) > fewKinds {
			break
		}
	}
	if !fits {
		found.obstacle = s.furthest
	}
	all := len(s.partition.sizes)
	if s.byLabels {
		all = len(s.partition.kinds)
	}
	if len(found.kinds) > fewKinds || len(found.kinds) == all {
		found.kinds = nil
	}
	return found
}

func (s *search) anySize() bool {
	for _, k := range s.partition.sizes {
		if s.slots(k) > 0 {
			return true
		}
		s.furthest = max(s.furthest, TooLarge)
		if s.size.times(k.room) > 0 {
			s.furthest = NoSharedGPUs
		}
	}
	return false
}

// anyRack is a quick test of whether a rack has enough nodes for the gang, if all were of the best size.
func (s *search) anyRack() bool {
	var most int64
	for _, k := range s.partition.sizes {
		most = max(most, s.slots(k))
	}
	for rack, nodes := range s.partition.inRack {
		if rack != "" && nodes*min(most, s.together) >= s.together {
			return true
		}
	}
	return false
}

// count adds some nodes to their domain, and reports whether that now has room for all that starts together.
func (s *search) count(inDomain map[string]int64, l lot, nodes, slots int64) bool {
	s.furthest = NoDomain
	var domain string
	switch s.Within {
	case "":
		s.furthest = GangTooLarge
	case schemas.WithinNode:
		return slots >= s.together
	case schemas.WithinRack:
		domain = l.rack
	default:
		domain = l.kind.labels[s.Within]
	}
	if s.Within != "" && domain == "" {
		return false
	}
	inDomain[domain] += nodes * min(slots, s.together)
	return inDomain[domain] >= s.together
}

// slots returns how many containers fit on one empty node. A fraction of a GPU has to fit on one device.
func (s *search) slots(k *kind) int64 {
	slots := s.size.times(k.room)
	fraction := s.size.of(schemas.GPU) % schemas.MilliPerGPU
	switch {
	case fraction == 0:
		return slots
	case !k.namesGPUs:
		return 0
	}
	return min(slots, k.capacity[schemas.GPU]*(schemas.MilliPerGPU/fraction))
}

func (s *search) hasLabels(k *kind) bool {
	for key, values := range s.Require {
		value, has := k.labels[key]
		if !has || !slices.Contains(values, value) {
			return false
		}
	}
	return true
}

func (s *search) lotOf(n *node) lot {
	switch {
	case s.byRack:
		return lot{n.kind, n.rack}
	case s.byLabels:
		return lot{kind: n.kind}
	}
	return lot{kind: n.size}
}

// named yields the partition's nodes that are in a list, each once.
func (s *search) named(names []string) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, name := range distinct(names) {
			n := s.cell.nodes[name]
			if n != nil && n.partition == s.name && !yield(n) {
				return
			}
		}
	}
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// avoided counts the nodes of avoid_nodes in each lot that lots yields.
func (s *search) avoided() map[lot]int64 {
	if len(s.AvoidNodes) == 0 {
		return nil
	}
	avoided := map[lot]int64{}
	for n := range s.named(s.AvoidNodes) {
		if !s.strict || slices.Contains(s.Nodes, n.name) || slices.Contains(s.Racks, n.rack) {
			avoided[s.lotOf(n)]++
		}
	}
	return avoided
}

// lots yields each lot that may suit the request, with its number of nodes. Their order decides nothing.
func (s *search) lots() iter.Seq2[lot, int64] {
	switch {
	case s.strict:
		return s.namedLots
	case s.byRack:
		return s.rackLots
	case len(s.Require) > 0:
		return s.labelledLots
	}
	kinds := s.partition.sizes
	if s.byLabels {
		kinds = s.partition.kinds
	}
	return func(yield func(lot, int64) bool) {
		for _, k := range kinds {
			if !yield(lot{kind: k}, k.nodes) {
				return
			}
		}
	}
}

func (s *search) namedLots(yield func(lot, int64) bool) {
	outsideRacks := map[lot]int64{}
	for n := range s.named(s.Nodes) {
		if !slices.Contains(s.Racks, n.rack) {
			outsideRacks[s.lotOf(n)]++
		}
	}
	for l, nodes := range outsideRacks {
		if !yield(l, nodes) {
			return
		}
	}
	for _, rack := range distinct(s.Racks) {
		if !s.yieldRack(rack, yield) {
			return
		}
	}
}

func (s *search) rackLots(yield func(lot, int64) bool) {
	for rack := range s.partition.byRack {
		if !s.yieldRack(rack, yield) {
			return
		}
	}
}

func (s *search) yieldRack(rack string, yield func(lot, int64) bool) bool {
	for k, nodes := range s.partition.byRack[rack] {
		if !yield(lot{k, rack}, nodes) {
			return false
		}
	}
	return true
}

// labelledLots visits only the kinds that have the rarest of the required labels.
func (s *search) labelledLots(yield func(lot, int64) bool) {
	rarest, fewest := "", -1
	for key, values := range s.Require {
		kinds := 0
		for _, value := range values {
			kinds += len(s.partition.byLabel[label{key, value}])
		}
		if fewest < 0 || kinds < fewest {
			rarest, fewest = key, kinds
		}
	}
	for _, value := range distinct(s.Require[rarest]) {
		for k := range s.partition.byLabel[label{rarest, value}] {
			if !yield(lot{kind: k}, k.nodes) {
				return
			}
		}
	}
}
