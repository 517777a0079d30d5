package embedded

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// acceptPause keeps a listener that has run out of file descriptors from spinning.
const acceptPause = 100 * time.Millisecond

// relay takes the connections to a port on which loopback clients may do without TLS, and no others.
// A NATS server's own port is the same for all: if TLS were optional there, a client on another
// machine would send its secret in the clear before it could be turned away.
type relay struct {
	listener net.Listener
	// target returns the server, which itself listens on loopback and requires TLS there.
	target func() *server.Server
	busy   sync.WaitGroup
}

func startRelay(address netip.AddrPort, target func() *server.Server) (*relay, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener, target: target}
	r.busy.Go(r.accept)
	return r, nil
}

func (r *relay) accept() {
	for {
		client, err := r.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			<-time.After(acceptPause)
		default:
			r.busy.Go(func() { r.carry(client) })
		}
	}
}

// carry copies both ways until either side hangs up.
func (r *relay) carry(client net.Conn) {
	defer client.Close()
	inner, err := r.dialFor(client)
	if err != nil {
		return // The server is not running, and the client will try again.
	}
	r.busy.Go(func() {
		defer inner.Close()
		_, _ = io.Copy(inner, client)
	})
	_, _ = io.Copy(client, inner)
}

func (r *relay) dialFor(client net.Conn) (net.Conn, error) {
	nats := r.target()
	address := nats.Addr()
	if address == nil {
		return nil, net.ErrClosed
	}
	if client.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
		return nats.InProcessConn() // The server leaves TLS optional on these.
	}
	return net.Dial("tcp", address.String())
}

// close comes after the server's shutdown, which ends the connections.
func (r *relay) close() error {
	err := r.listener.Close()
	r.busy.Wait()
	return err
}
