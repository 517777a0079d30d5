package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

// dialWithFlags connects as a command would, until the test ends.
func dialWithFlags(t *testing.T, log io.Writer, flags ...string) connect.Link {
	cmd := &cobra.Command{}
	cmd.SetErr(log)
	brokers := addBrokerFlags(cmd)
	if err := cmd.ParseFlags(flags); err != nil {
		t.Fatal(err)
	}
	link := must.Value(connect.Dial(t.Context(), must.Value(brokers.options(cmd))))
	t.Cleanup(func() { link.Log.Close() })
	return link
}

// mount shows some files in a folder as Kubernetes does, through one link that it swaps.
func mount(t *testing.T, folder string, files map[string]string) {
	version, next := t.TempDir(), filepath.Join(folder, "..next")
	for name, from := range files {
		writeFile(t, filepath.Join(version, name), string(must.Value(os.ReadFile(from))))
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(folder, name)); err != nil && !errors.Is(err, os.ErrExist) {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink(version, next), os.Rename(next, filepath.Join(folder, "..data"))); err != nil {
		t.Fatal(err)
	}
}

// refusals has a value for each time that a log tells of a wrong secret.
type refusals chan struct{}

func (r refusals) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "wrong user or password") {
		select {
		case r <- struct{}{}:
		default:
		}
	}
	return len(line), nil
}

// securedServer starts a broker, on any port if that is 0.
type securedServer func(t *testing.T, port int, config *tls.Config, secret string) (address string, stop func())

func securedNATS(login func(*server.Options, string)) securedServer {
	return func(t *testing.T, port int, config *tls.Config, secret string) (string, func()) {
		options := &server.Options{
			Host: "127.0.0.1", Port: cmp.Or(port, server.RANDOM_PORT), NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
			TLSConfig: config, TLSVerify: true, TLSTimeout: 60, AuthTimeout: 60,
		}
		login(options, secret)
		s := must.Value(server.NewServer(options))
		s.Start()
		if !s.ReadyForConnections(time.Minute) {
			t.Fatal("NATS did not start")
		}
		return s.Addr().(*net.TCPAddr).String(), func() { s.Shutdown(); s.WaitForShutdown() }
	}
}

func securedFakeKafka(t *testing.T, port int, config *tls.Config, secret string) (string, func()) {
	cluster := brokertest.FakeCluster(t, kfake.Ports(port), kfake.TLS(config), kfake.EnableSASL(), kfake.Superuser("PLAIN", "ana", secret))
	return cluster.ListenAddrs()[0], cluster.Close
}

func TestAClientFollowsItsRotatedFiles(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]struct {
		start    securedServer
		flags    string
		refusals int
	}{
		"a NATS password": {securedNATS(func(o *server.Options, s string) { o.Username, o.Password = "ana", s }), "--nats ADDRESS --broker-user ana --broker-password-file", 2},
		"a NATS token":    {securedNATS(func(o *server.Options, s string) { o.Authorization = s }), "--nats ADDRESS --nats-token-file", 2},
		"Kafka":           {securedFakeKafka, "--kafka ADDRESS --sasl plain --broker-user ana --broker-password-file", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			folder, refused := t.TempDir(), make(refusals, 10)
			in := func(name string) string { return filepath.Join(folder, name) }
			cert, key := selfSigned(t)
			files := map[string]string{"cert": cert, "key": key, "secret": fileWith(t, "old")}
			mount(t, folder, files)
			address, stop := target.start(t, 0, mutualTLS(cert, key), "old")
			flags := strings.Fields(strings.Replace(target.flags, "ADDRESS", address, 1))
			link := dialWithFlags(t, refused, append(flags, in("secret"), "--tls-ca", in("cert"), "--tls-cert", in("cert"), "--tls-key", in("key"))...)

			// The broker gets its new secret before the client does.
			files["cert"], files["key"] = selfSigned(t)
			mount(t, folder, files)
			stop()
			_, stop = target.start(t, int(netip.MustParseAddrPort(address).Port()), mutualTLS(files["cert"], files["key"]), "new")
			defer stop()
			// Left to itself, nats.go gives up at the second refusal.
			for range target.refusals {
				select {
				case <-refused:
				case <-ctx.Done():
					t.Fatal("the client never got as far as its password")
				}
			}
			files["secret"] = fileWith(t, "new")
			mount(t, folder, files)
			if _, err := link.Offsets(ctx, "requests"); !errors.Is(err, broker.ErrNoTopic) {
				t.Error(err)
			}
		})
	}
}
