package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const teamTopic = "p.requests.team"

func (c *cell) setSources(names ...string) {
	c.Helper()
	config := schemas.DefaultConfig()
	config.Sources = map[string]schemas.Source{}
	for _, name := range names {
		config.Sources[name] = schemas.Source{Queues: []string{"root"}, Users: []string{"ana"}}
	}
	c.send(&schemas.Configure{Config: config})
	elapse(time.Second)
}

// wantAccepted waits until the surveys have had their turn, and then counts the accepts, none of which may be of a repeat.
func (c *cell) wantAccepted(count int) {
	c.Helper()
	elapse(11 * time.Second)
	c.catchUp()
	accepts := seen[*schemas.Accept](c)
	if len(accepts) != count {
		c.Fatalf("%d requests were accepted, want %d", len(accepts), count)
	}
	for _, accept := range accepts {
		if accept.Duplicate {
			c.Fatalf("%s was read twice", accept.App)
		}
	}
}

func TestASourceIsReadWhileTheConfigurationNamesIt(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		team := producers.New(c.link)
		team.Source = "team"
		if err := team.Send(c.ctx, request("early", 1)); err == nil || !strings.Contains(err.Error(), "sources") {
			c.Fatalf("sending to no source gives %v", err)
		}
		p := c.start()
		c.setSources("team")
		forged := request("forged", 1)
		forged.User = "bo"
		must.OK(c, team.Send(c.ctx, request("a", 1), forged))
		if await[*schemas.Accept](c, 1); await[*schemas.Reject](c, 1)[0].Reason != schemas.RejectForbidden {
			c.Error("the forged request was not forbidden")
		}
		for i, between := range []func(){func() {}, func() { p.kill(); p = c.start() }} {
			c.setSources()
			must.OK(c, team.Send(c.ctx, request(fmt.Sprint("later", i), 1)))
			between()
			elapse(time.Minute)
			c.catchUp()
			await[*schemas.Accept](c, 1+i)
			c.setSources("team")
			c.catchUp()
			await[*schemas.Accept](c, 2+i)
		}
		await[*schemas.Reject](c, 1)
	})
}

// In each case the source has had three requests read, and has four more when it is broken.
func TestABrokenSourcePausesAlone(t *testing.T) {
	more := someRequests("more", 4)
	for name, broken := range map[string]struct {
		fault func(*brokertest.Memory)
		// Without a mend, the way back is to remove the source and add it again, and rejects then says what was lost.
		mend func(*brokertest.Memory)
		says string
		kept int
	}{
		"deleted":   {fault: func(log *brokertest.Memory) { log.Remove(teamTopic) }, says: "made anew"},
		"made anew": {fault: func(log *brokertest.Memory) { log.Remake(teamTopic, more...) }, says: "made anew", kept: 4},
		"past its retention": {fault: func(log *brokertest.Memory) {
			log.Put(teamTopic, more...)
			log.Start[teamTopic] = 5
		}, says: "offsets 3 to 4 were deleted", kept: 2},
		"forbidden": {fault: func(log *brokertest.Memory) {
			log.Put(teamTopic, more...)
			log.Refused[teamTopic] = broker.ErrRefused
		}, mend: func(log *brokertest.Memory) { clear(log.Refused) }, kept: 4},
		"without a leader": {fault: func(log *brokertest.Memory) {
			log.Put(teamTopic, more...)
			log.Refused[teamTopic] = errTimeout
		}, mend: func(log *brokertest.Memory) { clear(log.Refused) }, kept: 4},
		"compacted": {fault: func(log *brokertest.Memory) { log.Unfit[teamTopic] = broker.ErrRefused }, mend: func(log *brokertest.Memory) {
			log.Put(teamTopic, more...)
			clear(log.Unfit)
		}, kept: 4},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
				p := c.start(tiny)
				c.setSources("team", "other")
				log.Change(func() { log.Put(teamTopic, someRequests("first", 3)...) })
				c.send(heartbeat("dead", 1))
				c.wantAccepted(3)

				log.Change(func() { broken.fault(log) })
				for i, between := range []func(){func() {}, func() { p.kill(); p = c.start(tiny) }} {
					between()
					log.Change(func() { log.Put("p.requests.other", request(fmt.Sprint("other", i), 1)) })
					c.wantAccepted(4 + i)
					if paused := p.metric("allot_source_paused"); paused != 1 || p.Ready() != nil {
						c.Fatalf("%v sources are paused, and Ready gives %v", paused, p.Ready())
					}
				}
				elapse(25 * time.Second)
				wantStates(c, schemas.NodeReady, schemas.NodeSilent)

				if broken.mend != nil {
					log.Change(func() { broken.mend(log) })
				} else {
					c.setSources("other")
					p.kill()
					p = c.start(tiny)
					c.setSources("team", "other")
				}
				c.wantAccepted(5 + broken.kept)
				if said := fmt.Sprint(c.invalids()); !strings.Contains(said, broken.says) || (broken.says == "") != (said == "[]") {
					c.Errorf("the rejects topic has %s", said)
				}
				if p.metric("allot_source_paused") != 0 {
					c.Error("the source is still paused")
				}

				// Adding it again has accepted one gap, and no later one.
				log.Change(func() { log.Remake(teamTopic, request("last", 1)) })
				c.wantAccepted(5 + broken.kept)
			})
		})
	}
}

func TestASourceThatIsRemovedDeletedAndAddedAgainStartsAfresh(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		log.Change(func() { log.Partitions[teamTopic] = 3 })
		p := c.start()
		c.setSources("team")
		team := producers.New(c.link)
		team.Source = "team"
		must.OK(c, team.Send(c.ctx, someRequests("old", 9)...))
		c.wantAccepted(9)
		c.setSources()
		log.Change(func() { log.Remove(teamTopic) })
		c.setSources("team") // its new topic has one partition
		log.Change(func() { log.Put(teamTopic, someRequests("new", 20)...) })
		c.wantAccepted(29)
		p.stop()
		c.start()
		log.Change(func() { log.Put(teamTopic, request("last", 1)) })
		c.wantAccepted(30)
		if invalids := c.invalids(); len(invalids) != 1 || invalids[0].Source != teamTopic {
			c.Errorf("the rejects topic has %+v", invalids)
		}
	})
}
