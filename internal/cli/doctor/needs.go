package doctor

import (
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// need is a topic, and what a role does to it.
type need struct {
	topic  broker.Topic
	rights []broker.Right
}

// needs lists the topics that a role uses.
func needs(link connect.Link, options Options) []need {
	topics := append(link.Topics(options.Partitions), link.OutputTopic(options.Partitions))
	requests := []schemas.Topic{schemas.TopicRequests}
	if len(options.Sources) > 0 {
		requests = nil
	}
	for _, source := range options.Sources {
		requests = append(requests, schemas.SourceTopic(source))
		topics = append(topics, broker.Topic{Name: link.Name(schemas.SourceTopic(source)), Partitions: options.Partitions, Input: true})
	}

	rights := map[string][]broker.Right{}
	grant := func(right broker.Right, to ...schemas.Topic) {
		for _, topic := range to {
			rights[link.Name(topic)] = append(rights[link.Name(topic)], right)
		}
	}
	switch options.Role {
	case Serve:
		for _, topic := range topics {
			rights[topic.Name] = []broker.Right{broker.RightCreate, broker.RightRead}
		}
		// A standby hands its configuration file to the leader through admin.
		grant(broker.RightWrite, schemas.TopicAdmin, schemas.TopicDecisions, schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects, schemas.TopicJournal)
		grant(broker.RightTrim, schemas.TopicJournal)
	case Submitter:
		grant(broker.RightWrite, requests...)
		grant(broker.RightRead, schemas.TopicResults, schemas.TopicOutput)
	case Worker:
		grant(broker.RightWrite, schemas.TopicHeartbeats, schemas.TopicOutcomes, schemas.TopicOutput)
		grant(broker.RightRead, schemas.TopicDecisions)
	case Operator:
		grant(broker.RightWrite, schemas.TopicAdmin)
		grant(broker.RightRead, schemas.TopicResults, schemas.TopicRejects)
	case Analytics:
		grant(broker.RightRead, schemas.TopicMetrics)
	}

	var needs []need
	for _, topic := range topics {
		if len(rights[topic.Name]) > 0 {
			needs = append(needs, need{topic, rights[topic.Name]})
		}
	}
	return needs
}
