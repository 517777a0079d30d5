package router

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

const (
	// checkpointInterval is how long the journal's offsets and its record of publishing may be out of date.
	checkpointInterval = schemas.Second
	// maxWaitingPolls bounds both the input in memory and the size of a round.
	maxWaitingPolls = 4
)

// loop is the stage that runs rounds. It alone touches the core.
type loop struct {
	// history includes the rounds that are on their way to the journal.
	*history
	*Process
	intake
	out     *replica.Leader[output]
	ignored replica.IgnoredFields
	// spawn starts a goroutine that ends with the term, or sooner if it is cancelled.
	spawn func(func(context.Context)) context.CancelFunc

	front   *feed
	sources []string // those that the front's feed knows
	polls   chan poll
	// cells has every connection, and writable those that forwards go to.
	cells, writable map[string]*cell
	places          *places
	// owed go before the next round's forwards.
	owed []routing.Forward

	// name is for a journal that has none yet.
	name string
	// partitions is the number over which results are spread.
	partitions   int
	more         bool
	checkpointAt schemas.Time
	// notBefore keeps a round's time above that of rollups before it, so that time alone orders them.
	notBefore schemas.Time
}

func (p *Process) newLoop(ctx context.Context, past *history, writer *journal.Writer, name string) (*loop, error) {
	o := p.options
	journalInfo, err := replica.Describe(ctx, o.Link, schemas.TopicJournal)
	if err != nil {
		return nil, err
	}
	results, err := replica.Describe(ctx, o.Link, schemas.TopicResults)
	if err != nil {
		return nil, err
	}
	l := &loop{
		history: past, Process: p, intake: newIntake(&past.Progress, journalInfo.ID), name: name,
		ignored: replica.NewIgnoredFields(o.Link, o.Logger, &o.Metrics.Metrics),
		polls:   make(chan poll, maxWaitingPolls),
		places:  &places{front: place{o.Link.Name(schemas.TopicResults), results.ID}, taken: map[place]*cell{}},
	}
	l.out = replica.NewLeader(ctx, past.History, replica.LeaderOptions{
		Writer: writer, Logger: o.Logger, Metrics: &o.Metrics.Metrics, Sizes: o.Sizes, Wall: o.Wall, Sources: past.core.Sources(),
	})
	// A repeat must land in the partition of its first copy, as long as that exists, or no consumer would drop it.
	l.partitions = min(cmp.Or(past.Outputs[schemas.TopicResults], results.Partitions), results.Partitions)
	l.front = &feed{options: o, link: o.Link, troubles: newTroubles(o.Logger), polls: l.polls, marks: l.marksOf(""), wanted: replica.NewLatest[[]schemas.Topic]()}
	l.readSources(past.core.Sources())
	return l, nil
}

func (l *loop) readSources(sources []string) {
	topics := []schemas.Topic{schemas.TopicAdmin, schemas.TopicRequests}
	for _, source := range sources {
		topics = append(topics, schemas.SourceTopic(source))
	}
	l.sources = slices.Clone(sources)
	l.front.wanted.Put(topics)
}

// start republishes, and applies the cells file before any input.
func (l *loop) start(ctx context.Context) error {
	if err := l.out.Start(ctx); err != nil {
		return err
	}
	return l.takeOver(ctx)
}

func (l *loop) run(ctx context.Context, stop <-chan struct{}) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var err error
		timer.Reset(l.out.Clock.Until(l.nextDue()))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-stop:
			return l.drain(ctx)
		case file := <-l.options.Reloads:
			err = l.reload(ctx, file)
		case visit := <-l.Inspections:
			visit.Look(l.core)
			err = l.out.CloseOnCommit(ctx, visit.Committed)
		case <-l.out.PieceDue():
			err = l.out.ContinueSnapshot(ctx)
		case p := <-l.polls:
			err = l.step(ctx, p)
		case <-timer.C:
			_, err = l.round(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// nextDue is when a round is needed even if nothing comes.
func (l *loop) nextDue() schemas.Time {
	now := l.core.Now()
	if l.more {
		return now
	}
	due := now.Add(checkpointInterval)
	if timer, ok := l.core.NextDue(); ok {
		due = min(due, max(timer, now+1))
	}
	return due
}

// step runs a round on whatever has arrived.
func (l *loop) step(ctx context.Context, first poll) error {
	arrived := []poll{first}
	for range len(l.polls) {
		arrived = append(arrived, <-l.polls)
	}
	for _, p := range arrived {
		if err := l.take(ctx, p); err != nil {
			return err
		}
	}
	_, err := l.round(ctx)
	return err
}

// round decides on what the intake holds, and sends that on to the journal unless it changed nothing and sends nothing.
// Its input may then be read again after a crash, but only against the same state.
func (l *loop) round(ctx context.Context) (routing.Result, error) {
	began := time.Now()
	l.batch.Now, l.batch.Journal, l.batch.Lease = max(l.out.Clock.At(began), l.notBefore), l.name, l.File().Lease
	result := l.core.Round(l.batch)
	l.options.Metrics.RoundSeconds.Observe(time.Since(began).Seconds())
	l.more = result.More
	if sources := l.core.Sources(); !slices.Equal(sources, l.sources) {
		l.readSources(sources)
		l.out.SetSources(l.sources)
	}
	if len(result.Rollups) > 0 {
		l.notBefore = result.Time + 1
	}
	out := output{results: result.Results, rollups: result.Rollups, forwards: result.Forwards, to: l.writable, events: len(l.batch.Inputs)}
	if len(l.owed) > 0 {
		out.forwards, l.owed = append(l.owed, result.Forwards...), nil
	}
	out.invalids = l.finishBatch(result)

	changed := len(result.Effects)+len(out.invalids)+len(out.rollups)+len(out.forwards) > 0
	behind := len(l.moved) > 0 || l.out.WouldRepeat()
	if !changed && (!behind || result.Time < l.checkpointAt) {
		return result, nil
	}
	round := &journal.Round{Time: result.Time, Effects: result.Effects, Invalids: out.invalids}
	if err := l.record(ctx, round, out); err != nil {
		return result, err
	}
	return result, l.out.ConsiderSnapshot(ctx, round)
}

// record adds to a round how far reading has got, and sends it on to the journal.
func (l *loop) record(ctx context.Context, round *journal.Round, out output) error {
	round.Router = routing.Version
	l.addPositions(round, &l.Progress)
	if l.Outputs[schemas.TopicResults] != l.partitions {
		round.Outputs = []journal.Output{{Topic: schemas.TopicResults, Partitions: l.partitions}}
	}
	l.checkpointAt = round.Time.Add(checkpointInterval)
	return l.out.Record(ctx, round, out)
}

// drain waits until all is published, and journals that it is, so that the next start repeats no result.
func (l *loop) drain(ctx context.Context) error {
	if err := l.out.Drain(ctx); err != nil {
		return err
	}
	return l.record(ctx, &journal.Round{Time: max(l.core.Now(), l.LastTime)}, output{})
}
