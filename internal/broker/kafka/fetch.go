package kafka

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka/wire"
)

// maxAskedAgain is how many partitions of one leader ask again at a time. Each takes a connection.
const maxAskedAgain = 4

// fetcher is one call of Fetch. A group is the indexes, into from and batches,
// of partitions that share a leader and so a request.
type fetcher struct {
	log     *Log
	from    []source
	batches []broker.Batch
	share   int // bytes for each partition
}

// Fetch implements broker.Log.
func (l *Log) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	if err := broker.CheckFetch(from); err != nil {
		return nil, err
	}
	f := fetcher{l, make([]source, len(from)), make([]broker.Batch, len(from)), max(1, limits.MaxBytes/len(from))}
	groups, err := f.route(ctx, from)
	if err != nil {
		return nil, err
	}
	if len(groups) == 1 && !f.news() {
		f.read(ctx, groups[0], limits.MaxWait)
	} else {
		f.readLeaders(ctx, groups, limits.MaxWait)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.batches, nil
}

// route groups the partitions by leader, and fails those that have none.
func (f *fetcher) route(ctx context.Context, from []broker.Position) ([][]int, error) {
	var groups [][]int
	byLeader := map[string]int{}
	for i, p := range from {
		topic, err := f.log.topic(ctx, p.Topic, p.Index)
		f.from[i], f.batches[i].Next = source{p, topic}, p.Offset
		switch {
		case errors.Is(err, broker.ErrNoTopic), errors.Is(err, errStale), errors.Is(err, kafkago.LeaderNotAvailable):
			f.fail(i, err)
		case err != nil:
			return nil, fmt.Errorf("fetch: %w", err)
		case topic.leader(p.Index) == "":
			f.fail(i, f.log.failure(ctx, p.Topic, int16(kafkago.LeaderNotAvailable)))
		default:
			leader := topic.leader(p.Index)
			if _, seen := byLeader[leader]; !seen {
				byLeader[leader], groups = len(groups), append(groups, nil)
			}
			groups[byLeader[leader]] = append(groups[byLeader[leader]], i)
		}
	}
	return groups, nil
}

func (f *fetcher) fail(i int, err error) {
	f.batches[i] = broker.Batch{Next: f.from[i].Offset, Err: fmt.Errorf("fetch from %s: %w", f.from[i].Partition, err)}
}

func (f *fetcher) failAll(group []int, err error) {
	for _, i := range group {
		f.fail(i, err)
	}
}

func (f *fetcher) news() bool {
	for i, p := range f.from {
		if f.batches[i].News(p.Offset) {
			return true
		}
	}
	return false
}

func (f *fetcher) sources(group []int) []source {
	sources := make([]source, len(group))
	for n, i := range group {
		sources[n] = f.from[i]
	}
	return sources
}

// readLeaders reads from several leaders. No read waits, or an idle leader
// would hold back a busy one's records; the waiting is done in between.
func (f *fetcher) readLeaders(ctx context.Context, groups [][]int, wait time.Duration) {
	deadline := time.Now().Add(wait)
	for again := wait > 0; ; {
		var reads sync.WaitGroup
		for _, group := range groups {
			reads.Go(func() { f.read(ctx, group, 0) })
		}
		reads.Wait()
		if !again || f.news() {
			return
		}
		again = f.watch(ctx, groups, time.Until(deadline))
	}
}

// watch waits until some leader may have records, and reports whether it is
// worth waiting again if it has not. Kafka cannot call a fetch off, so one that
// is left waiting serves the next watch of the same positions: otherwise a busy
// leader would pile up connections to the idle ones.
func (f *fetcher) watch(ctx context.Context, groups [][]int, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	woken := make(chan error, len(groups))
	for _, group := range groups {
		sources := f.sources(group)
		answered := f.log.watches.DoChan(watchKey(sources), func() (any, error) {
			return f.log.sendFetch(f.log.lifetime, sources, 1, wait)
		})
		go func() {
			select {
			case result := <-answered:
				woken <- result.Err
			case <-ctx.Done():
				woken <- ctx.Err()
			}
		}()
	}
	return <-woken == nil && ctx.Err() == nil
}

func watchKey(sources []source) string {
	var key []byte
	for _, s := range sources {
		key = fmt.Append(key, s.Topic, " ", s.Index, s.Offset, leaderOf(s.topic, s.Index), " ")
	}
	return string(key)
}

// read fills a group's batches. Kafka sends a batch that is larger than its
// share only to the first partition with records, so each of the others asks again by itself.
func (f *fetcher) read(ctx context.Context, group []int, wait time.Duration) {
	settled := f.settle(ctx, group)
	if len(settled) < len(group) {
		wait = 0 // A failure is news.
	}
	if len(settled) > 0 && f.log.fetchLimit.active() {
		// Under a quota, a large batch may never be sent, and must not hide the others by always being first.
		rand.Shuffle(len(settled), func(i, j int) { settled[i], settled[j] = settled[j], settled[i] })
		f.request(ctx, settled, wait)
		return
	}
	if len(settled) == 0 {
		return
	}
	var again errgroup.Group
	again.SetLimit(maxAskedAgain)
	for _, i := range f.request(ctx, settled, wait) {
		again.Go(func() error {
			f.request(ctx, []int{i}, 0)
			return nil
		})
	}
	_ = again.Wait() // Each failure is in its batch.
}

// settle fails the partitions whose leader does not yet know their end, and returns the others.
func (f *fetcher) settle(ctx context.Context, group []int) (settled []int) {
	for _, i := range group {
		err := f.log.settle(ctx, f.from[i].topic, f.from[i].Index)
		switch {
		case err == nil:
			settled = append(settled, i)
		case broker.Permanent(err), errors.As(err, new(kafkago.Error)):
			f.fail(i, err)
		default:
			// Asking for each in turn would multiply the wait for a leader that hangs.
			f.failAll(group, err)
			return nil
		}
	}
	return settled
}

// request fetches once, and returns the partitions that have records but got none.
func (f *fetcher) request(ctx context.Context, group []int, wait time.Duration) (passedOver []int) {
	share := f.log.fetchLimit.apply(f.share)
	response, err := f.log.sendFetch(ctx, f.sources(group), share, wait)
	if err != nil {
		f.failAll(group, err)
		return nil
	}
	throttled := wire.Throttle(response) > 0
	f.log.fetchLimit.adjust(share, throttled)
	answers := indexAnswers(response)
	for _, i := range group {
		answer := answers.find(f.from[i])
		if answer == nil && throttled {
			f.findEnd(ctx, i)
			continue
		}
		f.take(ctx, i, answer)
		if !f.batches[i].News(f.from[i].Offset) && answer.LastStableOffset > f.from[i].Offset {
			passedOver = append(passedOver, i)
		}
	}
	return passedOver
}

// take fills a batch from the broker's answer, which may be nil.
func (f *fetcher) take(ctx context.Context, i int, answer *kmsg.FetchResponseTopicPartition) {
	p := f.from[i]
	switch {
	case answer == nil:
		f.fail(i, errUnanswered)
	case kafkago.Error(answer.ErrorCode) == kafkago.OffsetOutOfRange:
		f.fail(i, f.log.outOfRange(ctx, p))
	case answer.ErrorCode != 0:
		f.fail(i, f.log.failure(ctx, p.Topic, answer.ErrorCode))
	default:
		f.batches[i] = decodePartition(answer, p.Offset)
		f.batches[i].TopicID = p.topic.identity()
		if err := f.batches[i].Err; err != nil {
			f.fail(i, err)
		}
	}
}

// findEnd fills a batch that a quota left empty. Its End tells the reader whether it is behind.
func (f *fetcher) findEnd(ctx context.Context, i int) {
	p := f.from[i]
	ends, err := f.log.listOffsets(ctx, p.topic, []int{p.Index}, kafkago.LastOffset)
	if err != nil {
		f.fail(i, err)
		return
	}
	f.batches[i] = broker.Batch{Next: p.Offset, End: max(p.Offset, ends[p.Index]), TopicID: p.topic.identity()}
}

// outOfRange says on which side p lies, which Kafka's own error does not.
func (l *Log) outOfRange(ctx context.Context, p source) error {
	ranges, err := l.ranges(ctx, p.topic, p.Index)
	if err != nil {
		return err
	}
	if err := ranges[0].Check(p.Offset); err != nil {
		return err
	}
	l.cluster.drop(p.Topic)
	return fmt.Errorf("offset %d was out of range, but no longer is: the leader may have changed", p.Offset)
}
