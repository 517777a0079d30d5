package fleet

import "example.com/allot/schemas"

// PublicTopics lists every topic but the journal.
func PublicTopics() []schemas.Topic {
	return []schemas.Topic{
		schemas.TopicRequests, schemas.TopicOutcomes, schemas.TopicHeartbeats, schemas.TopicAdmin,
		schemas.TopicDecisions, schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects,
	}
}

// TopicNames lists every topic of a run, for deleting them when it is over.
func TopicNames(prefix string) (names []string) {
	for _, topic := range append(PublicTopics(), schemas.TopicJournal, schemas.TopicOutput) {
		names = append(names, topic.Name(prefix))
	}
	return names
}
