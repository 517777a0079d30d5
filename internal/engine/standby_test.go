package engine_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// join starts a replica, and lets it settle.
func (c *cell) join(election broker.Elector, adjust ...func(*engine.Options)) *process {
	p := c.start(append(adjust, func(o *engine.Options) { o.Link.Elector = election })...)
	elapse(2 * time.Second)
	return p
}

func (c *cell) wantLeader(leader *process, standbys ...*process) {
	c.Helper()
	for _, p := range append(standbys, leader) {
		must.OK(c, p.Ready())
		if p.Leading() != (p == leader) || (p.metric("allot_leader") == 1) != (p == leader) {
			c.Fatalf("a process that should lead (%v) leads (%v)", p == leader, p.Leading())
		}
	}
}

func (p *process) exports(name string) bool {
	families, err := p.metrics.Gatherer().Gather()
	must.OK(p.cell, err)
	for _, family := range families {
		if family.GetName() == name {
			return true
		}
	}
	return false
}

func TestAStandbyFollowsAndTakesOver(t *testing.T) {
	for name, end := range map[string]func(*process){"stopped": (*process).stop, "killed": (*process).kill} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
				election := new(memoryElection)
				first, second := c.join(election), c.join(election)
				c.send(heartbeat("n1", 2), request("a", 3))
				running := await[*schemas.Allocate](c, 2)
				elapse(3 * time.Second)
				c.wantLeader(first, second)
				var app *schemas.OpenApp
				must.OK(c, second.Inspect(c.ctx, func(s *scheduler.Scheduler) { app = s.OpenApp(schemas.AppName{Name: "a"}) }))
				if app == nil || second.metrics.View().Clusters[0].Used[schemas.VCores] != 2 || second.metric("allot_journal_round") != first.metric("allot_journal_round") {
					c.Error("the standby does not show what the leader committed")
				}
				if !first.exports("allot_cluster_nodes") || second.exports("allot_cluster_nodes") {
					c.Error("the leader alone should export the cluster's series")
				}
				end(first)
				c.send(successes(running)...)
				await[*schemas.Allocate](c, 3)
				c.wantLeader(second)
				second.stop()
				c.audit()
			})
		})
	}
}

func TestALeaderThatIsDeposedOrFencedStandsBy(t *testing.T) {
	for name, told := range map[string]bool{"deposed": true, "fenced": false} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
				election := new(memoryElection)
				first, second := c.join(election), c.join(election)
				election.passOn(told)
				elapse(time.Second)
				c.send(heartbeat("n1", 2), request("a", 1))
				elapse(2 * time.Second)
				c.wantLeader(second, first)
				second.stop()
				c.send(request("b", 1))
				await[*schemas.Allocate](c, 2)
				first.stop()
				c.audit()
			})
		})
	}
}

func TestALeaderFencedByAStrayClaimLeadsAgain(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.join(new(memoryElection))
		_, err := journal.Seize(c.ctx, c.link.Log, c.link.Name(schemas.TopicJournal), c.link.Retries, journal.WriterID{1})
		must.OK(c, err)
		c.send(heartbeat("n1", 1), request("a", 1))
		await[*schemas.Allocate](c, 1)
		c.wantLeader(p)
	})
}

func TestTwoThatAreBothElectedBackOff(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		const apps = 600
		one, other := c.join(new(memoryElection)), c.join(new(memoryElection))
		for i := range apps {
			c.send(request(fmt.Sprint("app", i), 1))
			elapse(100 * time.Millisecond)
		}
		await[*schemas.Accept](c, apps)
		one.stop()
		other.stop()
		c.audit()
		claims := 0
		for _, record := range c.stored(schemas.TopicJournal) {
			if isKind(record.Value, 1) {
				claims++
			}
		}
		if claims < 3 || claims > 30 {
			c.Errorf("there were %d claims in a minute", claims)
		}
	})
}

func TestAZombiesLateOutputIsDropped(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		election, thaw := new(memoryElection), make(chan struct{})
		zombie, next := c.join(election), c.join(election)
		c.send(heartbeat("n1", 9), request("a", 1))
		elapse(time.Second)
		zombie.inject(func(write bool, topic schemas.Topic, send func() error) error {
			if write && topic == schemas.TopicMetrics {
				<-thaw
			}
			return send()
		})
		elapse(10 * time.Second)
		c.send(request("b", 1)) // committed, and stuck behind a rollup
		elapse(time.Second)
		election.passOn(false)
		c.send(request("c", 1))
		elapse(20 * time.Second)
		close(thaw)
		elapse(20 * time.Second)
		c.wantLeader(next, zombie)
		next.stop()
		zombie.stop()
		c.audit()
		await[*schemas.Allocate](c, 3)
		var last schemas.Time
		for _, rollup := range seen[schemas.Rollup](c) {
			if rollup.Head().Time < last {
				c.Fatalf("%+v follows a rollup at %v", rollup, last)
			}
			last = rollup.Head().Time
		}
		if len(seen[schemas.Rollup](c)) == len(c.stored(schemas.TopicMetrics)) {
			c.Error("no rollup came late")
		}
	})
}

// wantQueue fails unless the configuration in force is onlyQueue(name), and has been replaced so many times.
func (p *process) wantQueue(name string, changes int) {
	p.cell.Helper()
	elapse(3 * time.Second)
	var found []schemas.QueueDetail
	must.OK(p.cell, p.Inspect(p.cell.ctx, func(s *scheduler.Scheduler) { found = s.Queue("root." + name) }))
	if p.cell.catchUp(); len(found) == 0 || len(seen[*schemas.Configured](p.cell)) != changes {
		p.cell.Fatalf("queue %s exists: %v; changes: %d, want %d", name, len(found) > 0, len(seen[*schemas.Configured](p.cell)), changes)
	}
}

func TestFilesAmongReplicas(t *testing.T) {
	type replica struct {
		*process
		reload func(string)
	}
	for name, test := range map[string]func(c *cell, a, b replica, join func(string) replica){
		"a takeover keeps a config event": func(c *cell, a, b replica, _ func(string) replica) {
			c.send(&schemas.Configure{Config: onlyQueue("event")})
			a.wantQueue("event", 2)
			a.kill()
			b.wantQueue("event", 2)
		},
		"a takeover keeps the former leader's newer file": func(_ *cell, a, b replica, _ func(string) replica) {
			a.reload("new")
			a.wantQueue("new", 2)
			a.stop()
			b.wantQueue("new", 2)
		},
		"a standby's change counts at once, and once": func(c *cell, a, b replica, _ func(string) replica) {
			b.reload("new")
			a.wantQueue("new", 2)
			c.send(&schemas.Configure{Config: onlyQueue("event")})
			a.reload("new")
			a.wantQueue("event", 3)
			a.stop()
			b.wantQueue("event", 3)
		},
		"a shared file counts once": func(_ *cell, a, b replica, _ func(string) replica) {
			b.reload("new")
			a.reload("new")
			b.wantQueue("new", 2)
		},
		"a rolling restart": func(_ *cell, a, b replica, join func(string) replica) {
			b.stop()
			b = join("new")
			a.stop()
			a = join("new")
			b.stop()
			a.wantQueue("new", 2)
		},
		"a rolling restart, leader first": func(_ *cell, a, b replica, join func(string) replica) {
			a.stop()
			a = join("new")
			b.wantQueue("new", 2)
			b.stop()
			a.wantQueue("new", 2)
		},
		"a file that was handed over late undoes no newer one": func(_ *cell, a, b replica, _ func(string) replica) {
			thaw := make(chan struct{})
			b.inject(func(write bool, _ schemas.Topic, send func() error) error {
				if write {
					<-thaw
				}
				return send()
			})
			b.reload("late")
			elapse(time.Second)
			a.reload("new")
			elapse(time.Second)
			close(thaw)
			a.wantQueue("new", 2)
			a.stop()
			b.wantQueue("new", 2)
		},
		"a change that its leader could not commit": func(_ *cell, a, b replica, _ func(string) replica) {
			a.inject(failWrites(schemas.TopicJournal, errors.Join(journal.ErrFenced, broker.ErrRefused)))
			a.reload("new")
			b.wantQueue("new", 2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
				election := new(memoryElection)
				join := func(file string) replica {
					reloads := make(chan engine.ConfigFile)
					p := c.join(election, withFile("hash of "+file, onlyQueue(file)), func(o *engine.Options) { o.Reloads = reloads })
					return replica{p, func(file string) { reloads <- engine.ConfigFile{Hash: "hash of " + file, Config: onlyQueue(file)} }}
				}
				test(c, join("old"), join("old"), join)
			})
		})
	}
}
