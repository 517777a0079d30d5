package export

import (
	"cmp"
	"slices"

	"example.com/allot/schemas"
)

// orders is what submitters said of a request, or of a whole app, after sending it.
// An answer does not repeat its order, so the answers only tell whose orders to read.
type orders struct {
	// applied has the types of event of which any was.
	applied   map[string]bool
	cancelled bool
	indexes   map[int]bool
	updates   []update
}

type update struct {
	*schemas.Update
	sent schemas.Time
}

func (h *history) takeAnswer(answer *schemas.Answer) {
	if answer.Result != schemas.AnswerApplied || answer.Event != "cancel" && answer.Event != "update" {
		return
	}
	key := requestOf(answer, answer.Request)
	o := h.orders[key]
	if o.applied == nil {
		o = orders{applied: map[string]bool{}, indexes: map[int]bool{}}
	}
	o.applied[answer.Event] = true
	h.orders[key] = o
}

func (h *history) takeCancel(key requestKey, cancel *schemas.Cancel) {
	o := h.orders[key]
	if !o.applied[cancel.Type()] {
		return
	}
	o.cancelled = o.cancelled || cancel.Indexes == nil
	for _, index := range cancel.Indexes {
		o.indexes[index] = true
	}
	h.orders[key] = o
}

func (h *history) takeUpdate(key requestKey, event *schemas.Update, sent schemas.Time) {
	if o := h.orders[key]; o.applied[event.Type()] {
		o.updates = append(o.updates, update{event, sent})
		h.orders[key] = o
	}
}

// applyUpdates sets a request's updated and held, since a trace has no updates.
func (h *history) applyUpdates(r *request) {
	r.updated, r.held = *r.event, r.moved().Held
	updates := slices.Concat(h.orders[r.key].updates, h.orders[requestKey{app: r.key.app}].updates)
	if len(updates) == 0 {
		return
	}
	slices.SortStableFunc(updates, func(a, b update) int { return cmp.Compare(a.sent, b.sent) })
	firstStart, lastStart := h.startsOf(r)
	waiting := &r.updated
	for _, u := range updates {
		// An update changes only a request that is open, and only what of it has yet to start.
		if u.sent < r.sent || r.done != nil && u.sent > lastStart {
			continue
		}
		if u.Priority != nil {
			waiting.Priority = *u.Priority
		}
		// A shorter limit must not cut short, in a simulation, what had started under the longer.
		if limit := u.MaxRunSeconds; limit != nil && (u.sent <= firstStart || waiting.MaxRunSeconds > 0 && *limit > waiting.MaxRunSeconds) {
			if waiting.ExpectedSeconds == waiting.MaxRunSeconds || waiting.ExpectedSeconds > *limit {
				waiting.ExpectedSeconds = 0
			}
			waiting.MaxRunSeconds = *limit
		}
		if u.Held == nil {
			continue
		}
		if r.held && !*u.Held && u.sent <= firstStart {
			waiting.NotBefore = max(waiting.NotBefore, u.sent)
		}
		r.held = *u.Held
	}
}

// startsOf returns a request's first start from the period on, or MaxTime, and its last start of all.
func (h *history) startsOf(r *request) (first, last schemas.Time) {
	first = schemas.MaxTime
	for _, attempts := range r.attempts {
		for _, a := range attempts {
			last = max(last, a.started)
			if a.started >= h.From {
				first = min(first, a.started)
			}
		}
	}
	return first, last
}
