//go:build shared

package sim_test

import (
	"cmp"
	"slices"
	"testing"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// easy is textbook EASY backfilling, so that its start times can be asked for in the same way as allot's.
type easy struct {
	free             int
	waiting, running []easyJob
}

type easyJob struct {
	name                      string
	size                      int
	submit, runs, says, start schemas.Duration
}

// startWhatCan starts jobs in order, and then any later one that does not delay the first which has to wait.
func (e *easy) startWhatCan(now schemas.Duration) (started []easyJob) {
	var left []easyJob
	var firstAt schemas.Duration
	var spare int
	for _, j := range e.waiting {
		outlasts := len(left) > 0 && now+j.says > firstAt
		if j.size > e.free || outlasts && j.size > spare {
			if len(left) == 0 {
				firstAt, spare = e.reserve(j, now)
			}
			left = append(left, j)
			continue
		}
		if outlasts {
			spare -= j.size
		}
		j.start = now
		e.free -= j.size
		e.running, started = append(e.running, j), append(started, j)
	}
	e.waiting = left
	return started
}

// reserve returns when estimates say that a job will fit, and what will be left beside it.
func (e *easy) reserve(first easyJob, now schemas.Duration) (at schemas.Duration, spare int) {
	slices.SortFunc(e.running, func(a, b easyJob) int { return cmp.Compare(a.start+a.says, b.start+b.says) })
	at, spare = now, e.free-first.size
	for _, j := range e.running {
		if spare >= 0 && j.start+j.says > at {
			break
		}
		at, spare = max(j.start+j.says, now), spare+j.size
	}
	return at, spare
}

// endNext ends the jobs that end first, unless that is after a limit, and returns the time that it has reached.
func (e *easy) endNext(limit schemas.Duration, length func(easyJob) schemas.Duration) schemas.Duration {
	for _, j := range e.running {
		limit = min(limit, j.start+length(j))
	}
	e.running = slices.DeleteFunc(e.running, func(j easyJob) bool {
		ends := j.start+length(j) == limit
		if ends {
			e.free += j.size
		}
		return ends
	})
	return limit
}

// lookAhead returns when each waiting job starts, if estimates hold and nothing arrives.
func (e *easy) lookAhead(now schemas.Duration) map[string]schemas.Duration {
	ahead, starts := easy{e.free, e.waiting, slices.Clone(e.running)}, map[string]schemas.Duration{}
	for len(ahead.waiting) > 0 {
		now = max(now, ahead.endNext(schemas.Never, func(j easyJob) schemas.Duration { return j.says }))
		for _, j := range ahead.startWhatCan(now) {
			starts[j.name] = now
		}
	}
	return starts
}

func TestSharedStartTimesOfEASY(t *testing.T) {
	t.Parallel()
	var coming []easyJob
	for _, job := range must.Value(workload.Load(traces + "swf/KTH-SP2.swf.gz")).Jobs {
		r, runs := job.Request(0), job.Stages[0].RunTime(new(schemas.Allocate))
		coming = append(coming, easyJob{name: job.Name, size: max(r.Count, 1), submit: job.Submit, runs: runs, says: schemas.Duration(r.ExpectedSeconds) * schemas.Second})
	}
	e, jobs, promised := easy{free: 100}, len(coming), map[string]schemas.Duration{}
	var late []schemas.Duration
	var waited schemas.Duration
	for len(coming)+len(e.waiting) > 0 {
		now := schemas.Never
		if len(coming) > 0 {
			now = coming[0].submit
		}
		now = e.endNext(now, func(j easyJob) schemas.Duration { return j.runs })
		for ; len(coming) > 0 && coming[0].submit == now; coming = coming[1:] {
			e.waiting = append(e.waiting, coming[0])
		}
		for _, j := range e.startWhatCan(now) {
			waited += now - j.submit
			if at, asked := promised[j.name]; asked {
				late = append(late, now-at)
			}
		}
		if len(e.waiting) == 0 || e.waiting[len(e.waiting)-1].submit < now {
			continue
		}
		for name, at := range e.lookAhead(now) {
			promised[name] = cmp.Or(promised[name], at)
		}
	}
	mean := waited / schemas.Duration(jobs)
	t.Logf("%d jobs with a mean wait of %v, of which %d waited: %s", jobs, mean, len(late), describeErrors(late))
	if published := 6835 * schemas.Second; mean < published-schemas.Second || mean > published+schemas.Second {
		t.Error("this is not the EASY of the published figures")
	}
}
