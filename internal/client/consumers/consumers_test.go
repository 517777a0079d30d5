package consumers_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const results = schemas.TopicResults

type fixture struct {
	*testing.T
	link connect.Link
}

func newFixture(t *testing.T) fixture {
	f := fixture{t, connect.Link{Log: brokertest.DialKafka(t, brokertest.FakeKafka(t)), Prefix: "allot", Retries: retry.NewMonitor(nil)}}
	must.OK(f, service.CreateTopics(t.Context(), f.link, 2))
	return f
}

func (f fixture) publish(partition int, seqs ...uint64) {
	f.Helper()
	for _, seq := range seqs {
		value := schemas.AppendDecision(nil, &schemas.Configured{Header: schemas.Header{Seq: seq}, Hash: "h"})
		_, err := f.link.Log.Append(f.Context(), broker.Partition{Topic: f.link.Name(results), Index: partition}, []broker.Record{{Value: value}})
		must.OK(f, err)
	}
}

func (f fixture) open(subscription consumers.Subscription) *consumers.Consumer {
	f.Helper()
	subscription.Topics = []schemas.Topic{results, results}
	consumer, err := consumers.New(f.Context(), f.link, subscription)
	must.OK(f, err)
	return consumer
}

func (f fixture) poll(consumer *consumers.Consumer) (seqs []uint64) {
	f.Helper()
	records, err := consumer.Poll(f.Context())
	must.OK(f, err)
	for _, record := range records {
		must.OK(f, record.Err)
		seqs = append(seqs, record.Decision.Head().Seq)
	}
	return seqs
}

func (f fixture) wantRest(consumer *consumers.Consumer, want ...uint64) {
	f.Helper()
	var got []uint64
	for now := time.Now(); consumer.ReadUntil(results).Before(now); {
		got = append(got, f.poll(consumer)...)
	}
	if slices.Sort(got); !slices.Equal(got, want) || consumer.Lag(results) != 0 {
		f.Fatalf("read %v with a lag of %d, want %v", got, consumer.Lag(results), want)
	}
}

func TestRepeatsAreDroppedByPartitionAndAcrossARestart(t *testing.T) {
	f := newFixture(t)
	f.publish(0, 3, 4, 3, 4, 5)
	f.publish(1, 1, 2, 1)
	first := f.open(consumers.Subscription{})
	f.wantRest(first, 1, 2, 3, 4, 5)
	f.publish(0, 5, 6)
	f.wantRest(f.open(consumers.Subscription{Resume: first.Positions()}), 6)
}

func TestFromEndSkipsWhatIsThere(t *testing.T) {
	f := newFixture(t)
	f.publish(0, 1)
	consumer := f.open(consumers.Subscription{FromEnd: true})
	f.publish(1, 2)
	f.wantRest(consumer, 2)
}

func TestResumingPastTheEndIsAnError(t *testing.T) {
	f := newFixture(t)
	consumer := f.open(consumers.Subscription{Resume: []consumers.Position{{Topic: results, Offset: 7}}})
	if _, err := consumer.Poll(t.Context()); !errors.Is(err, consumers.ErrPastEnd) {
		t.Errorf("got %v", err)
	}
}

func TestResumingInATopicThatWasMadeAnewIsAnError(t *testing.T) {
	f := newFixture(t)
	f.publish(0, 1)
	first := f.open(consumers.Subscription{})
	f.wantRest(first, 1)
	must.OK(f, f.link.Log.(broker.Deleter).DeleteTopics(t.Context(), f.link.Name(results)))
	must.OK(f, service.CreateTopics(t.Context(), f.link, 2))
	f.publish(0, 2, 3)
	_, err := f.open(consumers.Subscription{Resume: first.Positions()}).Poll(t.Context())
	if !errors.Is(err, consumers.ErrMadeAnew) || !errors.Is(err, consumers.ErrPastEnd) {
		t.Errorf("got %v", err)
	}
}

// scripted answers each partition's first fetch with its records, however many they are.
type scripted struct {
	broker.Log
	records [][]broker.Record
}

func (l scripted) Fetch(_ context.Context, from []broker.Position, _ broker.FetchLimits) (batches []broker.Batch, _ error) {
	for _, at := range from {
		all := l.records[at.Index]
		batches = append(batches, broker.Batch{Records: all[at.Offset:], Next: int64(len(all)), End: int64(len(all))})
	}
	return batches, nil
}

func readScript(records ...[]broker.Record) *consumers.Consumer {
	consumer := consumers.Unassigned(connect.Link{Log: scripted{records: records}, Retries: retry.NewMonitor(nil)})
	var positions []consumers.Position
	for i, partition := range records {
		positions = append(positions, consumers.Position{Topic: schemas.TopicRequests, Partition: i})
		for offset := range partition {
			partition[offset].Offset = int64(offset)
		}
	}
	consumer.Assign(positions)
	return consumer
}

func TestAPollIsBoundedHoweverLargeAProducersBatchIs(t *testing.T) {
	const count = 400
	large := broker.Record{Value: make([]byte, 50_000)}
	consumer := readScript(slices.Repeat([]broker.Record{large}, count), []broker.Record{{Value: []byte("small")}})
	for next := int64(0); next < count; {
		records, err := consumer.Poll(t.Context())
		if err != nil || len(records) == 0 || len(records) > 50 || next == 0 && records[len(records)-1].Partition != 1 {
			t.Fatalf("a poll from %d gave %d records, or not the other partition's: %v", next, len(records), err)
		}
		for _, record := range records {
			if record.Partition == 0 && record.Offset == next {
				next++
			}
		}
		if at := consumer.Positions()[0].Offset; at != next || consumer.ReadUntil(schemas.TopicRequests).IsZero() != (next < count) {
			t.Fatalf("after %d records the position is %d, and all is read until %v", next, at, consumer.ReadUntil(schemas.TopicRequests))
		}
	}
}

func TestATraceparentHeaderGoesIntoMeta(t *testing.T) {
	records, err := readScript([]broker.Record{
		{Value: []byte(`{"type":"finish","app":"a"}`), Traceparent: "header"},
		{Value: []byte(`{"type":"finish","app":"a","meta":{"traceparent":"own"}}`), Traceparent: "header"},
		{Value: []byte(`{"type":"finish","app":"a","bad":1}`), Traceparent: "of an invalid event"},
		{Value: []byte(`{"type":"finish","app":"a"}`), Traceparent: strings.Repeat("x", 4000)},
		{Value: []byte(`{"type":"finish","app":"a"}`), Traceparent: "\xff"},
	}).Poll(t.Context())
	var got []string
	for _, record := range records {
		event := record.Event
		if invalid, ok := errors.AsType[*schemas.EventError](record.Err); ok {
			event = invalid
		}
		got = append(got, schemas.MetaOf(event)[schemas.MetaTraceparent])
	}
	if want := []string{"header", "own", "of an invalid event", "", ""}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

// leaderless fails partition 0 while down is set.
type leaderless struct {
	broker.Log
	down bool
}

func (l *leaderless) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	batches, err := l.Log.Fetch(ctx, from, limits)
	if err == nil && l.down && from[0].Index == 0 {
		batches[0] = broker.Batch{Next: from[0].Offset, Err: errors.New("no leader")}
	}
	return batches, err
}

func TestOneFailingPartitionHoldsUpNoOther(t *testing.T) {
	f := newFixture(t)
	log := &leaderless{Log: f.link.Log, down: true}
	f.link.Log = log
	f.publish(0, 1)
	f.publish(1, 2)
	consumer := f.open(consumers.Subscription{})
	got := f.poll(consumer)
	if _, outage := f.link.Retries.State(); !slices.Equal(got, []uint64{2}) || outage == nil || !consumer.ReadUntil(results).IsZero() {
		t.Fatalf("read %v until %v, with outage %v", got, consumer.ReadUntil(results), outage)
	}
	log.down = false
	f.wantRest(consumer, 1)
	if _, outage := f.link.Retries.State(); outage != nil {
		t.Errorf("the outage has not ended: %v", outage)
	}
}
