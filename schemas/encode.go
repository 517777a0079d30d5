package schemas

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/schemas/internal/quick"
)

//nolint:gochecknoglobals // Constant, and too costly to make for each record.
var (
	// exactly gives the same bytes each time, and leaves a payload's strings as they were escaped.
	exactly = json.JoinOptions(json.Deterministic(true), jsontext.PreserveRawStrings(true))
	// surely also replaces bad UTF-8, say in a file's name, instead of failing.
	surely = json.JoinOptions(exactly, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
)

// AppendEvent appends e as one line of JSON, with no newline. It does not check e; DecodeEvent does.
func AppendEvent(dst []byte, e Event) ([]byte, error) {
	if refusal, ok := e.(*EventError); ok {
		return dst, fmt.Errorf("an invalid event cannot be encoded: %w", refusal)
	}
	out, err := appendFields(appendType(dst, e.Type()), e, quick.Writing{Options: exactly})
	if err != nil {
		return dst, fmt.Errorf("encode %s: %w", e.Type(), err)
	}
	return out, nil
}

// AppendDecision appends d as one line of JSON, with no newline. The same decision
// always gives the same bytes. It panics if a payload is not JSON.
func AppendDecision(dst []byte, d Decision) []byte {
	return must(appendFields(appendType(dst, d.Type()), d, quick.Writing{Options: surely}))
}

// DecisionEncoder is quicker than AppendDecision for decisions that share their maps, as a scheduler's do.
// It remembers maps by their addresses, so none may change once it has been encoded. The zero DecisionEncoder is ready for use.
type DecisionEncoder struct{ written quick.Written }

// Append gives what AppendDecision does.
func (e *DecisionEncoder) Append(dst []byte, d Decision) []byte {
	return must(appendFields(appendType(dst, d.Type()), d, quick.Writing{Options: surely, Written: &e.written}))
}

// AppendRollup appends r as one line of JSON, with no newline. It panics if a number is not finite.
func AppendRollup(dst []byte, r Rollup) []byte {
	dst = append(appendType(dst, "rollup"), `,"scope":"`...)
	dst = append(append(dst, r.Scope()...), '"')
	return must(appendFields(dst, r, quick.Writing{Options: surely}))
}

// AppendInvalid appends record as one line of JSON, with no newline.
func AppendInvalid(dst []byte, record Invalid) []byte {
	return must(appendFields(appendType(dst, "invalid"), &record, quick.Writing{Options: surely}))
}

func appendType(dst []byte, recordType string) []byte {
	return append(append(append(dst, `{"type":"`...), recordType...), '"')
}

// appendFields ends the object that dst has begun with the fields of record.
func appendFields(dst []byte, record any, how quick.Writing) ([]byte, error) {
	if out := how.AppendFields(dst, record); out != nil {
		return append(out, '}'), nil
	}
	_, err := json.Marshal(record, how.Options)
	return nil, cmp.Or(err, errors.New("a field cannot be written as JSON"))
}

// must is for values that allot made itself, where a failure is a bug.
func must(data []byte, err error) []byte {
	if err != nil {
		panic(fmt.Sprintf("schemas: %v", err))
	}
	return data
}
