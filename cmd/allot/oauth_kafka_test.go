//go:build kafka

package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/internal/wholefile"
)

// outliveTokens runs a leader on a command's tokens and a standby on a file's, until the first of both have expired.
func outliveTokens(t *testing.T, k securedKafka) {
	const mint = "../../scripts/kafka.sh token oauth 4"
	k.grant(t, "oauth", kmsg.ACLResourceTypeTopic, "oauth.", kmsg.ACLOperationAll)
	k.grant(t, "oauth", kmsg.ACLResourceTypeGroup, "oauth.", kmsg.ACLOperationRead)
	token := func() []byte { return must.Value(exec.Command("sh", "-c", mint).Output()) }
	login := func(more ...string) []string {
		return append(more, "--kafka", k.sasl, "--tls-ca", k.file("ca.pem"), "--topic-prefix", "oauth", "--sasl", "oauthbearer",
			"--sasl-extension", "logicalCluster=lkc-1,identityPoolId=pool-1,pool-2")
	}
	byCommand := login("--oauth-token-command", mint)
	serve := []string{"serve", "--http", "", "--config", fileWith(t, "root: {create_queues: true}\n")}
	rebalances := func() int {
		return strings.Count(string(must.Value(os.ReadFile(k.file("0/kafka.log")))), "Stabilized group oauth.journal")
	}
	pause := func() { retry.Pause(t.Context(), 250*time.Millisecond) }

	leader := inBackground(t, nil, slices.Concat(serve, byCommand)...)
	leader.await("leading")
	before := rebalances()
	first := token()
	file := fileWith(t, string(first))
	renew := func() {
		pause()
		if err := wholefile.Write(file, token()); err != nil {
			t.Fatal(err)
		}
	}
	standby := inBackground(t, nil, slices.Concat(serve, login("--oauth-token-file", file))...)
	for rebalances() == before && len(standby.status) == 0 {
		renew()
	}
	joined := rebalances()
	for expiry := time.Now().Add(4 * time.Second); time.Now().Before(expiry); {
		renew()
	}

	toEnd(t, servedRequest, 0, "sent: 1", append([]string{"send"}, byCommand...)...)
	inBackground(t, nil, slices.Concat([]string{"tail", "results"}, byCommand)...).await(`"accept"`)
	if now := rebalances(); now != joined {
		t.Errorf("the group rebalanced %d times as logins expired", now-joined)
	}
	renew()
	leader.stop()
	standby.await("leading")
	standby.stop()
	for line := range leader.lines {
		if strings.Contains(line, "leading") || strings.Contains(line, "retrying") || strings.Contains(line, "eyJ") {
			t.Errorf("the leader logged %s", line)
		}
	}
	wantLogin(t, exitFailure, "refused the OAuth token.*expired at.*invalid_token", login("--oauth-token-file", fileWith(t, string(first)))...)
	wantLogin(t, exitFailure, "refused the OAuth token", login("--oauth-token-command", "echo "+sesame)...)
}
