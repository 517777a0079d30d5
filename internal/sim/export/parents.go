package export

import "example.com/allot/schemas"

// parentsInTrace rewrites a request's after in terms of the trace, given the parts that each request became.
// A parent that has none has ended or is unknown, and would keep its child waiting for ever.
func parentsInTrace(app string, after []schemas.Parent, started bool, partsOf map[requestKey][]part) (parents []schemas.Parent) {
	for _, parent := range after {
		// Nothing fails in a simulation, so a child that really followed a failure would be skipped.
		if started && parent.On == schemas.OnFailed {
			parent.On = schemas.OnEnded
		}
		for _, p := range partsOf[requestKey{app, parent.ID}] {
			parents = append(parents, schemas.Parent{ID: p.request.ID, On: parent.On})
		}
	}
	return parents
}

// heldOrBehindAHold returns the requests that are still held, and all that wait for those. Nothing in the trace would let them start.
func (h *history) heldOrBehindAHold() map[requestKey]bool {
	children := map[requestKey][]requestKey{}
	var found []requestKey
	for key, r := range h.requests {
		if r.event == nil || r.done != nil {
			continue
		}
		if h.applyUpdates(r, new(*r.event)) {
			found = append(found, key)
		}
		for _, parent := range r.event.After {
			parentKey := requestKey{key.app, parent.ID}
			children[parentKey] = append(children[parentKey], key)
		}
	}
	held := map[requestKey]bool{}
	for i := 0; i < len(found); i++ {
		if !held[found[i]] {
			held[found[i]] = true
			found = append(found, children[found[i]]...)
		}
	}
	return held
}
