package consumers

import (
	"context"
	"errors"

	"example.com/allot/schemas"
)

var (
	// ErrAmbiguous means that two requests with different content came under the awaited names. One
	// was accepted and the other rejected, and the names alone do not say which was the caller's.
	ErrAmbiguous = errors.New("another request came under the same names at the same time, and only one was accepted; Submit can tell them apart")
	// ErrResultGone means that a duplicate's first request has ended, and the results topic no longer says how.
	ErrResultGone = errors.New("the request has ended, and the results topic no longer holds its result")
)

// rivalWindow is how long after an accept the caller's own request may still be unanswered. It outlasts a failover.
const rivalWindow = schemas.Minute

// AwaitDone reads results until nothing of the request waits or runs, and passes each of its containers that
// ends meanwhile to ended, which may be nil. For a duplicate it gives the result of the request that it
// repeats. That may have been done long ago, so it first reads all that the topic holds.
func (s *Submission) AwaitDone(ctx context.Context, ended func(*schemas.End)) (*schemas.Done, error) {
	done, _, err := s.awaitDone(ctx, ended)
	return done, err
}

// AwaitProgress returns the first progress of a request that has asked for it. It returns the Done if that comes first,
// and nil for a duplicate.
func (s *Submission) AwaitProgress(ctx context.Context) (schemas.Decision, error) {
	if s.Duplicate {
		return nil, nil
	}
	for record, err := range s.results.Records(ctx) {
		if err != nil {
			return nil, err
		}
		switch d := record.Decision.(type) {
		case *schemas.Progress:
			if s.owns(d, d.Request) {
				return d, nil
			}
		case *schemas.Done:
			if s.owns(d, d.Request) {
				return d, nil
			}
		}
	}
	return nil, ctx.Err()
}

// AwaitAccept reads results until allot answers any request with these names, of any source that the topic has. A reject is a RejectError.
// It is for a request that was sent some other way. For one of your own, Submit knows which answer is yours.
func (c *Consumer) AwaitAccept(ctx context.Context, app, request string) (*schemas.Accept, error) {
	for record, err := range c.Records(ctx) {
		if err != nil {
			return nil, err
		}
		switch d := record.Decision.(type) {
		case *schemas.Accept:
			if d.App == app && d.Request == request {
				return d, nil
			}
		case *schemas.Reject:
			if d.App == app && d.Request == request {
				return nil, RejectError{d}
			}
		}
	}
	return nil, ctx.Err()
}

// AwaitDone is Submission.AwaitDone for what AwaitAccept returned. If a conflict follows closely
// on the accept, the result may be of someone else's request, and it comes with ErrAmbiguous.
func (c *Consumer) AwaitDone(ctx context.Context, accept *schemas.Accept, ended func(*schemas.End)) (*schemas.Done, error) {
	done, contested, err := (&Submission{Accept: accept, results: c}).awaitDone(ctx, ended)
	if err == nil && contested {
		err = ErrAmbiguous
	}
	return done, err
}

// awaitDone goes by the order of an app's results, in which names are used again only after
// their done. Meta would not do, since a duplicate's differs from that of the request that it repeats.
func (s *Submission) awaitDone(ctx context.Context, ended func(*schemas.End)) (_ *schemas.Done, contested bool, _ error) {
	c, accept := s.results, s.Accept
	if accept.Duplicate {
		if done, err := c.doneBefore(ctx, accept); done != nil || err != nil {
			return done, false, err
		}
	}
	for record, err := range c.Records(ctx) {
		if err != nil {
			return nil, false, err
		}
		if record.Decision == nil || record.Decision.Head().Seq < accept.Seq {
			continue
		}
		switch d := record.Decision.(type) {
		case *schemas.Accept:
			if s.owns(d, d.Request) && !d.Duplicate && d.Seq > accept.Seq {
				return nil, false, ErrResultGone
			}
		case *schemas.Reject:
			if s.owns(d, d.Request) && d.Reason == schemas.RejectConflict && d.Time <= accept.Time.Add(rivalWindow) {
				contested = true
			}
		case *schemas.Progress:
			s.tell(d)
		case *schemas.End:
			if s.owns(d, d.Request) && ended != nil {
				ended(d)
			}
		case *schemas.Done:
			if s.owns(d, d.Request) {
				return d, contested, nil
			}
		}
	}
	return nil, false, ctx.Err()
}

// owns reports whether a decision, which names a request, is about this one and not one of another source.
func (s *Submission) owns(decision schemas.Decision, request string) bool {
	return schemas.AppOf(decision) == schemas.AppOf(s.Accept) && request == s.Request
}

func (s *Submission) tell(progress *schemas.Progress) {
	if s.owns(progress, progress.Request) && s.Progressed != nil {
		s.Progressed(progress)
	}
}

// doneBefore returns the Done of the request that duplicate repeats, if that came first.
func (c *Consumer) doneBefore(ctx context.Context, duplicate *schemas.Accept) (*schemas.Done, error) {
	history, err := New(ctx, c.link, Subscription{Topics: []schemas.Topic{schemas.TopicResults}, Key: duplicate.App, Source: c.source})
	if err != nil {
		return nil, err
	}
	defer history.Assign(nil)
	// The same names may have been used before, for a request that allot has since forgotten.
	var accepted uint64
	done := &schemas.Done{}
	for record, err := range history.Backlog(ctx) {
		if err != nil {
			return nil, err
		}
		if schemas.AppOf(record.Decision) != schemas.AppOf(duplicate) {
			continue
		}
		switch d := record.Decision.(type) {
		case *schemas.Accept:
			if d.Request == duplicate.Request && d.Seq < duplicate.Seq && !d.Duplicate {
				accepted = max(accepted, d.Seq)
			}
		case *schemas.Done:
			if d.Request == duplicate.Request && d.Seq < duplicate.Seq && d.Seq > done.Seq {
				done = d
			}
		}
	}
	if done.Seq <= accepted {
		return nil, nil
	}
	return done, nil
}
