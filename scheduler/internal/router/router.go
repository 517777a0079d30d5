// Package router is what a cell remembers of one router: its lease, and how far its events have been taken.
package router

import (
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/history"
	"example.com/allot/schemas"
)

// Router is never forgotten, since a repeat of its events may come at any time.
type Router struct {
	// Route has only its name. All the results of its apps share it.
	Route schemas.Route
	// Until is when its lease ends. It is 0 while none holds, which has been so since Lapsed.
	Until, Lapsed schemas.Time
	// Leased is set once it has had a lease.
	Leased bool
	// Lapses has the earlier times without one.
	Lapses history.Outages
	marks  []mark
}

// Input is a partition of a source's requests topic.
type Input struct {
	Source    string
	Partition int
}

// mark is the highest seq that has come from an input.
type mark struct {
	Input
	seq uint64
}

// New returns a router that has sent nothing yet.
func New(name string, now schemas.Time) *Router {
	return &Router{Route: schemas.Route{Router: name}, Lapsed: now}
}

// Name is that of its journal.
func (r *Router) Name() string { return r.Route.Router }

// Holds reports whether it has a lease.
func (r *Router) Holds() bool { return r.Until != 0 }

// Lease sets the end of its lease, or with 0 ends it now.
func (r *Router) Lease(until, now schemas.Time) {
	switch {
	case until == 0:
		r.Lapsed = now
	case !r.Holds() && r.Lapsed < now:
		r.Lapses.Add(r.Lapsed, now)
	}
	r.Until, r.Leased = until, true
}

// HasHad reports whether an event is a repeat.
func (r *Router) HasHad(from Input, seq uint64) bool {
	at := r.find(from)
	return at >= 0 && seq <= r.marks[at].seq
}

// Take notes an event that is no repeat.
func (r *Router) Take(from Input, seq uint64) {
	if at := r.find(from); at >= 0 {
		r.marks[at].seq = seq
		return
	}
	r.marks = append(r.marks, mark{from, seq})
}

// find needs no index, since a router writes to one partition for each source.
func (r *Router) find(from Input) int {
	return slices.IndexFunc(r.marks, func(m mark) bool { return m.Input == from })
}

// Code stores or reads an input.
func (i *Input) Code(c *wire.Codec) {
	wire.String(c, &i.Source)
	wire.Int(c, &i.Partition)
}

// Code stores or reads all of a router.
func (r *Router) Code(c *wire.Codec) {
	wire.String(c, &r.Route.Router)
	wire.Ints(c, &r.Until, &r.Lapsed)
	wire.Bool(c, &r.Leased)
	wire.Slice(c, &r.marks, func(c *wire.Codec, m *mark) {
		m.Code(c)
		wire.Int(c, &m.seq)
	})
	lapses := []history.Outage(r.Lapses)
	wire.Slice(c, &lapses, func(c *wire.Codec, o *history.Outage) {
		wire.Ints(c, &o.Start, &o.End)
		if c.Reading {
			r.Lapses.Add(o.Start, o.End)
		}
	})
}
