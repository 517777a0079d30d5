package schemas

import (
	"slices"
	"strings"
)

// CopiedTopics are the topics of which each source has a copy, with only the records that are its own.
func CopiedTopics() []Topic { return []Topic{TopicResults, TopicRejects, TopicOutput, TopicMetrics} }

// Of returns a source's own topic of this kind, such as results.web. The empty source has the shared one.
func (t Topic) Of(source string) Topic {
	if source == "" {
		return t
	}
	return t + "." + Topic(source)
}

// Split undoes Of. Any topic that is not a source's comes back as it is.
func (t Topic) Split() (shared Topic, source string) {
	kind, source, _ := strings.Cut(string(t), ".")
	shared = Topic(kind)
	if checkSourceName(source) != nil || shared != TopicRequests && !slices.Contains(CopiedTopics(), shared) {
		return t, ""
	}
	return shared, source
}

// SourceAt returns the source whose topic an Invalid's Source is in, or "" if it is in none.
func SourceAt(prefix, place string) string {
	place, ours := strings.CutPrefix(place, prefix+".")
	if !ours {
		return ""
	}
	topic, _, _ := strings.Cut(place, "/")
	source, _ := Topic(topic).Source()
	return source
}

// SourceTopic returns the topic of one of the configuration's sources. The empty source has the requests topic.
func SourceTopic(source string) Topic { return TopicRequests.Of(source) }

// Source undoes SourceTopic. It reports false for a topic that takes no requests.
func (t Topic) Source() (source string, takesRequests bool) {
	if t == TopicRequests {
		return "", true
	}
	if source, takesRequests = strings.CutPrefix(string(t), string(TopicRequests)+"."); !takesRequests {
		return "", false
	}
	return source, true
}
