package json

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"example.com/allot/schemas"
)

type object = map[string]any

// channel is what the Go types cannot say of a topic.
type channel struct {
	id           string
	topic        schemas.Topic
	action       string
	key, purpose string
}

func channels() []channel {
	return []channel{
		{"requests", schemas.TopicRequests, "receive", "The queue. Give all of an app's events the same key.", "What submitters ask for."},
		{"sourceRequests", schemas.SourceTopic("{source}"), "receive", "As for requests.", "The requests of one of the configuration's sources."},
		{"outcomes", schemas.TopicOutcomes, "receive", "The node.", "What workers report of their containers."},
		{"heartbeats", schemas.TopicHeartbeats, "receive", "The node.", "What workers report of their nodes."},
		{"admin", schemas.TopicAdmin, "receive", "", "What operators order. It has one partition."},
		{"decisions", schemas.TopicDecisions, "send", "The node.", "What workers act on. Drop any seq at or below the highest seen on its partition."},
		{"results", schemas.TopicResults, "send", "The app, or else the node.", "What submitters learn. Drop any seq at or below the highest seen on its partition."},
		{"metrics", schemas.TopicMetrics, "send", "The scope and the name, and then a user's queue and a user's or a queue's partition, joined by slashes.", "Rollups. Their counters are totals, so do not add them up."},
		{"rejects", schemas.TopicRejects, "send", "", "The events that could not be used."},
		{"output", schemas.TopicOutput, "send", "The app.", "What containers print. Agents write it. Drop the bytes of a stream that are below the highest offset seen."},
	}
}

func TestAsyncAPIIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(asyncAPI(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if want = append(want, '\n'); *update {
		if err := os.WriteFile("asyncapi.json", want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if readFile(t, "asyncapi.json") != string(want) {
		t.Error("asyncapi.json is stale; run: go test ./schemas/json -update")
	}
}

func TestAsyncAPIHasEveryPublicTopic(t *testing.T) {
	declared := regexp.MustCompile(`Topic = "(\w+)"`).FindAllStringSubmatch(readFile(t, "../topics.go"), -1)
	if len(declared) == 0 {
		t.Fatal("topics.go declares no topic")
	}
	for _, match := range declared {
		topic := schemas.Topic(match[1])
		described := slices.ContainsFunc(channels(), func(c channel) bool { return c.topic == topic && len(c.messages()) > 0 })
		if described == (topic == schemas.TopicJournal) {
			t.Errorf("%s: described is %v", topic, described)
		}
	}
}

func asyncAPI() object {
	described, operations := object{}, object{}
	for _, c := range channels() {
		parameters := object{"prefix": object{"default": "allot", "description": "The value of --topic-prefix."}}
		if source, _ := c.topic.Source(); source != "" {
			parameters["source"] = object{"description": "The source's name."}
		}
		described[c.id] = object{"address": c.topic.Name("{prefix}"), "description": c.purpose, "parameters": parameters, "messages": c.messages()}
		operations[c.id] = object{"action": c.action, "channel": object{"$ref": "#/channels/" + c.id}}
	}
	return object{
		"asyncapi": "3.1.0", "defaultContentType": "application/json", "channels": described, "operations": operations,
		"info": object{"title": "allot", "version": "1", "description": "The topics of the allot scheduler, from its own side. Kafka keys are partitioned by murmur2."},
	}
}

// messages asks the code that routes records which of them belong on the topic.
func (c channel) messages() object {
	topic, messages := c.topic, object{}
	if _, takesRequests := topic.Source(); takesRequests {
		topic = schemas.TopicRequests
	}
	for _, f := range files() {
		for _, record := range f.records {
			home, name := route(record)
			if home != topic {
				continue
			}
			message := object{"name": name, "payload": object{"$ref": "./" + f.name + ".json#/$defs/" + reflect.TypeOf(record).Elem().Name()}}
			if c.key != "" {
				message["bindings"] = object{"kafka": object{"key": object{"type": "string", "description": c.key}}}
			}
			messages[name] = message
		}
	}
	return messages
}

func route(record any) (topic schemas.Topic, name string) {
	switch record := record.(type) {
	case schemas.Event:
		topic, _ = schemas.RouteEvent(record)
		return topic, record.Type()
	case schemas.Decision:
		topic, _ = schemas.RouteDecision(record)
		return topic, record.Type()
	case schemas.Rollup:
		return schemas.TopicMetrics, record.Scope() + "_rollup"
	case *schemas.Invalid:
		return schemas.TopicRejects, "invalid"
	case *schemas.Output:
		return schemas.TopicOutput, "output"
	}
	return "", ""
}
