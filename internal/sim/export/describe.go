package export

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// part is some of a request's containers, as a request of the trace.
type part struct {
	request schemas.Request
	times   workload.Exported
}

// describe returns what is left of a request at the period's start. What ran then is a part
// of its own, a millisecond earlier, so that it has its room before anything that waited.
func (h *history) describe(r *request) []part {
	if r.event == nil {
		h.Unseen++
		return nil
	}
	running, waiting := r.partAt(*r.event, h.From-1), r.partAt(r.updated, max(r.accept.Time, h.From))
	running.request.After, running.request.NotBefore = nil, 0
	var latestStart schemas.Time
	for _, index := range slices.Sorted(maps.Keys(r.attempts)) {
		attempts := h.inPeriod(r.attempts[index])
		if len(attempts) == 0 {
			continue
		}
		p := &waiting
		if started := attempts[0].started; started < h.From {
			p, latestStart = &running, max(latestStart, started)
		}
		p.request.Count++
		p.times.RunsMS = append(p.times.RunsMS, h.runMS(attempts))
		for _, a := range attempts {
			p.times.WaitsMS = append(p.times.WaitsMS, min(a.waitMS, int64(max(a.started-h.From, 0))))
		}
	}
	h.addBacklog(r, &waiting)
	if expected := cmp.Or(r.event.ExpectedSeconds, r.event.MaxRunSeconds); expected > 0 {
		running.request.ExpectedSeconds = max(expected-int64(h.From-latestStart)/int64(schemas.Second), 1)
	}
	if waiting.request.Count > 0 {
		running.request.ID += "+running"
	}
	return slices.DeleteFunc([]part{running, waiting}, func(p part) bool { return p.request.Count == 0 })
}

// partAt leaves out the payload, which may hold secrets, the tags and meta. None has a part in scheduling.
// A simulation has no router to send leases, so the route and the cells go too.
func (r *request) partAt(event schemas.Request, at schemas.Time) part {
	event.Time, event.Queue, event.Count, event.Payload, event.Tags, event.Meta = &at, r.accept.Queue, 0, nil, nil, nil
	event.Route, event.Cells = nil, nil
	return part{request: event}
}

// inPeriod returns, in order, the attempts of one index that had not ended when the period began.
func (h *history) inPeriod(attempts []attempt) (kept []attempt) {
	slices.SortFunc(attempts, func(a, b attempt) int { return cmp.Or(cmp.Compare(a.started, b.started), a.number-b.number) })
	for i, a := range attempts {
		if i > 0 && a.number <= attempts[i-1].number {
			break // This is a later use of the request's name.
		}
		if a.status == "" || a.started+schemas.Time(a.runMS) >= h.From {
			kept = append(kept, a)
		}
	}
	return kept
}

// runMS is the time that one index needed: that of all attempts but those that allot cut
// short, since a simulation makes its own cuts. If there is no other, it is the longest of those.
func (h *history) runMS(attempts []attempt) (sum int64) {
	var longestCut int64
	for _, a := range attempts {
		before := int64(max(h.From-a.started, 0))
		switch a.status {
		case "":
			h.Unfinished++
			sum += max(int64(h.last-a.started)-before, 0)
		case schemas.StopPreempted, schemas.StopOverran, schemas.StopDrained, schemas.StopGang:
			longestCut = max(longestCut, a.runMS-before)
		default:
			sum += a.runMS - before
		}
	}
	return cmp.Or(sum, longestCut)
}
