package producers

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"time"
)

// Options says where allot's topics are. The zero value means this user's embedded broker.
type Options struct {
	// Kafka lists one or more brokers as host:port.
	Kafka []string
	// NATS is the URL of a server with JetStream.
	NATS string
	// TopicPrefix begins the name of every topic, and defaults to "allot".
	TopicPrefix string
	// TLS, if not nil, secures every connection. With a certificate in it, it is mutual TLS.
	TLS *tls.Config
	// Credentials are a User and Password or, on NATS, a Token. With none, the token
	// of an embedded broker that this user has run at the address is found and used.
	Credentials Credentials
	// Renewal is for Credentials and authorities that change while the program runs.
	Renewal Renewal
	// SASL is how Kafka is shown the Credentials: plain, scram-sha-256 or scram-sha-512.
	// With oauthbearer it is shown OAuth's token instead.
	SASL  string
	OAuth OAuth
	// NATSCreds is the path of a NATS creds file, which stands in for Credentials.
	NATSCreds string
	// ClientID is the name by which Kafka applies quotas. By default each process has its own.
	ClientID string
	// Logger hears of outages, and may be nil.
	Logger *slog.Logger
}

// Credentials are what a client logs in with.
type Credentials struct {
	User, Password string
	Token          string
}

// Renewal gives the present value of what Credentials and TLS held at first. Each function may be nil, is asked
// at every new connection, and must be safe for concurrent use. For a client certificate, set TLS.GetClientCertificate.
type Renewal struct {
	Password, Token func() string
	RootCAs         func() *x509.CertPool
}

// OAuth is a login to Kafka with SASL OAUTHBEARER. It needs TLS, unless the brokers are on loopback.
type OAuth struct {
	// Token is called by Dial, and then in the background before its result expires, or when the broker
	// refuses that. It must return when its context ends. Its errors are logged, so they must hold no secret.
	Token func(context.Context) (string, error)
	// Interval, if not 0, is the longest time between two calls.
	Interval time.Duration
	// Extensions are sent with the token, such as Confluent Cloud's logicalCluster.
	Extensions map[string]string
}
