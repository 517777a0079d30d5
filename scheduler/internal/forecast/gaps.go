package forecast

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// gap is the room that is free on a reserved node, and the time before which one of its holders cannot start.
type gap struct {
	node  ledger.NodeID
	free  resource.Vector
	until schemas.Time
}

// BackfillWindow returns how long a container may run at most, if it is to use any reserved room in a partition.
func (f *Forecast) BackfillWindow(p *ledger.Partition) schemas.Duration {
	if len(p.Holders) == 0 {
		return 0
	}
	latest := Unknown
	if gaps := f.gapsIn(p); len(gaps) > 0 {
		latest = gaps[0].until
	}
	return schemas.Duration(latest - f.l.Now)
}

// BackfillWindowFor is BackfillWindow for only the nodes that may have a size free.
func (f *Forecast) BackfillWindowFor(p *ledger.Partition, size resource.Vector) schemas.Duration {
	gaps := f.gapsIn(p)
	for i := range gaps {
		if size.Fits(gaps[i].free) {
			return schemas.Duration(gaps[i].until - f.l.Now)
		}
	}
	return schemas.Duration(Unknown - f.l.Now)
}

// gapsIn returns a partition's gaps, the latest first.
func (f *Forecast) gapsIn(of *ledger.Partition) []gap {
	f.CatchUp()
	p := f.partitions.At(of.ID)
	if p.version == f.version {
		return p.gaps
	}
	if p.version < f.movedFrom {
		f.gatherGaps(p, of)
	} else {
		f.mendGaps(p, of)
	}
	p.version, p.followed = f.version, len(f.moved)
	return p.gaps
}

func (f *Forecast) gatherGaps(p *partition, of *ledger.Partition) {
	p.gaps = p.gaps[:0]
	for _, r := range of.Holders {
		for _, res := range f.l.Reservations(r) {
			if g, open := f.gapOf(res, of); open {
				p.gaps = append(p.gaps, g)
			}
		}
	}
	slices.SortFunc(p.gaps, latestFirst)
}

// mendGaps works out again the gaps of the nodes that have moved, and of the gangs that have reserved those.
func (f *Forecast) mendGaps(p *partition, of *ledger.Partition) {
	nodes := f.outdated[:0]
	outdate := func(id ledger.NodeID) {
		if !f.isOutdated.Has(id) {
			f.isOutdated.Add(id)
			nodes = append(nodes, id)
		}
	}
	for _, id := range f.moved[p.followed:] {
		outdate(id)
		for _, res := range f.l.Node(id).Reservations {
			if res.Request.Gang {
				for _, member := range f.l.Reservations(res.Request) {
					outdate(member.Node.ID)
				}
			}
		}
	}
	p.gaps = slices.DeleteFunc(p.gaps, func(g gap) bool { return f.isOutdated.Has(g.node) })
	for _, id := range nodes {
		f.isOutdated.Remove(id)
		for _, res := range f.l.Node(id).Reservations {
			if g, open := f.gapOf(res, of); open {
				at, _ := slices.BinarySearchFunc(p.gaps, g, latestFirst)
				p.gaps = slices.Insert(p.gaps, at, g)
			}
		}
	}
	f.outdated = nodes
}

// gapOf returns the gap before a reservation is filled, if it leaves one in a partition.
func (f *Forecast) gapOf(res *ledger.Reservation, in *ledger.Partition) (g gap, open bool) {
	n, start := res.Node, f.HolderStart(res)
	return gap{n.ID, n.Free(), start}, start > f.l.Now && n.Partition == in && n.Open()
}

func latestFirst(a, b gap) int { return cmp.Compare(b.until, a.until) }
