package copies

import (
	"context"
	"errors"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

const (
	// A lane's sinks share laneBytes for what waits, but each may have leastSinkBytes. One chunk may go past that.
	laneBytes      = 32 << 20
	leastSinkBytes = 64 << 10
	// checkInterval is how often a sink makes sure that its topic is there, since a tenant cannot ask without it.
	checkInterval = time.Minute
	// outputPatience is the longest that an end waits for its container's output.
	outputPatience = 3 * time.Second
)

// batch is the records of one source from a cut on.
type batch struct {
	from    cut
	records []broker.Record
	bytes   int
	// output is how far the source's output should be copied before these are.
	output cut
}

// sink writes one topic of one source, always in its first partition.
type sink struct {
	lane   *lane
	source string
	topic  broker.Topic
	wake   chan struct{}
	// hurry says that somebody waits for the sink, which then does not wait for its turn.
	hurry chan struct{}
	// checkAt is when to look for the topic next, and found says that it was there the last time. Both are run's own.
	checkAt time.Time
	found   bool

	// The lane's lock guards the rest. fed is how far the sink has been given its records.
	fed              cut
	waiting, writing batch
	trouble          trouble
	// stop is nil until the sink runs.
	stop context.CancelFunc
}

// newSink needs the lane's lock.
func newSink(l *lane, source string) *sink {
	s := &sink{lane: l, source: source, topic: l.options.Link.CopyTopic(l.topic, source), fed: l.head}
	s.wake, s.hurry = make(chan struct{}, 1), make(chan struct{}, 1)
	s.trouble = trouble{lane: l, source: source, topic: s.topic.Name, warning: "cannot write a source's topic; its records wait on the shared one"}
	return s
}

// written is the cut below which the broker has acknowledged all of the source's records. It needs the lock.
func (s *sink) written() cut {
	switch {
	case len(s.writing.records) > 0:
		return s.writing.from
	case len(s.waiting.records) > 0:
		return s.waiting.from
	}
	return s.fed
}

// owes reports whether the sink is short of a cut that it can be expected to reach. It needs the lock.
func (s *sink) owes(to cut) bool {
	return !s.trouble.lasting && !s.lane.trouble.lasting && !s.written().covers(to)
}

func (s *sink) room() int { return max(laneBytes/max(len(s.lane.sinks), 1), leastSinkBytes) }

func (s *sink) hasRoom() bool { return s.waiting.bytes < s.room() }

// offer takes what is new in a chunk, unless that would leave a hole or there is no room for it. It needs the lock.
func (s *sink) offer(c *chunk) {
	entries := c.bySource[s.source]
	if !s.fed.covers(c.from) || s.fed.covers(c.to) || len(entries) > 0 && !s.hasRoom() {
		return
	}
	if c.gap {
		s.miss("a shared topic lost records before they were copied, and some may have been this source's")
	}
	if len(s.waiting.records) == 0 {
		s.waiting.from = s.fed
	}
	for _, e := range entries {
		if e.Offset < s.fed.at(e.partition) {
			continue
		}
		s.waiting.records = append(s.waiting.records, e.Record)
		s.waiting.bytes += e.Size()
		if e.ends {
			s.waiting.output = c.output
		}
	}
	s.fed = s.fed.join(c.to)
	if len(s.waiting.records) > 0 {
		nudge(s.wake)
	}
}

func (s *sink) miss(warning string) {
	s.lane.options.Metrics.Gaps.WithLabelValues(s.source, s.topic.Name).Inc()
	s.lane.options.Logger.Warn(warning, "source", s.source, "topic", s.topic.Name)
}

func (s *sink) run(ctx context.Context) {
	defer s.trouble.forget()
	select {
	case <-s.lane.readable:
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		select {
		case <-s.wake:
		case <-time.After(time.Until(s.checkAt)):
		case <-ctx.Done():
			return
		}
		for failed := true; failed && ctx.Err() == nil; {
			failed = s.trouble.note(ctx, s.attempt(ctx))
		}
	}
}

func (s *sink) attempt(ctx context.Context) error {
	if !s.found || !time.Now().Before(s.checkAt) {
		err := s.ensureTopic(ctx)
		s.found, s.checkAt = err == nil, time.Now().Add(checkInterval)
		if err != nil {
			return err
		}
	}
	err := s.write(ctx, s.take(ctx))
	s.found = !errors.Is(err, broker.ErrNoTopic)
	return err
}

func (s *sink) ensureTopic(ctx context.Context) error {
	log := s.lane.options.Link.Log
	info, err := log.Describe(ctx, s.topic.Name)
	switch {
	case errors.Is(err, broker.ErrNoTopic):
		return s.create(ctx)
	case err != nil || s.topic.Compactable:
		return err
	}
	return info.Unfit
}

// create waits for its turn, since hundreds of new topics at once would keep a small broker from its other work.
func (s *sink) create(ctx context.Context) error {
	err := s.lane.creating.Acquire(ctx, 1)
	if err != nil {
		return err
	}
	defer s.lane.creating.Release(1)
	return s.lane.options.Link.Log.EnsureTopics(ctx, s.topic)
}

// take returns what a failed attempt left, or else waits for its turn and returns all that has gathered.
func (s *sink) take(ctx context.Context) []broker.Record {
	l := s.lane
	l.mu.Lock()
	left, gathered, filling := s.writing.records, len(s.waiting.records) > 0, s.waiting.bytes > s.room()/4
	l.mu.Unlock()
	if len(left) > 0 || !gathered {
		return left
	}
	if !filling {
		l.pace.await(ctx, s.hurry)
	}
	var taken batch
	l.change(func() {
		taken = s.waiting
		s.writing, s.waiting = taken, batch{}
	})
	if !filling {
		l.pace.charge(len(taken.records))
	}
	s.awaitOutput(ctx, taken.output)
	return taken.records
}

// awaitOutput keeps to the order of the shared topics, on which whoever sees a container's end can read all that it printed.
func (s *sink) awaitOutput(ctx context.Context, to cut) {
	if to == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, outputPatience)
	defer cancel()
	output := s.lane.output
	output.await(ctx, func() bool {
		other := output.sinkOf(s.source)
		if other == nil || !other.owes(to) {
			return true
		}
		nudge(other.hurry)
		return false
	})
}

// write has one append under way at a time. If a later one overtook it, readers would drop its results as repeats.
func (s *sink) write(ctx context.Context, records []broker.Record) error {
	to := broker.Partition{Topic: s.topic.Name}
	for limit := broker.MaxAppendBytes; len(records) > 0; {
		count, size := broker.Fitting(records, limit)
		_, err := s.lane.options.Link.Log.Append(ctx, to, records[:count])
		tooLarge := errors.Is(err, broker.ErrTooLarge)
		switch {
		case tooLarge && count > 1:
			limit = size / 2
			continue
		case tooLarge && s.lane.topic != schemas.TopicResults:
			s.miss("leaving out a record that is larger than a source's topic takes")
		case err != nil:
			return err
		}
		records = records[count:]
		s.lane.change(func() {
			s.writing.records = records
			if len(records) == 0 {
				s.writing = batch{}
			}
		})
	}
	return nil
}
