// Package kafka implements broker.Log on Apache Kafka.
//
// Connections, routing and metadata are kafka-go's Transport. Its Reader and
// Writer are not used: one delivers aborted records, and the other retries
// behind the caller's back. Record batches are coded with kmsg, in place,
// because kafka-go's decoder takes a 64 KiB page for each batch, however small,
// and hides where a batch ends.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"golang.org/x/sync/singleflight"

	"example.com/allot/internal/broker"
)

const (
	clientID = "allot"
	// dialTimeout is for all the addresses given, of which each gets 3 seconds.
	dialTimeout    = 7 * time.Second
	requestTimeout = 10 * time.Second
)

// Options says how to reach a cluster.
type Options struct {
	// Brokers are the host:port of one or more of its brokers.
	Brokers []string
	// TLS is nil for plain connections.
	TLS *tls.Config
	// SASL is one of Mechanisms, by which Credentials are shown, or empty.
	SASL        string
	Credentials broker.Credentials
	// ClientID is the name by which the cluster's quotas and logs know this client.
	ClientID string
	// Logger hears of an election's outages, and may be nil.
	Logger *slog.Logger
}

// Log is a broker.Log on a Kafka cluster.
type Log struct {
	options   Options
	seeds     *seeds
	epochs    epochs
	transport *kafkago.Transport
	client    *kafkago.Client
	watches   singleflight.Group

	lifetime context.Context // ends with Close
	end      context.CancelFunc
}

var _ broker.Log = (*Log)(nil)

// Dial connects to a cluster, and fails if none of its brokers answers.
func Dial(ctx context.Context, options Options) (*Log, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	mechanism, err := options.mechanism()
	if err != nil {
		return nil, err
	}
	l := &Log{options: options, epochs: epochs{seen: map[broker.Partition]leadership{}}}
	l.seeds = &seeds{options: options, failed: map[string]bool{}}
	l.lifetime, l.end = context.WithCancel(context.Background())
	l.transport = &kafkago.Transport{
		ClientID: cmp.Or(options.ClientID, clientID), DialTimeout: dialTimeout, Context: l.lifetime,
		Dial: l.seeds.connect, TLS: options.TLS, SASL: mechanism,
	}
	l.client = &kafkago.Client{Addr: l.seeds, Transport: l.transport, Timeout: requestTimeout}
	if _, err := l.metadata(ctx); err != nil {
		l.Close()
		return nil, options.explainHangUp(err)
	}
	return l, nil
}

// Close implements broker.Log.
func (l *Log) Close() error {
	l.end()
	l.refresh()
	return nil
}

// refresh makes the next request fetch metadata anew. The Transport has no
// other way, and would otherwise use a former leader for seconds.
func (l *Log) refresh() { l.transport.CloseIdleConnections() }

// roundTrip sends a request that the broker may hold for wait.
func (l *Log) roundTrip(ctx context.Context, request protocol.Message, wait time.Duration) (protocol.Message, error) {
	if l.lifetime.Err() != nil {
		return nil, fmt.Errorf("%w: the connection to Kafka is closed", broker.ErrRefused)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, wait+requestTimeout)
	defer cancel()
	response, err := l.transport.RoundTrip(bounded, l.client.Addr, request)
	if err == nil {
		return response, nil
	}
	// The socket shares ctx's deadline, and may notice it first.
	if deadline, set := ctx.Deadline(); ctx.Err() != nil || set && !time.Now().Before(deadline) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	l.refresh()
	return nil, fmt.Errorf("cannot reach Kafka at %s: %w", l.client.Addr, explainLogin(err))
}

// metadata returns the Transport's cached view of the cluster and some topics.
func (l *Log) metadata(ctx context.Context, topics ...string) (*metadata.Response, error) {
	for {
		before := l.seeds.left()
		response, err := l.roundTrip(ctx, &metadata.Request{TopicNames: topics}, 0)
		if err == nil {
			return response.(*metadata.Response), nil
		}
		// One seed's failure is not the cluster's, while others are left to ask.
		if left := l.seeds.left(); left == 0 || left >= before {
			return nil, err
		}
	}
}

// partitions returns those of a topic, in order, if partition index is one of them.
func (l *Log) partitions(ctx context.Context, topic string, index int) ([]metadata.ResponsePartition, error) {
	for fresh := false; ; fresh = true {
		cluster, err := l.metadata(ctx, topic)
		if err != nil {
			return nil, err
		}
		found := cluster.Topics[0]
		switch code := kafkago.Error(found.ErrorCode); {
		case code != 0 && code != kafkago.UnknownTopicOrPartition:
			return nil, l.failure(code)
		case index >= 0 && index < len(found.Partitions):
			if err := l.epochs.observe(topic, found.Partitions, time.Now()); err == nil {
				return found.Partitions, nil
			} else if fresh {
				return nil, l.failure(err)
			}
		case fresh:
			if len(found.Partitions) == 0 {
				l.epochs.forget(topic)
			}
			// Kafka does not list a topic to a client that may not see it.
			if l.options.SASL != "" || l.options.TLS != nil {
				return nil, fmt.Errorf("%w, or this client has no right to it", broker.ErrNoTopic)
			}
			return nil, broker.ErrNoTopic
		}
		l.refresh() // it may be newer than the cache
	}
}

// failure classifies an error that a broker reported. One that is not known to
// be final may come from stale metadata, and may have let an append land.
func (l *Log) failure(err error) error {
	if err = classify(err); !broker.Permanent(err) {
		l.refresh()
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
	case slices.Contains([]kafkago.Error{
		kafkago.TopicAuthorizationFailed, kafkago.ClusterAuthorizationFailed, kafkago.PolicyViolation,
		kafkago.InvalidTopic, kafkago.InvalidRecord, kafkago.InvalidTimestamp, kafkago.InvalidConfiguration,
		kafkago.InvalidPartitionNumber, kafkago.InvalidRequest, kafkago.UnsupportedVersion,
		kafkago.GroupAuthorizationFailed, kafkago.InvalidSessionTimeout, kafkago.InconsistentGroupProtocol,
	}, code):
		return fmt.Errorf("%w: %w", broker.ErrRefused, err)
	}
	return err
}
