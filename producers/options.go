package producers

import (
	"crypto/tls"
	"log/slog"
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
	// SASL is how Kafka is shown the Credentials: plain, scram-sha-256 or scram-sha-512.
	SASL string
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
