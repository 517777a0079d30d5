package display

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

// Cluster writes each partition, with a table of its queues.
func Cluster(out io.Writer, partitions []*schemas.ClusterRollup, queues []*schemas.QueueRollup) error {
	var s sheet
	for _, p := range partitions {
		s.row()
		s.partition(p)
		s.row()
		s.row("QUEUE", "USED", "RECENT", "FAIR", "MIN", "MAX", "APPS", "RUNNING", "WAITING", "OLDEST", "WAIT P50", "WAIT P99")
		for _, q := range queues {
			if q.Partition == p.Partition {
				s.queue(q, p.Capacity)
			}
		}
	}
	return s.write(out)
}

func (s *sheet) partition(p *schemas.ClusterRollup) {
	name, total, states := "Partition "+p.Partition, 0, ""
	if p.Partition == "" {
		name = "Default partition"
	}
	for _, state := range slices.Sorted(maps.Keys(p.Nodes)) {
		if n := p.Nodes[state]; n > 0 {
			total, states = total+n, fmt.Sprint(states, ", ", n, " ", state)
		}
	}
	s.linef("%s: %s%s", name, count(total, "node"), states)
	// A resource that no node has shows too, if something waits for it.
	named := p.Capacity.Decimals()
	maps.Copy(named, p.Pending.Decimals())
	for _, r := range slices.Sorted(maps.Keys(named)) {
		if p.Capacity[r] > 0 || p.Pending.Decimal(r) > 0 {
			s.row("  "+resourceName(r), fmt.Sprintf("%s of %s used", amount(r, p.Used.Decimal(r)), amount(r, p.Capacity.Decimal(r))),
				amount(r, p.Reserved.Decimal(r))+" reserved", amount(r, p.Pending.Decimal(r))+" waited for")
		}
	}
}

func (s *sheet) queue(q *schemas.QueueRollup, capacity schemas.Resources) {
	oldest, p50, p99 := "-", "-", "-"
	if q.Containers.Pending > 0 {
		oldest = Span(q.OldestWaitMS)
	}
	if q.WaitMS.Count > 0 {
		p50, p99 = Span(q.WaitMS.P50), Span(q.WaitMS.P99)
	}
	s.row(strings.Repeat("  ", strings.Count(q.Name, "."))+q.Name[strings.LastIndex(q.Name, ".")+1:],
		share(q.Used, capacity), percent(q.RecentShare), share(q.FairShare, capacity),
		share(q.MinShare, capacity), bound(q.MaxShare, capacity),
		strconv.Itoa(q.Apps.Running+q.Apps.Pending), strconv.Itoa(q.Containers.Running), strconv.Itoa(q.Containers.Pending), oldest, p50, p99)
}

// share is the largest part that amounts are of any of a partition's resources.
func share(amounts, capacity schemas.Resources) string {
	largest := 0.0
	for name, whole := range capacity {
		if whole > 0 {
			largest = max(largest, amounts.Decimal(name)/float64(whole))
		}
	}
	return percent(largest)
}

// bound is the share of a max, in the resources that it bounds.
func bound(most, capacity schemas.Resources) string {
	bounded := maps.Clone(capacity)
	maps.DeleteFunc(bounded, func(name string, whole int64) bool { return most[name] >= whole })
	if len(bounded) == 0 {
		return "-"
	}
	return share(most, bounded)
}
