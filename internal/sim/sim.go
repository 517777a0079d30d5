// Package sim runs a workload against the real scheduler in virtual time. It
// plays the submitters and the workers, and sums up how each queue fared.
package sim

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/allot/internal/jsonl"
	"example.com/allot/internal/sim/replay"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// reaction is how long a submitter takes to answer a result. It is above 0
// because a replay would merge two rounds that had the same time.
const reaction schemas.Duration = 1

// Options says what to simulate.
type Options struct {
	// Trace is already fitted to Config.
	Trace  *workload.Trace
	Nodes  []*schemas.Heartbeat
	Config *schemas.Config
	// Events and Decisions get JSON Lines, and a replay of the one prints the other. Either may be nil.
	Events, Decisions io.Writer
	// Progress, unless it is nil, is told of each number of containers that end for good.
	Progress func(ended int)
}

type simulation struct {
	scheduler *scheduler.Scheduler
	driver    *replay.Driver
	agenda    agenda
	ledger    *ledger
	events    *jsonl.Writer[schemas.Event]
	decisions *jsonl.Writer[schemas.Decision]
	progress  func(int)
	// running has the outcome that each container will send, unless it is stopped first.
	running map[string]*schemas.Outcome
	// instant has the containers that need no time, and have yet to report.
	instant []string
	// open counts the jobs that have not ended, submitted or not.
	open     int
	sharesAt schemas.Time
}

// Run simulates until every job has ended, or nothing is left that could start one.
func Run(ctx context.Context, options Options) (*Summary, error) {
	s := &simulation{
		scheduler: scheduler.New(1),
		ledger:    newLedger(options.Trace, options.Nodes),
		running:   map[string]*schemas.Outcome{},
		open:      len(options.Trace.Jobs),
		events:    jsonl.NewFallibleWriter(options.Events, schemas.AppendEvent),
		decisions: jsonl.NewWriter(options.Decisions, schemas.AppendDecision),
		progress:  options.Progress,
	}
	defer s.scheduler.Close()
	s.agenda.withdrawn = map[schemas.Event]bool{}
	s.driver = replay.NewDriver(s.scheduler, replay.Sink{Round: s.react})
	s.plan(options)

	err := s.run(ctx)
	if flushErr := errors.Join(s.events.Flush(), s.decisions.Flush()); err == nil {
		err = flushErr
	}
	if err != nil {
		return nil, err
	}
	return s.ledger.summary(s.scheduler.Members()), nil
}

// plan adds what is known from the start: the configuration, the nodes and each job's first wave.
func (s *simulation) plan(options Options) {
	// A simulated node never fails, so one heartbeat can stand for all of them.
	config := *options.Config
	config.SilentAfter, config.NodeTimeout, config.StartTimeout = schemas.Never, schemas.Never, nil
	s.agenda.add(&schemas.Configure{Timed: timed(0), Config: &config})
	for _, node := range options.Nodes {
		heartbeat := *node
		heartbeat.Timed = timed(0)
		// GPUs are numbered as an agent would, so that they can be shared.
		if gpus := node.Capacity[schemas.GPU]; node.Devices == nil && gpus > 0 && gpus <= schemas.MaxDevices {
			heartbeat.Devices = schemas.Devices{schemas.GPU: schemas.NumberedDevices(int(gpus))}
		}
		s.agenda.add(&heartbeat)
	}
	for i := range options.Trace.Jobs {
		job := s.ledger.jobs[options.Trace.Jobs[i].Name]
		s.agenda.add(job.startWave(schemas.Time(job.Submit))...)
	}
}

func (s *simulation) run(ctx context.Context) error {
	for at, ok := s.next(); ok; at, ok = s.next() {
		events := s.agenda.take(at)
		if err := s.round(ctx, at, events); err != nil {
			return err
		}
		if err := s.endInstant(ctx, at, len(events) > 0); err != nil {
			return err
		}
	}
	// A replay stops at its last event, so one must follow the last timer.
	end := s.scheduler.Now().Add(reaction)
	return s.round(ctx, end, []schemas.Event{&schemas.Tick{Timed: timed(end)}})
}

// endInstant reports the containers that need no time, and any that start in their place. Each outcome
// has no time, and so is a round of its own in a replay too. That takes the time from an event before it.
func (s *simulation) endInstant(ctx context.Context, at schemas.Time, followsEvent bool) error {
	if len(s.instant) > 0 && !followsEvent {
		if err := s.round(ctx, at, []schemas.Event{&schemas.Tick{Timed: timed(at)}}); err != nil {
			return err
		}
	}
	for len(s.instant) > 0 {
		outcome := &schemas.Outcome{Container: s.instant[0], Status: schemas.StatusSucceeded}
		s.instant = s.instant[1:]
		if err := s.round(ctx, at, []schemas.Event{outcome}); err != nil {
			return err
		}
	}
	return nil
}

// next is the time of the next event or timer. Timers are taken one at a time,
// because what one of them places may end before the next event.
func (s *simulation) next() (schemas.Time, bool) {
	event, hasEvent := s.agenda.next()
	timer, hasTimer := s.scheduler.NextDue()
	if hasTimer && timer < schemas.Time(schemas.Never) && s.open > 0 && (!hasEvent || timer < event) {
		return timer, true
	}
	return event, hasEvent
}

func (s *simulation) round(ctx context.Context, at schemas.Time, events []schemas.Event) error {
	if err := s.events.Write(events...); err != nil {
		return err
	}
	refusals, err := s.driver.Round(ctx, at, events)
	if len(refusals) > 0 {
		return fmt.Errorf("the scheduler refused a %s: %s", events[refusals[0].Input].Type(), refusals[0].Message)
	}
	s.followShares(at, events)
	return err
}

// followShares reads the fair shares only when they are likely to have changed, since that visits every queue.
func (s *simulation) followShares(at schemas.Time, events []schemas.Event) {
	for _, event := range events {
		if finish, ok := event.(*schemas.Finish); ok {
			s.ledger.countApps(s.ledger.jobs[finish.App], -1)
		}
	}
	// A limit on running apps moves them too, and no decision says so.
	if s.ledger.sharesStale || at-s.sharesAt > at/maxSteps {
		s.ledger.setShares(at, s.scheduler.Queues())
		s.sharesAt = at
	}
}

// react does what workers and submitters would on reading a round's decisions.
func (s *simulation) react(result scheduler.Result) error {
	ended := 0
	for _, decision := range result.Decisions {
		s.ledger.record(decision)
		switch d := decision.(type) {
		case *schemas.Allocate:
			s.start(d)
		case *schemas.Stop:
			if due := s.running[d.Container]; due != nil && *due.Time > d.Time.Add(reaction) {
				s.agenda.withdraw(due)
				s.report(d.Container, d.Time.Add(reaction), schemas.StatusKilled)
			}
		case *schemas.End:
			if delete(s.running, d.Container); !d.WillRetry {
				ended++
			}
		case *schemas.Done:
			s.closeRequest(d.App, d.Request, d.Time)
		case *schemas.Reject:
			s.closeRequest(d.App, d.Request, d.Time)
		}
	}
	if s.progress != nil && ended > 0 {
		s.progress(ended)
	}
	return s.decisions.Write(result.Decisions...)
}

func (s *simulation) start(allocate *schemas.Allocate) {
	runTime := s.ledger.jobs[allocate.App].runTime(allocate)
	if runTime == 0 {
		s.instant = append(s.instant, allocate.Container)
		return
	}
	s.report(allocate.Container, allocate.Time.Add(runTime), schemas.StatusSucceeded)
}

func (s *simulation) report(container string, at schemas.Time, status schemas.Status) {
	s.running[container] = &schemas.Outcome{Timed: timed(at), Container: container, Status: status}
	s.agenda.add(s.running[container])
}

func (s *simulation) closeRequest(app, id string, at schemas.Time) {
	job := s.ledger.jobs[app]
	if s.agenda.add(job.closeRequest(id, at)...); job.ended() {
		s.open--
	}
}

func timed(at schemas.Time) schemas.Timed { return schemas.Timed{Time: &at} }
