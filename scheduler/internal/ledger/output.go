package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/output"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// Cost returns what the round has produced so far.
func (l *Ledger) Cost() output.Cost { return l.output.Cost() }

// TakeDecisions returns the round's decisions, which belong to the caller.
func (l *Ledger) TakeDecisions() []schemas.Decision { return l.output.Take() }

// decide numbers a decision and adds it to the round's output.
func (l *Ledger) decide(d schemas.Decision) {
	l.Seq++
	*d.Head() = schemas.Header{Seq: l.Seq, Time: l.Now}
	l.output.Add(d)
}

// copyExtras returns those of a request that has some, for a decision that repeats them.
func (l *Ledger) copyExtras(r *Request) *terms.Extras {
	l.output.Copy(int(r.bytes))
	return l.Extras(r)
}

func (l *Ledger) addCost(r *Request, sh *Shape) {
	places := sh.labelValues
	if r.HasPlaces {
		places += l.Extras(r).Places()
	}
	l.output.Charge(int64(r.bytes), places)
}

// containerNames returns the name of a container's latest attempt, and that of its request, which is part of it.
func (l *Ledger) containerNames(a *App, r *Request, c *Container) (container, request string) {
	var buffer [128]byte
	var short [inlineName]byte
	id := schemas.ContainerID{Source: a.Source, App: a.Name, Request: string(l.appendName(short[:0], r)), Index: int(c.Index), Attempt: int(c.Attempt)}
	container = l.output.Keep(id.AppendTo(buffer[:0]))
	return container, container[len(a.Name)+1:][:len(id.Request)]
}

// ContainerName returns the id of a container's latest attempt.
func (l *Ledger) ContainerName(c *Container) string {
	r := l.RequestOf(c)
	a := l.Owner(r).App
	return schemas.ContainerID{Source: a.Source, App: a.Name, Request: l.RequestName(r), Index: int(c.Index), Attempt: int(c.Attempt)}.String()
}

// requestName is RequestName for a decision.
func (l *Ledger) requestName(r *Request) string {
	var buffer [inlineName]byte
	return l.output.Keep(l.appendName(buffer[:0], r))
}

// Reject answers a request that will not run. It is not remembered, so the same request may be sent again once its cause is gone.
func (l *Ledger) Reject(reject schemas.Reject) {
	l.do(extendedIf(len(reject.Meta) > 0, opRejected, opRejectedWithMeta), &rejected{reject})
	l.direct(reject.Source, reject.Inherited)
}

type rejected struct{ schemas.Reject }

func (e *rejected) code(c *codec) {
	wire.String(&c.Codec, &e.App)
	wire.String(&c.Codec, &e.Request)
	wire.String(&c.Codec, &e.Reason)
	wire.String(&c.Codec, &e.Message)
	c.meta(&e.Meta)
}

func (e *rejected) apply(l *Ledger) { l.decide(&e.Reject) }

// AcceptAgain answers a request that was accepted before.
func (l *Ledger) AcceptAgain(accept schemas.Accept) {
	l.do(extendedIf(len(accept.Meta) > 0, opRepeated, opRepeatedWithMeta), &repeated{accept})
	l.direct(accept.Source, accept.Inherited)
}

type repeated struct{ schemas.Accept }

func (e *repeated) code(c *codec) {
	wire.String(&c.Codec, &e.App)
	wire.String(&c.Codec, &e.Request)
	wire.String(&c.Codec, &e.Queue)
	c.meta(&e.Meta)
}

func (e *repeated) apply(l *Ledger) {
	e.Duplicate = true
	l.decide(&e.Accept)
}

// Answer says what became of an order.
func (l *Ledger) Answer(answer schemas.Answer) {
	l.do(opAnswered, &answered{answer})
	l.direct(answer.Source, answer.Inherited)
}

type answered struct{ schemas.Answer }

func (e *answered) code(c *codec) {
	for _, text := range [...]*string{&e.Event, &e.App, &e.Request, &e.Node, &e.Message} {
		wire.String(&c.Codec, text)
	}
	wire.String(&c.Codec, &e.Result)
	c.meta(&e.Meta)
}

func (e *answered) apply(l *Ledger) { l.decide(&e.Answer) }

// Tell passes on how a request stands.
func (l *Ledger) Tell(progress schemas.Progress) {
	l.do(opTold, &told{progress})
	l.direct(progress.Source, progress.Inherited)
	if a := l.FindApp(schemas.AppOf(&progress)); a != nil && a.Router != nil {
		l.do(opProgressRouted, &progressRouted{a.Router})
	}
}

type told struct{ schemas.Progress }

func (e *told) code(c *codec) {
	for _, text := range [...]*string{&e.App, &e.Request, &e.Container, &e.Node, &e.Message} {
		wire.String(&c.Codec, text)
	}
	wire.String(&c.Codec, &e.Stage)
	wire.Int(&c.Codec, &e.WaitMS)
}

func (e *told) apply(l *Ledger) { l.decide(&e.Progress) }
