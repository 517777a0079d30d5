// Package brokertest gives tests a broker to talk to. Its own tests are the
// conformance test that every broker.Log must pass.
package brokertest

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/broker/nats"
)

// FakeCluster starts an in-memory imitation of Kafka until the test ends. It
// has three brokers unless options say otherwise.
func FakeCluster(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

// FakeKafka starts a FakeCluster of one broker, and returns its host:port.
func FakeKafka(t testing.TB) string {
	t.Helper()
	return FakeCluster(t, kfake.NumBrokers(1)).ListenAddrs()[0]
}

// RealKafka returns TEST_KAFKA: the host:port of an Apache Kafka, or several joined by commas.
// Tests share it, so each needs topics of its own: see KafkaPrefix.
func RealKafka(t testing.TB) string {
	t.Helper()
	address := os.Getenv("TEST_KAFKA")
	if address == "" {
		t.Fatal("TEST_KAFKA is not set; try TEST_KAFKA=$(scripts/kafka.sh start)")
	}
	return address
}

// NATS starts an embedded JetStream until the test ends, and returns its URL.
func NATS(t testing.TB) string {
	t.Helper()
	server, err := embedded.Start(embedded.Options{Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return server.URL()
}

// DialKafka connects to address until the test ends.
func DialKafka(t testing.TB, address string) broker.Log {
	t.Helper()
	log, err := kafka.Dial(t.Context(), kafka.Options{Brokers: strings.Split(address, ",")})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	return log
}

// DialNATS connects to url until the test ends.
func DialNATS(t testing.TB, url string) broker.Log {
	t.Helper()
	log, err := nats.Dial(t.Context(), nats.Options{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	return log
}

// KafkaPrefix returns a Prefix whose topics are deleted when the test ends.
func KafkaPrefix(t testing.TB, address string) string {
	prefix := Prefix()
	t.Cleanup(func() {
		if err := deleteTopicsUnder(context.Background(), prefix, strings.Split(address, ",")); err != nil {
			t.Errorf("the topics %s* are left: %v", prefix, err)
		}
	})
	return prefix
}

func deleteTopicsUnder(ctx context.Context, prefix string, brokers []string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	if err != nil {
		return err
	}
	defer client.Close()
	cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, client)
	if err != nil {
		return err
	}
	var topics []string
	for _, topic := range cluster.Topics {
		if strings.HasPrefix(*topic.Topic, prefix) {
			topics = append(topics, *topic.Topic)
		}
	}
	log, err := kafka.Dial(ctx, kafka.Options{Brokers: brokers})
	if err != nil {
		return err
	}
	defer log.Close()
	return log.DeleteTopics(ctx, topics...)
}

// Prefix returns a topic name, or the start of some, that no other test uses.
func Prefix() string { return "test-" + strings.ToLower(rand.Text()[:12]) }
