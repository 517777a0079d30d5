package schemas

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Parent is a request of the same app that must end first. An empty On means OnSucceeded.
type Parent struct {
	ID string    `json:"id"`
	On Condition `json:"on,omitzero"`
}

// Condition says how a parent must end.
type Condition string

// A parent has succeeded if all its containers have. If any failed or was cancelled, it has failed.
const (
	OnSucceeded Condition = "succeeded"
	OnFailed    Condition = "failed"
	OnEnded     Condition = "ended"
)

// UnmarshalJSONFrom reads a bare id, and leaves an object to the library.
func (p *Parent) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '{' {
		return errors.ErrUnsupported
	}
	value, err := dec.ReadValue()
	if err != nil {
		return err
	}
	if value.Kind() != '"' {
		return mustBe(`an id in quotes, or an object with "id" and "on"`, value)
	}
	return json.Unmarshal(value, &p.ID)
}

// MarshalJSONTo writes a bare id where that says it all, so that a long list fits into an event.
func (p Parent) MarshalJSONTo(enc *jsontext.Encoder) error {
	if p.On != "" {
		return errors.ErrUnsupported
	}
	return enc.WriteToken(jsontext.String(p.ID))
}

func checkParents(child string, parents []Parent) *FieldError {
	if len(parents) > MaxParents {
		return problemf("lists %d requests; the limit is %d", len(parents), MaxParents)
	}
	return eachItem(parents, func(p Parent) *FieldError {
		return cmp.Or(
			at("id", checkRequestID(p.ID)),
			at("id", refuseIf(p.ID == child, "a request cannot wait for itself")),
			at("on", oneOf(cmp.Or(p.On, OnSucceeded), OnSucceeded, OnFailed, OnEnded)),
		)
	})
}
