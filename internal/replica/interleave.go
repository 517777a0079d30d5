package replica

import (
	"slices"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// InterleaveRequests merges the partitions of the requests topics, which come last, keeping the order of each.
// Timestamps decide, so that a backlog is taken much as it was sent. But they are from the producers' clocks, so
// whatever they say, an order waits for the requests that it is about: if it overtook one, that or the order would be refused.
func InterleaveRequests(records []consumers.Record) {
	first := slices.IndexFunc(records, func(r consumers.Record) bool {
		_, takesRequests := r.Topic.Source()
		return takesRequests
	})
	if first < 0 || samePartition(&records[first], &records[len(records)-1]) {
		return
	}
	merged := records[first:]
	runs, untaken := byPartition(slices.Clone(merged)), awaitedRequests(merged)
	waits := func(r *consumers.Record) bool {
		if len(untaken) == 0 {
			return false
		}
		name, ok := awaitedBy(r.Lenient())
		return ok && untaken[name] > 0
	}
	for i := range merged {
		next := 0
		for other := 1; other < len(runs); other++ {
			a, b := &runs[other][0], &runs[next][0]
			if waits(a) == waits(b) && a.Time.Before(b.Time) || !waits(a) && waits(b) {
				next = other
			}
		}
		merged[i], runs[next] = runs[next][0], runs[next][1:]
		if len(runs[next]) == 0 {
			runs = slices.Delete(runs, next, next+1)
		}
		countRequest(untaken, merged[i].Lenient(), -1)
	}
}

func samePartition(a, b *consumers.Record) bool {
	return a.Topic == b.Topic && a.Partition == b.Partition
}

// byPartition splits records that lie partition after partition.
func byPartition(records []consumers.Record) (runs [][]consumers.Record) {
	start := 0
	for end := 1; end <= len(records); end++ {
		if end == len(records) || !samePartition(&records[start], &records[end]) {
			runs, start = append(runs, records[start:end]), end
		}
	}
	return runs
}

// requestName with no id stands for all of an app's requests.
type requestName struct{ app, id string }

// awaitedBy returns what must be taken before an event. A plain cancel needs nothing, since it is kept for a request that comes later.
func awaitedBy(event schemas.Event) (name requestName, waits bool) {
	switch e := event.(type) {
	case *schemas.Finish:
		return requestName{app: e.App}, true
	case *schemas.Update:
		return requestName{e.App, e.ID}, e.ID != ""
	case *schemas.Cancel:
		return requestName{e.App, e.ID}, len(e.Indexes) > 0
	}
	return requestName{}, false
}

// awaitedRequests counts the requests among the records, under each name for which one of them waits.
func awaitedRequests(records []consumers.Record) map[requestName]int {
	counts := map[requestName]int{}
	for i := range records {
		if name, waits := awaitedBy(records[i].Lenient()); waits {
			counts[name] = 0
		}
	}
	for i := range records {
		countRequest(counts, records[i].Lenient(), 1)
	}
	return counts
}

func countRequest(counts map[requestName]int, event schemas.Event, step int) {
	request, ok := event.(*schemas.Request)
	if !ok || len(counts) == 0 {
		return
	}
	for _, name := range [...]requestName{{request.App, ""}, {request.App, request.ID}} {
		if _, awaited := counts[name]; awaited {
			counts[name] += step
		}
	}
}
