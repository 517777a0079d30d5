package nats

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyALeaderInTouchIsBelieved(t *testing.T) {
	led := func(leader string, bHeard, cHeard time.Duration) *jetstream.ClusterInfo {
		return &jetstream.ClusterInfo{Leader: leader, Replicas: []*jetstream.PeerInfo{{Name: "b", Active: bHeard}, {Name: "c", Active: cHeard}}}
	}
	for who, answer := range map[string]struct {
		cluster  *jetstream.ClusterInfo
		believed bool
	}{
		"a lone server":                  {nil, true},
		"the only replica":               {&jetstream.ClusterInfo{Leader: "a"}, true},
		"a leader with one replica down": {led("a", time.Second, time.Minute), true},
		"a leader that is cut off":       {led("a", 4*time.Second, time.Minute), false},
		"a leader that has heard nobody": {led("a", 0, 0), false},
		"a follower":                     {led("b", time.Second, time.Second), false},
		"a replica without a leader":     {led("", time.Second, time.Second), false},
	} {
		if fromLeader(answer.cluster) != answer.believed {
			t.Errorf("%s: want believed to be %v", who, answer.believed)
		}
	}
}

func TestOnlyAnEndThatStaysShortIsBelieved(t *testing.T) {
	const read = 2668
	for stream, c := range map[string]struct {
		replicas  int
		trailsFor time.Duration
		wantEnd   int64
	}{
		"a leader that stores late":            {3, 10 * time.Millisecond, read},
		"a leader that has just been replaced": {3, inTouch, read},
		"a cluster that has lost a message":    {3, time.Hour, read - 1},
		"a lone server, which never trails":    {1, 10 * time.Millisecond, read - 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			info, err := askUntilReached(t.Context(), read, func() (*jetstream.StreamInfo, error) {
				info := &jetstream.StreamInfo{Config: jetstream.StreamConfig{Replicas: c.replicas}, State: jetstream.StreamState{LastSeq: read}}
				if time.Since(began) < c.trailsFor {
					info.State.LastSeq--
				}
				return info, nil
			})
			if err != nil || offsets(info).End != c.wantEnd {
				t.Errorf("%s: got %+v and %v, want the end %d", stream, offsets(info), err, c.wantEnd)
			}
		})
	}
}
