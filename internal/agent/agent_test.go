package agent

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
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
	r.createTopics()
	return r
}

func (r *rig) createTopics() {
	for _, topic := range []string{"decisions", "outcomes", "heartbeats"} {
		must(r.link.Log.EnsureTopics(r.ctx, broker.Topic{Name: "allot." + topic, Partitions: 1}))
	}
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

// await returns once a record of a topic, past or to come, matches.
func (r *rig) await(topic schemas.Topic, pattern string) {
	r.Helper()
	consumer := checked(consumers.New(r.ctx, r.link, consumers.Subscription{Topics: []schemas.Topic{topic}}))
	for matcher := regexp.MustCompile(pattern); ; {
		records, err := consumer.Poll(r.ctx)
		if err != nil {
			r.Fatalf("nothing on %s matches %s: %v", topic, pattern, err)
		}
		for _, record := range records {
			if matcher.Match(record.Value) {
				return
			}
		}
	}
}

// written returns all that a topic holds.
func (r *rig) written(topic schemas.Topic) (values []string) {
	consumer := checked(consumers.New(r.ctx, r.link, consumers.Subscription{Topics: []schemas.Topic{topic}}))
	for consumer.ReadUntil(topic).IsZero() {
		for _, record := range checked(consumer.Poll(r.ctx)) {
			values = append(values, string(record.Value))
		}
	}
	return values
}

// start runs an agent. finish stops it after the container "last", and checks what ran.
func (r *rig) start() (finish func(wantRuns string)) {
	log, stopped := filepath.Join(r.TempDir(), "log"), make(chan error, 1)
	ctx, drain := context.WithCancel(r.ctx)
	r.Cleanup(drain)
	options := Options{
		Link: r.link, Node: schemas.Heartbeat{Node: "n1"}, Interval: 50 * time.Millisecond, Folder: r.state.folder,
		Supervisor: []string{os.Args[0], "supervise"}, Handler: []string{"sh", "-c", `echo "$ALLOT_CONTAINER_ID" >> "$0"`, log},
	}
	go func() { stopped <- Run(ctx, options) }()
	return func(want string) {
		r.Helper()
		r.publish(allocate(99, "last"), &schemas.NodeChange{Header: schemas.Header{Seq: 100, Time: 1000}, Node: "n1", State: schemas.NodeDraining})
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
}

// expectRuns runs an agent, and publishes more once it is ready.
func (r *rig) expectRuns(want string, more ...schemas.Decision) {
	r.Helper()
	finish := r.start()
	r.await(schemas.TopicHeartbeats, `"ready"`)
	r.publish(more...)
	finish(want)
}

// sleeper is a handler that a test starts itself.
func sleeper(t *testing.T) (*exec.Cmd, process) {
	cmd := exec.CommandContext(t.Context(), "sleep", "100")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(cmd.Start())
	return cmd, process{cmd.Process.Pid, checked(birth(cmd.Process.Pid))}
}

// wasKilled ends a sleeper, and reports whether SIGKILL had come first.
func wasKilled(cmd *exec.Cmd) bool {
	_ = cmd.Process.Signal(syscall.SIGTERM) // It may be dead.
	return cmd.Wait().Error() == "signal: killed"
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
	if sent := strings.Join(r.written(schemas.TopicOutcomes), "\n"); !strings.Contains(sent, `"ended"`) || strings.Contains(sent, `"gone"`) {
		t.Errorf("want an outcome for the one that ended and none for the one that was lost, but got:\n%s", sent)
	}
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

func TestABookmarkInAnEarlierTopicHidesNothing(t *testing.T) {
	r := newRig(t)
	r.publish(allocate(2, "first"))
	past := []consumers.Position{{Topic: schemas.TopicDecisions, Offset: 1, TopicID: "earlier"}}
	must(writeJSON(r.state.bookmarkPath(), bookmark{Node: "n1", Prefix: "allot", Time: 1000, Seq: 1, Topic: past}))
	r.expectRuns("first last")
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
	for suffix, want := range map[string]bool{"": true, "0": false} {
		cmd, p := sleeper(t)
		p.Birth += suffix
		p.killIfSame()
		if got := wasKilled(cmd); got != want {
			t.Errorf("with a birth of %s, killed is %v", p.Birth, got)
		}
	}
}

// The files are as the first release wrote them, with no worker, reserved room or run time.
func TestAFolderOfTheFirstReleaseOpensWhole(t *testing.T) {
	r := newRig(t)
	write := func(path, text string) { must(os.WriteFile(path, []byte(text), 0o600)) }
	write(r.state.bookmarkPath(), `{"node":"n1","prefix":"allot","time":1000,"seq":3,`+
		`"topic":[{"Topic":"decisions","Partition":0,"Offset":0,"Seq":0,"RollupTime":"1970-01-01T00:00:00.000Z"}],"subject":{"created":"0001-01-01T00:00:00Z","offset":0}}`)
	folders := map[string]string{}
	for i, name := range []string{"ended", "running", "waiting"} {
		folder := filepath.Join(r.state.folder, "allot-containers", fmt.Sprint("1000-", i+1))
		folders[name] = folder
		must(os.Mkdir(folder, 0o700))
		must(syscall.Mkfifo(folder+"/orders", 0o600))
		write(folder+"/decision.json", fmt.Sprintf(`{"type":"allocate","seq":%d,"time":"1970-01-01T00:00:01.000Z","container":%q,"node":"n1"}`+"\n", i+1, name))
		r.publish(allocate(uint64(i+1), name))
	}
	write(folders["ended"]+"/outcome.json", `{"container":"ended","status":"failed","message":"exit status 3"}`)
	write(folders["running"]+"/started.json", `{"pid":0,"birth":""}`)
	supervisor := checked(lock(folders["running"]+"/lock", syscall.LOCK_EX))

	finish := r.start()
	r.await(schemas.TopicOutcomes, `"ended","status":"failed","message":"exit status 3","allocated_at":"1970-01-01T00:00:01.000Z"}`)
	r.await(schemas.TopicHeartbeats, `"ready","running":\["running"\]`)
	write(folders["running"]+"/outcome.json", `{"container":"running","status":"succeeded"}`)
	must(supervisor.Close())
	r.await(schemas.TopicOutcomes, `"running","status":"succeeded"`)
	finish("last waiting")
}
