package e2e

import (
	"flag"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/blackbox"
)

//nolint:gochecknoglobals // a test's flags must exist before it starts
var kills = flag.Int("kills", 3, "how often to kill allot on the embedded broker")

// The broker dies with allot here, so what it acknowledged must be on disk.
func TestKillsOnTheEmbeddedBroker(t *testing.T) {
	binary := blackbox.BuildAllot(t)
	ctx, fail := beginRun(t, time.Minute+time.Duration(*kills)*20*time.Second)
	address := freeAddress(t)
	args := []string{"--data", t.TempDir(), "--listen", address, "--config", configFile(t), "--election-timeout", "1s"}

	allot := serve(t, fail, binary, args...)
	allot.awaitLead(ctx, t)
	work := startLoad(ctx, t, fail, connect.Options{NATS: "nats://" + address}, 100*time.Millisecond)
	for range *kills {
		work.awaitWork(ctx, t)
		retry.Pause(ctx, rand.N(200*time.Millisecond))
		allot.end(os.Kill)
		allot = serve(t, fail, binary, args...)
		allot.awaitLead(ctx, t)
	}
	work.audit(ctx, t)
	allot.end(os.Kill)
}
