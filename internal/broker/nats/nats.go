// Package nats implements broker.Log on NATS JetStream, 2.12 or later.
//
// A topic is a stream with one partition, whose one subject is the topic's
// name, so a plain publish from any client is a record. A message's offset is
// its stream sequence less 1, and its key, if any, is in the Allot-Key header.
package nats

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

const (
	dialTimeout       = 3 * time.Second
	requestTimeout    = 10 * time.Second
	objectionInterval = 30 * time.Second
	reconnectPause    = 250 * time.Millisecond
	// A server that vanishes without closing is left after two unanswered pings, by default in 4 to 6 minutes.
	pingInterval = 5 * time.Second
)

// Options says how to reach a server.
type Options struct {
	// URL is that of one server, or several joined by commas.
	URL string
	// TLS, if not nil, is required of the server.
	TLS *tls.Config
	// Credentials, or else the JWT and seed in CredsFile, say who the client is.
	Credentials broker.Credentials
	CredsFile   string
	// SavedToken, in place of those, is the path of a file with a token that an embedded broker made.
	SavedToken string
	Renewal    broker.Renewal
	// InProcess, unless nil, is a server within this process. It is reached with neither a socket nor TLS.
	InProcess natsgo.InProcessConnProvider
	// Logger hears what the server objects to, and may be nil.
	Logger *slog.Logger
}

// Log is a broker.Log on JetStream.
type Log struct {
	conn    *natsgo.Conn
	js      jetstream.JetStream
	session *session
	logger  *slog.Logger
	kept    keptWatches
	ends    knownEnds
	// spareInboxes has channels for the replies to a get, which are too large to make for each.
	spareInboxes sync.Pool
}

var _ broker.Log = (*Log)(nil)

// Dial connects to a server, and fails if it does not answer or has no
// JetStream. A connection that is lost later is made again in the background.
func Dial(ctx context.Context, options Options) (*Log, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	logger := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	objections := rate.Sometimes{Interval: objectionInterval}
	session := newSession()
	conn, err := options.connect(
		natsgo.Name("allot"), natsgo.Timeout(dialTimeout),
		natsgo.MaxReconnects(-1), natsgo.ReconnectWait(reconnectPause), natsgo.PingInterval(pingInterval),
		// While disconnected, an append fails rather than being sent at some later time.
		natsgo.ReconnectBufSize(-1),
		natsgo.DisconnectErrHandler(func(*natsgo.Conn, error) { session.lost() }),
		// Calls would only say that the server is out of reach, and not that it turns this client away.
		natsgo.ReconnectErrHandler(func(_ *natsgo.Conn, err error) {
			objections.Do(func() { logger.Warn("cannot connect to NATS again", "error", options.explainLogin(err)) })
		}),
		natsgo.ErrorHandler(func(conn *natsgo.Conn, _ *natsgo.Subscription, err error) {
			session.unlessReturned(conn, err, func() { logger.Warn("NATS connection", "error", options.explainLogin(err)) })
		}))
	if err != nil {
		return nil, fmt.Errorf("cannot reach NATS at %s: %w", hosts(options.URL), options.explainLogin(err))
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err == nil {
		_, err = js.AccountInfo(ctx)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot use JetStream at %s: %w", hosts(options.URL), err)
	}
	return &Log{conn: conn, js: js, session: session, logger: logger, kept: keptWatches{watches: map[broker.Position]*watch{}}}, nil
}

// onEmbedded reports whether the server is the one that allot embeds.
func (l *Log) onEmbedded() bool {
	return l.conn.ConnectedServerName() == subjects.EmbeddedServer && l.conn.ConnectedClusterName() == ""
}

// ping returns once all that the server had sent to this client has arrived.
func (l *Log) ping(ctx context.Context) error {
	_, err := request(ctx, l.session, func(ctx context.Context) (any, error) { return nil, l.conn.FlushWithContext(ctx) })
	return err
}

// Close implements broker.Log.
func (l *Log) Close() error {
	l.conn.Close()
	return nil
}

// JetStream's error codes that nats.go has no name for.
const (
	codeNoMemory       jetstream.ErrorCode = 10028
	codeSubjectOverlap jetstream.ErrorCode = 10065
	codeNotClustered   jetstream.ErrorCode = 10074
	codeHeaderTooLarge jetstream.ErrorCode = 10097
	codeSealed         jetstream.ErrorCode = 10109
	codeAtomicDisabled jetstream.ErrorCode = 10174
)

func code(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// classify gives an error its kind in package broker, if it has one.
func classify(err error) error {
	switch code(err) {
	case jetstream.JSErrCodeStreamNotFound:
		return broker.ErrNoTopic
	case jetstream.JSErrCodeStreamWrongLastSequence, jetstream.JSErrCodeStreamWrongLastSequenceConstant:
		return fmt.Errorf("%w: %w", broker.ErrWrongOffset, err)
	case jetstream.JSErrCodeStreamMessageExceedsMaximum, codeHeaderTooLarge:
		return fmt.Errorf("%w: %w", broker.ErrTooLarge, err)
	case codeSealed:
		return fmt.Errorf("%w: the stream is sealed; has the cluster moved, by `allot state save --final`?", broker.ErrRefused)
	case codeNoMemory, codeSubjectOverlap, codeAtomicDisabled:
		return fmt.Errorf("%w: %w", broker.ErrRefused, err)
	}
	switch {
	case errors.Is(err, natsgo.ErrConnectionClosed):
		return fmt.Errorf("%w: %w", broker.ErrRefused, err)
	case errors.Is(err, natsgo.ErrReconnectBufExceeded):
		return errDisconnected
	}
	return err
}
