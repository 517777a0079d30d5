package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/broker"
)

func wantRefused(t *testing.T, options Options, want string) {
	t.Helper()
	server, err := Start(options)
	if err == nil {
		server.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%+v gave %v, want %q", options, err, want)
	}
}

func TestOnlyLoopbackIsAllowedWithNoLogin(t *testing.T) {
	for listen, allowed := range map[string]bool{
		"127.0.0.1:0": true, "localhost:4222": true, "[::1]:4222": true,
		":4222": false, "0.0.0.0:4222": false, "[::]:4222": false, "192.0.2.1:4222": false,
		"localhost.example.com:4222": false, "127.0.0.1": false, "127.0.0.1:99999": false,
	} {
		if _, err := (Options{Listen: listen}).address(); (err == nil) != allowed {
			t.Errorf("%q gave %v", listen, err)
		}
	}
	wantRefused(t, Options{Dir: t.TempDir(), Listen: "no port"}, "an IP address and port")
}

func TestOtherAddressesNeedWholeCredentials(t *testing.T) {
	for credentials, allowed := range map[broker.Credentials]bool{
		{User: "ana", Password: "p"}: true, {Token: "t"}: true, {}: false, {User: "ana"}: false, {Password: "p"}: false,
	} {
		if _, err := (Options{Listen: "0.0.0.0:4222", Credentials: credentials}).address(); (err == nil) != allowed {
			t.Errorf("%+v gave %v", credentials, err)
		}
	}
}

func TestDataIsPrivate(t *testing.T) {
	made, open := filepath.Join(t.TempDir(), "data"), t.TempDir()
	if err := os.Mkdir(filepath.Join(open, "jetstream"), 0o755); err != nil {
		t.Fatal(err)
	}
	for dir, private := range map[string]string{made: made, open: filepath.Join(open, "jetstream")} {
		server, err := Start(Options{Dir: dir, Listen: "127.0.0.1:0"})
		if err != nil {
			t.Fatal(err)
		}
		server.Close()
		if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is not private: %v, %v", private, info, err)
		}
	}
}

func TestFolderAndPortServeOneServer(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	first, err := Start(Options{Dir: dir, Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	if !first.nats.Load().JetStreamConfig().SyncAlways {
		t.Error("writes are acknowledged before they are on disk")
	}
	wantRefused(t, Options{Dir: dir, Listen: "127.0.0.1:0"}, "in use by another allot")
	wantRefused(t, Options{Dir: other, Listen: strings.TrimPrefix(first.URL(), "nats://")}, "address already in use")
	wantRefused(t, Options{Listen: "127.0.0.1:0"}, "needs a data folder")
	first.Close()

	for _, freed := range []string{dir, other} {
		again, err := Start(Options{Dir: freed, Listen: "127.0.0.1:0"})
		if err != nil {
			t.Fatal(err)
		}
		again.Close()
	}
}
