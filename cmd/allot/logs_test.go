package main

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// printing is a served broker with one node, whose worker is the test.
type printing struct {
	everyday
	producer  *producers.Producer
	decisions *background
}

func newPrinting(t *testing.T, options connect.Options, flags ...string) (p printing, serve *background) {
	p.everyday = everyday{t, flags}
	serve = inBackground(t, nil, p.line("serve", "--http", "")...)
	p.producer = must.Value(producers.Dial(t.Context(), options))
	t.Cleanup(func() { p.producer.Close() })
	return p, serve
}

func (p *printing) join() {
	p.send(`{"type":"heartbeat","node":"n1","capacity":{"vcores":8,"memory_mb":65536}}`)
	p.decisions = inBackground(p.t, nil, p.line("tail decisions")...)
}

// started waits for a container, and returns the first record of its standard output, with no text yet.
func (p printing) started(container string) schemas.Output {
	d := must.Value(schemas.DecodeDecision([]byte(p.decisions.await(`.*"allocate".*"` + container + `".*`)))).(*schemas.Allocate)
	return schemas.Output{App: d.App, Request: d.Request, Container: container, AllocatedAt: d.Time, Stream: schemas.Stdout}
}

func (p printing) print(record *schemas.Output, text string) {
	record.SetBytes([]byte(text))
	var batch producers.Batch
	must.Value(0, cmp.Or(batch.AddOutput(record.App, schemas.AppendOutput(nil, record)), p.producer.Write(p.t.Context(), &batch)))
	record.Offset += int64(len(text))
}

func (p printing) end(container, status string) {
	p.send(`{"type":"outcome","container":%q,"status":%q}`, container, status)
}

func TestOutputReachesTheSubmitter(t *testing.T) {
	t.Parallel()
	t.Run("nats", func(t *testing.T) {
		t.Parallel()
		address := brokertest.NATS(t)
		outputReachesTheSubmitter(t, connect.Options{NATS: address}, "--nats", address)
	})
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		address := brokertest.FakeKafka(t)
		outputReachesTheSubmitter(t, connect.Options{Kafka: []string{address}}, "--kafka", address)
	})
}

func outputReachesTheSubmitter(t *testing.T, options connect.Options, flags ...string) {
	p, serve := newPrinting(t, options, flags...)
	serve.await("recovered")
	p.join()
	p.oneContainer()
	p.severalContainers()
	toEnd(t, "", exitFailure, "no output of typo, and no request by that name", p.line("logs typo")...)
	toEnd(t, "", exitUsage, "a name is empty", p.line("logs", "")...)
}

func (p printing) oneContainer() {
	t := p.t
	const submit = "submit --wait --app x/y --id one"
	waiting := inBackground(t, nil, p.line(submit, "--", "true")...)
	waiting.await("is accepted")
	stdout := p.started("x/y/one/0.0")
	stderr := stdout
	stderr.Stream = schemas.Stderr
	toEnd(t, "", 0, "no output of x/y yet", p.line("logs x/y")...)
	following := inBackground(t, nil, p.line("logs x/y --follow")...)
	following.await("nothing yet")
	p.print(&stdout, "early\n")
	waiting.await("^early$")
	following.await("^early$")
	p.print(&stderr, "oops\n")
	p.print(&stdout, "\x1b\xff")
	p.end(stdout.Container, "failed")
	wantOutput(t, waiting.rest(exitFailure), `(?m)^oops\n\\x1b\\xff\nx/y/one/0.0 failed .*\nx/y/one is done`)
	wantOutput(t, following.rest(0), `^oops\n\\x1b\\xff\n$`)

	for _, name := range []string{"x/y", "x/y one", "x/y/one", "x/y/one/0.0", "x/y one/0.0", "x/y --follow"} {
		wantOutput(t, toEnd(t, "", 0, "^oops\n$", p.line("logs "+name)...), `^early\n\\x1b\\xff\n$`)
	}
	raw := toEnd(t, "", 0, "^oops\n$", p.line("logs x/y --raw")...)
	if raw != "early\n\x1b\xff" {
		t.Errorf("--raw gives %q", raw)
	}
	p.want(`^(\{"type":"output".*\n){2}.*"offset":6,"base64":"G/8="\}\n$`, "logs x/y --json")
	p.want(`"text":"early\\n"`, "tail output --no-follow")
	wantOutput(t, toEnd(t, "", exitFailure, "oops", p.line(submit, "--", "true")...), `accepted before.*\nearly\n`)
	wantOutput(t, toEnd(t, "", exitFailure, "^allot: the request failed", p.line(submit+" --json", "--", "true")...), `^\{"type":"accept".*\n\{"type":"done".*\n$`)
}

func (p printing) severalContainers() {
	t := p.t
	waiting := inBackground(t, nil, p.line("submit --wait --app b --id r -n 3", "--", "true")...)
	waiting.await("is accepted")
	first, second := p.started("b/r/0.0"), p.started("b/r/1.0")
	following := inBackground(t, nil, p.line("logs b -f")...)
	p.print(&first, "one\n")
	waiting.await(`^\[b/r/0.0\] one$`)
	following.await(`^\[b/r/0.0\] one$`)
	second.Offset = 9
	p.print(&second, "two")
	p.end(second.Container, "succeeded")
	waiting.await(`^\[b/r/1.0\] two$`)
	waiting.await(`^b/r/1.0 succeeded`)
	following.await(`^\[b/r/1.0\] two$`)
	p.end(first.Container, "succeeded")
	p.end("b/r/2.0", "succeeded")
	wantOutput(t, waiting.rest(0), "3 succeeded")
	wantOutput(t, following.rest(0), "^$")

	p.want(`^\[b/r/0.0\] one\nallot: 9 bytes are left out here, of the stdout of b/r/1.0\n\[b/r/1.0\] two\n$`, "logs b")
	toEnd(t, "", exitFailure, "--raw is for one container", p.line("logs b --raw")...)
	toEnd(t, "", exitFailure, "(?s)9 bytes are left out.*not whole", p.line("logs b/r/1.0 --raw")...)
	earlier := schemas.Output{App: "b", Request: "r", Container: first.Container, AllocatedAt: 1, Stream: schemas.Stdout}
	p.print(&earlier, "last week\n")
	p.want(`^one\n$`, "logs b/r/0.0")
	wantOutput(t, toEnd(t, "", 0, "from another run", p.line("logs b/r/0.0 --all")...), `last week`)
	toEnd(t, "", 0, "no output of b/r/2.0, which has ended", p.line("logs b/r/2.0")...)
}

func TestAllWorksWithNoRightToTheOutputTopic(t *testing.T) {
	t.Parallel()
	denied := &server.SubjectPermission{Deny: []string{"allot.output", "$JS.API.*.*.allot_output"}}
	address := startNATS(t, &server.Options{Users: []*server.User{{Username: "u", Password: sesame, Permissions: &server.Permissions{Publish: denied}}}})
	login := (&url.URL{Scheme: "nats", User: url.UserPassword("u", sesame), Host: address}).String()
	p, serve := newPrinting(t, connect.Options{NATS: login}, "--nats", login)
	serve.await("WARN.*cannot create or check the output topic")
	serve.await("recovered")
	p.join()
	waiting := inBackground(t, nil, p.line("submit --wait --app a --id r", "--", "true")...)
	p.end(p.started("a/r/0.0").Container, "succeeded")
	wantOutput(t, waiting.rest(0), `(?s)output cannot be shown.*allot_output.*1 succeeded`)
	toEnd(t, "", exitFailure, "refused.*allot_output", p.line("logs a")...)
	wantOutput(t, toEnd(t, "", 0, "", p.line("doctor --role worker")...), `warning +allot.output +write`)
}

func TestWhatIsPrintedWhileNoAgentRunsArrivesOnce(t *testing.T) {
	r := agentRigOnNATS(t)
	e := everyday{t, r.flags[:2]}
	proceed, printed := filepath.Join(t.TempDir(), "proceed"), filepath.Join(t.TempDir(), "printed")
	r.must(cmp.Or(syscall.Mkfifo(proceed, 0o600), syscall.Mkfifo(printed, 0o600)))
	const script = `echo one; read x <"$0"; echo two; echo >"$1"; exit 3`
	agent := r.startWith()
	waiting := inBackground(t, nil, e.line("submit --wait --app a --id r -m 1Mi", "--", "sh", "-c", script, proceed, printed)...)
	waiting.await("^one$")
	r.kill(agent)
	r.must(os.WriteFile(proceed, []byte("\n"), 0))
	must.Value(os.ReadFile(printed))
	agent = r.startWith()
	wantOutput(t, waiting.rest(exitFailure), `(?m)\A(.* starts on .*\n)?two\na/r/0.0 failed`)
	e.want(`^one\ntwo\n$`, "logs a")
	r.finish(agent)
}
