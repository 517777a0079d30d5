package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/testkit/must"
)

// serveEmbedded returns once serve leads, with its broker's address.
func serveEmbedded(t *testing.T, data, listen string) (server *background, address string) {
	server = inBackground(t, nil, "serve", "--http=", "--data", data, "--listen", listen)
	address = server.await(`embedded broker.* url=nats://(\S+)`)
	server.await("leading")
	return server, address
}

// asNewUser gives the rest of the test an empty home.
func asNewUser(t *testing.T) (home string) {
	home = t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", "")
	return home
}

func TestOnlyItsOwnerGetsIntoTheEmbeddedBrokerUntilOthersAreGivenTheLine(t *testing.T) {
	asNewUser(t)
	data := t.TempDir()
	_, address := serveEmbedded(t, data, "127.0.0.1:0")
	_, second := serveEmbedded(t, t.TempDir(), "127.0.0.1:0")
	for _, url := range []string{address, second, strings.Replace(address, "127.0.0.1", "nats://localhost", 1)} {
		wantLogin(t, 0, "^$", "--nats", url)
	}
	for _, name := range []string{"token", "join", "ca.seed"} {
		if mode := must.Value(os.Stat(filepath.Join(data, name))).Mode(); mode != 0o600 {
			t.Errorf("%s has the mode %v", name, mode)
		}
	}

	asNewUser(t)
	wantLogin(t, exitFailure, "needs credentials.*`join`", "--nats", address)
	wantLogin(t, 0, "^$", "--nats", address, "--nats-token-file", filepath.Join(data, "token"))
	wantLogin(t, exitFailure, "not the broker that it is for", "--nats", second, "--nats-token-file", filepath.Join(data, "token"))
	pasted := must.Value(exec.Command("sh", "-c", `. "$0"; printenv ALLOT_NATS; printenv `+tokenVariable, filepath.Join(data, "join")).Output())
	url, token, _ := strings.Cut(strings.TrimSpace(string(pasted)), "\n")
	if url != "nats://"+address {
		t.Fatalf("the line names %q", url)
	}
	t.Setenv(tokenVariable, token)
	wantLogin(t, 0, "^$", "--nats", url)
}

func TestClientsFollowTheirOwnBrokerThroughRestartsAndRefuseAnother(t *testing.T) {
	home := asNewUser(t)
	data := t.TempDir()
	server, address := serveEmbedded(t, data, "127.0.0.1:0")
	server.stop()
	toEnd(t, "", 0, "nothing to repair", "repair", "--data", data)
	if left := must.Value(filepath.Glob(filepath.Join(home, ".local/state/allot-tokens/*"))); len(left) > 0 {
		t.Errorf("brokers on ports of no lasting use left %q", left)
	}
	token := string(must.Value(os.ReadFile(filepath.Join(data, "token"))))

	server, _ = serveEmbedded(t, data, address)
	if again := string(must.Value(os.ReadFile(filepath.Join(data, "token")))); again != token {
		t.Error("a restart changed the token")
	}
	link := must.Value(connect.Dial(t.Context(), connect.Options{NATS: address}))
	defer link.Log.Close()
	server.stop()

	for _, makesToken := range []bool{false, true} {
		other := must.Value(embedded.Start(embedded.Options{Dir: t.TempDir(), Listen: address, MakeToken: makesToken}))
		wantLogin(t, exitFailure, "not the embedded broker that you ran.*delete .*"+address, "--nats", address)
		other.Close()
	}

	serveEmbedded(t, t.TempDir(), address) // as after the data folder was deleted
	wantLogin(t, 0, "^$", "--nats", address)
	// This retries until the old connection is back, and fails if the broker refuses it.
	must.Value(link.Offsets(t.Context(), "requests"))
}

func TestAChosenTokenReplacesTheMadeOneAndNeedsNoTLSOnLoopback(t *testing.T) {
	asNewUser(t)
	data := t.TempDir()
	server, address := serveEmbedded(t, data, "127.0.0.1:0")
	server.stop()
	server, _ = serveEmbedded(t, data, address)
	server.stop()
	t.Setenv(tokenVariable, sesame)
	serveEmbedded(t, data, address)
	must.Value(nats.Connect(address, nats.Token(sesame))).Close()
	wantLogin(t, 0, "^$", "--nats", address)
	t.Setenv(tokenVariable, "")
	wantLogin(t, exitFailure, "needs credentials", "--nats", address)
}

func TestServeRunsWithNoHome(t *testing.T) {
	t.Setenv("HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	server := inBackground(t, nil, "serve", "--http=", "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	file, url := server.await(`WARN.*--nats-token-file.* file=(\S+)`), server.await(`url=(nats\S+)`)
	server.await("leading")
	wantLogin(t, exitFailure, "needs credentials", "--nats", url)
	wantLogin(t, 0, "^$", "--nats", url, "--nats-token-file", file)
}

func TestServeSaysWhenTheJoinLineKeepsItFromRunningItsBroker(t *testing.T) {
	asNewUser(t)
	server, address := serveEmbedded(t, t.TempDir(), "127.0.0.1:0")
	server.stop()
	t.Setenv("ALLOT_NATS", "nats://"+address)
	toEnd(t, "", 1, "(?s)cannot reach NATS.*unset ALLOT_NATS", "serve", "--http=")
	toEnd(t, "", 2, "--data is for the embedded broker.*ALLOT_NATS", "serve", "--http=", "--data", t.TempDir())
}

func TestServeGivenItsOwnMadeTokenLocksNobodyOut(t *testing.T) {
	asNewUser(t)
	data := t.TempDir()
	server, address := serveEmbedded(t, data, "127.0.0.1:0")
	server.stop()
	t.Setenv(tokenVariable, strings.TrimSpace(string(must.Value(os.ReadFile(filepath.Join(data, "token"))))))
	serveEmbedded(t, data, address)
	t.Setenv(tokenVariable, "")
	wantLogin(t, 0, "^$", "--nats", address)
	must.Value(os.Stat(filepath.Join(data, "join")))
}
