//go:build kafka || nats

package e2e

import (
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/blackbox"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var (
	faults    = flag.Int("faults", 8, "the least number of overlapping faults on the three brokers")
	takeovers = flag.Int("takeovers", 1, "how many takeovers to time before them, after each of SIGKILL and SIGTERM")
)

// brokers is a cluster of three, of Kafka or of NATS.
type brokers struct {
	options connect.Options
	// newProxy opens a way to all three, and returns the flags that send allot through it.
	newProxy func() (*proxy, []string)
	blows    []brokerBlow
	// rest follows each blow, for the victim to catch up and for work to be done on three.
	rest time.Duration
}

type brokerBlow struct {
	name   string
	strike brokerStrike
}

// brokerStrike takes one broker out for a time, or until ctx ends, and returns once it is back.
type brokerStrike func(ctx context.Context, victim int, length time.Duration) error

// cell is two of allot on three brokers, each behind a proxy of its own.
type cell struct {
	t              *testing.T
	ctx            context.Context
	fail           context.CancelCauseFunc
	binary, config string
	brokers        brokers
	proxies        [2]*proxy
	brokerFlags    [2][]string
	servers        [2]*server
	work           *load

	// storming ends with the last fault's start.
	storming context.Context
	calm     context.CancelFunc
	mu       sync.Mutex
	struck   map[string]int
	total    int
}

// runFaults times some takeovers, raises a storm, and judges the run.
func runFaults(t *testing.T, on brokers) {
	c := &cell{t: t, binary: blackbox.BuildAllot(t), config: configFile(t), brokers: on, struck: map[string]int{}}
	c.ctx, c.fail = beginRun(t, 4*time.Minute+time.Duration(*faults+4**takeovers)*8*time.Second)
	for slot := range c.proxies {
		c.proxies[slot], c.brokerFlags[slot] = on.newProxy()
	}
	c.start(0)
	c.servers[0].awaitLead(c.ctx, t)
	c.work = startLoad(c.ctx, t, c.fail, on.options, time.Second)
	c.start(1)

	c.timeTakeovers()
	began := time.Now()
	c.storm()
	t.Logf("%d faults in %.0f s:", c.total, time.Since(began).Seconds())
	for _, name := range slices.Sorted(maps.Keys(c.struck)) {
		t.Logf("%5d %s", c.struck[name], name)
	}
	c.work.audit(c.ctx, t)
	for _, s := range c.servers {
		state := s.end(syscall.SIGTERM)
		if !state.Success() {
			t.Errorf("the last stop: %v", state)
		}
	}
}

// start tries until allot runs, as a supervisor would: a start that cannot reach the broker fails.
func (c *cell) start(slot int) {
	for c.ctx.Err() == nil {
		ended := make(chan error, 1)
		s := serve(c.t, func(err error) { ended <- err }, c.binary, append([]string{"--config", c.config}, c.brokerFlags[slot]...)...)
		_, ok := s.wait(c.ctx, standingBy)
		if ok {
			c.servers[slot] = s
			go func() {
				<-s.ended
				if len(ended) > 0 {
					c.fail(<-ended)
				}
			}()
			return
		}
		c.t.Logf("a start failed: %s", s.lastLine())
		retry.Pause(c.ctx, time.Second)
	}
	c.t.Fatal(context.Cause(c.ctx))
}

// leader is the slot of the one that began to lead last.
func (c *cell) leader() (slot int) {
	var latest time.Time
	for i, s := range c.servers {
		if times := s.said(leading); len(times) > 0 && times[len(times)-1].After(latest) {
			slot, latest = i, times[len(times)-1]
		}
	}
	return slot
}

// timeTakeovers ends the leader while nothing else is wrong, and starts a new standby in its place.
func (c *cell) timeTakeovers() {
	took, leader := map[syscall.Signal][]time.Duration{}, 0
	for i := range 2 * *takeovers {
		// Long enough for the standby's joining to be settled, and ending at any point between two heartbeats.
		retry.Pause(c.ctx, 2*time.Second+rand.N(time.Second))
		c.work.awaitWork(c.ctx, c.t)
		old, standby := c.servers[leader], c.servers[1-leader]
		if len(standby.said(leading)) > 0 || len(old.said(leading)) != 1 {
			c.t.Fatal("a standby that joined has disturbed the leader")
		}
		signal, sent := []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}[i%2], time.Now()
		state := old.end(signal)
		if signal == syscall.SIGTERM && !state.Success() {
			c.t.Errorf("after SIGTERM: %v", state)
		}
		took[signal] = append(took[signal], standby.awaitLead(c.ctx, c.t).Sub(sent).Round(10*time.Millisecond))
		c.start(leader)
		leader = 1 - leader
	}
	c.t.Logf("takeovers after SIGKILL: %v", slices.Sorted(slices.Values(took[syscall.SIGKILL])))
	c.t.Logf("takeovers after SIGTERM: %v", slices.Sorted(slices.Values(took[syscall.SIGTERM])))
}
