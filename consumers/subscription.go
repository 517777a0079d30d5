package consumers

import (
	client "example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// Subscription says what to read. By default that is all that the topics still hold.
type Subscription struct {
	// Topics are read in this order within each Poll.
	Topics []schemas.Topic
	// Source, unless empty, reads only what is that source's, from its own topics: results.SOURCE for results,
	// and likewise for rejects, output, metrics and requests. A record's Topic says which was read, since the shared
	// topic stands in for one of the first four that is missing or closed to this login. Other topics are read whole.
	Source string
	// Key, unless empty, passes over the records with any other key, without decoding them.
	Key string
	// FromEnd skips what was written before the Consumer began.
	FromEnd bool
	// Resume holds an earlier Consumer's Positions, and overrides FromEnd. A
	// partition that it lacks is taken to be new, and is read from offset 0.
	Resume []Position
}

// ForNode is a worker's Subscription: the decisions for its node, from now on.
// Dial before the first heartbeat, and after a restart set Resume.
func ForNode(node string) Subscription { return publicSubscription(client.ForNode(node)) }

// ForApp is a submitter's Subscription: the results of its app, from now on. Dial before sending.
// If the Producer has a Source, set the same here.
func ForApp(app string) Subscription { return publicSubscription(client.ForApp(app)) }

// publicSubscription is for one that resumes nothing.
func publicSubscription(s client.Subscription) Subscription {
	return Subscription{Topics: s.Topics, Key: s.Key, FromEnd: s.FromEnd}
}

// Position is how far one partition has been read.
type Position struct {
	Topic     schemas.Topic
	Partition int
	// Offset is that of the next record.
	Offset int64
	// Seq is the highest decision seen here, and 0 on other topics.
	Seq uint64
	// RollupTime is the time of the latest rollup seen here, and 0 on other topics.
	RollupTime schemas.Time
	// TopicID tells the topic from any later one of its name. If it is empty, the next Poll fills it in.
	TopicID string
}

func (s Subscription) internal() client.Subscription {
	subscription := client.Subscription{Topics: s.Topics, Source: s.Source, Key: s.Key, FromEnd: s.FromEnd}
	for _, at := range s.Resume {
		subscription.Resume = append(subscription.Resume, client.Position(at))
	}
	return subscription
}
