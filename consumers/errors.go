package consumers

import (
	"errors"

	client "example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// Errors from reading that mean records are missing.
var (
	// ErrDeleted is a position whose records were deleted, as by retention, before they were read.
	ErrDeleted = client.ErrDeleted
	// ErrPastEnd is a position that its partition does not have: the topic was cut short or made anew.
	ErrPastEnd = client.ErrPastEnd
	// ErrMadeAnew is a position in an earlier topic of the same name. It is also an ErrPastEnd.
	ErrMadeAnew = client.ErrMadeAnew
)

// Errors from the calls that wait.
var (
	// ErrNoAnswer means that the context ended after the broker had the event. allot still acts on it when it reads it.
	ErrNoAnswer = client.ErrNoAnswer
	// ErrAmbiguous means that two requests with different content came under the awaited names. One
	// was accepted and the other rejected, and the names alone do not say which was the caller's.
	ErrAmbiguous = client.ErrAmbiguous
	// ErrResultGone means that a duplicate's first request has ended, and the results topic no longer says how.
	ErrResultGone = client.ErrResultGone
)

// ReadError says which partition cannot be read any further.
type ReadError struct {
	Topic schemas.Topic
	// Where is the partition's name on the broker.
	Where string
	Err   error
}

func (e *ReadError) Error() string { return (*client.ReadError)(e).Error() }
func (e *ReadError) Unwrap() error { return e.Err }

// RejectError is the answer to a request that will not run.
type RejectError struct{ *schemas.Reject }

func (e RejectError) Error() string { return client.RejectError(e).Error() }

// RefusedError is the answer to an order or a configuration that changed nothing.
type RefusedError struct{ *schemas.Answer }

func (e RefusedError) Error() string { return client.RefusedError(e).Error() }

// publicError gives an error the type by which a caller of this package knows it.
func publicError(err error) error {
	if rejected, is := errors.AsType[client.RejectError](err); is {
		return RejectError(rejected)
	}
	if refused, is := errors.AsType[client.RefusedError](err); is {
		return RefusedError(refused)
	}
	if unreadable, is := errors.AsType[*client.ReadError](err); is {
		return (*ReadError)(unreadable)
	}
	return err
}
