// Package replica has what the scheduler's engine and the router have in common, as processes that keep their state in
// a journal: the election and its terms, the stages that commit and then publish, snapshots, trimming, and the account
// of how far each input has been read. It knows the state itself only as a State.
package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// Each time that a process is fenced it waits longer to stand again, so that two do not fence each other for ever.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// A process that has not been fenced for this long starts again from firstBackoff.
	backoffReset = time.Minute
)

const (
	// FollowWait is how long one read waits for a record.
	FollowWait   = 250 * time.Millisecond
	drainTimeout = 15 * time.Second
)

// ErrNotDrained is a stop during which the broker did not take what was under way.
var ErrNotDrained = errors.New("stopped before the broker took the last rounds; the next start completes them")

var errDeposed = errors.New("the election has ended this process's term")

// RandomID gives an id that has never claimed a journal.
func RandomID() (id journal.WriterID) {
	rand.Read(id[:])
	return id
}

// Run calls standAndLead, which builds its state from the journal, and calls it again whenever the process has had to step down.
func Run(ctx context.Context, link connect.Link, logger *slog.Logger, standAndLead func() error) error {
	for backoff := firstBackoff; ; {
		began := time.Now()
		err := standAndLead()
		fenced := errors.Is(err, journal.ErrFenced) && link.Elector != nil
		steppedDown := fenced || errors.Is(err, errDeposed) || errors.Is(err, journal.ErrOvertaken)
		switch {
		case ctx.Err() != nil && (steppedDown || errors.Is(err, ctx.Err())):
			return nil
		case !steppedDown:
			return err
		}
		logger.Warn("rebuilding from the journal, to stand by", "cause", err)
		if time.Since(began) > backoffReset {
			backoff = firstBackoff
		}
		if fenced {
			retry.Pause(ctx, backoff)
			backoff = min(2*backoff, maxBackoff)
		}
	}
}

// Candidate is a process that has read the journal, and could lead.
type Candidate struct {
	Link            connect.Link
	Logger          *slog.Logger
	ElectionTimeout time.Duration
	Journal         *journal.Reader
	// StandBy answers readers until its ctx ends. The journal is followed meanwhile, on another goroutine.
	StandBy func(context.Context)
	// Lead claims the journal, and leads. untilStop ends at a stop, and untilDrained lasts beyond it, so that the stages can drain.
	Lead func(untilDrained, untilStop context.Context) error
}

// Stand stands by until the process is elected, and then leads for one term. With no Elector it leads at once. The process
// is in the election only while it could lead, so a leader that is fenced while the election still names it makes way for another.
func (c Candidate) Stand(ctx context.Context) error {
	if c.Link.Elector == nil {
		return c.serve(ctx, broker.Term{})
	}
	campaign, err := c.Link.Elector.Campaign(broker.Election{Name: c.Link.Name(schemas.TopicJournal), Timeout: c.ElectionTimeout})
	if err != nil {
		return err
	}
	defer func() {
		if err := campaign.Close(); err != nil {
			c.Logger.Warn("could not leave the election, so a standby must wait for its timeout", "error", err)
		}
	}()
	term, err := c.awaitTerm(ctx, campaign)
	if err != nil {
		return err
	}
	return c.serve(ctx, term)
}

func (c Candidate) awaitTerm(ctx context.Context, campaign broker.Campaign) (term broker.Term, err error) {
	group, standing := errgroup.WithContext(ctx)
	standing, elected := context.WithCancel(standing)
	defer elected()
	c.Logger.Info("standing by until elected")
	group.Go(func() (err error) {
		term, err = campaign.AwaitTerm(standing)
		if err == nil {
			elected()
		}
		return err
	})
	group.Go(func() error {
		for standing.Err() == nil {
			if err := c.Journal.Follow(standing, FollowWait); err != nil && !errors.Is(err, standing.Err()) {
				return fmt.Errorf("following %s: %w", c.Link.Name(schemas.TopicJournal), err)
			}
		}
		return nil
	})
	c.StandBy(standing)
	err = group.Wait()
	return term, err
}

// serve leads until stop or the term ends.
func (c Candidate) serve(stop context.Context, term broker.Term) error {
	untilDrained, release := context.WithCancelCause(context.WithoutCancel(stop))
	defer release(nil)
	untilStop, cancel := context.WithCancel(untilDrained)
	defer cancel()
	go func() {
		var timeout <-chan time.Time
		for stopped := stop.Done(); untilDrained.Err() == nil; {
			select {
			case <-stopped:
				cancel()
				stopped, timeout = nil, time.After(drainTimeout)
			case <-timeout:
				release(ErrNotDrained)
			case <-term.Ended:
				release(errDeposed)
			case <-untilDrained.Done():
			}
		}
	}()
	err := c.Lead(untilDrained, untilStop)
	if err != nil && untilDrained.Err() != nil {
		return context.Cause(untilDrained)
	}
	if stop.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
