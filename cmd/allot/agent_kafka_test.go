//go:build kafka

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

func TestAgentReadsItsOwnSubjectBesideApacheKafka(t *testing.T) {
	kafka := brokertest.RealKafka(t)
	agentReadsItsOwnSubject(t, kafka, brokertest.KafkaPrefix(t, kafka))
}

func TestAgentsContainersOutgrowAHeartbeatOnApacheKafka(t *testing.T) {
	kafka := brokertest.RealKafka(t)
	options := connect.Options{Kafka: strings.Split(kafka, ","), TopicPrefix: brokertest.KafkaPrefix(t, kafka)}
	r := newAgentRig(t, options, "n1", "--kafka", kafka, "--topic-prefix", options.TopicPrefix)
	client := must.Value(kgo.NewClient(kgo.SeedBrokers(options.Kafka...)))
	defer client.Close()
	limit := kmsg.NewPtrIncrementalAlterConfigsRequest()
	limit.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: options.TopicPrefix + ".heartbeats",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "max.message.bytes", Value: new("1000")}},
	}}
	r.must(kerr.ErrorForCode(must.Value(limit.RequestWith(r.ctx, client)).Resources[0].ErrorCode))

	agent := r.start(waitingHandler)
	var containers []string
	var handlers []int
	for i := range 5 {
		id := fmt.Sprintf("%0250d", i)
		r.submit(id, "1")
		handler, _ := r.running("a/" + id + "/0.0")
		containers, handlers = append(containers, "a/"+id+"/0.0"), append(handlers, handler)
	}
	r.line("heartbeats go without the list of containers")
	// Only a heartbeat can tell allot of the drain.
	r.must(agent.Process.Signal(syscall.SIGTERM))
	r.decision(`"state":"draining"`)
	for i, handler := range handlers {
		r.must(syscall.Kill(handler, syscall.SIGUSR1))
		r.ends(containers[i], "succeeded")
	}
	r.must(agent.Wait())
}
