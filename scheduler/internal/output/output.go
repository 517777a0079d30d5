// Package output collects a round's decisions, and counts what they cost.
package output

import (
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// Round is the decisions of one round. The zero Round is empty.
type Round struct {
	decisions []schemas.Decision
	// The four decisions that every container brings are cut from blocks, and their names from a
	// shared text. That makes a few large objects for the collector in place of many small ones.
	Accepts   Block[schemas.Accept]
	Allocates Block[schemas.Allocate]
	Ends      Block[schemas.End]
	Dones     Block[schemas.Done]
	text      strings.Builder

	cost Cost
}

// Cost is what a round has produced so far.
type Cost struct {
	Decisions int
	// Bytes counts a request's bytes for each container that was started or reserved for, whose records copy its payload, tags and meta.
	Bytes int64
	// Places counts likewise the names in a request's lists, which each of its placements looks through.
	Places int
	// Copied counts a request's bytes for each decision that repeats its payload, tags or meta.
	Copied int
}

// Begin starts the next round, with room for about so many decisions.
func (r *Round) Begin(expected int) {
	r.decisions, r.cost = slices.Grow([]schemas.Decision(nil), expected), Cost{}
}

// Add appends a decision.
func (r *Round) Add(d schemas.Decision) {
	r.decisions = append(r.decisions, d)
	r.cost.Decisions++
}

// Charge counts a container that was started or reserved for.
func (r *Round) Charge(bytes int64, places int) {
	r.cost.Bytes += bytes
	r.cost.Places += places
}

// Copy counts a decision that repeats parts of a request of so many bytes.
func (r *Round) Copy(bytes int) { r.cost.Copied += bytes }

// Cost returns what the round has produced so far.
func (r *Round) Cost() Cost { return r.cost }

// Take returns the decisions, which belong to the caller.
func (r *Round) Take() []schemas.Decision {
	decisions := r.decisions
	r.decisions = nil
	return decisions
}

// Keep returns a string with some bytes.
func (r *Round) Keep(text []byte) string {
	const textBytes = 1024
	if r.text.Cap()-r.text.Len() < len(text) {
		r.text.Reset()
		r.text.Grow(max(textBytes, len(text)))
	}
	start := r.text.Len()
	r.text.Write(text)
	return r.text.String()[start:]
}

// Block hands out values that lie side by side.
type Block[T any] []T

// blockLength is small, since a caller that keeps one decision keeps its whole block.
const blockLength = 32

// Next returns a zero value.
func (b *Block[T]) Next() *T {
	if len(*b) == 0 {
		*b = make([]T, blockLength)
	}
	value := &(*b)[0]
	*b = (*b)[1:]
	return value
}

// LastAllocate returns the round's latest decision if that is an allocate, and otherwise nil.
func (r *Round) LastAllocate() *schemas.Allocate {
	if len(r.decisions) == 0 {
		return nil
	}
	last, _ := r.decisions[len(r.decisions)-1].(*schemas.Allocate)
	return last
}

// Direct sets the source of the round's latest decision, if that is one that only answers or tells.
func (r *Round) Direct(source string, inherited bool) {
	switch d := r.decisions[len(r.decisions)-1].(type) {
	case *schemas.Accept:
		d.Source, d.Inherited = source, inherited
	case *schemas.Reject:
		d.Source, d.Inherited = source, inherited
	case *schemas.Answer:
		d.Source, d.Inherited = source, inherited
	case *schemas.Progress:
		d.Source, d.Inherited = source, inherited
	}
}

// RouteAnswer gives a route to the one of so many latest decisions that answers an event, if there is one.
func (r *Round) RouteAnswer(latest int, route *schemas.Route) {
	for _, d := range r.decisions[len(r.decisions)-latest:] {
		switch d.(type) {
		case *schemas.Accept, *schemas.Reject, *schemas.Answer:
			schemas.ViaOf(d).Route = route
		}
	}
}

// RouteLatest gives a route to the round's latest decision, which is a result.
func (r *Round) RouteLatest(route *schemas.Route) {
	schemas.ViaOf(r.decisions[len(r.decisions)-1]).Route = route
}
