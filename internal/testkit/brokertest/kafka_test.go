package brokertest

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/testkit/must"
)

// conformAsKafka adds what only Kafka's other clients can put in a topic.
func conformAsKafka(t *testing.T, address, prefix string) {
	target := kafkaTarget(address)
	target.prefix = prefix
	conform(t, target)
	for name, check := range map[string]func(fixture, string){
		"transactions":        transactions,
		"compression":         compression,
		"compaction":          compaction,
		"a small limit":       smallLimit,
		"unsafe journals":     unsafeJournals,
		"a topic's own limit": ownLimit,
	} {
		t.Run(name, func(t *testing.T) { check(fixture{t, target, target.dial(t)}, address) })
	}
}

func kafkaFixture(t *testing.T, address string) fixture {
	return fixture{t, kafkaTarget(address), DialKafka(t, address)}
}

func transactions(f fixture, address string) {
	p := f.create(1)
	one := otherClient(f.T, address, kgo.TransactionalID(Prefix()))
	two := otherClient(f.T, address, kgo.TransactionalID(Prefix()))
	begin := func(client *kgo.Client, values ...string) {
		must.OK(f.T, client.BeginTransaction())
		produce(f.T, client, p.Topic, values...)
	}
	begin(one, "aborted 1", "aborted 2")
	begin(two, "committed 1")
	f.append(p, "plain")
	open := f.fetch(0, 1<<20, at(p, 0))[0]
	same(f.T, []int64{int64(len(open.Records)), open.Next, open.End}, 0, 0, 4)

	must.OK(f.T, one.EndTransaction(f.Context(), kgo.TryAbort))
	begin(one, "committed 2")
	must.OK(f.T, two.EndTransaction(f.Context(), kgo.TryCommit))
	must.OK(f.T, one.EndTransaction(f.Context(), kgo.TryCommit))
	begin(two, "aborted 3")
	must.OK(f.T, two.EndTransaction(f.Context(), kgo.TryAbort))

	const end = 6 + 4 // records and markers
	for _, maxBytes := range []int{1, 1 << 20} {
		for _, offset := range []int64{0, 1} {
			var got []string
			for offset < end {
				batch := f.fetch(forever, maxBytes, at(p, offset))[0]
				must.OK(f.T, batch.Err)
				got, offset = append(got, values(batch.Records)...), batch.Next
			}
			same(f.T, got, "committed 1", "plain", "committed 2")
		}
	}
}

func compression(f fixture, address string) {
	p := f.create(1)
	var sent []string
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		batch := []string{strings.Repeat("a", 1000), strings.Repeat("b", 100_000)}
		produce(f.T, otherClient(f.T, address, kgo.ProducerBatchCompression(codec)), p.Topic, batch...)
		sent = append(sent, batch...)
	}
	same(f.T, values(f.readAll(p, 0)), sent...)
}

// createWith makes a topic as an operator would, with a replica on every broker.
func createWith(f fixture, address, setting, value string) broker.Partition {
	client := otherClient(f.T, address)
	cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(f.Context(), client)
	must.OK(f.T, err)
	topic := broker.Topic{Name: f.name(), Partitions: 1, Input: true, Compactable: true}
	request := kmsg.CreateTopicsRequest{TimeoutMillis: 5000, Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: topic.Name, NumPartitions: 1, ReplicationFactor: int16(len(cluster.Brokers)),
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: setting, Value: &value}},
	}}}
	response, err := request.RequestWith(f.Context(), client)
	must.OK(f.T, err)
	must.OK(f.T, kerr.ErrorForCode(response.Topics[0].ErrorCode))
	must.OK(f.T, f.log.EnsureTopics(f.Context(), topic))
	return broker.Partition{Topic: topic.Name}
}

// unsafeJournals spoils one setting at a time of a journal that is otherwise as allot would make it.
func unsafeJournals(f fixture, address string) {
	client := otherClient(f.T, address)
	cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(f.Context(), client)
	must.OK(f.T, err)
	faults := map[string]string{
		"retention.ms": "604800000", "retention.bytes": "1000000", "cleanup.policy": "compact", "unclean.leader.election.enable": "true",
	}
	if len(cluster.Brokers) > 1 {
		faults["min.insync.replicas"], faults["one replica"] = "1", ""
	}
	for fault, value := range faults {
		topic := kmsg.CreateTopicsRequestTopic{Topic: f.name(), NumPartitions: 1, ReplicationFactor: int16(len(cluster.Brokers))}
		settings := map[string]string{"retention.ms": "-1", "min.insync.replicas": fmt.Sprint(min(2, len(cluster.Brokers)))}
		if fault == "one replica" {
			topic.ReplicationFactor, settings["min.insync.replicas"] = 1, "1"
		} else {
			settings[fault] = value
		}
		for name, value := range settings {
			topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
		}
		response, err := (&kmsg.CreateTopicsRequest{TimeoutMillis: 5000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}).RequestWith(f.Context(), client)
		must.OK(f.T, err)
		must.OK(f.T, kerr.ErrorForCode(response.Topics[0].ErrorCode))
		err = f.log.EnsureTopics(f.Context(), broker.Topic{Name: topic.Topic, Partitions: 1, Journal: true})
		is(f.T, err, broker.ErrRefused)
		if !strings.Contains(err.Error(), fault) {
			f.Errorf("%q does not name %s", err, fault)
		}
	}
}

func ownLimit(f fixture, address string) {
	p := createWith(f, address, "max.message.bytes", "1000")
	_, err := f.log.Append(f.Context(), p, records(strings.Repeat("x", 2000)))
	is(f.T, err, broker.ErrTooLarge)
}

func compaction(f fixture, address string) {
	for _, policy := range []string{"compact", "compact,delete"} {
		p := createWith(f, address, "cleanup.policy", policy)
		for _, input := range []bool{false, true} {
			err := f.log.EnsureTopics(f.Context(), broker.Topic{Name: p.Topic, Partitions: 1, Input: input})
			says(f.T, err, broker.ErrRefused, p.Topic+": it would lose records with cleanup.policy="+policy)
		}
		says(f.T, f.describe(p.Topic).Unfit, broker.ErrRefused, "cleanup.policy")
	}
}

func smallLimit(f fixture, address string) {
	p := createWith(f, address, "max.message.bytes", "131072")
	must.OK(f.T, f.log.EnsureTopics(f.Context(), broker.Topic{Name: p.Topic, Partitions: 1}))
	fillsASmallLimit(f, p)

	tiny := createWith(f, address, "max.message.bytes", "65536")
	says(f.T, f.log.EnsureTopics(f.Context(), broker.Topic{Name: tiny.Topic, Partitions: 1}), broker.ErrRefused, "max.message.bytes=65536")
}

func TestKafkaRecoversFromALeaderMoveInOneRetry(t *testing.T) {
	cluster := FakeCluster(t)
	f := kafkaFixture(t, cluster.ListenAddrs()[0])
	p := f.create(1)
	move := func() { must.OK(t, cluster.MoveTopicPartition(p.Topic, 0, (cluster.LeaderFor(p.Topic, 0)+1)%3)) }

	move()
	if _, err := f.log.Append(t.Context(), p, records("a")); err != nil {
		equal(t, broker.Permanent(err), false)
		f.append(p, "a")
	}
	move()
	equal(t, broker.Permanent(f.fetch(0, 1<<20, at(p, 0))[0].Err), false)
	same(t, values(f.readAll(p, 0)), "a")
}

// A new leader answers a fetch before it knows where the partition ends, but refuses to list that offset.
func TestKafkaGivesNoEndUntilANewLeaderKnowsIt(t *testing.T) {
	cluster := FakeCluster(t)
	f := kafkaFixture(t, cluster.ListenAddrs()[0])
	p := f.create(1)
	f.append(p, "a")
	same(t, values(f.readAll(p, 0)), "a")
	var unsure atomic.Bool
	unsure.Store(true)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.OffsetNotAvailable, Count: -1, When: func(kmsg.Request) bool { return unsure.Load() }})
	must.OK(t, cluster.MoveTopicPartition(p.Topic, 0, (cluster.LeaderFor(p.Topic, 0)+1)%3))
	for range 3 {
		if err := f.fetch(0, 1<<20, at(p, 1))[0].Err; err == nil || broker.Permanent(err) {
			t.Fatalf("got %v, want an error that may pass", err)
		}
	}
	unsure.Store(false)
	same(t, values(f.readAll(p, 0)), "a")
}

func TestKafkaAppendIsOneAttemptWithAllAcks(t *testing.T) {
	cluster := FakeCluster(t)
	f := kafkaFixture(t, cluster.ListenAddrs()[0])
	p := f.create(1)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, When: func(request kmsg.Request) bool {
		return request.(*kmsg.ProduceRequest).Acks == -1
	}})
	if _, err := f.log.Append(t.Context(), p, records("landed")); err == nil || broker.Permanent(err) {
		t.Fatalf("got %v, want an error that leaves the outcome open", err)
	}
	same(t, values(f.readAll(p, 0)), "landed")
}

func TestKafkaJournalSettings(t *testing.T) {
	for brokers, want := range map[int]struct {
		replicas int
		inSync   string
	}{1: {1, "1"}, 2: {2, "2"}, 4: {3, "2"}} {
		cluster := FakeCluster(t, kfake.NumBrokers(brokers))
		must.OK(t, DialKafka(t, cluster.ListenAddrs()[0]).EnsureTopics(t.Context(), broker.Topic{Name: "journal", Partitions: 1, Journal: true}))
		info := cluster.TopicInfo("journal")
		equal(t, info.NumReplicas, want.replicas)
		for setting, value := range map[string]string{
			"min.insync.replicas": want.inSync, "retention.ms": "-1", "retention.bytes": "-1",
			"message.timestamp.type": "LogAppendTime", "cleanup.policy": "delete", "unclean.leader.election.enable": "false",
		} {
			equal(t, *info.Configs[setting], value)
		}
	}
}

func TestKafkaBoundsANewTopicInBytes(t *testing.T) {
	cluster := FakeCluster(t, kfake.NumBrokers(1))
	must.OK(t, DialKafka(t, cluster.ListenAddrs()[0]).EnsureTopics(t.Context(), broker.Topic{Name: "output", Partitions: 1, MaxBytes: 80_000_000}))
	settings := cluster.TopicInfo("output").Configs
	equal(t, *settings["retention.bytes"], "80000000")
	equal(t, *settings["segment.bytes"], "10000000")
}

// The controller does not count a broker that has never been started.
func TestKafkaCreatesNothingWhileBrokersAreYetToStart(t *testing.T) {
	cluster := FakeCluster(t, kfake.NumBrokers(2), kfake.BrokerConfigs(map[string]string{"offsets.topic.replication.factor": "3"}))
	log, journal := DialKafka(t, cluster.ListenAddrs()[0]), broker.Topic{Name: "journal", Partitions: 1, Journal: true}
	findings, err := log.(broker.Inspector).InspectTopic(t.Context(), journal, []broker.Right{broker.RightCreate})
	must.OK(t, err)
	says(t, broker.Refusal(findings), broker.ErrRefused, "offsets.topic.replication.factor=3")

	// The third starts once allot has been refused for the second time.
	var attempts atomic.Int32
	cluster.ControlKey(int16(kmsg.CreateTopics), func(kmsg.Request) (kmsg.Response, error, bool) {
		if attempts.Add(1) == 2 {
			go cluster.AddNode(-1, 0) //nolint:errcheck // EnsureTopics fails without it
		}
		return nil, nil, false
	})
	must.OK(t, log.EnsureTopics(t.Context(), journal))
	equal(t, cluster.TopicInfo("journal").NumReplicas, 3)
}

func TestKafkaNamesAFullDisk(t *testing.T) {
	cluster := FakeCluster(t, kfake.NumBrokers(1))
	f := kafkaFixture(t, cluster.ListenAddrs()[0])
	p := f.create(1)
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.KafkaStorageError})
	_, err := f.log.Append(t.Context(), p, records("a"))
	is(t, err, broker.ErrFull)
	equal(t, broker.Permanent(err), false)
}

func TestKafkaPassesOverASeedThatDoesNotAnswer(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	must.OK(t, err)
	defer mute.Close()
	go func() {
		for conn, err := mute.Accept(); err == nil; conn, err = mute.Accept() {
			conn.Close()
		}
	}()
	seeds := mute.Addr().String() + "," + FakeKafka(t)
	f := kafkaFixture(t, seeds)
	awaitTerm(t, join(t, f.log, broker.Election{Name: f.create(1).Topic}))
}

func TestKafkaOutOfReach(t *testing.T) {
	cluster := FakeCluster(t, kfake.NumBrokers(1))
	address := cluster.ListenAddrs()[0]
	f := kafkaFixture(t, address)
	p := f.create(1)
	cluster.Close()
	for range 2 { // with cached metadata, and without
		if _, err := f.log.Append(t.Context(), p, records("a")); err == nil || broker.Permanent(err) {
			t.Fatalf("got %v, want an error that may pass", err)
		}
	}
	for given, want := range map[string]string{address: "cannot reach Kafka at " + address, "127.0.0.1": "is not host:port", "": "is not host:port"} {
		if _, err := kafka.Dial(t.Context(), kafka.Options{Brokers: []string{given}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("dialling %q gave %v, want %q", given, err, want)
		}
	}
}
