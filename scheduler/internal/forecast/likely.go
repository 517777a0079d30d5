package forecast

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// LikelyWait guesses how long it will be until a node has some room free, if nothing more starts there. A container
// without an estimate, or past it, is taken to run as long again as it has so far. So a service looks worse with each minute.
func (f *Forecast) LikelyWait(n *ledger.Node, room resource.Vector) (wait schemas.Duration) {
	free := n.Free()
	if room.Fits(free) {
		return 0
	}
	for _, e := range f.likelyEndings(n) {
		free.Add(f.l.Shape(f.l.Request(e.request)).Size, 1)
		if room.Fits(free) {
			return schemas.Duration(e.at - f.l.Now)
		}
	}
	return schemas.Never
}

// AppendLikelyWaits appends the LikelyWait for room for one container of a size, for two, and so on up to count.
func (f *Forecast) AppendLikelyWaits(waits []schemas.Duration, n *ledger.Node, size resource.Vector, count int) []schemas.Duration {
	start, free := len(waits), n.Free()
	fillUpTo := func(slots int, wait schemas.Duration) {
		for len(waits)-start < min(slots, count) {
			waits = append(waits, wait)
		}
	}
	fillUpTo(size.Times(free), 0)
	for _, e := range f.likelyEndings(n) {
		free.Add(f.l.Shape(f.l.Request(e.request)).Size, 1)
		fillUpTo(size.Times(free), schemas.Duration(e.at-f.l.Now))
	}
	fillUpTo(count, schemas.Never)
	return waits
}

// likelyEndings returns those of a node's containers, the earliest first. They are valid until the next call.
func (f *Forecast) likelyEndings(n *ledger.Node) []ending {
	endings, now := f.endings[:0], f.l.Now
	for c := range f.l.RunningOn(n) {
		end, estimated := f.ExpectedEnd(c)
		if !estimated || end <= now {
			end = now + (now - c.Since)
		}
		endings = append(endings, ending{end, c.Request})
	}
	f.endings = endings
	slices.SortFunc(endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	return endings
}
