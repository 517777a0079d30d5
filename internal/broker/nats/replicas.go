package nats

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/retry"
)

// A replica is usually milliseconds behind its leader. One that has restarted may answer long before it has caught up.
const (
	getAgainPause   = 2 * time.Millisecond
	replicaPatience = time.Second
)

var errReplicaTrails = errors.New("the replica that answers trails the stream's leader")

// getPastTrailing reads at an offset below the end that the leader has given. Any replica may
// answer, and one that trails gives nothing, which a reader would take for the end or for a loss.
func getPastTrailing(ctx context.Context, info *jetstream.StreamInfo, get func() (page, error)) (page, error) {
	// If messages have been deleted from within the stream, nothing may be the true answer.
	hasHoles := info.State.Msgs < info.State.LastSeq-info.State.FirstSeq+1
	for began := time.Now(); time.Since(began) < replicaPatience; retry.Pause(ctx, getAgainPause) {
		got, err := get()
		if err != nil || len(got.records) > 0 || info.Config.Replicas <= 1 || hasHoles {
			return got, err
		}
	}
	return page{}, errReplicaTrails
}
