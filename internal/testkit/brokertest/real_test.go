//go:build kafka

package brokertest

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/must"
)

func TestRealKafka(t *testing.T) {
	address := RealKafka(t)
	conformAsKafka(t, address, KafkaPrefix(t, address))
}

func TestRealKafkaThroughAProxy(t *testing.T) {
	address := RealKafka(t)
	conformThroughAProxy(t, address, KafkaPrefix(t, address))
}

func TestRealKafkaElection(t *testing.T) {
	address := RealKafka(t)
	target := kafkaTarget(address)
	target.prefix = KafkaPrefix(t, address)
	conformAsElector(t, target)
}

// The fake ignores a topic's choice of clock.
func TestRealKafkaRecordTime(t *testing.T) {
	address := RealKafka(t)
	f := kafkaFixture(t, address)
	f.prefix = KafkaPrefix(t, address)
	stamp := time.Now().Add(-48 * time.Hour).Truncate(time.Millisecond)
	for _, clock := range []string{"CreateTime", "LogAppendTime"} {
		p := createWith(f, address, "message.timestamp.type", clock)
		must.OK(t, otherClient(t, address).ProduceSync(f.Context(), &kgo.Record{Topic: p.Topic, Timestamp: stamp}).FirstErr())
		equal(t, f.readAll(p, 0)[0].Time.Equal(stamp), clock == "CreateTime")
	}
}

// underQuota returns a client that may move 20,000 bytes a second one way, and its log.
func underQuota(t *testing.T, address, quota string) (fixture, *bytes.Buffer) {
	id := Prefix()
	_, err := (&kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: &id}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: quota, Value: 20_000}},
	}}}).RequestWith(t.Context(), otherClient(t, address))
	must.OK(t, err)
	logged := new(bytes.Buffer)
	log, err := kafka.Dial(t.Context(), kafka.Options{Brokers: []string{address}, ClientID: id, Logger: slog.New(slog.NewTextHandler(logged, nil))})
	must.OK(t, err)
	t.Cleanup(func() { log.Close() })
	f := fixture{t, kafkaTarget(address), log}
	f.prefix = KafkaPrefix(t, address)
	return f, logged
}

func TestRealKafkaQuotaHidesNoTopicBehindABacklog(t *testing.T) {
	t.Parallel()
	f, logged := underQuota(t, RealKafka(t), "consumer_byte_rate")
	backlog, heartbeats := f.create(1), f.create(1)
	const waiting = 200
	for range waiting {
		f.append(backlog, strings.Repeat("x", 5000))
	}
	var next int64
	poll := func() broker.Batch {
		batches := f.fetch(0, 128<<10, at(backlog, next), at(heartbeats, 0))
		must.OK(t, batches[0].Err)
		must.OK(t, batches[1].Err)
		equal(t, batches[0].End, waiting)
		next = batches[0].Next
		equal(t, next < waiting, true)
		return batches[1]
	}
	for !strings.Contains(logged.String(), "quota") {
		poll()
	}
	f.append(heartbeats, "alive")
	for batch := (broker.Batch{}); len(batch.Records) == 0; {
		batch = poll()
		equal(t, batch.End, 1)
	}
}

func TestRealKafkaQuotaHidesNoTopicBehindABatchThatNeverFits(t *testing.T) {
	t.Parallel()
	f, _ := underQuota(t, RealKafka(t), "consumer_byte_rate")
	stuck, heartbeats := f.create(1), f.create(1)
	f.append(stuck, strings.Repeat("x", 230_000))
	f.append(heartbeats, "alive")
	for range 30 { // Each has an even chance.
		if len(f.fetch(0, 1<<10, at(stuck, 0), at(heartbeats, 0))[1].Records) == 1 {
			return
		}
	}
	t.Fatal("the heartbeat was never read")
}

func TestRealKafkaQuotaFailsNoAppend(t *testing.T) {
	t.Parallel()
	f, logged := underQuota(t, RealKafka(t), "producer_byte_rate")
	p := f.create(1)
	// The pause that this earns is longer than a request's timeout.
	f.append(p, strings.Repeat("x", 430_000))
	equal(t, f.append(p, "after the pause"), 1)
	equal(t, strings.Contains(logged.String(), "quota"), true)
}

func TestRealKafkaFirstStartWithOneOfThreeBrokersDown(t *testing.T) {
	t.Parallel()
	shared, err := netip.ParseAddrPort(RealKafka(t))
	must.OK(t, err)
	port := fmt.Sprint(shared.Port() + 30)
	script := func(args ...string) string {
		cmd := exec.Command("../../../scripts/kafka.sh", args...)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		must.OK(t, err)
		return strings.TrimSpace(string(out))
	}
	t.Cleanup(func() { script("stop", port) })
	addresses := strings.Split(script("start", "--cluster", port), ",")
	script("kill", port, "2")
	client := otherClient(t, addresses[0])
	metadata := func() *kmsg.MetadataResponse {
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client.SeedBrokers()[0])
		must.OK(t, err)
		return response
	}
	for len(metadata().Brokers) == 3 {
		retry.Pause(t.Context(), 100*time.Millisecond)
	}

	f := kafkaFixture(t, addresses[2]+","+addresses[0])
	must.OK(t, f.log.EnsureTopics(t.Context(), broker.Topic{Name: "journal", Partitions: 1, Journal: true}))
	f.append(broker.Partition{Topic: "journal"}, "a")
	equal(t, len(metadata().Topics[0].Partitions[0].Replicas), 3)
}
