//go:build nats

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/blackbox"
	"example.com/allot/internal/testkit/must"
)

func TestFaultsOnThreeNATSServers(t *testing.T) {
	c := startNATS(t)
	runFaults(t, brokers{
		options: connect.Options{NATS: urls(c.clientAddresses)},
		newProxy: func() (*proxy, []string) {
			p := newProxy(t, c.clientAddresses, readSome)
			return p, []string{"--nats", urls(p.addresses)}
		},
		blows: []brokerBlow{
			{"SIGKILL of a server", c.thenHealthy(c.kill)},
			{"SIGSTOP of a server", c.thenHealthy(c.pause)},
			{"a server's routes cut", c.thenHealthy(c.cutOff((*proxy).cut))},
			{"a server's routes stalled", c.thenHealthy(c.cutOff((*proxy).stall))},
		},
		rest: 10 * time.Second,
	})
}

// natsCluster is three processes of the NATS server that go.mod names.
type natsCluster struct {
	t               *testing.T
	binary, folder  string
	clientAddresses []string
	healthAddresses []string
	servers         [3]*server
	// routes has, for each server, the proxies between it and the other two.
	routes [3][]*proxy
}

func startNATS(t *testing.T) *natsCluster {
	c := &natsCluster{t: t, binary: blackbox.Build(t, "nats-server", "github.com/nats-io/nats-server/v2"), folder: t.TempDir()}
	// The ports stay taken until the proxies have their own, which could otherwise be the same.
	var reserved []net.Listener
	reserve := func() (addresses []string) {
		for range c.servers {
			listener := listen(t)
			reserved, addresses = append(reserved, listener), append(addresses, listener.Addr().String())
		}
		return addresses
	}
	c.clientAddresses, c.healthAddresses = reserve(), reserve()
	routeAddresses := reserve()
	// Servers also dial the addresses that they hear of from each other, which must not lead around the proxies.
	deadEnd := newProxy(t, routeAddresses, func(*proxy, *bufio.Reader, bool) ([]byte, error) { return nil, io.EOF })
	for from := range c.servers {
		var routes []string
		for to := range c.servers {
			if to != from {
				p := newProxy(t, routeAddresses[to:to+1], readSome)
				c.routes[from], c.routes[to] = append(c.routes[from], p), append(c.routes[to], p)
				routes = append(routes, p.addresses...)
			}
		}
		must.OK(t, os.WriteFile(c.settings(from), fmt.Appendf(nil, `
server_name: n%d
listen: %q
http: %q
jetstream {store_dir: %q}
cluster {name: test, listen: %q, advertise: %q, no_advertise: true, routes: ["nats://%s", "nats://%s"]}
`, from, c.clientAddresses[from], c.healthAddresses[from], filepath.Join(c.folder, fmt.Sprint(from)),
			routeAddresses[from], deadEnd.addresses[from], routes[0], routes[1]), 0o600))
	}
	for _, listener := range reserved {
		must.OK(t, listener.Close())
	}
	for i := range c.servers {
		c.start(i)
	}
	must.OK(t, c.awaitHealth())
	return c
}

func urls(addresses []string) string { return "nats://" + strings.Join(addresses, ",nats://") }

// readSome takes whatever has arrived.
func readSome(_ *proxy, from *bufio.Reader, _ bool) ([]byte, error) {
	_, err := from.Peek(1)
	if err != nil {
		return nil, err
	}
	message := make([]byte, from.Buffered())
	_, err = from.Read(message)
	return message, err
}

func (c *natsCluster) settings(i int) string { return filepath.Join(c.folder, fmt.Sprint(i, ".conf")) }

func (c *natsCluster) start(i int) {
	c.servers[i] = launch(c.t, func(err error) {
		if c.t.Context().Err() == nil {
			c.t.Error(err)
		}
	}, c.binary, "--config", c.settings(i))
}

// awaitHealth returns once every server has caught up on every stream.
func (c *natsCluster) awaitHealth() error {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	for _, address := range c.healthAddresses {
		for {
			_, err := blackbox.Get(ctx, "http://"+address+"/healthz")
			if err == nil {
				break
			}
			retry.Pause(ctx, 500*time.Millisecond)
			if ctx.Err() != nil {
				return fmt.Errorf("a NATS server does not recover: %w", err)
			}
		}
	}
	return nil
}

// thenHealthy keeps the next blow from falling while the last one's victim is still behind.
func (c *natsCluster) thenHealthy(strike brokerStrike) brokerStrike {
	return func(ctx context.Context, victim int, length time.Duration) error {
		err := strike(ctx, victim, length)
		if err != nil {
			return err
		}
		return c.awaitHealth()
	}
}

func (c *natsCluster) kill(ctx context.Context, victim int, length time.Duration) error {
	c.servers[victim].end(syscall.SIGKILL)
	retry.Pause(ctx, length)
	c.start(victim)
	return nil
}

func (c *natsCluster) pause(ctx context.Context, victim int, length time.Duration) error {
	return c.servers[victim].freeze(ctx, length)
}

// cutOff parts a server from the other two, while its clients still reach it.
func (c *natsCluster) cutOff(part func(*proxy, time.Duration)) brokerStrike {
	return func(ctx context.Context, victim int, length time.Duration) error {
		for _, p := range c.routes[victim] {
			part(p, length)
		}
		retry.Pause(ctx, length)
		return nil
	}
}
