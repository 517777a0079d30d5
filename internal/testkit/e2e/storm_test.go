//go:build kafka || nats

package e2e

import (
	"context"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/must"
)

// storm strikes at the processes, the connections and the brokers, all at once.
func (c *cell) storm() {
	c.storming, c.calm = context.WithCancel(c.ctx)
	defer c.calm()
	var others sync.WaitGroup
	c.t.Cleanup(others.Wait)
	others.Go(c.strikeConnections)
	others.Go(c.strikeBrokers)
	c.strikeProcesses()
	others.Wait()
	must.OK(c.t, context.Cause(c.ctx))
}

// another counts a fault that is about to be struck, unless there have been enough.
func (c *cell) another(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.storming.Err() != nil {
		return false
	}
	c.total++
	if c.total%100 == 0 {
		c.t.Logf("fault %d of %d", c.total, *faults)
	}
	if c.total >= *faults {
		c.calm()
	}
	c.struck[name]++
	return true
}

func (c *cell) strikeProcesses() {
	end := func(signal syscall.Signal) func(int) {
		return func(slot int) {
			c.servers[slot].end(signal)
			c.start(slot)
		}
	}
	freeze := func(least time.Duration) func(int) {
		return func(slot int) {
			must.OK(c.t, c.servers[slot].freeze(c.ctx, least+rand.N(2*time.Second)))
		}
	}
	blows := []struct {
		name    string
		standby bool
		strike  func(slot int)
	}{
		{"SIGSTOP of the leader, past the election's timeout", false, freeze(broker.DefaultElectionTimeout + time.Second)},
		{"SIGKILL of the leader", false, end(syscall.SIGKILL)},
		{"SIGTERM of the standby", true, end(syscall.SIGTERM)},
		{"SIGSTOP of the leader, briefly", false, freeze(time.Second / 2)},
		{"SIGTERM of the leader", false, end(syscall.SIGTERM)},
		{"SIGSTOP of the standby", true, freeze(time.Second / 2)},
		{"SIGKILL of the standby", true, end(syscall.SIGKILL)},
	}
	for i := 0; c.another(blows[i%len(blows)].name); i++ {
		blow, slot := blows[i%len(blows)], c.leader()
		if blow.standby {
			slot = 1 - slot
		}
		blow.strike(slot)
		// Without this, most blows would fall while nobody leads.
		retry.Pause(c.ctx, time.Second/2)
		c.work.awaitWork(c.ctx, c.t)
	}
}

func (c *cell) strikeConnections() {
	blows := []struct {
		name   string
		strike func(*proxy, time.Duration)
	}{
		{"connections cut", (*proxy).cut},
		{"connections stalled", (*proxy).stall},
		{"connections slowed", (*proxy).slow},
	}
	for i := 0; c.another(blows[i%len(blows)].name); i++ {
		length := rand.N(3 * time.Second)
		if i%7 == 6 {
			length += broker.DefaultElectionTimeout
		}
		blows[i%len(blows)].strike(c.proxies[rand.N(2)], length)
		retry.Pause(c.storming, 2*time.Second+rand.N(4*time.Second))
	}
}

// strikeBrokers takes out one at a time, since two of the three must agree on everything.
func (c *cell) strikeBrokers() {
	blows := c.brokers.blows
	for i := 0; c.another(blows[i%len(blows)].name); i++ {
		err := blows[i%len(blows)].strike(c.storming, rand.N(3), rand.N(12*time.Second))
		if err != nil {
			c.fail(err)
		}
		retry.Pause(c.storming, c.brokers.rest)
	}
}

// freeze stops a process for a time, or until ctx ends.
func (s *server) freeze(ctx context.Context, length time.Duration) error {
	err := s.cmd.Process.Signal(syscall.SIGSTOP)
	if err != nil {
		return err
	}
	retry.Pause(ctx, length)
	return s.cmd.Process.Signal(syscall.SIGCONT)
}
