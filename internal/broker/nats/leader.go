package nats

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/retry"
)

const (
	// inTouch is below the 4 seconds of silence after which a stream's replicas may elect another leader.
	// A leader hears from them every second.
	inTouch       = 3 * time.Second
	askAgainPause = 50 * time.Millisecond
)

var errNoLeader = errors.New("the stream has no leader that is in touch with most of its replicas")

// askLeader asks for a stream's state until its leader answers. In a cluster a replica also answers if it has
// just started or knows of no leader, and so does a leader that is cut off. Their ends may be too low,
// which a reader would take for a stream that was cut short.
func (l *Log) askLeader(ctx context.Context, topic string) (*jetstream.StreamInfo, error) {
	for began := time.Now(); time.Since(began) < requestTimeout; retry.Pause(ctx, askAgainPause) {
		stream, err := l.open(ctx, topic)
		if err != nil {
			return nil, err
		}
		if info := stream.CachedInfo(); fromLeader(info.Cluster) {
			return info, nil
		}
	}
	return nil, errNoLeader
}

// fromLeader relies on the replicas being all but the server that answers, unless that knows of no leader.
func fromLeader(cluster *jetstream.ClusterInfo) bool {
	if cluster == nil || len(cluster.Replicas) == 0 {
		return true
	}
	heard := 1
	for _, replica := range cluster.Replicas {
		if replica.Name == cluster.Leader {
			return false
		}
		// Active is the time since it was last heard, and 0 if it never was.
		if replica.Active < inTouch && (replica.Active > 0 || replica.Current) {
			heard++
		}
	}
	return cluster.Leader != "" && 2*heard > len(cluster.Replicas)+1
}
