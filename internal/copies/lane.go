package copies

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// pollWait is the longest between two reads of a shared topic.
	pollWait = time.Second
	// stallPause follows a read for a sink that is behind, if it got no further.
	stallPause = 100 * time.Millisecond
	// skipInterval bounds how much old news a cluster's first source has to wait behind.
	skipInterval = time.Minute
	// endsPatience bounds how long results wait for an output topic that does not answer.
	endsPatience = time.Second
	// openingGap spreads the sinks' first calls.
	openingGap = 10 * time.Millisecond
)

// lane reads one shared topic for all sources. One reader stays at the head and waits for no sink,
// and another goes back for the sinks that had no room when the head passed.
type lane struct {
	*Copier
	topic schemas.Topic
	name  string
	// published is the rank up to which the topic is known to have every record.
	published atomic.Uint64
	wake      chan struct{}
	// readable is closed after the first read. Until then no sink makes a topic, in which clients would wait for nothing.
	readable chan struct{}
	creating *semaphore.Weighted
	trouble  trouble

	// mu also guards the sinks' state.
	mu      sync.Mutex
	head    cut
	topicID string
	// life counts how often the topic was found to be made anew.
	life  int
	sinks []*sink
	// changed is closed and replaced whenever a cut, a sink or a trouble has changed.
	changed chan struct{}
}

func newLane(c *Copier, topic schemas.Topic) *lane {
	l := &lane{
		Copier: c, topic: topic, name: c.options.Link.Name(topic),
		wake: make(chan struct{}, 1), readable: make(chan struct{}), changed: make(chan struct{}), creating: semaphore.NewWeighted(1),
	}
	l.trouble = trouble{lane: l, topic: l.name, warning: "cannot read a shared topic, so no source gets its copy for now"}
	return l
}

// change runs do under the lock, and wakes all who wait.
func (l *lane) change(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
	close(l.changed)
	l.changed = make(chan struct{})
}

// await returns once met does, or ctx ends. It calls met under the lock.
func (l *lane) await(ctx context.Context, met func() bool) {
	for {
		l.mu.Lock()
		done, changed := met(), l.changed
		l.mu.Unlock()
		if done {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// configure takes the sources in order.
func (l *lane) configure(sources []string) {
	l.change(func() {
		sinks := make([]*sink, len(sources))
		for i, source := range sources {
			sinks[i] = l.sinkOf(source)
			if sinks[i] == nil {
				sinks[i] = newSink(l, source)
			}
		}
		for _, s := range l.sinks {
			_, kept := slices.BinarySearch(sources, s.source)
			if !kept && s.stop != nil {
				s.stop()
			}
		}
		l.sinks = sinks
	})
}

// sinkOf needs the lock, and returns nil for a name that is no source's.
func (l *lane) sinkOf(source string) *sink {
	i, found := slices.BinarySearchFunc(l.sinks, source, func(s *sink, source string) int { return strings.Compare(s.source, source) })
	if !found {
		return nil
	}
	return l.sinks[i]
}

// appendMarks adds the head, and after it each sink that is elsewhere.
func (l *lane) appendMarks(marks []journal.Copied) []journal.Copied {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.sinks) == 0 {
		return marks
	}
	marks = append(marks, journal.Copied{Topic: l.topic, ID: l.topicID, Offsets: l.head})
	for _, s := range l.sinks {
		if !s.written().covers(l.head) {
			marks = append(marks, journal.Copied{Topic: l.topic.Of(s.source), Offsets: s.written()})
		}
	}
	return marks
}

// resume undoes appendMarks.
func (l *lane) resume(marks []journal.Copied) {
	l.change(func() {
		for _, mark := range marks {
			shared, source := mark.Topic.Split()
			switch {
			case shared != l.topic:
			case source == "":
				l.moveAll(mark.Offsets)
				l.topicID = mark.ID
			case l.sinkOf(source) != nil:
				l.sinkOf(source).fed = mark.Offsets
			}
		}
	})
}

// moveAll needs the lock.
func (l *lane) moveAll(to cut) {
	l.head, l.topicID = to, ""
	for _, s := range l.sinks {
		s.fed, s.waiting.from, s.writing.from = to, to, to
	}
}

// skipToEnd does nothing if it fails, or if a source has come meanwhile. That costs only a longer first read.
func (l *lane) skipToEnd(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, skipPatience)
	defer cancel()
	ranges, err := l.options.Link.Log.Offsets(ctx, l.name)
	if err != nil {
		return
	}
	ends := make(cut, len(ranges))
	for i, held := range ranges {
		ends[i] = held.End
	}
	l.change(func() {
		if len(l.sinks) == 0 {
			l.moveAll(ends)
		}
	})
}

func (l *lane) run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { l.follow(ctx) })
	group.Go(func() { l.catchUp(ctx) })
	// This starts each sink that comes, until ctx ends.
	l.await(ctx, func() bool {
		var delay time.Duration
		for _, s := range l.sinks {
			if s.stop == nil {
				own, stop := context.WithCancel(ctx)
				s.stop, s.checkAt = stop, time.Now().Add(delay)
				delay += openingGap
				group.Go(func() { s.run(own) })
			}
		}
		return false
	})
}

// follow reads at the head.
func (l *lane) follow(ctx context.Context) {
	r := newReader(l)
	announce := sync.OnceFunc(func() { close(l.readable) })
	var wait time.Duration
	for l.awaitSources(ctx) {
		c, err := l.advance(ctx, r, wait, nil)
		failed := l.trouble.note(ctx, err)
		if failed {
			continue
		}
		announce()
		switch {
		case l.topic == schemas.TopicOutput: // Workers write it, so only the broker can say when there is more.
			wait = pollWait
		case !c.more:
			select {
			case <-l.wake:
			case <-time.After(pollWait):
			case <-ctx.Done():
			}
		}
	}
}

// awaitSources keeps the head near the end while there is no source, and reports false once ctx has ended.
func (l *lane) awaitSources(ctx context.Context) bool {
	for ctx.Err() == nil {
		some := false
		interval, cancel := context.WithTimeout(ctx, skipInterval)
		l.await(interval, func() bool {
			some = len(l.sinks) > 0
			return some
		})
		cancel()
		if some {
			return true
		}
		l.trouble.forget()
		l.skipToEnd(ctx)
	}
	return false
}

// catchUp reads for each sink that is behind, in turn. A read also serves the others that it reaches, so they come together.
func (l *lane) catchUp(ctx context.Context) {
	r := newReader(l)
	for turn := 0; ; turn++ {
		var behind []*sink
		l.await(ctx, func() bool {
			for _, s := range l.sinks {
				if s.hasRoom() && !s.fed.covers(l.head) {
					behind = append(behind, s)
				}
			}
			return len(behind) > 0
		})
		if ctx.Err() != nil {
			return
		}
		// The reader at the head reports what is wrong with the topic.
		c, _ := l.advance(ctx, r, 0, behind[turn%len(behind)])
		if c.from.covers(c.to) {
			retry.Pause(ctx, stallPause)
		}
	}
}

// advance reads one chunk from where a sink is, or from the head if that is nil, and offers it to every sink.
func (l *lane) advance(ctx context.Context, r *reader, wait time.Duration, behind *sink) (chunk, error) {
	l.mu.Lock()
	from, topicID, life := l.head, l.topicID, l.life
	if behind != nil {
		from = behind.fed
	}
	l.mu.Unlock()
	c, err := r.read(ctx, from, topicID, wait)
	if c.endsAContainer() {
		c.output = l.output.ends(ctx)
	}
	l.change(func() {
		switch {
		case life != l.life:
		case c.anew:
			l.life++
			l.moveAll(c.to)
		default:
			for _, s := range l.sinks {
				s.offer(&c)
			}
			if behind == nil {
				l.head, l.topicID = c.to, cmp.Or(c.topicID, l.topicID)
			}
		}
	})
	return c, err
}

// ends asks where the topic ends now. It returns nil if the topic fails or has no sinks.
func (l *lane) ends(ctx context.Context) cut {
	l.mu.Lock()
	head, idle := l.head, l.trouble.lasting || len(l.sinks) == 0
	l.mu.Unlock()
	if idle {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, endsPatience)
	defer cancel()
	// A fetch is one call, where Offsets is several.
	batches, _ := l.options.Link.Log.Fetch(ctx, l.positions(head, max(len(head), 1)), broker.FetchLimits{MaxBytes: 1})
	ends := make(cut, len(batches))
	for i, batch := range batches {
		if batch.Err == nil {
			ends[i] = batch.End
		}
	}
	return ends
}

func (l *lane) positions(from cut, partitions int) []broker.Position {
	positions := make([]broker.Position, partitions)
	for i := range positions {
		positions[i] = broker.Position{Partition: broker.Partition{Topic: l.name, Index: i}, Offset: from.at(i)}
	}
	return positions
}
