package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// seriesName names the rollups whose counters run on from one to the next.
type seriesName struct {
	scope, name, queue, partition, source, cell string
	since                                       schemas.Time
}

// sample is the counters of one rollup.
type sample struct {
	time    schemas.Time
	totals  [7]int64
	seconds []float64 // by resource
}

// tally counts containers, as the decisions give them or as the rollups do.
type tally struct{ allocated, succeeded, lost, failed, killed, preempted int64 }

func (t *tally) count(status schemas.Status) {
	switch status {
	case schemas.StatusSucceeded:
		t.succeeded++
	case schemas.StatusLost:
		t.lost++
	case schemas.StatusKilled, schemas.StopCancelled, schemas.StopDrained, schemas.StopGang, schemas.StopOverran:
		t.killed++
	case schemas.StopPreempted:
		t.preempted++
	default:
		t.failed++
	}
}

func (t *tally) add(other tally) {
	t.allocated += other.allocated
	t.succeeded += other.succeeded
	t.lost += other.lost
	t.failed += other.failed
	t.killed += other.killed
	t.preempted += other.preempted
}

// Rollup takes a record of the metrics topic.
func (c *Checker) Rollup(rollup schemas.Rollup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rollup(rollup)
}

func (c *Checker) rollup(rollup schemas.Rollup) {
	c.rollups++
	head := rollup.Head()
	name, s := seriesName{scope: rollup.Scope(), name: head.Name, cell: head.Cell, since: head.Since}, sample{time: head.Time}
	var seconds schemas.ResourceSeconds
	switch r := rollup.(type) {
	case *schemas.QueueRollup:
		t := r.Totals
		name.partition, seconds = r.Partition, r.ResourceSeconds
		s.totals = [7]int64{t.Allocated, t.Succeeded, t.Lost, t.Failed, t.Killed, t.Preempted, r.WaitBuckets.Count}
	case *schemas.NodeRollup:
		t := r.Totals
		s.totals = [7]int64{t.Launched, t.Succeeded, t.Failed, t.Killed, t.Timeout, t.Slow, t.ConnectionErrors}
	case *schemas.UserRollup:
		name.queue, name.partition, seconds = r.Queue, r.Partition, r.ResourceSeconds
	case *schemas.AppRollup:
		name.source, seconds = schemas.AppOf(r).Source, r.ResourceSeconds
	default:
		return
	}
	for resource, amount := range seconds {
		i := int(c.resources.id(resource))
		s.seconds = append(s.seconds, make([]float64, max(0, i+1-len(s.seconds)))...)
		s.seconds[i] = amount
	}
	c.counters[name] = append(c.counters[name], s)
}

func (a *audit) countersRise() {
	var faults []string
	for name, samples := range a.seen.counters {
		// Rounds may share a millisecond. If counters rise, the later rollup is then the larger.
		slices.SortFunc(samples, func(x, y sample) int {
			return cmp.Or(cmp.Compare(x.time, y.time), slices.Compare(x.totals[:], y.totals[:]), slices.Compare(x.seconds, y.seconds))
		})
		for i := 1; i < len(samples); i++ {
			if before, after := samples[i-1], samples[i]; falls(before.totals[:], after.totals[:]) || falls(before.seconds, after.seconds) {
				faults = append(faults, fmt.Sprintf("%s %s goes from %+v to %+v", name.scope, name.name, before, after))
			}
		}
	}
	slices.Sort(faults)
	for _, fault := range faults {
		a.report.fail(CountersRise, "%s", fault)
	}
}

// falls takes a counter that is left out for 0.
func falls[N int64 | float64](before, after []N) bool {
	for i, was := range before {
		if was > 0 && (i >= len(after) || after[i] < was) {
			return true
		}
	}
	return false
}

// totalsMatch needs the samples in the order that countersRise gave them.
func (a *audit) totalsMatch() {
	decided, reported := map[string]*tally{}, map[string]*tally{}
	for queue, counted := range a.queues {
		levels := strings.Split(a.name(queue), ".")
		for i := range levels {
			entry(decided, "queue "+strings.Join(levels[:i+1], ".")).add(*counted)
		}
	}
	for id, n := range a.nodes {
		entry(decided, "node "+a.name(id)).add(tally{allocated: n.allocated, succeeded: n.succeeded})
	}
	// What went away and came back has a series for each life, and a queue one for each partition.
	for name, samples := range a.seen.counters {
		switch t := samples[len(samples)-1].totals; name.scope {
		case "queue":
			entry(reported, "queue "+name.name).add(tally{t[0], t[1], t[2], t[3], t[4], t[5]})
		case "node":
			entry(reported, "node "+name.name).add(tally{allocated: t[0], succeeded: t[1]})
		}
	}
	for name := range reported {
		entry(decided, name)
	}
	for _, name := range slices.Sorted(maps.Keys(decided)) {
		if got, want := *entry(reported, name), *decided[name]; got != want {
			a.report.fail(TotalsMatch, "%s has %+v in rollups, and %+v in decisions", name, got, want)
		}
	}
}
