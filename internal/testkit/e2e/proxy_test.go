//go:build kafka

package e2e

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/allot/internal/retry"
)

// proxy is the way from one allot to all the brokers, which the test can cut or slow.
type proxy struct {
	// address is what to give allot for --kafka.
	address string
	// renames has each broker's address as Kafka's replies spell it, and the proxy's for it.
	renames [][2][]byte

	mu sync.Mutex
	// open ends at each cut, and with it all connections.
	open                            context.Context
	cutAll                          context.CancelFunc
	cutUntil, stallUntil, slowUntil time.Time
}

func newProxy(t *testing.T, brokers []string) *proxy {
	p := &proxy{}
	p.open, p.cutAll = context.WithCancel(t.Context())
	var listeners []net.Listener
	var addresses []string
	for _, broker := range brokers {
		listener := listen(t)
		listeners, addresses = append(listeners, listener), append(addresses, listener.Addr().String())
		p.renames = append(p.renames, [2][]byte{spell(broker), spell(listener.Addr().String())})
	}
	p.address = strings.Join(addresses, ",")
	for i, listener := range listeners {
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go p.join(client, brokers[i])
			}
		}()
	}
	return p
}

// spell gives a host and port as they follow each other in a reply that names a broker.
func spell(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// cut resets every connection, and those that are made for a time.
func (p *proxy) cut(t *testing.T, length time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutAll()
	p.open, p.cutAll = context.WithCancel(t.Context())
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
		p.forward(open, client, broker, p.renames)
	}()
	go func() {
		defer hangUp()
		p.forward(open, broker, client, nil)
	}()
	<-open.Done()
}

// forward copies Kafka's messages. A client goes on to the brokers that the first one names,
// so without the renames it would leave the proxy behind.
func (p *proxy) forward(ctx context.Context, to io.Writer, from io.Reader, renames [][2][]byte) {
	for {
		message := make([]byte, 4)
		if _, err := io.ReadFull(from, message); err != nil {
			return
		}
		message = append(message, make([]byte, binary.BigEndian.Uint32(message))...)
		if _, err := io.ReadFull(from, message[4:]); err != nil {
			return
		}
		for _, rename := range renames {
			message = bytes.ReplaceAll(message, rename[0], rename[1])
		}
		retry.Pause(ctx, p.delay())
		if _, err := to.Write(message); err != nil {
			return
		}
	}
}
