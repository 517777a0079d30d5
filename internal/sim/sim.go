// Package sim runs a workload against the real scheduler in virtual time. It
// plays the submitters and the workers, and sums up how each queue fared.
package sim

import (
	"cmp"
	"context"
	"errors"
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
	// Cells, if it has several sizes, divides the nodes in those proportions, behind a router that goes by Routing.
	Cells   []int
	Routing Routing
	// Events and Decisions get JSON Lines, and a replay of the one prints the other. Either may be nil, and both must be with cells.
	Events, Decisions io.Writer
	// Progress, unless it is nil, is told of each number of containers that end for good.
	Progress func(ended int)
}

type simulation struct {
	cells []*cell
	// router is nil for a single cluster.
	router    *router
	now       schemas.Time
	agenda    agenda
	recorder  *recorder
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
	cells, err := divide(options.Nodes, options.Cells)
	if err != nil {
		return nil, err
	}
	s := &simulation{
		cells:     cells,
		recorder:  newRecorder(options.Trace, options.Nodes, cells),
		running:   map[string]*schemas.Outcome{},
		open:      len(options.Trace.Jobs),
		events:    jsonl.NewFallibleWriter(options.Events, schemas.AppendEvent),
		decisions: jsonl.NewWriter(options.Decisions, schemas.AppendDecision),
		progress:  options.Progress,
	}
	s.agenda.withdrawn = map[schemas.Event]bool{}
	if len(cells) > 1 {
		s.router = newRouter(options.Routing, cells)
	}
	for _, c := range cells {
		c.scheduler = scheduler.New(1)
		defer c.scheduler.Close()
		c.driver = replay.NewDriver(c.scheduler, s.sinkOf(c))
	}

	err = s.plan(ctx, options)
	if err == nil {
		err = s.run(ctx)
	}
	if flushErr := errors.Join(s.events.Flush(), s.decisions.Flush()); err == nil {
		err = flushErr
	}
	if err != nil {
		return nil, err
	}
	summary := s.recorder.summary(cells)
	if s.router != nil {
		summary.Routing = cmp.Or(options.Routing, ByWait)
	}
	return summary, nil
}

func (s *simulation) sinkOf(c *cell) replay.Sink {
	if s.router == nil {
		return replay.Sink{Round: s.react}
	}
	publish := func(rollups []schemas.Rollup) error {
		s.router.publish(c, rollups)
		return nil
	}
	return replay.Sink{Round: s.react, Rollups: publish, Live: true}
}

// plan adds what is known from the start: the configuration, the nodes and each job's first wave.
func (s *simulation) plan(ctx context.Context, options Options) error {
	for _, c := range s.cells {
		events := setUp(*options.Config, c.nodes)
		if s.router == nil {
			s.agenda.add(events...)
			continue
		}
		// A cell is up before the first job comes, so that the router knows it by then.
		c.events = events
		if err := c.round(ctx, 0); err != nil {
			return err
		}
	}
	for i := range options.Trace.Jobs {
		job := s.recorder.jobs[options.Trace.Jobs[i].Name]
		s.agenda.add(job.startWave(schemas.Time(job.Submit))...)
	}
	return nil
}

// setUp returns the events that give a scheduler its configuration and its nodes.
func setUp(config schemas.Config, nodes []*schemas.Heartbeat) []schemas.Event {
	// A simulated node never fails, so one heartbeat can stand for all of them.
	config.SilentAfter, config.NodeTimeout, config.StartTimeout = schemas.Never, schemas.Never, nil
	events := []schemas.Event{&schemas.Configure{Timed: timed(0), Config: &config}}
	for _, node := range nodes {
		heartbeat := *node
		heartbeat.Timed = timed(0)
		// GPUs are numbered as an agent would, so that they can be shared.
		if gpus := node.Capacity[schemas.GPU]; node.Devices == nil && gpus > 0 && gpus <= schemas.MaxDevices {
			heartbeat.Devices = schemas.Devices{schemas.GPU: schemas.NumberedDevices(int(gpus))}
		}
		events = append(events, &heartbeat)
	}
	return events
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
	end := s.now.Add(reaction)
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
	at, found := s.agenda.next()
	for _, c := range s.cells {
		timer, hasTimer := c.scheduler.NextDue()
		if hasTimer && s.open > 0 && (!found || timer < at) {
			at, found = timer, true
		}
	}
	return at, found
}

func (s *simulation) round(ctx context.Context, at schemas.Time, events []schemas.Event) error {
	s.now = max(s.now, at)
	if err := s.events.Write(events...); err != nil {
		return err
	}
	if err := s.deal(ctx, at, events); err != nil {
		return err
	}
	for _, c := range s.cells {
		if !c.isDue(at) {
			continue
		}
		if err := c.round(ctx, at); err != nil {
			return err
		}
	}
	s.followShares(at, events)
	return nil
}

// deal gives each event to its job's cell.
func (s *simulation) deal(ctx context.Context, at schemas.Time, events []schemas.Event) error {
	if s.router == nil {
		s.cells[0].events = append(s.cells[0].events, events...)
		return nil
	}
	for _, event := range events {
		var job *jobState
		switch e := event.(type) {
		case *schemas.Request:
			if err := s.router.catchUp(ctx, at); err != nil {
				return err
			}
			job = s.recorder.jobs[e.App]
			s.router.route(at, job, e)
		case *schemas.Finish:
			job = s.recorder.jobs[e.App]
		case *schemas.Outcome:
			container, _ := schemas.ParseContainerID(e.Container)
			job = s.recorder.jobs[container.App]
		}
		if job != nil && job.home != nil {
			job.home.events = append(job.home.events, event)
		}
	}
	return nil
}

// followShares reads the fair shares only when they are likely to have changed, since that visits every queue.
func (s *simulation) followShares(at schemas.Time, events []schemas.Event) {
	for _, event := range events {
		if finish, ok := event.(*schemas.Finish); ok {
			s.recorder.countApps(s.recorder.jobs[finish.App], -1)
		}
	}
	// A limit on running apps moves them too, and no decision says so.
	if s.recorder.sharesStale || at-s.sharesAt > at/maxSteps {
		var queues []*schemas.QueueRollup
		for _, c := range s.cells {
			queues = append(queues, c.scheduler.Queues()...)
		}
		s.recorder.setShares(at, queues)
		s.sharesAt = at
	}
}

// react does what workers and submitters would on reading a round's decisions.
func (s *simulation) react(result scheduler.Result) error {
	ended := 0
	for _, decision := range result.Decisions {
		s.recorder.record(decision)
		switch d := decision.(type) {
		case *schemas.Allocate:
			s.start(d)
		case *schemas.Stop:
			if due := s.running[d.Container]; due != nil && *due.Time > d.Time.Add(reaction) {
				s.agenda.withdraw(due)
				s.report(d.Container, d.Time.Add(reaction), schemas.StatusKilled)
			}
		case *schemas.End:
			delete(s.running, d.Container)
			if !d.WillRetry {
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
	runTime := s.recorder.jobs[allocate.App].runTime(allocate)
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
	job := s.recorder.jobs[app]
	s.agenda.add(job.closeRequest(id, at)...)
	if job.ended() {
		s.open--
	}
}

func timed(at schemas.Time) schemas.Timed { return schemas.Timed{Time: &at} }
