package export

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

func TestAppsOfOneNameInSeveralSourcesStayApartInTheTrace(t *testing.T) {
	h := newHistory(Options{To: 1000})
	accepts := []*schemas.Accept{
		{App: "a"}, {App: "a", Source: "red"}, {App: "a", Source: "blue"}, {App: "a@blue"}, {App: "old", Source: "red", Inherited: true},
	}
	for i, accept := range accepts {
		accept.Seq, accept.Request = uint64(i), "r"
		h.takeResult(&consumers.Record{Decision: accept})
	}
	h.takeResult(&consumers.Record{Decision: &schemas.Answer{Event: "cancel", App: "a", Source: "red", Request: "r", Result: schemas.AnswerApplied}})
	for i, accept := range accepts {
		h.takeEvent(&consumers.Record{Topic: schemas.SourceTopic(accept.Source), Event: &schemas.Request{App: accept.App, ID: "r", Count: 10 * (i + 1)}})
	}
	h.takeEvent(&consumers.Record{Topic: schemas.TopicRequests, Event: &schemas.Cancel{App: "a", Source: "red", ID: "r", Indexes: []int{1}}})

	var trace strings.Builder
	err := h.write(&trace)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, match := range regexp.MustCompile(`"app":"(.*?)".*"count":(\d+)`).FindAllStringSubmatch(trace.String(), -1) {
		got += fmt.Sprintf("%s:%s ", match[1], match[2])
	}
	if !regexp.MustCompile(`^a:10 a@red:19 [0-9a-f]{8,}@blue:30 a@blue:40 old:50 $`).MatchString(got) {
		t.Errorf("the trace has %s", got)
	}
}
