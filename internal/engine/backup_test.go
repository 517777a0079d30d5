package engine_test

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/statefile"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func (c *cell) options() engine.Options {
	return engine.Options{Link: c.link, Shards: 1, Logger: slog.New(slog.DiscardHandler), Sizes: replica.Sizes{PieceBytes: 200}}
}

// save returns the state as a file gives it back.
func (c *cell) save(final bool) *engine.Saved {
	c.Helper()
	saved, err := engine.Save(c.ctx, c.options(), final)
	must.OK(c, err)
	path := filepath.Join(c.TempDir(), "state")
	must.OK(c, statefile.Write(path, &saved.State))
	read, err := statefile.Read(path)
	must.OK(c, err)
	saved.State = *read
	return saved
}

func (c *cell) restoreThrough(link connect.Link, state *statefile.State) error {
	backup, err := engine.OpenBackup(c.options(), state)
	if err != nil {
		return err
	}
	defer backup.Close()
	_, err = backup.Restore(c.ctx, link, !state.Final)
	return err
}

func (c *cell) restoredElsewhere(saved *engine.Saved) *cell {
	c.Helper()
	next := newCell(c.T, brokertest.NewMemory(), time.Hour)
	must.OK(c, next.restoreThrough(next.link, &saved.State))
	return next
}

// told lists the decisions that have been read, in order of seq.
func (c *cell) told() (lines []string) {
	c.catchUp()
	decisions := seen[schemas.Decision](c)
	slices.SortFunc(decisions, func(a, b schemas.Decision) int { return int(a.Head().Seq) - int(b.Head().Seq) })
	for _, decision := range decisions {
		switch d := decision.(type) {
		case *schemas.Accept:
			lines = append(lines, fmt.Sprint("accept ", d.App))
		case *schemas.Allocate:
			lines = append(lines, "allocate "+d.Container)
		case *schemas.Stop:
			lines = append(lines, "stop "+d.Container)
		case *schemas.Lost:
			lines = append(lines, "lost "+d.Container)
		case *schemas.End:
			lines = append(lines, "end "+d.Container)
		}
	}
	return lines
}

func (c *cell) wantTold(want ...string) {
	c.Helper()
	if got := c.told(); !slices.Equal(got, want) {
		c.Fatalf("got  %q\nwant %q", got, want)
	}
}

func (c *cell) wantError(err, want error) {
	c.Helper()
	if !errors.Is(err, want) {
		c.Fatalf("got %v, want %v", err, want)
	}
}

// withTeam returns a configuration that has the source team.
func withTeam() *schemas.Config {
	return must.Value(schemas.DecodeConfig([]byte(`{"root":{"create_queues":true},"sources":{"team":{"queues":["root"],"users":["*"]}}}`)))
}

func TestAFinalSaveTakesAlongAllThatWasNotYetRead(t *testing.T) {
	inVirtualTime(t, func(old *cell, _ *brokertest.Memory) {
		config := schemas.DefaultConfig()
		p := old.start(withFile("first", config))
		old.send(heartbeat("gone", 1), request("lost", 1))
		await[*schemas.Allocate](old, 1)
		old.send(&schemas.Heartbeat{Node: "gone", State: schemas.NodeDown, Capacity: schemas.Resources{schemas.VCores: 1}})
		await[*schemas.Lost](old, 1)
		old.send(heartbeat("n1", 9))
		await[*schemas.Allocate](old, 2)
		old.send(request("over", 1), request("stopped", 1))
		await[*schemas.Allocate](old, 4)
		old.send(&schemas.Outcome{Container: "over/r/0.0", Status: schemas.StatusSucceeded}, &schemas.Cancel{App: "stopped", ID: "r"})
		elapse(2 * time.Second)
		p.inject(func(write bool, topic schemas.Topic, send func() error) error {
			if write && topic != schemas.TopicJournal {
				return errors.New("no answer")
			}
			return send()
		})
		old.send(request("unpublished", 1))
		elapse(time.Second)
		p.kill()

		old.send(&schemas.Outcome{Container: "lost/r/0.1", Status: schemas.StatusSucceeded}, request("unread", 1), &schemas.Configure{Config: withTeam()})
		must.OK(old, old.link.Log.EnsureTopics(old.ctx, broker.Topic{Name: "p.requests.team", Partitions: 1}))
		old.sendRaw("requests.team", `{"type":"request","app":"tenant","id":"r","user":"bo","resources":{"vcores":1},"not_before":"2100-01-01T00:00:00Z"}`)
		old.sendRaw(schemas.TopicRequests, strings.Repeat("x", 990_000))
		saved := old.save(true)
		if len(saved.Notes) != 1 || !strings.Contains(saved.Notes[0], "p.outcomes/0@2") {
			t.Errorf("the notes do not say where later events begin: %q", saved.Notes)
		}

		next := old.restoredElsewhere(saved)
		next.start(withFile("first", config))
		elapse(time.Second)
		next.wantTold(
			"accept lost", "lost lost/r/0.0", "allocate lost/r/0.1", "accept stopped", "allocate stopped/r/0.0", "stop stopped/r/0.0",
			"accept unpublished", "allocate unpublished/r/0.0",
			"end lost/r/0.1", "accept unread", "allocate unread/r/0.0", "accept tenant",
		)
		if end := seen[*schemas.End](next)[0]; end.Seq > saved.Seq+2 || len(next.invalids()) != 1 {
			t.Errorf("seq %d follows %d, and %d events are invalid", end.Seq, saved.Seq, len(next.invalids()))
		}
	})
}

// Heartbeats and configurations may be longer than other events.
func TestAFinalSaveTakesLongEventsAlongWhole(t *testing.T) {
	inVirtualTime(t, func(old *cell, _ *brokertest.Memory) {
		p := old.start()
		elapse(time.Second)
		p.stop()
		for topic, event := range map[schemas.Topic]schemas.Event{schemas.TopicAdmin: &schemas.Configure{Config: withTeam()}, schemas.TopicHeartbeats: heartbeat("n1", 9)} {
			value, err := schemas.AppendEvent(nil, event)
			must.OK(old, err)
			old.sendRaw(topic, "{"+strings.Repeat(" ", 900_000)+string(value[1:]))
		}
		must.OK(old, old.link.Log.EnsureTopics(old.ctx, broker.Topic{Name: "p.requests.team", Partitions: 1}))
		old.sendRaw("requests.team", `{"type":"request","app":"a","id":"r","user":"bo","resources":{"vcores":1}}`)

		next := old.restoredElsewhere(old.save(true))
		next.start()
		elapse(3 * time.Second)
		next.wantTold("accept a", "allocate a/r/0.0@team")
	})
}

func TestAFinalSaveStopsEveryProcessAndCanBeRepeated(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		election := &memoryElection{}
		elected := func(o *engine.Options) { o.Link.Elector = election }
		leader := c.start(elected)
		c.send(heartbeat("n1", 9), request("a", 1))
		await[*schemas.Allocate](c, 1)
		standby := c.start(elected)
		elapse(time.Second)

		first := c.save(true)
		c.send(request("late", 1))
		leader.endsWith(journal.ErrSealed)
		standby.endsWith(journal.ErrSealed)
		c.start().endsWith(journal.ErrSealed)
		_, err := engine.Repair(c.ctx, c.options(), false)
		c.wantError(err, journal.ErrSealed)
		_, err = engine.Save(c.ctx, c.options(), false)
		if err == nil || !strings.Contains(err.Error(), "--final") {
			t.Errorf("a save that leaves the unread events out: %v", err)
		}
		c.wantTold("accept a", "allocate a/r/0.0")

		second := c.save(true)
		if first.Seq != second.Seq || len(first.Unread) != 0 || len(second.Unread) != 1 {
			t.Errorf("seq %d with %d inputs, and then %d with %d", first.Seq, len(first.Unread), second.Seq, len(second.Unread))
		}
	})
}

func TestAnOlderBackupUsesNoSeqOrAttemptAgain(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		c.send(request("a", 1))
		elapse(2 * time.Second)
		saved := c.save(false)
		var last schemas.Allocate
		for range 3 {
			// The first of these clusters is the one that was saved, and has run on.
			c.send(heartbeat("n1", 9))
			allocate := await[*schemas.Allocate](c, 1)[0]
			if last.Seq > 0 && (allocate.Seq <= last.Seq || allocate.Attempt <= last.Attempt) {
				c.Fatalf("%s at seq %d follows %s at seq %d", allocate.Container, allocate.Seq, last.Container, last.Seq)
			}
			last = *allocate
			c.send(request("new", 1), &schemas.Outcome{Container: last.Container, Status: schemas.StatusSucceeded})
			await[*schemas.Done](c, 1)
			if fresh := await[*schemas.Allocate](c, 2)[1]; fresh.Attempt != 0 {
				c.Fatalf("a new request begins with %s", fresh.Container)
			}
			p.stop()
			elapse(time.Minute)
			c = c.restoredElsewhere(saved)
			p = c.start()
		}
	})
}

func TestASaveStartsAgainWhenTrimmingOvertakesIt(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start(func(o *engine.Options) {
			o.Sizes = replica.Sizes{SnapshotAge: time.Second, TrimDelay: time.Millisecond}
		})
		c.send(heartbeat("n1", 9))
		for _, final := range []bool{false, true} {
			// The leader decides and trims just before the save's first read of the journal, or just before its seal.
			slow := &faultyLog{Log: c.link.Log}
			slow.inject(func(write bool, topic schemas.Topic, send func() error) error {
				if topic == schemas.TopicJournal && write == final {
					slow.heal()
					for i := range 3 {
						c.send(request(fmt.Sprint(final, i), 1))
						elapse(2 * time.Second)
					}
				}
				return send()
			})
			options := c.options()
			options.Link.Log = slow
			saved, err := engine.Save(c.ctx, options, final)
			must.OK(c, err)
			c.catchUp()
			if decided := len(seen[schemas.Decision](c)); saved.Seq != uint64(decided) || saved.Journal.Snapshot == nil {
				c.Fatalf("final %v: saved up to seq %d of %d", final, saved.Seq, decided)
			}
			c.restoredElsewhere(saved)
		}
		p.endsWith(journal.ErrSealed)
	})
}

func TestARestoreThatIsCutOffAnywhereLeadsNobodyAndCanBeRepeated(t *testing.T) {
	inVirtualTime(t, func(old *cell, _ *brokertest.Memory) {
		p := old.start()
		old.send(heartbeat("n1", 9), request("a", 1))
		elapse(2 * time.Second)
		other := old.save(false)
		p.stop()
		old.send(request("b", 1), request("b", 1), &schemas.Outcome{Container: "a/r/0.0", Status: schemas.StatusSucceeded})
		saved := old.save(true)

		for writes := int32(1); ; writes++ {
			next := newCell(old.T, brokertest.NewMemory(), time.Hour)
			next.send(request("early", 1))
			var sent atomic.Int32
			dying := &faultyLog{Log: next.link.Log}
			dying.inject(func(write bool, _ schemas.Topic, send func() error) error {
				if write && sent.Add(1) > writes {
					return errKilled
				}
				return send()
			})
			link := next.link
			link.Log = dying
			err := next.restoreThrough(link, &saved.State)
			if err == nil {
				if writes < 6 {
					old.Fatalf("a restore took only %d writes", writes)
				}
				return
			}
			next.start().endsWith(journal.ErrUnrestored)
			_, err = engine.Repair(next.ctx, next.options(), false)
			next.wantError(err, journal.ErrUnrestored)
			next.wantError(next.restoreThrough(next.link, &other.State), journal.ErrOtherRestore)

			must.OK(next, next.restoreThrough(next.link, &saved.State))
			p := next.start()
			elapse(time.Second)
			p.stop()
			next.wantTold("accept a", "allocate a/r/0.0", "end a/r/0.0", "accept early", "accept b", "accept b", "allocate early/r/0.0", "allocate b/r/0.0")
		}
	})
}

func TestARestoreWritesNothingWhereAClusterHasRun(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		p := c.start()
		c.send(request("a", 1))
		elapse(time.Second)
		saved := c.save(false)
		p.stop()
		readOnly := &faultyLog{Log: log}
		readOnly.inject(func(write bool, topic schemas.Topic, send func() error) error {
			if write {
				t.Errorf("it wrote to %s", topic)
			}
			return send()
		})
		link := c.link
		link.Log = readOnly
		c.wantError(c.restoreThrough(link, &saved.State), journal.ErrUsed)
		c.save(true)
		c.wantError(c.restoreThrough(link, &saved.State), journal.ErrUsed)
		log.Change(func() { log.Remake("p.journal") })
		if err := c.restoreThrough(link, &saved.State); err == nil || !strings.Contains(err.Error(), "a cluster has run here") {
			t.Errorf("beside old results: %v", err)
		}

		saved.Journal.Rounds[0].Effects = []byte{0xfe, 0x7f}
		c.wantError(c.restoreThrough(link, &saved.State), statefile.ErrNewer)
	})
}

// A finish that overtook its request would have that refused.
func TestUnreadEventsKeepTheirOrderAndTracesOnAnotherBroker(t *testing.T) {
	onBothBrokers(t, func(old *cell) {
		const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		p := old.start()
		old.send(heartbeat("n1", 9))
		await[*schemas.NodeChange](old, 1)
		p.stop()
		ranges, err := old.link.Offsets(old.ctx, schemas.TopicRequests)
		must.OK(old, err)
		for i, value := range []string{`{"type":"request","app":"a","id":"r","user":"ana","resources":{"vcores":1}}`, `{"type":"finish","app":"a"}`} {
			to := broker.Partition{Topic: "p.requests", Index: (1 - i) % len(ranges)}
			_, err := old.link.Log.Append(old.ctx, to, []broker.Record{{Key: fmt.Append(nil, i), Value: []byte(value), Traceparent: trace}})
			must.OK(old, err)
		}
		saved := old.save(true)
		_, err = old.link.Log.Append(old.ctx, broker.Partition{Topic: "p.outcomes"}, []broker.Record{{Value: []byte("late")}})
		if closed := errors.Is(err, broker.ErrRefused); closed == (len(saved.Notes) > 0) || closed != (len(ranges) == 1) {
			old.Errorf("a late event gets %v, and the notes are %q", err, saved.Notes)
		}

		next := newCell(old.T, brokertest.DialKafka(old.T, brokertest.FakeKafka(old.T)), time.Minute)
		must.OK(next, next.restoreThrough(next.link, &saved.State))
		next.start()
		if meta := await[*schemas.Allocate](next, 1)[0].Meta; meta[schemas.MetaTraceparent] != trace {
			old.Errorf("the allocate has %v", meta)
		}
	})
}

// One fetch does not hold all of the backlog, and the rest of it must not wait behind the other partitions.
func TestNoEventOnTheNewBrokerOvertakesTheUnreadOnes(t *testing.T) {
	inVirtualTime(t, func(old *cell, _ *brokertest.Memory) {
		p := old.start()
		elapse(time.Second)
		p.stop()
		for range 200 {
			old.sendRaw(schemas.TopicRequests, strings.Repeat("x", 60_000))
		}
		old.send(request("a", 1))
		saved := old.save(true)

		log := brokertest.NewMemory()
		log.Partitions["p.requests"] = 2
		next := newCell(old.T, log, time.Hour)
		must.OK(next, next.restoreThrough(next.link, &saved.State))
		finish := broker.Record{Value: []byte(`{"type":"finish","app":"a"}`)}
		_, err := log.Append(next.ctx, broker.Partition{Topic: "p.requests", Index: 1}, []broker.Record{finish})
		must.OK(next, err)
		next.start()
		elapse(time.Second)
		next.wantTold("accept a")
		if answers := seen[*schemas.Answer](next); len(answers) != 1 || answers[0].Result != schemas.AnswerApplied {
			t.Errorf("the finish got %+v", answers)
		}
	})
}

func TestASourceGetsOnTheNewBrokerWhatWasNotYetCopiedToIt(t *testing.T) {
	inVirtualTime(t, func(old *cell, _ *brokertest.Memory) {
		p := old.start(withFile("first", withTeam()))
		submit := func(app string) {
			elapse(3 * time.Second)
			old.sendRaw("requests.team", `{"type":"cancel","app":"`+app+`","id":"r"}`)
			old.sendRaw("requests.team", app)
			old.send(request("shared-"+app, 1))
			elapse(30 * time.Second)
		}
		submit("copied")
		p.inject(func(write bool, topic schemas.Topic, send func() error) error {
			if write && strings.HasSuffix(string(topic), "team") {
				return errors.New("no answer")
			}
			return send()
		})
		submit("owed")

		next := old.restoredElsewhere(old.save(true))
		next.start()
		elapse(3 * time.Second)
		for _, topic := range []schemas.Topic{"results.team", "rejects.team"} {
			records := next.stored(topic)
			if len(records) != 1 || !strings.Contains(string(records[0].Value), `"owed"`) {
				old.Errorf("%s has %d records, and not just the one that was owed", topic, len(records))
			}
		}
	})
}

// Files like this are on users' disks. If this fails, change the code and not the file.
func TestTheGoldenStateIsRestored(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		state, err := statefile.Read("testdata/states/1.state")
		must.OK(c, err)
		if state.Journal.Snapshot == nil || len(state.Journal.Rounds) == 0 {
			c.Fatal("it must hold a snapshot and rounds")
		}
		must.OK(c, c.restoreThrough(c.link, state))
		c.start()
		elapse(time.Second)
		c.wantTold("accept runs", "allocate runs/r/0.0", "accept waits", "end runs/r/0.0", "accept unread", "allocate waits/r/0.0", "allocate unread/r/0.0")
		allocates := seen[*schemas.Allocate](c)
		if string(allocates[1].Payload) != `{"secret":1}` || string(state.Unread[1].Events[0].Traceparent) != "trace" || len(c.invalids()) != 1 {
			c.Errorf("got %+v, %+v and %v", allocates[1], state.Unread, c.invalids())
		}
	})
}
