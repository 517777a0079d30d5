package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/rights"
	"example.com/allot/internal/cli/doctor"
	"example.com/allot/internal/router"
	"example.com/allot/internal/service"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
)

func TestDoctorWritesNothing(t *testing.T) {
	t.Parallel()
	url := brokertest.NATS(t)
	wantOutput(t, toEnd(t, "", 0, "^$", "doctor", "--nats", url), `ok +allot.journal +account +it is missing`, `0 failed`)
	wantOutput(t, toEnd(t, "", exitFailure, "3 of 8 checks failed", "doctor", "--nats", url, "--role", "worker"),
		"failed +allot.decisions +exists +.*has `allot serve` run", "warning +allot.output +exists")

	link := connect.Link{Log: brokertest.DialNATS(t, url), Prefix: connect.DefaultPrefix}
	if err := service.CreateTopics(t.Context(), link, 1); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, toEnd(t, "", 0, "^$", "doctor", "--nats", url, "--role", "submitter"), "warning +allot.output +exists")
	err := link.Log.EnsureTopics(t.Context(), link.OutputTopic(1))
	if err != nil {
		t.Fatal(err)
	}
	must.Value(link.Log.Append(t.Context(), broker.Partition{Topic: "allot.journal"}, []broker.Record{{Value: []byte("kept")}}))
	for _, role := range rights.Roles() {
		wantOutput(t, toEnd(t, "", 0, "^$", "doctor", "--nats", url, "--role", string(role)), `0 with a warning, 0 skipped, 0 failed`)
	}
	for _, topic := range append(link.Topics(1), link.OutputTopic(1)) {
		want := broker.Range{}
		if topic.Journal {
			want.End = 1
		}
		if got := must.Value(link.Log.Offsets(t.Context(), topic.Name))[0]; got != want {
			t.Errorf("%s holds %v, want %v", topic.Name, got, want)
		}
	}
}

func TestDoctorKnowsARoutersTopics(t *testing.T) {
	t.Parallel()
	url := brokertest.NATS(t)
	link := connect.Link{Log: brokertest.DialNATS(t, url), Prefix: connect.DefaultPrefix}
	wantOutput(t, toEnd(t, "", 0, "^$", "doctor", "--nats", url), "As serve:")
	must.Value(0, link.Log.EnsureTopics(t.Context(), router.Topics(link, 1)...))
	report := toEnd(t, "", 0, "^$", "doctor", "--nats", url)
	if !strings.Contains(report, "As router:") || strings.Contains(report, "allot.decisions") {
		t.Errorf("got:\n%s", report)
	}
	wantOutput(t, toEnd(t, "", 0, "^$", "doctor", "--nats", url, "--role", "serve"), "As serve:")
}

func TestDoctorFailsOnWhatServeRefuses(t *testing.T) {
	t.Parallel()
	// These are topics that the broker made with its own defaults.
	address := brokertest.FakeCluster(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "allot.journal")).ListenAddrs()[0]
	var report doctor.Report
	if err := json.Unmarshal([]byte(toEnd(t, "", exitFailure, "1 of .. checks failed", "doctor", "--kafka", address, "--json")), &report); err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(report.Checks, func(f broker.Finding) bool { return f.Verdict == broker.Failed })
	if report.OK || i < 0 || report.Checks[i].Subject != "allot.journal" || report.Checks[i].Check != "retention" {
		t.Fatalf("got %+v", report)
	}
	toEnd(t, "", exitFailure, regexp.QuoteMeta(report.Checks[i].Detail), "serve", "--kafka", address, "--http", "")
}

func TestDoctorRefusesAnUnknownRole(t *testing.T) {
	toEnd(t, "", exitUsage, `--role is serve, .*not "admin"`, "doctor", "--role", "admin")
}
