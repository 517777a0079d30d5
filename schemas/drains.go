package schemas

import "cmp"

// MaxReasonBytes bounds the reason of a drain.
const MaxReasonBytes = 256

func (e *Drain) checkWindow() *FieldError {
	endsFirst := e.From != nil && e.Until != nil && *e.Until <= *e.From
	return cmp.Or(
		at("until", refuseIf(endsFirst, "must be later than at")),
		at("reason", checkText(e.Reason, MaxReasonBytes)),
	)
}

// NodeDrain is an operator's drain of a node, which may have yet to begin.
type NodeDrain struct {
	// Planned is true until it begins.
	Planned bool `json:"planned"`
	// At is absent if it began at once, and Until if only a resume ends it.
	At     Time   `json:"at,omitzero"`
	Until  Time   `json:"until,omitzero"`
	Reason string `json:"reason,omitzero"`
}
