package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// AddOutage notes that no timeout has run from start until now. Unless it is journalled, a restart forgets it.
func (l *Ledger) AddOutage(start schemas.Time, journalled bool) {
	e := &outageEnded{start: start, end: l.Now}
	if journalled {
		e.code(l.write(opOutageEnded))
	}
	e.apply(l)
}

type outageEnded struct{ start, end schemas.Time }

func (e *outageEnded) code(c *codec) { wire.Ints(&c.Codec, &e.start, &e.end) }

func (e *outageEnded) apply(l *Ledger) { l.Outages.Add(e.start, e.end) }
