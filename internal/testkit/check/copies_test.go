package check_test

import (
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

func TestASourcesTopicMustHaveItsOwnRecordsInOrderAndNoOthers(t *testing.T) {
	reject := func(seq uint64, source string) []byte {
		return schemas.AppendDecision(nil, &schemas.Reject{Header: schemas.Header{Seq: seq}, App: "a", Source: source, Request: "r"})
	}
	first, foreign, second := reject(1, "web"), reject(2, "other"), reject(3, "web")
	for name, c := range map[string]struct {
		copies           [][]byte
		missing, foreign int
	}{
		"in order, with a repeat": {copies: [][]byte{first, first, second}},
		"one left out":            {copies: [][]byte{second}, missing: 1},
		"out of order":            {copies: [][]byte{second, first}, missing: 1},
		"another's":               {copies: [][]byte{first, foreign, second}, foreign: 1},
	} {
		checker := check.New()
		for topic, values := range map[schemas.Topic][][]byte{"results": {first, foreign, second}, "results.web": c.copies, "results.other": {foreign}} {
			for _, value := range values {
				_, err := checker.Record(check.Place{Prefix: "p", Topic: topic}, value)
				if err != nil {
					t.Fatal(err)
				}
			}
		}
		broken := checker.Check(check.Options{Copied: true}).Broken
		if broken[check.AllCopied] != c.missing || broken[check.OnlyOwn] != c.foreign {
			t.Errorf("%s: broke %v", name, broken)
		}
	}
}
