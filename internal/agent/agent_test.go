package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/agent/process"
	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// The tests in cmd/allot kill real agents. These make by hand what a crash at an exact step would leave.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "supervise" {
		must.Do(supervisor.Run(os.Args[2], os.Args[3:]))
		return
	}
	m.Run()
}

// rig plays allot to the node n1.
type rig struct {
	*testing.T
	ctx   context.Context
	link  connect.Link
	state *state
	// worker is that of an agent on the state folder.
	worker     string
	supervisor []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{t, ctx, brokertest.Dial(t, connect.Options{NATS: brokertest.NATS(t)}), must.Value(openState(t.TempDir())), "", []string{os.Args[0], "supervise"}}
	r.worker = must.Value(r.state.worker())
	must.Do(r.state.openSlots(nil))
	t.Cleanup(r.state.close)
	must.Do(r.state.lock.Close())
	r.createTopics()
	return r
}

func (r *rig) createTopics() {
	for _, topic := range []string{"decisions", "outcomes", "heartbeats"} {
		must.Do(r.link.Log.EnsureTopics(r.ctx, broker.Topic{Name: "allot." + topic, Partitions: 1}))
	}
}

func allocate(seq uint64, name string) *schemas.Allocate {
	return &schemas.Allocate{Header: schemas.Header{Seq: seq, Time: 1000}, Container: name, Node: "n1"}
}

func (r *rig) publish(decisions ...schemas.Decision) {
	var batch producers.Batch
	for _, d := range decisions {
		must.Do(batch.AddDecision(d))
	}
	must.Do(producers.New(r.link).Write(r.ctx, &batch))
}

func after(seq uint64) bookmark { return bookmark{Node: "n1", Prefix: "allot", Time: 1000, Seq: seq} }

func (r *rig) writeLog(at bookmark, entries ...entry) {
	must.Do(r.state.log.replace(group{Bookmark: at, Entries: entries}))
}

func accepted(d *schemas.Allocate) entry {
	return entry{Key: keyOf(d), Decision: string(schemas.AppendDecision(nil, d))}
}

// handedOver makes the entry of a container whose supervisor is gone. With a progress, that had come to it.
func (r *rig) handedOver(d *schemas.Allocate, progress *supervisor.Progress) entry {
	e := accepted(d)
	e.Handover = &handover{Ticket: must.Value(r.state.slots.Take()), Supervisor: "gone", Worker: cmp.Or(d.Worker, r.worker)}
	if progress != nil {
		progress.ID = e.Handover.ID
		must.Do(r.state.slots.Write(e.Handover.Slot, *progress))
	}
	return e
}

func (r *rig) succeeded(d *schemas.Allocate) entry {
	return r.handedOver(d, &supervisor.Progress{Outcome: &schemas.Outcome{Status: schemas.StatusSucceeded, RunMS: new(int64(1000))}})
}

// await returns once a record of a topic, past or to come, matches.
func (r *rig) await(topic schemas.Topic, pattern string) {
	r.Helper()
	consumer := must.Value(consumers.New(r.ctx, r.link, consumers.Subscription{Topics: []schemas.Topic{topic}}))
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
	consumer := must.Value(consumers.New(r.ctx, r.link, consumers.Subscription{Topics: []schemas.Topic{topic}}))
	for consumer.ReadUntil(topic).IsZero() {
		for _, record := range must.Value(consumer.Poll(r.ctx)) {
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
		Supervisor: r.supervisor, Handler: []string{"sh", "-c", `echo "$ALLOT_CONTAINER_ID" >> "$0"`, log},
	}
	go func() { stopped <- Run(ctx, options) }()
	return func(want string) {
		r.Helper()
		r.publish(allocate(99, "last"), &schemas.NodeChange{Header: schemas.Header{Seq: 100, Time: 1000}, Node: "n1", State: schemas.NodeDraining})
		r.await(schemas.TopicOutcomes, `"last"`)
		drain()
		must.Do(<-stopped)
		if got := strings.Join(slices.Sorted(strings.FieldsSeq(string(must.Value(os.ReadFile(log))))), " "); got != want {
			r.Errorf("ran %q, want %q", got, want)
		}
		for _, pattern := range []string{"*.json*", "slots", "supervisors/*", oldFoldersName} {
			if left := must.Value(filepath.Glob(r.state.path(pattern))); len(left) > 0 {
				r.Errorf("left %v", left)
			}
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
func sleeper(t *testing.T) (*exec.Cmd, process.Identity) {
	cmd := exec.CommandContext(t.Context(), "sleep", "100")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must.Do(cmd.Start())
	return cmd, must.Value(process.Inspect(cmd.Process.Pid)).Identity
}

// wasKilled ends a sleeper, and reports whether SIGKILL had come first.
func wasKilled(cmd *exec.Cmd) bool {
	_ = cmd.Process.Signal(syscall.SIGTERM) // It may be dead.
	return cmd.Wait().Error() == "signal: killed"
}

func TestACrashAtAnyStepNeitherRepeatsNorForgets(t *testing.T) {
	r := newRig(t)
	started, ended, saved, handed := allocate(1, "started"), allocate(2, "ended"), allocate(3, "saved"), allocate(4, "handed")
	stopped, rebooted, gone, torn := allocate(5, "stopped"), allocate(6, "rebooted"), allocate(7, "gone"), allocate(8, "torn")
	r.publish(started, ended, saved, handed, stopped, rebooted, gone, torn, &schemas.Lost{Header: schemas.Header{Seq: 9, Time: 1000}, Container: "gone", Node: "n1"})
	stoppedEntry, rebootedEntry := r.handedOver(stopped, nil), r.handedOver(rebooted, nil)
	stoppedEntry.Stopped, rebootedEntry.Handover.Worker = true, "of an earlier boot"
	r.writeLog(after(7), r.handedOver(started, &supervisor.Progress{}), r.succeeded(ended), accepted(saved), r.handedOver(handed, nil), stoppedEntry, rebootedEntry, accepted(gone))
	must.Do(r.state.log.append(group{Bookmark: after(8), Entries: []entry{accepted(torn)}}))
	must.Do(os.Truncate(r.state.log.path, int64(r.state.log.size-10)))
	r.expectRuns("handed last saved torn")
	sent := strings.Join(r.written(schemas.TopicOutcomes), "\n")
	if !strings.Contains(sent, `"ended"`) || !strings.Contains(sent, `"stopped","status":"killed"`) || strings.Contains(sent, `"gone"`) {
		t.Errorf("want outcomes for those that ended and were stopped, and none for the one that was lost, but got:\n%s", sent)
	}
}

func TestDamageBeforeTheEndOfTheLogIsRefused(t *testing.T) {
	log := stateLog{path: filepath.Join(t.TempDir(), "log")}
	must.Do(os.WriteFile(log.path, []byte("{}\n{\x00\n{}\n"), 0o600))
	if _, _, err := log.read(); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestTheLogStaysSmallAndKeepsWhatIsOpen(t *testing.T) {
	s := must.Value(openState(t.TempDir()))
	defer s.close()
	n := newNode(Options{}, slog.New(slog.DiscardHandler), s, after(1))
	large := bytes.Repeat([]byte("x"), 60_000)
	for seq := range uint64(100) {
		d := allocate(seq, "c")
		n.accept(d, large)
		must.Do(n.save())
		if seq != 3 {
			n.forget(n.containers[keyOf(d)])
		}
	}
	must.Do(n.save())
	_, entries, err := s.log.read()
	size := must.Value(os.Stat(s.log.path)).Size()
	if err != nil || len(entries) != 1 || entries["1000-3"].Decision != string(large) || size > 2*logSlack {
		t.Errorf("got %d entries in %d bytes, and %v", len(entries), size, err)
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
	r.writeLog(bookmark{Node: "n1", Prefix: "allot", Time: 999, Seq: 9000, Topic: past})
	r.expectRuns("last")
}

func TestABookmarkInAnEarlierTopicHidesNothing(t *testing.T) {
	r := newRig(t)
	r.publish(allocate(2, "first"))
	past := []consumers.Position{{Topic: schemas.TopicDecisions, Offset: 1, TopicID: "earlier"}}
	r.writeLog(bookmark{Node: "n1", Prefix: "allot", Time: 1000, Seq: 1, Topic: past})
	r.expectRuns("first last")
}

func TestAnotherNodesFolderIsRefused(t *testing.T) {
	r := newRig(t)
	r.writeLog(bookmark{Node: "n2", Prefix: "allot"})
	err := Run(r.ctx, Options{Link: r.link, Node: schemas.Heartbeat{Node: "n1"}, Folder: r.state.folder})
	if err == nil || !strings.Contains(err.Error(), `that of the node "n2"`) {
		t.Errorf("got %v", err)
	}
}

func TestAProcessThatOnlyHasTheSameIDIsSpared(t *testing.T) {
	r := newRig(t)
	same, sameLeader := sleeper(t)
	other, otherLeader := sleeper(t)
	otherLeader.Birth--
	r.writeLog(after(2), r.handedOver(allocate(1, "same"), &supervisor.Progress{Leader: sameLeader}), r.handedOver(allocate(2, "other"), &supervisor.Progress{Leader: otherLeader}))
	r.expectRuns("last")
	if sameKilled, otherKilled := wasKilled(same), wasKilled(other); !sameKilled || otherKilled {
		t.Errorf("killed is %v for the container's process, and %v for the other", sameKilled, otherKilled)
	}
}

// The files are as the first release wrote them, with no worker, reserved room or run time.
func TestAFolderOfTheFirstReleaseOpensWhole(t *testing.T) {
	r := newRig(t)
	write := func(path, text string) { must.Do(os.WriteFile(path, []byte(text), 0o600)) }
	write(r.state.path("bookmark.json"), `{"node":"n1","prefix":"allot","time":1000,"seq":4,`+
		`"topic":[{"Topic":"decisions","Partition":0,"Offset":0,"Seq":0,"RollupTime":"1970-01-01T00:00:00.000Z"}],"subject":{"created":"0001-01-01T00:00:00Z","offset":0}}`)
	folders := map[string]string{}
	for i, name := range []string{"ended", "running", "waiting", "vanished"} {
		folder := filepath.Join(r.state.folder, "allot-containers", fmt.Sprint("1000-", i+1))
		folders[name] = folder
		must.Do(os.MkdirAll(folder, 0o700))
		must.Do(syscall.Mkfifo(folder+"/orders", 0o600))
		write(folder+"/decision.json", fmt.Sprintf(`{"type":"allocate","seq":%d,"time":"1970-01-01T00:00:01.000Z","container":%q,"node":"n1"}`+"\n", i+1, name))
		r.publish(allocate(uint64(i+1), name))
	}
	write(folders["ended"]+"/outcome.json", `{"container":"ended","status":"failed","message":"exit status 3"}`)
	write(folders["running"]+"/started.json", `{"pid":0,"birth":""}`)
	cmd, leader := sleeper(t)
	write(folders["vanished"]+"/started.json", fmt.Sprintf(`{"pid":%d,"birth":"%s/%d"}`, leader.PID, must.Value(bootID()), leader.Birth))
	orders := must.Value(os.OpenFile(folders["running"]+"/orders", os.O_RDWR, 0))
	defer orders.Close()
	oldSupervisor := must.Value(lock(folders["running"]+"/lock", syscall.LOCK_EX))

	finish := r.start()
	r.await(schemas.TopicOutcomes, `"ended","status":"failed","message":"exit status 3","allocated_at":"1970-01-01T00:00:01.000Z"}`)
	r.await(schemas.TopicHeartbeats, `"ready","running":\["running"\]`)
	r.publish(&schemas.Stop{Header: schemas.Header{Seq: 5, Time: 1000}, Container: "running", Node: "n1", GraceSeconds: 7})
	if order := must.Value(bufio.NewReader(orders).ReadString('\n')); order != "7000\n" {
		t.Errorf("the old supervisor got the order %q", order)
	}
	write(folders["running"]+"/outcome.json", `{"container":"running","status":"succeeded"}`)
	must.Do(oldSupervisor.Close())
	r.await(schemas.TopicOutcomes, `"running","status":"succeeded"`)
	finish("last waiting")
	if !wasKilled(cmd) {
		t.Error("a handler outlived its supervisor")
	}
}

func TestASupervisorThatEndsAtOnceFailsAContainer(t *testing.T) {
	r := newRig(t)
	r.writeLog(after(1), accepted(allocate(1, "c")))
	ctx, drain := context.WithCancel(r.ctx)
	abort, stopped := make(chan struct{}), make(chan error)
	options := Options{Link: r.link, Node: schemas.Heartbeat{Node: "n1"}, Interval: time.Second, Folder: r.state.folder, Supervisor: []string{"false"}, Abort: abort}
	go func() { stopped <- Run(ctx, options) }()
	r.await(schemas.TopicOutcomes, `"failed","message":"two supervisors ended before they started it"`)
	close(abort)
	drain()
	must.Do(<-stopped)
}
