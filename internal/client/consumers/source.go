package consumers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/allot/schemas"
)

// topicFor returns the topic to read in place of one that a subscription names. One that is resumed goes on where it was.
func (c *Consumer) topicFor(ctx context.Context, topic schemas.Topic, subscription Subscription) (schemas.Topic, error) {
	resumes := func(topic schemas.Topic) bool {
		return slices.ContainsFunc(subscription.Resume, func(at Position) bool { return at.Topic == topic })
	}
	own := topic.Of(c.source)
	switch {
	case c.source == "":
		return topic, nil
	case !schemas.ValidSourceName(c.source):
		return "", fmt.Errorf("no source can have the name %q", c.source)
	case topic == schemas.TopicRequests:
		return own, nil
	case !slices.Contains(schemas.CopiedTopics(), topic):
		return topic, nil
	case resumes(own):
		return own, nil
	case resumes(topic):
		return topic, nil
	}
	return c.link.TopicFor(ctx, topic, c.source)
}

// isForeign reports whether a record of a shared topic is one that the source's own topic would not have.
func (c *Consumer) isForeign(record Record) bool {
	var source string
	switch {
	case !slices.Contains(schemas.CopiedTopics(), record.Topic):
		return false
	case record.Decision != nil:
		source = schemas.SourceOf(record.Decision)
	case record.Rollup != nil:
		source = schemas.SourceOf(record.Rollup)
	case record.Output != nil:
		id, _ := schemas.ParseContainerID(record.Output.Container)
		source = cmp.Or(id.Source, record.Output.Source)
	default:
		source = schemas.SourceAt(c.link.Prefix, record.Invalid.Source)
	}
	return source != c.source
}
