package agent

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/consumers"
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/brokertest"
	"example.com/allot/internal/connect"
	"example.com/allot/producers"
	"example.com/allot/schemas"
)

// The tests in cmd/allot kill real agents. These make by hand what a crash at an exact step would leave.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "supervise" {
		must(Supervise(os.Args[2], os.Args[3:]))
		return
	}
	m.Run()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func checked[T any](value T, err error) T {
	must(err)
	return value
}

// rig plays allot to the node n1.
type rig struct {
	*testing.T
	ctx   context.Context
	link  connect.Link
	state *state
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{t, ctx, checked(connect.Dial(ctx, connect.Options{NATS: brokertest.NATS(t)})), checked(openState(t.TempDir()))}
	t.Cleanup(func() { r.link.Log.Close() })
	must(r.state.lock.Close())
	for _, topic := range []string{"decisions", "outcomes", "heartbeats"} {
		must(r.link.Log.EnsureTopics(ctx, broker.Topic{Name: "allot." + topic, Partitions: 1}))
	}
	return r
}

func allocate(seq uint64, name string) *schemas.Allocate {
	return &schemas.Allocate{Header: schemas.Header{Seq: seq, Time: 1000}, Container: name, Node: "n1"}
}

func (r *rig) publish(decisions ...schemas.Decision) {
	var batch producers.Batch
	for _, d := range decisions {
		must(batch.AddDecision(d))
	}
	must(producers.New(r.link).Write(r.ctx, &batch))
}

func (r *rig) record(d *schemas.Allocate) *container {
	c := &container{folder: containerFolder(r.state.containersPath(), d), decision: d, unsaved: schemas.AppendDecision(nil, d)}
	must(c.save())
	return c
}

func (r *rig) recordSuccess(d *schemas.Allocate) {
	c := r.record(d)
	c.end(schemas.StatusSucceeded, "", time.Second)
	must(c.save())
}

func (r *rig) await(topic schemas.Topic, text string) {
	consumer := checked(consumers.New(r.ctx, r.link, consumers.Subscription{Topics: []schemas.Topic{topic}}))
	for !slices.ContainsFunc(checked(consumer.Poll(r.ctx)), func(record consumers.Record) bool { return strings.Contains(string(record.Value), text) }) {
		continue
	}
}

// expectRuns runs an agent, publishes more once it is ready, and stops it after the container "last".
func (r *rig) expectRuns(want string, more ...schemas.Decision) {
	r.Helper()
	log, stopped := filepath.Join(r.TempDir(), "log"), make(chan error)
	ctx, drain := context.WithCancel(r.ctx)
	defer drain()
	go func() {
		stopped <- Run(ctx, Options{
			Link: r.link, Node: schemas.Heartbeat{Node: "n1"}, Interval: time.Minute, Folder: r.state.folder,
			Supervisor: []string{os.Args[0], "supervise"}, Handler: []string{"sh", "-c", `echo "$ALLOT_CONTAINER_ID" >> "$0"`, log},
		})
	}()
	r.await(schemas.TopicHeartbeats, `"ready"`)
	draining := &schemas.NodeChange{Header: schemas.Header{Seq: 100, Time: 1000}, Node: "n1", State: schemas.NodeDraining}
	r.publish(append(more, allocate(99, "last"), draining)...)
	r.await(schemas.TopicOutcomes, `"last"`)
	drain()
	must(<-stopped)
	if got := strings.Join(slices.Sorted(strings.FieldsSeq(string(checked(os.ReadFile(log))))), " "); got != want {
		r.Errorf("ran %q, want %q", got, want)
	}
	if left := checked(os.ReadDir(r.state.containersPath())); len(left) > 0 {
		r.Errorf("left %v", left)
	}
}

func TestACrashAtAnyStepNeitherRepeatsNorForgets(t *testing.T) {
	r := newRig(t)
	started, ended, saved := allocate(1, "started"), allocate(2, "ended"), allocate(3, "saved")
	recorded, half, gone := allocate(4, "recorded"), allocate(5, "half"), allocate(6, "gone")
	r.publish(started, ended, saved, recorded, half, gone, &schemas.Lost{Header: schemas.Header{Seq: 7, Time: 1000}, Container: "gone", Node: "n1"})
	must(writeJSON(r.state.bookmarkPath(), bookmark{Node: "n1", Prefix: "allot", Time: 1000, Seq: 3}))
	must(writeJSON(r.record(started).path(startedFile), process{}))
	r.recordSuccess(ended)
	r.record(saved)
	r.record(recorded)
	must(os.Remove(r.record(half).path(decisionFile)))
	r.record(gone)
	r.expectRuns("half last recorded saved")
	r.await(schemas.TopicOutcomes, `"ended"`)
}

func TestAFirstStartKnowsARepeatOfAnOldDecision(t *testing.T) {
	r := newRig(t)
	r.publish(allocate(1, "old"))
	r.expectRuns("last", allocate(1, "old"))
}

func TestABookmarkFromAnEarlierClusterHidesNothing(t *testing.T) {
	r := newRig(t)
	past := []consumers.Position{{Topic: schemas.TopicDecisions, Offset: 5000}}
	must(writeJSON(r.state.bookmarkPath(), bookmark{Node: "n1", Prefix: "allot", Time: 999, Seq: 9000, Topic: past}))
	r.expectRuns("last")
}

func TestAnotherNodesFolderIsRefused(t *testing.T) {
	r := newRig(t)
	must(writeJSON(r.state.bookmarkPath(), bookmark{Node: "n2", Prefix: "allot"}))
	err := Run(r.ctx, Options{Link: r.link, Node: schemas.Heartbeat{Node: "n1"}, Folder: r.state.folder})
	if err == nil || !strings.Contains(err.Error(), `that of the node "n2"`) {
		t.Errorf("got %v", err)
	}
}

func TestAProcessThatOnlyHasTheSameIDIsSpared(t *testing.T) {
	for suffix, want := range map[string]string{"": "signal: killed", "0": "signal: terminated"} {
		cmd := exec.CommandContext(t.Context(), "sleep", "100")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		must(cmd.Start())
		process{cmd.Process.Pid, checked(birth(cmd.Process.Pid)) + suffix}.killIfSame()
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may be dead
		if err := cmd.Wait(); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
