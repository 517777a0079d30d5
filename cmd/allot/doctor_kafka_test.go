//go:build kafka

package main

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// doctorUnderACLs is part of TestSecuredApacheKafka, which grants the rights and has run serve.
func doctorUnderACLs(t *testing.T, k securedKafka, config string) {
	as := func(user string, args ...string) []string {
		return slices.Concat([]string{"doctor"}, k.login("plain", user, k.file("password")), args)
	}
	wantOutput(t, toEnd(t, "", 0, "^$", as("allot", "--config", config)...),
		`ok +allot.journal +trim +allowed`, `ok +allot.journal +retention +retention.ms=-1`, `ok +allot.requests.team +read`,
		`skipped +allot.results +settings .*DescribeConfigs`, `ok +group allot.journal +join`)

	wantOutput(t, toEnd(t, "", 0, "^$", as("client", "--role", "submitter", "--source", "team")...),
		`ok +allot.requests.team +write`, `warning +allot.results +read +allowed, though`,
		`warning +allot.output.team +read +grant this client Read`, `0 skipped, 0 failed`)
	wantOutput(t, toEnd(t, "", exitFailure, "1 of . checks failed", as("client", "--role", "submitter")...),
		`failed +allot.requests +write +grant this client Write`)
	wantOutput(t, toEnd(t, "", exitFailure, "checks failed", as("client")...),
		`ok +allot.results +read`, `failed +allot.results +write`, `failed +allot.journal +trim +grant this client Delete`,
		`failed +group allot.journal +join`)

	// Under a prefix that has no topics yet, doctor says whether they could be made, and makes none.
	k.grant(t, "allot", kmsg.ACLResourceTypeTopic, "uncreatable.", kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	wantOutput(t, toEnd(t, "", exitFailure, "checks failed", as("allot", "--topic-prefix", "uncreatable")...),
		`failed +uncreatable.requests +create .*grant this client Create`)
	for range 2 {
		wantOutput(t, toEnd(t, "", exitFailure, "1 of .. checks failed", "doctor", "--kafka", k.plain, "--topic-prefix", "new", "--election-timeout", "1s"),
			`ok +new.journal +create +it is missing`, `failed +group new.journal +timeout +group.min.session.timeout.ms=6000`)
	}
}
