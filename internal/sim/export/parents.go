package export

import "example.com/allot/schemas"

// parentsInTrace rewrites a request's after in terms of the trace, given the parts that each request became.
// A parent that has none has ended or is unknown, and would keep its child waiting for ever.
func parentsInTrace(app schemas.AppName, after []schemas.Parent, started bool, partsOf map[requestKey][]part) (parents []schemas.Parent) {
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

// holdChildren marks as held all that waits for a request which is. Nothing in the trace would let those start.
func (h *history) holdChildren() {
	children := map[requestKey][]*request{}
	var held []*request
	for _, r := range h.requests {
		if r.event == nil || r.done != nil {
			continue
		}
		if h.isKeptBack(r) {
			held = append(held, r)
		}
		for _, parent := range r.event.After {
			key := requestKey{r.key.app, parent.ID}
			children[key] = append(children[key], r)
		}
	}
	for ; len(held) > 0; held = held[1:] {
		for _, child := range children[held[0].key] {
			if !child.held {
				child.held, held = true, append(held, child)
			}
		}
	}
}
