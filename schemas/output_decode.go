package schemas

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
)

// ErrUnknownType marks a record of a type or scope that this version does not
// know. A later version may add some, so a client can skip it.
var ErrUnknownType = errors.New("unknown type of record")

type label struct {
	Type  string `json:"type"`
	Scope string `json:"scope"`
}

func readLabel(data []byte) (l label, err error) {
	if err = json.Unmarshal(data, &l); err == nil && l.Type == "" {
		err = errors.New("the record has no type")
	}
	return l, err
}

// DecodeDecision reads a record of the decisions or the results topic. It passes
// over unknown fields, since a later version may add some.
func DecodeDecision(data []byte) (Decision, error) {
	if d := readResultQuickly(data); d != nil {
		return d, nil
	}
	return decodeAnyDecision(data)
}

func decodeAnyDecision(data []byte) (Decision, error) {
	// AppendDecision puts the type first, so the guess is sure and one pass is enough.
	recordType := string(guessType(data))
	d := newDecision(recordType)
	if d == nil || !bytes.HasPrefix(data, []byte(`{"type":"`)) {
		l, err := readLabel(data)
		if err != nil {
			return nil, fmt.Errorf("decode decision: %w", err)
		}
		recordType, d = l.Type, newDecision(l.Type)
	}
	if d == nil {
		return nil, fmt.Errorf("decode decision: %w: %s", ErrUnknownType, quote(recordType))
	}
	if err := json.Unmarshal(data, d); err != nil {
		return nil, fmt.Errorf("decode %s: %w", recordType, err)
	}
	if end, ok := d.(*End); ok && end.Kind == "" {
		// In an end that lacks held_ms, run_ms is the time held.
		end.HeldMS = end.RunMS
	}
	return d, nil
}

func newDecision(recordType string) Decision {
	switch recordType {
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
	l, err := readLabel(data)
	if err != nil {
		return nil, fmt.Errorf("decode rollup: %w", err)
	}
	var r Rollup
	switch l {
	case label{"rollup", "cluster"}:
		r = new(ClusterRollup)
	case label{"rollup", "queue"}:
		r = new(QueueRollup)
	case label{"rollup", "user"}:
		r = new(UserRollup)
	case label{"rollup", "app"}:
		r = new(AppRollup)
	case label{"rollup", "node"}:
		r = new(NodeRollup)
	default:
		return nil, fmt.Errorf("decode rollup: %w: %s of scope %s", ErrUnknownType, quote(l.Type), quote(l.Scope))
	}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("decode %s rollup: %w", l.Scope, err)
	}
	return r, nil
}

// DecodeInvalid reads a record of the rejects topic, passing over unknown fields.
func DecodeInvalid(data []byte) (Invalid, error) {
	var record Invalid
	l, err := readLabel(data)
	if err == nil && l.Type != "invalid" {
		err = fmt.Errorf("%w: %s", ErrUnknownType, quote(l.Type))
	}
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		return Invalid{}, fmt.Errorf("decode a record of the rejects topic: %w", err)
	}
	return record, nil
}
