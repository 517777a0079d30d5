//go:build kafka

package e2e

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"syscall"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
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
	must(c.t, context.Cause(c.ctx))
}

// another counts a fault that is about to be struck, unless there have been enough.
func (c *cell) another(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.storming.Err() != nil {
		return false
	}
	if c.total++; c.total >= *faults {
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
			process := c.servers[slot].cmd.Process
			must(c.t, process.Signal(syscall.SIGSTOP))
			retry.Pause(c.ctx, least+rand.N(2*time.Second))
			must(c.t, process.Signal(syscall.SIGCONT))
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
		{"connections cut", func(p *proxy, length time.Duration) { p.cut(c.t, length) }},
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

// strikeBrokers kills one at a time, since each is also one of three controllers.
func (c *cell) strikeBrokers() {
	port := strconv.Itoa(*clusterPort)
	for i := rand.N(3); c.another("SIGKILL of a broker"); i++ {
		victim := strconv.Itoa(i % 3)
		_, err := kafkaScript("kill", port, victim)
		if err == nil {
			retry.Pause(c.storming, rand.N(12*time.Second))
			_, err = kafkaScript("restart", port, victim)
		}
		if err != nil {
			c.fail(err)
		}
		retry.Pause(c.storming, 25*time.Second) // for it to catch up, and for work to be done on three
	}
}
