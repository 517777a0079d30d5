package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"example.com/allot/internal/broker/secrets"
	"example.com/allot/internal/testkit/must"
)

// Every secret in these tests, right or wrong, has this in it.
const sesame = "sesame"

// noTopics is what a client that was let in hears from a broker that allot has not run on.
const noTopics = "no such topic"

// wantLogin connects with some flags, and checks the outcome and that no secret is shown.
func wantLogin(t *testing.T, status int, want string, flags ...string) {
	t.Helper()
	got := runOffline(t, "", append([]string{"tail", "--no-follow"}, flags...)...)
	if got.status != status || !regexp.MustCompile(want).MatchString(got.stderr) || strings.Contains(got.stderr, sesame) {
		t.Errorf("%q: got status %d and %q, want %d and %q with no secret", flags, got.status, got.stderr, status, want)
	}
}

func startNATS(t *testing.T, options *server.Options) (address string) {
	t.Helper()
	options.Host, options.Port, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	options.JetStream, options.StoreDir = true, t.TempDir()
	s := must.Value(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.Addr().String()
}

// selfSigned returns the files of a certificate for loopback that is its own authority.
func selfSigned(t *testing.T) (cert, key string) {
	private := must.Value(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	save := func(kind string, der []byte) string {
		// As Notepad saves it.
		return fileWith(t, "\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), "\n", "\r\n"))
	}
	return save("CERTIFICATE", must.Value(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		save("PRIVATE KEY", must.Value(x509.MarshalPKCS8PrivateKey(private)))
}

// mutualTLS is for a server that trusts only clients with its own certificate.
func mutualTLS(cert, key string) *tls.Config {
	logger := slog.New(slog.DiscardHandler)
	pair := must.Value(secrets.KeyPair(secrets.File{Path: cert}, secrets.File{Path: key}, logger))()
	authorities := must.Value(secrets.Authorities(secrets.File{Path: cert}, logger))()
	return &tls.Config{Certificates: []tls.Certificate{*pair}, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert}
}

func TestSecurityFlagsThatDoNotFitAreRefused(t *testing.T) {
	// Should a refusal fail, the test reaches only this server of its own.
	address, password := startNATS(t, &server.Options{}), fileWith(t, sesame)
	onNATS := func(flags ...string) []string { return append(flags, "--nats", address) }
	onKafka := func(flags ...string) []string { return append(flags, "--kafka", address) }
	login := []string{"--broker-user", "ana", "--broker-password-file", password}
	for want, flags := range map[string][]string{
		"only for Kafka":            onNATS("--sasl", "plain"),
		"only for a NATS":           onKafka("--nats-creds", password),
		"token is for NATS":         onKafka("--nats-token-file", password),
		"needs a SASL mechanism":    onKafka(login...),
		"scram-sha-256 or":          slices.Concat(login, onKafka("--sasl", "gssapi")),
		"SASL needs a user":         onKafka("--sasl", "plain"),
		"needs a password":          onNATS("--broker-user", "ana"),
		"needs a user":              onNATS("--broker-password-file", password),
		"or a token, not both":      slices.Concat(login, onNATS("--nats-token-file", password)),
		"in one way only":           slices.Concat(login, onNATS("--nats-creds", password)),
		"needs an OAuth token":      onKafka("--sasl", "oauthbearer"),
		"only for the SASL mech":    onKafka("--oauth-token-file", password),
		"SASL is only for Kafka":    onNATS("--oauth-token-file", password),
		"takes no user":             slices.Concat(login, onKafka("--sasl", "oauthbearer", "--oauth-token-file", password)),
		"none of the others":        onKafka("--oauth-token-file", password, "--oauth-token-command", "echo "+sesame),
		"like logicalCluster=":      onKafka("--sasl-extension", "lkc-1"),
		"is not auth":               onKafka("--sasl", "oauthbearer", "--oauth-token-file", password, "--sasl-extension", "auth="+sesame),
		"printable ASCII":           onKafka("--sasl", "oauthbearer", "--oauth-token-file", password, "--sasl-extension", "a=b\x01auth="+sesame),
		"--tls-ca is empty":         onNATS("--tls-ca", ""),
		"contradicts":               onNATS("--tls=false", "--tls-ca", password),
		"missing .tls-key":          onNATS("--tls-cert", password),
		"unknown flag":              onNATS("--broker-password=" + sesame),
		"no user or password in it": {"--kafka", "ana:" + sesame + "@" + address},
		"not like nats://":          {"--nats", "ana:" + sesame + "@" + address},
		"percent-encoded":           {"--nats", "nats://127.0.0.1:" + sesame + "/x@" + address},
	} {
		wantLogin(t, exitUsage, want, flags...)
	}
	for want, flags := range map[string][]string{
		"cannot read the file":  onNATS("--nats-token-file", sesame),
		"one line":              onNATS("--nats-token-file", fileWith(t, sesame+"\n"+sesame)),
		"must hold":             onNATS("--nats-token-file", fileWith(t, "\n")),
		"token: it is empty":    onKafka("--sasl", "oauthbearer", "--oauth-token-command", "echo "+sesame+" >&2"),
		"failed.*exit status 3": onKafka("--sasl", "oauthbearer", "--oauth-token-command", "set -x; echo "+sesame+"; exit 3"),
		"no quotes or JSON":     onKafka("--sasl", "oauthbearer", "--oauth-token-file", fileWith(t, `{"access_token":"`+sesame+`"}`)),
		"no certificate":        onNATS("--tls-ca", password),
		"--tls-cert and":        onNATS("--tls-cert", password, "--tls-key", password),
	} {
		wantLogin(t, exitFailure, want, flags...)
	}
}

func TestNATSPasswordAndToken(t *testing.T) {
	address := startNATS(t, &server.Options{Username: "ana", Password: sesame})
	for _, saved := range []string{sesame, sesame + "\n  \n", "\ufeff" + sesame + "\r\n\r\n"} {
		wantLogin(t, exitFailure, noTopics, "--nats", address, "--broker-user", "ana", "--broker-password-file", fileWith(t, saved))
	}
	wantLogin(t, exitFailure, "wrong user or password", "--nats", address, "--broker-user", "ana", "--broker-password-file", fileWith(t, sesame+"?"))
	wantLogin(t, exitFailure, "needs credentials", "--nats", address)
	wantLogin(t, exitFailure, noTopics, "--nats", "nats://ana:"+sesame+"@"+address)
	wantLogin(t, exitFailure, "wrong user or password", "--nats", "nats://ana:"+sesame+"2@"+address)

	address = startNATS(t, &server.Options{Authorization: sesame})
	wantLogin(t, exitFailure, "wrong user or password, token", "--nats", address, "--nats-token-file", fileWith(t, sesame+"?"))
	wantLogin(t, exitFailure, noTopics, "--nats", address, "--nats-token-file", fileWith(t, " "+sesame+" \r\n"))
	t.Setenv(tokenVariable, sesame)
	wantLogin(t, exitFailure, noTopics, "--nats", address)
	wantLogin(t, exitUsage, "not both", "--nats", address, "--nats-token-file", fileWith(t, sesame))
	t.Setenv("ALLOT_NATS", "nats://ana:"+sesame+"@"+address)
	if help := toEnd(t, "", 0, "", "serve", "--help"); strings.Contains(help, sesame) || !strings.Contains(help, tokenVariable) {
		t.Errorf("the help shows a secret, or not how to give one:\n%s", help)
	}
}

func TestNATSCredsFile(t *testing.T) {
	operator, system, account := must.Value(nkeys.CreateOperator()), must.Value(nkeys.CreateAccount()), must.Value(nkeys.CreateAccount())
	resolver := &server.MemAccResolver{}
	for _, keys := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must.Value(keys.PublicKey()))
		if keys == account {
			claims.Limits.DiskStorage = jwt.NoLimit
		}
		if err := resolver.Store(claims.Subject, must.Value(claims.Encode(operator))); err != nil {
			t.Fatal(err)
		}
	}
	address := startNATS(t, &server.Options{
		TrustedKeys: []string{must.Value(operator.PublicKey())}, AccountResolver: resolver, SystemAccount: must.Value(system.PublicKey()),
	})
	for want, issuer := range map[string]nkeys.KeyPair{noTopics: account, "wrong .* creds file": must.Value(nkeys.CreateAccount())} {
		user := must.Value(nkeys.CreateUser())
		creds := must.Value(jwt.FormatUserConfig(must.Value(jwt.NewUserClaims(must.Value(user.PublicKey())).Encode(issuer)), must.Value(user.Seed())))
		wantLogin(t, exitFailure, want, "--nats", address, "--nats-creds", fileWith(t, strings.ReplaceAll(string(creds), "\n", "\r\n")))
	}
}

func TestNATSOverTLS(t *testing.T) {
	cert, key := selfSigned(t)
	stranger, strangersKey := selfSigned(t)
	address := startNATS(t, &server.Options{TLSConfig: mutualTLS(cert, key), TLSVerify: true, TLSTimeout: 60})

	wantLogin(t, exitFailure, noTopics, "--nats", address, "--tls-ca", cert, "--tls-cert", cert, "--tls-key", key)
	wantLogin(t, exitFailure, "certificate is not trusted", "--nats", address, "--tls-ca", stranger)
	wantLogin(t, exitFailure, "client certificate", "--nats", address, "--tls-ca", cert)
	wantLogin(t, exitFailure, "client certificate", "--nats", address, "--tls-ca", cert, "--tls-cert", stranger, "--tls-key", strangersKey)
	wantLogin(t, exitFailure, "secure connection not available", "--nats", startNATS(t, &server.Options{}), "--tls")
}

func TestTheEmbeddedBrokerRequiresItsCredentials(t *testing.T) {
	t.Parallel()
	login := []string{"--broker-user", "ana", "--broker-password-file", fileWith(t, sesame)}
	serve := inBackground(t, nil, append([]string{"serve", "--http", "", "--listen", "127.0.0.1:0", "--data", t.TempDir()}, login...)...)
	url := serve.await(`embedded broker.* url=(\S+)`)
	wantLogin(t, exitFailure, "needs credentials", "--nats", url)
	wantLogin(t, exitFailure, "wrong user or password", "--nats", url, "--broker-user", "ana", "--broker-password-file", fileWith(t, sesame+"?"))
	serve.await("leading")
	wantLogin(t, 0, "^$", append(login, "--nats", url)...)
	serve.stop()
	for line := range serve.lines {
		if strings.Contains(line, sesame) {
			t.Errorf("the log shows a secret: %s", line)
		}
	}
}
