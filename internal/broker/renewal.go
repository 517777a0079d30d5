package broker

import (
	"context"
	"crypto/x509"
	"errors"
	"time"
)

// Renewal gives the present value of secrets that change. Each function is asked at every new
// connection, and may be nil. A client certificate changes by tls.Config.GetClientCertificate.
type Renewal struct {
	Password, Token func() string
	RootCAs         func() *x509.CertPool
}

// Check refuses a Renewal of something that was never given.
func (r Renewal) Check(first Credentials, hasTLS bool) error {
	if r.Password != nil && first.Password == "" || r.Token != nil && first.Token == "" || r.RootCAs != nil && !hasTLS {
		return errors.New("a Renewal needs the first password or token in Credentials, and TLS for its authorities")
	}
	return nil
}

// Credentials returns first as it is now. It adds no secret that first lacks, as one that is for another broker.
func (r Renewal) Credentials(first Credentials) Credentials {
	if r.Password != nil && first.Password != "" {
		first.Password = r.Password()
	}
	if r.Token != nil && first.Token != "" {
		first.Token = r.Token()
	}
	return first
}

// OAuth is a login to Kafka with SASL OAUTHBEARER.
type OAuth struct {
	// Token is called at the start, and again before its result expires.
	Token func(context.Context) (string, error)
	// Interval, if not 0, is the longest time between two calls.
	Interval time.Duration
	// Extensions are sent with the token.
	Extensions map[string]string
}
