package brokertest

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

func TestAClusterMayKeepSomeSettingsForItself(t *testing.T) {
	for name, c := range map[string]struct {
		forbidden, reason string
		want              []string // nil if the topic cannot be made
	}{
		"it names the setting": {"unclean.leader.election.enable", "unclean.leader.election.enable is fixed",
			[]string{"cleanup.policy", "min.insync.replicas", "message.timestamp.type", "retention.ms", "retention.bytes"}},
		"it names none":  {"min.insync.replicas", "not allowed", []string{"cleanup.policy", "message.timestamp.type", "retention.ms", "retention.bytes"}},
		"allot needs it": {"retention.ms", "retention.ms is fixed", nil},
	} {
		t.Run(name, func(t *testing.T) {
			var mu sync.Mutex
			var created []string
			cluster := FakeCluster(t)
			cluster.ControlKey(kmsg.CreateTopics.Int16(), func(message kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				topic := message.(*kmsg.CreateTopicsRequest).Topics[0]
				var names []string
				for _, setting := range topic.Configs {
					names = append(names, setting.Name)
				}
				if !slices.Contains(names, c.forbidden) {
					mu.Lock()
					defer mu.Unlock()
					created = names
					return nil, nil, false
				}
				response := message.ResponseKind().(*kmsg.CreateTopicsResponse)
				response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: &c.reason}}
				return response, nil, true
			})
			err := DialKafka(t, cluster.ListenAddrs()[0]).EnsureTopics(t.Context(), broker.Topic{Name: "journal", Partitions: 1, Journal: true})
			mu.Lock()
			defer mu.Unlock()
			same(t, created, c.want...)
			// The imitation's own min.insync.replicas is 1, which a journal must not have.
			if safe := slices.Contains(c.want, "min.insync.replicas"); errors.Is(err, broker.ErrRefused) == safe {
				t.Errorf("got %v", err)
			}
		})
	}
}
