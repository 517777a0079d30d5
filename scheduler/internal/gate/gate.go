// Package gate counts which of a request's waiting containers are kept back, and since when the others have waited.
//
// A closed gate keeps back all of them: for a parent, for not_before, or because the request is held. An open one
// keeps back those beyond max_running. What is kept back is in no sum of the ledger, so no room has to know why.
package gate

import (
	"cmp"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Gate is the state of a request that has one. Most have none.
type Gate struct {
	// Parents is sorted, and Unmet counts those that are not Met.
	Parents []Parent
	Unmet   int
	// NotBefore is 0 once it has passed.
	NotBefore  schemas.Time
	MaxRunning int32
	// Arrived is set once the gate has been open. Until then the request has no place in any order.
	Arrived bool
	// Kept counts the containers that are kept back, and Fresh those of them that have never started.
	Kept, Fresh int32
	// batches has the containers that were let through and have never started, oldest first. batched is their sum.
	batches []batch
	batched int32
	// Since is when the first of those was let through, or else the last that there was.
	Since schemas.Time
	// Cause is set once the request can never run.
	Cause Cause
	// FirstPriority is the priority that the request had when it got the gate. It is not stored.
	FirstPriority int32
	amendments
}

// Cause says why a request can never run.
type Cause struct {
	Words string
	// Skipped means that it was only for a failure which did not happen.
	Skipped bool
}

// Parent is an entry of a request's after.
type Parent struct {
	Name string
	On   schemas.Condition
	Met  bool
}

type batch struct {
	since schemas.Time
	count int32
}

// Of returns the gate that a request asks for, or nil.
func Of(e *schemas.Request) *Gate {
	if len(e.After) == 0 && e.NotBefore == 0 && e.MaxRunning == 0 {
		return nil
	}
	g := &Gate{NotBefore: e.NotBefore, MaxRunning: int32(e.MaxRunning), Parents: make([]Parent, len(e.After))}
	for i, p := range e.After {
		g.Parents[i] = Parent{Name: p.ID, On: cmp.Or(p.On, schemas.OnSucceeded)}
	}
	slices.SortFunc(g.Parents, func(a, b Parent) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.On, b.On)) })
	g.Parents = slices.Compact(g.Parents)
	g.Unmet = len(g.Parents)
	return g
}

// Closed reports whether the gate keeps everything back.
func (g *Gate) Closed() bool { return g.Held || g.Unmet > 0 || g.NotBefore > 0 }

// Reason says why containers are kept back, if any are.
func (g *Gate) Reason() schemas.WaitReason {
	switch {
	case g.Held:
		return schemas.WaitHeld
	case g.Unmet > 0:
		return schemas.WaitDependency
	case g.NotBefore > 0:
		return schemas.WaitNotBefore
	}
	return schemas.WaitMaxRunning
}

// Meet notes that a parent has ended as it had to.
func (g *Gate) Meet(position int) {
	g.Parents[position].Met = true
	g.Unmet--
	if g.Unmet == 0 {
		g.Parents = nil
	}
}

// Counts are some of a request's containers.
type Counts struct {
	// Fresh have never started, and Again wait to run again.
	Fresh, Again int32
}

// Pass is given all that waits, kept back or not, and how many containers run or pause. It returns what it lets through.
// An index that has started keeps its place under max_running until it is over, so no retry has to wait for one.
func (g *Gate) Pass(all Counts, busy int32, now schemas.Time) (through Counts) {
	fresh := all.Fresh
	if g.MaxRunning > 0 {
		fresh = min(fresh, g.MaxRunning-busy-all.Again)
	}
	g.dropOldest(fresh)
	if !g.Closed() {
		through = Counts{fresh, all.Again}
		g.addUpTo(fresh, now)
	}
	if len(g.batches) > 0 {
		g.Since = g.batches[0].since
	}
	g.Fresh = all.Fresh - through.Fresh
	g.Kept = g.Fresh + all.Again - through.Again
	return through
}

// dropOldest follows the start of containers, or their end before they started.
func (g *Gate) dropOldest(left int32) {
	for g.batched > left {
		first := &g.batches[0]
		dropped := min(first.count, g.batched-left)
		first.count -= dropped
		g.batched -= dropped
		if first.count == 0 {
			g.batches = g.batches[1:]
		}
	}
}

func (g *Gate) addUpTo(count int32, now schemas.Time) {
	if count > g.batched {
		g.batches = append(g.batches, batch{now, count - g.batched})
		g.batched = count
	}
}

// CodeTerms stores or reads what a request asks of its gate. It goes into digests, so it must stay as it is.
func (g *Gate) CodeTerms(c *wire.Codec) {
	wire.Slice(c, &g.Parents, func(c *wire.Codec, p *Parent) {
		wire.String(c, &p.Name)
		wire.String(c, &p.On)
		wire.Bool(c, &p.Met)
		if c.Reading && !p.Met {
			g.Unmet++
		}
	})
	wire.Int(c, &g.NotBefore)
	wire.Int(c, &g.MaxRunning)
}

// Code stores or reads all of a gate but Kept, which the next Pass works out. No request with a Cause outlives its round.
func (g *Gate) Code(c *wire.Codec) {
	g.CodeTerms(c)
	g.codeAmendments(c)
	wire.Bool(c, &g.Arrived)
	wire.Int(c, &g.Fresh)
	wire.Int(c, &g.Since)
	wire.Slice(c, &g.batches, func(c *wire.Codec, b *batch) {
		wire.Int(c, &b.since)
		wire.Int(c, &b.count)
		if c.Reading {
			g.batched += b.count
		}
	})
}
