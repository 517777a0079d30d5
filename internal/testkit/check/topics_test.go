package check_test

import (
	"slices"
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

type stored struct {
	topic     schemas.Topic
	partition int
	value     string
}

// store lays the history out on topics: the decisions first, at their places in h.decisions, then the
// events, and last an invalid event and its record on the rejects topic.
func (h *history) store(t *testing.T) (records []stored) {
	for i, decision := range h.decisions {
		*decision.Head() = schemas.Header{Seq: uint64(i + 1), Time: schemas.Time(i)}
		topic, _ := schemas.RouteDecision(decision)
		records = append(records, stored{topic, 0, string(schemas.AppendDecision(nil, decision))})
	}
	h.request.User = "ana"
	for _, event := range h.events {
		topic, _ := schemas.RouteEvent(event)
		value, err := schemas.AppendEvent(nil, event)
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, stored{topic, 0, string(value)})
	}
	return append(records, stored{schemas.TopicAdmin, 0, "{"}, reject("p.admin/0@0"))
}

func reject(source string) stored {
	return stored{schemas.TopicRejects, 0, string(schemas.AppendInvalid(nil, schemas.NewInvalid(source, "bad", nil)))}
}

func TestRulesOfTheStoredTopics(t *testing.T) {
	lose := func(node string) func(*history) {
		return func(h *history) {
			h.insert(done, &schemas.Lost{Container: "x", Node: node, Reason: schemas.LossNodeLost})
		}
	}
	for name, c := range map[string]struct {
		broken check.Rule // empty for a run that is allowed
		change func(*history)
		spoil  func([]stored) []stored
	}{
		"a correct run":      {},
		"repeats":            {spoil: func(s []stored) []stored { return append(s, s[first], s[done], s[len(s)-1]) }},
		"a dead node's loss": {change: lose("dead")},
		"an end after a stop": {change: func(h *history) {
			h.decisions[secondFails] = end("1.0", schemas.StopDrained)
			h.insert(secondFails, &schemas.Stop{Container: "a/r/1.0", Node: "n"})
		}},
		"an overtaken decision": {broken: check.SeenOnce, spoil: func(s []stored) []stored {
			s[first], s[second] = s[second], s[first]
			return s
		}},
		"a repeat in another partition": {broken: check.SeenOnce, spoil: func(s []stored) []stored {
			return append(s, stored{s[first].topic, 1, s[first].value})
		}},
		"a request read twice": {broken: check.EventsOnce, change: func(h *history) {
			h.insert(first, &schemas.Accept{App: "a", Request: "r", Duplicate: true})
		}},
		"an order with its answer": {change: func(h *history) {
			h.events = append(h.events, &schemas.Finish{App: "a"})
			h.insert(done, &schemas.Answer{Event: "finish", App: "a"})
		}},
		"an order without its answer": {broken: check.EventsOnce, change: func(h *history) { h.events = append(h.events, &schemas.Finish{App: "a"}) }},
		"a copy never read":           {broken: check.EventsOnce, change: func(h *history) { h.events = append(h.events, h.request) }},
		"an end without its outcome":  {broken: check.EventsOnce, change: func(h *history) { h.events = h.events[:len(h.events)-1] }},
		"an invalid request without its reject": {broken: check.EventsOnce, spoil: func(s []stored) []stored {
			return append(s, stored{schemas.TopicRequests, 1, `{"type":"request","app":"b","id":"r"}`}, reject("p.requests/1@0"))
		}},
		"an invalid event that is not shown": {broken: check.InvalidShown, spoil: func(s []stored) []stored { return s[:len(s)-1] }},
		"a valid event among the rejects":    {broken: check.InvalidShown, spoil: func(s []stored) []stored { return append(s, reject("p.requests/0@0")) }},
		"a healthy container lost":           {broken: check.NoFalseLoss, change: lose("n")},
		"a healthy node lost": {broken: check.NoFalseLoss, change: func(h *history) {
			h.insert(done, &schemas.NodeChange{Node: "n", State: schemas.NodeLost})
		}},
	} {
		h := newHistory()
		for _, at := range []int{firstEnds, secondFails, retryEnds} {
			ended := h.decisions[at].(*schemas.End)
			h.events = append(h.events, &schemas.Outcome{Container: ended.Container, Status: ended.Status})
		}
		if c.change != nil {
			c.change(h)
		}
		records := h.store(t)
		if c.spoil != nil {
			records = c.spoil(slices.Clip(records))
		}
		checker, ends := check.New(), map[check.Place]int64{}
		for _, r := range records {
			partition := check.Place{Prefix: "p", Topic: r.topic, Partition: r.partition}
			at := partition
			at.Offset = ends[partition]
			ends[partition]++
			if _, err := checker.Record(at, []byte(r.value)); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		report := checker.Check(check.Options{Stored: true, Healthy: true, Dead: []string{"dead"}})
		if c.broken == "" && report.Err() != nil || c.broken != "" && (report.Broken[c.broken] == 0 || len(report.Broken) > 1) {
			t.Errorf("%s: want only %q broken, got %s", name, c.broken, report)
		}
	}
}
