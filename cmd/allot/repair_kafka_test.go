//go:build kafka

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// kafkaCell is one set of topics on Apache Kafka, with an operator who has every right.
type kafkaCell struct {
	*testing.T
	link  connect.Link
	admin *kgo.Client
	flags []string
}

func newKafkaCell(t *testing.T, address, prefix string) kafkaCell {
	link := must.Value(connect.Dial(t.Context(), connect.Options{Kafka: strings.Split(address, ","), TopicPrefix: prefix}))
	admin := must.Value(kgo.NewClient(kgo.SeedBrokers(strings.Split(address, ",")...)))
	t.Cleanup(func() {
		link.Log.Close()
		admin.Close()
	})
	return kafkaCell{t, link, admin, []string{"--kafka=" + address, "--topic-prefix=" + prefix}}
}

func onSharedKafka(t *testing.T) kafkaCell {
	t.Parallel()
	address := brokertest.RealKafka(t)
	return newKafkaCell(t, address, brokertest.KafkaPrefix(t, address))
}

func (c kafkaCell) args(args ...string) []string { return slices.Concat(args, c.flags) }

func (c kafkaCell) serve(args ...string) *background {
	server := inBackground(c.T, nil, c.args(append([]string{"serve", "--http=", "--partitions=1"}, args...)...)...)
	server.await("msg=leading")
	return server
}

// submit sends so many requests of an app, with payloads of a size.
func (c kafkaCell) submit(source, app string, count, payloadBytes int) {
	c.Helper()
	var events []schemas.Event
	for i := range count {
		events = append(events, &schemas.Request{
			App: app, ID: fmt.Sprint(i), User: "ana", Resources: schemas.Resources{"gpu": 1},
			Payload: []byte(`"` + strings.Repeat("x", payloadBytes) + `"`),
		})
	}
	producer := producers.New(c.link)
	producer.Source = source
	must.OK(c, producer.Send(c.Context(), events...))
}

// awaitAccepts returns once each of an app's requests is accepted.
func (c kafkaCell) awaitAccepts(app string, count int) {
	c.Helper()
	results := inBackground(c.T, nil, c.args("tail", "results")...)
	for i := range count {
		results.await(fmt.Sprintf(`"accept".*"app":%q,.*"request":"%d"`, app, i))
	}
	results.cancel()
}

func (c kafkaCell) remove(topic schemas.Topic) {
	c.Helper()
	must.OK(c, c.link.Log.(broker.Deleter).DeleteTopics(c.Context(), c.link.Name(topic)))
}

func (c kafkaCell) remake(topic schemas.Topic) {
	c.Helper()
	c.remove(topic)
	must.OK(c, c.link.Log.EnsureTopics(c.Context(), broker.Topic{Name: c.link.Name(topic), Partitions: 1}))
}

func (c kafkaCell) set(topic schemas.Topic, setting, value string) {
	c.Helper()
	request := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: c.link.Name(topic),
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: setting, Value: &value}},
	}}}
	must.OK(c, kerr.ErrorForCode(must.Value(request.RequestWith(c.Context(), c.admin)).Resources[0].ErrorCode))
}

func TestRequestsThatAreMadeAnewOnKafkaAreNotSkipped(t *testing.T) {
	c := onSharedKafka(t)
	server := c.serve()
	c.submit("", "old", 5, 0)
	c.awaitAccepts("old", 5)
	server.stop()
	c.remake(schemas.TopicRequests)
	c.submit("", "new", 8, 0)
	toEnd(t, "", 1, "(?s)made anew.*allot repair", c.args("serve", "--http=")...)
	if findings := toEnd(t, "", 0, "Repaired", c.args("repair")...); !strings.Contains(findings, "requests was deleted and made anew") {
		t.Errorf("the repair found %q", findings)
	}
	server = c.serve()
	c.awaitAccepts("new", 8)
	server.stop()
}

func TestOrdinaryChangesToTopicsOnKafkaStopNothing(t *testing.T) {
	c := onSharedKafka(t)
	server := c.serve()
	toEnd(t, servedHeartbeat, 0, "sent: 1", c.args("send")...)
	c.set(schemas.TopicJournal, "max.message.bytes", "131072")
	for _, topic := range []schemas.Topic{schemas.TopicMetrics, schemas.TopicRejects} {
		request := kmsg.CreatePartitionsRequest{TimeoutMillis: 10_000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: c.link.Name(topic), Count: 3}}}
		must.OK(c, kerr.ErrorForCode(must.Value(request.RequestWith(t.Context(), c.admin)).Topics[0].ErrorCode))
	}
	c.submit("", "burst", 100, 10_000)
	c.awaitAccepts("burst", 100)
	server.stop()

	// Retention takes a heartbeat that was never read.
	toEnd(t, servedHeartbeat, 0, "sent: 1", c.args("send")...)
	heartbeats := broker.Partition{Topic: c.link.Name(schemas.TopicHeartbeats)}
	must.OK(c, c.link.Trimmer.Trim(t.Context(), broker.Position{Partition: heartbeats, Offset: 2}))
	c.submit("", "waited", 100, 10_000)
	toEnd(t, "", 0, "nothing to repair", c.args("repair")...)
	server = c.serve()
	c.awaitAccepts("waited", 100)
	server.stop()
}

func TestABrokenSourceOnKafkaPausesAlone(t *testing.T) {
	c := onSharedKafka(t)
	team := schemas.SourceTopic("team")
	with := fileWith(t, "root: {create_queues: true}\nsources: {team: {queues: [root], users: [ana]}}\n")
	must.OK(c, c.link.Log.EnsureTopics(t.Context(), broker.Topic{Name: c.link.Name(team), Partitions: 1}))
	server := c.serve("--config", with)
	c.submit("team", "first", 3, 0)
	c.awaitAccepts("first", 3)

	c.set(team, "cleanup.policy", "compact")
	server.await("a source is paused.*team.*cleanup.policy")
	c.set(team, "cleanup.policy", "delete")
	server.await("a source is read again")

	c.remove(team)
	server.await("a source is paused.*team")
	c.submit("", "other", 1, 0)
	c.awaitAccepts("other", 1)
	c.remake(team)
	c.submit("team", "second", 5, 0)
	server.await("a source is paused.*made anew")

	for _, file := range []string{fileWith(t, "root: {create_queues: true}\n"), with} {
		toEnd(t, "", 0, "", c.args("config", "apply", file)...)
	}
	c.awaitAccepts("second", 5)
	inBackground(t, nil, c.args("tail", "rejects")...).await("team was deleted and made anew")
	server.stop()
}

// Logins on this Kafka expire every 3 seconds, and the backlog takes minutes to read under the quota.
func TestADeadNodeIsLostUnderAQuotaAndExpiringLoginsOnKafka(t *testing.T) {
	t.Parallel()
	k := startSecuredKafka(t)
	k.grant(t, "allot", kmsg.ACLResourceTypeTopic, "allot.", kmsg.ACLOperationAll)
	k.grant(t, "allot", kmsg.ACLResourceTypeGroup, "allot.", kmsg.ACLOperationRead)
	c, user := newKafkaCell(t, k.plain, "allot"), "allot"
	must.Value((&kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user", Name: &user}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "consumer_byte_rate", Value: 20_000}},
	}}}).RequestWith(t.Context(), c.admin))
	config := fileWith(t, "root: {create_queues: true}\nsilent_after: 5s\nnode_timeout: 10s\n")
	server := inBackground(t, nil, append([]string{"serve", "--http=127.0.0.1:0", "--config", config}, k.login("plain", user, k.file("password"))...)...)
	page := server.await(`serving HTTP.*url=(\S+)`)
	server.await("msg=leading")
	for i := range 200 {
		c.submit("", fmt.Sprint("backlog", i), 1, 15_000)
	}
	server.await("quota")

	producer := producers.New(c.link)
	beat := func(node string) {
		must.OK(c, producer.Send(t.Context(), &schemas.Heartbeat{Node: node, Capacity: schemas.Resources{schemas.VCores: 1}}))
	}
	beat("dead")
	decisions := must.Value(consumers.New(t.Context(), c.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicDecisions}}))
	for began := time.Now(); ; {
		beat("healthy")
		fetchPage(t, page+"/readyz") // this also ends the test once serve's time is up
		for _, record := range must.Value(decisions.Poll(t.Context())) {
			if change, ok := record.Decision.(*schemas.NodeChange); ok && change.State == schemas.NodeLost {
				if change.Node != "dead" {
					t.Errorf("%s is lost", change.Node)
				}
				t.Logf("%s was lost after %.1f s", change.Node, time.Since(began).Seconds())
				return
			}
		}
	}
}
