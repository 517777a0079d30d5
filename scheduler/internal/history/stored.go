package history

import "example.com/allot/internal/wire"

// Code stores or reads the history.
func (h *History) Code(c *wire.Codec) {
	wire.Int(c, &h.oldest)
	var previous Entry
	wire.Slice(c, &h.ring, func(c *wire.Codec, e *Entry) {
		// A difference takes a byte or two, where a time takes six.
		step := e.At - previous.At
		wire.Int(c, &step)
		wire.Int(c, &e.WaitMS)
		e.At = previous.At + step
		previous = *e
	})
}

// Code stores or reads the histogram.
func (h *Histogram) Code(c *wire.Codec) {
	wire.Ints(c, &h.count, &h.sumMS)
	for i := range h.buckets {
		wire.Int(c, &h.buckets[i])
	}
}
