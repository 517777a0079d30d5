package schemas

import (
	"maps"
	"slices"
)

// Leaves returns the full path of every configured leaf queue, sorted.
func (c *Config) Leaves() []string {
	leaves := []string{}
	var walk func(path string, q *Queue)
	walk = func(path string, q *Queue) {
		if !q.IsParent() {
			leaves = append(leaves, path)
		}
		for name, child := range q.Queues {
			walk(path+"."+name, child)
		}
	}
	walk("root", &c.Root)
	slices.Sort(leaves)
	return leaves
}

// PathsByName returns, for each name that a listed queue below root has, the full paths of those that have it, sorted.
func (c *Config) PathsByName() map[string][]string {
	paths := map[string][]string{}
	var walk func(path string, q *Queue)
	walk = func(path string, q *Queue) {
		for name, child := range q.Queues {
			paths[name] = append(paths[name], path+"."+name)
			walk(path+"."+name, child)
		}
	}
	walk("root", &c.Root)
	for _, same := range paths {
		slices.Sort(same)
	}
	return paths
}

// ResourceNames returns every resource that the configuration mentions, sorted.
func (c *Config) ResourceNames() []string {
	names := Resources{}
	addShares := func(shares ...*Share) {
		for _, share := range shares {
			for name := range orZero(share).ByResource {
				names[name] = 0
			}
		}
	}
	var walk func(q *Queue)
	walk = func(q *Queue) {
		if q == nil {
			return
		}
		maps.Copy(names, q.MaximumAllocation)
		maps.Copy(names, q.UserMax)
		addShares(q.Min, q.Max)
		for _, partition := range q.Partitions {
			addShares(partition.Min, partition.Max)
		}
		walk(q.Template)
		for _, child := range q.Queues {
			walk(child)
		}
	}
	walk(&c.Root)
	maps.Copy(names, c.MinimumAllocation)
	maps.Copy(names, c.MaximumAllocation)
	return slices.Sorted(maps.Keys(names))
}
