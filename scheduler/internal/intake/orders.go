package intake

import (
	"cmp"
	"fmt"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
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

// RefuseInvalid answers an order that is invalid. Here and below, from is the source on whose topic it came, if any.
func (x *Intake) RefuseInvalid(e *schemas.EventError, from string) {
	scope := names.Find(x.l, schemas.AppName{Source: cmp.Or(from, e.Source), Name: e.App})
	to := answerTo(e.Order, scope, e.ID, e.Meta)
	to.Node = e.Node
	x.answer(to, refused(e.Error()))
}

// Cancel withdraws a request, or keeps the cancel for one that has yet to come.
func (x *Intake) Cancel(e *schemas.Cancel, from string) error {
	var v verdict
	scope, err := x.scopeOfOrder(from, e.Source, e.App, e.Route)
	if err == nil {
		v, err = x.cancel(scope, e, from)
	}
	return x.answerOrRefuse(answerTo(e.Type(), scope, e.ID, e.Meta), v, err)
}

func (x *Intake) cancel(scope names.Scope, e *schemas.Cancel, from string) (verdict, error) {
	key := scope.Key(e.ID)
	r := scope.Request(key, e.ID)
	if r != nil {
		x.claim(scope, e.ID)
	}
	_, _, ended := scope.Ended(key)
	if r == nil && ended {
		return applied("it had already ended"), nil
	}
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
	err := x.cancelEarly(scope, e.ID, from)
	return kept("no request has that name, so nothing was stopped; one that comes later will be rejected"), err
}

// Finish closes an app, or keeps the finish for one that has yet to come.
func (x *Intake) Finish(e *schemas.Finish, from string) error {
	var v verdict
	scope, err := x.scopeOfOrder(from, e.Source, e.App, e.Route)
	if err == nil {
		v, err = x.finish(scope, e, from)
	}
	return x.answerOrRefuse(answerTo(e.Type(), scope, "", e.Meta), v, err)
}

func (x *Intake) finish(scope names.Scope, e *schemas.Finish, from string) (verdict, error) {
	l, a := x.l, scope.App
	x.claim(scope, "")
	switch cancels := e.Status != "" && e.Status != schemas.StatusSucceeded; {
	case a == nil && scope.HasFinished(""):
		return applied("it had already ended"), nil
	case a == nil:
		err := x.finishEarly(scope, e, from)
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

// cancelEarly remembers a cancel, or with no id a finish, for work that has yet to come.
func (x *Intake) cancelEarly(scope names.Scope, id, from string) error {
	if scope.CancelledEarly(id) {
		return nil
	}
	// An operator may have misspelt the source, and must not be told that the work can no longer run.
	if _, configured := x.l.Config.Sources[scope.Source]; !configured && scope.Source != from && scope.App == nil {
		return fmt.Errorf("source: the configuration has no source %q, and nothing by that name is open", scope.Source)
	}
	if err := x.afford(x.payerOfEarly(scope, from), schemas.Budgets{EarlyCancels: 1}); err != nil {
		return fmt.Errorf("nothing by that name is open, and the event cannot be kept for later: %w", err)
	}
	x.keepEarly(scope, id, from)
	return nil
}

func (x *Intake) payerOfEarly(scope names.Scope, from string) payer {
	if scope.App != nil && scope.Source == "" {
		return payerOf(scope.App)
	}
	// Those for unknown apps have no user, so the main topic pays for them as a source would.
	return x.findPayer(from, ledger.PayerName(""))
}

func (x *Intake) keepEarly(scope names.Scope, id, from string) {
	x.l.CancelEarly(scope.Name, id, x.payerOfEarly(scope, from).name, scope.CancelScope())
	x.dependencies.CancelledEarly(scope.Key(id))
}

// Configure replaces the configuration. Its answer is a configured, unless it is refused.
func (x *Intake) Configure(e *schemas.Configure) error {
	if err := x.l.Names.CheckNew(x.l.Names.UnknownIn(e.Config)); err != nil {
		return x.answerOrRefuse(schemas.Answer{Event: e.Type(), Meta: e.Meta}, verdict{}, fmt.Errorf("config: %w", err))
	}
	x.l.Configure(e.Config, e.Meta)
	x.findHeirs()
	return nil
}
