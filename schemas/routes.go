package schemas

import (
	"cmp"
)

// Route marks an event that a router has forwarded to a cell, and the cell's results for it.
type Route struct {
	// Router names the router's journal, so it stays the same when a standby takes over.
	Router string `json:"router"`
	// Seq rises with each event that the router forwards. An end, a done and a progress have none.
	Seq uint64 `json:"seq,omitzero"`
	// Moved is only for a request of an app that another cell has had.
	Moved *Moved `json:"moved,omitzero"`
}

// Moved is what became of a request in the cells that had it before.
type Moved struct {
	// Attempt is the lowest that its containers may have.
	Attempt int  `json:"attempt,omitzero"`
	Held    bool `json:"held,omitzero"`
	// Over has the indexes that must not run again. The next three counts add up to their number.
	Over      IndexSet `json:"over,omitzero"`
	Succeeded int      `json:"succeeded,omitzero"`
	Failed    int      `json:"failed,omitzero"`
	Cancelled int      `json:"cancelled,omitzero"`
	// Parents says how those in its after that are over have ended, by id.
	Parents map[string]Ending `json:"parents,omitempty"`
}

// Ending is how a request ended, as its children see it.
type Ending string

// EndedSkipped is for a Done that says Skipped.
const (
	EndedSucceeded Ending = "succeeded"
	EndedFailed    Ending = "failed"
	EndedCancelled Ending = "cancelled"
	EndedSkipped   Ending = "skipped"
)

// Via is the part of a result that only a fleet of cells has.
type Via struct {
	// Cell is set on a router's results.
	Cell string `json:"cell,omitzero"`
	// Route is set on a cell's results for a routed event or app. It is shared, so do not change what it points to.
	Route *Route `json:"route,omitzero"`
}

func (v *Via) via() *Via { return v }

// ViaOf returns that part of an Accept, a Reject, an Answer, a Progress, an End or a Done, and otherwise nil.
func ViaOf(d Decision) *Via {
	if result, has := d.(interface{ via() *Via }); has {
		return result.via()
	}
	return nil
}

// Lease lets a cell start the containers of a router's apps. It has no answer.
type Lease struct {
	Timed
	Router string `json:"router"`
	// From is the time of the cell's rollup from which it is counted, so Until is by the cell's own clock.
	// That clock may stand still between two leaders, so a lease holds only under the one who made the rollup.
	From  Time `json:"from"`
	Until Time `json:"until"`
	// RollUp asks for a rollup of everything, which the cell gives anyway if no lease of this router holds.
	RollUp bool `json:"roll_up,omitzero"`
	Meta   Meta `json:"meta,omitempty"`
}

// Evacuate tells a router to move a cell's unfinished apps to other cells.
type Evacuate struct {
	Timed
	Cell string `json:"cell"`
	Meta Meta   `json:"meta,omitempty"`
}

// Type returns "lease".
func (*Lease) Type() string { return "lease" }

// Type returns "evacuate".
func (*Evacuate) Type() string { return "evacuate" }

// RouteOf returns an event's route, which is nil unless a router has forwarded it.
func RouteOf(e Event) *Route {
	switch e := e.(type) {
	case *Request:
		return e.Route
	case *Cancel:
		return e.Route
	case *Update:
		return e.Route
	case *Finish:
		return e.Route
	case *EventError:
		return e.Route
	}
	return nil
}

// ValidCellName reports whether a cell may have this name.
func ValidCellName(name string) bool { return checkCellName(name) == nil }

func checkCellName(name string) *FieldError {
	if !isPlainName(name, MaxCellBytes) {
		return problemf("a cell's name must be 1 to %d letters, digits, - and _", MaxCellBytes)
	}
	return nil
}

// checkCells refuses an empty list, which must not be taken for every cell.
func checkCells(names []string) *FieldError {
	if len(names) > MaxPlaces {
		return problemf("lists %d names; the limit is %d", len(names), MaxPlaces)
	}
	return cmp.Or(
		refuseIf(names != nil && len(names) == 0, "must not be empty; leave it out for any cell"),
		eachItem(names, checkCellName),
	)
}

// checkRoute is given a nil request for an order.
func checkRoute(route *Route, request *Request) *FieldError {
	if route == nil {
		return nil
	}
	return at("route", cmp.Or(
		at("router", checkRequiredName(route.Router)),
		at("seq", refuseIf(route.Seq == 0, "must be at least 1")),
		at("moved", checkMoved(route.Moved, request)),
	))
}

func checkMoved(m *Moved, r *Request) *FieldError {
	if m == nil {
		return nil
	}
	if r == nil {
		return problemf("is only for a request")
	}
	checkEnding := func(e Ending) *FieldError { return oneOf(e, EndedSucceeded, EndedFailed, EndedCancelled, EndedSkipped) }
	over := m.Over.Len()
	return cmp.Or(
		at("attempt", inRange(m.Attempt, 0, MaxFirstAttempt)),
		at("succeeded", inRange(m.Succeeded, 0, MaxCount)),
		at("failed", inRange(m.Failed, 0, MaxCount)),
		at("cancelled", inRange(m.Cancelled, 0, MaxCount)),
		at("over", refuseIf(over != m.Succeeded+m.Failed+m.Cancelled, "must have as many indexes as succeeded, failed and cancelled add up to")),
		at("over", refuseIf(m.Over.End() > max(r.Count, 1), "has an index that the request lacks")),
		at("over", refuseIf(r.Gang && over > 0, "a gang's members all run again")),
		at("parents", refuseIf(len(m.Parents) > len(r.After), "has more requests than after")),
		at("parents", eachEntry(m.Parents, checkRequestID, checkEnding)),
	)
}

type leaseWire struct {
	typed
	Lease
	From *Time `json:"from"`
}

func (w *leaseWire) settle() (Event, *FieldError) {
	w.Lease.From = orZero(w.From)
	return &w.Lease, cmp.Or(
		at("router", checkRequiredName(w.Router)),
		at("from", refuseIf(w.From == nil, "is required")),
		at("until", refuseIf(w.Until <= w.Lease.From, "must be later than from")),
		checkMeta(w.Meta),
	)
}

type evacuateWire struct {
	typed
	Evacuate
}

func (w *evacuateWire) settle() (Event, *FieldError) {
	return &w.Evacuate, cmp.Or(at("cell", cmp.Or(checkPresent(w.Cell), checkCellName(w.Cell))), checkMeta(w.Meta))
}
