package ledger

import (
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/wire"
	"example.com/allot/schemas"
)

// output collects a round's decisions.
type output struct {
	decisions []schemas.Decision
	// The four decisions that every container brings are cut from blocks, and their names from a
	// shared text. That makes a few large objects for the collector in place of many small ones.
	accepts   block[schemas.Accept]
	allocates block[schemas.Allocate]
	ends      block[schemas.End]
	dones     block[schemas.Done]
	text      strings.Builder
	cost      Cost
}

// Cost is what a round has produced so far.
type Cost struct {
	Decisions int
	// Bytes counts a request's bytes for each container that was started or reserved for, whose records copy its payload, tags and meta.
	Bytes int64
	// Places counts likewise the names in a request's lists, which each of its placements looks through.
	Places int
}

// Cost returns what the round has produced so far.
func (l *Ledger) Cost() Cost {
	cost := l.output.cost
	cost.Decisions = len(l.output.decisions)
	return cost
}

// ExpectDecisions makes room for about so many, to spare the list from growing.
func (l *Ledger) ExpectDecisions(count int) {
	l.output.decisions = slices.Grow(l.output.decisions, count)
}

// TakeDecisions returns the round's decisions, which belong to the caller.
func (l *Ledger) TakeDecisions() []schemas.Decision {
	decisions := l.output.decisions
	l.output.decisions = nil
	return decisions
}

func (o *output) begin() { o.decisions, o.cost = nil, Cost{} }

// decide numbers a decision and adds it to the round's output.
func (l *Ledger) decide(d schemas.Decision) {
	l.Seq++
	*d.Head() = schemas.Header{Seq: l.Seq, Time: l.Now}
	l.output.decisions = append(l.output.decisions, d)
}

func (l *Ledger) addCost(r *Request, sh *Shape) {
	cost := &l.output.cost
	cost.Bytes += int64(r.bytes)
	cost.Places += sh.labelValues
	if r.HasPlaces {
		cost.Places += l.Extras(r).Places()
	}
}

// block hands out values that lie side by side.
type block[T any] []T

// blockLength is small, since a caller that keeps one decision keeps its whole block.
const blockLength = 32

func (b *block[T]) next() *T {
	if len(*b) == 0 {
		*b = make([]T, blockLength)
	}
	value := &(*b)[0]
	*b = (*b)[1:]
	return value
}

// keep returns a string with some bytes.
func (o *output) keep(text []byte) string {
	const textBytes = 1024
	if o.text.Cap()-o.text.Len() < len(text) {
		o.text.Reset()
		o.text.Grow(max(textBytes, len(text)))
	}
	start := o.text.Len()
	o.text.Write(text)
	return o.text.String()[start:]
}

// containerNames returns the name of a container's latest attempt, and that of its request, which is part of it.
func (l *Ledger) containerNames(a *App, r *Request, c *Container) (container, request string) {
	var buffer [128]byte
	name := append(append(buffer[:0], a.Name...), '/')
	name = l.appendName(name, r)
	requestEnd := len(name)
	container = l.output.keep(terms.AppendNumbers(name, c.Index, c.Attempt))
	return container, container[len(a.Name)+1 : requestEnd]
}

// requestName is RequestName for a decision.
func (l *Ledger) requestName(r *Request) string {
	var buffer [inlineName]byte
	return l.output.keep(l.appendName(buffer[:0], r))
}

// Reject answers a request that will not run. It is not remembered, so the same request may be sent again once its cause is gone.
func (l *Ledger) Reject(reject schemas.Reject) {
	l.do(extendedIf(len(reject.Meta) > 0, opRejected, opRejectedWithMeta), &rejected{reject})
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
func (l *Ledger) Answer(answer schemas.Answer) { l.do(opAnswered, &answered{answer}) }

type answered struct{ schemas.Answer }

func (e *answered) code(c *codec) {
	for _, text := range [...]*string{&e.Event, &e.App, &e.Request, &e.Node, &e.Message} {
		wire.String(&c.Codec, text)
	}
	wire.String(&c.Codec, &e.Result)
	c.meta(&e.Meta)
}

func (e *answered) apply(l *Ledger) { l.decide(&e.Answer) }
