package choice

import (
	"example.com/allot/schemas"
)

const (
	// usualRunTime is assumed of a container until something says otherwise.
	usualRunTime = schemas.Minute
	// longestWait stands for any longer one.
	longestWait = 1000 * schemas.Day
	million     = 1_000_000
)

// expect returns how long the request's last container would wait, and how full the cell would be, in millionths.
func (c *cell) expect(now schemas.Time, n *need, leaf string, nodes *pool, withHistory bool) (schemas.Duration, int64) {
	p := nodes.partition
	q := p.loadOf(leaf)
	slots, free, backlog := int64(plenty), int64(plenty), int64(0)
	for _, x := range nodes.size {
		whole := p.capacity.of(x.name)
		slots = min(slots, whole/x.value)
		free = min(free, (whole-p.taken.of(x.name)-p.sent.all.of(x.name)-q.pending.of(x.name))/x.value)
		backlog = max(backlog, (p.pending.of(x.name)+p.sent.all.of(x.name))/x.value)
	}
	fullness := scale(slots-free+n.count, million, slots)
	return schemas.Duration(min(scale(n.count-free, p.turnover.runTime(), slots), int64(longestWait))), fullness
}
