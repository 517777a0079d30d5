package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func (c *cell) repair(dryRun bool) string {
	c.Helper()
	link := c.link
	link.Trimmer = link.Log.(broker.Trimmer)
	findings, err := engine.Repair(c.ctx, engine.Options{Link: link, Logger: slog.New(slog.DiscardHandler)}, dryRun)
	must.OK(c, err)
	return strings.Join(findings, "\n")
}

func someRequests(prefix string, count int) (events []schemas.Event) {
	for i := range count {
		events = append(events, request(fmt.Sprint(prefix, i), 1))
	}
	return events
}

func TestEachGapStopsTheEngineUntilItIsRepaired(t *testing.T) {
	const apps = 12
	const journalName, requests = "p.journal", "p.requests"
	lastApp := func(log *brokertest.Memory) int {
		return slices.IndexFunc(log.Records[journalName], func(r broker.Record) bool { return strings.Contains(string(r.Value), fmt.Sprint("app", apps-1)) })
	}
	for name, gap := range map[string]struct {
		damage       func(*brokertest.Memory)
		want         error
		says         string
		allocatedNow int // after one more request
	}{
		"input deleted unread": {damage: func(log *brokertest.Memory) {
			log.Records[requests] = append(log.Records[requests], broker.Record{Offset: apps})
			log.Start[requests] = apps + 1
		}, want: consumers.ErrDeleted, says: "offsets 12 to 12 were deleted", allocatedNow: apps + 1},
		"a new partition deleted unread": {damage: func(log *brokertest.Memory) {
			log.Partitions[requests], log.Records[requests+"/1"], log.Start[requests+"/1"] = 2, make([]broker.Record, 3), 3
		}, want: consumers.ErrDeleted, says: "p.requests/1: offsets 0 to 2", allocatedNow: apps + 1},
		"input made anew, and filled past the old offset": {damage: func(log *brokertest.Memory) { log.Remake(requests, someRequests("new", apps+3)...) },
			want: consumers.ErrMadeAnew, says: "p.requests was deleted and made anew", allocatedNow: 2*apps + 4},
		"input cut short": {damage: func(log *brokertest.Memory) { log.Records[requests] = nil },
			want: consumers.ErrPastEnd, says: "ends at 0", allocatedNow: apps + 1},
		"an empty journal": {damage: func(log *brokertest.Memory) { log.Records[journalName] = nil },
			want: replica.ErrJournalBehind, says: "seq goes on from 26", allocatedNow: apps + 1},
		"an empty journal, and expired decisions": {damage: func(log *brokertest.Memory) {
			log.Records[journalName] = nil
			log.Start["p.decisions"], log.Start["p.results"] = int64(len(log.Records["p.decisions"])), int64(len(log.Records["p.results"]))
		}, want: replica.ErrJournalBehind, says: "All state is lost", allocatedNow: apps + 1},
		"a journal whose start expired": {damage: func(log *brokertest.Memory) { log.Start[journalName] = 3 },
			want: journal.ErrCorrupt, says: "All state is lost", allocatedNow: apps + 1},
		"a truncated journal": {damage: func(log *brokertest.Memory) {
			log.Records[journalName] = log.Records[journalName][:lastApp(log)]
		},
			want: replica.ErrJournalBehind, says: "work may run twice", allocatedNow: apps + 2},
		"a corrupt round": {damage: func(log *brokertest.Memory) { log.Records[journalName][lastApp(log)].Value[40]++ },
			want: journal.ErrCorrupt, says: "wrong checksum", allocatedNow: apps + 2},
		"a foreign record": {damage: func(log *brokertest.Memory) {
			log.Records[journalName] = append(log.Records[journalName], broker.Record{Value: []byte("{}"), Offset: int64(len(log.Records[journalName]))})
		}, want: journal.ErrCorrupt, says: "did not write", allocatedNow: apps + 1},
		"more output partitions": {damage: func(log *brokertest.Memory) { log.Partitions["p.decisions"] = 2 },
			want: engine.ErrRepartitioned, says: "p.decisions had 1, and has 2", allocatedNow: apps + 1},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
				p := c.start()
				c.send(heartbeat("n1", 100))
				for i := range apps {
					elapse(10 * time.Millisecond)
					c.send(request(fmt.Sprint("app", i), 1))
				}
				elapse(time.Millisecond)
				c.catchUp()
				p.stop()
				log.Change(func() { gap.damage(log) })

				p = c.start()
				if p.endsWith(gap.want); !engine.Repairable(p.err) {
					c.Fatalf("%v does not count as repairable", p.err)
				}
				before := len(log.Records[journalName])
				if says := c.repair(true); !strings.Contains(says, gap.says) || len(log.Records[journalName]) != before {
					c.Fatalf("the dry run wrote, or says: %s", says)
				}
				if first, again := c.repair(false), c.repair(false); !strings.Contains(first, gap.says) || again != "" {
					c.Fatalf("the repair says %q, and then %q", first, again)
				}
				p = c.start()
				c.send(heartbeat("n1", 100), request("after", 1))
				elapse(11 * time.Second)
				c.catchUp()
				// The consumer would drop any whose seq had not risen.
				await[*schemas.Allocate](c, gap.allocatedNow)
				p.stop()
			})
		})
	}
}

func TestDamageBelowASnapshotCostsNothing(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		p := c.start(tiny)
		for _, event := range someRequests("app", 12) {
			c.send(event)
			elapse(10 * time.Millisecond)
		}
		p.stop()
		log.Change(func() { log.Start["p.journal"], log.Records["p.journal"][2].Value = 0, nil })
		if says := c.repair(true); says != "" {
			c.Errorf("a repair would say: %s", says)
		}
		p = c.start()
		c.send(heartbeat("n1", 100))
		await[*schemas.Allocate](c, 12)
		p.stop()
		c.audit()
	})
}

func TestInputThatExpiredBeforeTheFirstStartIsAGap(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		c.send(request("expired", 1), request("kept", 1))
		log.Change(func() { log.Start["p.requests"] = 1 })
		p := c.start()
		if p.endsWith(consumers.ErrDeleted); !strings.Contains(p.err.Error(), "retention") || !strings.Contains(p.err.Error(), "p.requests") {
			c.Errorf("the error is %q", p.err)
		}
		c.repair(false)
		c.start()
		await[*schemas.Accept](c, 1)
	})
}

// rivalled is a broker on which something else happens just before each attempt to commit.
type rivalled struct {
	*brokertest.Memory
	writes int
	before func(write int)
}

func (r *rivalled) AppendAt(ctx context.Context, to broker.Partition, expected int64, record broker.Record) (int64, error) {
	r.writes++
	r.before(r.writes)
	return r.Memory.AppendAt(ctx, to, expected, record)
}

func TestRepairOutlastsAnEngineThatKeepsRestarting(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		c.send(request("expired", 1), request("kept", 1))
		log.Change(func() { log.Start["p.requests"] = 1 })
		link, restarts := c.link, 0
		link.Log = &rivalled{Memory: log, before: func(write int) {
			if write <= 2 {
				c.start().endsWith(consumers.ErrDeleted)
				restarts++
			}
		}}
		findings, err := engine.Repair(c.ctx, engine.Options{Link: link, Logger: slog.New(slog.DiscardHandler)}, false)
		if err != nil || len(findings) != 1 || restarts != 2 {
			c.Fatalf("after %d restarts the repair says %q, %v", restarts, findings, err)
		}
		c.start()
		await[*schemas.Accept](c, 1)
	})
}

// unanswered is a broker that stores the first commit and loses its answer, while something else happens.
type unanswered struct {
	*brokertest.Memory
	writes    int
	meanwhile func()
}

func (u *unanswered) AppendAt(ctx context.Context, to broker.Partition, expected int64, record broker.Record) (int64, error) {
	u.writes++
	landed, err := u.Memory.AppendAt(ctx, to, expected, record)
	if u.writes == 1 {
		u.meanwhile()
		return 0, errors.New("timed out")
	}
	return landed, err
}

func TestRepairNamesTheLossesOfAnAttemptThatOnlySeemedToFail(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		c.send(request("expired", 1), request("kept", 1))
		log.Change(func() { log.Start["p.requests"] = 1 })
		link := c.link
		link.Log = &unanswered{Memory: log, meanwhile: func() {
			c.start()
			await[*schemas.Accept](c, 1)
		}}
		findings, err := engine.Repair(c.ctx, engine.Options{Link: link, Logger: slog.New(slog.DiscardHandler)}, false)
		if err != nil || len(findings) != 1 {
			c.Fatalf("the repair says %q, %v", findings, err)
		}
	})
}

func TestRepairLeavesAHealthyCellAlone(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		p := c.start()
		for i := range 3 {
			c.send(request(fmt.Sprint("app", i), 1))
			if says := c.repair(false); says != "" {
				c.Fatal(says)
			}
			await[*schemas.Accept](c, i+1)
		}
		p.stop() // it would have ended if it had been fenced
	})
}

func TestPartitionsThatAreAddedWhileRunning(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		p := c.start()
		elapse(time.Second)
		log.Change(func() { log.Partitions["p.requests"] = 4 })
		for i := range 20 {
			c.send(request(fmt.Sprint("app", i), 1))
		}
		await[*schemas.Accept](c, 20)
		log.Change(func() { log.Partitions["p.metrics"], log.Partitions["p.rejects"] = 4, 4 })
		elapse(time.Minute)
		p.stop()
		p = c.start()
		elapse(time.Minute)
		if says := c.repair(true); !p.Leading() || says != "" {
			c.Fatalf("partitions of topics that have no seq stopped the engine, or need a repair: %s", says)
		}
		log.Change(func() { log.Partitions["p.results"] = 4 })
		c.send(request("one", 1), request("two", 1), request("three", 1))
		p.endsWith(engine.ErrRepartitioned)
		if len(log.Records["p.results"]) != 23 {
			c.Error("a result went to a new partition")
		}
	})
}
