package scheduler

import (
	"slices"
	"sort"

	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// mostOutages bounds the list. Beyond it the oldest two are joined, which can only put a timeout off.
const mostOutages = 1000

// outage is a stretch of time in which allot could not read its input.
type outage struct {
	start, end schemas.Time
	// before is the length of all earlier outages.
	before schemas.Duration
}

func (o outage) length() schemas.Duration { return schemas.Duration(o.end - o.start) }

// outages are oldest first, and do not overlap. No timeout runs during one.
//
// A timer is not moved when an outage is added. Whoever takes it from its heap asks
// again whether it is due, so an outage costs nothing for the timers that never fire.
type outages []outage

// postponed returns a timeout's starting time, put off by all the outages since.
func (list outages) postponed(since schemas.Time) schemas.Time {
	if len(list) == 0 || list[len(list)-1].end <= since {
		return since
	}
	first, last := list[sort.Search(len(list), func(i int) bool { return list[i].end > since })], list[len(list)-1]
	return min(since, first.start).Add(last.before + last.length() - first.before)
}

func (list *outages) add(start, end schemas.Time) {
	next := outage{start: start, end: end}
	if len(*list) > 0 {
		last := &(*list)[len(*list)-1]
		if start <= last.end {
			last.end = max(last.end, end)
			return
		}
		next.before = last.before + last.length()
	}
	*list = append(*list, next)
	if len(*list) > mostOutages {
		oldest, second := (*list)[0], &(*list)[1]
		second.start, second.before = second.start.Add(-oldest.length()), oldest.before
		*list = slices.Delete(*list, 0, 1)
	}
}

// noteOutage records an outage that has lasted until now, as far as no earlier one covers it.
func (s *Scheduler) noteOutage(start schemas.Time) {
	if len(s.outages) > 0 {
		start = max(start, s.outages[len(s.outages)-1].end)
	}
	switch {
	case start >= s.now:
	case s.timers.waits.Len() == 0:
		// Only timers of silence can be affected, and a restart starts those again.
		s.outages.add(start, s.now)
	default:
		s.do(&outageEnded{start: start, end: s.now})
	}
}

// outageEnded adds an outage. It is stored because max_wait_seconds must allow for it after a restart too.
type outageEnded struct {
	sharedOnly
	start, end schemas.Time
}

func (e *outageEnded) code(c *codec) { wire.Ints(&c.Codec, &e.start, &e.end) }

func (e *outageEnded) applyShared(s *Scheduler) { s.outages.add(e.start, e.end) }
