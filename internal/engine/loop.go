package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/allot/aggregator"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	// checkpointInterval is how long the journal's offsets, its record of
	// publishing and the view that Prometheus scrapes may be out of date.
	checkpointInterval = schemas.Second
	// A timer that is due may have to wait until heartbeats are read further. recheckInterval is how often to run the other timers meanwhile.
	recheckInterval = schemas.Second / 4
	// maxWriteGap is the longest that a leader with a timer running goes without journalling a round. That write shows
	// whether the broker takes any, and after a crash the time since it is taken for an outage.
	maxWriteGap = 5 * schemas.Second
)

// loop is the stage that runs rounds. It alone touches the scheduler.
type loop struct {
	// history includes the rounds that are on their way to the journal.
	*history
	*Engine
	in         *reader
	out        *replica.Leader[output]
	surveyor   *surveyor
	aggregator *aggregator.Aggregator
	hearing    hearing

	// records have arrived since the last round. polled is where they end, and read is where the last round's records ended.
	records      []consumers.Record
	polled, read []consumers.Position
	reading      []schemas.Topic   // as of the last poll
	losses       []schemas.Invalid // gaps in the input, for the round that journals the positions after them
	batchInputs  []scheduler.Input
	ignored      replica.IgnoredFields
	config       *schemas.Config // the one whose sources the surveyor knows
	// written has the identities of the journal and the sequenced topics, as this term found them.
	written []journal.Topic

	more         bool         // the last round used up its budget
	heardInRound schemas.Time // the last round's HeardUntil
	events       int          // taken since the last journalled round
	stale        bool         // something moved since the last checkpoint
	checkpointAt schemas.Time // the earliest time for the next checkpoint
	rollupsAt    schemas.Time // the earliest time for rollups, after they failed
	// notBefore keeps a round's time above that of rollups before it, so that time alone orders them.
	notBefore schemas.Time
}

func (e *Engine) newLoop(ctx context.Context, past *history, writer *journal.Writer, found layout, journalID string) *loop {
	o := e.options
	out := replica.NewLeader(ctx, past.History, replica.LeaderOptions{
		Writer: writer, Logger: o.Logger, Metrics: &o.Metrics.Metrics, Sizes: o.Sizes, Wall: o.Wall,
		Sources: slices.Sorted(maps.Keys(past.sched.Config().Sources)), Survive: e.survive,
	})
	in := newReader(o, past.Bookmarks(journalID), past.Restored, found.inputs())
	return &loop{
		history: past, Engine: e, in: in, out: out,
		surveyor:   newSurveyor(o, found, in.layouts),
		aggregator: aggregator.NewLive(o.Views(past.sched)),
		hearing:    newHearing(o.Link.Retries, out.Outbox, out.Clock),
		read:       in.positions(),
		written:    append(found.identities(), journal.Topic{Name: schemas.TopicJournal, ID: journalID}),
		stale:      true,
		ignored:    replica.NewIgnoredFields(o.Link, o.Logger, &o.Metrics.Metrics),
	}
}

// start republishes, and applies a file that is waiting before any input.
func (l *loop) start(ctx context.Context, found layout) error {
	if err := l.out.Start(ctx); err != nil {
		return err
	}
	if len(l.Outputs) == 0 {
		// Nothing is published until the journal says over how many partitions.
		if err := l.record(ctx, &journal.Round{Time: l.out.Clock.Now(), Outputs: found.outputs()}, output{}); err != nil {
			return err
		}
	}
	l.sched.SetAsideApps(l.quarantine.setAside...)
	return l.applyFile(ctx)
}

func (l *loop) run(ctx context.Context, stop <-chan struct{}) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var err error
		timer.Reset(l.out.Clock.Until(l.nextDue()))
		if l.polled == nil {
			timer.Stop() // the first round must see the events that wait: one may cancel what made a round fail
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-stop:
			return l.drain(ctx)
		case file := <-l.options.Reloads:
			l.file.change(file)
			err = l.applyFile(ctx)
		case visit := <-l.Inspections:
			l.visit(visit, l.sched)
			err = l.out.CloseOnCommit(ctx, visit.Committed)
		case <-l.out.PieceDue():
			err = l.out.ContinueSnapshot(ctx)
		case p := <-l.in.polls:
			l.take(p)
			err = l.step(ctx)
		case <-timer.C:
			err = l.step(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// nextDue is when a round is needed even if no event comes.
func (l *loop) nextDue() schemas.Time {
	now := l.sched.Now()
	if l.more || l.hearing.relisten {
		return now
	}
	due := min(max(l.aggregator.NextDue(), l.rollupsAt), now.Add(schemas.Hour))
	if timer, ok := l.sched.NextDue(); ok {
		if timer <= now && l.hearing.until == l.heardInRound {
			timer = now.Add(recheckInterval) // the same round again would change nothing
		}
		due = min(due, timer, l.writeDueAt())
	}
	if l.checkpointWanted() {
		due = min(due, l.checkpointAt)
	}
	return due
}

func (l *loop) checkpointWanted() bool { return l.stale || l.out.WouldRepeat() }

// writeDueAt is when a round must be journalled if a timer is running.
func (l *loop) writeDueAt() schemas.Time {
	return l.LastTime.Add(max(min(l.sched.Config().SilentAfter/4, maxWriteGap), checkpointInterval))
}

func (l *loop) take(p poll) {
	l.records, l.losses = append(l.records, p.records...), append(l.losses, p.losses...)
	l.stale = l.stale || !slices.Equal(l.polled, p.positions)
	l.polled, l.reading = p.positions, p.reading
	if !p.heardUntil.IsZero() {
		l.hearing.advance(p.heardUntil, l.sched.Config())
	}
}

// step takes whatever has arrived, and runs a round if there is a reason to.
func (l *loop) step(ctx context.Context) error {
	if !l.quarantine.isolating {
		for range len(l.in.polls) {
			l.take(<-l.in.polls)
		}
	}
	records := l.records
	defer clear(records)
	l.records = records[:0]
	if l.quarantine.isolating {
		return l.roundEach(ctx, records)
	}
	l.read = l.polled
	if len(records) == 0 && len(l.losses) == 0 && l.out.Clock.Now() < l.nextDue() {
		return nil
	}
	return l.round(ctx, records, l.hearing.until)
}

// round decides on records, which end at l.read.
func (l *loop) round(ctx context.Context, records []consumers.Record, heardUntil schemas.Time) error {
	l.events += len(records)
	records = l.withoutStaleFiles(records)
	for i := range records {
		l.batchInputs = append(l.batchInputs, inputOf(&records[i]))
	}
	result, err := l.decide(l.batchInputs, heardUntil)
	if err != nil {
		return err
	}
	clear(l.batchInputs)
	l.batchInputs = l.batchInputs[:0]
	round := journal.Round{Invalids: slices.Concat(l.losses, l.quarantine.notices)}
	l.losses, l.quarantine.notices = nil, nil
	for _, refusal := range result.Refusals {
		record := &records[refusal.Input]
		round.Invalids = append(round.Invalids, schemas.NewInvalid(replica.Where(l.options.Link, record), refusal.Message, record.Value))
		record.Key = nil // a file that was refused is not the last one applied
	}
	for _, i := range result.Lenient {
		l.ignored.Note(&records[i])
	}
	l.noteFiles(&round, records)
	return l.finish(ctx, result, round)
}

func inputOf(record *consumers.Record) scheduler.Input {
	input := scheduler.Input{Event: replica.EventOf(record), Stamp: schemas.Time(max(record.Time.UnixMilli(), 0)), TopicPartition: record.Partition}
	input.Source, _ = record.Topic.Source()
	return input
}

// decide runs the scheduler. After an error, which is a *failedRound, the scheduler is unusable.
func (l *loop) decide(inputs []scheduler.Input, heardUntil schemas.Time) (result scheduler.Result, _ error) {
	began := time.Now()
	now := max(l.out.Clock.At(began), l.notBefore)
	batch := scheduler.Batch{Now: now, HeardUntil: heardUntil, Deaf: l.hearing.takeDeaf(now), Relisten: l.hearing.relisten, Inputs: inputs}
	if err := l.survive("a round", func() { result = l.options.Round(l.sched, batch) }); err != nil {
		return result, &failedRound{error: err, batch: batch, polled: l.polled}
	}
	l.options.Metrics.RoundSeconds.Observe(time.Since(began).Seconds())
	l.more, l.heardInRound, l.hearing.relisten = result.More, heardUntil, false
	if config := l.sched.Config(); config != l.config {
		l.config = config
		l.out.SetSources(slices.Sorted(maps.Keys(config.Sources)))
		l.surveyor.wanted.Put(l.wanted())
	}
	return result, nil
}

// finish sends a round on to the journal, unless it changed nothing and shows nothing.
// Its input may then be read again after a crash, but only against the same state:
// the next round that is journalled brings every offset up to date.
func (l *loop) finish(ctx context.Context, result scheduler.Result, round journal.Round) error {
	round.Time, round.Effects = result.Time, result.Effects
	changed := len(round.Effects) > 0 || len(round.Invalids) > 0 || round.ConfigFile != ""
	l.stale = l.stale || changed
	rollups := l.rollups(result)
	checkpoint := len(rollups) > 0 || l.checkpointWanted() && round.Time >= l.checkpointAt
	_, timerRuns := l.sched.NextDue()
	writeDue := timerRuns && round.Time >= l.writeDueAt()
	if !changed && !checkpoint && !writeDue {
		return nil
	}
	out := newOutput(&round, result)
	out.rollups = append(out.rollups, rollups...)
	if checkpoint {
		out.view = l.capture(l.sched)
		l.reviewSetAside()
		l.stale, l.checkpointAt = false, round.Time.Add(checkpointInterval)
	}
	if err := l.record(ctx, &round, out); err != nil {
		return err
	}
	return l.out.ConsiderSnapshot(ctx, &round)
}

func (l *loop) rollups(result scheduler.Result) (rollups []schemas.Rollup) {
	if result.Time < l.rollupsAt {
		return nil
	}
	failure := l.survive("the rollups", func() { rollups = l.aggregator.AfterRound(result.Decisions) })
	if failure != nil {
		l.rollupsAt = result.Time.Add(l.sched.Config().RollupInterval)
	}
	if len(rollups) > 0 {
		l.notBefore = result.Time + 1
	}
	return rollups
}

// record adds to a round how far reading has got, and sends it on to the journal.
func (l *loop) record(ctx context.Context, round *journal.Round, out output) error {
	round.Inputs, round.Topics = l.Moved(l.read), l.changedTopics()
	out.read, out.events = l.read, l.events
	l.events = 0
	if err := l.out.Record(ctx, round, out); err != nil {
		return err
	}
	if len(round.Topics) > 0 {
		l.surveyor.wanted.Put(l.wanted())
	}
	return nil
}

// drain waits until all is published, and journals that it is, so that the next start repeats nothing.
func (l *loop) drain(ctx context.Context) error {
	if err := l.out.Drain(ctx); err != nil {
		return err
	}
	return l.record(ctx, &journal.Round{Time: max(l.sched.Now(), l.LastTime)}, output{})
}
