package nats

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/embedded"
)

// farAway is taken for another machine. It is never looked up: a wire leads it to a test's own server.
const farAway = "broker.test:4222"

// wire leads every connection to one server on loopback, and notes what the client sends.
type wire struct {
	to   string
	mu   sync.Mutex
	sent bytes.Buffer
}

type wired struct {
	net.Conn
	*wire
}

func (w *wire) Dial(network, _ string) (net.Conn, error) {
	conn, err := net.Dial(network, w.to)
	return wired{conn, w}, err
}

func (w wired) Write(data []byte) (int, error) {
	w.mu.Lock()
	w.sent.Write(data)
	w.mu.Unlock()
	return w.Conn.Write(data)
}

// login connects to the server at address, whatever the options' URL, and returns what crossed the wire.
func login(options Options, address string) (sent string, _ error) {
	w := &wire{to: address}
	conn, err := options.connect(natsgo.SetCustomDialer(w), natsgo.SkipHostLookup(), natsgo.Timeout(time.Minute))
	conn.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sent.String(), options.explainLogin(err)
}

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// plainServer has no TLS, and lets anyone in.
func plainServer(t *testing.T) (address string) {
	s := got(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true}))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.Addr().String()
}

func embeddedServer(t *testing.T) (address, token, dir string) {
	dir = t.TempDir()
	s := got(embedded.Start(embedded.Options{Dir: dir, Listen: "127.0.0.1:0", MakeToken: true}))
	t.Cleanup(func() { s.Close() })
	return s.Addresses()[0].String(), s.Credentials().Token, dir
}

func credsFile(t *testing.T, bearer bool) string {
	user := got(nkeys.CreateUser())
	claims := jwt.NewUserClaims(got(user.PublicKey()))
	claims.BearerToken = bearer
	path := filepath.Join(t.TempDir(), "creds")
	creds := got(jwt.FormatUserConfig(got(claims.Encode(got(nkeys.CreateAccount()))), got(user.Seed())))
	if err := os.WriteFile(path, creds, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNoSecretLeavesLoopbackInTheClear(t *testing.T) {
	address := plainServer(t)
	for name, options := range map[string]Options{
		"token":             {URL: farAway, Credentials: broker.Credentials{Token: "sesame"}},
		"password":          {URL: farAway, Credentials: broker.Credentials{User: "ana", Password: "sesame"}},
		"password in a URL": {URL: "nats://ana:sesame@" + farAway},
		"token in a URL":    {URL: "nats://sesame@" + farAway},
		"one of two":        {URL: address + "," + farAway, Credentials: broker.Credentials{Token: "sesame"}},
		"bearer JWT":        {URL: farAway, CredsFile: credsFile(t, true)},
	} {
		sent, err := login(options, address)
		if sent != "" || err == nil || !strings.Contains(err.Error(), "in the clear") {
			t.Errorf("%s: sent %q, and got %v", name, sent, err)
		}
	}
	for name, options := range map[string]Options{
		"no login":          {URL: farAway},
		"signed JWT":        {URL: farAway, CredsFile: credsFile(t, false)},
		"token on loopback": {URL: "localhost:1", Credentials: broker.Credentials{Token: "sesame"}},
	} {
		if _, err := login(options, address); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAMadeTokenGoesOnlyToItsBroker(t *testing.T) {
	address, token, dir := embeddedServer(t)
	other, _, _ := embeddedServer(t)
	plain := plainServer(t)
	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM(got(os.ReadFile(filepath.Join(dir, "ca.pem"))))
	for name, options := range map[string]Options{
		"given":    {URL: address, Credentials: broker.Credentials{Token: token}},
		"far away": {URL: farAway, Credentials: broker.Credentials{Token: token}},
		"in a URL": {URL: "nats://" + token + "@" + address},
		"saved":    {URL: address, SavedToken: filepath.Join(dir, embedded.TokenFile)},
		"with CA":  {URL: address, Credentials: broker.Credentials{Token: token}, TLS: &tls.Config{RootCAs: authority}},
	} {
		if sent, err := login(options, address); err != nil || strings.Contains(sent, token) {
			t.Errorf("%s: got %v, or the token can be read on the wire", name, err)
		}
		if sent, err := login(options, plain); err == nil || sent != "" {
			t.Errorf("%s: sent %q to a server with no TLS, and got %v", name, sent, err)
		}
		// Had the token been sent, the error would be the server's refusal of it.
		if _, err := login(options, other); err == nil || !strings.Contains(err.Error(), natsgo.ErrTLS.Error()) || strings.Contains(err.Error(), token) {
			t.Errorf("%s: another broker gave %v", name, err)
		}
	}
	if _, err := login(Options{URL: address}, address); err == nil || !strings.Contains(err.Error(), "needs credentials") {
		t.Errorf("with no token: got %v", err)
	}
	// A NATS client that knows nothing of proofs needs only the authority.
	got(natsgo.Connect(address, natsgo.RootCAs(filepath.Join(dir, "ca.pem")), natsgo.Token(token))).Close()
}
