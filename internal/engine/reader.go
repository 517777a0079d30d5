package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// maxWaitingPolls bounds both the input in memory and the size of a round.
const maxWaitingPolls = 2

// poll is one read of every input, in which each partition had an even share.
type poll struct {
	records []consumers.Record
	// positions has every partition that was ever read, and reading has the topics that are being read now.
	positions []consumers.Position
	reading   []schemas.Topic
	// losses describe a gap that positions have moved past. A poll that has any has no records.
	losses []schemas.Invalid
	// heardUntil is how far this poll and those before it hold every heartbeat and outcome.
	heardUntil time.Time
}

// reader is the stage that fetches and decodes the input.
type reader struct {
	options  Options
	consumer *consumers.Consumer
	inputs   layout
	// marks has every topic that was ever read, so that a source that returns goes on where it stopped. The consumer
	// has newer offsets for the topics that it reads. parked has the positions of the partitions that it does not read.
	marks  map[schemas.Topic]replica.Bookmark
	parked []consumers.Position
	// assigned are the topics that the consumer has, and failed those that it gets again after the next survey.
	assigned []schemas.Topic
	failed   map[schemas.Topic]bool
	// restored has the topics in whose first partition a restore has put events that are still unread.
	// The other partitions wait meanwhile, so that no later event overtakes them.
	restored map[schemas.Topic]bool
	sources  sourceStates
	layouts  replica.Latest[layout]
	polls    chan poll
}

func newReader(options Options, marks map[schemas.Topic]replica.Bookmark, restored []broker.Position, inputs layout) *reader {
	r := &reader{
		options: options, consumer: consumers.Unassigned(options.Link), marks: marks, restored: map[schemas.Topic]bool{},
		sources: newSourceStates(options), layouts: replica.NewLatest[layout](), polls: make(chan poll, maxWaitingPolls),
	}
	for _, end := range restored {
		topic := schemas.Topic(end.Topic)
		if read := marks[topic].Offsets; len(read) == 0 || read[0] < end.Offset {
			r.restored[topic] = true
		}
	}
	r.follow(inputs)
	return r
}

// follow starts reading the topics and partitions that a survey has found, and stops reading any others.
func (r *reader) follow(inputs layout) {
	for _, former := range r.inputs {
		if inputs.of(former.topic) == nil {
			r.options.Metrics.Lag.DeleteLabelValues(r.options.Link.Name(former.topic))
			r.sources.forget(former.topic)
		}
	}
	r.inputs, r.failed = inputs, map[schemas.Topic]bool{}
	for _, input := range inputs {
		switch {
		case sourceOf(input.topic) == "":
		case input.err != nil:
			r.failed[input.topic] = true
			r.sources.pause(input.topic, input.err)
		case !slices.Contains(r.assigned, input.topic):
			r.options.Logger.Info("reading a source's topic", "topic", r.options.Link.Name(input.topic))
		}
	}
	r.assign()
}

// assign gives the consumer every partition that can be read. A new one starts at offset 0, so that what retention took from it is noticed.
func (r *reader) assign() {
	replica.KeepPositions(r.marks, r.consumer.Positions())
	r.assigned, r.parked = nil, nil
	var positions []consumers.Position
	partitions := map[schemas.Topic]int{}
	for _, input := range r.inputs {
		if r.failed[input.topic] {
			continue
		}
		mark := r.marks[input.topic]
		mark = replica.Bookmark{ID: cmp.Or(mark.ID, input.ID), Offsets: replica.Extended(mark.Offsets, input.Partitions)}
		// A partition that is gone is still asked for if anything was read from it, so that the fetch fails.
		count := len(mark.Offsets)
		for count > input.Partitions && mark.Offsets[count-1] == 0 {
			count--
		}
		if r.restored[input.topic] {
			count = min(count, 1)
		}
		if sourceOf(input.topic) != "" {
			r.consumer.Isolate(input.topic)
		}
		r.marks[input.topic], partitions[input.topic] = mark, count
		r.assigned = append(r.assigned, input.topic)
		positions = append(positions, mark.Positions(input.topic)[:count]...)
	}
	for _, topic := range slices.Sorted(maps.Keys(r.marks)) {
		r.parked = append(r.parked, r.marks[topic].Positions(topic)[partitions[topic]:]...)
	}
	r.consumer.Assign(positions)
}

func (r *reader) positions() []consumers.Position { return append(r.consumer.Positions(), r.parked...) }

func (r *reader) run(ctx context.Context) error {
	shards := scheduler.NewShards(r.options.Shards)
	defer shards.Close()
	r.consumer.DecodeWith(shards)
	defer r.consumer.Assign(nil) // or a read that was failing would count as an outage for ever
	for ctx.Err() == nil {
		select {
		case inputs := <-r.layouts:
			r.follow(inputs)
		default:
		}
		p, err := r.read(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		if p == nil {
			continue
		}
		select {
		case r.polls <- *p:
		case <-ctx.Done():
		}
	}
	return nil
}

// read polls the inputs once. It returns nil if it only dealt with a failure, and has nothing for the loop.
func (r *reader) read(ctx context.Context) (*poll, error) {
	records, err := r.consumer.Poll(ctx)
	if failure, ok := errors.AsType[*consumers.ReadError](err); ok {
		return r.recover(ctx, failure)
	}
	if err != nil {
		return nil, err
	}
	r.passRestored()
	p := &poll{positions: r.positions(), heardUntil: r.consumer.ReadUntil(schemas.TopicHeartbeats, schemas.TopicOutcomes)}
	p.records = replica.WithoutVoidForwards(records, p.positions)
	replica.InterleaveRequests(p.records)
	for _, topic := range r.assigned {
		r.options.Metrics.Lag.WithLabelValues(r.options.Link.Name(topic)).Set(float64(r.consumer.Lag(topic)))
		reading := true
		if sourceOf(topic) != "" {
			reading = r.sources.update(topic, r.consumer.Isolate(topic))
		}
		if reading {
			p.reading = append(p.reading, topic)
		}
	}
	return p, nil
}

// passRestored lets the other partitions of a topic be read, once its first has been read to an end.
func (r *reader) passRestored() {
	for _, topic := range r.assigned {
		if r.restored[topic] && !r.consumer.ReadUntil(topic).IsZero() {
			delete(r.restored, topic)
			r.assign()
		}
	}
}

// recover deals with a topic that cannot be read any further. Only a gap in requests, outcomes or admin stops allot.
func (r *reader) recover(ctx context.Context, failure *consumers.ReadError) (*poll, error) {
	topic := failure.Topic
	switch {
	case topic == schemas.TopicHeartbeats && replica.IsGap(failure):
		return nil, r.skipHeartbeats(ctx, failure)
	case sourceOf(topic) == "":
		return nil, r.explain(ctx, failure)
	}
	r.failed[topic] = true
	r.assign()
	if !replica.IsGap(failure) || !r.inputs.of(topic).readded {
		r.sources.pause(topic, explainGap(failure))
		return nil, nil
	}
	held, err := replica.MeasureOnce(ctx, r.options.Link, topic)
	if err != nil {
		r.sources.pause(topic, err)
		return nil, nil
	}
	p := &poll{}
	for _, loss := range r.skip(held) {
		r.options.Logger.Warn("a source that was added again goes on past a gap", "source", sourceOf(topic), "gap", loss)
		p.losses = append(p.losses, schemas.NewInvalid(r.options.Link.Name(topic), loss, nil))
	}
	p.positions = r.positions()
	return p, nil
}

// explain says why an input cannot be read. A repair can go past a missing partition but not a missing topic, so it finds out which this is.
func (r *reader) explain(ctx context.Context, failure *consumers.ReadError) error {
	if errors.Is(failure, broker.ErrNoTopic) {
		if _, err := replica.Describe(ctx, r.options.Link, failure.Topic); err == nil {
			failure.Err = errors.Join(failure.Err, broker.ErrPastEnd)
		}
	}
	return explainGap(failure)
}

// skipHeartbeats goes past a gap in the heartbeats without a repair, since each node's next heartbeat says all that the missing ones did.
func (r *reader) skipHeartbeats(ctx context.Context, failure error) error {
	link := r.options.Link
	r.options.Logger.Warn("going on past heartbeats that are gone", "cause", failure)
	if errors.Is(failure, broker.ErrNoTopic) {
		retry.Pause(ctx, surveyInterval) // whoever deleted the topic may be about to make it
		if err := link.Retries.Do(ctx, func() error { return createInput(ctx, r.options, schemas.TopicHeartbeats) }); err != nil {
			return err
		}
	}
	held, err := replica.Measure(ctx, link, schemas.TopicHeartbeats)
	if err != nil {
		return err
	}
	r.failed[schemas.TopicHeartbeats] = true
	r.assign()
	losses := r.skip(held)
	if len(losses) == 0 {
		retry.Pause(ctx, replica.FollowWait) // the broker's answers disagree for now, so the next fetch may fail too
	}
	return nil
}

// skip moves a topic that has failed past its gaps, reads it again, and returns what was lost.
func (r *reader) skip(held replica.Extent) (losses []string) {
	r.marks[held.Topic], losses = held.PassGaps(r.options.Link, r.marks[held.Topic])
	input := r.inputs.of(held.Topic)
	input.ID, input.Partitions = held.ID, len(held.Ranges)
	if len(losses) > 0 || held.Topic == schemas.TopicHeartbeats { // or else it would fail again at once
		delete(r.failed, held.Topic)
	}
	r.assign()
	return losses
}
