package report

import (
	"fmt"
	"maps"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// explainDelays adds an entry for each request with containers that pause before a retry. It counts all of them in More.
func (x *Reporter) explainDelays(a *ledger.App, e *schemas.Explanation) {
	left := a.Delayed
	for r := range x.l.Requests(a) {
		if left == 0 {
			return
		}
		if x.l.Delayed(r) == 0 {
			continue
		}
		left -= x.l.Delayed(r)
		e.More++
		if len(e.Waiting) < explainedAtMost {
			e.Waiting = append(e.Waiting, x.describeDelay(r))
		}
	}
}

func (x *Reporter) describeDelay(r *ledger.Request) schemas.Wait {
	l, leaf, sh := x.l, x.l.Owner(r).Queue, x.l.Shape(r)
	ends, failures := timer.Never, int32(0)
	for c := range l.Containers(r) {
		if c.Delayed && c.Since < ends {
			ends, failures = c.Since, l.Past(c).Failures
		}
	}
	return schemas.Wait{
		Request: l.RequestName(r), Partition: leaf.Partition.Name, Containers: l.Delayed(r), Gang: r.Gang, Resources: maps.Clone(sh.Resources),
		Reason: schemas.WaitRetryDelay, SameSize: sh.Latest.Summary(), SameQueue: leaf.Counters.Latest.Summary(),
		Because: fmt.Sprintf("it has failed %d times, and pauses before its next attempt", failures),
		Remedy:  fmt.Sprintf("time: it is queued again in %v; a request's retry_delay_seconds sets the pauses", schemas.Duration(ends-l.Now)),
	}
}
