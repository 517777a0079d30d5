package replica

import (
	"bytes"
	"slices"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// A router's forward names, in its key, the identity of the topic that it is meant for, and is void on any other.
// On a topic that was made anew it would come before the forwards that were lost, which the cell would then drop as repeats.
// The router sends them all again once it sees the new topic.
const forwardKeyPrefix = "for topic "

// ForwardKey is the key of the forwards to a topic.
func ForwardKey(topicID string) string { return forwardKeyPrefix + topicID }

// WithoutVoidForwards drops those of a poll that ends at these positions.
func WithoutVoidForwards(records []consumers.Record, positions []consumers.Position) []consumers.Record {
	return slices.DeleteFunc(records, func(record consumers.Record) bool {
		meantFor, named := bytes.CutPrefix(record.Key, []byte(forwardKeyPrefix))
		if !named || schemas.RouteOf(EventOf(&record)) == nil {
			return false
		}
		return slices.ContainsFunc(positions, func(at consumers.Position) bool {
			return at.Topic == record.Topic && at.Partition == record.Partition && Differ(at.TopicID, string(meantFor))
		})
	})
}
