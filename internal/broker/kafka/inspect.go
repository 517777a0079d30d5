package kafka

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// InspectTopic implements broker.Inspector.
func (l *Log) InspectTopic(ctx context.Context, topic broker.Topic, rights []broker.Right) ([]broker.Finding, error) {
	request := metadataRequest(topic.Name)
	request.IncludeTopicAuthorizedOperations = true
	response, err := l.metadata(ctx, request)
	if err != nil {
		return nil, err
	}
	list := &broker.Checklist{Subject: topic.Name}
	answer := response.Topics[0]
	code := kafkago.Error(answer.ErrorCode)
	if code == kafkago.TopicAuthorizationFailed {
		answer.AuthorizedOperations = 0
	}
	for _, right := range rights {
		judgeRight(list, right, answer.AuthorizedOperations)
	}
	switch code {
	case kafkago.TopicAuthorizationFailed:
		return list.Findings, nil
	case kafkago.UnknownTopicOrPartition:
		err := l.inspectMissing(ctx, list, topic, slices.Contains(rights, broker.RightCreate))
		return list.Findings, err
	}
	found, err := l.describe(ctx, topic.Name)
	if err != nil {
		return nil, err
	}
	return append(list.Findings, found.judge(topic)...), nil
}

// judgeRight reads the set of operations that the broker allows, which has one bit for each.
func judgeRight(list *broker.Checklist, right broker.Right, allowed int32) {
	const unreported = math.MinInt32
	acl, listed := map[broker.Right]struct {
		operation kmsg.ACLOperation
		name      string
	}{
		broker.RightRead:  {kmsg.ACLOperationRead, "Read"},
		broker.RightWrite: {kmsg.ACLOperationWrite, "Write"},
		broker.RightTrim:  {kmsg.ACLOperationDelete, "Delete"},
	}[right]
	switch {
	case !listed:
	case allowed == unreported:
		list.Add(broker.Skipped, string(right), "the broker does not say what this client may do")
	case allowed&(1<<acl.operation) == 0:
		list.Add(broker.Failed, string(right), "grant this client %s on the topic", acl.name)
	default:
		list.Add(broker.Passed, string(right), "allowed")
	}
}

// inspectMissing asks the controller whether it would create the topic.
func (l *Log) inspectMissing(ctx context.Context, list *broker.Checklist, topic broker.Topic, creates bool) error {
	if !creates {
		list.AddMissing()
		return nil
	}
	const check = string(broker.RightCreate)
	switch err := l.create(ctx, []broker.Topic{topic}, true); {
	case err == nil:
		list.Add(broker.Passed, check, "it is missing, and will be created")
	case errors.Is(err, kafkago.TopicAuthorizationFailed):
		list.Add(broker.Failed, check, "it is missing: create it, or grant this client Create")
	case errors.Is(err, errBrokersMissing), errors.As(err, new(kafkago.Error)):
		list.Add(broker.Failed, check, "%v", err)
	default:
		return err
	}
	// A new topic takes the cluster's limit on a record.
	const setting = "message.max.bytes"
	settings, err := l.brokerSettings(ctx, setting)
	if limit, unknown := strconv.Atoi(settings[setting]); unknown == nil {
		list.AddRecordLimit(topic, limit-headerBytes, setting, limit)
	}
	return err
}

// InspectElection implements broker.Inspector.
func (l *Log) InspectElection(ctx context.Context, election broker.Election) ([]broker.Finding, error) {
	list := &broker.Checklist{Subject: "group " + election.Name}
	// A broker checks the right before it finds that there is no such member, so this joins nothing.
	response, err := l.send(ctx, l.cluster.candidates()[0], &kmsg.HeartbeatRequest{Group: election.Name, MemberID: "allot-doctor"}, requestTimeout)
	if err != nil {
		return nil, err
	}
	if kafkago.Error(response.(*kmsg.HeartbeatResponse).ErrorCode) == kafkago.GroupAuthorizationFailed {
		list.Add(broker.Failed, "join", "grant this client Read on the group")
	} else {
		list.Add(broker.Passed, "join", "allowed")
	}

	const shortest, longest = "group.min.session.timeout.ms", "group.max.session.timeout.ms"
	settings, err := l.brokerSettings(ctx, shortest, longest)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(election.Timeout, broker.DefaultElectionTimeout)
	switch least, most := asDuration(settings[shortest]), asDuration(settings[longest]); {
	case settings == nil:
		list.Add(broker.Skipped, "timeout", "%s was not checked: that needs DescribeConfigs on the cluster", shortest)
	case timeout < least:
		list.Add(broker.Failed, "timeout", "%s=%s refuses an election timeout of %s", shortest, settings[shortest], timeout)
	case most > 0 && timeout > most:
		list.Add(broker.Failed, "timeout", "%s=%s refuses an election timeout of %s", longest, settings[longest], timeout)
	default:
		list.Add(broker.Passed, "timeout", "%s", timeout)
	}
	return list.Findings, nil
}

// asDuration reads a setting in milliseconds, and returns 0 for one that was not reported.
func asDuration(setting string) time.Duration {
	n, _ := strconv.Atoi(setting)
	return time.Duration(n) * time.Millisecond
}
