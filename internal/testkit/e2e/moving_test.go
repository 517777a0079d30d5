//go:build kafka

package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// move is one cluster on its way from the embedded broker to another.
type move struct {
	*testing.T
	ctx     context.Context
	fail    func(error)
	binary  string
	nodes   nodes
	checker *check.Checker
	// sent has the apps whose request a broker has acknowledged.
	sent []string
}

func TestMovingFromTheEmbeddedBrokerToKafka(t *testing.T) {
	kafka := brokertest.RealKafka(t)
	flags := []string{"--kafka", kafka}
	moveABusyCluster(t, connect.Options{Kafka: strings.Split(kafka, ","), TopicPrefix: brokertest.KafkaPrefix(t, kafka)}, flags, flags, flags)
}

func TestMovingToAnotherDataFolder(t *testing.T) {
	data, address := filepath.Join(t.TempDir(), "new"), freeAddress(t)
	moveABusyCluster(t, connect.Options{NATS: "nats://" + address, TopicPrefix: "moved"},
		[]string{"--data", data}, []string{"--data", data, "--listen", address}, []string{"--nats", "nats://" + address})
}

// moveABusyCluster takes the flags by which restore, serve and the agents name the new broker.
func moveABusyCluster(t *testing.T, to connect.Options, restoreFlags, serveFlags, agentFlags []string) {
	m := &move{T: t, binary: blackbox.BuildAllot(t), checker: check.New()}
	m.nodes = nodes{t: t, folder: t.TempDir(), capacity: "vcores=8,outlasts=1,ends-between=1,unread=1", seconds: "0.05"}
	t.Setenv("ALLOT_TOPIC_PREFIX", to.TopicPrefix)
	ctx, fail := beginRun(t, 2*time.Minute)
	m.ctx, m.fail = ctx, fail

	address, config, file := freeAddress(t), configFile(t), filepath.Join(t.TempDir(), "move.state")
	from := connect.Options{NATS: "nats://" + address, TopicPrefix: to.TopicPrefix}
	oldFlags := []string{"--data", t.TempDir(), "--listen", address, "--config", config}
	old := serve(t, fail, m.binary, oldFlags...)
	old.awaitLead(ctx, t)
	oldLink := brokertest.Dial(t, from)
	staying, away := m.agent("n1", "--nats", from.NATS), m.agent("n2", "--nats", from.NATS)

	// Each of these apps has one container on each node.
	for _, app := range []string{"outlasts", "ends-between"} {
		m.nodes.prolong(app)
		must.OK(t, m.submit(oldLink, app, app))
	}
	m.awaitStarts(4)
	// One agent is away from now on, so it has decisions to read after the move.
	m.kill(away)
	must.OK(t, m.submit(oldLink, "unread", "unread"))
	m.awaitStarts(5)
	refused := make(chan error)
	go func() {
		var err error
		for i := 0; err == nil; i++ {
			err = m.submit(oldLink, fmt.Sprint("job", i), schemas.VCores)
		}
		refused <- err
	}()
	m.awaitStarts(15)

	m.run(0, "stopped for good", "state", "save", "--final", file, "--nats", from.NATS)
	if err := <-refused; !broker.Permanent(err) {
		t.Fatalf("the old broker must refuse events, and gives %v", err)
	}
	m.nodes.letEnd("ends-between")
	m.await(staying, "msg=ended container=ends-between/")
	m.await(old, "stopped for good")
	m.record(oldLink, schemas.TopicDecisions, schemas.TopicResults, schemas.TopicRequests, schemas.TopicOutcomes, schemas.TopicHeartbeats)

	m.run(0, "Restored", slices.Concat([]string{"state", "restore", file}, restoreFlags)...)
	m.run(1, "already has a journal", slices.Concat([]string{"state", "restore", file}, restoreFlags)...)
	next := serve(t, fail, m.binary, append(serveFlags, "--config", config)...)
	next.awaitLead(ctx, t)
	m.kill(staying)
	staying, away = m.agent("n1", agentFlags...), m.agent("n2", agentFlags...)
	old.end(os.Interrupt)
	m.run(1, "stopped for good", append([]string{"serve", "--http", ""}, oldFlags...)...)

	newLink := brokertest.Dial(t, to)
	must.OK(t, m.submit(newLink, "after", schemas.VCores))
	m.await(staying, `msg="still running" container=outlasts/`)
	m.await(away, `msg="still running" container=outlasts/`)
	m.nodes.letEnd("outlasts")
	m.judge(newLink)
	m.kill(staying)
	m.kill(away)
	next.end(os.Interrupt)
}

func (m *move) agent(node string, brokerFlags ...string) *server {
	return launch(m.T, m.fail, m.binary, m.nodes.agentArguments(node, brokerFlags)...)
}

// kill does not wait for the agent's log to end, since its supervisor keeps that open.
func (m *move) kill(agent *server) {
	agent.mu.Lock()
	agent.doomed = true
	agent.mu.Unlock()
	must.OK(m.T, agent.cmd.Process.Kill())
	for agent.cmd.Process.Signal(os.Kill) == nil {
		retry.Pause(m.ctx, time.Millisecond)
	}
}

func (m *move) await(s *server, message string) {
	m.Helper()
	if _, said := s.wait(m.ctx, message); !said {
		m.Fatalf("no line has %s: %v", message, context.Cause(m.ctx))
	}
}

func (m *move) run(status int, message string, args ...string) {
	m.Helper()
	cmd := exec.CommandContext(m.ctx, m.binary, args...)
	out, _ := cmd.CombinedOutput() // the status is checked
	m.Logf("allot %s: %s", strings.Join(args[:2], " "), out)
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), message) {
		m.Fatalf("got %v, want status %d and %q", cmd.ProcessState, status, message)
	}
}

func (m *move) submit(link connect.Link, app, resource string) error {
	retry.Pause(m.ctx, 5*time.Millisecond)
	err := producers.New(link).Send(m.ctx, job(app, resource))
	if err == nil {
		m.sent = append(m.sent, app)
	}
	return err
}

func (m *move) awaitStarts(count int) {
	m.Helper()
	for len(m.nodes.started()) < count {
		retry.Pause(m.ctx, 10*time.Millisecond)
		must.OK(m.T, context.Cause(m.ctx))
	}
}

// record gives the checker all that some topics hold, with the repeats.
func (m *move) record(link connect.Link, topics ...schemas.Topic) {
	for _, topic := range topics {
		for _, record := range brokertest.Stored(m.ctx, m.T, link, topic) {
			m.recordOne(topic, record.Value)
		}
	}
}

// recordOne treats the two brokers as one consumer would that reads the old one to its end, and then the new one.
func (m *move) recordOne(topic schemas.Topic, value []byte) {
	if topic == schemas.TopicDecisions || topic == schemas.TopicResults {
		decision, err := schemas.DecodeDecision(value)
		must.OK(m.T, err)
		m.checker.Decision(decision)
		return
	}
	event, err := schemas.DecodeEventOn(topic, value)
	must.OK(m.T, err)
	m.checker.Event(event)
}

// judge waits until the work is over, and holds the topics of both brokers and the notes of the commands against what was sent.
func (m *move) judge(link connect.Link) {
	m.awaitStarts(containersPerJob * len(m.sent))
	rollups, err := consumers.New(m.ctx, link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicMetrics}, FromEnd: true})
	must.OK(m.T, err)
	// The last results may be written beside the first rollup of an idle cluster, but not after the second.
	for idle := 0; idle < 2; {
		records, err := rollups.Poll(m.ctx)
		must.OK(m.T, err)
		for _, record := range records {
			cluster, ok := record.Rollup.(*schemas.ClusterRollup)
			if ok && !slices.ContainsFunc(slices.Collect(maps.Values(cluster.Used)), func(used int64) bool { return used > 0 }) {
				idle++
			}
		}
	}
	m.record(link, schemas.TopicDecisions, schemas.TopicResults, schemas.TopicRequests, schemas.TopicOutcomes, schemas.TopicHeartbeats)
	report := m.checker.Check(check.Options{Drained: true, Healthy: true})
	m.Log(report)
	must.OK(m.T, report.Err())

	var want []string
	for _, app := range m.sent {
		want = append(want, app+"/run/0.0", app+"/run/1.0")
	}
	got := m.nodes.started()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || report.Allocated != len(want) {
		m.Errorf("%d containers were allocated, and these started:\n%q\nwant %q", report.Allocated, got, want)
	}
}
