package choice

import (
	"slices"
	"strings"

	"example.com/allot/internal/grants"
	"example.com/allot/schemas"
)

const root = "root"

// admit returns the path of the request's leaf in this cell, and what the cell's configuration has against it.
// The path is "" if rollups cannot tell. What they cannot tell is left for the cell to answer.
func (c *cell) admit(n *need) (leaf string, _ Obstacle) {
	allowed, configured := c.sources[n.source]
	switch {
	case n.source == "":
	case !configured:
		return "", UnknownSource
	case !grants.SpeaksFor(allowed, n.User):
		return "", SourceForbidden
	}
	leaf, nearest := c.leafFor(n)
	switch {
	case nearest == nil:
		return "", Unheard
	case leaf == "":
		// A mapping gives the queue, so only the limits of root are sure to hold.
	case nearest.path == leaf && !nearest.leaf, nearest.path != leaf && !nearest.creates:
		return "", UnknownQueue
	case n.source != "" && !grants.MayUse(allowed, leaf):
		return "", SourceForbidden
	}
	return leaf, c.checkLimits(n, nearest)
}

// leafFor returns the path that a request would get, and the nearest queue that exists on the way to it.
func (c *cell) leafFor(n *need) (leaf string, nearest *queue) {
	// Every queue has a rollup in the default partition.
	p := c.partitions[""]
	if p == nil || p.queues[root] == nil {
		return "", nil
	}
	if q := p.queues[n.queue]; q != nil && (!c.mappings || n.Queue != "") {
		return n.queue, q
	}
	if n.Queue == "" && c.mappings {
		return "", p.queues[root]
	}
	leaf = n.queue
	first, _, _ := strings.Cut(leaf, ".")
	if !p.queues[root].creates && p.queues[first] == nil && !strings.HasPrefix(n.Queue, "root.") {
		if named := c.pathsNamed(first); len(named) == 1 {
			leaf = named[0] + leaf[len(first):]
		}
	}
	nearest = p.nearest(leaf)
	if c.mappings && nearest.path != leaf && !nearest.creates {
		return "", p.queues[root]
	}
	return leaf, nearest
}

// nearest returns the queue at a path, or else the closest one above it. It is nil if there is not even root.
func (p *partition) nearest(path string) *queue {
	for path != root && p.queues[path] == nil {
		path = parentOf(path)
	}
	return p.queues[path]
}

func parentOf(path string) string {
	dot := strings.LastIndexByte(path, '.')
	if dot < 0 {
		return root
	}
	return path[:dot]
}

func (c *cell) pathsNamed(name string) []string {
	if c.shortNames == nil {
		c.shortNames = map[string][]string{}
		for path := range c.partitions[""].queues {
			last := path[strings.LastIndexByte(path, '.')+1:]
			c.shortNames[last] = append(c.shortNames[last], path)
		}
	}
	return c.shortNames[name]
}

// checkLimits takes the request's leaf or a queue above it. A queue's rollup includes the limits that it inherits.
func (c *cell) checkLimits(n *need, q *queue) Obstacle {
	size := n.size
	if len(c.minimumAllocation) > 0 {
		size = c.poolFor(n).size
	}
	var most schemas.Resources
	if p := c.partitions[n.Partition]; p != nil && p.nearest(q.path) != nil {
		most = p.nearest(q.path).most
	}
	switch {
	case q.state == schemas.QueueStopped:
		return QueueStopped
	case n.Partition != "" && q.restricted && !slices.Contains(q.partitions, n.Partition):
		return PartitionForbidden
	case size.exceeds(1, q.maximumAllocation):
		return AboveMaximumAllocation
	case size.exceeds(n.together, most):
		return AboveQueueMax
	case q.leaf && size.exceeds(n.together, q.userMax):
		return AboveUserMax
	case q.leaf && q.maxRunSeconds > 0 && n.MaxRunSeconds > q.maxRunSeconds:
		return AboveMaxRun
	case q.state == schemas.QueuePaused:
		return QueuePaused
	}
	return None
}
