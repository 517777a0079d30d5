package lines

import (
	"strings"
	"testing"

	"example.com/allot/internal/client/producers"
	"example.com/allot/schemas"
)

func TestAnInvalidOutcomeIsReportedAndStillSent(t *testing.T) {
	decoded := make(chan line, 2)
	const text = `{"type":"outcome","container":"a/r/0.0","status":"succeeded","node":"n1"}
{"type":"outcome","container":"a/r/1.0"}`
	if err := decode(t.Context(), strings.NewReader(text), schemas.UnknownFieldsStrict, decoded); err != nil {
		t.Fatal(err)
	}
	close(decoded)
	var reported []int
	s := sender{producer: new(producers.Producer), invalid: func(line int, _ error) { reported = append(reported, line) }}
	for next := range decoded {
		if err := s.add(t.Context(), next); err != nil {
			t.Fatal(err)
		}
	}
	if s.batch.Len() != 1 || len(reported) != 2 {
		t.Errorf("%d events to send and lines %v reported; want 1 event and both lines", s.batch.Len(), reported)
	}
}
