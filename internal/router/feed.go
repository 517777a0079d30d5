package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/relay"
	"example.com/allot/schemas"
)

const (
	// surveyInterval is how often to look for partitions that were added, and to try again a topic that has failed.
	surveyInterval = 2 * time.Second
	// surveysAtOnce keeps a topic about which the broker does not answer from delaying the look at the others.
	surveysAtOnce = 8
)

// poll is one read of the front, or of one cell.
type poll struct {
	// from is nil for the front.
	from    *cell
	records []consumers.Record
	// positions are where the records end, and are past the gaps.
	positions []consumers.Position
	gaps      []gap
	// broken asks for a new connection to the cell.
	broken bool
}

// gap is records of a topic that will never be read.
type gap struct {
	topic schemas.Topic
	// anew says that the topic is another one of the same name, or that its offsets have been used again.
	anew   bool
	losses []string
}

// feed reads some topics of one broker. A topic that fails is set aside, and holds up no other.
type feed struct {
	options  Options
	link     connect.Link
	cell     *cell        // nil for the front
	output   *relay.Relay // likewise
	troubles *troubles
	polls    chan<- poll
	// wanted brings the topics to read, in the order of their records within a poll.
	wanted replica.Latest[[]schemas.Topic]

	consumer *consumers.Consumer
	// marks has every topic that was ever read. The consumer has newer offsets for those in reading.
	marks   map[schemas.Topic]replica.Bookmark
	reading []schemas.Topic
	// sent are the positions of the last poll.
	sent []consumers.Position
}

// surveyed is what the broker says of a topic.
type surveyed struct {
	topic schemas.Topic
	broker.TopicInfo
	err error
}

func (f *feed) run(ctx context.Context) {
	f.consumer = consumers.Unassigned(f.link)
	defer f.consumer.Assign(nil) // or a read that was failing would count as an outage for ever
	defer func() { f.follow(ctx, nil) }()
	if f.cell != nil {
		f.consumer.Skip(isUnwantedRollup)
	}
	// The surveys have a goroutine of their own, so that making a topic holds up no record.
	surveys := replica.NewLatest[[]surveyed]()
	var surveyor sync.WaitGroup
	defer surveyor.Wait()
	surveyor.Go(func() { f.survey(ctx, surveys) })
	for ctx.Err() == nil {
		if len(f.reading) > 0 && len(surveys) == 0 {
			f.read(ctx)
			continue
		}
		select {
		case found := <-surveys:
			f.follow(ctx, found)
			f.deliver(ctx, poll{})
		case <-ctx.Done():
		}
	}
}

func (f *feed) survey(ctx context.Context, surveys replica.Latest[[]surveyed]) {
	var wanted []schemas.Topic
	for {
		select {
		case <-ctx.Done():
			return
		case wanted = <-f.wanted:
		case <-time.After(surveyInterval):
		}
		found := make([]surveyed, len(wanted))
		var group errgroup.Group
		group.SetLimit(surveysAtOnce)
		for i, topic := range wanted {
			group.Go(func() error {
				found[i] = f.describe(ctx, topic)
				return nil
			})
		}
		_ = group.Wait() // none fails
		surveys.Put(found)
	}
}

// describe makes a front topic that is missing, and never a cell's.
func (f *feed) describe(ctx context.Context, topic schemas.Topic) surveyed {
	name := f.link.Name(topic)
	info, err := f.link.Log.Describe(ctx, name)
	if _, takesRequests := topic.Source(); takesRequests && errors.Is(err, broker.ErrNoTopic) {
		err = f.link.Log.EnsureTopics(ctx, broker.Topic{Name: name, Partitions: f.options.Partitions, Input: true})
		if err == nil {
			info, err = f.link.Log.Describe(ctx, name)
		}
	}
	return surveyed{topic: topic, TopicInfo: info, err: err}
}

// follow reads the topics and partitions that a survey has found, and no others.
func (f *feed) follow(ctx context.Context, found []surveyed) {
	replica.KeepPositions(f.marks, f.consumer.Positions())
	former := f.reading
	f.reading = nil
	for _, t := range found {
		isRead := slices.Contains(former, t.topic)
		if !isRead && t.err == nil {
			t.err = f.begin(ctx, t)
		}
		switch {
		case t.err == nil:
			mark := f.marks[t.topic]
			f.marks[t.topic] = replica.Bookmark{ID: cmp.Or(mark.ID, t.ID), Offsets: replica.Extended(mark.Offsets, t.Partitions)}
		case !isRead:
			f.note(ctx, t.topic, t.err)
			continue
		}
		f.reading = append(f.reading, t.topic)
	}
	for _, topic := range former {
		if !slices.Contains(f.reading, topic) {
			f.options.Metrics.Lag.DeleteLabelValues(f.label(topic))
		}
	}
	f.assign()
}

// begin readies a topic that is not being read. One of a cell's that was never read starts at its end, since nothing has been sent there.
func (f *feed) begin(ctx context.Context, t surveyed) error {
	if source, _ := t.topic.Source(); source != "" {
		f.consumer.Isolate(t.topic)
		return t.Unfit
	}
	if _, known := f.marks[t.topic]; known || f.cell == nil {
		return nil
	}
	ranges, err := f.link.Log.Offsets(ctx, f.link.Name(t.topic))
	if err != nil {
		return err
	}
	mark := replica.Bookmark{ID: t.ID}
	for _, held := range ranges {
		mark.Offsets = append(mark.Offsets, held.End)
	}
	f.marks[t.topic] = mark
	return nil
}

func (f *feed) assign() {
	var positions []consumers.Position
	for _, topic := range f.reading {
		positions = append(positions, f.marks[topic].Positions(topic)...)
	}
	f.consumer.Assign(positions)
}

func (f *feed) read(ctx context.Context) {
	records, err := f.consumer.Poll(ctx)
	if failure, ok := errors.AsType[*consumers.ReadError](err); ok {
		f.recover(ctx, failure)
	}
	if err != nil {
		return
	}
	for _, topic := range f.reading {
		f.note(ctx, topic, nil)
		f.options.Metrics.Lag.WithLabelValues(f.label(topic)).Set(float64(f.consumer.Lag(topic)))
	}
	replica.InterleaveRequests(records)
	f.deliver(ctx, poll{records: records})
}

// deliver hands a poll to the loop, unless it has no news.
func (f *feed) deliver(ctx context.Context, p poll) {
	p.from, p.positions = f.cell, f.consumer.Positions()
	if f.output != nil {
		afterOutput(ctx, f.output, &p)
	}
	if len(p.records)+len(p.gaps) == 0 && slices.Equal(p.positions, f.sent) {
		return
	}
	f.sent = p.positions
	select {
	case f.polls <- p:
	case <-ctx.Done():
	}
}

// recover goes past a gap, since to stop would end every cell's lease. After any other failure the topic waits for the next survey.
func (f *feed) recover(ctx context.Context, failure *consumers.ReadError) {
	topic, former := failure.Topic, f.reading
	replica.KeepPositions(f.marks, f.consumer.Positions())
	f.reading = slices.DeleteFunc(slices.Clone(former), func(t schemas.Topic) bool { return t == topic })
	f.assign()
	var found gap
	if replica.IsGap(failure) {
		found = f.passGaps(ctx, topic)
	}
	if len(found.losses) == 0 {
		f.note(ctx, topic, failure.Err)
		return
	}
	f.reading = former
	f.assign()
	f.deliver(ctx, poll{gaps: []gap{found}})
}

// passGaps moves a topic's mark to where reading can go on. It finds no losses if the broker does not say.
func (f *feed) passGaps(ctx context.Context, topic schemas.Topic) gap {
	held, err := replica.MeasureOnce(ctx, f.link, topic)
	if err != nil {
		return gap{}
	}
	mark := f.marks[topic]
	found := gap{topic: topic, anew: replica.Differ(mark.ID, held.ID)}
	mark.Offsets = slices.Clone(mark.Offsets)
	for i, at := range mark.Offsets[:min(len(mark.Offsets), len(held.Ranges))] {
		// To read a partition that was cut short from its start would run old requests again, or show old results.
		if end := held.Ranges[i].End; at > end && !replica.Differ(mark.ID, held.ID) {
			mark.Offsets[i], found.anew = end, true
			found.losses = append(found.losses,
				fmt.Sprintf("%s/%d was read to offset %d, and ends at %d. Reading goes on there, so what it took since it was cut short is lost.", f.link.Name(topic), i, at, end))
		}
	}
	next, losses := held.PassGaps(f.link, mark)
	next.Offsets = next.Offsets[:len(held.Ranges)]
	f.marks[topic], found.losses = next, append(found.losses, losses...)
	return found
}

// note tells the log and the metrics whether a topic can be read.
func (f *feed) note(ctx context.Context, topic schemas.Topic, err error) {
	if ctx.Err() != nil {
		return
	}
	f.troubles.note("read "+f.link.Name(topic), err)
	source, _ := topic.Source()
	switch {
	case source == "":
	case err != nil:
		f.options.Metrics.SourcePaused.WithLabelValues(source).Set(1)
	default:
		f.options.Metrics.SourcePaused.WithLabelValues(source).Set(0)
	}
}

// label names a topic in the metrics. Cells on different brokers may have one prefix.
func (f *feed) label(topic schemas.Topic) string {
	if f.cell == nil {
		return f.link.Name(topic)
	}
	return string(storedTopic(f.cell.Name, topic))
}
