//go:build kafka

package main

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/testkit/brokertest"
)

// topicsWith lists topics through a client other than allot's.
func topicsWith(t *testing.T, address, prefix string) (names []string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client)
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range cluster.Topics {
		if strings.HasPrefix(*topic.Topic, prefix) {
			names = append(names, *topic.Topic)
		}
	}
	return names
}

func TestDemoLeavesNothingOnApacheKafka(t *testing.T) {
	ownTempDir(t)
	address := brokertest.RealKafka(t)
	demo, prefix := watchDemo(t, "--kafka", address)
	if len(topicsWith(t, address, prefix)) == 0 {
		t.Errorf("no topic begins with %s", prefix)
	}
	demo.stop()
	if left := topicsWith(t, address, prefix); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
