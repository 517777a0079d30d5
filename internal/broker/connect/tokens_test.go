package connect

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"example.com/allot/internal/broker"
)

// These tests only choose how to log in. They connect to nothing.

func TestASavedTokenIsFoundByItsAddressAlone(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("HOME", t.TempDir())
	for address, token := range map[string]string{EmbeddedAddress: "first", "127.0.0.1:4333": "second", "[::1]:4444": "third"} {
		if err := SaveToken(netip.MustParseAddrPort(address), token); err != nil {
			t.Fatal(err)
		}
	}
	for url, want := range map[string]string{
		"": "first\n", "localhost": "first\n", "nats://localhost:4222": "first\n", "0.0.0.0:4222": "first\n",
		"nats://127.0.0.1:4333": "second\n", "[::1]:4444": "third\n",
		"127.0.0.1:4444": "", "127.0.0.2:4222": "", "nats://ana:mine@127.0.0.1:4222": "",
	} {
		options, err := Options{NATS: url}.withSavedToken(t.Context())
		got, _ := os.ReadFile(options.SavedToken)
		if err != nil || string(got) != want {
			t.Errorf("%q finds %q (%v), want %q", url, got, err, want)
		}
	}

	options, _ := Options{}.withSavedToken(t.Context())
	for path, want := range map[string]os.FileMode{options.SavedToken: 0o600, filepath.Dir(options.SavedToken): 0o700} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
	options, err := Options{Credentials: broker.Credentials{Token: "mine"}}.withSavedToken(t.Context())
	if err != nil || options.SavedToken != "" {
		t.Errorf("a token that was given is passed over for %q (%v)", options.SavedToken, err)
	}
}

func TestWhoeverListensAtTheDefaultAddressIsNotTrusted(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "")
	for _, home := range []string{t.TempDir(), ""} {
		t.Setenv("HOME", home)
		if _, err := (Options{}).withSavedToken(t.Context()); !errors.Is(err, ErrNoToken) {
			t.Errorf("with the home %q: got %v", home, err)
		}
	}
}
