// Package connect opens the broker that a user's options name.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// DefaultPrefix begins the name of every topic.
	DefaultPrefix = "allot"
	// EmbeddedAddress is where the embedded broker listens by default.
	EmbeddedAddress = "127.0.0.1:4222"
	// TopicHeartbeatSamples is where the embedded broker keeps a sample of the heartbeats that it has
	// deleted. Each has the time at which the broker stored the original.
	TopicHeartbeatSamples schemas.Topic = "heartbeats.samples"
)

// ErrNoToken is from options that name no broker and no credentials, for a user who has never run the embedded one.
var ErrNoToken = errors.New("you have run no embedded broker at " + EmbeddedAddress +
	" that made a token, and gave no token or password for one")

// Options says where allot's topics are. The zero value means this user's embedded broker.
type Options struct {
	// Kafka lists one or more brokers as host:port.
	Kafka []string
	// NATS is the URL of a server with JetStream.
	NATS string
	// InProcess, unless nil, is that server, if it runs in this process.
	InProcess natsgo.InProcessConnProvider
	// NodeNATS, beside Kafka, is the URL of a NATS server that has a subject for each node's
	// decisions. Only serve and the agent use it. It gets TLS, the Token and NATSCreds.
	NodeNATS    string
	TopicPrefix string
	// TLS, if not nil, secures every connection. With a certificate in it, it is mutual TLS.
	TLS *tls.Config
	// Credentials are a User and Password or, on NATS, a Token. With none, the token
	// of an embedded broker that this user has run at the address is found and used.
	Credentials broker.Credentials
	// Renewal gives the Credentials and authorities of later connections.
	Renewal broker.Renewal
	// SASL is how Kafka is shown the Credentials, or OAuth's token: one of kafka.Mechanisms.
	SASL  string
	OAuth broker.OAuth
	// NATSCreds is the path of a NATS creds file, which stands in for Credentials.
	NATSCreds string
	// ClientID is the name by which Kafka applies quotas. By default each process has its own.
	ClientID string
	// Logger hears of outages, and may be nil.
	Logger *slog.Logger
}

// Link is a connection to one set of allot's topics.
type Link struct {
	Log broker.Log
	// Elector and Trimmer use Log's connection, so close campaigns before it.
	Elector broker.Elector
	Trimmer broker.Trimmer
	Prefix  string
	Retries *retry.Monitor
	OnNATS  bool
}

// Check refuses options that contradict each other or are not safe, without connecting.
func (o Options) Check() error {
	if err := o.Renewal.Check(o.Credentials, o.TLS != nil); err != nil {
		return err
	}
	onKafka := len(o.Kafka) > 0
	switch {
	case onKafka && o.NATS != "":
		return errors.New("give either Kafka brokers or a NATS server, not both")
	case o.NodeNATS != "" && !onKafka:
		return errors.New("subjects for nodes are only for use beside Kafka")
	case o.NodeNATS != "":
		return cmp.Or(o.kafka().Check(), o.nats().Check())
	case (o.SASL != "" || o.OAuth.Token != nil || len(o.OAuth.Extensions) > 0) && !onKafka:
		return errors.New("SASL is only for Kafka")
	case o.NATSCreds != "" && o.NATS == "":
		return errors.New("a creds file is only for a NATS server that is given by its URL")
	case onKafka:
		return o.kafka().Check()
	case o.TLS != nil && o.NATS == "":
		return errors.New("TLS settings are for Kafka, or a NATS server that is given by its URL: the embedded broker needs none")
	}
	return o.nats().Check()
}

func (o Options) kafka() kafka.Options {
	if o.NodeNATS != "" {
		o.Credentials.Token = ""
	}
	return kafka.Options{
		Brokers: o.Kafka, TLS: o.TLS, SASL: o.SASL, Credentials: o.Credentials, OAuth: o.OAuth, Renewal: o.Renewal,
		ClientID: o.ClientID, Logger: o.Logger,
	}
}

func (o Options) nats() nats.Options {
	if o.NodeNATS != "" {
		// Kafka's password is never shown to another server.
		o.Credentials = broker.Credentials{Token: o.Credentials.Token}
	}
	url := cmp.Or(o.NodeNATS, o.NATS, "nats://"+EmbeddedAddress)
	return nats.Options{
		URL: url, InProcess: o.InProcess, TLS: o.TLS, Credentials: o.Credentials, Renewal: o.Renewal, CredsFile: o.NATSCreds, Logger: o.Logger,
	}
}

// Dial connects, and fails if the broker does not answer or turns the client
// away. The caller closes the Link's Log.
func Dial(ctx context.Context, options Options) (Link, error) {
	var log interface {
		broker.Log
		broker.Elector
		broker.Trimmer
	}
	err := options.Check()
	switch {
	case err != nil:
	case len(options.Kafka) > 0:
		log, err = kafka.Dial(ctx, options.kafka())
	default:
		log, err = options.dialNATS(ctx)
	}
	if err != nil {
		return Link{}, err
	}
	return Link{
		Log: log, Elector: log, Trimmer: log, OnNATS: len(options.Kafka) == 0,
		Prefix: cmp.Or(options.TopicPrefix, DefaultPrefix), Retries: retry.NewMonitor(options.Logger),
	}, nil
}

func (o Options) dialNATS(ctx context.Context) (*nats.Log, error) {
	options, err := o.withSavedToken(ctx)
	if err != nil {
		return nil, err
	}
	return nats.Dial(ctx, options)
}

// withSavedToken stands in for missing credentials with the token that this user's embedded broker saved for the address.
func (o Options) withSavedToken(ctx context.Context) (nats.Options, error) {
	options := o.nats()
	host, port, single := options.Address()
	if single && options.Anonymous() {
		options.SavedToken = findToken(ctx, host, port)
	}
	// Any user can listen at the default address, and an agent would run what that one says.
	if o.NATS == "" && options.Anonymous() {
		return nats.Options{}, ErrNoToken
	}
	return options, nil
}

// DialNodeNATS connects to the server that NodeNATS names. The caller closes the Log.
func DialNodeNATS(ctx context.Context, options Options) (*nats.Log, error) {
	if options.NodeNATS == "" {
		return nil, errors.New("no NATS server was given beside Kafka")
	}
	return nats.Dial(ctx, options.nats())
}

// Name returns a topic's name on the broker.
func (l Link) Name(topic schemas.Topic) string { return topic.Name(l.Prefix) }

// Topics describes the topics that allot cannot do without, but for those of sources. The keyed ones get partitions.
func (l Link) Topics(partitions int) []broker.Topic {
	return []broker.Topic{
		{Name: l.Name(schemas.TopicRequests), Partitions: partitions, Input: true},
		{Name: l.Name(schemas.TopicOutcomes), Partitions: partitions, Input: true},
		{Name: l.Name(schemas.TopicHeartbeats), Partitions: partitions, Input: true, Compactable: true},
		{Name: l.Name(schemas.TopicAdmin), Partitions: 1, Input: true},
		{Name: l.Name(schemas.TopicDecisions), Partitions: partitions},
		{Name: l.Name(schemas.TopicResults), Partitions: partitions},
		{Name: l.Name(schemas.TopicMetrics), Partitions: partitions, Compactable: true},
		{Name: l.Name(schemas.TopicRejects), Partitions: 1},
		{Name: l.Name(schemas.TopicJournal), Partitions: 1, Journal: true},
	}
}

// OutputTopic describes the topic of what containers print. allot schedules without it.
func (l Link) OutputTopic(partitions int) broker.Topic {
	return broker.Topic{Name: l.Name(schemas.TopicOutput), Partitions: partitions, MaxBytes: 1 << 30}
}

// Offsets returns what each partition of a topic holds, retrying until ctx ends.
func (l Link) Offsets(ctx context.Context, topic schemas.Topic) (ranges []broker.Range, err error) {
	err = l.Retries.Do(ctx, func() (err error) {
		ranges, err = l.Log.Offsets(ctx, l.Name(topic))
		return err
	})
	if errors.Is(err, broker.ErrNoTopic) {
		return nil, fmt.Errorf("%w (%s)", err, l.whoCreates(topic))
	}
	return ranges, err
}

func (l Link) whoCreates(topic schemas.Topic) string {
	hint := fmt.Sprintf("`allot serve` creates the topics: has it run on this broker, with the prefix %q?", l.Prefix)
	if topic == schemas.TopicDecisions || topic == schemas.TopicHeartbeats || topic == schemas.TopicOutcomes {
		hint += " A router's front has no such topic: use a cell's prefix"
	}
	return hint
}
