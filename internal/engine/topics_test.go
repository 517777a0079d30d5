package engine_test

import (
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
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func TestAnInputThatIsMadeAnewUnderALeaderIsNotReadFromTheOldOffset(t *testing.T) {
	for name, partitions := range map[string]int{"with as many partitions": 1, "with fewer partitions": 3} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
				log.Change(func() { log.Partitions["p.requests"] = partitions })
				p := c.start(tiny)
				c.send(someRequests("old", 5)...)
				c.wantAccepted(5)
				log.Change(func() { log.Remake("p.requests", someRequests("new", 8)...) })
				p.endsWith(consumers.ErrPastEnd)
				c.wantAccepted(5)
				c.repair(false)
				c.start()
				c.wantAccepted(13)
			})
		})
	}
}

func TestTopicsThatWereAllRestoredFromACopyAreNotMadeAnew(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		p := c.start()
		c.send(someRequests("old", 5)...)
		c.wantAccepted(5)
		p.stop()
		log.Change(func() { log.Lives["p.journal"], log.Lives["p.requests"], log.Lives["p.admin"] = 7, 8, 9 })
		if says := c.repair(true); says != "" {
			c.Errorf("a repair would say: %s", says)
		}
		p = c.start()
		c.send(request("new", 1))
		c.wantAccepted(6)
		log.Change(func() { log.Remake("p.admin") })
		p.endsWith(consumers.ErrMadeAnew)
	})
}

func TestAJournalWithoutIdentitiesOpensAndLearnsThem(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		golden, _ := goldenJournal(c, goldenDir+"/1")
		log.Change(func() {
			log.Records["p.journal"] = golden
			for _, topic := range []string{"p.requests", "p.outcomes", "p.heartbeats", "p.admin"} {
				log.Records[topic], log.Held[topic] = make([]broker.Record, 1000), 0
			}
		})
		p := c.start()
		elapse(time.Second)
		if !p.Leading() {
			c.Fatal("the engine does not lead")
		}
		p.stop()
		log.Change(func() { log.Lives["p.requests"]++ })
		c.start().endsWith(consumers.ErrMadeAnew)
	})
}

func TestAnOutputThatIsMadeAnewIsReportedAndStopsNothing(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		var logged strings.Builder
		logger := slog.New(slog.NewTextHandler(&logged, nil))
		for _, topic := range []string{"p.decisions", "p.results"} { // the second is met at a start
			p := c.start(func(o *engine.Options) { o.Logger = logger })
			elapse(time.Second)
			if topic == "p.decisions" {
				log.Change(func() { log.Remake(topic) })
			}
			elapse(6 * time.Second)
			p.stop()
			if !strings.Contains(logged.String(), `may have missed records" topic=`+topic) {
				c.Errorf("the log does not name %s:\n%s", topic, &logged)
			}
			log.Change(func() { log.Remake("p.results") })
		}
	})
}

func TestAGapInTheHeartbeatsNeedsNoRepair(t *testing.T) {
	const heartbeats = "p.heartbeats"
	for name, gap := range map[string]func(*brokertest.Memory){
		"past its retention": func(log *brokertest.Memory) {
			log.Put(heartbeats, heartbeat("n1", 1))
			log.Start[heartbeats] = int64(len(log.Records[heartbeats]))
		},
		"made anew": func(log *brokertest.Memory) { log.Remake(heartbeats) },
		"cut short": func(log *brokertest.Memory) { log.Records[heartbeats] = nil },
		"deleted":   func(log *brokertest.Memory) { log.Remove(heartbeats) },
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
				p := c.start()
				join := func(nodes int) {
					elapse(6 * time.Second)
					c.send(heartbeat(fmt.Sprint("n", nodes), 1))
					await[*schemas.NodeChange](c, nodes)
				}
				join(1)
				log.Change(func() { gap(log) })
				join(2)
				p.stop()
				log.Change(func() { gap(log) })
				must.OK(c, log.EnsureTopics(c.ctx, c.link.Topics(1)...)) // as each start does
				if says := c.repair(true); says != "" {
					c.Errorf("a repair would say: %s", says)
				}
				p = c.start()
				join(3)
				p.stop()
			})
		})
	}
}

func TestLimitsOnARecordThatAreLoweredUnderALeader(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		p := c.start()
		elapse(time.Second)
		log.Change(func() {
			log.Limits["p.journal"], log.Limits["p.decisions"], log.Limits["p.metrics"] = 20_000, 5000, 100
		})
		burst := someRequests("app", 100)
		for _, event := range burst {
			event.(*schemas.Request).Payload = []byte(`"` + strings.Repeat("x", 10_000) + `"`)
		}
		c.send(burst...)
		c.wantAccepted(100)

		c.send(heartbeat("n1", 100))
		elapse(time.Minute)
		if err := p.Ready(); err == nil || !strings.Contains(err.Error(), "limit of p.decisions") {
			c.Errorf("while a decision does not fit, Ready gives %v", err)
		}
		log.Change(func() { log.Limits["p.decisions"] = 20_000 })
		await[*schemas.Allocate](c, 100)
		p.stop()
		c.audit()
	})
}

func TestAFullDiskIsNamedLosesNothingAndClears(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		c.send(heartbeat("n1", 10), request("before", 1))
		await[*schemas.Allocate](c, 1)
		p.inject(failAllWrites(broker.ErrFull))
		elapse(15 * time.Minute)
		c.send(request("during", 1))
		if err := p.Ready(); !errors.Is(err, broker.ErrFull) {
			c.Errorf("Ready gives %v", err)
		}
		p.heal()
		elapse(2 * time.Second)
		must.OK(c, p.Ready())
		p.stop()
		c.audit()
		await[*schemas.Allocate](c, 2)
		wantStates(c, schemas.NodeReady)
	})
}

func TestCommittedHasOnlyWhatIsInTheJournal(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		c.send(request("a", 1))
		elapse(time.Second)
		p.inject(failAllWrites(errTimeout))
		c.send(request("b", 1))
		elapse(time.Second)
		want := consumers.Position{Topic: schemas.TopicRequests, Offset: 1, TopicID: "0"}
		if got := p.Committed(); !slices.Contains(got, want) {
			c.Errorf("got %+v, without %+v", got, want)
		}
		p.heal()
	})
}
