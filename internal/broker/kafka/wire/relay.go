package wire

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"time"
)

// replaceTimeout leaves a request time to go over the old connection.
const replaceTimeout = 2 * time.Second

// Relay returns a connection for a client that codes its own requests, and sends one at a time. Behind it, a
// connection whose login is about to expire gives way to a new one, which that client does not notice.
func (p *Pool) Relay(ctx context.Context, address string) (net.Conn, error) {
	life, end := context.WithCancel(p.lifetime)
	c, err := open(ctx, life, p.options, address)
	if err != nil {
		end()
		return nil, err
	}
	near, far := net.Pipe()
	context.AfterFunc(life, func() { far.Close() })
	go func() {
		defer end()
		p.relay(life, far, c, address)
	}()
	return relayed{near, end}, nil
}

// relayed calls off a request that waits for its answer, when it is closed.
type relayed struct {
	net.Conn
	end context.CancelFunc
}

func (r relayed) Close() error {
	r.end()
	return r.Conn.Close()
}

// relay returns at the first failure. The client then dials again, and hears the cause from that.
func (p *Pool) relay(life context.Context, client net.Conn, c *conn, address string) {
	for {
		request, err := readFrame(client)
		if err != nil {
			return
		}
		if c.expiring(time.Now()) {
			c = p.replace(life, c, address)
		}
		// A write that fails also fails the reader.
		_, _ = c.socket.Write(frame(request))
		select {
		case answer := <-c.answers:
			_, _ = client.Write(frame(answer))
		case <-c.life.Done():
			return
		}
	}
}

// replace keeps the old connection if no new one can be had, since its login has some time left.
func (p *Pool) replace(life context.Context, old *conn, address string) *conn {
	ctx, cancel := context.WithTimeout(life, replaceTimeout)
	defer cancel()
	c, err := open(ctx, life, p.options, address)
	if err != nil {
		return old
	}
	old.close()
	return c
}

// readFrame gives each message a buffer of its own, which fetched records point into.
func readFrame(from io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxResponseBytes {
		return nil, errNotKafka
	}
	message := make([]byte, size)
	_, err := io.ReadFull(from, message)
	return message, err
}

func frame(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)
}
