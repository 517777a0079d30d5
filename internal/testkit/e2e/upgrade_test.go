//go:build kafka

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

const (
	firstRelease = "bc3c15a"
	newerJournal = "the journal was written by a newer version of allot"
)

// buildRelease builds the first release from this repository's history.
func buildRelease(t *testing.T) (binary string) {
	folder := t.TempDir()
	// With -trimpath the build cache serves the next run too, although its folder differs.
	const script = `git -C ../../.. archive "$1" | tar -x -C "$0" && cd "$0" && go build -trimpath -o allot ./cmd/allot`
	if out, err := exec.CommandContext(t.Context(), "sh", "-c", script, folder, firstRelease).CombinedOutput(); err != nil {
		t.Fatalf("building commit %s: %v: %s", firstRelease, err, out)
	}
	return filepath.Join(folder, "allot")
}

// upgrade is a cluster of the first release, under load, on which a test follows the upgrade in docs/running.md.
type upgrade struct {
	t                *testing.T
	ctx              context.Context
	fail             context.CancelCauseFunc
	release, present string
	clientFlags      []string
	work             *commands
	agents           [containersPerJob]*server
}

func TestUpgradeFromTheFirstRelease(t *testing.T) {
	release, present := buildRelease(t), blackbox.BuildAllot(t)
	for name, steps := range map[string]func(*upgrade){"Kafka": (*upgrade).onKafka, "embedded": (*upgrade).onTheEmbeddedBroker} {
		t.Run(name, func(t *testing.T) {
			u := &upgrade{t: t, release: release, present: present}
			u.ctx, u.fail = beginRun(t, 4*time.Minute)
			steps(u)
		})
	}
}

func (u *upgrade) onKafka() {
	t := u.t
	kafka := brokertest.RealKafka(t)
	options := connect.Options{Kafka: strings.Split(kafka, ","), TopicPrefix: brokertest.KafkaPrefix(t, kafka)}
	u.clientFlags = []string{"--kafka", kafka, "--topic-prefix", options.TopicPrefix}
	flags := slices.Concat(u.clientFlags, []string{"--config", configFile(t, sourceSetting), "--election-timeout", "6s"})

	leader := serve(t, u.fail, u.release, flags...)
	leader.awaitLead(u.ctx, t)
	standby := u.standBy(u.fail, u.release, flags)
	// The operator overlooks this standby. It is frozen, so that it cannot win before a new one has led.
	overlooked := u.standBy(func(error) {}, u.release, flags)
	must.OK(t, overlooked.cmd.Process.Signal(syscall.SIGSTOP))
	u.startWork(options)

	u.stop(standby)
	standby = u.standBy(u.fail, u.present, flags)
	u.work.awaitNewWork()
	u.stop(leader)
	standby.awaitLead(u.ctx, t)
	u.work.awaitNewWork()

	// With no other candidate, only the journal can keep the old standby from leading.
	u.stop(standby)
	must.OK(t, overlooked.cmd.Process.Signal(syscall.SIGCONT))
	u.wantRefusal(overlooked)
	u.wantRefusal(launch(t, func(error) {}, u.release, append([]string{"repair"}, u.clientFlags...)...))

	leader = serve(t, u.fail, u.present, flags...)
	leader.awaitLead(u.ctx, t)
	u.finish(leader)
}

func (u *upgrade) onTheEmbeddedBroker() {
	t := u.t
	const token = "a-token-that-both-versions-are-given"
	t.Setenv("ALLOT_NATS_TOKEN", token)
	address := freeAddress(t)
	u.clientFlags = []string{"--nats", "nats://" + address}
	flags := []string{"--data", t.TempDir(), "--listen", address, "--config", configFile(t, sourceSetting)}

	allot := serve(t, u.fail, u.release, flags...)
	allot.awaitLead(u.ctx, t)
	options := connect.Options{NATS: "nats://" + address}
	options.Credentials.Token = token
	u.startWork(options)

	u.stop(allot)
	allot = serve(t, u.fail, u.present, flags...)
	allot.awaitLead(u.ctx, t)
	u.finish(allot)
	u.wantRefusal(serve(t, func(error) {}, u.release, flags...))
}

func (u *upgrade) standBy(halted func(error), binary string, flags []string) *server {
	s := serve(u.t, halted, binary, flags...)
	if _, ok := s.wait(u.ctx, standingBy); !ok {
		u.t.Fatalf("a standby did not start: %s", s.lastLine())
	}
	return s
}

func (u *upgrade) stop(s *server) {
	if state := s.end(syscall.SIGTERM); !state.Success() {
		u.t.Fatalf("after SIGTERM: %v", state)
	}
}

func (u *upgrade) startWork(options connect.Options) {
	u.work = newCommands(u.ctx, u.t, options)
	for node := range u.agents {
		u.startAgent(node, u.release)
	}
	u.work.start(u.fail)
	u.work.awaitNewWork()
}

func (u *upgrade) startAgent(node int, binary string) {
	u.agents[node] = launch(u.t, u.fail, binary, u.work.nodes.agentArguments(fmt.Sprint("n", node), u.clientFlags)...)
	if _, ok := u.agents[node].wait(u.ctx, "agent started"); !ok {
		u.t.Fatalf("an agent did not start: %s", u.agents[node].lastLine())
	}
}

// finish replaces the agents one at a time, under a leader of the present version, and judges the whole run.
func (u *upgrade) finish(leader *server) {
	// The first release stored the job without its source, and the repeat must still find it.
	u.work.sendLongJob()
	u.work.awaitNewWork()
	for node, old := range u.agents {
		old.end(os.Kill)
		u.startAgent(node, u.present)
		u.work.awaitNewWork()
	}
	u.work.audit()
	for _, agent := range u.agents {
		if len(agent.said(`msg="still running" container=long/`)) != 1 {
			u.t.Error("an agent did not take over the long container that the old one had started")
		}
		u.stop(agent)
	}
	u.stop(leader)
}

// wantRefusal fails unless a process of the first release ends at the journal, without leading or offering a repair.
func (u *upgrade) wantRefusal(old *server) {
	u.t.Helper()
	_, refused := old.wait(u.ctx, newerJournal)
	if !refused || len(old.said(leading)) > 0 {
		u.t.Fatalf("the first release did not refuse the journal; it last logged: %s", old.lastLine())
	}
	<-old.ended
	if old.cmd.ProcessState.Success() || len(old.said("allot repair")) > 0 {
		u.t.Errorf("the first release ended with %v, and last logged: %s", old.cmd.ProcessState, old.lastLine())
	}
}
