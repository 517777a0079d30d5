//go:build kafka || nats

package e2e

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"example.com/allot/internal/retry"
)

// proxy is a way to some brokers, which the test can cut or slow.
type proxy struct {
	t *testing.T
	// addresses has the proxy's own for each broker.
	addresses []string
	next      nextMessage

	mu sync.Mutex
	// open ends at each cut, and with it all connections.
	open                            context.Context
	cutAll                          context.CancelFunc
	cutUntil, stallUntil, slowUntil time.Time
}

// nextMessage reads what a proxy is to pass on next.
type nextMessage func(p *proxy, from *bufio.Reader, isReply bool) ([]byte, error)

func newProxy(t *testing.T, brokers []string, next nextMessage) *proxy {
	p := &proxy{t: t, next: next}
	p.open, p.cutAll = context.WithCancel(t.Context())
	var listeners []net.Listener
	for range brokers {
		listener := listen(t)
		listeners, p.addresses = append(listeners, listener), append(p.addresses, listener.Addr().String())
	}
	for i, listener := range listeners {
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go p.join(client, brokers[i])
			}
		}()
	}
	return p
}

// cut resets every connection, and those that are made for a time.
func (p *proxy) cut(length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutAll()
	p.open, p.cutAll = context.WithCancel(p.t.Context())
	p.cutUntil = time.Now().Add(length)
}

// stall holds every message for a time, and then delivers it, even if its sender has given up.
func (p *proxy) stall(length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stallUntil = time.Now().Add(length)
}

// slow delays each message by 200 ms, for a time.
func (p *proxy) slow(length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slowUntil = time.Now().Add(length)
}

func (p *proxy) delay() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(time.Until(p.stallUntil), min(time.Until(p.slowUntil), 200*time.Millisecond))
}

func (p *proxy) join(client net.Conn, address string) {
	defer client.Close()
	p.mu.Lock()
	open, cut := p.open, time.Now().Before(p.cutUntil)
	p.mu.Unlock()
	if cut {
		return
	}
	broker, err := new(net.Dialer).DialContext(open, "tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()
	open, hangUp := context.WithCancel(open)
	defer hangUp()
	go func() {
		defer hangUp()
		p.forward(open, client, broker, true)
	}()
	go func() {
		defer hangUp()
		p.forward(open, broker, client, false)
	}()
	<-open.Done()
}

func (p *proxy) forward(ctx context.Context, to io.Writer, from io.Reader, isReply bool) {
	buffered := bufio.NewReaderSize(from, 256<<10)
	for {
		message, err := p.next(p, buffered, isReply)
		if err != nil {
			return
		}
		retry.Pause(ctx, p.delay())
		_, err = to.Write(message)
		if err != nil {
			return
		}
	}
}
