package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/kafka/oauth"
)

// Mechanisms lists the values of Options.SASL, in which case does not matter.
const Mechanisms = "plain, oauthbearer, scram-sha-256 or scram-sha-512"

const connectTimeout = 3 * time.Second

// Check refuses options that cannot work or are not safe, without connecting.
func (o Options) Check() error {
	if len(o.Brokers) == 0 {
		return errors.New("no Kafka broker was given")
	}
	if strings.Contains(strings.Join(o.Brokers, ""), "@") {
		return errors.New("a Kafka broker is host:port, with no user or password in it")
	}
	for _, address := range o.addresses() {
		if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
			return fmt.Errorf("the Kafka broker %q is not host:port", address)
		}
		if err := o.checkPrivate(address); err != nil {
			return err
		}
	}
	if o.usesOAuth() {
		return o.checkOAuth()
	}
	if o.OAuth.Token != nil || len(o.OAuth.Extensions) > 0 {
		return errors.New("an OAuth token and SASL extensions are only for the SASL mechanism oauthbearer")
	}
	_, err := o.passwordLogin(o.Credentials)
	return err
}

func (o Options) usesOAuth() bool { return strings.EqualFold(o.SASL, "oauthbearer") }

func (o Options) checkOAuth() error {
	switch {
	case o.OAuth.Token == nil:
		return errors.New("SASL OAUTHBEARER needs an OAuth token, from a file or a command")
	case o.Credentials != broker.Credentials{}:
		return errors.New("SASL OAUTHBEARER takes no user, password or NATS token")
	}
	return oauth.CheckExtensions(o.OAuth.Extensions)
}

func (o Options) addresses() []string {
	addresses := make([]string, len(o.Brokers))
	for i, address := range o.Brokers {
		addresses[i] = strings.TrimSpace(address)
	}
	return addresses
}

func (o Options) checkPrivate(address string) error {
	switch {
	case o.TLS != nil || broker.Loopback(address):
	case strings.EqualFold(o.SASL, "plain"):
		return fmt.Errorf("%w: SASL PLAIN without TLS would send the password to %s in the clear", broker.ErrRefused, address)
	case o.usesOAuth():
		return fmt.Errorf("%w: SASL OAUTHBEARER without TLS would send the token to %s in the clear", broker.ErrRefused, address)
	}
	return nil
}

// mechanism returns the login of a new connection, or nil if there is no SASL.
func (l *Log) mechanism() (sasl.Mechanism, error) {
	if l.tokens != nil {
		return l.tokens.Login(), nil
	}
	return l.options.passwordLogin(l.options.Renewal.Credentials(l.options.Credentials))
}

func (o Options) passwordLogin(c broker.Credentials) (sasl.Mechanism, error) {
	switch err := c.Check(); {
	case c.Token != "":
		return nil, errors.New("a token is for NATS, not Kafka")
	case err != nil:
		return nil, err
	case o.SASL == "" && c.User == "":
		return nil, nil
	case c.User == "":
		return nil, errors.New("SASL needs a user and a password")
	}
	algorithm := scram.SHA512
	switch strings.ToLower(o.SASL) {
	case "plain":
		return plain.Mechanism{Username: c.User, Password: c.Password}, nil
	case "scram-sha-256":
		algorithm = scram.SHA256
	case "scram-sha-512":
	default:
		return nil, errors.New("a user on Kafka needs a SASL mechanism: plain, scram-sha-256 or scram-sha-512")
	}
	mechanism, err := scram.Mechanism(algorithm, c.User, c.Password)
	if err != nil { // which quotes the password
		return nil, errors.New("the user or the password has a character that SCRAM forbids")
	}
	return mechanism, nil
}

// connect opens every connection, also to the brokers that the first one names.
func (o Options) connect(ctx context.Context, network, address string) (net.Conn, error) {
	if err := o.checkPrivate(address); err != nil {
		return nil, err
	}
	return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
}

// explainLogin puts the cause first, if err is from a broker that turned a connection away.
func (o Options) explainLogin(err error) error {
	switch {
	case errors.Is(err, kafkago.SASLAuthenticationFailed) && o.usesOAuth():
		return fmt.Errorf("the broker refused the OAuth token or its extensions: %w", err)
	case errors.Is(err, kafkago.SASLAuthenticationFailed):
		return fmt.Errorf("wrong user or password: %w", err)
	case errors.Is(err, kafkago.UnsupportedSASLMechanism), errors.Is(err, kafkago.IllegalSASLState):
		return fmt.Errorf("the broker does not offer this SASL mechanism on this port: %w", err)
	}
	return broker.ExplainTLS(err)
}

// explainHangUp is for the first connection: Kafka hangs up without a word on
// a client that speaks the wrong protocol.
func (o Options) explainHangUp(err error) error {
	if !broker.HungUp(err) {
		return err
	}
	if o.TLS == nil {
		return fmt.Errorf("%w (the broker hung up: does this port need TLS or SASL?)", err)
	}
	return fmt.Errorf("%w (the broker hung up: does this port need SASL or a client certificate, or have no TLS?)", err)
}
