package waiting

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	// roundLength is such that a few dozen rounds reach whatever the scheduler does once a second.
	roundLength = schemas.Second / 20
	// warmUp is how many of the tenant's rounds come before those that are measured.
	warmUp = 30
	// failingAtOnce is how many requests that are to fail fit on the small node.
	failingAtOnce = 2000
)

// Run is a load whose backlog is in place. Close it after use.
type Run struct {
	*scheduler.Scheduler
	load Load
	// jobs counts the tenant's, and running is the container of the last.
	jobs    int
	running string
	// lastApp is that of the backlog's last request.
	lastApp string
}

// Start sends a backlog of so many requests, and runs the tenant's first rounds.
func (l Load) Start(backlog int) (*Run, error) {
	r := &Run{Scheduler: scheduler.New(1), load: l}
	r.feed(0, &schemas.Configure{Config: l.config()})
	r.feed(0, l.cluster()...)
	r.feed(0, l.holds(backlog)...)
	r.sendBacklog(backlog)
	err := errors.Join(r.Rounds(warmUp), r.checkReason())
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// owned returns the backlog's request number i, as it is before its cause has changed it.
func (l Load) owned(i int) *schemas.Request {
	r := &schemas.Request{App: "app", ID: strconv.Itoa(i), User: "ana", Queue: "backlog.leaf", Resources: cores(2)}
	if l.Spread != OneApp {
		r.App += r.ID
	}
	switch l.Spread {
	case ManyUsers:
		r.User += r.ID
	case ManyQueues:
		r.Queue += r.ID
	}
	return r
}

func (l Load) holds(backlog int) (events []schemas.Event) {
	if l.Cause.hold == nil {
		return nil
	}
	sent := map[string]bool{}
	for i := range backlog {
		r := pin(l.owned(i), shelfNode)
		r.App, r.Resources = "holder"+r.ID, size(2, 0)
		if once := l.Cause.hold(r); !sent[once] {
			sent[once] = true
			events = append(events, r)
		}
	}
	return events
}

func (l Load) request(i int) *schemas.Request {
	r := l.owned(i)
	if l.Setting == Estimates {
		// Half would end before the service does.
		r.ExpectedSeconds = serviceSeconds/2 + serviceSeconds*int64(i/2%2)
	}
	if l.Cause.ask != nil {
		l.Cause.ask(r, i)
	}
	return r
}

func (r *Run) sendBacklog(backlog int) {
	var events []schemas.Event
	var apps []string
	for i := range backlog {
		request := r.load.request(i)
		events, r.lastApp = append(events, request), request.App
		if i == 0 || r.load.Spread != OneApp {
			apps = append(apps, request.App)
		}
	}
	switch r.load.Cause.Reason {
	case schemas.WaitFaultyNodes:
		for fitting := range slices.Chunk(events, failingAtOnce) {
			r.fail(fitting)
		}
	case schemas.WaitRetryDelay:
		for fitting := range slices.Chunk(events, failingAtOnce) {
			r.failAll(r.failAll(r.feed(0, fitting...)))
		}
	case schemas.WaitSetAside:
		r.putAside(apps, events)
	default:
		r.feed(0, events...)
	}
}

// fail has each request's second container fail, and then its first succeed, so that the node's record stays clean.
func (r *Run) fail(requests []schemas.Event) {
	var outcomes []schemas.Event
	firsts := map[string]string{}
	for _, a := range r.feed(0, requests...) {
		if a.Index == 0 {
			firsts[a.Request] = a.Container
			continue
		}
		outcomes = append(outcomes,
			&schemas.Outcome{Container: a.Container, Status: schemas.StatusTimeout},
			&schemas.Outcome{Container: firsts[a.Request], Status: schemas.StatusSucceeded})
	}
	r.feed(0, outcomes...)
}

// failAll ends some containers, and returns those that start in their place.
func (r *Run) failAll(running []*schemas.Allocate) []*schemas.Allocate {
	var outcomes []schemas.Event
	for _, a := range running {
		outcomes = append(outcomes, &schemas.Outcome{Container: a.Container, Status: schemas.StatusTimeout})
	}
	return r.feed(0, outcomes...)
}

// putAside keeps the queue paused until the apps exist, since only then can they be set aside.
func (r *Run) putAside(apps []string, requests []schemas.Event) {
	paused := r.load.config()
	paused.Root.Queues["backlog"].State = schemas.QueuePaused
	r.feed(0, &schemas.Configure{Config: paused})
	r.feed(0, requests...)
	var names []schemas.AppName
	for _, app := range apps {
		names = append(names, schemas.AppName{Name: app})
	}
	r.SetAsideApps(names...)
	r.feed(0, &schemas.Configure{Config: r.load.config()})
}

func (r *Run) checkReason() error {
	app := r.OpenApp(schemas.AppName{Name: r.lastApp})
	if app == nil {
		return errors.New("the backlog was not accepted")
	}
	if app.Waiting[r.load.Cause.Reason] == 0 {
		return fmt.Errorf("the backlog waits as %v", app.Waiting)
	}
	return nil
}

// Rounds runs so many rounds. In each the tenant's last job ends, and its next must start.
func (r *Run) Rounds(count int) error {
	for range count {
		events := []schemas.Event{r.nextJob()}
		if r.running != "" {
			events = append(events, &schemas.Outcome{Container: r.running, Status: schemas.StatusSucceeded})
		}
		if r.load.Setting == Joining {
			events = append(events, joiner(r.jobs))
		}
		started := r.feed(roundLength, events...)
		if len(started) != 1 || started[0].App != "tenant" {
			return fmt.Errorf("round %d started %d containers, and not just the tenant's job", r.jobs, len(started))
		}
		r.running = started[0].Container
	}
	return nil
}

// nextJob has every other job go to the small node. With estimates the rest need a gap, which may be reserved.
func (r *Run) nextJob() *schemas.Request {
	r.jobs++
	job := &schemas.Request{App: "tenant", ID: strconv.Itoa(r.jobs), User: "tenant", Queue: "tenant", Resources: size(512, 1)}
	switch {
	case r.jobs%2 == 0:
		pin(job, smallNode)
	case r.load.Setting == Estimates:
		job.Resources, job.ExpectedSeconds = cores(small+1), jobSeconds
	}
	return job
}

// feed runs a round some time after the last, and any more that it asks for. It returns what they started.
func (r *Run) feed(after schemas.Duration, events ...schemas.Event) (started []*schemas.Allocate) {
	now := r.Now().Add(after)
	batch := scheduler.Batch{Now: now, HeardUntil: now}
	for _, e := range events {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: e})
	}
	for more := true; more; batch.Inputs = nil {
		result := r.Round(batch)
		for _, d := range result.Decisions {
			if a, allocates := d.(*schemas.Allocate); allocates {
				started = append(started, a)
			}
		}
		more = result.More
	}
	return started
}
