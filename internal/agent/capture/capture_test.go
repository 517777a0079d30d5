package capture

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// container stands for a process, with the write ends of its pipes.
type container struct {
	*Recording
	decision *schemas.Allocate
	out, err *os.File
}

func start(t *testing.T, folder *Folder, app string) container {
	c := container{decision: &schemas.Allocate{Container: app + "/r/0.0", App: app, Request: "r", Node: "n"}}
	var pipes [2]*os.File
	var err error
	pipes[0], c.out, err = os.Pipe()
	must.Do(err)
	pipes[1], c.err, err = os.Pipe()
	must.Do(err)
	t.Cleanup(func() {
		c.out.Close()
		c.err.Close()
	})
	c.Recording = folder.Record(c.decision, pipes[0], pipes[1])
	return c
}

func run(t *testing.T, folder *Folder, app, stdout string) *schemas.Allocate {
	c := start(t, folder, app)
	must.Value(c.out.WriteString(stdout))
	must.Do(c.Close())
	return c.decision
}

func newFolder(t *testing.T) *Folder { return NewFolder(filepath.Join(t.TempDir(), "output")) }

func filesIn(folder *Folder, part string) []string {
	return must.Value(filepath.Glob(filepath.Join(folder.path, part, "*")))
}

func recorded(folder *Folder) (records []*schemas.Output) {
	for _, path := range filesIn(folder, liveFolder) {
		for line := range bytes.Lines(must.Value(os.ReadFile(path))) {
			records = append(records, must.Value(schemas.DecodeOutput(line)))
		}
	}
	return records
}

// joined returns a stream's bytes, with <N> where N were skipped.
func joined(records []*schemas.Output, stream schemas.Stream) string {
	var text strings.Builder
	for _, record := range records {
		if record.Stream != stream {
			continue
		}
		if record.Skipped > 0 {
			fmt.Fprintf(&text, "<%d>", record.Skipped)
		}
		text.Write(record.Bytes())
	}
	return text.String()
}

func TestASilentContainerLeavesNothingAndItsOutcomeDoesNotWait(t *testing.T) {
	folder := newFolder(t)
	decision := run(t, folder, "a", "")
	called := false
	NewShipper(folder.path, connect.Link{}, slog.Default()).After(decision, func() { called = true })
	_, err := os.Stat(folder.path)
	if !called || !os.IsNotExist(err) {
		t.Errorf("called is %v, and the folder gives %v", called, err)
	}
}

func TestAQuietContainerTakesLittleMemory(t *testing.T) {
	inUse := func() int64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	const count = 100
	folder, before := newFolder(t), inUse()
	for i := range count {
		c := start(t, folder, fmt.Sprint(i))
		defer c.Close()
		must.Value(c.out.WriteString("started\n"))
	}
	each := (inUse() - before) / count
	if each > 32<<10 {
		t.Errorf("a container takes %d bytes", each)
	}
}

func TestAnyBytesAreKeptInPrivateFiles(t *testing.T) {
	folder := newFolder(t)
	c := start(t, folder, "../a")
	stdout := "x" + strings.Repeat("é", 40_000) + strings.Repeat("\x00", 100_000) + "\xff\xfe"
	c.Say("a note")
	must.Value(c.out.WriteString(stdout))
	must.Value(c.err.WriteString("oops"))
	must.Do(c.Close()) // The write ends are still open, as if a process had escaped.
	records := recorded(folder)
	if joined(records, schemas.Stdout) != stdout || joined(records, schemas.Stderr) != "allot: a note\noops" {
		t.Errorf("got %d bytes, and %q", len(joined(records, schemas.Stdout)), joined(records, schemas.Stderr))
	}
	for _, record := range records {
		size := len(schemas.AppendOutput(nil, record))
		if size > broker.MinRecordBytes {
			t.Errorf("a record has %d bytes", size)
		}
	}
	must.Do(filepath.Walk(folder.path, func(path string, info fs.FileInfo, err error) error {
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return err
	}))
}

func TestAFloodLosesItsMiddleAndSparesTheOtherStream(t *testing.T) {
	folder := newFolder(t)
	folder.limits.bytesPerSecond = 1
	var flood strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintln(&flood, i)
	}
	c := start(t, folder, "a")
	must.Value(c.out.WriteString(flood.String()[:3<<20]))
	must.Value(c.err.WriteString("the cause\n"))
	must.Value(c.out.WriteString(flood.String()[3<<20:]))
	must.Do(c.Close())
	records := recorded(folder)
	head, rest, _ := strings.Cut(joined(records, schemas.Stdout), "<")
	skipped, tail, _ := strings.Cut(rest, ">")
	if !strings.HasPrefix(flood.String(), head) || !strings.HasSuffix(flood.String(), "\n"+tail) {
		t.Errorf("the head begins %.20q, and the tail %.20q", head, tail)
	}
	unspent := folder.limits.burstBytes - len(head)
	if unspent < 0 || unspent > schemas.MaxOutputBytes || len(tail) < 31<<10 || len(tail) > 32<<10 || skipped != fmt.Sprint(flood.Len()-len(head)-len(tail)) {
		t.Errorf("kept %d and %d bytes of %d, and skipped %s", len(head), len(tail), flood.Len(), skipped)
	}
	if joined(records, schemas.Stderr) != "the cause\n" {
		t.Errorf("standard error is %q", joined(records, schemas.Stderr))
	}
}

func TestAStreamEarnsItsBurstBack(t *testing.T) {
	s, now := stream{limits: &limits{burstBytes: 100, bytesPerSecond: 10}, held: make([]byte, 100)}, time.Now()
	s.wrote(100, now)
	got := []time.Duration{s.wait(30, now), s.wait(30, now.Add(3*time.Second)), s.wait(110, now.Add(time.Hour))}
	if !slices.Equal(got, []time.Duration{3 * time.Second, 0, time.Second}) {
		t.Errorf("the waits are %v", got)
	}
}

func TestALongLivedContainerKeepsItsFirstFileAndItsLastTwo(t *testing.T) {
	folder := newFolder(t)
	folder.limits.fileBytes = 1
	f := files{folder: folder, name: fileName{stem: "a"}}
	defer f.close()
	for range 6 {
		must.Do(f.append([]byte("line\n")))
	}
	want := []string{folder.live(fileName{"a", 0}), folder.live(fileName{"a", 4}), folder.live(fileName{"a", 5})}
	if !slices.Equal(filesIn(folder, liveFolder), want) {
		t.Errorf("the files are %v", filesIn(folder, liveFolder))
	}
}

func TestASweepKeepsTheUnsentAndTheNewest(t *testing.T) {
	folder, now := newFolder(t), time.Now()
	folder.limits.folderBytes = 4 * leastFileBytes
	for name, hours := range map[string]time.Duration{"live/expired": 25, "live/unsent": 9, "sent/new": 1, "sent/old": 2} {
		path := filepath.Join(folder.path, name)
		must.Do(os.MkdirAll(filepath.Dir(path), 0o700))
		must.Do(os.WriteFile(path, nil, 0o600))
		must.Do(os.Chtimes(path, now, now.Add(-hours*time.Hour)))
	}
	folder.sweep(now)
	want := []string{filepath.Join(folder.path, "live/unsent"), filepath.Join(folder.path, "sent/new")}
	if !slices.Equal(filesIn(folder, "*"), want) {
		t.Errorf("the files are %v", filesIn(folder, "*"))
	}
}

func TestTheFolderIsBoundedWithNoAgent(t *testing.T) {
	folder := newFolder(t)
	folder.limits.folderBytes = 16 * leastFileBytes
	for i := range 40 {
		run(t, folder, fmt.Sprint(i), "hello\n")
		for folder.sweeping.Load() {
			runtime.Gosched()
		}
	}
	count := len(filesIn(folder, "*"))
	if count < 12 || count > 16 {
		t.Errorf("there are %d files", count)
	}
}

func TestAContainerGoesOnAfterItsFileIsSwept(t *testing.T) {
	folder := newFolder(t)
	f := files{folder: folder, name: fileName{stem: "a"}}
	defer f.close()
	must.Do(f.append([]byte("one\n")))
	folder.sweep(time.Now().Add(48 * time.Hour))
	must.Do(f.append([]byte("two\n")))
	got := string(must.Value(os.ReadFile(folder.live(fileName{"a", 1}))))
	if got != "two\n" {
		t.Errorf("the next file has %q", got)
	}
}

func TestADiskThatRefusesDoesNotHoldTheContainer(t *testing.T) {
	folder := newFolder(t)
	must.Do(os.WriteFile(folder.path, nil, 0o600))
	c := start(t, folder, "a")
	must.Value(c.out.Write(make([]byte, 1<<20)))
	err := c.Close()
	if err == nil || len(c.stdout.held) > folder.limits.tailBytes {
		t.Errorf("it holds %d bytes, and Close gives %v", len(c.stdout.held), err)
	}
}

// rig is a folder and a broker.
type rig struct {
	*testing.T
	folder *Folder
	link   connect.Link
	next   int64
	log    bytes.Buffer
}

func newRig(t *testing.T) *rig {
	link := connect.Link{Log: brokertest.DialNATS(t, brokertest.NATS(t)), Prefix: "allot", Retries: retry.NewMonitor(nil)}
	return &rig{T: t, folder: newFolder(t), link: link}
}

func (r *rig) createTopic() { must.Do(r.link.Log.EnsureTopics(r.Context(), r.link.OutputTopic(1))) }

// shipper never runs out of patience, so a test hangs if an outcome waits in vain.
func (r *rig) shipper() *Shipper {
	s := NewShipper(r.folder.path, r.link, slog.New(slog.NewTextHandler(&r.log, nil)))
	s.patience, s.refusalPause = time.Hour, time.Millisecond
	return s
}

func (r *rig) run(s *Shipper) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func await(s *Shipper, decision *schemas.Allocate) {
	sent := make(chan struct{})
	s.After(decision, func() { close(sent) })
	<-sent
}

// fetch returns the topic's next records.
func (r *rig) fetch(wait time.Duration) (records []*schemas.Output) {
	from := []broker.Position{{Partition: broker.Partition{Topic: "allot.output"}, Offset: r.next}}
	batch := must.Value(r.link.Log.Fetch(r.Context(), from, broker.FetchLimits{MaxWait: wait, MaxBytes: 4 << 20}))[0]
	must.Do(batch.Err)
	r.next = batch.Next
	for _, stored := range batch.Records {
		record := must.Value(schemas.DecodeOutput(stored.Value))
		if string(stored.Key) != record.App {
			r.Errorf("the key of %s is %q", record.App, stored.Key)
		}
		records = append(records, record)
	}
	return records
}

func (r *rig) want(wait time.Duration, stdout string) {
	r.Helper()
	got := joined(r.fetch(wait), schemas.Stdout)
	if got != stdout {
		r.Fatalf("got %.80q, want %.80q", got, stdout)
	}
}

func TestOutputArrivesAsItComesAndThroughARestart(t *testing.T) {
	r := newRig(t)
	r.createTopic()
	s := r.shipper()
	stop := r.run(s)
	c := start(t, r.folder, "a")
	must.Value(c.out.WriteString("one\n"))
	r.want(time.Minute, "one\n")
	await(s, c.decision)
	stop()

	must.Value(c.out.WriteString("two\n"))
	must.Do(c.Close())
	s = r.shipper()
	stop = r.run(s)
	await(s, c.decision)
	r.want(0, "two\n")
	stop()
	if len(filesIn(r.folder, liveFolder)) != 0 || len(filesIn(r.folder, sentFolder)) != 1 {
		t.Errorf("the files are %v", filesIn(r.folder, "*"))
	}
}

func TestAFloodGoesAfterOtherOutputAndInOrder(t *testing.T) {
	r := newRig(t)
	r.createTopic()
	r.folder.limits.fileBytes = 400 << 10
	flood := strings.Repeat("0123456789\n", 90_000)
	loud := run(t, r.folder, "a", flood)
	run(t, r.folder, "b", "hello\n")
	s := r.shipper()
	r.run(s)
	await(s, loud)
	records := r.fetch(0)
	if !slices.IsSortedFunc(records, func(a, b *schemas.Output) int { return int(a.Offset - b.Offset) }) {
		t.Error("the records are out of order")
	}
	if joined(records, schemas.Stdout) != "hello\n"+flood {
		t.Errorf("got %d records, and the first is of %s", len(records), records[0].App)
	}
}

func TestLinesThatACrashDamagedArePassedOver(t *testing.T) {
	r := newRig(t)
	r.createTopic()
	decision := run(t, r.folder, "a", "whole\n")
	path := filesIn(r.folder, liveFolder)[0]
	line := must.Value(os.ReadFile(path))
	must.Do(os.WriteFile(path, slices.Concat(make([]byte, 2*turnBytes+1), []byte("\n"), line, line[:20]), 0o600))
	s := r.shipper()
	r.run(s)
	await(s, decision)
	r.want(0, "whole\n")
}

func TestWithoutTheTopicOutcomesGoAndOutputFollowsLater(t *testing.T) {
	r := newRig(t)
	s := r.shipper()
	stop := r.run(s)
	await(s, run(t, r.folder, "a", "kept\n"))
	r.createTopic()
	r.want(time.Minute, "kept\n")
	stop()
	if strings.Count(r.log.String(), "stays on this node") != 1 {
		t.Errorf("the log is:\n%s", &r.log)
	}
}

func TestAnAgentThatLeavesOutputBehindSaysSo(t *testing.T) {
	r := newRig(t)
	s := r.shipper()
	stop := r.run(s)
	await(s, run(t, r.folder, "a", "kept\n"))
	stop()
	if !strings.Contains(r.log.String(), "some output has not been sent") {
		t.Errorf("the log is:\n%s", &r.log)
	}
}

func TestAnOutcomeWaitsOnlySoLong(t *testing.T) {
	r := newRig(t)
	decision := run(t, r.folder, "a", "never sent\n")
	s := r.shipper()
	s.patience = time.Millisecond
	await(s, decision)
	if len(recorded(r.folder)) != 1 {
		t.Error("the unsent output is gone")
	}
}
