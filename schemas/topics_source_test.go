package schemas

import "testing"

func TestOnlyASourcesTopicIsSplit(t *testing.T) {
	for _, c := range []struct {
		topic, shared Topic
		source        string
	}{
		{TopicResults.Of("web"), TopicResults, "web"},
		{"requests.web", TopicRequests, "web"},
		{TopicOutput.Of(""), TopicOutput, ""},
		{"heartbeats.samples", "heartbeats.samples", ""},
		{"results.", "results.", ""},
		{"results.a.b", "results.a.b", ""},
	} {
		shared, source := c.topic.Split()
		if shared != c.shared || source != c.source {
			t.Errorf("%s is %s of %q, want %s of %q", c.topic, shared, source, c.shared, c.source)
		}
	}
}
