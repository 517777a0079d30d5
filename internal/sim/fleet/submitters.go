package fleet

import (
	"context"
	"iter"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// Submitters plays jobs: each stage is requested when the one before is done, and then the app is finished.
type Submitters struct {
	// Jobs have distinct names, are in order of submission, and may be endless. Each wave is one stage, with a Work.
	Jobs    iter.Seq[workload.Job]
	Speedup Speedup
	// Amend, unless it is nil, adds to each request what a job does not say, such as retries.
	Amend func(*schemas.Request)
	// MaxOpenPerQueue, unless it is 0, skips a job whose queue has that many unfinished.
	MaxOpenPerQueue int
}

// Tally counts jobs by what became of them.
type Tally struct{ Succeeded, Failed, Rejected, Skipped int }

// Run returns once the last job's finish is written, or with ctx's error.
func (s Submitters) Run(ctx context.Context, options consumers.Options) (Tally, error) {
	if err := s.Speedup.check(); err != nil {
		return Tally{}, err
	}
	pull, stop := iter.Pull(s.Jobs)
	defer stop()
	t := newTenants(s, pull)
	err := play(ctx, options, schemas.TopicResults, t)
	return t.tally, err
}

// tenants is the role of all the submitters together.
type tenants struct {
	Submitters
	pull func() (workload.Job, bool)
	// upcoming is the next job to arrive, if there are more.
	upcoming workload.Job
	more     bool

	open        map[string]workload.Job
	openInQueue map[string]int
	tally       Tally
}

func newTenants(s Submitters, pull func() (workload.Job, bool)) *tenants {
	if s.Amend == nil {
		s.Amend = func(*schemas.Request) {}
	}
	t := &tenants{Submitters: s, pull: pull, open: map[string]workload.Job{}, openInQueue: map[string]int{}}
	t.upcoming, t.more = pull()
	return t
}

func (t *tenants) finished() bool { return !t.more && len(t.open) == 0 }

func (t *tenants) advance(now time.Duration) (events []schemas.Event, next time.Duration) {
	for ; t.more; t.upcoming, t.more = t.pull() {
		job := t.upcoming
		if arrival := t.Speedup.Real(job.Submit); arrival > now {
			return events, arrival
		}
		if t.MaxOpenPerQueue > 0 && t.openInQueue[job.Queue] >= t.MaxOpenPerQueue {
			t.tally.Skipped++
			continue
		}
		t.open[job.Name] = job
		t.openInQueue[job.Queue]++
		request := job.Request(0)
		t.Amend(request)
		events = append(events, request)
	}
	return events, now + idleWait
}

func (t *tenants) take(_ time.Duration, decision schemas.Decision) (schemas.Event, error) {
	switch d := decision.(type) {
	case *schemas.Done:
		if job, ours := t.open[d.App]; ours {
			return t.after(job, d), nil
		}
	case *schemas.Reject:
		if job, ours := t.open[d.App]; ours {
			t.close(job, &t.tally.Rejected)
			// Only an earlier stage can have started the app.
			if d.Request != job.Stages[0].ID {
				return &schemas.Finish{App: job.Name, Status: schemas.StatusFailed}, nil
			}
		}
	}
	return nil, nil
}

func (t *tenants) after(job workload.Job, done *schemas.Done) schemas.Event {
	event := job.After(done)
	switch e := event.(type) {
	case *schemas.Request:
		t.Amend(e)
	case *schemas.Finish:
		if e.Status == schemas.StatusFailed {
			t.close(job, &t.tally.Failed)
		} else {
			t.close(job, &t.tally.Succeeded)
		}
	}
	return event
}

func (t *tenants) close(job workload.Job, fate *int) {
	delete(t.open, job.Name)
	t.openInQueue[job.Queue]--
	*fate++
}
