package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// The settings of a topic that allot depends on.
const (
	cleanupPolicy   = "cleanup.policy"
	maxMessageBytes = "max.message.bytes"
	minInSync       = "min.insync.replicas"
	retentionBytes  = "retention.bytes"
	retentionTime   = "retention.ms"
	segmentBytes    = "segment.bytes"
	uncleanElection = "unclean.leader.election.enable"
)

// description is a topic's metadata and settings.
type description struct {
	*topicState
	settings map[string]string // nil if this client may not read them
}

// Describe implements broker.Log.
func (l *Log) Describe(ctx context.Context, topic string) (broker.TopicInfo, error) {
	found, err := l.describe(ctx, topic)
	if err != nil {
		return broker.TopicInfo{}, fmt.Errorf("describe %s: %w", topic, err)
	}
	return broker.TopicInfo{
		ID: found.identity(), Partitions: len(found.partitions), MaxRecordBytes: found.maxRecordBytes(),
		Unfit: broker.Refusal(found.judge(broker.Topic{Name: topic, Input: true})),
	}, nil
}

func (l *Log) describe(ctx context.Context, name string) (description, error) {
	topic, err := l.lookUp(ctx, name, 0)
	if err != nil {
		return description{}, err
	}
	if l.settingsDenied.recently(name) {
		return description{topicState: topic}, nil
	}
	settings, err := l.settings(ctx, l.cluster.candidates()[0], kmsg.DescribeConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name,
		ConfigNames: []string{cleanupPolicy, maxMessageBytes, minInSync, retentionBytes, retentionTime, uncleanElection},
	})
	if err == nil && settings == nil {
		l.settingsDenied.note(name)
	}
	return description{topic, settings}, err
}

// brokerSettings returns some settings of one live broker, or nil if this client may not read them.
func (l *Log) brokerSettings(ctx context.Context, names ...string) (map[string]string, error) {
	cluster, err := l.metadata(ctx, metadataRequest())
	if err != nil {
		return nil, err
	}
	addresses := brokerAddresses(cluster)
	id := slices.Min(slices.Collect(maps.Keys(addresses)))
	return l.settings(ctx, addresses[id], kmsg.DescribeConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(id)), ConfigNames: names,
	})
}

// settings returns nil if this client may not read them.
func (l *Log) settings(ctx context.Context, address string, of kmsg.DescribeConfigsRequestResource) (map[string]string, error) {
	response, err := l.send(ctx, address, &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{of}}, requestTimeout)
	if err != nil {
		return nil, err
	}
	resources := response.(*kmsg.DescribeConfigsResponse).Resources
	if len(resources) != 1 {
		return nil, errUnanswered
	}
	switch code := kafkago.Error(resources[0].ErrorCode); code {
	case 0:
	case kafkago.TopicAuthorizationFailed, kafkago.ClusterAuthorizationFailed:
		return nil, nil
	default:
		return nil, fmt.Errorf("read the settings: %w", classify(code))
	}
	settings := map[string]string{}
	for _, entry := range resources[0].Configs {
		if entry.Value != nil {
			settings[entry.Name] = *entry.Value
		}
	}
	return settings, nil
}

func (d description) maxRecordBytes() int {
	limit, err := strconv.Atoi(d.settings[maxMessageBytes])
	if err != nil {
		return broker.MaxAppendBytes
	}
	return min(limit-headerBytes, broker.MaxAppendBytes)
}

// judge says whether the topic can serve as wanted. A setting that the broker does not report passes.
func (d description) judge(wanted broker.Topic) []broker.Finding {
	list := &broker.Checklist{Subject: d.name}
	if d.identity() == "" {
		list.Add(broker.Warned, "identity", "Kafka before 2.8 gives topics no id, so allot may not notice that one was made anew")
	} else {
		list.Add(broker.Passed, "identity", "%s", d.identity())
	}
	d.judgeReplicas(list, wanted)
	if d.settings == nil {
		list.Add(broker.Skipped, broker.CheckSettings, "cleanup.policy and the other settings were not checked: grant this client DescribeConfigs")
		return list.Findings
	}
	d.judgeCleanup(list, wanted)
	if limit, err := strconv.Atoi(d.settings[maxMessageBytes]); err == nil {
		list.AddRecordLimit(wanted, d.maxRecordBytes(), maxMessageBytes, limit)
	}
	return list.Findings
}

func (d description) judgeReplicas(list *broker.Checklist, wanted broker.Topic) {
	const check = "replicas"
	replicas := len(d.partitions[0].Replicas)
	for _, partition := range d.partitions {
		replicas = min(replicas, len(partition.Replicas))
	}
	inSync, _ := strconv.Atoi(d.settings[minInSync]) // 0 if it is not known
	switch {
	case replicas == 1 && len(d.brokers) > 1:
		list.Add(wanted.Lossy(), check, "it could lose records with one replica among %d brokers; raise its replication factor to %d",
			len(d.brokers), min(maxReplicas, len(d.brokers)))
	case replicas > 1 && inSync == 1 && wanted.Journal:
		list.Add(broker.Failed, check, "it could lose records with %s=1; set it to 2", minInSync)
	case d.settings[uncleanElection] == "true":
		list.Add(wanted.Lossy(), check, "it could lose records with %s=true; set it to false", uncleanElection)
	case replicas > 1 && inSync == 1:
		list.Add(broker.Warned, check, "with %s=1, a record may be on one disk alone; set it to 2", minInSync)
	case replicas > 1 && inSync >= replicas:
		list.Add(broker.Warned, check, "with %d replicas and %s=%d, writes wait while any of them is down; use 3 and 2", replicas, minInSync, inSync)
	default:
		list.Add(broker.Passed, check, "%d", replicas)
	}
}

func (d description) judgeCleanup(list *broker.Checklist, wanted broker.Topic) {
	const check = "cleanup"
	policy := d.settings[cleanupPolicy]
	if strings.Contains(policy, "compact") && !wanted.Compactable {
		list.Add(broker.Failed, check, "it would lose records with %s=%s; set it to delete", cleanupPolicy, policy)
	} else {
		list.Add(broker.Passed, check, "%s=%s", cleanupPolicy, policy)
	}
	if !wanted.Journal {
		return
	}
	for _, setting := range []string{retentionTime, retentionBytes} {
		if value, reported := d.settings[setting]; reported && value != "-1" {
			list.Add(broker.Failed, "retention", "it would lose records with %s=%s; set it to -1", setting, value)
		} else {
			list.Add(broker.Passed, "retention", "%s=-1", setting)
		}
	}
}
