package main

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/brokertest"
)

func TestJobsAreFoundAgain(t *testing.T) {
	t.Parallel()
	e := everyday{t, []string{"--nats", brokertest.NATS(t)}}
	server := inBackground(t, nil, e.line("serve --http 127.0.0.1:0", "--history-file", filepath.Join(t.TempDir(), "history.db"))...)
	page := server.await(`url=(http\S+)`)
	server.await("recovered")
	ask := func(words string) []string { return append(strings.Fields(words), "--http", page) }
	want := func(pattern, words string) {
		t.Helper()
		wantOutput(t, toEnd(t, "", 0, "", ask(words)...), pattern)
	}

	e.send(`{"type":"heartbeat","node":"n1","rack":"r1","capacity":{"vcores":2,"memory_mb":4096,"gpu":1}}`)
	e.want("^n1: applied", "resume n1")
	e.want("is accepted", "submit --app broken --id r --user ana --tag team==ads --resource gpu=1", "--", "false")
	e.want("is accepted", "submit --app service --id r --user bo -q web", "--", "sleep", "9")
	e.send(`{"type":"outcome","container":"broken/r/0.0","status":"failed","message":"no\u001b[2J disk","exit_code":3,"peak_memory_mb":2048}`)
	toEnd(t, "", 1, "the request failed", e.line("wait broken")...)
	toEnd(t, "", 1, "the request failed", e.line("wait broken/r/0.0")...)
	e.want("is accepted", "submit --app Huge --id r --user bo --vcores 9", "--", "true")
	untilPrinted(t, `(?s)Huge .*waiting.*service .*running.*broken .*failed`, ask("jobs")...)

	onlyRow := func(row string) string { return `^APP +USER .*\n` + row + `.*\n$` }
	want(onlyRow(`broken +ana +root.default +failed .* 1 failed`), "jobs --user ana")
	want(onlyRow("broken"), "jobs --state failed,cancelled --node n1 --since 1h")
	want(onlyRow("service"), "jobs --queue web")
	want(onlyRow("Huge"), "jobs hug")
	want(`^No app was found`, "jobs --node n2")
	toEnd(t, "", 0, "Only the first 2 of the apps", ask("jobs --limit 2")...)
	toEnd(t, "", 2, "state", ask("jobs --state faild")...)
	toEnd(t, "", 2, "since", ask("jobs --since 20270102")...)

	want(`(?s)^broken \(user ana, queue root.default\): failed.*\nr/0.0 +n1 +failed .* 3 +2Gi +no\\x1b\[2J disk`, "show broken/r")
	toEnd(t, "", 0, "allot explain Huge", ask("show Huge r")...)
	want(`"containers":\[\{"container":"broken/r/0.0".*"exit_code":3`, "show broken --json")
	toEnd(t, "", 1, "(?s)brokn.*allot jobs TEXT", ask("show brokn")...)

	want(`\nn1 +ready +- +r1 +1 +gpu 0 of 1, memory 256Mi of 4Gi, vcores 1 of 2 +-\n`, "nodes")
	want(`^No node was found`, "nodes --state lost")

	want(`(?s)USER +CONTAINERS +GPU +MEMORY_MB +VCORES\nana +1 .*\nbo +1 `, "usage --from 1h")
	want(`(?s)^from,to,queue,tag:team,containers,gpu_hours,.*,root.default,'=ads,1,.*,root.web,,1,`, "usage --by queue,tag:team --csv")
	want(`No container held anything`, "usage --from 2020-01-01 --to 2020-02-01")
}
