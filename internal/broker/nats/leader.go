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
	// longestTrail is more than inTouch, so that a leader which has been replaced is no longer believed by then.
	longestTrail = 5 * time.Second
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

// askUntilReached asks for a stream's state until its end has reached an offset, or has stayed short of it for longestTrail.
// Even a leader that is in touch can trail what a reader has had. A follower may store a message before it does,
// and a leader that was paused hears its replicas' old answers before it hears of its successor.
func askUntilReached(ctx context.Context, offset int64, ask func() (*jetstream.StreamInfo, error)) (*jetstream.StreamInfo, error) {
	var shortSince time.Time
	for {
		waitedEnough := !shortSince.IsZero() && time.Since(shortSince) >= longestTrail
		info, err := ask()
		if err != nil || offset <= offsets(info).End || info.Config.Replicas <= 1 || waitedEnough {
			return info, err
		}
		if shortSince.IsZero() {
			shortSince = time.Now()
		}
		retry.Pause(ctx, askAgainPause)
	}
}
