package export

import "example.com/allot/schemas"

// parentsInTrace rewrites a request's after in terms of the trace, given the parts that each request became.
// A parent that has none has ended or is unknown, and would keep its child waiting for ever.
func parentsInTrace(child *schemas.Request, started bool, partsOf map[requestKey][]part) (parents []schemas.Parent) {
	for _, parent := range child.After {
		// Nothing fails in a simulation, so a child that really followed a failure would be skipped.
		if started && parent.On == schemas.OnFailed {
			parent.On = schemas.OnEnded
		}
		for _, p := range partsOf[requestKey{child.App, parent.ID}] {
			parents = append(parents, schemas.Parent{ID: p.request.ID, On: parent.On})
		}
	}
	return parents
}
