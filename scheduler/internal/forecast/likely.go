package forecast

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// LikelyWait guesses how long it will be until a node has room for its reservations and for one more of a size, which may be zero, if nothing more starts there.
// A container without an estimate, or past it, is taken to run as long again as it has so far. So a service looks worse with each minute.
func (f *Forecast) LikelyWait(n *ledger.Node, more resource.Vector) (wait schemas.Duration) {
	room, free := n.Reserved.Plus(more), n.Free()
	if room.Fits(free) && gpus.Holds(f.l, n, nil, more) {
		return 0
	}
	for _, e := range f.likelyEndings(n) {
		free.Add(f.l.Shape(f.l.Request(e.request)).Size, 1)
		ended := func(c *ledger.Container) bool { return f.likelyEnd(c) <= e.at }
		if room.Fits(free) && gpus.Holds(f.l, n, ended, more) {
			return schemas.Duration(e.at - f.l.Now)
		}
	}
	return schemas.Never
}

// AppendLikelyWaits appends the likely wait for room, reserved or not, for one container of a size, for two, and so on up to count.
func (f *Forecast) AppendLikelyWaits(waits []schemas.Duration, n *ledger.Node, size resource.Vector, count int) []schemas.Duration {
	start, free := len(waits), n.Free()
	fillUpTo := func(slots int, wait schemas.Duration) {
		for len(waits)-start < min(slots, count) {
			waits = append(waits, wait)
		}
	}
	fillUpTo(size.Times(gpus.Free(f.l, n, size)), 0)
	for _, e := range f.likelyEndings(n) {
		free.Add(f.l.Shape(f.l.Request(e.request)).Size, 1)
		ended := func(c *ledger.Container) bool { return f.likelyEnd(c) <= e.at }
		fillUpTo(size.Times(gpus.Case{Gone: ended}.Usable(f.l, n, size, free)), schemas.Duration(e.at-f.l.Now))
	}
	fillUpTo(count, schemas.Never)
	return waits
}

// likelyEndings returns those of a node's containers, the earliest first. They are valid until the next call.
func (f *Forecast) likelyEndings(n *ledger.Node) []ending {
	endings := f.endings[:0]
	for c := range f.l.RunningOn(n) {
		endings = append(endings, ending{f.likelyEnd(c), c.Request})
	}
	f.endings = endings
	slices.SortFunc(endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	return endings
}

func (f *Forecast) likelyEnd(c *ledger.Container) schemas.Time {
	end, estimated := f.ExpectedEnd(c)
	if !estimated || end <= f.l.Now {
		return f.l.Now + (f.l.Now - c.Since)
	}
	return end
}
