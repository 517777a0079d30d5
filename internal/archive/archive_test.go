package archive

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/archive/feed"
	"example.com/allot/internal/archive/store"
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// cluster stands in for allot: it publishes, and owns the clock.
type cluster struct {
	*testing.T
	options connect.Options
	link    connect.Link
	file    string
	seq     uint64
	now     time.Time
}

func newCluster(t *testing.T, options connect.Options) *cluster {
	c := &cluster{T: t, options: options, link: brokertest.Dial(t, options), file: filepath.Join(t.TempDir(), "history.db"), now: time.Now()}
	c.makeTopics()
	return c
}

func onBothBrokers(t *testing.T, test func(*cluster)) {
	t.Parallel()
	t.Run("nats", func(t *testing.T) { test(onNATS(t)) })
	t.Run("kafka", func(t *testing.T) { test(newCluster(t, connect.Options{Kafka: []string{brokertest.FakeKafka(t)}})) })
}

func onNATS(t *testing.T) *cluster { return newCluster(t, connect.Options{NATS: brokertest.NATS(t)}) }

func (c *cluster) makeTopics() {
	for _, topic := range []schemas.Topic{schemas.TopicDecisions, schemas.TopicResults, schemas.TopicJournal} {
		must.OK(c.T, c.link.Log.EnsureTopics(c.Context(), broker.Topic{Name: c.link.Name(topic), Partitions: 1}))
	}
}

// job returns the accept, allocate, end and done of an app, a second apart.
func (c *cluster) job(app string) []schemas.Decision {
	records := []schemas.Decision{
		&schemas.Accept{App: app, Request: "r", User: "ana", Queue: "root.q", Count: 1, NewApp: true},
		&schemas.Allocate{Container: app + "/r/0.0", App: app, Request: "r", User: "ana", Queue: "root.q", Node: "n1"},
		&schemas.End{Container: app + "/r/0.0", App: app, Request: "r", Node: "n1", Status: "succeeded", HeldMS: 1000, Kind: "task"},
		&schemas.Done{App: app, Request: "r", Succeeded: 1},
	}
	for _, d := range records {
		c.seq, c.now = c.seq+1, c.now.Add(time.Second)
		*d.Head() = schemas.Header{Seq: c.seq, Time: schemas.Time(c.now.UnixMilli())}
	}
	return records
}

func (c *cluster) publish(records ...schemas.Decision) {
	for _, d := range records {
		topic, _ := schemas.RouteDecision(d)
		c.append(topic, string(schemas.AppendDecision(nil, d)))
	}
}

func (c *cluster) append(topic schemas.Topic, value string) {
	_, err := c.link.Log.Append(c.Context(), broker.Partition{Topic: c.link.Name(topic)}, []broker.Record{{Value: []byte(value)}})
	must.OK(c.T, err)
}

// follow returns a follower that the test moves step by step.
func (c *cluster) follow() *follower {
	f := &follower{Archive: New(c.options, Options{File: c.file})}
	f.now = func() time.Time { return c.now }
	c.Cleanup(f.close)
	return f
}

func (c *cluster) step(f *follower) {
	err := f.step(c.Context())
	if err != nil {
		f.recoverFrom(err)
	}
}

func (c *cluster) apps(f *follower) string {
	var found []string
	err := f.Read(c.Context(), func(v *store.View) error {
		page, err := v.Apps(store.AppQuery{Paging: store.Paging{Limit: 10}})
		for _, a := range page.Items {
			containers, failure := v.Containers(store.ContainerQuery{AppID: a.ID, Paging: store.Paging{Limit: 10}})
			found, err = append(found, fmt.Sprint(a.Name, " ", a.State, " ", len(containers.Items))), errors.Join(err, failure)
		}
		if v.Status().CompleteFrom != 0 {
			found = append(found, "incomplete")
		}
		return err
	})
	if err != nil {
		return err.Error()
	}
	return strings.Join(found, ", ")
}

// expect steps until history has caught up, with time going by, and then compares it.
func (c *cluster) expect(f *follower, want string) {
	c.Helper()
	for range 20 {
		c.now = c.now.Add(11 * time.Second)
		c.step(f)
		status, _ := f.Status()
		if status.LagMS == 0 && status.Problem == "" {
			break
		}
	}
	got := c.apps(f)
	if got != want {
		c.Errorf("history has %q, want %q", got, want)
	}
}

func TestEachRecordIsTakenOnceThroughRestartsAndRepeats(t *testing.T) {
	onBothBrokers(t, func(c *cluster) {
		a, f := c.job("a"), c.follow()
		c.publish(a[:3]...)
		c.expect(f, "a waiting 1")
		f.close()
		c.publish(a...)
		c.append(schemas.TopicResults, "not a record")
		c.publish(a...)
		c.expect(c.follow(), "a succeeded 1")
	})
}

func TestABatchThatIsNotCommittedIsReadAgain(t *testing.T) {
	t.Parallel()
	c := onNATS(t)
	c.publish(c.job("a")...)
	f := c.follow()
	must.OK(t, f.prepare(t.Context()))
	must.OK(t, f.file.store.Close())
	c.step(f)
	status, _ := f.Status()
	if status.Problem == "" || status.LagRecords != 4 {
		t.Errorf("the status is %+v", status)
	}
	f.close()
	c.expect(c.follow(), "a succeeded 1")
}

func TestAMissingSeqIsWaitedForButNotForEver(t *testing.T) {
	t.Parallel()
	c := onNATS(t)
	a, f := c.job("a"), c.follow()
	c.publish(a[0], a[2], a[3])
	c.step(f)
	status, _ := f.Status()
	if c.apps(f) != "a waiting 0" || status.LagRecords != 2 || status.LagMS != 3000 {
		t.Errorf("history has %q, and says %+v", c.apps(f), status)
	}
	c.expect(f, "a succeeded 1")
	c.publish(a[1])
	c.expect(f, "a succeeded 1")
}

func TestARecordOfAnUnknownTypeHoldsNothingUp(t *testing.T) {
	t.Parallel()
	c := onNATS(t)
	c.seq = 1
	c.append(schemas.TopicResults, fmt.Sprintf(`{"type":"later","seq":1,"time":%d}`, c.now.UnixMilli()))
	c.publish(c.job("a")...)
	f := c.follow()
	c.step(f)
	if c.apps(f) != "a succeeded 1" {
		t.Errorf("history has %q", c.apps(f))
	}
}

func TestWorkWhoseEndWasTrimmedIsUnknown(t *testing.T) {
	onBothBrokers(t, func(c *cluster) {
		a, f := c.job("a"), c.follow()
		c.publish(a[:2]...)
		c.expect(f, "a running 1")
		c.publish(a[2:]...)
		c.publish(c.job("b")...)
		results := broker.Partition{Topic: c.link.Name(schemas.TopicResults)}
		must.OK(c.T, c.link.Trimmer.Trim(c.Context(), broker.Position{Partition: results, Offset: 3}))
		c.expect(f, "a unknown 1, b succeeded 1, incomplete")
	})
}

func TestTopicsMadeAnewAreReadFromTheirStart(t *testing.T) {
	onBothBrokers(t, func(c *cluster) {
		f := c.follow()
		c.publish(c.job("a")[:2]...)
		c.expect(f, "a running 1")
		deleter := c.link.Log.(broker.Deleter)
		must.OK(c.T, deleter.DeleteTopics(c.Context(), c.link.Name(schemas.TopicDecisions), c.link.Name(schemas.TopicResults)))
		c.makeTopics()
		c.seq = 0
		c.publish(c.job("b")...)
		c.expect(f, "a unknown 1, b succeeded 1, incomplete")
	})
}

func TestALostOrDamagedFileIsRebuilt(t *testing.T) {
	t.Parallel()
	c := onNATS(t)
	f := c.follow()
	c.publish(c.job("a")...)
	c.expect(f, "a succeeded 1")
	must.OK(t, os.Remove(c.file))
	c.expect(f, "a succeeded 1")

	// The header is read at the start, and the second page, which has apps, only by a query.
	for _, offset := range []int64{0, 2 * 4096} {
		f.close()
		file, err := os.OpenFile(c.file, os.O_WRONLY, 0)
		must.OK(t, err)
		_, err = file.WriteAt([]byte(strings.Repeat("x", 4096)), offset)
		must.OK(t, errors.Join(err, file.Close()))
		f = c.follow()
		c.step(f)
		c.apps(f)
		c.expect(f, "a succeeded 1")
		must.OK(t, os.Remove(c.file+".damaged"))
	}
}

func TestHistoryPausesBeforeItFillsADisk(t *testing.T) {
	t.Parallel()
	c := onNATS(t)
	f := c.follow()
	f.diskSpace = func(string) (uint64, uint64, error) { return 200 << 20, 1 << 40, nil }
	c.publish(c.job("a")...)
	c.step(f)
	status, _ := f.Status()
	if c.apps(f) != "" || !strings.Contains(status.Problem, "256 MiB free") {
		t.Errorf("history has %q, and says %+v", c.apps(f), status)
	}
	f.diskSpace = statDisk
	c.expect(f, "a succeeded 1")
}

func TestEachProcessAndClusterGetsItsOwnFile(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	one, other := onNATS(t), onNATS(t)
	one.file, other.file = "", ""
	var paths []string
	for _, c := range []*cluster{one, one, other} {
		f := c.follow()
		must.OK(t, f.prepare(t.Context()))
		paths = append(paths, f.file.path)
	}
	if paths[1] != strings.TrimSuffix(paths[0], ".db")+"-2.db" || strings.HasPrefix(paths[2], strings.TrimSuffix(paths[0], ".db")) {
		t.Errorf("the files are %q", paths)
	}
	one.file = paths[0]
	err := one.follow().prepare(t.Context())
	if !errors.Is(err, errInUse) {
		t.Errorf("a file that is in use gives: %v", err)
	}
}

// onWrite calls a function for each line of a log.
type onWrite func()

func (f onWrite) Write(line []byte) (int, error) {
	f()
	return len(line), nil
}

func TestRunOutlastsAFolderThatCannotBeMade(t *testing.T) {
	t.Parallel()
	c := onNATS(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.options.Logger = slog.New(slog.NewTextHandler(onWrite(cancel), nil))
	a := New(c.options, Options{File: filepath.Join(os.DevNull, "history.db")})
	a.Run(ctx)
	err := a.Read(t.Context(), nil)
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "--history-file") {
		t.Errorf("reading gives: %v", err)
	}
}

func TestABatchOfLargeDecisionsIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, connect.Options{Kafka: []string{brokertest.FakeKafka(t)}})
	const records, each = 40, 900 << 10
	payload := []byte(`"` + strings.Repeat("x", each) + `"`)
	for seq := range uint64(records) {
		c.publish(&schemas.Allocate{Header: schemas.Header{Seq: seq + 1, Time: 1}, Payload: payload})
	}
	source, err := feed.Open(t.Context(), c.link, feed.Place{}, time.Now)
	must.OK(t, err)
	items, err := source.Next(t.Context(), 1000)
	if err != nil || len(items) == 0 || len(items)*each > 20<<20 {
		t.Errorf("a batch has %d of %d such decisions, %v", len(items), records, err)
	}
}

func TestAReaderThatCatchesUpSeesWhatHasJustBeenPublished(t *testing.T) {
	onBothBrokers(t, func(c *cluster) {
		f := c.follow()
		c.publish(c.job("first")...)
		c.expect(f, "first succeeded 1")
		c.publish(c.job("second")...)
		end, err := feed.End(c.Context(), c.link)
		must.OK(c.T, err)
		if f.current().place.Reaches(end) {
			c.Error("history claims to have what it has not read")
		}
		seen := make(chan string)
		go func() {
			f.CatchUp(c.Context())
			seen <- c.apps(f)
		}()
		for !f.current().place.Reaches(end) {
			c.step(f)
		}
		if got := <-seen; !strings.Contains(got, "second succeeded") {
			c.Errorf("it sees %q", got)
		}
	})
}
