package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/schemas"
)

func TestEverydayCommands(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]func(testing.TB) string{"nats": brokertest.NATS, "kafka": brokertest.FakeKafka} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := everyday{t, []string{"--" + name, address(t)}}
			server := inBackground(t, nil, e.line("serve --http 127.0.0.1:0")...)
			page := server.await(`url=(http\S+)`)
			server.await("recovered")
			e.configure(page)
			e.submitAndFollow(page)
			e.drainAndCancel(page)
			e.raceForOneName()
			e.cancelByName(page)
			e.overfillResources(page)
			server.stop()
			e.wantNoAnswer("submit --app late --id r", `(?s)is on the broker.*allot cancel late r`)
			e.wantNoAnswer("drain n1 --json", `(?s)^\{"confirmed":false,"node":"n1"\}.*is on the broker`)
		})
	}
}

// wantNoAnswer lengthens the timeout until it lasts for the sending, however slow the machine is.
func (e everyday) wantNoAnswer(words, pattern string) {
	e.t.Helper()
	var got offlineRun
	for timeout := 200 * time.Millisecond; timeout < time.Minute && !strings.Contains(got.stderr, "no answer"); timeout *= 2 {
		got = runOffline(e.t, "", e.line(words+" --timeout "+timeout.String())...)
		if got.status != exitFailure {
			e.t.Fatalf("%s: got %+v", words, got)
		}
	}
	wantOutput(e.t, got.stdout+got.stderr, pattern)
}

func (e everyday) configure(page string) {
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	defer elsewhere.Close()
	first, second := fileWith(e.t, "root: {queues: {etl: {}}}"), fileWith(e.t, "root: {queues: {etl: {weight: 2}}}\nrollup_interval: 1h\nsources: {team: {queues: [root], users: [bo]}}")
	toEnd(e.t, "", 1, "not as allot's API", e.line("config apply --dry-run --http "+elsewhere.URL, first)...)
	toEnd(e.t, "", 0, "cannot be shown, but the file is sent", e.line("config apply --http "+elsewhere.URL, first)...)
	e.want(`^~ rollup_interval: "10s" -> "1h"\n\+ root.queues.etl.weight: 2\n\+ sources`, "config apply --dry-run --http "+page, second)
	e.want(`"changes":\[\{"path":"rollup_interval".*"applied":true`, "config apply --json --http "+page, second)
	e.want(`^No setting differs.*\n.* is in force`, "config apply --http "+page, second)
}

func (e everyday) submitAndFollow(page string) {
	t := e.t
	toEnd(t, "", 1, `rejected \(unknown_queue\)`, e.line("submit --wait -q nope")...)
	waiting := inBackground(t, nil, e.line("submit --wait -q etl -m 1.5Gi", "--", "/bin/echo", "a b", "--json")...)
	app := waiting.await(`^(echo-\w+)/main is accepted in root.etl`)
	waiting.await(`^Warning: it waits for a node that could take it: the cluster has no node`)
	wantOutput(t, toEnd(t, "", 0, "", "explain", app, "--http", page), `(?s)memory 1.5Gi, vcores 1.*no nodes`)
	wantOutput(t, toEnd(t, "", 0, "", "__complete", "explain", "--http", page, "ec"), "^"+app+"\n")
	e.send(`{"type":"heartbeat","node":"n1","capacity":{"vcores":1,"memory_mb":4096}}`)
	decisions := inBackground(t, nil, e.line("tail decisions")...)
	decisions.await(`"memory_mb":1536.*"payload":\{"command":\["/bin/echo","a b","--json"\],"submit_dir":"[^"]*/cmd/allot"\}`)
	waiting.await(`/main/0.0 starts on n1 at \d\d:\d\d:\d\d, after a wait of`)
	e.send(`{"type":"outcome","container":"%s/main/0.0","status":"failed","message":"\u001b[2Jno"}`, app)
	waiting.await(`failed on n1 after .*: \\x1b\[2Jno`)
	if status := <-waiting.status; status != 1 {
		t.Errorf("a failed request gave the status %d", status)
	}
	inBackground(t, nil, e.line("tail metrics")...).await(`"name":"` + app + `".*"final":true.*"state":"failed"`)

	e.want(`(?s)1 node, 1 ready.*\n  etl +0% .* 0 +0 +0 `, "status")
	wantOutput(t, toEnd(t, "", 1, "1 of its containers did not start within --max-wait 1s", e.line("submit -q etl --vcores 9 --wait --max-wait 1s")...), `1 failed \(1 expired\)`)

	const named = "submit --app a --id r -q etl --wait"
	waiting = inBackground(t, nil, e.line(named+" --meta state=a=1,b=2")...)
	decisions.await(`"a/r/0.0".*"state":"a=1,b=2"`)
	e.send(`{"type":"outcome","container":"a/r/0.0","status":"succeeded"}`)
	waiting.await("a/r is done: 1 succeeded")
	waiting.stop()
	e.want(`"duplicate":true.*\n.*"type":"done".*"succeeded":1`, named+" --json")
	toEnd(t, "", 1, `rejected \(conflict\)`, e.line(named+" -n 2")...)
	toEnd(t, "", 0, `(?s)no command.*Warning: it waits for a node.*vcores`, e.line("submit --app a --vcores 2")...)
	e.waitForOthers(app)
}

// waitForOthers finds app a with the request r done, and one that no node fits.
func (e everyday) waitForOthers(failed string) {
	e.want("^a/r is done: 1 succeeded", "wait a r")
	e.want(`^\{"type":"done".*"succeeded":1`, "wait a/r --json")
	wantOutput(e.t, toEnd(e.t, "", 1, "the request failed", e.line("wait", failed)...), "is done: 0 succeeded, 1 failed")
	toEnd(e.t, "", 1, `no request of "typo"`, e.line("wait typo --timeout 10ms")...)

	e.want("is accepted", "submit -q etl --app two --id x --vcores 9")
	e.want("is accepted", "submit -q etl --app two --id y --vcores 9")
	waiting := inBackground(e.t, nil, e.line("wait two")...)
	e.want("applied", "cancel two x")
	waiting.await("two/x is done")
	e.want("applied", "cancel two")
	waiting.await("two/y is done")
	if status := <-waiting.status; status != exitFailure {
		e.t.Errorf("waiting for cancelled requests gave the status %d", status)
	}
	e.waitBeforeSubmitting()
}

func (e everyday) waitBeforeSubmitting() {
	for name, app := range map[string]string{"team/soon": "team/soon", "next/r": "next", "last/r/0.0": "last"} {
		waiting := inBackground(e.t, nil, e.line("wait --timeout 1m", name)...)
		waiting.await("^Nothing by that name has been accepted")
		e.want("is accepted", "submit -q etl --id r --vcores 9 --app "+app)
		e.want("applied", "cancel", app)
		wantOutput(e.t, waiting.rest(exitFailure), "^"+app+"/r is done")
	}
}

func (e everyday) drainAndCancel(page string) {
	const odd = "../b?#%"
	e.want("^n1: applied", "drain n1 --deadline 1h --timeout 1m")
	e.want("is accepted", "submit -q etl -n 3 --id r --app "+odd)
	wantOutput(e.t, toEnd(e.t, "", 0, "", "explain", odd, "--http", page), `1 is draining \[no_node_fits\]`)
	e.want(`(?s)1 node, 1 draining.*memory +0 of 4Gi used.*\n  etl +0% .* 2 +0 +4 `, "status")
	// A source has names of its own, so its cancel leaves the main topic's request waiting.
	e.want("/r of team: kept", "cancel --source team", odd, "r")
	e.want("/r: applied: what waits is dropped", "cancel", odd, "r")
	e.want("^a: applied", "cancel a")
	e.want(`^\{"confirmed":true,"result":"applied"`, "resume n1 --json")
	e.want(`(?s)1 node, 1 ready.*\n  etl +0% .* 1 +0 +0 `, "status")
	e.want(`^n1: applied: .* from 2999-01-31T08:00:00.000Z until 2999-02.*\nlater: kept`, "drain n1 later --at 2999-01-31T09:00+01 --until 2999-02-01T00:00Z --reason firmware")
	wantOutput(e.t, toEnd(e.t, "", 0, "", "nodes", "--http", page), `n1 +ready .* drains it from 2999-01-31T08:00:00Z, until 2999-02-01T00:00:00Z \(firmware\)`)
	wantOutput(e.t, toEnd(e.t, "", 1, "typo: allot refused the resume", e.line("resume typo n1")...), `^n1: applied: it is ready, and the drain .* is withdrawn`)
	e.want("^later: kept.* until ", "drain later --until +1h")
	for _, list := range []string{"n1,n2", "n[1-2]"} {
		toEnd(e.t, "", 1, "separate nodes by spaces", e.line("drain "+list)...)
	}
	wantOutput(e.t, toEnd(e.t, "", 1, "refused the resume", e.line("resume typo --json")...), `"confirmed":false,"result":"refused"`)
	toEnd(e.t, "", 1, `no open app is named "\.\."`, "explain", "..", "--http", page)
}

// raceForOneName has two submitters send different commands under one name, both before either has an answer.
func (e everyday) raceForOneName() {
	const words = "submit --app daily --id main -q etl --wait"
	outcomes := make(chan int, 2)
	for _, command := range []string{"one", "other"} {
		go func() { outcomes <- run(e.t.Context(), e.line(words, "--", command), nil, io.Discard, io.Discard) }()
	}
	inBackground(e.t, nil, e.line("tail results")...).await(`"daily".*"conflict"`)
	e.send(`{"type":"outcome","container":"daily/main/0.0","status":"succeeded"}`)
	if first, second := <-outcomes, <-outcomes; first+second != exitFailure {
		e.t.Errorf("the statuses are %d and %d, though one command ran", first, second)
	}
}

func (e everyday) cancelByName(page string) {
	submit := func(app, id string) { e.want("is accepted", "submit -q etl --vcores 9 --app "+app+" --id "+id) }
	results := inBackground(e.t, nil, e.line("tail results")...)
	submit("long", "j")
	submit("long", "k")
	submit("long/k", "main")
	submit("team/etl", "main")
	wantOutput(e.t, toEnd(e.t, "", 0, "", "explain", "long/j", "--http", page), `^long \(user`)
	wantOutput(e.t, toEnd(e.t, "", 0, "", "explain", "team/etl/main", "--http", page), `^team/etl \(user`)
	wantOutput(e.t, toEnd(e.t, "", 0, "", "explain", "long/j/0.0", "--http", page), `^long \(user`)
	toEnd(e.t, "", 1, "(?s)nothing was sent.*is a container.*allot cancel long j", e.line("cancel long/j/0.0")...)
	e.want("^none/j/0.0: kept", "cancel none/j/0.0")
	e.want("^long/j: applied", "cancel long/j")
	results.await(`"done".*"app":"long","request":"j".*"cancelled":1`)
	e.want("^long/j: applied", "cancel long/j")
	e.want("^team/etl: applied", "cancel team/etl")
	results.await(`"done".*"app":"team/etl".*"cancelled":1`)
	toEnd(e.t, "", 1, "(?s)nothing was sent.*allot cancel long k.*--whole-app long/k", e.line("cancel long/k")...)
	e.want("^long/k: applied", "cancel --whole-app long/k")
	if app := results.await(`"done".*"app":"([^"]*)"`); app != "long/k" {
		e.t.Errorf("a request of %s ended", app)
	}

	e.want("^train: kept: .*nothing was stopped", "cancel train")
	var said strings.Builder
	if run(e.t.Context(), e.line("submit -q etl --app train"), nil, io.Discard, &said) != exitFailure || strings.Contains(said.String(), "has finished") {
		e.t.Errorf("a request after its app's cancel: %s", &said)
	}
	e.want("^not/yet: kept: .*nothing was stopped", "cancel not/yet")
	toEnd(e.t, "", 1, "was rejected", e.line("submit -q etl --app not --id yet")...)
	toEnd(e.t, "", 1, "was rejected", e.line("submit -q etl --app not/yet")...)
}

// overfillResources applies a valid file that only the running scheduler can refuse.
func (e everyday) overfillResources(page string) {
	capacity := `"vcores":1`
	for i := range schemas.MaxResources - 2 {
		capacity += fmt.Sprintf(`,"r%d":1`, i)
	}
	e.send(`{"type":"heartbeat","node":"n2","capacity":{%s}}`, capacity)
	inBackground(e.t, nil, e.line("tail decisions")...).await(`"node":"n2"`)
	toEnd(e.t, "", 1, "allot refused the config.*at most 16 resources", e.line("config apply --http "+page, fileWith(e.t, "maximum_allocation: {gpu: 1}"))...)
}

func TestEverydayCommandsRefuseMistakes(t *testing.T) {
	t.Parallel()
	e := everyday{t, []string{"--nats", brokertest.NATS(t)}}
	for words, problem := range map[string]string{
		"submit echo":                    "put -- before",
		"submit -m 4":                    "with its unit",
		"submit -m 9999999999Ti":         "too large",
		"submit --max-run 30":            "with its unit",
		"submit -n 0":                    "--count",
		"submit -m 0 --vcores 0":         "resources",
		"submit --id a/b":                "id",
		"submit --app=":                  "--app is empty",
		"submit --resource vcores=2":     "use --memory and --vcores",
		"submit --require a=1,b=2":       "one key",
		"submit --payload {":             "not JSON",
		"submit --chdir /a":              "need a command",
		"submit --env ALLOT_X=1 -- env":  "are the agent's",
		"submit --env NOT_SET -- env":    "is not set here",
		"submit --env =1 -- env":         "a name and its value",
		"submit --meta a":                "a key and its value",
		"cancel a r --whole-app":         "takes no ID",
		"cancel a --keep-running":        "needs a request's ID",
		"drain n1 --at 2030-01-31T09:00": "with its zone",
		"drain n1 --at +2h --until +1h":  "until: must be later than at",
		"resume":                         "NODE is missing",
		"drain n1 --deadline -1s":        "with its unit",
		"status --timeout 0":             "above 0",
		"submit --payload {} -- echo x":  "not both",
	} {
		toEnd(t, "", 2, problem, slices.Insert(strings.Fields(words), 1, e.broker...)...)
	}
}

func TestSizesAreInMebibytes(t *testing.T) {
	for text, want := range map[string]mebibytesFlag{"4Gi": 4096, "4G": 4096, "4gb": 4096, "0.5 GiB": 512, "300M": 300, "1Ki": 1, "2Ti": 2 << 20, "0": 0} {
		got := mebibytesFlag(-1)
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestRetryDelayIsSentUnlessItIsTheDefault(t *testing.T) {
	for words, want := range map[string]*int64{"": nil, "--retry-delay 1s": nil, "--retry-delay 0s": new(int64(0)), "--retry-delay 2m": new(int64(120))} {
		cmd := &cobra.Command{}
		flags := addRequestFlags(cmd)
		if err := cmd.ParseFlags(strings.Fields("--user ana " + words)); err != nil {
			t.Fatal(err)
		}
		request, err := flags.request(cmd, nil)
		if err != nil || !reflect.DeepEqual(request.RetryDelaySeconds, want) {
			t.Errorf("%q: got %+v, %v", words, request, err)
		}
	}
}
