package consumers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"

	"example.com/allot/schemas"
)

// ErrNoAnswer means that the context ended after the broker had the event. allot still acts on it when it reads it.
var ErrNoAnswer = errors.New("no answer from allot")

// Sender writes events. A *producers.Producer is one.
type Sender interface {
	Send(ctx context.Context, events ...schemas.Event) error
}

// RejectError is the answer to a request that will not run.
type RejectError struct{ *schemas.Reject }

func (e RejectError) Error() string {
	return fmt.Sprintf("%s/%s was rejected (%s): %s", e.App, e.Request, e.Reason, e.Message)
}

// RefusedError is the answer to an order or a configuration that changed nothing.
type RefusedError struct{ *schemas.Answer }

func (e RefusedError) Error() string {
	return fmt.Sprintf("allot refused the %s: %s", e.Event, e.Message)
}

// Submission is a request that allot has accepted.
type Submission struct {
	*schemas.Accept
	// Progressed, unless it is nil, is given the request's progress while AwaitDone waits.
	Progressed func(*schemas.Progress)
	results    *Consumer
}

// Submit sends a request, and waits for the answer to this very sending, whoever else uses the
// same names. A reject is a RejectError. The Consumer must read the app's results, as ForApp's does.
//
// Like all the calls that wait, it passes over other records. To follow several requests
// at once, give each a Meta of its own, and look for that among the Records.
func (c *Consumer) Submit(ctx context.Context, sender Sender, request *schemas.Request) (*Submission, error) {
	answer, err := c.ask(ctx, sender, request)
	if err != nil {
		return nil, err
	}
	accept, ok := answer.(*schemas.Accept)
	if !ok {
		return nil, fmt.Errorf("allot answered a request with %q", answer.Type())
	}
	return &Submission{Accept: accept, results: c}, nil
}

// Order sends a cancel, an update, a finish, a drain, a resume or an evacuate, and waits for its answer. One that is
// refused is a RefusedError. The Consumer must read the results of the order's app, node or cell.
func (c *Consumer) Order(ctx context.Context, sender Sender, order schemas.Event) (*schemas.Answer, error) {
	switch order.(type) {
	case *schemas.Cancel, *schemas.Update, *schemas.Finish, *schemas.Drain, *schemas.Resume, *schemas.Evacuate:
	default:
		return nil, fmt.Errorf("a %s is no cancel, update, finish, drain, resume or evacuate", order.Type())
	}
	decision, err := c.ask(ctx, sender, order)
	if err != nil {
		return nil, err
	}
	answer, ok := decision.(*schemas.Answer)
	if !ok {
		return nil, fmt.Errorf("allot answered a %s with %q", order.Type(), decision.Type())
	}
	return answer, nil
}

// Configure sends a configuration, and waits until it is in force. One that is
// refused is a RefusedError. The Consumer must read the results topic, with no Key.
func (c *Consumer) Configure(ctx context.Context, sender Sender, config *schemas.Config) error {
	_, err := c.ask(ctx, sender, &schemas.Configure{Config: config})
	return err
}

// ask sends a copy of event with a random value in its meta, and returns the answer that has this value.
func (c *Consumer) ask(ctx context.Context, sender Sender, event schemas.Event) (schemas.Decision, error) {
	// A value of the caller's own may be shared with other events, so it is kept, but not relied on.
	key, value := schemas.MetaCorrelation, rand.Text()
	for hasKey(schemas.MetaOf(event), key) {
		key += "_"
	}
	event = shallowCopy(event)
	if !schemas.AddMeta(event, key, value) {
		return nil, fmt.Errorf("nothing was sent: meta is invalid, or its %d KiB have no room for %s", schemas.MaxStringsBytes>>10, key)
	}
	if err := sender.Send(ctx, event); err != nil {
		return nil, fmt.Errorf("the broker did not confirm the %s event: %w", event.Type(), err)
	}
	for record, err := range c.Records(ctx) {
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
		meta, refusal := readAnswer(record.Decision)
		if meta[key] == value {
			return record.Decision, refusal
		}
	}
	return nil, fmt.Errorf("%w: %w", ErrNoAnswer, ctx.Err())
}

// readAnswer returns the meta of a decision that answers an event, and an error if the answer is no.
func readAnswer(decision schemas.Decision) (schemas.Meta, error) {
	switch d := decision.(type) {
	case *schemas.Accept:
		return d.Meta, nil
	case *schemas.Reject:
		return d.Meta, RejectError{d}
	case *schemas.Configured:
		return d.Meta, nil
	case *schemas.Answer:
		if d.Result == schemas.AnswerRefused {
			return d.Meta, RefusedError{d}
		}
		return d.Meta, nil
	}
	return nil, nil
}

func hasKey(meta schemas.Meta, key string) bool {
	_, found := meta[key]
	return found
}

func shallowCopy(event schemas.Event) schemas.Event {
	original := reflect.ValueOf(event).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	return copied.Interface().(schemas.Event)
}
