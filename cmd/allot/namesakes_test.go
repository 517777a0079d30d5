package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

// namesakes is a served broker with a real agent, on which the main topic, red and blue each run the request etl/r.
type namesakes struct {
	everyday
	page  string
	agent *exec.Cmd
	// pipes has a named pipe for each source, from which its container reads its exit status.
	pipes string
}

func startNamesakes(t *testing.T) namesakes {
	n := namesakes{everyday: everyday{t, []string{"--nats", brokertest.NATS(t)}}, pipes: t.TempDir()}
	config := fileWith(t, "root: {create_queues: true}\nstop_grace: 1s\nsources: {red: &all {queues: [root], users: ['*']}, blue: *all}\n")
	server := inBackground(t, nil, n.line("serve --http 127.0.0.1:0", "--config", config, "--history-file", filepath.Join(t.TempDir(), "history.db"))...)
	n.page = server.await(`url=(http\S+)`)
	server.await("reading a source's topic")
	server.await("reading a source's topic")
	n.agent = exec.Command(os.Args[0], n.line("agent --node n1 --capacity vcores=3,memory_mb=4096", "--state", t.TempDir())...)
	n.agent.Env = append(os.Environ(), tokenVariable+"="+sesame)
	must.Value(0, n.agent.Start())
	return n
}

// stop comes while allot still serves, which the agent needs to drain.
func (n namesakes) stop() {
	for _, flag := range []string{"", "--source red", "--source blue"} {
		run(n.t.Context(), n.line("cancel etl "+flag), nil, io.Discard, io.Discard)
	}
	must.Value(0, n.agent.Process.Signal(os.Interrupt))
	must.Value(0, n.agent.Wait())
}

// submit returns once the container has printed its source and its id.
func (n namesakes) submit(source, flag string) *background {
	must.Value(0, syscall.Mkfifo(filepath.Join(n.pipes, "from-"+source), 0o600))
	script := `echo "from [$ALLOT_CONTAINER_SOURCE] in $ALLOT_CONTAINER_ID"; read status <"$0/from-$ALLOT_CONTAINER_SOURCE"; exit $status`
	waiting := inBackground(n.t, nil, n.line("submit --wait --app etl --id r --user ana "+flag, "--", "sh", "-c", script, n.pipes)...)
	if got := waiting.await(`^from \[(.*)\]`); got != source {
		n.t.Fatalf("the submit of %q printed the output of %q", source, got)
	}
	return waiting
}

func (n namesakes) exit(source, status string) {
	must.Value(0, os.WriteFile(filepath.Join(n.pipes, "from-"+source), []byte(status+"\n"), 0o600))
}

func (n namesakes) overHTTP(words string) []string {
	return append(strings.Fields(words), "--http", n.page)
}

func (n namesakes) wantOverHTTP(pattern, words string) {
	n.t.Helper()
	untilPrinted(n.t, pattern, n.overHTTP(words)...)
}

func TestCommandsTellAppsOfOneNameApart(t *testing.T) {
	t.Parallel()
	n := startNamesakes(t)
	defer n.stop()
	red := n.submit("red", "--source red")
	toEnd(t, "", 1, "(?s)found no output of etl.*--of-source", n.line("logs etl")...)
	toEnd(t, "", 1, "(?s)shows no request.*--of-source", n.line("wait etl --timeout 10ms")...)
	toEnd(t, "", 1, "(?s)no open app.*--source", n.overHTTP("explain etl")...)
	toEnd(t, "", 1, `no request of "etl/typo"`, n.line("wait etl typo --timeout 10ms --source red")...)
	toEnd(t, "", 0, "--source or --of-source", n.line("cancel etl elsewhere")...)
	own, blue := n.submit("", ""), n.submit("blue", "--source blue")

	n.want(`^from \[\] in etl/r/0.0\n$`, "logs etl")
	for _, words := range []string{"etl --source red", "etl/r --of-source red", "etl/r/0.0@red", "etl/r/0.0 --source red"} {
		n.want(`^from \[red\] in etl/r/0.0@red\n$`, "logs "+words)
	}
	n.want(`"source":"blue"`, "logs etl --json --of-source blue")
	toEnd(t, "", 1, "(?s)found no output.*is of the source red", n.line("logs etl/r/0.0@red --of-source blue")...)
	toEnd(t, "", 1, "allot cancel etl r --indexes 0 --of-source red", n.line("cancel etl/r/0.0@red")...)
	toEnd(t, "", 2, "of-source", n.line("cancel etl --source red --of-source blue")...)
	toEnd(t, "", 2, "a source's name", n.line("wait etl --of-source a.b")...)

	n.want("is accepted", "submit --app etl --id next --user ana --source blue", "--", "true")
	n.want("^etl/next of blue: applied", "hold etl/next --of-source blue")
	n.wantOverHTTP(`(?s)^etl \(source blue, user ana.*\[held\].*Starts`, "explain etl/r/0.0@blue")
	n.wantOverHTTP(`^etl \(source red, user ana.*nothing of it waits`, "explain etl --source red")
	n.wantOverHTTP(`^etl \(user ana.*nothing of it waits`, "explain etl")

	n.exit("red", "3")
	wantOutput(t, red.rest(1), `^etl/r/0.0@red failed`)
	n.want("^etl of blue: applied", "cancel etl --of-source blue")
	wantOutput(t, blue.rest(1), `^etl/r/0.0@blue cancelled`)
	n.exit("", "0")
	wantOutput(t, own.rest(0), `^etl/r/0.0 succeeded`)

	n.want("^etl/r is done: 1 succeeded.*\n$", "wait etl")
	toEnd(t, "", 1, "the request failed", n.line("wait etl --source red")...)
	toEnd(t, "", 1, "the request was cancelled", n.line("wait etl/r/0.0@blue")...)

	n.wantOverHTTP(`^APP +SOURCE .*\netl +blue .* cancelled .*\netl +- .* succeeded .*\netl +red .* failed .*\n$`, "jobs")
	n.wantOverHTTP(`^APP .*\netl +red .*\n$`, "jobs --source red")
	n.wantOverHTTP(`^etl \(source red, .*: failed\n\n`, "show etl --source red")
	n.wantOverHTTP(`^etl \(user ana, .*: succeeded\n\n`, "show etl")
	n.wantOverHTTP(`SOURCE +CONTAINERS.*\n- +1 .*\nblue +1 .*\nred +1 `, "usage --by source")
}

func TestOfSourceTakesThePlaceOfTheVariable(t *testing.T) {
	t.Setenv("ALLOT_SOURCE", "red")
	// The name is checked only once the flags have been found to fit together.
	toEnd(t, "", 2, `--of-source "a.b": a source's name`, "wait", "etl", "--of-source", "a.b")
}
