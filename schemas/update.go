package schemas

import (
	"cmp"
	"math"
)

// Update changes what waits of a request, or without an ID of all an app's open requests. A nil field stays as it is.
type Update struct {
	Timed
	App string `json:"app"`
	// Source is as in a Cancel.
	Source        string `json:"source,omitzero"`
	ID            string `json:"id,omitzero"`
	Held          *bool  `json:"held,omitzero"`
	Priority      *int   `json:"priority,omitzero"`
	MaxRunSeconds *int64 `json:"max_run_seconds,omitzero"`
	Meta          Meta   `json:"meta,omitempty"`
	Route         *Route `json:"route,omitzero"`
}

// Type returns "update".
func (*Update) Type() string { return "update" }

type updateWire struct {
	typed
	Update
	// An empty id is refused, or a variable that is not set would change the whole app.
	ID *string `json:"id"`
}

func (w *updateWire) settle() (Event, *FieldError) {
	w.Update.ID = orZero(w.ID)
	return &w.Update, cmp.Or(
		at("app", checkRequiredName(w.App)),
		checkNamedSource(w.Source),
		at("id", ifSet(w.ID, func(id string) *FieldError { return cmp.Or(checkName(id), checkRequestID(id)) })),
		at("priority", ifSet(w.Priority, between(math.MinInt32, math.MaxInt32))),
		at("max_run_seconds", ifSet(w.MaxRunSeconds, between[int64](1, MaxSeconds))),
		refuseIf(w.Held == nil && w.Priority == nil && w.MaxRunSeconds == nil, "an update needs held, priority or max_run_seconds"),
		checkRoute(w.Route, nil),
		checkMeta(w.Meta),
	)
}

// checkIndexes refuses an empty list, which must not be taken for the whole request.
func checkIndexes(indexes []int) *FieldError {
	if len(indexes) > MaxIndexes {
		return problemf("lists %d indexes; the limit is %d", len(indexes), MaxIndexes)
	}
	return cmp.Or(
		refuseIf(indexes != nil && len(indexes) == 0, "must not be empty; leave it out to cancel the whole request"),
		eachItem(indexes, between(0, MaxCount-1)),
	)
}
