package bridge

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// rig has the two brokers, and remembers what each node should get.
type rig struct {
	*testing.T
	ctx     context.Context
	options connect.Options
	link    connect.Link
	seq     uint64
	want    map[string][]string
}

func newRig(t *testing.T, natsURL string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, options: connect.Options{Kafka: []string{brokertest.FakeKafka(t)}, NodeNATS: natsURL}, want: map[string][]string{}}
	r.link = brokertest.Dial(t, r.options)
	must.OK(r, r.link.Log.EnsureTopics(ctx, broker.Topic{Name: "allot.decisions", Partitions: 2}))
	return r
}

// publish writes count decisions for each node, and then repeats them as a new leader may.
func (r *rig) publish(count int, nodes ...string) {
	var decisions []schemas.Decision
	for _, node := range slices.Repeat(nodes, count) {
		r.seq++
		d := &schemas.NodeChange{Header: schemas.Header{Seq: r.seq}, Node: node, State: schemas.NodeReady}
		decisions, r.want[node] = append(decisions, d), append(r.want[node], string(schemas.AppendDecision(nil, d)))
	}
	var batch producers.Batch
	for _, d := range slices.Repeat(decisions, 2) {
		must.OK(r, batch.AddDecision(d))
	}
	must.OK(r, producers.New(r.link).Write(r.ctx, &batch))
}

func (r *rig) startBridge() (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() { Run(ctx, r.options, func() bool { return true }) })
	stop = func() { cancel(); running.Wait() }
	r.Cleanup(stop)
	return stop
}

// expect reads a node's subject from a position, until it has the node's last decision.
func (r *rig) expect(node string, at *Position) {
	r.Helper()
	reader := must.Value(OpenReader(r.ctx, r.options, "allot", node))
	defer reader.Close()
	var got []string
	for want := r.want[node]; !slices.Contains(got, want[len(want)-1]); {
		values, _, err := reader.Read(r.ctx, at)
		must.OK(r, err)
		for _, value := range values {
			got = append(got, string(value))
		}
	}
	if !slices.Equal(got, r.want[node]) {
		r.Fatalf("%q got %d decisions, want %d:\n%.500s", node, len(got), len(r.want[node]), strings.Join(got, "\n"))
	}
}

func TestEveryNameHasASubjectOfItsOwn(t *testing.T) {
	if got, want := nats.NodeSubject("allot", "gpu-7.é *_%"), "allot.nodes.gpu-7%2E%C3%A9%20%2A_%25"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	r := newRig(t, brokertest.NATS(t))
	nodes := []string{"a", "A", "a.b", "a%2Eb", "a_b", "a b", "*", ">", ".", "$1", "{{x}}", strings.Repeat("é", 128)}
	r.publish(2, nodes...)
	r.startBridge()
	for _, node := range nodes {
		r.expect(node, &Position{})
	}
}

func TestDeliveryIsExactThroughRivalsRestartsAndOutages(t *testing.T) {
	data := t.TempDir()
	server := must.Value(embedded.Start(embedded.Options{Dir: data, Listen: "127.0.0.1:0"}))
	t.Cleanup(func() { server.Close() })
	r := newRig(t, server.URL())
	r.publish(600, "n1", "n2") // more than one batch
	stopFirst, stopRival := r.startBridge(), r.startBridge()
	r.expect("n1", &Position{})
	r.publish(5, "n1", "n2")
	stopFirst()
	must.OK(r, server.Close())
	r.publish(5, "n1", "n2")
	r.startBridge()
	server = must.Value(embedded.Start(embedded.Options{Dir: data, Listen: strings.TrimPrefix(r.options.NodeNATS, "nats://")}))
	r.publish(5, "n1", "n2")
	stopRival()
	var at Position
	r.expect("n1", &at)
	r.expect("n2", &Position{})

	// A NATS that has lost everything is filled again, and an old position does not hide that.
	must.OK(r, server.Close())
	server = must.Value(embedded.Start(embedded.Options{Dir: t.TempDir(), Listen: strings.TrimPrefix(r.options.NodeNATS, "nats://")}))
	r.publish(1, "n1")
	r.expect("n1", &at)
}

func TestAStaleWriterStoresNothing(t *testing.T) {
	log := must.Value(nats.Dial(t.Context(), nats.Options{URL: brokertest.NATS(t)}))
	defer log.Close()
	stream := must.Value(log.CreateNodeStream(t.Context(), "allot"))
	records := []broker.Record{{Key: []byte("n1"), Value: []byte("1")}}
	end := must.Value(stream.Append(t.Context(), 0, records, []byte("{}")))
	if _, err := stream.Append(t.Context(), 0, records, []byte("{}")); !errors.Is(err, broker.ErrWrongOffset) {
		t.Errorf("got %v", err)
	}
	if _, found, err := stream.Next(t.Context(), "n1", end); found || err != nil {
		t.Errorf("found %v, error %v", found, err)
	}
}

func TestDeliveryGoesOnPastWhatKafkaDeleted(t *testing.T) {
	r := newRig(t, brokertest.NATS(t))
	r.publish(1, "n1")
	stop := r.startBridge()
	r.expect("n1", &Position{})
	stop()
	r.publish(1, "n1")
	r.want["n1"] = r.want["n1"][:1]
	for i, held := range must.Value(r.link.Offsets(r.ctx, schemas.TopicDecisions)) {
		must.OK(r, r.link.Trimmer.Trim(r.ctx, broker.Position{Partition: broker.Partition{Topic: "allot.decisions", Index: i}, Offset: held.End}))
	}
	r.publish(1, "n1")
	r.startBridge()
	r.expect("n1", &Position{})
}

func TestDeliveryStartsAgainInATopicThatWasMadeAnew(t *testing.T) {
	r := newRig(t, brokertest.NATS(t))
	r.publish(1, "n1")
	stop := r.startBridge()
	r.expect("n1", &Position{})
	stop()
	must.OK(r, r.link.Log.(broker.Deleter).DeleteTopics(r.ctx, "allot.decisions"))
	must.OK(r, r.link.Log.EnsureTopics(r.ctx, broker.Topic{Name: "allot.decisions", Partitions: 2}))
	r.publish(5, "n1")
	r.startBridge()
	r.expect("n1", &Position{})
}

func TestBatchesShrinkToWhatTheServerTakes(t *testing.T) {
	limited := must.Value(natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true,
		JetStream: true, StoreDir: t.TempDir(), JetStreamLimits: natsserver.JSLimitOpts{MaxBatchSize: 100},
	}))
	limited.Start()
	t.Cleanup(limited.Shutdown)
	if !limited.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	r := newRig(t, limited.ClientURL())
	r.publish(300, "n1", "n2")
	r.startBridge()
	r.expect("n1", &Position{})
	r.expect("n2", &Position{})
}
