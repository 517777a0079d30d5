package ledger

import (
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/gate"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Terms returns those under which a request's next container would start.
func (l *Ledger) Terms(r *Request) gate.Terms {
	t := gate.Terms{Priority: r.Priority, Expected: r.Expected()}
	if r.Traits&HasMaxRun != 0 {
		t.MaxRun = l.Extras(r).MaxRun
	}
	return t
}

// TermsOf returns those under which a running container started.
func (l *Ledger) TermsOf(c *Container) gate.Terms {
	r := l.RequestOf(c)
	if g := l.Gate(r); g != nil {
		if t, kept := g.KeptTerms(c.Index); kept {
			return t
		}
	}
	return l.Terms(r)
}

// FirstPriority is the priority that a request had when this process first saw it.
func (l *Ledger) FirstPriority(r *Request) int32 {
	if g := l.Gate(r); g != nil {
		return g.FirstPriority
	}
	return r.Priority
}

// IsCancelled reports whether a running container's request or index has been cancelled.
func (l *Ledger) IsCancelled(c *Container) bool {
	r := l.RequestOf(c)
	return r.Cancelled || r.Traits&HasGate != 0 && l.Gate(r).Cancels(c.Index)
}

// gateToChange gives a request a gate if it has none, and keeps its app for a snapshot.
func (l *Ledger) gateToChange(r *Request) *gate.Gate {
	l.preserve(l.Owner(r).App)
	if r.Traits&HasGate == 0 {
		l.attachGate(r, gate.Open(r.NeverStarted, r.Accepted))
	}
	return l.Gate(r)
}

// Hold keeps back all that a request waits for, or ceases to.
func (l *Ledger) Hold(r *Request, holds bool) { l.do(opHeld, &held{r, holds}) }

type held struct {
	request *Request
	holds   bool
}

func (e *held) code(c *codec) {
	c.request(&e.request)
	wire.Bool(&c.Codec, &e.holds)
}

func (e *held) apply(l *Ledger) {
	r, g := e.request, l.gateToChange(e.request)
	if e.holds {
		g.Hold(l.Now)
	} else {
		g.Release(l.Now)
	}
	if !e.holds && r.hasDetails {
		d := l.detailsOf(r)
		d.retried.At, d.firstReserved = g.WithoutHold(d.retried.At, l.Now), timer.Never
		for c := range l.Containers(r) {
			if c.Requeued {
				l.unqueue(r, c)
				c.Since = g.WithoutHold(c.Since, l.Now)
				l.requeue(r, c)
			}
		}
	}
	l.addWaiting(r, l.Owner(r), 0)
}

// Amend changes the terms of a request, but for those of its containers that run.
func (l *Ledger) Amend(r *Request, to gate.Terms) { l.do(opAmended, &amended{r, to}) }

type amended struct {
	request *Request
	gate.Terms
}

func (e *amended) code(c *codec) {
	c.request(&e.request)
	e.Code(&c.Codec)
}

func (e *amended) apply(l *Ledger) {
	r, g, before := e.request, l.gateToChange(e.request), l.Terms(e.request)
	for c := range l.Containers(r) {
		if c.Running {
			g.KeepTerms(c.Index, before)
		}
	}
	r.Priority = e.Priority
	if e.MaxRun != before.MaxRun {
		var extras terms.Extras
		if r.hasExtras {
			extras = *l.Extras(r)
		}
		extras.MaxRun = e.MaxRun
		*l.extras.At(r.ID), r.hasExtras = &extras, true
		r.Traits |= HasMaxRun
	}
	if a := l.Owner(r).App; e.Expected != before.Expected {
		r.expectedSeconds = int32(e.Expected / schemas.Second)
		r.handicapMS = int32(a.Queue.Habits.Handicap(a.User.Name, e.Expected))
		r.Traits |= HasEstimate
	}
	l.noteRequest(RequestChanged, r, none)
}

// WithdrawIndexes is Withdraw for some sorted indexes of a request that is no gang. None of them may pause.
func (l *Ledger) WithdrawIndexes(r *Request, indexes []int32) {
	l.do(opIndexesWithdrawn, &indexesWithdrawn{r, indexes})
}

type indexesWithdrawn struct {
	request *Request
	indexes []int32
}

func (e *indexesWithdrawn) code(c *codec) {
	c.request(&e.request)
	wire.Slice(&c.Codec, &e.indexes, wire.Int)
	c.expect(func() bool { return slices.IsSorted(e.indexes) && slices.Max(e.indexes) < e.request.Count }, "indexes of its request")
}

func (e *indexesWithdrawn) apply(l *Ledger) {
	r, g := e.request, l.gateToChange(e.request)
	var marked []int32
	var dropped int32
	for _, index := range e.indexes {
		switch c := l.ContainerAt(r, index); {
		case g.Cancels(index):
		case c != nil && c.Requeued:
			l.unqueue(r, c)
			l.dropContainer(r, c)
			dropped++
		case c != nil && c.Running, index >= r.Placed && r.NeverStarted+g.Fresh > 0:
			marked = append(marked, index)
		}
	}
	dropped += g.Cancel(marked, r.Placed)
	r.cancelled += dropped
	l.addWaiting(r, l.Owner(r), -int(dropped))
	if dropped > 0 {
		d := &schemas.Progress{App: l.Owner(r).App.Name, Request: l.RequestName(r), Stage: schemas.StageWithdrawn, Count: int(dropped)}
		d.Source, d.Inherited = l.Owner(r).App.Reader(d.Request)
		d.Route = l.Owner(r).App.Route()
		l.decide(d)
	}
}
