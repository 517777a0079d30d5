package choice

import (
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// Observe takes a cell's rollup, which has just arrived. It keeps the rollup's maps, so nothing may change them.
func (c *Chooser) Observe(now schemas.Time, cell string, rollup schemas.Rollup) {
	switch r := rollup.(type) {
	case *schemas.ClusterRollup:
		c.observeCluster(now, cell, r)
	case *schemas.QueueRollup:
		c.observeQueue(now, cell, r)
	case *schemas.NodeRollup:
		c.observeNode(cell, r)
	}
}

// KnowsNodes reports whether a cell's rollups have described as many nodes as they count as ready. The count may come first.
func (c *Chooser) KnowsNodes(cell string) bool {
	known := c.cells[cell]
	if known == nil {
		return false
	}
	var ready int64
	for _, p := range known.partitions {
		ready += p.readyNodes
	}
	return int64(len(known.nodes)) >= ready
}

// Forget drops all that is known of a cell.
func (c *Chooser) Forget(cell string) {
	if c.cells[cell] != nil {
		c.learn(cell, &cellGone{})
	}
}

func (c *Chooser) observeCluster(now schemas.Time, name string, r *schemas.ClusterRollup) {
	if r.Settings != nil {
		c.observeSettings(name, r)
	}
	p := c.cells[name].findPartition(r.Partition)
	if r.Final {
		if p != nil {
			c.learn(name, &partitionFact{name: r.Partition, gone: true})
		}
		return
	}
	if p == nil || p.lends != r.Lends {
		c.learn(name, &partitionFact{name: r.Partition, lends: r.Lends})
	}
	c.cells[name].partitions[r.Partition].observe(now, r)
}

func (c *Chooser) observeSettings(name string, r *schemas.ClusterRollup) {
	next := &settings{since: r.Since, sources: r.Settings.Sources, minimumAllocation: r.Settings.MinimumAllocation, mappings: r.Settings.Mappings}
	known := c.cells[name]
	if known != nil && known.equals(next) {
		return
	}
	if known != nil && known.since != 0 && known.since < next.since {
		c.dropOlder(name, next.since)
	}
	c.learn(name, next)
}

// dropOlder is for a cell that was made anew, and so sends no last rollups for the queues and nodes that it had before.
func (c *Chooser) dropOlder(name string, since schemas.Time) {
	var gone []fact
	known := c.cells[name]
	known.eachFact(func(f fact) {
		switch f := f.(type) {
		case *queueFact:
			gone = append(gone, &queueFact{partition: f.partition, path: f.path, gone: true})
		case *nodeFact:
			// A node's rollup may overtake the cluster's.
			if known.nodes[f.name].seenAt < since {
				gone = append(gone, &nodeFact{name: f.name, gone: true})
			}
		}
	})
	for _, f := range gone {
		c.learn(name, f)
	}
}

func (s *settings) equals(other *settings) bool {
	same := func(a, b schemas.Source) bool {
		return slices.Equal(a.Queues, b.Queues) && slices.Equal(a.Users, b.Users)
	}
	return s.since == other.since && s.mappings == other.mappings &&
		maps.Equal(s.minimumAllocation, other.minimumAllocation) && maps.EqualFunc(s.sources, other.sources, same)
}

func (c *Chooser) observeQueue(now schemas.Time, name string, r *schemas.QueueRollup) {
	p := c.cells[name].findPartition(r.Partition)
	if p == nil {
		return
	}
	path := shortPath(r.Name)
	q := p.queues[path]
	if r.Final {
		if q != nil {
			c.learn(name, &queueFact{partition: r.Partition, path: path, gone: true})
		}
		return
	}
	next := queueFact{
		partition: r.Partition, path: path, leaf: r.Leaf, creates: r.CreateQueues, state: r.State,
		restricted: r.Partitions != nil, partitions: r.Partitions,
		most: below(r.MaxShare, p.capacity), maximumAllocation: r.MaximumAllocation, userMax: r.UserMax, maxRunSeconds: r.MaxRunSeconds,
	}
	if q == nil || !q.equals(&next) {
		c.learn(name, new(next))
	}
	p.observeQueue(now, p.queues[path], r)
}

// below returns the part of a queue's max that limits it. In the other resources its rollup gives the partition's capacity.
func below(most schemas.Resources, capacity amounts) (limits schemas.Resources) {
	limit := func(name string) {
		if limits == nil {
			limits = schemas.Resources{}
		}
		limits[name] = most[name]
	}
	for _, whole := range capacity {
		switch {
		case whole.name != schemas.GPU && most[whole.name] < whole.value:
			limit(whole.name)
		case whole.name == schemas.GPU && most[schemas.GPU]*schemas.MilliPerGPU+most[schemas.GPUMilli] < whole.value:
			limit(schemas.GPU)
			limit(schemas.GPUMilli)
		}
	}
	return limits
}

func (c *Chooser) observeNode(name string, r *schemas.NodeRollup) {
	var n *node
	if known := c.cells[name]; known != nil {
		n = known.nodes[r.Name]
	}
	// A silent or faulty node is likely to come back, so it still counts for what the cell could run, but has no room.
	if r.Final || r.State == schemas.NodeLost || r.State == schemas.NodeDraining {
		if n != nil {
			c.learn(name, &nodeFact{name: r.Name, gone: true})
		}
		return
	}
	next := nodeFact{name: r.Name, partition: r.Partition, rack: r.Rack}
	next.traits = traits{capacity: r.Capacity, namesGPUs: slices.Contains(r.NamedDevices, schemas.GPU), labels: r.Labels}
	if n == nil || !n.equals(&next) {
		c.learn(name, new(next))
	}
	c.cells[name].nodes[r.Name].observe(r)
}
