//go:build kafka

package main

import (
	"strings"
	"testing"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
)

func TestOutputReachesTheSubmitterOnApacheKafka(t *testing.T) {
	t.Parallel()
	address := brokertest.RealKafka(t)
	prefix := brokertest.KafkaPrefix(t, address)
	outputReachesTheSubmitter(t, connect.Options{Kafka: strings.Split(address, ","), TopicPrefix: prefix}, "--kafka", address, "--topic-prefix", prefix)
}
