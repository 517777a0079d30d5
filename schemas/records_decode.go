package schemas

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"example.com/allot/schemas/internal/quick"
)

// ErrUnknownType marks a record of a type or scope that this version does not
// know. A later version may add some, so a client can skip it.
var ErrUnknownType = errors.New("unknown type of record")

// label says what a record is. Only a rollup has a Scope.
type label struct {
	Type  string `json:"type"`
	Scope string `json:"scope"`
}

// DecodeDecision reads a record of the decisions or the results topic. It passes
// over unknown fields, since a later version may add some.
func DecodeDecision(data []byte) (Decision, error) {
	d, err := decodeRecord(data, newDecision)
	if err != nil {
		return nil, fmt.Errorf("decode decision: %w", err)
	}
	if end, ok := d.(*End); ok && end.Kind == "" {
		// In an end that lacks held_ms, run_ms is the time held.
		end.HeldMS = end.RunMS
	}
	return d, nil
}

// decodeRecord reads a record into the new struct that newRecord gives for its label. That is nil for an unknown one.
func decodeRecord[R comparable](data []byte, newRecord func(label) R) (none R, _ error) {
	l := label{Type: string(quick.Find(data, "type"))}
	if l.Type == "rollup" {
		l.Scope = string(quick.Find(data, "scope"))
	}
	if record := newRecord(l); record != none && (quick.Reading{}).Read(data, record, nil) {
		return record, nil
	}
	return decodeRecordByLibrary(data, newRecord)
}

func decodeRecordByLibrary[R comparable](data []byte, newRecord func(label) R) (none R, _ error) {
	var l label
	if err := json.Unmarshal(data, &l); err != nil {
		return none, err
	}
	record := newRecord(l)
	switch {
	case l.Type == "":
		return none, errors.New("the record has no type")
	case record == none && l.Scope != "":
		return none, fmt.Errorf("%w: %s of scope %s", ErrUnknownType, quote(l.Type), quote(l.Scope))
	case record == none:
		return none, fmt.Errorf("%w: %s", ErrUnknownType, quote(l.Type))
	}
	return record, json.Unmarshal(data, record)
}

func newDecision(l label) Decision {
	switch l.Type {
	case "allocate":
		return new(Allocate)
	case "stop":
		return new(Stop)
	case "lost":
		return new(Lost)
	case "reserve":
		return new(Reserve)
	case "unreserve":
		return new(Unreserve)
	case "node":
		return new(NodeChange)
	case "accept":
		return new(Accept)
	case "reject":
		return new(Reject)
	case "answer":
		return new(Answer)
	case "progress":
		return new(Progress)
	case "end":
		return new(End)
	case "done":
		return new(Done)
	case "configured":
		return new(Configured)
	}
	return nil
}

// DecodeRollup reads a record of the metrics topic, passing over unknown fields.
func DecodeRollup(data []byte) (Rollup, error) {
	r, err := decodeRecord(data, newRollup)
	if err != nil {
		return nil, fmt.Errorf("decode rollup: %w", err)
	}
	return r, nil
}

func newRollup(l label) Rollup {
	switch l {
	case label{"rollup", "cluster"}:
		return new(ClusterRollup)
	case label{"rollup", "queue"}:
		return new(QueueRollup)
	case label{"rollup", "user"}:
		return new(UserRollup)
	case label{"rollup", "app"}:
		return new(AppRollup)
	case label{"rollup", "node"}:
		return new(NodeRollup)
	}
	return nil
}

// DecodeInvalid reads a record of the rejects topic, passing over unknown fields.
func DecodeInvalid(data []byte) (Invalid, error) {
	record, err := decodeRecord(data, newOnly[Invalid]("invalid"))
	if err != nil {
		return Invalid{}, fmt.Errorf("decode a record of the rejects topic: %w", err)
	}
	return *record, nil
}

// DecodeOutput reads a record of the output topic, passing over unknown fields.
func DecodeOutput(data []byte) (*Output, error) {
	record, err := decodeRecord(data, newOnly[Output]("output"))
	if err == nil {
		err = record.check()
	}
	if err != nil {
		return nil, fmt.Errorf("decode output: %w", err)
	}
	return record, nil
}

// newOnly is for a topic whose records all have one type.
func newOnly[R any](recordType string) func(label) *R {
	return func(l label) *R {
		if l.Type != recordType {
			return nil
		}
		return new(R)
	}
}
