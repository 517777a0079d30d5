package producers_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const partitions = 3

func withTopics(t *testing.T, options producers.Options) connect.Link {
	link := brokertest.Dial(t, options)
	must.OK(t, service.CreateTopics(t.Context(), link, partitions))
	return link
}

func readAll(t *testing.T, options consumers.Options, topic schemas.Topic) (all []consumers.Record) {
	consumer, err := consumers.Dial(t.Context(), options, consumers.Subscription{Topics: []schemas.Topic{topic}})
	must.OK(t, err)
	defer consumer.Close()
	for consumer.ReadUntil(topic).IsZero() {
		records, err := consumer.Poll(t.Context())
		must.OK(t, err)
		all = append(all, records...)
	}
	return all
}

func TestMoreEventsThanOneAppendArriveInOrderByKey(t *testing.T) {
	for name, options := range map[string]producers.Options{
		"kafka": {Kafka: []string{brokertest.FakeKafka(t)}},
		"nats":  {NATS: brokertest.NATS(t), TopicPrefix: "cell2"},
	} {
		t.Run(name, func(t *testing.T) {
			withTopics(t, options)
			producer, err := producers.Dial(t.Context(), options)
			must.OK(t, err)
			defer producer.Close()
			var events []schemas.Event
			sent := map[string][]string{}
			for i := range 400 {
				r := &schemas.Request{App: fmt.Sprint("app", i%7), ID: fmt.Sprint(i), User: "ana", Resources: schemas.Resources{"gpu": 1}}
				r.Payload = []byte(`"` + strings.Repeat("x", i*40) + `"`)
				events, sent[r.App] = append(events, r), append(sent[r.App], r.ID)
			}
			must.OK(t, producer.Send(t.Context(), events...))

			got := map[string][]string{}
			for _, record := range readAll(t, options, schemas.TopicRequests) {
				must.OK(t, record.Err)
				r := record.Event.(*schemas.Request)
				got[r.App] = append(got[r.App], r.ID)
				if want := broker.NewPartitioner(partitions).Index([]byte(r.App)); name == "kafka" && record.Partition != want {
					t.Fatalf("%s is in partition %d, want %d", r.App, record.Partition, want)
				}
			}
			if !reflect.DeepEqual(got, sent) {
				t.Errorf("got %v\nwant %v", got, sent)
			}
		})
	}
}

// strictLog takes two records at a time at most, and fails every other attempt.
type strictLog struct {
	broker.Log
	attempts int
}

func (l *strictLog) Append(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	if len(records) > 2 {
		return 0, broker.ErrTooLarge
	}
	if l.attempts++; l.attempts%2 == 1 {
		return 0, errors.New("timed out")
	}
	return l.Log.Append(ctx, to, records)
}

func TestWritesOutlastFailuresAndALowerSizeLimit(t *testing.T) {
	options := producers.Options{Kafka: []string{brokertest.FakeKafka(t)}}
	link := withTopics(t, options)
	link.Log = &strictLog{Log: link.Log}
	var batch producers.Batch
	for i := range 9 {
		must.OK(t, batch.AddInvalid(schemas.Invalid{Source: fmt.Sprint(i), Error: "e"}))
	}
	must.OK(t, producers.New(link).Write(t.Context(), &batch))
	got := ""
	for _, record := range readAll(t, options, schemas.TopicRejects) {
		got += record.Invalid.Source
	}
	if got != "012345678" || batch.Len() != 0 {
		t.Errorf("read %q, and %d records are left", got, batch.Len())
	}
}

func TestWhatCannotBeSentIsRefused(t *testing.T) {
	var batch producers.Batch
	if err := batch.AddEvent(&schemas.Tick{}); err == nil {
		t.Error("a tick was taken")
	}
	if err := batch.AddEvent(&schemas.Heartbeat{Node: "n1", Rack: strings.Repeat("x", 1<<20)}); !errors.Is(err, producers.ErrTooLarge) || batch.Len() != 0 {
		t.Errorf("got %v and %d records", err, batch.Len())
	}
	producer, err := producers.Dial(t.Context(), producers.Options{Kafka: []string{brokertest.FakeKafka(t)}})
	must.OK(t, err)
	defer producer.Close()
	if err := producer.Send(t.Context(), &schemas.Resume{Node: "n1"}); err == nil || !strings.Contains(err.Error(), "allot serve") {
		t.Errorf("with no topics, got %v", err)
	}
}

func TestAnAppsEventsFollowItsFirstRequestsQueue(t *testing.T) {
	options := producers.Options{Kafka: []string{brokertest.FakeKafka(t)}}
	producer := producers.New(withTopics(t, options))
	for i := range 6 {
		app, size := fmt.Sprint("app", i), schemas.Resources{"gpu": 1}
		must.OK(t, producer.Send(t.Context(), &schemas.Request{App: app, ID: "first", User: "ana", Queue: "etl", Resources: size}))
		must.OK(t, producer.Send(t.Context(), &schemas.Request{App: app, ID: "next", User: "ana", Resources: size}, &schemas.Cancel{App: app, ID: "next"}, &schemas.Finish{App: app}))
	}
	records := readAll(t, options, schemas.TopicRequests)
	for _, record := range records {
		if want := broker.NewPartitioner(partitions).Index([]byte("etl")); record.Partition != want {
			t.Errorf("%s is in partition %d, want %d", record.Value, record.Partition, want)
		}
	}
	if len(records) != 24 {
		t.Errorf("read %d records", len(records))
	}
}
