package sim

import "example.com/allot/schemas"

// pool follows how much of some nodes is allocated: the whole cluster's, a partition's or a cell's.
type pool struct {
	// These two count GPUs in thousandths.
	capacity, held schemas.Resources
	used           map[string]*meter
}

func newPool() *pool {
	return &pool{capacity: schemas.Resources{}, held: schemas.Resources{}, used: map[string]*meter{}}
}

func (p *pool) addNode(capacity schemas.Resources) {
	for resource, amount := range capacity.InMilli() {
		p.capacity[resource] += amount
		if amount > 0 && p.used[resource] == nil {
			p.used[resource] = &meter{}
		}
	}
}

func (p *pool) hold(at schemas.Time, resource string, change int64) {
	p.held[resource] += change
	p.used[resource].set(at, float64(p.held[resource])/float64(p.capacity[resource]))
}

func (p *pool) close(end schemas.Time) map[string]Utilisation {
	all := map[string]Utilisation{}
	for resource, meter := range p.used {
		used := meter.close(end)
		all[resource] = Utilisation{used.mean, used.peak, used}
	}
	return all
}

// poolsByNode gives each node the pool of its cell. It returns nil for a single cluster.
func poolsByNode(cells []*cell) map[string]*pool {
	if len(cells) == 1 {
		return nil
	}
	pools := map[string]*pool{}
	for _, c := range cells {
		whole := newPool()
		for _, node := range c.nodes {
			whole.addNode(node.Capacity)
			pools[node.Node] = whole
		}
	}
	return pools
}
