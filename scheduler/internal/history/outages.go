package history

import (
	"slices"
	"sort"

	"example.com/allot/schemas"
)

// mostOutages bounds the list. Beyond it the oldest two are joined, which can only put a timeout off.
const mostOutages = 1000

// Outage is a stretch of time in which allot could not read its input.
type Outage struct {
	Start, End schemas.Time
	// before is the length of all earlier outages.
	before schemas.Duration
}

func (o Outage) length() schemas.Duration { return schemas.Duration(o.End - o.Start) }

// Outages are oldest first, and do not overlap. No timeout runs during one.
//
// A timer is not moved when an outage is added. Whoever takes it from its heap asks
// again whether it is due, so an outage costs nothing for the timers that never fire.
type Outages []Outage

// End returns when the last outage ended, or 0.
func (list Outages) End() schemas.Time {
	if len(list) == 0 {
		return 0
	}
	return list[len(list)-1].End
}

// Postpone returns a timeout's starting time, put off by all the outages since.
func (list Outages) Postpone(since schemas.Time) schemas.Time {
	if len(list) == 0 || list.End() <= since {
		return since
	}
	first := list[sort.Search(len(list), func(i int) bool { return list[i].End > since })]
	last := list[len(list)-1]
	return min(since, first.Start).Add(last.before + last.length() - first.before)
}

// Add appends an outage, or lengthens the last one if the two touch.
func (list *Outages) Add(start, end schemas.Time) {
	next := Outage{Start: start, End: end}
	if len(*list) > 0 {
		last := &(*list)[len(*list)-1]
		if start <= last.End {
			last.End = max(last.End, end)
			return
		}
		next.before = last.before + last.length()
	}
	*list = append(*list, next)
	if len(*list) > mostOutages {
		oldest, second := (*list)[0], &(*list)[1]
		second.Start, second.before = second.Start.Add(-oldest.length()), oldest.before
		*list = slices.Delete(*list, 0, 1)
	}
}
