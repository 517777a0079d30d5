package consumers

import (
	"context"

	client "example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// Sender writes events. A *producers.Producer is one.
type Sender interface {
	Send(ctx context.Context, events ...schemas.Event) error
}

// Submission is a request that allot has accepted.
type Submission struct {
	*schemas.Accept
	client *client.Submission
}

// Submit sends a request, and waits for the answer to this very sending, whoever else uses the
// same names. A reject is a RejectError. The Consumer must read the app's results, as ForApp's does.
//
// Like all the calls that wait, it passes over other records. To follow several requests
// at once, give each a Meta of its own, and look for that among the Records.
func (c *Consumer) Submit(ctx context.Context, sender Sender, request *schemas.Request) (*Submission, error) {
	submission, err := c.client.Submit(ctx, sender, request)
	if err != nil {
		return nil, publicError(err)
	}
	return &Submission{Accept: submission.Accept, client: submission}, nil
}

// AwaitDone reads results until nothing of the request waits or runs, and passes each of its containers that
// ends meanwhile to ended, which may be nil. For a duplicate it gives the result of the request that it
// repeats. That may have been done long ago, so it first reads all that the topic holds.
func (s *Submission) AwaitDone(ctx context.Context, ended func(*schemas.End)) (*schemas.Done, error) {
	done, err := s.client.AwaitDone(ctx, ended)
	return done, publicError(err)
}

// Order sends a cancel, an update, a finish, a drain or a resume, and waits for its answer. One that is
// refused is a RefusedError. The Consumer must read the results of the order's app or node.
func (c *Consumer) Order(ctx context.Context, sender Sender, order schemas.Event) (*schemas.Answer, error) {
	answer, err := c.client.Order(ctx, sender, order)
	return answer, publicError(err)
}

// Configure sends a configuration, and waits until it is in force. One that is
// refused is a RefusedError. The Consumer must read the results topic, with no Key.
func (c *Consumer) Configure(ctx context.Context, sender Sender, config *schemas.Config) error {
	return publicError(c.client.Configure(ctx, sender, config))
}

// AwaitAccept reads results until allot answers any request with these names, of any source that the topic has. A reject is a RejectError.
// It is for a request that was sent some other way. For one of your own, Submit knows which answer is yours.
func (c *Consumer) AwaitAccept(ctx context.Context, app, request string) (*schemas.Accept, error) {
	accept, err := c.client.AwaitAccept(ctx, app, request)
	return accept, publicError(err)
}

// AwaitDone is Submission.AwaitDone for what AwaitAccept returned. If a conflict follows closely
// on the accept, the result may be of someone else's request, and it comes with ErrAmbiguous.
func (c *Consumer) AwaitDone(ctx context.Context, accept *schemas.Accept, ended func(*schemas.End)) (*schemas.Done, error) {
	done, err := c.client.AwaitDone(ctx, accept, ended)
	return done, publicError(err)
}
