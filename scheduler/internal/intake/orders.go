package intake

import (
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// An order is a cancel, an update, a finish, a drain, a resume or a configuration. Each method here carries one out and
// answers it, after whatever the order itself has decided. An error is for the rejects topic.

// verdict is what became of an order, with a clause that says so to its sender.
type verdict struct {
	result  schemas.AnswerResult
	message string
}

func applied(message string) verdict { return verdict{schemas.AnswerApplied, message} }

func kept(message string) verdict { return verdict{schemas.AnswerKept, message} }

func refused(message string) verdict { return verdict{schemas.AnswerRefused, message} }

func (x *Intake) answer(to schemas.Answer, v verdict) {
	to.Result, to.Message = v.result, v.message
	x.l.Answer(to)
}

// answerOrRefuse refuses the order if there is an error, which it returns.
func (x *Intake) answerOrRefuse(to schemas.Answer, v verdict, err error) error {
	if err != nil {
		v = refused(err.Error())
	}
	x.answer(to, v)
	return err
}

// RefuseInvalid answers an order that is invalid.
func (x *Intake) RefuseInvalid(e *schemas.EventError) {
	x.answer(schemas.Answer{Event: e.Order, App: e.App, Request: e.ID, Node: e.Node, Meta: e.Meta}, refused(e.Error()))
}

// Cancel withdraws a request, or keeps the cancel for one that has yet to come.
func (x *Intake) Cancel(e *schemas.Cancel, source string) error {
	v, err := x.cancel(e, source)
	return x.answerOrRefuse(schemas.Answer{Event: e.Type(), App: e.App, Request: e.ID, Meta: e.Meta}, v, err)
}

func (x *Intake) cancel(e *schemas.Cancel, source string) (verdict, error) {
	a, key := x.l.FindApp(e.App), recent.KeyOf(e.App, e.ID)
	if err := x.forbidsApp(source, a); err != nil {
		return verdict{}, err
	}
	r := x.l.FindRequest(key, e.App, e.ID)
	if len(e.Indexes) > 0 {
		return x.cancelIndexes(r, e), nil
	}
	if r != nil {
		x.work.Cancel(r, e.KeepRunning)
		if e.KeepRunning {
			return applied("what waits is dropped, and what runs is left to end"), nil
		}
		return applied("what waits is dropped, and what runs is told to stop"), nil
	}
	if _, _, ended := x.l.FindEnded(key); ended {
		return applied("it had already ended"), nil
	}
	err := x.cancelEarly(a, e.App, e.ID, source)
	return kept("no request has that name, so nothing was stopped; one that comes later will be rejected"), err
}

// Finish closes an app, or keeps the finish for one that has yet to come.
func (x *Intake) Finish(e *schemas.Finish, source string) error {
	v, err := x.finish(e, source)
	return x.answerOrRefuse(schemas.Answer{Event: e.Type(), App: e.App, Meta: e.Meta}, v, err)
}

func (x *Intake) finish(e *schemas.Finish, source string) (verdict, error) {
	l, a := x.l, x.l.FindApp(e.App)
	if err := x.forbidsApp(source, a); err != nil {
		return verdict{}, err
	}
	switch cancels := e.Status != "" && e.Status != schemas.StatusSucceeded; {
	case a == nil && l.HasFinished(e.App):
		return applied("it had already ended"), nil
	case a == nil:
		err := x.cancelEarly(nil, e.App, "", source)
		return kept("no open app has that name, so nothing was stopped; requests that come later for it will be rejected"), err
	case cancels && (a.Finish == "" || a.Finish == schemas.StatusSucceeded):
		l.CloseApp(a, e.Status)
		for r := range l.Requests(a) {
			x.work.Cancel(r, false)
		}
		return applied("it is closed, what waits is dropped, and what runs is told to stop"), nil
	case a.Finish == "":
		l.CloseApp(a, schemas.StatusSucceeded)
		x.dependencies.Closed(a)
		return applied("it is closed, and its accepted work carries on"), nil
	}
	return applied("it was already closed"), nil
}

// cancelEarly remembers a cancel, or with no request a finish, for work that has yet to come. Its app may be nil.
func (x *Intake) cancelEarly(a *ledger.App, appName, request, source string) error {
	if x.l.CancelledEarly(recent.KeyOf(appName, request), source) {
		return nil
	}
	// Those for unknown apps have no user, so each topic's count as those of one, under a name that no user can have.
	payer := "\x00" + source
	if a != nil {
		payer = a.User.Name
	}
	if err := x.afford(x.l.FindUser(payer), schemas.Budgets{EarlyCancels: 1}); err != nil {
		return fmt.Errorf("nothing by that name is open, and the event cannot be kept for later: %w", err)
	}
	x.l.CancelEarly(appName, request, payer, source)
	x.dependencies.CancelledEarly(appName, request)
	return nil
}

// Configure replaces the configuration. Its answer is a configured, unless it is refused.
func (x *Intake) Configure(e *schemas.Configure) error {
	if err := x.l.Names.CheckNew(x.l.Names.UnknownIn(e.Config)); err != nil {
		return x.answerOrRefuse(schemas.Answer{Event: e.Type(), Meta: e.Meta}, verdict{}, fmt.Errorf("config: %w", err))
	}
	x.l.Configure(e.Config, e.Meta)
	return nil
}
