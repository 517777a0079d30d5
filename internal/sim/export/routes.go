package export

import (
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// routedInput is where one router's events are in order.
type routedInput struct {
	router    string
	topic     schemas.Topic
	partition int
}

// isRepeat reports whether the cell dropped a forwarded event, and otherwise notes it.
func (h *history) isRepeat(record *consumers.Record) bool {
	route := schemas.RouteOf(record.Lenient())
	if route == nil {
		return false
	}
	from := routedInput{route.Router, record.Topic, record.Partition}
	repeat := route.Seq <= h.highest[from]
	h.highest[from] = max(h.highest[from], route.Seq)
	return repeat
}

// moved is what became of a request in other cells, which is nothing for most.
func (r *request) moved() schemas.Moved {
	if route := r.event.Route; route != nil && route.Moved != nil {
		return *route.Moved
	}
	return schemas.Moved{}
}
