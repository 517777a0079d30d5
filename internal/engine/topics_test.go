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
	"example.com/allot/schemas"
)

func TestAnInputThatIsMadeAnewUnderALeaderIsNotReadFromTheOldOffset(t *testing.T) {
	for name, partitions := range map[string]int{"with as many partitions": 1, "with fewer partitions": 3} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, log *memoryLog) {
				log.change(func() { log.partitions["p.requests"] = partitions })
				p := c.start(tiny)
				c.send(someRequests("old", 5)...)
				c.wantAccepted(5)
				log.change(func() { log.remake("p.requests", someRequests("new", 8)...) })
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
	inVirtualTime(t, func(c *cell, log *memoryLog) {
		p := c.start()
		c.send(someRequests("old", 5)...)
		c.wantAccepted(5)
		p.stop()
		log.change(func() { log.lives["p.journal"], log.lives["p.requests"], log.lives["p.admin"] = 7, 8, 9 })
		if says := c.repair(true); says != "" {
			c.Errorf("a repair would say: %s", says)
		}
		p = c.start()
		c.send(request("new", 1))
		c.wantAccepted(6)
		log.change(func() { log.remake("p.admin") })
		p.endsWith(consumers.ErrMadeAnew)
	})
}

func TestAJournalWithoutIdentitiesOpensAndLearnsThem(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *memoryLog) {
		golden, _ := goldenJournal(c, goldenDir+"/1")
		log.change(func() {
			log.records["p.journal"] = golden
			for _, topic := range []string{"p.requests", "p.outcomes", "p.heartbeats", "p.admin"} {
				log.records[topic], log.held[topic] = make([]broker.Record, 1000), 0
			}
		})
		p := c.start()
		elapse(time.Second)
		if !p.Leading() {
			c.Fatal("the engine does not lead")
		}
		p.stop()
		log.change(func() { log.lives["p.requests"]++ })
		c.start().endsWith(consumers.ErrMadeAnew)
	})
}

func TestAnOutputThatIsMadeAnewIsReportedAndStopsNothing(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *memoryLog) {
		var logged strings.Builder
		logger := slog.New(slog.NewTextHandler(&logged, nil))
		for _, topic := range []string{"p.decisions", "p.results"} { // the second is met at a start
			p := c.start(func(o *engine.Options) { o.Logger = logger })
			elapse(time.Second)
			if topic == "p.decisions" {
				log.change(func() { log.remake(topic) })
			}
			elapse(6 * time.Second)
			p.stop()
			if !strings.Contains(logged.String(), `may have missed records" topic=`+topic) {
				c.Errorf("the log does not name %s:\n%s", topic, &logged)
			}
			log.change(func() { log.remake("p.results") })
		}
	})
}

func TestAGapInTheHeartbeatsNeedsNoRepair(t *testing.T) {
	const heartbeats = "p.heartbeats"
	for name, gap := range map[string]func(*memoryLog){
		"past its retention": func(log *memoryLog) {
			log.put(heartbeats, heartbeat("n1", 1))
			log.start[heartbeats] = int64(len(log.records[heartbeats]))
		},
		"made anew": func(log *memoryLog) { log.remake(heartbeats) },
		"cut short": func(log *memoryLog) { log.records[heartbeats] = nil },
		"deleted":   func(log *memoryLog) { log.remove(heartbeats) },
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, log *memoryLog) {
				p := c.start()
				join := func(nodes int) {
					elapse(6 * time.Second)
					c.send(heartbeat(fmt.Sprint("n", nodes), 1))
					await[*schemas.NodeChange](c, nodes)
				}
				join(1)
				log.change(func() { gap(log) })
				join(2)
				p.stop()
				log.change(func() { gap(log) })
				c.must(log.EnsureTopics(c.ctx, c.link.Topics(1)...)) // as each start does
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
	inVirtualTime(t, func(c *cell, log *memoryLog) {
		p := c.start()
		elapse(time.Second)
		log.change(func() {
			log.limits["p.journal"], log.limits["p.decisions"], log.limits["p.metrics"] = 20_000, 5000, 100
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
		log.change(func() { log.limits["p.decisions"] = 20_000 })
		await[*schemas.Allocate](c, 100)
		p.stop()
		c.audit()
	})
}

func TestAFullDiskIsNamedLosesNothingAndClears(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *memoryLog) {
		p := c.start()
		c.send(heartbeat("n1", 10), request("before", 1))
		await[*schemas.Allocate](c, 1)
		p.inject(func(write bool, _ schemas.Topic, send func() error) error {
			if write {
				return broker.ErrFull
			}
			return send()
		})
		elapse(15 * time.Minute)
		c.send(request("during", 1))
		if err := p.Ready(); !errors.Is(err, broker.ErrFull) {
			c.Errorf("Ready gives %v", err)
		}
		p.heal()
		elapse(2 * time.Second)
		c.must(p.Ready())
		p.stop()
		c.audit()
		await[*schemas.Allocate](c, 2)
		wantStates(c, schemas.NodeReady)
	})
}

func TestCommittedHasOnlyWhatIsInTheJournal(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *memoryLog) {
		p := c.start()
		c.send(request("a", 1))
		elapse(time.Second)
		p.inject(func(write bool, _ schemas.Topic, send func() error) error {
			if write {
				return errTimeout
			}
			return send()
		})
		c.send(request("b", 1))
		elapse(time.Second)
		want := consumers.Position{Topic: schemas.TopicRequests, Offset: 1, TopicID: "0"}
		if got := p.Committed(); !slices.Contains(got, want) {
			c.Errorf("got %+v, without %+v", got, want)
		}
		p.heal()
	})
}
