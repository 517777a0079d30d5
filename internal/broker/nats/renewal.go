package nats

import (
	"cmp"
	"crypto/x509"
	"errors"

	"github.com/nats-io/jwt/v2"
	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/proof"
)

// renewing holds the credentials of the connection that is being made. nats.go makes one at a time.
type renewing struct {
	renewal broker.Renewal
	current broker.Credentials
	// proving is set if each handshake checks the server's proof of the secret.
	proving bool
}

// settings make nats.go ask for the credentials and authorities at each connection.
func (r *renewing) settings(o *natsgo.Options) error {
	if r.current.User != "" {
		o.UserInfo = func() (string, string) { return r.current.User, r.toSend().Password }
	}
	if r.current.Token != "" {
		o.TokenHandler = func() string { return r.toSend().Token }
	}
	if r.renewal.RootCAs != nil {
		o.RootCAsCB = func() (*x509.CertPool, error) { return r.renewal.RootCAs(), nil }
	}
	return nil
}

// toProve returns the secret that the server must prove, which is then the one that it is sent. A secret in the URL is fixed.
func (r *renewing) toProve(fixed string) string {
	r.proving, r.current = true, r.renewal.Credentials(r.current)
	return cmp.Or(r.current.Password, r.current.Token, fixed)
}

func (r *renewing) toSend() broker.Credentials {
	if r.proving {
		return r.current
	}
	// A secret that an embedded broker made must not go to a server that has proved nothing.
	next := r.renewal.Credentials(r.current)
	if !proof.Required(cmp.Or(next.Password, next.Token)) {
		r.current = next
	}
	return r.current
}

// mayChange reports whether a login that the server refuses may be mended while this client runs.
func (o Options) mayChange() bool {
	return o.CredsFile != "" || o.Renewal.Password != nil && o.Credentials.Password != "" || o.Renewal.Token != nil && o.Credentials.Token != ""
}

// refuseBearer is for a connection that may lack TLS, since its creds file held no secret at the start.
func refuseBearer(o *natsgo.Options) error {
	read := o.UserJWT
	if read == nil {
		return nil
	}
	o.UserJWT = func() (string, error) {
		token, err := read()
		if isBearer(token) {
			return "", errors.New("the creds file now has a bearer JWT, which needs TLS; start again with --tls")
		}
		return token, err
	}
	return nil
}

func isBearer(token string) bool {
	claims, err := jwt.DecodeUserClaims(token)
	return err == nil && claims.BearerToken
}
