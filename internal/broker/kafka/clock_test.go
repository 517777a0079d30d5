//go:build kafka

package kafka_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/testkit/brokertest"
)

func TestRealKafkaTakesRecordsFromAClockThatIsAhead(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	address := brokertest.RealKafka(t)
	prefix := brokertest.KafkaPrefix(t, address)
	ours, theirs := prefix+".ours", prefix+".theirs"
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	must(err)
	defer client.Close()
	// This is how Kafka 4 sets up a topic by default, and so one that an earlier allot made.
	_, err = (&kmsg.CreateTopicsRequest{TimeoutMillis: 5000, Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: theirs, NumPartitions: 1, ReplicationFactor: 1,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "message.timestamp.after.max.ms", Value: new("3600000")}},
	}}}).RequestWith(t.Context(), client)
	must(err)
	log := brokertest.DialKafka(t, address).(*kafka.Log)
	must(log.EnsureTopics(t.Context(), broker.Topic{Name: ours, Partitions: 1}, broker.Topic{Name: theirs, Partitions: 1}))

	ahead := time.Now().Add(48 * time.Hour)
	log.SetClock(func() time.Time { return ahead })
	for _, topic := range []string{ours, theirs} {
		p := broker.Partition{Topic: topic}
		_, err := log.Append(t.Context(), p, []broker.Record{{Value: []byte("a")}})
		must(err)
		batches, err := log.Fetch(t.Context(), []broker.Position{{Partition: p}}, broker.FetchLimits{MaxBytes: 1 << 10})
		must(err)
		if got := batches[0].Records; len(got) != 1 || (got[0].Time.UnixMilli() == 0) != (topic == theirs) || got[0].Time.After(ahead.Add(-time.Hour)) {
			t.Errorf("%s holds %v", topic, got)
		}
	}
	// On a topic that allot made, other producers' clocks do not matter either.
	must(client.ProduceSync(t.Context(), &kgo.Record{Topic: ours, Timestamp: ahead}).FirstErr())
}
