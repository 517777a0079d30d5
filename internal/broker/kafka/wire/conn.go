package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxResponseBytes keeps another protocol's greeting from being taken for a length.
const maxResponseBytes = 256 << 20

var errNotKafka = errors.New("the answer is not Kafka's: does this port need TLS, or belong to another program?")

// conn is a connection that carries one request at a time.
type conn struct {
	socket    net.Conn
	formatter *kmsg.RequestFormatter
	sent      int32  // the number of requests, by which answers are matched
	request   []byte // the latest, whose room the next one uses

	// A goroutine reads all the time, so an idle connection notices that the broker closed it.
	answers chan []byte
	life    context.Context // ends with the reason why the connection closed
	end     context.CancelCauseFunc

	offered   map[kmsg.Key]span
	expires   time.Time // zero if the login lasts
	idleSince time.Time
}

// open connects, agrees on versions and logs in. If a token is refused, it tries once more with a newer one.
func open(ctx, lifetime context.Context, options Options, address string) (*conn, error) {
	mechanism, err := options.SASL()
	if err != nil {
		return nil, err
	}
	c, refusal := openWith(ctx, lifetime, options, address, mechanism)
	token, isToken := mechanism.(tokenLogin)
	if !isToken || !errors.Is(refusal, kafkago.SASLAuthenticationFailed) {
		return c, refusal
	}
	if err := token.Refused(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", err, refusal)
	}
	mechanism, err = options.SASL()
	if err != nil {
		return nil, err
	}
	return openWith(ctx, lifetime, options, address, mechanism)
}

func openWith(ctx, lifetime context.Context, options Options, address string, mechanism sasl.Mechanism) (*conn, error) {
	socket, err := options.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &conn{socket: socket, formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID(options.ClientID)), answers: make(chan []byte)}
	c.life, c.end = context.WithCancelCause(lifetime)
	context.AfterFunc(c.life, func() { socket.Close() })
	if err := c.greet(ctx, options, address, mechanism); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) greet(ctx context.Context, options Options, address string, mechanism sasl.Mechanism) error {
	if options.TLS != nil {
		config := options.TLS.Clone()
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(address)
		}
		if options.RootCAs != nil {
			config.RootCAs = options.RootCAs()
		}
		secured := tls.Client(c.socket, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			return err
		}
		c.socket = secured
	}
	go func() { c.end(c.readAnswers()) }()
	if err := c.askVersions(ctx); err != nil {
		return err
	}
	if mechanism == nil {
		return nil
	}
	return c.logIn(ctx, mechanism)
}

func (c *conn) close() { c.end(net.ErrClosed) }

func (c *conn) usable(now time.Time) bool {
	return c.life.Err() == nil && now.Sub(c.idleSince) < maxIdle && !c.expiring(now)
}

func (c *conn) expiring(now time.Time) bool { return !c.expires.IsZero() && !now.Before(c.expires) }

func (c *conn) readAnswers() error {
	// With a buffer, a short answer takes one read.
	socket := bufio.NewReader(c.socket)
	for {
		answer, err := readFrame(socket)
		if err != nil {
			return err
		}
		select {
		case c.answers <- answer:
		case <-c.life.Done():
			return nil
		}
	}
}

func (c *conn) exchange(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	if err := c.chooseVersion(request); err != nil {
		return nil, err
	}
	return c.roundTrip(ctx, request)
}

// roundTrip closes the connection if ctx ends, since Kafka cannot call a request off.
func (c *conn) roundTrip(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	stop := context.AfterFunc(ctx, func() { c.end(ctx.Err()) })
	defer stop()
	c.sent++
	c.request = c.formatter.AppendRequest(c.request[:0], request, c.sent)
	// A write that fails also fails the reader, which knows the cause better, as of a TLS alert.
	_, _ = c.socket.Write(c.request)
	select {
	case answer := <-c.answers:
		return decode(answer, request, c.sent)
	case <-c.life.Done():
		return nil, context.Cause(c.life)
	}
}

func decode(answer []byte, request kmsg.Request, number int32) (kmsg.Response, error) {
	reader := kbin.Reader{Src: answer}
	if reader.Int32() != number {
		return nil, errNotKafka
	}
	if request.IsFlexible() {
		kmsg.SkipTags(&reader)
	}
	response := request.ResponseKind()
	if err := response.ReadFrom(reader.Src); err != nil {
		return nil, fmt.Errorf("cannot read the answer to %s: %w", kmsg.NameForKey(request.Key()), err)
	}
	return response, nil
}
