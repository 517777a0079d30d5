package nats

import (
	"testing"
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
