package scheduler

import (
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// verdict is what became of an order, with a clause that says so to its sender.
type verdict struct {
	result  schemas.AnswerResult
	message string
}

func applied(message string) verdict { return verdict{schemas.AnswerApplied, message} }

func kept(message string) verdict { return verdict{schemas.AnswerKept, message} }

func refused(message string) verdict { return verdict{schemas.AnswerRefused, message} }

// answer tells an order's sender its verdict, after whatever the order itself has decided.
// An error refuses the order instead, and is returned for the rejects topic.
func (s *Scheduler) answer(to schemas.Answer, v verdict, err error) error {
	if err != nil {
		v = refused(err.Error())
	}
	to.Result, to.Message = v.result, v.message
	s.reply(&answered{answer: to})
	return err
}

// routeInvalid gives an invalid event whatever effect its readable parts have.
func (s *Scheduler) routeInvalid(e *schemas.EventError, input *Input) error {
	switch {
	case e.Order != "":
		return s.answer(schemas.Answer{Event: e.Order, App: e.App, Request: e.ID, Node: e.Node, Meta: e.Meta}, verdict{}, e)
	case e.Outcome != nil:
		s.routeOutcome(e.Outcome, input.Stamp)
	case e.App != "" && e.ID != "" && s.forbidsApp(input.Source, s.appsByName[e.App]) == nil:
		s.reply(&rejected{app: e.App, id: e.ID, reason: schemas.RejectInvalid, message: e.Message, meta: e.Meta})
	}
	if n := s.nodesByName[e.Node]; n != nil && (e.Worker == "" || n.worker == "" || e.Worker == n.worker) {
		s.hear(n)
	}
	return e
}

// answered publishes an answer.
type answered struct {
	sharedOnly
	answer schemas.Answer
}

func (e *answered) code(c *codec) {
	a := &e.answer
	for _, text := range [...]*string{&a.Event, &a.App, &a.Request, &a.Node, &a.Message} {
		wire.String(&c.Codec, text)
	}
	wire.String(&c.Codec, &a.Result)
	c.meta(&a.Meta)
}

func (e *answered) applyShared(s *Scheduler) { s.decide(&e.answer) }
