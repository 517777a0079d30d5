package routing

import (
	"fmt"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// effect is a change with every choice already made. code lists its fields once, for both writing and reading.
// apply chooses nothing, and calls preserve before it changes an app.
type effect interface {
	number() int
	code(r *Router, c *wire.Codec)
	apply(r *Router)
}

// A number is never reused and its fields never change, so a new layout takes a new number.
func (*named) number() int            { return 1 }
func (*told) number() int             { return 2 }
func (*homed) number() int            { return 3 }
func (*forwarded) number() int        { return 4 }
func (*answered) number() int         { return 5 }
func (*taken) number() int            { return 6 }
func (*requestEnded) number() int     { return 7 }
func (*indexEnded) number() int       { return 8 }
func (*updated) number() int          { return 9 }
func (*cancelled) number() int        { return 10 }
func (*closed) number() int           { return 11 }
func (*cancelledEarly) number() int   { return 12 }
func (*appForgotten) number() int     { return 13 }
func (*recordsForgotten) number() int { return 14 }
func (*listed) number() int           { return 15 }
func (*learned) number() int          { return 16 }
func (*described) number() int        { return 17 }
func (*leased) number() int           { return 18 }
func (*silenced) number() int         { return 19 }
func (*marked) number() int           { return 20 }
func (*gapped) number() int           { return 21 }
func (*ordered) number() int          { return 22 }
func (*outwaited) number() int        { return 23 }
func (*left) number() int             { return 24 }
func (*finishAnswered) number() int   { return 25 }
func (*reported) number() int         { return 26 }
func (*reopened) number() int         { return 27 }
func (*pardoned) number() int         { return 28 }
func (*heard) number() int            { return 29 }
func (*counted) number() int          { return 30 }
func (*greeted) number() int          { return 31 }

// newEffect returns nil for a number that this version lacks.
func newEffect(number int) effect {
	makers := [...]func() effect{
		blank[named], blank[told], blank[homed], blank[forwarded], blank[answered], blank[taken], blank[requestEnded],
		blank[indexEnded], blank[updated], blank[cancelled], blank[closed], blank[cancelledEarly], blank[appForgotten],
		blank[recordsForgotten], blank[listed], blank[learned], blank[described], blank[leased], blank[silenced], blank[marked],
		blank[gapped], blank[ordered], blank[outwaited], blank[left], blank[finishAnswered], blank[reported], blank[reopened],
		blank[pardoned], blank[heard], blank[counted], blank[greeted],
	}
	if number < 1 || number > len(makers) {
		return nil
	}
	return makers[number-1]()
}

func blank[T any, P interface {
	*T
	effect
}]() effect {
	return P(new(T))
}

// do stores an effect, and applies it.
func (r *Router) do(e effect) {
	r.store(e)
	e.apply(r)
}

func (r *Router) store(e effect) {
	number := e.number()
	wire.Int(&r.effects, &number)
	e.code(r, &r.effects)
}

// Apply repeats a stored round, and gives its forwards and results again. It chooses nothing, so a version that would
// choose otherwise still reaches the same state. Rounds without effects may be left out. After an error the router is unusable.
func (r *Router) Apply(at schemas.Time, effects []byte) (_ Result, err error) {
	defer refuseDamage("effects", &err)
	r.begin(at)
	c := wire.Codec{Data: effects, Reading: true}
	for len(c.Data) > 0 {
		var number int
		wire.Int(&c, &number)
		e := newEffect(number)
		if e == nil {
			return Result{}, fmt.Errorf("there is no effect %d: %w", number, schemas.ErrLaterVersion)
		}
		e.code(r, &c)
		if c.Err != nil {
			return Result{}, c.Err
		}
		e.apply(r)
	}
	return r.out, nil
}

// refuseDamage turns the panic that stored bytes can cause into an error, and says what was being read.
func refuseDamage(what string, err *error) {
	switch failure := recover().(type) {
	case nil:
	case error:
		*err = fmt.Errorf("it does not follow from the state before it: %w", failure)
	default:
		*err = fmt.Errorf("it does not follow from the state before it: %v", failure)
	}
	if *err != nil {
		*err = fmt.Errorf("the router's stored %s: %w", what, *err)
	}
}

func errUnknown(what, name string) error { return fmt.Errorf("there is no %s %q", what, name) }

// named gives the router the name by which cells know it.
type named struct{ journal string }

func (e *named) code(_ *Router, c *wire.Codec) { wire.String(c, &e.journal) }

func (e *named) apply(r *Router) { r.journal = e.journal }

// told publishes a front result, under the next seq.
type told struct{ record Record }

func (e *told) code(_ *Router, c *wire.Codec) {
	wire.String(c, &e.record.Key)
	wire.String(c, &e.record.Source)
	wire.Bytes(c, &e.record.Value)
}

func (e *told) apply(r *Router) {
	r.seq++
	e.record.Seq = r.seq
	r.out.Results = append(r.out.Results, e.record)
}

// tell publishes a result. One that a cell decided keeps its time. The cell's name is empty if none had a part in it.
func (r *Router) tell(d schemas.Decision, cellName string) {
	head := d.Head()
	head.Seq = r.seq + 1
	if head.Time == 0 {
		head.Time = r.now
		r.sums.Answered(r.now, "", r.now)
	} else {
		r.sums.Answered(r.now, cellName, head.Time)
	}
	*schemas.ViaOf(d) = schemas.Via{Cell: cellName}
	_, key := schemas.RouteDecision(d)
	r.scratch.Data = schemas.AppendDecision(r.scratch.Data[:0], d)
	// This is do, but the record's value is the copy that is in the effects. Most of a router's work is here.
	e := told{Record{Key: key, Source: schemas.SourceOf(d), Value: r.scratch.Data}}
	wire.Length(&r.effects, e.number())
	e.code(r, &r.effects)
	e.record.Value = slices.Clip(r.effects.Data[len(r.effects.Data)-len(e.record.Value):])
	e.apply(r)
}

// encode is for events that were valid when they came, which cannot fail.
func (r *Router) encode(e schemas.Event) []byte {
	data, err := schemas.AppendEvent(r.scratch.Data[:0], e)
	if err != nil {
		panic(err)
	}
	r.scratch.Data = data
	return slices.Clone(data)
}
