package brokertest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/testkit/must"
)

// target is a broker under test, with what only another client can do to it.
type target struct {
	dial func(t *testing.T) broker.Log
	// trim deletes the records below p.
	trim func(t *testing.T, p broker.Position)
	// publish writes a value to partition 0, as an outside program would.
	publish func(t *testing.T, topic, value string)
	// prefix begins the name of every topic, where they must be deleted afterwards.
	prefix string
	// kafka has partitions, and no conditional write.
	kafka bool
}

// outsideTrace is the traceparent header of what an outside program publishes.
const outsideTrace = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"

func natsTarget(t *testing.T) target {
	url := NATS(t)
	conn, err := natsgo.Connect(url)
	must.OK(t, err)
	t.Cleanup(conn.Close)
	request := func(t *testing.T, subject, body string) {
		reply, err := conn.RequestMsgWithContext(t.Context(), &natsgo.Msg{Subject: subject, Data: []byte(body), Header: natsgo.Header{"Traceparent": {outsideTrace}}})
		must.OK(t, err)
		if strings.Contains(string(reply.Data), `"error"`) {
			t.Fatal(string(reply.Data))
		}
	}
	return target{
		dial:    func(t *testing.T) broker.Log { return DialNATS(t, url) },
		publish: request,
		trim: func(t *testing.T, p broker.Position) {
			request(t, "$JS.API.STREAM.PURGE."+strings.ReplaceAll(p.Topic, ".", "_"), fmt.Sprintf(`{"seq":%d}`, p.Offset+1))
		},
	}
}

func kafkaTarget(address string) target {
	return target{
		kafka: true,
		dial:  func(t *testing.T) broker.Log { return DialKafka(t, address) },
		publish: func(t *testing.T, topic, value string) {
			produce(t, otherClient(t, address), topic, value)
		},
		trim: func(t *testing.T, p broker.Position) {
			request := kmsg.DeleteRecordsRequest{TimeoutMillis: 5000, Topics: []kmsg.DeleteRecordsRequestTopic{{
				Topic: p.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: int32(p.Index), Offset: p.Offset}},
			}}}
			_, err := request.RequestWith(t.Context(), otherClient(t, address))
			must.OK(t, err)
		},
	}
}

// otherClient is a Kafka client that is independent of the one under test.
func otherClient(t *testing.T, address string, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(strings.Split(address, ",")...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	must.OK(t, err)
	t.Cleanup(client.Close)
	return client
}

func produce(t *testing.T, client *kgo.Client, topic string, values ...string) {
	t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "traceparent", Value: []byte(outsideTrace)}}})
	}
	must.OK(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

// fixture is one test's connection to a target.
type fixture struct {
	*testing.T
	target
	log broker.Log
}

// forever is a wait that only a fault runs out, and then by the test's own timeout.
const forever = time.Hour

// name returns one that no topic has.
func (f fixture) name() string { return f.prefix + Prefix() }

func (f fixture) create(partitions int) broker.Partition {
	f.Helper()
	name := f.name() + ".topic"
	must.OK(f.T, f.log.EnsureTopics(f.Context(), broker.Topic{Name: name, Partitions: partitions}))
	return broker.Partition{Topic: name}
}

func (f fixture) append(to broker.Partition, values ...string) int64 {
	f.Helper()
	offset, err := f.log.Append(f.Context(), to, records(values...))
	must.OK(f.T, err)
	return offset
}

func (f fixture) fetch(wait time.Duration, maxBytes int, from ...broker.Position) []broker.Batch {
	f.Helper()
	batches, err := f.log.Fetch(f.Context(), from, broker.FetchLimits{MaxWait: wait, MaxBytes: maxBytes})
	must.OK(f.T, err)
	equal(f.T, len(batches), len(from))
	return batches
}

// readAll reads from an offset to the end.
func (f fixture) readAll(p broker.Partition, offset int64) (all []broker.Record) {
	f.Helper()
	for wait := time.Duration(0); ; wait = forever {
		batch := f.fetch(wait, 1<<20, at(p, offset))[0]
		must.OK(f.T, batch.Err)
		if all, offset = append(all, batch.Records...), batch.Next; offset == batch.End {
			return all
		}
	}
}

func (f fixture) wantRanges(topic string, want ...broker.Range) {
	f.Helper()
	got, err := f.log.Offsets(f.Context(), topic)
	must.OK(f.T, err)
	same(f.T, got, want...)
}

func at(p broker.Partition, offset int64) broker.Position {
	return broker.Position{Partition: p, Offset: offset}
}

func records(values ...string) []broker.Record {
	out := make([]broker.Record, len(values))
	for i, value := range values {
		out[i].Value = []byte(value)
	}
	return out
}

func values(records []broker.Record) []string {
	out := make([]string, len(records))
	for i, record := range records {
		out[i] = string(record.Value)
	}
	return out
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// says fails unless err is of a kind and has some words.
func says(t *testing.T, err, want error, words string) {
	t.Helper()
	is(t, err, want)
	if !strings.Contains(err.Error(), words) {
		t.Fatalf("%q does not say %q", err, words)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	same(t, []T{got}, want)
}

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}
