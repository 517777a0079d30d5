//go:build browser && kafka

package web_test

import (
	"syscall"
	"testing"

	"example.com/allot/internal/testkit/brokertest"
)

func TestThePageOnKafkaThroughATakeover(t *testing.T) {
	address := brokertest.RealKafka(t)
	p := build(t, "--kafka", address, "--topic-prefix", brokertest.KafkaPrefix(t, address))
	b := startBrowser(t)

	// Kafka allows no shorter timeout.
	leader, leaderPage, _ := p.serve("()", "--election-timeout", "6s")
	b.open(leaderPage)
	b.awaitText("#status", "Leader")
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	_, standbyPage, _ := p.serve("()", "--election-timeout", "6s")
	runJobs(b, p)

	b.open(standbyPage)
	b.awaitText("#status", "Standby")
	b.visit("apps", "servicerunning", "Nightlyfailed")

	b.open(leaderPage + "#apps")
	b.awaitText("main", "servicerunning")
	if err := leader.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	b.awaitText("#status", "No answer")
	b.awaitText("#alert", " s ago")

	b.open(standbyPage)
	b.awaitText("#status", "Leader")
	findJobsAgain(b)
	p.send(`{"type":"outcome","container":"service/r/0.0","status":"succeeded"}`)
	b.visit("app?name=service", "r/0.0n10succeeded")
}
