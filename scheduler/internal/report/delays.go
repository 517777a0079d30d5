package report

import (
	"fmt"
	"maps"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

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
