package nats

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// fewStreams is how many streams a fetch from an outside server asks for their state in any case, since that costs little.
const fewStreams = 16

// fetcher is one call of Fetch. Its slices have an element for each position.
type fetcher struct {
	log     *Log
	from    []broker.Position
	limits  broker.FetchLimits
	batches []broker.Batch
	watches []*watch
	// embedded is set on the embedded broker. It announces a message before it acknowledges it, and has no replica
	// that could trail. So a watch that has heard nothing by the answer to a ping proves that its stream has not grown.
	embedded bool
	// woken is nudged by each watch that hears an announcement.
	woken chan struct{}
}

// Fetch implements broker.Log. It reads streams directly, by sequence. A
// consumer would keep a position of its own, and skip in silence what is gone.
func (l *Log) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	if err := broker.CheckFetch(from); err != nil {
		return nil, err
	}
	// What is stored while the connection is down is never announced.
	connected, leave := l.session.within(ctx)
	defer leave()
	waiting, cancel := context.WithTimeout(connected, limits.MaxWait)
	defer cancel()
	f := &fetcher{
		log: l, from: from, limits: limits, batches: make([]broker.Batch, len(from)), watches: make([]*watch, len(from)),
		embedded: l.onEmbedded(), woken: make(chan struct{}, 1),
	}
	f.takeWatches(ctx)
	defer f.leaveWatches()
	f.readAll(ctx)
	for !f.news() && f.wait(waiting) {
		f.readAll(ctx)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.batches, nil
}

func (f *fetcher) mayTrail(i int) bool {
	return len(f.from) > fewStreams && f.limits.MayTrail != nil && f.limits.MayTrail(i)
}

// follows reports whether every stream's watch may be passed from one fetch to the next.
func (f *fetcher) follows() bool { return f.embedded && f.limits.MaxWait > 0 }

// takeWatches goes on with those of an earlier fetch, which saves asking their streams for their state.
func (f *fetcher) takeWatches(ctx context.Context) {
	pingDue := false
	for i, p := range f.from {
		if f.mayTrail(i) || f.follows() {
			f.watches[i] = f.log.kept.take(p, f.woken)
		}
		pingDue = pingDue || f.watches[i] != nil && !f.mayTrail(i)
	}
	if !pingDue || f.log.ping(ctx) == nil {
		return
	}
	for i, w := range f.watches {
		w.stop()
		f.watches[i] = nil
	}
}

// leaveWatches keeps few after a fetch that found nothing. An idle reader has the time to ask, and then learns of a deleted topic.
func (f *fetcher) leaveWatches() {
	busy := f.follows() && f.news()
	for i, w := range f.watches {
		if w.knowsEnd() && (busy || f.mayTrail(i)) {
			f.log.kept.put(f.from[i].Partition, w)
		} else {
			w.stop()
		}
	}
	f.log.kept.dropExpired()
}

func (f *fetcher) news() bool {
	for i, batch := range f.batches {
		// A replica that trails may give nothing, and no announcement will follow.
		if batch.News(f.from[i].Offset) || batch.Next < batch.End {
			return true
		}
	}
	return false
}

// wait reports whether a stream has announced a message in time.
func (f *fetcher) wait(ctx context.Context) bool {
	select {
	case <-f.woken:
		return true
	case <-ctx.Done():
		return false
	}
}

func (f *fetcher) readAll(ctx context.Context) {
	var reads sync.WaitGroup
	for i, p := range f.from {
		if f.watches[i].quiet() {
			f.batches[i] = f.watches[i].end.batch()
			continue
		}
		reads.Go(func() {
			batch, err := f.read(ctx, i)
			if err != nil {
				batch = broker.Batch{Next: p.Offset, Err: fmt.Errorf("fetch from %s: %w", p.Partition, err)}
			} else {
				f.log.ends.see(p.Topic, batch.TopicID, batch.End)
			}
			f.batches[i] = batch
		})
	}
	reads.Wait()
}

func (f *fetcher) read(ctx context.Context, i int) (broker.Batch, error) {
	if err := checkPartition(f.from[i].Partition); err != nil {
		return broker.Batch{}, err
	}
	before := f.watches[i]
	before.stop()
	// Listening starts before reading, so that no message falls in between.
	if f.limits.MaxWait > 0 || f.mayTrail(i) {
		f.watches[i] = f.log.watch(f.from[i].Topic, f.woken)
	}
	if before.heardNext() {
		batch, whole := f.readAnnounced(ctx, i, before.end)
		if whole {
			return batch, nil
		}
	}
	return f.askAndRead(ctx, i)
}

// readAnnounced reads on from where a stream ended. It reports false if anything is amiss, which askAndRead then explains.
func (f *fetcher) readAnnounced(ctx context.Context, i int, end streamEnd) (_ broker.Batch, whole bool) {
	got, err := f.get(ctx, i)
	count := int64(len(got.records))
	end.offset += count
	if err != nil || count == 0 || got.left == unknown || got.records[count-1].Offset != end.offset-1 {
		return broker.Batch{}, false
	}
	if got.left == 0 && f.embedded {
		f.watches[i].setEnd(end)
	}
	return broker.Batch{Records: got.records, Next: end.offset, End: end.offset + got.left, TopicID: end.topicID}, true
}

// askAndRead asks for the stream's state first.
func (f *fetcher) askAndRead(ctx context.Context, i int) (broker.Batch, error) {
	p := f.from[i]
	info, err := f.log.streamHolding(ctx, p)
	if err != nil {
		return broker.Batch{}, err
	}
	batch := broker.Batch{Next: p.Offset, End: offsets(info).End, TopicID: identity(info)}
	atEnd := batch.Next == batch.End
	if !atEnd {
		got, err := getPastTrailing(ctx, info, func() (page, error) { return f.get(ctx, i) })
		if err != nil {
			return broker.Batch{}, classify(err)
		}
		batch.Records, err = f.log.accountForHoles(ctx, p, info, got.records)
		if err != nil {
			return broker.Batch{}, err
		}
		atEnd = got.left == 0 && f.embedded
	}
	if n := len(batch.Records); n > 0 {
		batch.Next = batch.Records[n-1].Offset + 1
		batch.End = max(batch.End, batch.Next)
	}
	if atEnd && batch.Next == batch.End && announces(info.Config, p.Topic) {
		f.watches[i].setEnd(newStreamEnd(batch))
	}
	return batch, nil
}

func (f *fetcher) get(ctx context.Context, i int) (page, error) {
	share := min(max(1, f.limits.MaxBytes/len(f.from)), maxReadBytes)
	return f.log.get(ctx, f.from[i], share, f.limits.ValuesOnly)
}

// announces is false for a stream that somebody else made without allot's settings.
func announces(config jetstream.StreamConfig, topic string) bool {
	return config.RePublish != nil && config.RePublish.Destination == subjects.Stored(topic)
}

// accountForHoles returns the records that were read from p on, with a stand-in for those that the server passed over.
func (l *Log) accountForHoles(ctx context.Context, p broker.Position, info *jetstream.StreamInfo, records []broker.Record) ([]broker.Record, error) {
	count := int64(len(records))
	if count > 0 && records[count-1].Offset == p.Offset+count-1 {
		return records, nil
	}
	// The server skips what is gone, and the start may just have moved.
	if _, err := l.streamHolding(ctx, p); err != nil {
		return nil, err
	}
	// With several replicas, an empty answer may be from one that trails.
	if count == 0 && info.Config.Replicas == 1 {
		return []broker.Record{standIn(p.Offset, offsets(info).End-1, info.State.LastTime)}, nil
	}
	return markHoles(records, p.Offset), nil
}

// markHoles puts a stand-in wherever messages are missing from next on.
func markHoles(records []broker.Record, next int64) []broker.Record {
	marked := make([]broker.Record, 0, len(records))
	for _, record := range records {
		if record.Offset > next {
			marked = append(marked, standIn(next, record.Offset-1, record.Time))
		}
		marked = append(marked, record)
		next = record.Offset + 1
	}
	return marked
}

// standIn takes the place of messages that a server passes over in silence.
// It is no JSON, so readers report it and go on.
func standIn(first, last int64, at time.Time) broker.Record {
	note := fmt.Appendf(nil, "offsets %d to %d were not read: they were deleted, or the broker's file is damaged", first, last)
	return broker.Record{Value: note, Offset: last, Time: at}
}

func (l *Log) streamHolding(ctx context.Context, p broker.Position) (*jetstream.StreamInfo, error) {
	info, err := l.streamReaching(ctx, p)
	if err != nil {
		return nil, err
	}
	return info, offsets(info).Check(p.Offset)
}
