package engine_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/engine"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func nodeStates(c *cell) (states []schemas.NodeState) {
	c.catchUp()
	for _, change := range seen[*schemas.NodeChange](c) {
		states = append(states, change.State)
	}
	return states
}

func wantStates(c *cell, want ...schemas.NodeState) {
	c.Helper()
	if got := nodeStates(c); !slices.Equal(got, want) {
		c.Fatalf("the node has been %v, want %v", got, want)
	}
}

func TestTimersFireWithNoInput(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		c.start()
		elapse(3 * time.Second)
		c.send(heartbeat("n1", 1))
		elapse(29 * time.Second)
		wantStates(c, schemas.NodeReady)
		elapse(2 * time.Second)
		wantStates(c, schemas.NodeReady, schemas.NodeSilent)
		elapse(10 * time.Minute)
		wantStates(c, schemas.NodeReady, schemas.NodeSilent, schemas.NodeLost)
	})
}

// In each case allot cannot listen for longer than node_timeout. That pauses the timers, and only a new leader starts a node's again.
func TestSilenceCountsOnlyWhileAllotListens(t *testing.T) {
	const away = 15 * time.Minute
	for name, deafen := range map[string]func(*cell, *brokertest.Memory, *process){
		"allot is down": func(c *cell, _ *brokertest.Memory, p *process) {
			p.kill()
			elapse(away)
			c.start()
		},
		"the broker is away": func(c *cell, _ *brokertest.Memory, p *process) {
			p.inject(failAll(errTimeout))
			elapse(away)
			if err := p.Ready(); err == nil || !strings.Contains(err.Error(), errTimeout.Error()) {
				c.Errorf("Ready gives %v during the outage", err)
			}
			p.heal()
			elapse(2 * time.Second)
			must.OK(c, p.Ready())
		},
		"the broker takes no writes": func(_ *cell, _ *brokertest.Memory, p *process) {
			p.inject(failAllWrites(errTimeout))
			elapse(away)
			p.heal()
		},
		"a fetch hangs": func(_ *cell, _ *brokertest.Memory, p *process) {
			thaw := make(chan struct{})
			p.inject(func(write bool, _ schemas.Topic, send func() error) error {
				if !write {
					<-thaw
				}
				return send()
			})
			elapse(away)
			close(thaw)
		},
		"outcomes are held back": func(c *cell, log *brokertest.Memory, p *process) {
			outcomes := c.link.Name(schemas.TopicOutcomes)
			log.Change(func() { log.Held[outcomes] = 0 })
			c.send(&schemas.Outcome{Container: "stray/r/0.0", Status: schemas.StatusFailed})
			elapse(away)
			if rounds := p.metric("allot_round_duration_seconds"); rounds > 10*away.Seconds() {
				c.Errorf("%v rounds ran while a timer waited", rounds)
			}
			log.Change(func() { delete(log.Held, outcomes) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
				p := c.start()
				hopeless := request("a", 1)
				hopeless.Resources[schemas.VCores], hopeless.MaxWaitSeconds = 2, 30
				c.send(heartbeat("n1", 1), hopeless)
				elapse(15 * time.Second)
				deafen(c, log, p)
				elapse(5 * time.Second)
				wantStates(c, schemas.NodeReady)
				await[*schemas.Done](c, 0)
				elapse(16 * time.Second)
				if c.catchUp(); len(seen[*schemas.Done](c)) != 1 {
					c.Error("the request still waits")
				}
				if name == "allot is down" {
					elapse(10 * time.Second)
				}
				wantStates(c, schemas.NodeReady, schemas.NodeSilent)
			})
		})
	}
}

// The broker misbehaves for ever, but each time lets a read through.
func TestADeadNodeIsLostWhateverTheBrokerDoes(t *testing.T) {
	const nodeTimeout = 10 * time.Minute
	cycle := func(period time.Duration) time.Duration { return time.Duration(time.Now().UnixNano()) % period }
	for name, trouble := range map[string]struct {
		call   func() error
		within time.Duration
		steady bool // Ready never fails
	}{
		// How many calls lie between the timeout and its record depends on how the goroutines meet. They take up to about 140 seconds.
		"a quota holds each call for 8 seconds": {call: func() error {
			<-time.After(8 * time.Second)
			return nil
		}, within: nodeTimeout + 4*time.Minute, steady: true},
		"a login expires every 12 seconds": {call: func() error {
			if cycle(12*time.Second) < 300*time.Millisecond {
				return errTimeout
			}
			return nil
		}, within: nodeTimeout + 10*time.Second, steady: true},
		"it is away for half of every 20 seconds": {call: func() error {
			if cycle(20*time.Second) < 10*time.Second {
				return errTimeout
			}
			return nil
		}, within: 2*nodeTimeout + 2*time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
				p := c.start()
				c.send(heartbeat("dead", 1))
				elapse(time.Second)
				p.inject(func(_ bool, _ schemas.Topic, send func() error) error {
					if err := trouble.call(); err != nil {
						return err
					}
					return send()
				})
				for began := time.Now(); time.Since(began) < trouble.within; elapse(5100 * time.Millisecond) {
					c.send(heartbeat("healthy", 1))
					if err := p.Ready(); err != nil && trouble.steady {
						c.Fatalf("Ready gives %v", err)
					}
				}
				// Ready, ready, and then only the dead one changes.
				wantStates(c, schemas.NodeReady, schemas.NodeReady, schemas.NodeSilent, schemas.NodeLost)
				if lost := seen[*schemas.NodeChange](c)[3]; lost.Node != "dead" {
					c.Errorf("%s is lost", lost.Node)
				}
				p.heal()
				elapse(time.Minute)
			})
		})
	}
}

func TestAWaitCountsUpToACrashWhateverTheRollupInterval(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		config := schemas.DefaultConfig()
		config.RollupInterval = schemas.Hour
		p := c.start(withFile("slow", config))
		hopeless := request("a", 1)
		hopeless.MaxWaitSeconds = 100
		c.send(hopeless)
		elapse(90 * time.Second)
		p.kill()
		elapse(time.Minute)
		c.start()
		elapse(9 * time.Second)
		c.catchUp()
		await[*schemas.Done](c, 0)
		elapse(7 * time.Second)
		if c.catchUp(); len(seen[*schemas.Done](c)) != 1 {
			c.Error("the request still waits")
		}
	})
}

func TestNothingIsPublishedOrShownBeforeItsCommit(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		elapse(time.Second)
		c.catchUp()
		before := len(c.seen)
		p.inject(func(_ bool, topic schemas.Topic, send func() error) error {
			if topic == schemas.TopicJournal {
				return errTimeout
			}
			return send()
		})
		c.send(heartbeat("n1", 1), request("a", 1), &schemas.Finish{})
		elapse(25 * time.Second)
		if c.catchUp(); len(c.seen) != before || p.metric("allot_decisions_total") != 0 || p.metric("allot_cluster_nodes") != 0 {
			c.Fatalf("an uncommitted round shows: %+v", c.seen[before:])
		}
		p.heal()
		await[*schemas.Allocate](c, 1)
		if elapse(time.Second); p.metric("allot_decisions_total") != 4 || p.metric("allot_cluster_nodes") != 1 {
			c.Error("the committed round does not show")
		}
	})
}

func TestRoundsPauseWhileOutputIsUnpublished(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		const apps = 1000
		p := c.start()
		p.inject(func(_ bool, topic schemas.Topic, send func() error) error {
			if topic == schemas.TopicResults {
				return errTimeout
			}
			return send()
		})
		for i := range apps {
			c.send(request(fmt.Sprint("app", i), 1))
			elapse(time.Millisecond)
		}
		if taken := p.metric("allot_events_total"); taken == 0 || taken > apps/2 {
			c.Fatalf("%v of %d requests were taken", taken, apps)
		}
		p.cancel()
		p.endsWith(replica.ErrNotDrained)

		p = c.start()
		await[*schemas.Accept](c, apps)
		p.stop()
		c.audit()
	})
}

func TestAFloodOfRequestsDoesNotCrowdOutAHeartbeat(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		const apps = 400
		for i := range apps {
			r := request(fmt.Sprint("app", i), 1)
			r.Payload = []byte(`"` + strings.Repeat("x", 16_000) + `"`)
			c.send(r)
		}
		c.send(heartbeat("n1", 1))
		c.start()
		await[*schemas.Accept](c, apps)
		if seq := await[*schemas.Allocate](c, 1)[0].Seq; seq > apps/2 {
			c.Errorf("the node got its first work as decision %d", seq)
		}
	})
}

func TestHeartbeatsThatChangeNothingAreNotStored(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		const beats = 500
		for range beats {
			c.send(heartbeat("the-node", 1))
			elapse(10 * time.Millisecond)
		}
		p.kill()
		journal, mentions := c.stored(schemas.TopicJournal), 0
		for _, record := range journal {
			if bytes.Contains(record.Value, []byte("the-node")) {
				mentions++
			}
		}
		if len(journal) > 10 || mentions != 1 {
			c.Errorf("the journal has %d records, and %d name the node", len(journal), mentions)
		}
		p = c.start()
		elapse(5 * time.Second)
		if again := p.metric("allot_events_total"); again > beats/4 {
			c.Errorf("%v heartbeats were read again", again)
		}
		wantStates(c, schemas.NodeReady)
	})
}

func TestNeitherTimeNorCountersGoBackWithTheWallClock(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		c.send(heartbeat("n1", 1), request("a", 1))
		elapse(24 * time.Second)
		p.kill()
		c.start(func(o *engine.Options) { o.Wall = func() time.Time { return time.Now().Add(-time.Hour) } })
		elapse(15 * time.Second)
		c.catchUp()
		last := &schemas.QueueRollup{}
		for _, rollup := range seen[*schemas.QueueRollup](c) {
			if rollup.Name != "root" {
				continue
			}
			if rollup.Time < last.Time || rollup.ResourceSeconds[schemas.VCores] < last.ResourceSeconds[schemas.VCores] {
				c.Fatalf("%+v follows %+v", rollup, last)
			}
			last = rollup
		}
		// The container starts a round later if its request is read before the heartbeat.
		if used := last.ResourceSeconds[schemas.VCores]; used < 29.99 || used > 30 {
			c.Errorf("the last rollup has %v vcore-seconds, want 30", used)
		}
	})
}

func TestAContainerIsNotMissingWhileItsAllocateIsOnItsWay(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start()
		p.inject(slowWrites(schemas.TopicDecisions, 90*time.Second)) // slow, but nothing fails
		beat := func(times int) {
			for range times {
				c.sendRaw(schemas.TopicHeartbeats, `{"type":"heartbeat","node":"n1","capacity":{"vcores":1},"running":[]}`)
				elapse(5 * time.Second)
			}
			c.catchUp()
		}
		c.send(request("a", 1))
		beat(17)
		p.heal()
		beat(11)
		await[*schemas.Lost](c, 0)
		beat(4)
		await[*schemas.Lost](c, 1)
	})
}
