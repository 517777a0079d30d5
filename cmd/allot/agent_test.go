package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// waitingHandler has a child, and succeeds at SIGUSR1.
const waitingHandler = `trap 'exit 0' USR1; sleep 100 & echo "run $ALLOT_CONTAINER_ID $$ $PPID"; wait`

// agentRig is a scheduler, and one pipe for the output of its agents and all their descendants.
type agentRig struct {
	*testing.T
	ctx      context.Context
	node     string
	flags    []string
	producer *producers.Producer
	consumer *consumers.Consumer
	unread   []schemas.Decision
	in, out  *os.File
	lines    *bufio.Scanner
	seen     []string
	// wrapper and attributes say how to start its agents.
	wrapper    []string
	attributes *syscall.SysProcAttr
}

func newAgentRig(t *testing.T, options connect.Options, node string, flags ...string) *agentRig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	config := fileWith(t, "root: {create_queues: true}\nstop_grace: 1s\n")
	s := must.Value(service.Open(ctx, service.Options{Broker: options, ConfigPath: config, Partitions: 2}))
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()
	r := &agentRig{T: t, ctx: ctx, node: node, flags: append(flags, "--node", node, "--state", t.TempDir(), "--heartbeat", "200ms")}
	r.producer = must.Value(producers.Dial(ctx, options))
	r.consumer = must.Value(consumers.Dial(ctx, options, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicDecisions, schemas.TopicResults}}))
	var err error
	r.in, r.out, err = os.Pipe()
	r.must(err)
	r.must(r.in.SetReadDeadline(time.Now().Add(time.Minute)))
	r.lines = bufio.NewScanner(r.in)
	t.Cleanup(func() {
		cancel()
		if err := <-stopped; err != nil {
			t.Log("the scheduler:", err) // as when a test has stopped its broker
		}
		for _, closeOne := range []func() error{r.producer.Close, r.consumer.Close, s.Close, r.in.Close, r.out.Close} {
			_ = closeOne()
		}
	})
	return r
}

func agentRigOnNATS(t *testing.T) *agentRig {
	t.Parallel()
	url := brokertest.NATS(t)
	return newAgentRig(t, connect.Options{NATS: url}, "n1", "--nats", url)
}

func (r *agentRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v, after:\n%s", err, strings.Join(r.seen, "\n"))
	}
}

// start runs an agent whose handler writes to the rig's pipe, which is the supervisor's standard error.
func (r *agentRig) start(script string) *exec.Cmd {
	return r.startWith("--", "sh", "-c", `exec >/proc/$PPID/fd/2 2>&1; `+script)
}

func (r *agentRig) startWith(args ...string) *exec.Cmd {
	words := slices.Concat(r.wrapper, []string{os.Args[0], "agent"}, r.flags, args)
	cmd := exec.CommandContext(r.ctx, words[0], words[1:]...)
	cmd.SysProcAttr = r.attributes
	cmd.Stdout, cmd.Stderr = r.out, r.out
	if slices.Contains(r.flags, "--nats") {
		// The brokers of these tests ask for no token, and so ignore it.
		cmd.Env = append(os.Environ(), tokenVariable+"="+sesame)
	}
	r.must(cmd.Start())
	return cmd
}

func (r *agentRig) kill(agent *exec.Cmd) {
	r.must(agent.Process.Kill())
	_ = agent.Wait() // which says that it was killed
}

func (r *agentRig) submit(id, payload string) {
	r.must(r.producer.Send(r.ctx, &schemas.Request{App: "a", ID: id, User: "ana", Resources: schemas.Resources{"memory_mb": 1}, Payload: []byte(payload)}))
}

func (r *agentRig) setMissingTimeout(timeout string) {
	config := must.Value(schemas.DecodeConfig([]byte(`{"root":{"create_queues":true},"missing_timeout":"` + timeout + `"}`)))
	r.must(r.producer.Send(r.ctx, &schemas.Configure{Config: config}))
}

// awaitLoss shortens missing_timeout only until a container is lost, so that a slow machine loses no other.
func (r *agentRig) awaitLoss(container string) {
	r.Helper()
	r.setMissingTimeout("2s")
	r.ends(container, "lost")
	r.setMissingTimeout("1m")
}

// line returns the groups of the first line of output, past or to come, that matches.
func (r *agentRig) line(pattern string) []string {
	r.Helper()
	for i := 0; ; i++ {
		if i == len(r.seen) {
			if !r.lines.Scan() {
				r.must(fmt.Errorf("no line matches %s", pattern))
			}
			r.seen = append(r.seen, r.lines.Text())
		}
		if match := regexp.MustCompile(pattern).FindStringSubmatch(r.seen[i]); match != nil {
			return match
		}
	}
}

func (r *agentRig) running(container string) (handler, supervisor int) {
	r.Helper()
	match := r.line(`^run ` + regexp.QuoteMeta(container) + ` (\d+) (\d+)$`)
	return must.Value(strconv.Atoi(match[1])), must.Value(strconv.Atoi(match[2]))
}

// decision takes the first decision that matches as JSON, and that no earlier call took.
func (r *agentRig) decision(pattern string) {
	r.Helper()
	for {
		for i, d := range r.unread {
			if regexp.MustCompile(pattern).Match(schemas.AppendDecision(nil, d)) {
				r.unread = slices.Delete(r.unread, i, i+1)
				return
			}
		}
		records, err := r.consumer.Poll(r.ctx)
		if err != nil {
			r.must(fmt.Errorf("no decision matches %s: %w", pattern, err))
		}
		for _, record := range records {
			r.unread = append(r.unread, record.Decision)
		}
	}
}

func (r *agentRig) ends(container, status string) {
	r.Helper()
	r.decision(`"type":"end".*"container":"` + regexp.QuoteMeta(container) + `".*"status":"` + status + `"`)
}

// finish drains an agent, proves by the pipe's end that no process is left, and checks what ever ran.
func (r *agentRig) finish(agent *exec.Cmd, ran ...string) {
	r.Helper()
	r.must(agent.Process.Signal(syscall.SIGTERM))
	r.must(r.out.Close())
	for r.lines.Scan() {
		r.seen = append(r.seen, r.lines.Text())
	}
	r.must(r.lines.Err())
	r.must(agent.Wait())
	var got []string
	for _, line := range r.seen {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "run" {
			got = append(got, words[1])
		}
	}
	if slices.Sort(got); !slices.Equal(got, ran) {
		r.must(fmt.Errorf("ran %v, want %v", got, ran))
	}
}

func TestAgentGivesAHandlerItsDecisionAndNoSecret(t *testing.T) {
	r := agentRigOnNATS(t)
	agent := r.start(`echo "run $ALLOT_CONTAINER_ID"; cat; env | grep ^ALLOT_; test "$ALLOT_CONTAINER_REQUEST" = good || exit 3`)
	r.submit("good", `"$(exit 1)"`)
	r.ends("a/good/0.0", "succeeded")
	r.line(`^\{.*"type":"allocate".*"payload":"\$\(exit 1\)"`)
	r.line(`^ALLOT_CONTAINER_MEMORY_MB=1$`)
	r.submit("bad", "1")
	r.ends("a/bad/0.0", `failed","message":"exit status 3`)
	toEnd(t, "", exitFailure, "in use by another agent", slices.Concat([]string{"agent"}, r.flags, []string{"--", "true"})...)
	r.finish(agent, "a/bad/0.0", "a/good/0.0")
	if output := strings.Join(r.seen, "\n"); strings.Contains(output, sesame) {
		t.Errorf("the token is in:\n%s", output)
	}
}

func TestAgentStopsAWholeGroupAfterItsGrace(t *testing.T) {
	r := agentRigOnNATS(t)
	// The handler exits with 0 at once. Its child hears the signal too, and will not go.
	agent := r.start(`trap 'exit 0' TERM; (trap 'echo child heard' TERM; echo "run $ALLOT_CONTAINER_ID $$ $PPID"; sleep 100 & wait; exec sleep 100) & wait`)
	r.submit("r", "1")
	r.running("a/r/0.0")
	r.must(r.producer.Send(r.ctx, &schemas.Cancel{App: "a", ID: "r"}))
	r.line("^child heard$")
	r.ends("a/r/0.0", "cancelled")
	r.finish(agent, "a/r/0.0")
}

func TestAgentTakesOverFromOneThatWasKilled(t *testing.T) {
	r := agentRigOnNATS(t)
	agent := r.start(waitingHandler)
	for _, id := range []string{"ends", "goes-on"} {
		r.submit(id, "1")
	}
	ends, _ := r.running("a/ends/0.0")
	goesOn, _ := r.running("a/goes-on/0.0")
	r.kill(agent)
	r.must(syscall.Kill(ends, syscall.SIGUSR1))
	// While no agent runs, one request is placed, and another is placed and withdrawn.
	r.submit("late", "1")
	r.submit("withdrawn", "1")
	r.decision(`"allocate".*"a/withdrawn/0.0"`)
	r.must(r.producer.Send(r.ctx, &schemas.Cancel{App: "a", ID: "withdrawn"}))
	r.decision(`"stop".*"a/withdrawn/0.0"`)

	agent = r.start(waitingHandler)
	r.ends("a/ends/0.0", "succeeded")
	r.ends("a/withdrawn/0.0", "cancelled")
	late, _ := r.running("a/late/0.0")
	for _, handler := range []int{goesOn, late} {
		r.must(syscall.Kill(handler, syscall.SIGUSR1))
	}
	r.ends("a/goes-on/0.0", "succeeded")
	r.finish(agent, "a/ends/0.0", "a/goes-on/0.0", "a/late/0.0")
}

// escapingHandler has a child in a new session, with no environment and no parent, as a daemon is.
const escapingHandler = `(env -i setsid sh -c 'echo "child $0 $$"; exec sleep 100' "$ALLOT_CONTAINER_ID" &); ` + waitingHandler

func TestAgentKillsWhatASupervisorLeavesAndStartsAnother(t *testing.T) {
	r := agentRigOnNATS(t)
	agent := r.start(escapingHandler)
	r.submit("r", "1")
	_, supervisor := r.running("a/r/0.0")
	r.line("^child a/r/0.0")
	r.must(syscall.Kill(supervisor, syscall.SIGKILL))
	r.awaitLoss("a/r/0.0")
	again, _ := r.running("a/r/0.1")
	r.must(syscall.Kill(again, syscall.SIGUSR1))
	r.ends("a/r/0.1", "succeeded")
	r.finish(agent, "a/r/0.0", "a/r/0.1")
}

func TestAgentWithoutAHandlerRunsTheCommand(t *testing.T) {
	r := agentRigOnNATS(t)
	agent := r.startWith("--enforce")
	for id, test := range map[string]struct{ payload, end string }{
		"exit":    {`{"command":["sh","-c","exit $N"],"env":{"N":"3"}}`, `failed","message":"exit status 3".*"exit_code":3`},
		"missing": {`{"command":["./train.sh"]}`, `failed","message":"cannot start \\"./train.sh\\": no such file`},
		"memory":  {`{"command":["sh","-c","(head -c 200M /dev/zero; sleep 100) | tail"]}`, `failed","message":"killed for using \d+ MB.* memory_mb of 50".*"signal":"SIGKILL","peak_memory_mb":\d+`},
	} {
		r.must(r.producer.Send(r.ctx, &schemas.Request{App: "a", ID: id, User: "ana", Resources: schemas.Resources{"memory_mb": 50}, Payload: []byte(test.payload)}))
		r.decision(`"type":"end".*"a/` + id + `/0.0".*"status":"` + test.end)
	}
	r.finish(agent)
}

func TestAgentWithANewFolderRunsNothingOld(t *testing.T) {
	r := agentRigOnNATS(t)
	r.must(r.producer.Send(r.ctx, &schemas.Heartbeat{Node: r.node, Capacity: schemas.Resources{"memory_mb": 8}}))
	r.submit("r", "1")
	r.decision(`"allocate".*"a/r/0.0"`)
	agent := r.start(waitingHandler)
	r.line("agent started")
	r.awaitLoss("a/r/0.0")
	r.running("a/r/0.1")
	// A container that allot no longer holds is called lost, and its handler is killed.
	r.must(r.producer.Send(r.ctx, &schemas.Outcome{Container: "a/r/0.1", Status: schemas.StatusFailed}))
	r.ends("a/r/0.1", "failed")
	r.setMissingTimeout("2s")
	r.line(`ended container=a/r/0.1 status=killed message="signal: killed"`)
	r.finish(agent, "a/r/0.1")
}

func TestAgentDrainsAndAtASecondSignalStops(t *testing.T) {
	r := agentRigOnNATS(t)
	agent := r.start(waitingHandler)
	r.submit("quick", "1")
	r.submit("slow", "1")
	quick, _ := r.running("a/quick/0.0")
	r.running("a/slow/0.0")
	r.must(agent.Process.Signal(syscall.SIGTERM))
	r.line("a second signal")
	r.decision(`"state":"draining"`)
	r.must(syscall.Kill(quick, syscall.SIGUSR1))
	r.ends("a/quick/0.0", "succeeded")
	r.finish(agent, "a/quick/0.0", "a/slow/0.0")
	r.decision(`"end".*"a/slow/0.0".*"lost".*"will_retry":true`)
}

func TestAgentKeepsAnOutcomeThroughAnOutageAndACrash(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	nats := must.Value(embedded.Start(embedded.Options{Dir: data, Listen: "127.0.0.1:0"}))
	t.Cleanup(func() { nats.Close() })
	url := nats.URL()
	r := newAgentRig(t, connect.Options{NATS: url}, "n1", "--nats", url)
	agent := r.start(waitingHandler)
	r.submit("r", "1")
	handler, _ := r.running("a/r/0.0")
	r.must(nats.Close())
	r.must(syscall.Kill(handler, syscall.SIGUSR1))
	r.line("ended container=a/r/0.0")
	r.kill(agent)
	nats = must.Value(embedded.Start(embedded.Options{Dir: data, Listen: strings.TrimPrefix(url, "nats://")}))
	agent = r.start(waitingHandler)
	r.ends("a/r/0.0", "succeeded")
	r.finish(agent, "a/r/0.0")
}

func TestAgentWithALiveNodesNameGetsNoWork(t *testing.T) {
	r := agentRigOnNATS(t)
	first := r.start(waitingHandler)
	r.submit("before", "1")
	before, _ := r.running("a/before/0.0")
	r.flags = append(r.flags, "--state", t.TempDir())
	second := r.start(waitingHandler)
	r.line("ERROR.*this agent gets no work, because another agent has the node's name")
	r.line("WARN.*another agent has this node's name")
	r.submit("beside", "1")
	beside, _ := r.running("a/beside/0.0")
	// The second's draining and down must cost the first nothing.
	r.must(second.Process.Signal(syscall.SIGTERM))
	r.must(second.Wait())
	r.submit("after", "1")
	after, _ := r.running("a/after/0.0")
	for _, handler := range []int{before, beside, after} {
		r.must(syscall.Kill(handler, syscall.SIGUSR1))
	}
	for _, container := range []string{"a/before/0.0", "a/beside/0.0", "a/after/0.0"} {
		r.ends(container, "succeeded")
	}
	r.finish(first, "a/after/0.0", "a/before/0.0", "a/beside/0.0")
}

func TestAgentReadsItsOwnSubject(t *testing.T) {
	t.Parallel()
	agentReadsItsOwnSubject(t, brokertest.FakeKafka(t), connect.DefaultPrefix)
}

func agentReadsItsOwnSubject(t *testing.T, kafka, prefix string) {
	url := brokertest.NATS(t)
	options := connect.Options{Kafka: strings.Split(kafka, ","), NodeNATS: url, TopicPrefix: prefix}
	r := newAgentRig(t, options, "rack.1 *>é", "--kafka", kafka, "--nats", url, "--topic-prefix", prefix)
	agent := r.start(waitingHandler)
	r.submit("r", "1")
	r.running("a/r/0.0")
	r.kill(agent)
	r.must(r.producer.Send(r.ctx, &schemas.Cancel{App: "a", ID: "r"}))
	agent = r.start(waitingHandler)
	r.ends("a/r/0.0", "cancelled")
	r.finish(agent, "a/r/0.0")
}

func TestAgentsNATSBeingDownHoldsUpNoScheduling(t *testing.T) {
	t.Parallel()
	// This port is the test's own, and never answers.
	mute := must.Value(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer mute.Close()
	r := newAgentRig(t, connect.Options{Kafka: []string{brokertest.FakeKafka(t)}, NodeNATS: "nats://" + mute.Addr().String()}, "n1")
	r.must(r.producer.Send(r.ctx, &schemas.Heartbeat{Node: r.node, Capacity: schemas.Resources{"memory_mb": 8}}))
	r.submit("r", "1")
	r.decision(`"allocate".*"a/r/0.0"`)
}

func TestAgentRefusesWrongUsage(t *testing.T) {
	// Should a refusal fail, the test reaches only this server of its own.
	own := []string{"agent", "--nats", brokertest.NATS(t), "--state", t.TempDir()}
	for want, args := range map[string][]string{
		"handler after --":      {"true"},
		"as in: allot agent":    {"--"},
		"cannot be run":         {"--", "./no-such-handler"},
		"--node is empty":       {"--node", "", "--", "true"},
		"the limit is 256":      {"--node", strings.Repeat("n", 257), "--", "true"},
		"capacity.gpu":          {"--capacity", "gpu=-1", "--", "true"},
		"--heartbeat must be a": {"--heartbeat", "0s", "--", "true"},
	} {
		toEnd(t, "", exitUsage, want, slices.Concat(own, args)...)
	}
}

func TestAgentsNATSIsLeftOutOfTheRepairLine(t *testing.T) {
	serve := newServeCommand()
	if err := serve.ParseFlags([]string{"--kafka", "a:1,b:1", "--nats", "c:1", "--nats-creds", "f", "--tls"}); err != nil {
		t.Fatal(err)
	}
	got := repairLine(serve, connect.Options{Kafka: []string{"a:1", "b:1"}, NodeNATS: "c:1"})
	if want := "allot repair --kafka=a:1,b:1 --tls=true"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
