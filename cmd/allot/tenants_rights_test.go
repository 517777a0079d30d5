package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// allInOrder ends what doctor prints for a login that has just its rights.
const allInOrder = " 0 with a warning, 0 skipped, 0 failed"

// tenantLogin is one of twoTenants, with no rights but its source's.
type tenantLogin struct {
	everyday
	source, user, queue string
}

// newTenants returns those of twoTenants. login gives the flags of one of the logins that doctor names.
func newTenants(t *testing.T, login func(name string) []string) (ana, bo tenantLogin) {
	return tenantLogin{everyday{t, login("source-team")}, "team", "ana", "a"}, tenantLogin{everyday{t, login("source-team-b")}, "team-b", "bo", "b"}
}

func (l tenantLogin) own(words string, rest ...string) []string {
	return l.line(words+" --source "+l.source, rest...)
}

func (l tenantLogin) submit(words, script string) []string {
	return l.own("submit -m 1Mi --id main --user "+l.user+" -q "+l.queue+" "+words, "--", "sh", "-c", script)
}

// startAgentWith returns a call that drains the agent, for which its broker must still run.
func startAgentWith(t *testing.T, flags []string) (drain func()) {
	agent := exec.Command(os.Args[0], everyday{t, flags}.line("agent --node n1 --capacity vcores=8 --state "+t.TempDir())...)
	var log strings.Builder
	agent.Stderr = &log
	must.Value(0, agent.Start())
	return func() {
		must.Value(0, agent.Process.Signal(syscall.SIGTERM))
		err := agent.Wait()
		if err != nil || t.Failed() {
			t.Errorf("the agent ended with %v:\n%s", err, &log)
		}
	}
}

// tenantsWorkApart is what two tenants and an agent do with just their rights, once serve leads with twoTenants.
func tenantsWorkApart(t *testing.T, config string, login func(name string) []string) {
	ana, bo := newTenants(t, login)
	for _, tenant := range []tenantLogin{ana, bo} {
		wantOutput(t, untilPrinted(t, allInOrder, tenant.own("doctor --config "+config)...), "ok +other topics +closed .* 15 topics")
	}
	worker := everyday{t, login("worker")}
	worker.want(allInOrder, "doctor --role worker")
	drain := startAgentWith(t, worker.broker)
	defer drain()

	// Both use the same names. bo's container runs until the gate is gone, which is after ana has cancelled hers.
	gate := fileWith(t, "")
	defer os.Remove(gate)
	script := "; while test -e " + gate + "; do sleep 0.05; done"
	anas, bos := inBackground(t, nil, ana.submit("--wait --app etl", "echo of-ana"+script)...), inBackground(t, nil, bo.submit("--wait --app etl", "echo of-bo"+script)...)
	anas.await("^of-ana$")
	bos.await("^of-bo$")
	toEnd(t, "", 0, "", ana.own("cancel etl")...)
	wantOutput(t, anas.rest(exitFailure), "cancelled")
	must.Value(0, os.Remove(gate))
	wantOutput(t, bos.rest(0), "succeeded")

	ana.readsItsOwn(bo)
	bo.readsItsOwn(ana)
	ana.findsNothingOf(bo)
	bo.findsNothingOf(ana)
}

func (l tenantLogin) readsItsOwn(other tenantLogin) {
	t := l.t
	wantOutput(t, toEnd(t, "", 0, "", l.own("logs etl")...), "^of-"+l.user+"\n$")
	toEnd(t, "", exitFailure, "forbidden", l.own("submit --app theirs --user "+l.user+" -q "+other.queue, "--", "true")...)
	link := dialWithFlags(t, io.Discard, l.broker...)
	requests := broker.Partition{Topic: link.Name(schemas.TopicRequests.Of(l.source))}
	must.Value(link.Log.Append(t.Context(), requests, []broker.Record{{Value: []byte("junk of-" + l.user)}}))
	for topic, want := range map[string]string{"results": `"done".*"etl"`, "rejects": "junk of-" + l.user, "metrics": `"scope":"app".*"name":"etl"`} {
		tail := inBackground(t, nil, l.line("tail "+topic+"."+l.source)...)
		tail.await(want)
		tail.stop()
	}
}

func (l tenantLogin) findsNothingOf(other tenantLogin) {
	t, link := l.t, dialWithFlags(l.t, io.Discard, l.broker...)
	for _, kind := range schemas.CopiedTopics() {
		from := broker.Position{Partition: broker.Partition{Topic: link.Name(kind.Of(l.source))}}
		batch := must.Value(link.Log.Fetch(t.Context(), []broker.Position{from}, broker.FetchLimits{MaxBytes: 1 << 20}))[0]
		if len(batch.Records) == 0 {
			t.Errorf("%s is empty: %v", from.Topic, batch.Err)
		}
		for _, record := range batch.Records {
			for _, theirs := range []string{`"` + other.user + `"`, "of-" + other.user, other.source + `"`} {
				if strings.Contains(string(record.Value), theirs) {
					t.Errorf("%s has %s", from.Topic, record.Value)
				}
			}
		}
	}
}

func TestTenantsOfTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	data, config := t.TempDir(), fileWith(t, twoTenants)
	serve := inBackground(t, nil, "serve", "--http=", "--data", data, "--listen", "127.0.0.1:0", "--config", config)
	url := serve.await(`url=(nats\S+)`)
	serve.await("new login.*source-team-b")
	login := func(name string) []string {
		folder := strings.Replace(name, "worker", "agent", 1)
		return []string{"--nats", url, "--nats-token-file", filepath.Join(data, "logins", folder, "token")}
	}
	tenantsWorkApart(t, config, login)

	ana, bo := newTenants(t, login)
	owner, agent := everyday{t, []string{"--nats", url}}, everyday{t, login("worker")}
	owner.want("warning +allot.results.team-b +read +allowed, though", "doctor --source team --config "+config)
	for _, refused := range []*background{
		inBackground(t, nil, ana.line("tail results")...),
		inBackground(t, nil, ana.line("tail results.team-b")...),
		inBackground(t, nil, agent.line("config apply --http=", config)...),
		inBackground(t, strings.NewReader(servedRequest), agent.line("send")...),
	} {
		wantOutput(t, refused.rest(exitFailure), "(?s)Permissions Violation.*This login may not do that")
	}

	// The configuration comes as an event, and the file stays as it is.
	following := inBackground(t, nil, bo.line("tail results.team-b")...)
	following.await(`"done"`)
	withoutBo, _, _ := strings.Cut(twoTenants, "  team-b:")
	toEnd(t, "", 0, "", owner.line("config apply --http=", fileWith(t, withoutBo))...)
	following.await("authorization violation")

	// A client that names a token's file follows a change.
	following = inBackground(t, nil, ana.line("tail results.team")...)
	following.await(`"done"`)
	must.Value(0, os.Remove(filepath.Join(data, "logins/source-team/token")))
	serve.await("new login.*source-team ")
	toEnd(t, "", 0, "", ana.submit("--app later", "true")...)
	following.await(`"accept".*"later"`)
}
