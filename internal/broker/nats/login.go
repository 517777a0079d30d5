package nats

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/nats-io/jwt/v2"
	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/proof"
)

// connect logs in, and sends a secret only where it is safe. A token that an embedded broker made goes
// only to a server with its proof. Any other secret needs TLS, unless the server is on loopback.
func (o Options) connect(settings ...natsgo.Option) (*natsgo.Conn, error) {
	servers, err := o.servers()
	if err != nil {
		return nil, err
	}
	login := &renewing{renewal: o.Renewal, current: o.Credentials}
	settings = append(settings, login.settings)
	if o.mayChange() {
		// The server may get a new secret before the file does.
		settings = append(settings, natsgo.IgnoreAuthErrorAbort())
	}
	if o.CredsFile != "" {
		settings = append(settings, natsgo.UserCredentials(o.CredsFile))
	}
	dial := func(more ...natsgo.Option) (*natsgo.Conn, error) {
		return natsgo.Connect(o.URL, slices.Concat(settings, more)...)
	}
	secret := o.secret(servers)
	proved := o.requireProof(func() (string, error) { return login.toProve(secret), nil })
	switch {
	case o.InProcess != nil:
		return dial(natsgo.InProcessServer(o.InProcess))
	case o.SavedToken != "":
		return dial(o.sendSavedToken()...)
	case proof.Required(secret):
		return dial(proved)
	case o.TLS != nil:
		return dial(natsgo.Secure(o.TLS))
	case slices.ContainsFunc(servers, asksForTLS):
		return dial()
	case secret == "" && !o.hasBearerToken():
		return dial(refuseBearer)
	}
	// A server on loopback may name others of its cluster, which are not on loopback.
	guard := natsgo.IgnoreDiscoveredServers()
	if slices.ContainsFunc(servers, isRemote) {
		guard = natsgo.Secure()
	}
	conn, err := dial(guard)
	switch {
	case errors.Is(err, natsgo.ErrSecureConnWanted):
		return nil, fmt.Errorf("the server has no TLS, and allot sends no password or token over a network in the clear: %w", err)
	case secret != "" && isEmbedded(err):
		return dial(proved)
	}
	return conn, err
}

// secret returns the password or token, wherever it was given.
func (o Options) secret(servers []*url.URL) string {
	secret := cmp.Or(o.Credentials.Password, o.Credentials.Token)
	for _, server := range servers {
		password, _ := server.User.Password()
		secret = cmp.Or(secret, password, server.User.Username())
	}
	return secret
}

// hasBearerToken reports whether the JWT of the creds file is enough to log in. Any other is no secret,
// since it needs a signature from the seed. A file that cannot be read is for nats.go to complain of.
func (o Options) hasBearerToken() bool {
	creds, _ := os.ReadFile(o.CredsFile)
	token, _ := jwt.ParseDecoratedJWT(creds)
	return isBearer(token)
}

// sendSavedToken reads the file at each connection, since a broker that starts afresh makes a new token.
func (o Options) sendSavedToken() []natsgo.Option {
	// nats.go makes one connection at a time, and asks for the token after the handshake that checked it.
	var token string
	read := func() (string, error) {
		text, err := os.ReadFile(o.SavedToken)
		token = strings.TrimSpace(string(text))
		if err == nil && !proof.Required(token) {
			err = fmt.Errorf("%s holds no token that allot made", o.SavedToken)
		}
		return token, err
	}
	return []natsgo.Option{o.requireProof(read), natsgo.TokenHandler(func() string { return token })}
}

// requireProof asks for TLS, and ends the handshake unless the server proves that it knows the secret.
func (o Options) requireProof(secret func() (string, error)) natsgo.Option {
	config := &tls.Config{MinVersion: tls.VersionTLS13}
	if o.TLS != nil {
		config = o.TLS.Clone()
	}
	// The proof takes the place of the system's authorities. Any that the user named are checked as well.
	config.InsecureSkipVerify = config.RootCAs == nil && o.Renewal.RootCAs == nil
	config.VerifyConnection = func(state tls.ConnectionState) error {
		known, err := secret()
		if err != nil {
			return err
		}
		return proof.Check(known, state.PeerCertificates[0])
	}
	return natsgo.Secure(config)
}

// isEmbedded reports whether err is from a handshake with an embedded broker, which no authority vouches for.
func isEmbedded(err error) bool {
	untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok && slices.ContainsFunc(untrusted.UnverifiedCertificates, proof.Offered)
}

func asksForTLS(server *url.URL) bool { return server.Scheme == "tls" || server.Scheme == "wss" }

func isRemote(server *url.URL) bool {
	// A connection to 0.0.0.0 stays on this machine.
	host := server.Hostname()
	return !broker.Loopback(net.JoinHostPort(host, "0")) && !net.ParseIP(host).IsUnspecified()
}
