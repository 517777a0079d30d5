//go:build kafka

package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var (
	faults      = flag.Int("faults", 8, "the least number of overlapping faults on the three brokers")
	takeovers   = flag.Int("takeovers", 1, "how many takeovers to time before them, after each of SIGKILL and SIGTERM")
	clusterPort = flag.Int("cluster-port", 19492, "the first port of the three brokers that the test starts")
)

func kafkaScript(args ...string) (string, error) {
	var complaints strings.Builder
	// It is never cut short, which could leave a broker behind.
	cmd := exec.CommandContext(context.Background(), "../../../scripts/kafka.sh", args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kafka.sh %v: %w: %s", args, err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}

func startCluster(t *testing.T) (brokers []string) {
	port := strconv.Itoa(*clusterPort)
	// The script would adopt a cluster that runs there, and the test must kill only its own.
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port)
	if err != nil {
		t.Fatalf("%v; give another -cluster-port", err)
	}
	must(t, free.Close())
	addresses, err := kafkaScript("start", "--cluster", port)
	must(t, err)
	t.Cleanup(func() {
		_, err := kafkaScript("stop", port)
		must(t, err)
	})
	return strings.Split(addresses, ",")
}

// cell is two of allot on three brokers, each behind a proxy of its own.
type cell struct {
	t              *testing.T
	ctx            context.Context
	fail           context.CancelCauseFunc
	binary, config string
	proxies        [2]*proxy
	servers        [2]*server
	work           *load

	// storming ends with the last fault's start.
	storming context.Context
	calm     context.CancelFunc
	mu       sync.Mutex
	struck   map[string]int
	total    int
}

func TestFaultsOnThreeBrokers(t *testing.T) {
	c := &cell{t: t, binary: build(t), config: configFile(t), struck: map[string]int{}}
	brokers := startCluster(t)
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute+time.Duration(*faults+4**takeovers)*5*time.Second)
	defer cancel()
	c.ctx, c.fail = context.WithCancelCause(ctx)
	defer c.fail(nil)
	c.proxies = [2]*proxy{newProxy(t, brokers), newProxy(t, brokers)}
	c.start(0)
	c.servers[0].awaitLead(c.ctx, t)
	c.work = startLoad(c.ctx, t, c.fail, connect.Options{Kafka: brokers}, time.Second)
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
		if state := s.end(syscall.SIGTERM); !state.Success() {
			t.Errorf("the last stop: %v", state)
		}
	}
}

// start tries until allot runs, as a supervisor would: a start that cannot reach the broker fails.
func (c *cell) start(slot int) {
	for c.ctx.Err() == nil {
		ended := make(chan error, 1)
		s := serve(c.t, func(err error) { ended <- err }, c.binary, "--kafka", c.proxies[slot].address, "--config", c.config)
		if _, ok := s.wait(c.ctx, standingBy); ok {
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
		if state := old.end(signal); signal == syscall.SIGTERM && !state.Success() {
			c.t.Errorf("after SIGTERM: %v", state)
		}
		took[signal] = append(took[signal], standby.awaitLead(c.ctx, c.t).Sub(sent).Round(10*time.Millisecond))
		c.start(leader)
		leader = 1 - leader
	}
	c.t.Logf("takeovers after SIGKILL: %v", slices.Sorted(slices.Values(took[syscall.SIGKILL])))
	c.t.Logf("takeovers after SIGTERM: %v", slices.Sorted(slices.Values(took[syscall.SIGTERM])))
}
