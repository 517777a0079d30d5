package fair

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// grain is what the shares and bounds of a resource are rounded to. For GPUs that is a whole one,
// until a fraction is first asked for: half of three GPUs is of no use to those who cannot run on a half.
func (s *Shares) grain(i int) int64 {
	if s.l.HasFractions {
		return 1
	}
	return s.l.Names.Unit(i)
}

// steps returns those of minimum_allocation, and the grain where that has none.
func (s *Shares) steps() resource.Vector {
	steps := s.l.Names.Vector(s.l.Config.MinimumAllocation)
	for i := range s.l.Names {
		steps.Set(i, max(steps.At(i), s.grain(i)))
	}
	return steps
}

// LimitAmounts returns the most of each resource that a partition's gauge measures as within a limit.
func (s *Shares) LimitAmounts(p *ledger.Partition, limit int64) resource.Vector {
	amounts := s.Gauge(p).Amounts(limit)
	for i := range s.l.Names {
		amounts.Set(i, amounts.At(i)-amounts.At(i)%s.grain(i))
	}
	return amounts
}
