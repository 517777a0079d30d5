package copies

import (
	"testing"

	"example.com/allot/schemas"
)

func TestNothingThatATenantWritesSendsARecordToAnother(t *testing.T) {
	const forged = `x","source":"other`
	meta := schemas.Meta{"source": "other"}
	result := func(d schemas.Decision) []byte { return schemas.AppendDecision(nil, d) }
	printed := func(container string) []byte {
		return schemas.AppendOutput(nil, &schemas.Output{App: "a", Container: container, Text: forged})
	}
	invalid := func(place string) []byte {
		return schemas.AppendInvalid(nil, schemas.NewInvalid(place, forged, []byte(forged)))
	}
	app := &schemas.AppRollup{RollupHeader: schemas.RollupHeader{Time: 5000, Name: forged}, Source: "web"}
	l := labeller{prefix: "p"}
	for _, c := range []struct {
		topic schemas.Topic
		value []byte
		want  label
	}{
		{"results", result(&schemas.Accept{Header: schemas.Header{Seq: 7}, App: forged, Source: "web", Meta: meta}), label{"web", 7, false}},
		{"results", result(&schemas.Accept{Header: schemas.Header{Seq: 8}, App: forged, Meta: meta, Tags: meta}), label{"", 8, false}},
		{"results", result(&schemas.End{Header: schemas.Header{Seq: 9}, Source: "web"}), label{"web", 9, true}},
		{"results", []byte(`{"seq":1,"source"`), label{"", 1, false}},
		{"results", []byte(`{}`), label{}},
		{"results", []byte(`offsets 1 to 2 were not read`), label{}},
		{"metrics", schemas.AppendRollup(nil, app), label{"web", 5000, false}},
		{"metrics", []byte(`[]`), label{}},
		{"output", printed("a/r/0.0@web"), label{source: "web"}},
		{"output", printed("a/r/0.0@web/r/0.0"), label{}},
		{"output", []byte(`{"container":"a/r/0.0","source":"web"}`), label{source: "web"}},
		{"rejects", invalid("p.requests.web/0@3"), label{source: "web"}},
		{"rejects", invalid("p.requests.web"), label{source: "web"}},
		{"rejects", invalid("p.requests/0@3"), label{}},
		{"rejects", invalid("app p.requests.web"), label{}},
	} {
		got := l.label(c.topic, c.value)
		if got != c.want {
			t.Errorf("%s on %s has %+v, want %+v", c.value, c.topic, got, c.want)
		}
	}
}
