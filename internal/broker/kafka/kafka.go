// Package kafka implements broker.Log on Apache Kafka.
//
// The election, PLAIN, SCRAM and compression are kafka-go's. Its Reader and Writer are
// not used: one delivers aborted records, and the other retries behind the
// caller's back. Nor is its Transport, which knows no topic ids, quotas or
// expiring logins, and polls every topic of the cluster. Requests and record
// batches are coded with kmsg, and package wire carries them.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/singleflight"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka/oauth"
	"example.com/allot/internal/broker/kafka/wire"
)

const requestTimeout = 10 * time.Second

var errClosed = fmt.Errorf("%w: the connection to Kafka is closed", broker.ErrRefused)

// Options says how to reach a cluster.
type Options struct {
	// Brokers are the host:port of one or more of its brokers.
	Brokers []string
	// TLS is nil for plain connections.
	TLS *tls.Config
	// SASL is one of Mechanisms, by which Credentials or OAuth's token are shown, or empty.
	SASL        string
	Credentials broker.Credentials
	OAuth       broker.OAuth
	Renewal     broker.Renewal
	// ClientID is the name by which the cluster's quotas and logs know this
	// client. By default it is allot-HOST-PID, so no two processes share a quota.
	ClientID string
	// Logger hears of risky settings, quotas and an election's outages, and may be nil.
	Logger *slog.Logger
}

// Log is a broker.Log on a Kafka cluster.
type Log struct {
	options Options
	tokens  *oauth.Keeper // nil without OAUTHBEARER
	pool    *wire.Pool
	cluster cluster
	epochs  epochs
	lookups singleflight.Group
	watches singleflight.Group
	now     func() time.Time // stamps records
	// spareBatches has buffers, each a *[]byte, into which batches are encoded.
	spareBatches sync.Pool

	// What the brokers' refusals have taught this client.
	batchLimits    sync.Map // by topic, the bytes that a batch should stay within
	fetchLimit     fetchLimit
	clockRefused   refusals
	settingsDenied refusals

	lifetime context.Context // ends with Close
	end      context.CancelFunc
}

var (
	_ broker.Log       = (*Log)(nil)
	_ broker.Inspector = (*Log)(nil)
)

// Dial connects to a cluster, and fails if none of its brokers answers.
func Dial(ctx context.Context, options Options) (*Log, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // Without it, the process id still tells this machine's clients apart.
	options.ClientID = cmp.Or(options.ClientID, fmt.Sprintf("allot-%s-%d", host, os.Getpid()))
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	l := &Log{
		options: options, now: time.Now, spareBatches: sync.Pool{New: func() any { return new([]byte) }},
		cluster: cluster{seeds: options.addresses(), doubted: map[string]bool{}, topics: map[string]*topicState{}},
		epochs:  epochs{seen: map[broker.Partition]leadership{}},
	}
	if options.usesOAuth() {
		tokens, err := oauth.Start(ctx, options.OAuth, options.Logger)
		if err != nil {
			return nil, err
		}
		l.tokens = tokens
	}
	l.lifetime, l.end = context.WithCancel(context.Background())
	l.pool = wire.NewPool(l.lifetime, wire.Options{
		Dial: options.connect, ClientID: options.ClientID, Logger: options.Logger,
		TLS: options.TLS, RootCAs: options.Renewal.RootCAs, SASL: l.mechanism,
	})
	if err := l.awaitBrokers(ctx); err != nil {
		l.Close()
		return nil, options.explainHangUp(err)
	}
	return l, nil
}

// Close implements broker.Log.
func (l *Log) Close() error {
	l.end()
	if l.tokens != nil {
		l.tokens.Close()
	}
	return nil
}

// send makes one request of the broker at an address.
func (l *Log) send(ctx context.Context, address string, request kmsg.Request, timeout time.Duration) (kmsg.Response, error) {
	if err := l.stopped(ctx); err != nil {
		return nil, err
	}
	response, err := l.pool.Exchange(ctx, address, request, timeout)
	if err == nil {
		return response, nil
	}
	if err := l.stopped(ctx); err != nil {
		return nil, err
	}
	l.pool.Forget(address)
	l.cluster.doubt(address)
	return nil, fmt.Errorf("cannot reach Kafka at %s: %w", address, l.options.explainLogin(err))
}

// stopped returns why no request should be made, or nil.
func (l *Log) stopped(ctx context.Context) error {
	if l.lifetime.Err() != nil {
		return errClosed
	}
	return ctx.Err()
}

// failure classifies an error that a broker reported about a topic. One that is
// not known to be final may come from stale metadata, and may have let an append land.
func (l *Log) failure(ctx context.Context, topic string, code int16) error {
	err := classify(kafkago.Error(code))
	if broker.Permanent(err) {
		return err
	}
	l.cluster.drop(topic)
	if errors.Is(err, kafkago.UnknownTopicOrPartition) || errors.Is(err, kafkago.UnknownTopicID) {
		// A topic that was deleted is no outage of the broker.
		if _, missing := l.topic(ctx, topic, 0); errors.Is(missing, broker.ErrNoTopic) {
			return missing
		}
	}
	return err
}

// classify gives an error its kind in package broker, if it has one.
func classify(err error) error {
	var code kafkago.Error
	errors.As(err, &code)
	switch {
	case code == kafkago.MessageSizeTooLarge, code == kafkago.RecordListTooLarge:
		return fmt.Errorf("%w: %w", broker.ErrTooLarge, err)
	case code == kafkago.KafkaStorageError:
		return fmt.Errorf("%w, or the disk has failed: %w", broker.ErrFull, err)
	case code == kafkago.TopicAuthorizationFailed:
		return fmt.Errorf("%w: this client has no right to that: %w", broker.ErrRefused, err)
	case slices.Contains([]kafkago.Error{
		kafkago.ClusterAuthorizationFailed, kafkago.PolicyViolation,
		kafkago.InvalidTopic, kafkago.InvalidRecord, kafkago.InvalidTimestamp, kafkago.InvalidConfiguration,
		kafkago.InvalidPartitionNumber, kafkago.InvalidRequest, kafkago.UnsupportedVersion,
		kafkago.GroupAuthorizationFailed, kafkago.InvalidSessionTimeout, kafkago.InconsistentGroupProtocol,
	}, code):
		return fmt.Errorf("%w: %w", broker.ErrRefused, err)
	}
	return err
}
