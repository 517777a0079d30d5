package main

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/allot/internal/testkit/must"
)

func TestStateIsSavedFromAServerOrItsFolderAndRestoredToANewOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	serving := func(data string) (*background, string) {
		server := inBackground(t, nil, "serve", "--data", in(data), "--listen", "127.0.0.1:0", "--http", "", "--no-history", "--topic-prefix", "p")
		url := server.await(`embedded broker" url=(\S+)`)
		server.await("msg=leading")
		return server, url
	}
	server, url := serving("old")
	toEnd(t, "", 0, "", "submit", "--nats", url, "--topic-prefix", "p", "--app", "a", "--id", "r", "--", "true")
	// A file that cannot be written is found out while the cluster still runs.
	toEnd(t, "", 1, "cannot write", "state", "save", "--final", in("missing/state"), "--nats", url, "--topic-prefix", "p")
	toEnd(t, "", 0, "Saved the state up to seq [1-9]", "state", "save", in("running"), "--nats", url, "--topic-prefix", "p")
	server.stop()
	toEnd(t, "", 0, "Saved the state up to seq [1-9]", "state", "save", in("stopped"), "--data", in("old"), "--topic-prefix", "p")

	content := must.Value(os.ReadFile(in("stopped")))
	toEnd(t, "", 1, "damaged or cut short", "state", "restore", fileWith(t, string(content[:len(content)-1])), "--data", in("new"))
	toEnd(t, "", 2, `had the prefix "p"`, "state", "restore", in("stopped"), "--data", in("new"))
	toEnd(t, "", 1, "no data here", "state", "save", in("none"), "--data", in("new"))
	if _, err := os.Stat(in("new")); err == nil {
		t.Fatal("a command that was refused made the folder")
	}
	toEnd(t, "", 1, "already has a journal", "state", "restore", in("stopped"), "--data", in("old"), "--topic-prefix", "p")
	toEnd(t, "", 0, `seq goes on from \d{16}\.\n.*forgotten.*\n.*allot serve --data \S+/new --topic-prefix p.*\n.*new/logins`, "state", "restore", in("running"), "--data", in("new"), "--topic-prefix", "p")

	server, url = serving("new")
	wantOutput(t, toEnd(t, "", 0, "", "cancel", "a", "r", "--nats", url, "--topic-prefix", "p"), "a/r: applied")
	toEnd(t, "", 0, "stopped for good", "state", "save", "--final", in("final"), "--nats", url, "--topic-prefix", "p")
	server.stop()
	toEnd(t, "", 0, `from \d{16}\.\n.*forgotten`, "state", "restore", in("final"), "--again", "--data", in("third"), "--topic-prefix", "p")
}
