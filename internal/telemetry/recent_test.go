package telemetry_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/aggregator"
	"example.com/allot/internal/telemetry"
	"example.com/allot/schemas"
)

func TestRefusalsQuoteNothingOfAPayload(t *testing.T) {
	const request = `{"type":"request","app":"a","id":"r","user":"u","resources":{"vcores":1},`
	for event, want := range map[string]string{
		request + `"payload":{"secret":1,"secret":2}}`:                                              "a key is repeated in a nested object",
		request + `"payload":{"secret":Z}}`:                                                         "invalid JSON at byte 94",
		request + `"payload":"\usecret"}`:                                                           "invalid JSON at byte 85",
		request + `"payload":{"secret":`:                                                            "invalid JSON: it ends too soon",
		`{"type":"reqest","Payload":{"secret":1,"secret":2}}`:                                       "a key is repeated in a nested object",
		request + `"payload":{"secret":` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + `}}`: "payload: passes the limit of 32 levels of nesting",
		request + `"app":"a"}`:                                                                      "app: is repeated",
	} {
		_, err := schemas.DecodeEvent([]byte(event))
		var r telemetry.Refusals
		r.Note(1, 0, []schemas.Decision{&schemas.Reject{Message: err.Error()}}, []schemas.Invalid{schemas.NewInvalid("s", err.Error(), []byte(event))})
		if got := r.Latest(); len(got) != 2 || got[0].Message != want || got[1].Message != want || strings.Contains(fmt.Sprint(got), "secret") {
			t.Errorf("%s gives %v, want %s", event, got, want)
		}
	}
}

func TestRefusalsAreBoundedAndNotedOnce(t *testing.T) {
	var r telemetry.Refusals
	for range 2 {
		r.Note(1, 1, []schemas.Decision{&schemas.Accept{}, &schemas.Reject{App: "early"}}, nil)
		for round := 2; round <= 500; round++ {
			r.Note(uint64(round), schemas.Time(round), nil, []schemas.Invalid{{Source: "s"}})
		}
	}
	if got := r.Latest(); len(got) != 101 || got[0].Time != 500 || got[99].Time != 401 || got[100].App != "early" {
		t.Errorf("got %v", got)
	}
}

func viewAt(second int, running map[string]int) *aggregator.View {
	view := &aggregator.View{}
	for name, count := range running {
		view.Queues = append(view.Queues, &schemas.QueueRollup{
			RollupHeader: schemas.RollupHeader{Name: name, Time: schemas.Time(second * 1000)}, Containers: schemas.ContainerCounts{Running: count},
		})
	}
	return view
}

func TestATimelineGrowsToAnHourAndThenSlides(t *testing.T) {
	m := telemetry.NewMetrics()
	for second := 1; second <= 10_000; second++ {
		m.Show(viewAt(second, map[string]int{"root": 1}))
		samples := m.Timeline.Of("", "root")[0].Samples
		first, last := int(samples[0].Time/1000), int(samples[len(samples)-1].Time/1000)
		if len(samples) > 240 || second-last >= 16 || first > max(1, second-3600) {
			t.Fatalf("at %d s: %d samples from %d to %d s", second, len(samples), first, last)
		}
		second += second / 2000 * 3
	}
}

func TestATimelineHasTheBusiestChildrenOfALargeTree(t *testing.T) {
	running := map[string]int{"root": 1, "root.q999.below": 5000}
	for i := range 1000 {
		running[fmt.Sprint("root.q", i)] = i
	}
	m := telemetry.NewMetrics()
	m.StandBy(viewAt(1, running))
	var names []string
	for _, timeline := range m.Timeline.Of("", "root") {
		names = append(names, timeline.Queue)
	}
	if got := strings.Join(names, " "); got != "root root.q994 root.q995 root.q996 root.q997 root.q998 root.q999" {
		t.Errorf("got %s", got)
	}
	if idle, elsewhere := m.Timeline.Of("", "root.q0"), m.Timeline.Of("gpu", "root"); idle != nil || elsewhere != nil {
		t.Errorf("got %v and %v", idle, elsewhere)
	}
}
