package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/schemas"
)

func TestACleanRestartCarriesOnAndRepeatsNothing(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		c.send(heartbeat("n1", 2), request("a", 3)) // before allot has ever run
		first := c.start()
		running := await[*schemas.Allocate](c, 2)
		first.stop()

		c.send(successes(running)...)
		second := c.start()
		c.send(successes(await[*schemas.Allocate](c, 3)[2:])...)
		if done := await[*schemas.Done](c, 1)[0]; done.Succeeded != 3 {
			c.Errorf("got %+v, want 3 succeeded", done)
		}
		second.stop()
		if repeats := c.audit(); repeats != 0 {
			c.Errorf("%d decisions were repeated", repeats)
		}
		await[*schemas.Accept](c, 1)
	})
}

func TestRefusalsAreShownByTheLeaderAndByItsSuccessor(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		c.sendRaw(schemas.TopicRequests, `{"type":"request","app":"b","id":"r"}`)
		for _, counted := range []float64{1, 0} {
			p := c.start()
			elapse(time.Second)
			p.stop()
			if got := testutil.ToFloat64(p.metrics.Rejected); got != counted {
				c.Errorf("%v rejects were counted, want %v", got, counted)
			}
			if got := p.metrics.Refusals.Latest(); len(got) != 2 || got[0].App != "b" || got[1].Source != "p.requests/0@0" {
				c.Errorf("got %+v", got)
			}
		}
	})
}

func TestBadEventsGoToRejectsAndTheStreamGoesOn(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		bad := []string{`not JSON`, `{"type":"drain","node":"n1"}`, `{"type":"request","app":"b","id":"r","user":"ana","resources":{"vcores":-1}}`, ``}
		p := c.start()
		for _, value := range bad {
			c.sendRaw(schemas.TopicRequests, value)
		}
		c.sendRaw(schemas.TopicRequests, `{"type":"request","app":"a","id":"r","user":"ana","resources":{"vcores":1}}`)
		c.send(heartbeat("n1", 1))
		await[*schemas.Allocate](c, 1)
		p.stop()
		c.audit()
		if reject := await[*schemas.Reject](c, 1)[0]; reject.App != "b" {
			c.Errorf("rejected %+v", reject)
		}
		if len(c.invalids()) != len(bad) {
			c.Fatalf("got %+v", c.invalids())
		}
		for i, invalid := range c.invalids() {
			if source := fmt.Sprintf("%s.requests/0@%d", c.link.Prefix, i); invalid.Raw != bad[i] || invalid.Source != source || invalid.Error == "" {
				c.Errorf("got %+v, want %q from %s", invalid, bad[i], source)
			}
		}
	})
}

// Each case kills allot at another step of the round that takes a request and a bad event.
func TestAKilledEngineLosesAndChangesNothing(t *testing.T) {
	for name, step := range map[string]struct {
		topic schemas.Topic
		lands bool
	}{
		"before the commit":           {schemas.TopicJournal, false},
		"after the commit":            {schemas.TopicJournal, true},
		"before publishing decisions": {schemas.TopicDecisions, false},
		"after publishing decisions":  {schemas.TopicDecisions, true},
		"before publishing rejects":   {schemas.TopicRejects, false},
	} {
		t.Run(name, func(t *testing.T) {
			onBothBrokers(t, func(c *cell) {
				first := c.start()
				c.send(heartbeat("n1", 2), heartbeat("n2", 2), heartbeat("n3", 2))
				await[*schemas.NodeChange](c, 3)
				first.inject(func(write bool, topic schemas.Topic, send func() error) error {
					if !write || topic != step.topic {
						return send()
					}
					if step.lands {
						_ = send()
					}
					return errKilled
				})
				c.send(request("a", 8), &schemas.Finish{})
				first.endsWith(errKilled)

				second := c.start()
				c.send(successes(await[*schemas.Allocate](c, 6))...)
				await[*schemas.Allocate](c, 8)
				for len(c.invalids()) == 0 || len(seen[*schemas.End](c)) < 6 {
					c.poll()
				}
				second.stop()
				if repeats := c.audit(); step.topic == schemas.TopicDecisions && step.lands && repeats == 0 {
					c.Error("nothing was published again")
				}
				await[*schemas.Accept](c, 1)
				if distinct := slices.Compact(c.invalids()); len(distinct) != 1 {
					c.Errorf("got %+v, want one invalid record", distinct)
				}
			})
		})
	}
}

func TestAppendsThatTimeOutAfterLandingChangeNothing(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		p := c.start()
		var journalWrites, otherWrites atomic.Int64
		p.inject(func(write bool, topic schemas.Topic, send func() error) error {
			err, writes := send(), &otherWrites
			if topic == schemas.TopicJournal {
				writes = &journalWrites
			}
			if write && writes.Add(1)%2 == 1 {
				return errTimeout
			}
			return err
		})
		c.send(heartbeat("n1", 4), request("a", 4))
		c.send(successes(await[*schemas.Allocate](c, 4))...)
		await[*schemas.Done](c, 1)
		p.stop()

		next := c.start()
		c.send(request("b", 1))
		await[*schemas.Allocate](c, 5)
		next.stop()
		if c.audit() == 0 {
			c.Error("no timeout led to a repeat")
		}
	})
}

func TestWithNoElectionARivalsClaimStopsTheEngine(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		first := c.start()
		c.send(heartbeat("n1", 100), request("a", 1))
		await[*schemas.Allocate](c, 1)
		rival := c.start()
		apps := 1
		for fenced := false; !fenced; { // both read these, and both decide
			apps++
			c.send(request(fmt.Sprint("app", apps), 1), heartbeat("n1", int64(100+apps)))
			await[*schemas.Allocate](c, apps)
			select {
			case <-first.ended:
				fenced = true
			default:
			}
		}
		first.endsWith(journal.ErrFenced)
		rival.stop()
		c.audit()
		await[*schemas.Accept](c, apps)
	})
}

func TestRoundsLargerThanARecordSurviveARestart(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		const apps = 100
		payload := `"` + strings.Repeat("x", 16_000) + `"`
		var requests []schemas.Event
		for i := range apps {
			r := request(fmt.Sprint("app", i), 1)
			r.Payload = []byte(payload)
			requests = append(requests, r)
		}
		c.send(requests...)
		// A file is one round, and this one is more than a record.
		large := schemas.DefaultConfig()
		large.Users = map[string]schemas.User{}
		for i := range 5000 {
			large.Users[fmt.Sprintf("%0250d", i)] = schemas.User{Groups: []string{"data"}}
		}
		first := c.start(withFile("large", large))
		await[*schemas.Accept](c, apps)
		first.stop()
		if !slices.ContainsFunc(c.stored(schemas.TopicJournal), func(r broker.Record) bool { return r.Size() == broker.MaxAppendBytes }) {
			c.Error("no round filled a record")
		}

		second := c.start()
		c.send(heartbeat("n1", apps))
		for _, allocation := range await[*schemas.Allocate](c, apps) {
			if string(allocation.Payload) != payload {
				c.Fatalf("%s has a payload of %d bytes", allocation.Container, len(allocation.Payload))
			}
		}
		second.stop()
		c.audit()
	})
}

func withFile(hash string, config *schemas.Config) func(*engine.Options) {
	return func(o *engine.Options) {
		o.ConfigFile = &engine.ConfigFile{Path: "allot.yaml", Hash: hash, Config: config}
	}
}

func onlyQueue(name string) *schemas.Config {
	config, err := schemas.DecodeConfig([]byte(`{"root":{"queues":{"` + name + `":{}}}}`))
	if err != nil {
		panic(err)
	}
	return config
}

func TestAFileIsAppliedFirstAndOnlyWhenItIsNew(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		accepted := 0
		accepts := func(queue string) {
			c.Helper()
			r := request(fmt.Sprint("app", accepted), 1)
			r.Queue = queue
			c.send(r)
			accepted++
			await[*schemas.Accept](c, accepted)
		}
		waiting := request("waiting", 1)
		waiting.Queue = "the-default-would-create-this"
		c.send(waiting)
		p := c.start(withFile("one", onlyQueue("file")))
		await[*schemas.Reject](c, 1)
		accepts("file")
		c.send(&schemas.Configure{Config: onlyQueue("event")})
		await[*schemas.Configured](c, 2)
		p.stop()

		reloads := make(chan engine.ConfigFile)
		p = c.start(withFile("one", onlyQueue("file")), func(o *engine.Options) { o.Reloads = reloads })
		reloads <- engine.ConfigFile{Hash: "one", Config: onlyQueue("file")}
		accepts("event")
		reloads <- engine.ConfigFile{Hash: "two", Config: onlyQueue("reloaded")}
		accepts("reloaded")
		p.stop()

		p = c.start(withFile("one", onlyQueue("file")))
		accepts("file")
		p.stop()
		c.audit()
		await[*schemas.Configured](c, 4)
	})
}
