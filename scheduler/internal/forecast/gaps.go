package forecast

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// gap is the room that is free on a reserved node, and the time before which one of its holders cannot start.
type gap struct {
	free  resource.Vector
	until schemas.Time
}

// BackfillWindow returns how long a container may run at most, if it is to use any reserved room in a partition.
func (f *Forecast) BackfillWindow(p *ledger.Partition) schemas.Duration {
	if len(p.Holders) == 0 {
		return 0
	}
	return schemas.Duration(f.withGaps(p).latestStart - f.l.Now)
}

// BackfillWindowFor is BackfillWindow for only the nodes that may have a size free.
func (f *Forecast) BackfillWindowFor(p *ledger.Partition, size resource.Vector) schemas.Duration {
	latest := Unknown
	for _, g := range f.withGaps(p).gaps {
		if g.until > latest && size.Fits(g.free) {
			latest = g.until
		}
	}
	return schemas.Duration(latest - f.l.Now)
}

func (f *Forecast) withGaps(of *ledger.Partition) *partition {
	f.CatchUp()
	p := f.partitions.At(of.ID)
	if p.version == f.version {
		return p
	}
	p.version, p.gaps, p.latestStart = f.version, p.gaps[:0], Unknown
	for _, r := range of.Holders {
		var start schemas.Time
		for i, res := range f.l.Reservations(r) {
			// The members of a gang all start at one time.
			if i == 0 || !r.Gang {
				start = f.HolderStart(res)
			}
			if n := res.Node; start > f.l.Now && n.Partition == of && n.Open() {
				p.gaps = append(p.gaps, gap{n.Free(), start})
				p.latestStart = max(p.latestStart, start)
			}
		}
	}
	return p
}
