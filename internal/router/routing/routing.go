// Package routing is the router's core. It gives each app one home among the cells, turns submitters' events into events
// for that cell, and turns the cells' results into one stream. It has no I/O, clock, randomness or locks.
//
// What must survive a restart changes only by effects. Round chooses them, and Apply repeats stored ones.
// Start at round.go, which tells a round from beginning to end.
package routing

import (
	"example.com/allot/internal/router/choice"
	"example.com/allot/internal/router/sums"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Version is that of the effects and snapshots.
const Version = 1

// Router is one router's state. It is not safe for concurrent use.
type Router struct {
	// Budgets bounds what the router holds, by its open requests, request bytes, early cancels and ended requests. It is not stored.
	Budgets schemas.Budgets

	journal string
	now     schemas.Time
	// seq is that of the last front result, and routeSeq that of the last forward. numbers counts the apps and requests so far.
	seq, routeSeq, numbers uint64
	// cells is sorted by name, and keeps those that were removed.
	cells   []*cell
	sources map[string]*source
	chooser *choice.Chooser
	sums    *sums.Sums

	// These follow from the above.
	waiting      shelf
	deadlines    deadlines
	held         load
	earlyCancels int64

	// agenda is the work that the next rounds have to do. It is not stored, so a new router tries every app once.
	agenda agenda

	// snapshot is the one under way, if any, and snapshots counts those that were begun.
	snapshot  *Snapshot
	snapshots int

	// out and effects gather the round's output.
	out     Result
	effects wire.Codec
	scratch wire.Codec
	// overIndexes has those that the results of this round have ended.
	overIndexes []overIndex
	// candidates is used again for each choice.
	candidates []choice.Candidate
}

// New returns a router that has no cells.
func New() *Router {
	return &Router{
		Budgets: schemas.DefaultConfig().Budgets, sources: map[string]*source{}, chooser: choice.New(), sums: sums.New(),
		agenda: agenda{fleetChanged: true},
	}
}

// Now is the time of the last round.
func (r *Router) Now() schemas.Time { return r.now }

// Seq is the number of the last front result.
func (r *Router) Seq() uint64 { return r.seq }

// Journal is the name by which the cells know this router. It is empty before the first round.
func (r *Router) Journal() string { return r.journal }

func (r *Router) nextNumber() uint64 {
	r.numbers++
	return r.numbers
}
