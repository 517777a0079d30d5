package schemas

import (
	"cmp"
	"strings"
)

// Topic is a topic's name without its prefix.
type Topic string

// The four topics that allot reads, the four that it publishes, its own, and the one that workers write for submitters.
const (
	TopicRequests   Topic = "requests"
	TopicOutcomes   Topic = "outcomes"
	TopicHeartbeats Topic = "heartbeats"
	TopicAdmin      Topic = "admin"
	TopicDecisions  Topic = "decisions"
	TopicResults    Topic = "results"
	TopicMetrics    Topic = "metrics"
	TopicRejects    Topic = "rejects"
	TopicJournal    Topic = "journal"
	TopicOutput     Topic = "output"
)

// Name returns the topic's name on the broker.
func (t Topic) Name(prefix string) string { return prefix + "." + string(t) }

// RouteEvent returns the topic and the key to send e with. The topic is empty for
// a tick, which belongs on none.
//
// The key is the queue or the node, where e names it. Otherwise it is the app or the
// container; a producer that has seen the app's queue should use that instead.
func RouteEvent(e Event) (topic Topic, key string) {
	switch e := e.(type) {
	case *Request:
		key = cmp.Or(e.Queue, e.App)
	case *Cancel:
		key = e.App
	case *Update:
		key = e.App
	case *Finish:
		key = e.App
	case *Outcome:
		key = e.Container
	case *Heartbeat:
		key = e.Node
	}
	return topicOf(e.Type()), key
}

func topicOf(eventType string) Topic {
	switch eventType {
	case "request", "cancel", "update", "finish":
		return TopicRequests
	case "outcome":
		return TopicOutcomes
	case "heartbeat":
		return TopicHeartbeats
	case "config", "drain", "resume", "lease", "evacuate":
		return TopicAdmin
	}
	return ""
}

// RouteDecision returns the topic of d, and its key: a node for workers, an app for submitters.
func RouteDecision(d Decision) (topic Topic, key string) {
	switch d := d.(type) {
	case *Allocate:
		return TopicDecisions, d.Node
	case *Stop:
		return TopicDecisions, d.Node
	case *Lost:
		return TopicDecisions, d.Node
	case *Reserve:
		return TopicDecisions, d.Node
	case *Unreserve:
		return TopicDecisions, d.Node
	case *NodeChange:
		return TopicDecisions, d.Node
	case *Accept:
		return TopicResults, d.App
	case *Reject:
		return TopicResults, d.App
	case *Progress:
		return TopicResults, d.App
	case *End:
		return TopicResults, d.App
	case *Done:
		return TopicResults, d.App
	case *Answer:
		return TopicResults, cmp.Or(d.App, d.Node, d.Cell)
	}
	return TopicResults, ""
}

// RollupKey returns the key of r on the metrics topic, which no other thing's rollups have.
// It is <scope>/<name>, then a user's /<queue>, and then a user's or a queue's /<partition> unless that is the default.
// The scope of a source's app is written app@<source>.
func RollupKey(r Rollup) string {
	switch r := r.(type) {
	case *QueueRollup:
		return inPartition("queue/"+keyPart(r.Name), r.Partition)
	case *UserRollup:
		return inPartition("user/"+keyPart(r.Name)+"/"+keyPart(r.Queue), r.Partition)
	case *AppRollup:
		if source := AppOf(r).Source; source != "" {
			return "app@" + source + "/" + r.Name
		}
	}
	return r.Scope() + "/" + r.Head().Name
}

// keyPart escapes a name that other parts may follow, so that a slash in it is not taken for its end.
func keyPart(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(name, "%", "%25"), "/", "%2F")
}

func inPartition(key, partition string) string {
	if partition == "" {
		return key
	}
	return key + "/" + partition
}
