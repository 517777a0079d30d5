package engine

import (
	"slices"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// interleaveRequests merges the partitions of the requests topics, which come last, keeping the order of each.
// Timestamps decide, so that a backlog is taken much as it was sent. But they are from the producers' clocks, so
// whatever they say, a finish waits for its app's requests: one that it overtook would be rejected.
func interleaveRequests(records []consumers.Record) {
	first := slices.IndexFunc(records, func(r consumers.Record) bool {
		_, takesRequests := r.Topic.Source()
		return takesRequests
	})
	if first < 0 || samePartition(&records[first], &records[len(records)-1]) {
		return
	}
	merged := records[first:]
	runs, untaken := byPartition(slices.Clone(merged)), requestsOfFinishingApps(merged)
	waits := func(r *consumers.Record) bool {
		finish, ok := r.Event.(*schemas.Finish)
		return ok && untaken[finish.App] > 0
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
		if request, ok := merged[i].Event.(*schemas.Request); ok && untaken[request.App] > 0 {
			untaken[request.App]--
		}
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

// requestsOfFinishingApps counts the requests of each app that also has a finish among the records.
func requestsOfFinishingApps(records []consumers.Record) map[string]int {
	counts := map[string]int{}
	for i := range records {
		if finish, ok := records[i].Event.(*schemas.Finish); ok {
			counts[finish.App] = 0
		}
	}
	for i := range records {
		request, ok := records[i].Event.(*schemas.Request)
		if !ok {
			continue
		}
		if _, finishes := counts[request.App]; finishes {
			counts[request.App]++
		}
	}
	return counts
}
