// Package wire carries requests to Kafka's brokers, over connections that it
// keeps open and logged in. It knows nothing of topics or leaders.
package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/time/rate"

	"example.com/allot/internal/retry"
)

const (
	// maxIdle is shorter than the time after which a firewall forgets a connection.
	maxIdle = 30 * time.Second
	// throttleLogInterval is the least time between two warnings of a quota.
	throttleLogInterval = 5 * time.Minute
)

// Options says how to open a connection.
type Options struct {
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
	ClientID string
	// TLS may be nil, and so may RootCAs, which gives the authorities in place of its own.
	TLS     *tls.Config
	RootCAs func() *x509.CertPool
	// SASL gives the login of a new connection, or nil for none.
	SASL   func() (sasl.Mechanism, error)
	Logger *slog.Logger
}

// Pool gives each request a connection of its own, since a broker answers those
// of one connection in order, and a waiting fetch would hold up the rest. It is
// safe for concurrent use.
type Pool struct {
	options   Options
	lifetime  context.Context
	throttles rate.Sometimes

	mu   sync.Mutex
	idle map[string][]*conn // by address, with the latest used last
}

// NewPool returns a Pool whose connections all close when lifetime ends.
func NewPool(lifetime context.Context, options Options) *Pool {
	return &Pool{options: options, lifetime: lifetime, throttles: rate.Sometimes{Interval: throttleLogInterval}, idle: map[string][]*conn{}}
}

// Exchange sends a request once, and waits up to timeout for its answer. It sets
// the request's version to the newest that both sides speak, and no higher than
// one that is set already.
//
// If a quota was exceeded, the broker's answer says for how long it will not
// listen. Exchange waits that out before it returns, so callers slow down.
func (p *Pool) Exchange(ctx context.Context, address string, request kmsg.Request, timeout time.Duration) (kmsg.Response, error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c, err := p.take(bounded, address)
	if err != nil {
		return nil, err
	}
	response, err := c.exchange(bounded, request)
	if err != nil {
		c.close()
		return nil, err
	}
	if pause := Throttle(response); pause > 0 {
		p.throttles.Do(func() {
			p.options.Logger.Warn("a quota on Kafka slows this client down", "client_id", p.options.ClientID, "request", kmsg.NameForKey(request.Key()), "pause", pause)
		})
		retry.Pause(ctx, pause)
		if ctx.Err() != nil {
			c.close() // The broker still does not listen to it.
		}
	}
	p.release(address, c)
	return response, nil
}

// Throttle returns how long a quota told the client to pause.
func Throttle(response kmsg.Response) time.Duration {
	throttled, ok := response.(kmsg.ThrottleResponse)
	if !ok {
		return 0
	}
	// Before Kafka 2.0 it was the broker that paused.
	milliseconds, clientPauses := throttled.Throttle()
	if !clientPauses {
		return 0
	}
	return time.Duration(milliseconds) * time.Millisecond
}

// take returns an idle connection, or else a new one.
func (p *Pool) take(ctx context.Context, address string) (*conn, error) {
	if c := p.takeIdle(address); c != nil {
		return c, nil
	}
	return open(ctx, p.lifetime, p.options, address)
}

func (p *Pool) takeIdle(address string) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	usable := p.idle[address][:0]
	for _, c := range p.idle[address] {
		if c.usable(now) {
			usable = append(usable, c)
		} else {
			c.close()
		}
	}
	if len(usable) == 0 {
		delete(p.idle, address)
		return nil
	}
	last := len(usable) - 1
	p.idle[address] = usable[:last]
	return usable[last]
}

func (p *Pool) release(address string, c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.idleSince = time.Now()
	p.idle[address] = append(p.idle[address], c)
}

// Forget closes the idle connections to a broker. When one connection turns out
// to be dead the others usually are too, and each would cost a timeout to find out.
func (p *Pool) Forget(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle[address] {
		c.close()
	}
	delete(p.idle, address)
}
