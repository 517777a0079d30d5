package consumers_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"testing"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// answering is a Sender that publishes what allot might make of an event with some meta.
type answering struct {
	fixture
	decisions func(schemas.Meta) []schemas.Decision
}

func (a answering) Send(_ context.Context, events ...schemas.Event) error {
	a.decide(a.decisions(schemas.MetaOf(events[0]))...)
	return nil
}

func TestSubmitTakesOnlyItsOwnAnswer(t *testing.T) {
	for name, own := range map[string]schemas.Meta{"no meta": nil, "a shared value": {schemas.MetaCorrelation: "nightly"}} {
		f := newFixture(t)
		allot := answering{f, func(meta schemas.Meta) []schemas.Decision {
			return []schemas.Decision{
				&schemas.Accept{App: "a", Request: "r", Meta: own}, &schemas.Done{App: "a", Request: "r", Succeeded: 1, Meta: own},
				&schemas.Reject{App: "a", Request: "r", Reason: schemas.RejectConflict, Meta: meta},
			}
		}}
		request := &schemas.Request{App: "a", ID: "r", Meta: maps.Clone(own)}
		_, err := f.open(consumers.ForApp("a")).Submit(t.Context(), allot, request)
		rejected, ok := errors.AsType[consumers.RejectError](err)
		if !ok || len(rejected.Meta) != len(own)+1 || !maps.Equal(request.Meta, own) {
			t.Errorf("%s: got %v, and the caller's request now has %v", name, err, request.Meta)
		}
	}
}

func TestARivalsConflictFailsOnlyAWaitByName(t *testing.T) {
	f := newFixture(t)
	byName := f.open(consumers.ForApp("a"))
	allot := answering{f, func(meta schemas.Meta) []schemas.Decision {
		return []schemas.Decision{
			&schemas.Accept{App: "a", Request: "r", Meta: meta}, &schemas.Reject{App: "a", Request: "r", Reason: schemas.RejectConflict},
			&schemas.Done{App: "a", Request: "r", Succeeded: 1, Meta: meta},
		}
	}}
	submission, err := f.open(consumers.ForApp("a")).Submit(t.Context(), allot, &schemas.Request{App: "a", ID: "r"})
	must.OK(f, err)
	if done, err := submission.AwaitDone(t.Context(), nil); err != nil || done.Succeeded != 1 {
		t.Errorf("the request that was accepted got %+v, %v", done, err)
	}
	accept, err := byName.AwaitAccept(t.Context(), "a", "r")
	must.OK(f, err)
	if _, err := byName.AwaitDone(t.Context(), accept, nil); !errors.Is(err, consumers.ErrAmbiguous) {
		t.Errorf("the wait by name got %v", err)
	}
}

func TestADuplicateWhoseResultIsGoneDoesNotTakeALaterOne(t *testing.T) {
	f := newFixture(t)
	allot := answering{f, func(meta schemas.Meta) []schemas.Decision {
		return []schemas.Decision{
			&schemas.Accept{App: "a", Request: "r", Duplicate: true, Meta: meta},
			&schemas.Accept{App: "a", Request: "r"}, &schemas.Done{App: "a", Request: "r", Succeeded: 1},
		}
	}}
	submission, err := f.open(consumers.ForApp("a")).Submit(t.Context(), allot, &schemas.Request{App: "a", ID: "r"})
	must.OK(f, err)
	if done, err := submission.AwaitDone(t.Context(), nil); !errors.Is(err, consumers.ErrResultGone) {
		t.Errorf("got %+v, %v", done, err)
	}
}

func TestAnOrderTakesOnlyItsOwnAnswer(t *testing.T) {
	f := newFixture(t)
	allot := answering{f, func(meta schemas.Meta) []schemas.Decision {
		return []schemas.Decision{
			&schemas.Answer{Event: "finish", App: "a", Result: schemas.AnswerApplied},
			&schemas.Answer{Event: "finish", App: "a", Result: schemas.AnswerRefused, Meta: meta},
		}
	}}
	results := f.open(consumers.ForApp("a"))
	if _, err := results.Order(t.Context(), allot, &schemas.Finish{App: "a"}); !errors.As(err, new(consumers.RefusedError)) {
		t.Errorf("got %v", err)
	}
	full := schemas.Meta{"note": strings.Repeat("x", schemas.MaxStringsBytes-20)}
	if _, err := results.Order(t.Context(), nil, &schemas.Finish{App: "a", Meta: full}); err == nil || !strings.Contains(err.Error(), "nothing was sent") {
		t.Errorf("with no room in meta, got %v", err)
	}
}
