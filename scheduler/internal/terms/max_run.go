package terms

import (
	"cmp"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// WithMaxRun returns the request as it would be with a time limit of its own.
// It keeps its digest, so that a repeat is known whatever limit that would be given.
func (r *Request) WithMaxRun(limit schemas.Duration) *Request {
	limited := *r
	limited.Extras = new(Extras)
	if r.Extras != nil {
		*limited.Extras = *r.Extras
	}
	limited.Extras.MaxRun, limited.Expected = limit, cmp.Or(r.Expected, limit)
	var stored wire.Codec
	limited.Code(&stored)
	limited.Stored = stored.Data
	return &limited
}
