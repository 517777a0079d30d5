package kafka

import (
	"errors"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// leaveToCluster takes from a request some settings that the cluster may keep for itself, as managed ones do, and returns
// their names. Those are the ones that the refusal names, or else all. What the topics then get is judged as on any existing topic.
func leaveToCluster(request *kmsg.CreateTopicsRequest, refusal error) (left []string) {
	if !errors.Is(refusal, kafkago.PolicyViolation) && !errors.Is(refusal, kafkago.InvalidConfiguration) {
		return nil
	}
	var sent []string
	for _, name := range []string{uncleanElection, minInSync, segmentBytes} {
		has := func(topic kmsg.CreateTopicsRequestTopic) bool {
			return slices.ContainsFunc(topic.Configs, isAmong(name))
		}
		if slices.ContainsFunc(request.Topics, has) {
			sent = append(sent, name)
		}
	}
	left = slices.DeleteFunc(slices.Clone(sent), func(name string) bool { return !strings.Contains(refusal.Error(), name) })
	if len(left) == 0 {
		left = sent
	}
	for i := range request.Topics {
		request.Topics[i].Configs = slices.DeleteFunc(request.Topics[i].Configs, isAmong(left...))
	}
	return left
}

func isAmong(names ...string) func(kmsg.CreateTopicsRequestTopicConfig) bool {
	return func(setting kmsg.CreateTopicsRequestTopicConfig) bool { return slices.Contains(names, setting.Name) }
}
