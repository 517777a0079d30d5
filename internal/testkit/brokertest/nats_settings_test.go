package brokertest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/must"
)

// configuredNATS starts a server as an operator would. The first text goes into its jetstream block.
func configuredNATS(t *testing.T, jetStream, rest string) *server.Server {
	folder := t.TempDir()
	path := filepath.Join(folder, "nats.conf")
	must.OK(t, os.WriteFile(path, fmt.Appendf(nil, "listen: 127.0.0.1:-1\njetstream {\nstore_dir: %q\n%s\n}\n%s\n", folder, jetStream, rest), 0o600))
	options, err := server.ProcessConfigFile(path)
	must.OK(t, err)
	options.NoSigs = true
	s, err := server.NewServer(options)
	must.OK(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	equal(t, s.ReadyForConnections(time.Minute), true)
	return s
}

func fixtureAt(t *testing.T, url string) (fixture, jetstream.JetStream) {
	conn, err := natsgo.Connect(url)
	must.OK(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must.OK(t, err)
	return fixture{T: t, log: DialNATS(t, url)}, js
}

// handMade creates a journal's stream as the manual describes it, with one change, and returns what allot says to it.
func handMade(f fixture, js jetstream.JetStream, change func(*jetstream.StreamConfig)) (broker.Partition, error) {
	name := Prefix()
	config := jetstream.StreamConfig{
		Name: name, Subjects: []string{name}, AllowAtomicPublish: true, AllowDirect: true,
		RePublish: &jetstream.RePublish{Source: name, Destination: "_STORED." + name, HeadersOnly: true},
	}
	change(&config)
	_, err := js.CreateStream(f.Context(), config)
	must.OK(f.T, err)
	return broker.Partition{Topic: name}, f.log.EnsureTopics(f.Context(), broker.Topic{Name: name, Partitions: 1, Journal: true})
}

func TestNATSRefusesAnUnsafeJournal(t *testing.T) {
	f, js := natsFixture(t)
	for setting, change := range map[string]func(*jetstream.StreamConfig){
		"storage: memory": func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
		"max_age":         func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"max_bytes":       func(c *jetstream.StreamConfig) { c.MaxBytes = 1 << 20 },
		"max_msg_size":    func(c *jetstream.StreamConfig) { c.MaxMsgSize = 1 << 10 },
		"allow_direct":    func(c *jetstream.StreamConfig) { c.AllowDirect = false },
		"no_ack":          func(c *jetstream.StreamConfig) { c.NoAck = true },
		"persist_mode: async": func(c *jetstream.StreamConfig) {
			// A server allows only one of the two.
			c.PersistMode, c.AllowAtomicPublish = jetstream.AsyncPersistMode, false
		},
	} {
		_, err := handMade(f, js, change)
		says(t, err, broker.ErrRefused, setting)
	}
}

func TestNATSWithASmallMaxPayload(t *testing.T) {
	f, _ := fixtureAt(t, configuredNATS(t, "", "max_payload: 131072").ClientURL())
	fillsASmallLimit(f, f.create(1))

	f, _ = fixtureAt(t, configuredNATS(t, "", "max_payload: 65536").ClientURL())
	says(t, f.log.EnsureTopics(t.Context(), broker.Topic{Name: "results", Partitions: 1}), broker.ErrRefused, "max_payload=65536")
}

func TestNATSWithASmallLimitOnBatches(t *testing.T) {
	f, _ := fixtureAt(t, configuredNATS(t, "limits { batch { max_msgs: 100 } }", "").ClientURL())
	orderOfMany(f)

	nodes, err := f.log.(*nats.Log).CreateNodeStream(t.Context(), "allot")
	must.OK(t, err)
	_, err = nodes.Append(t.Context(), 0, slices.Repeat([]broker.Record{{Key: []byte("n1")}}, 200), nil)
	is(t, err, broker.ErrTooLarge)
}

func TestNATSWithNoMemoryElects(t *testing.T) {
	f, _ := fixtureAt(t, configuredNATS(t, "max_mem: 0", "").ClientURL())
	awaitTerm(t, join(t, f.log, broker.Election{Name: f.create(1).Topic}))
}

func TestNATSWithMaxBytesRequired(t *testing.T) {
	const accounts = "accounts { A { jetstream { max_bytes_required: true }, users: [{user: a, password: a}] } }\nno_auth_user: a"
	f, js := fixtureAt(t, configuredNATS(t, "", accounts).ClientURL())
	says(t, f.log.EnsureTopics(t.Context(), broker.Topic{Name: "requests", Partitions: 1}), broker.ErrRefused, "max_bytes_required")

	// This is what the refusal advises.
	p, err := handMade(f, js, func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 10_000, jetstream.DiscardNew })
	must.OK(t, err)
	awaitTerm(t, join(t, f.log, broker.Election{Name: p.Topic}))
	large := strings.Repeat("x", 6000)
	f.append(p, large)
	for _, batch := range [][]string{{large}, {large, large}} {
		_, err = f.log.Append(t.Context(), p, records(batch...))
		is(t, err, broker.ErrFull)
		equal(t, broker.Permanent(err), false)
	}
}

func TestNATSClusterOfTwo(t *testing.T) {
	t.Parallel()
	var routes [2]string
	for i := range routes {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		must.OK(t, err)
		routes[i] = free.Addr().String()
		free.Close()
	}
	var servers []*server.Server
	for i, route := range routes {
		cluster := fmt.Sprintf("server_name: s%d\ncluster { name: c, listen: %q, routes: [%q, %q] }", i, route, "nats://"+routes[0], "nats://"+routes[1])
		servers = append(servers, configuredNATS(t, "", cluster))
	}
	for len(servers[0].JetStreamClusterPeers())+len(servers[1].JetStreamClusterPeers()) < 2 {
		retry.Pause(t.Context(), 20*time.Millisecond)
	}
	f, js := fixtureAt(t, servers[0].ClientURL())
	p := f.create(1)
	stream, err := js.Stream(t.Context(), strings.ReplaceAll(p.Topic, ".", "_"))
	must.OK(t, err)
	equal(t, stream.CachedInfo().Config.Replicas, 2)
	awaitTerm(t, join(t, f.log, broker.Election{Name: p.Topic}))

	_, err = f.log.(broker.Inspector).InspectTopic(t.Context(), broker.Topic{Name: p.Topic}, []broker.Right{broker.RightWrite})
	must.OK(t, err)
	equal(t, f.append(p, "the first, since an inspection writes nothing"), 0)

	_, err = handMade(f, js, func(c *jetstream.StreamConfig) { c.Replicas = 1 })
	says(t, err, broker.ErrRefused, "num_replicas")
}

func TestNATSAloneWithAClustersNameNeedsOneReplica(t *testing.T) {
	f, _ := fixtureAt(t, configuredNATS(t, "", "cluster { name: edge }").ClientURL())
	must.OK(t, f.describe(f.create(1).Topic).Unfit)
}

func TestNATSRetentionOfAStreamThatExists(t *testing.T) {
	f, js := natsFixture(t)
	topic := broker.Topic{Name: "heartbeats", Partitions: 1}
	must.OK(t, f.log.EnsureTopics(t.Context(), topic))
	before := f.describe(topic.Name)
	topic.Retention = &broker.Retention{MaxAge: time.Minute, MaxBytes: 1 << 20}
	must.OK(t, f.log.EnsureTopics(t.Context(), topic))
	stream, err := js.Stream(t.Context(), topic.Name)
	must.OK(t, err)
	config := stream.CachedInfo().Config
	equal(t, broker.Retention{MaxAge: config.MaxAge, MaxBytes: config.MaxBytes}, *topic.Retention)
	equal(t, f.describe(topic.Name), before)
}

func TestNATSMissingPermissionFailsOneTopic(t *testing.T) {
	const users = `authorization { users: [{user: admin, password: a},
		{user: ana, password: a, permissions: {publish: {deny: ["$JS.API.STREAM.INFO.closed", open, "$JS.API.STREAM.PURGE.*"]}}}] }`
	address := configuredNATS(t, "", users).Addr().String()
	admin, _ := fixtureAt(t, "nats://admin:a@"+address)
	open, closed := broker.Partition{Topic: "open"}, broker.Partition{Topic: "closed"}
	must.OK(t, admin.log.EnsureTopics(t.Context(), broker.Topic{Name: open.Topic, Partitions: 1}, broker.Topic{Name: closed.Topic, Partitions: 1}))
	admin.append(open, "a")

	ana, _ := fixtureAt(t, "nats://ana:a@"+address)
	batches := ana.fetch(0, 1<<20, at(closed, 0), at(open, 0))
	says(t, batches[0].Err, broker.ErrRefused, "$JS.API.STREAM.INFO.closed")
	same(t, values(batches[1].Records), "a")
	_, err := ana.log.Append(t.Context(), open, records("b"))
	is(t, err, broker.ErrRefused)

	rights := []broker.Right{broker.RightRead, broker.RightWrite, broker.RightTrim}
	for f, want := range map[*fixture][]string{
		&admin: nil,
		&ana:   {"allow this client to publish to open", "allow this client to publish to $JS.API.STREAM.PURGE.open"},
	} {
		findings, err := f.log.(broker.Inspector).InspectTopic(t.Context(), broker.Topic{Name: open.Topic}, rights)
		must.OK(t, err)
		var failed []string
		for _, finding := range findings {
			if finding.Verdict != broker.Passed {
				failed = append(failed, finding.Detail)
			}
		}
		same(t, failed, want...)
	}
	admin.wantRanges(open.Topic, broker.Range{End: 1})
}
