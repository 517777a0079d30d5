package place

import (
	"math/bits"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/schemas"
)

// windows has, for each bit of a partition's shapes, how long a container of that shape may run if it is to backfill.
// With it a search passes over all the requests that would run too long, without looking for room for each.
type windows [ledger.SharedBit]struct {
	length schemas.Duration
	// version is that of the forecast from which it was worked out.
	version int
}

// anyWithinWindow is false only if every request that a demand summarizes would run too long for the gaps that its shape fits.
func (s *seeker) anyWithinWindow(d *order.Demand) bool {
	if d.Timed&order.Shared != 0 {
		return true
	}
	for shapes := d.Timed; shapes != 0; shapes &= shapes - 1 {
		sh := s.partition.ShapesByBit[bits.TrailingZeros64(uint64(shapes))]
		if sh.Members > 0 && d.Notes&order.TimedHolder != 0 || d.Shortest() <= s.windowOf(sh) {
			return true
		}
	}
	return false
}

// withinWindow is anyWithinWindow for one request.
func (s *seeker) withinWindow(r *ledger.Request) bool {
	// A gang may use the room of its own reservations, which the window of its shape leaves out.
	sh := s.l.Shape(r)
	return sh.Bit == ledger.SharedBit || r.Gang && r.HoldsRoom || r.Expected() <= s.windowOf(sh)
}

func (s *seeker) windowOf(sh *ledger.Shape) schemas.Duration {
	window := &s.windows(s.partition)[sh.Bit]
	if version := s.forecast.Version(); window.version != version {
		window.version, window.length = version, s.workOutWindow(sh)
	}
	return window.length
}

func (s *seeker) workOutWindow(sh *ledger.Shape) schemas.Duration {
	if s.inVain.noRoom&order.SetOf(sh) == 0 && s.index.HasRoom(s.partition, sh) {
		// What it would take is then not room but the headroom of a reservation, which may be on any node.
		return s.forecast.BackfillWindow(s.partition)
	}
	return s.forecast.BackfillWindowFor(s.partition, sh.Size)
}

func (x *Placer) windows(p *ledger.Partition) *windows {
	kept := x.backfillWindows.At(p.ID)
	if *kept == nil {
		*kept = new(windows)
	}
	return *kept
}
