package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/must"
)

// twoTenants has a source whose name begins with the other's.
const twoTenants = `
root: {queues: {a: {}, b: {}}}
rollup_interval: 200ms
sources:
  team: {queues: [a], users: [ana]}
  team-b: {queues: [b], users: [bo]}
`

// runACLs runs what doctor prints, and returns the arguments that kafka-acls.sh gets at each call.
func runACLs(t *testing.T, args ...string) (calls [][]string) {
	script := toEnd(t, "", 0, "^$", append([]string{"doctor", "--acls"}, args...)...)
	bin := t.TempDir()
	err := os.WriteFile(filepath.Join(bin, "kafka-acls.sh"), []byte("#!/bin/sh\nprintf '%s\\t' \"$@\"\necho\n"), 0o700)
	if err != nil {
		t.Fatal(err)
	}
	shell := exec.Command("sh", "-e", fileWith(t, script), "--command-config", "admin file")
	shell.Env = []string{"PATH=" + bin}
	for line := range strings.Lines(string(must.Value(shell.Output()))) {
		calls = append(calls, strings.Split(strings.TrimSuffix(line, "\t\n"), "\t"))
	}
	return calls
}

func TestDoctorPrintsTheACLsOfAConfigurationWithoutABroker(t *testing.T) {
	var got []string
	for _, call := range runACLs(t, "--config", fileWith(t, twoTenants), "--topic-prefix", "eu") {
		short := strings.NewReplacer("--command-config admin file --add --allow-principal ", "", "--operation ", "", "--topic ", "")
		got = append(got, short.Replace(strings.Join(call, " ")))
	}
	want := []string{
		"User:eu-serve Create Read Write DescribeConfigs eu. --resource-pattern-type prefixed",
		"User:eu-serve Delete eu.journal",
		"User:eu-serve Read --group eu.journal",
		"User:eu-serve DescribeConfigs --cluster",
		"User:eu-worker Read eu.decisions",
		"User:eu-worker Write eu.heartbeats eu.outcomes eu.output",
		"User:eu-operator Read eu.results eu.rejects",
		"User:eu-operator Write eu.admin",
		"User:eu-analytics Read eu.metrics",
		"User:eu-source-team Write eu.requests.team",
		"User:eu-source-team Read eu.results.team eu.output.team eu.rejects.team eu.metrics.team",
		"User:eu-source-team-b Write eu.requests.team-b",
		"User:eu-source-team-b Read eu.results.team-b eu.output.team-b eu.rejects.team-b eu.metrics.team-b",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestAPrincipalStaysText(t *testing.T) {
	const principal = `User:CN=O'Neil, OU="$HOME" * ;`
	calls := runACLs(t, "--source", "team", "--principal", "source-team="+principal, "--kafka", "127.0.0.1:1")
	if len(calls) != 2 || !slices.Contains(calls[0], principal) || !slices.Contains(calls[0], "127.0.0.1:1") {
		t.Errorf("got %q", calls)
	}
	for want, args := range map[string][]string{
		"the logins are serve, submitter": {"--principal", "source-team=User:ana"},
		`User:NAME, not "worker=ana"`:     {"--principal", "worker=ana"},
		`User:NAME, not "worker=User:a`:   {"--principal", "worker=User:a\nb"},
		"a source's name is":              {"--source", "*"},
		"cannot begin a topic's name":     {"--topic-prefix", "*"},
	} {
		toEnd(t, "", exitUsage, want, append([]string{"doctor", "--acls"}, args...)...)
	}
}

func TestDoctorPrintsARoutersACLs(t *testing.T) {
	for role, want := range map[string][]string{
		"router": {
			"Create Read Write DescribeConfigs eu. --resource-pattern-type prefixed", "Delete eu.journal", "Read --group eu.journal", "DescribeConfigs --cluster",
		},
		"router-in-cell": {
			"Read eu.results eu.metrics eu.rejects eu.output", "Write eu.requests eu.admin", "Write eu.requests. --resource-pattern-type prefixed",
		},
	} {
		short := strings.NewReplacer("--command-config admin file --add --allow-principal User:eu-"+role+" ", "", "--operation ", "", "--topic ", "")
		var got []string
		for _, call := range runACLs(t, "--role", role, "--topic-prefix", "eu") {
			got = append(got, short.Replace(strings.Join(call, " ")))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s got\n%s", role, strings.Join(got, "\n"))
		}
	}
}
