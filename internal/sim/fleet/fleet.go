// Package fleet plays allot's users in real time: the workers on a cluster's
// nodes, and the programs that submit jobs. Both know only
// the topics, so allot may restart or fail over under them.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/schemas"
)

// Speedup is how many times faster than real time a workload is played.
type Speedup float64

// Real is how long a length of the workload's time takes.
func (s Speedup) Real(d schemas.Duration) time.Duration {
	return time.Duration(float64(d) * float64(time.Millisecond) / float64(s))
}

func (s Speedup) check() error {
	if s > 0 {
		return nil
	}
	return fmt.Errorf("the speed-up must be above 0, not %v", s)
}

// role reacts to decisions and to the passing of time, which it counts from its
// start. It does no I/O, and returns the events to send.
type role interface {
	take(now time.Duration, decision schemas.Decision) (schemas.Event, error)
	// advance does what is due, and says when it next has something to do.
	advance(now time.Duration) (events []schemas.Event, next time.Duration)
	finished() bool
}

// idleWait is how long a role sleeps that only a decision can give work.
const idleWait = time.Hour

// play joins a role to the broker until it has finished or ctx ends. It listens
// from before the role's first event, so it misses no answer.
func play(ctx context.Context, options consumers.Options, topic schemas.Topic, r role) error {
	consumer, err := consumers.Dial(ctx, options, consumers.Subscription{Topics: []schemas.Topic{topic}, FromEnd: true})
	if err != nil {
		return err
	}
	defer consumer.Close()
	producer, err := producers.Dial(ctx, options)
	if err != nil {
		return err
	}
	defer producer.Close()

	group, ctx := errgroup.WithContext(ctx)
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	polls := make(chan []consumers.Record)
	group.Go(func() error { return listen(listening, consumer, polls) })
	group.Go(func() error {
		defer stopListening()
		return act(ctx, r, polls, producer)
	})
	return group.Wait()
}

// listen reads ahead by one poll, so that reading overlaps with writing.
func listen(ctx context.Context, consumer *consumers.Consumer, polls chan<- []consumers.Record) error {
	for {
		records, err := consumer.Poll(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case polls <- records:
		case <-ctx.Done():
			return nil
		}
	}
}

// act sends all that fell due during the last write in the next one, so batches grow with the load.
func act(ctx context.Context, r role, polls <-chan []consumers.Record, producer *producers.Producer) error {
	start, timer := time.Now(), time.NewTimer(0)
	defer timer.Stop()
	for !r.finished() {
		var records []consumers.Record
		select {
		case records = <-polls:
		case <-timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		answers, err := answer(r, time.Since(start), records)
		if err != nil {
			return err
		}
		due, next := r.advance(time.Since(start))
		timer.Reset(next - time.Since(start))
		if err := producer.Send(ctx, append(answers, due...)...); err != nil {
			return err
		}
	}
	return nil
}

func answer(r role, now time.Duration, records []consumers.Record) (events []schemas.Event, _ error) {
	for i := range records {
		record := &records[i]
		if record.Err != nil {
			return nil, fmt.Errorf("%s/%d@%d: %w", record.Topic, record.Partition, record.Offset, record.Err)
		}
		event, err := r.take(now, record.Decision)
		if err != nil {
			return nil, err
		}
		if event != nil {
			events = append(events, event)
		}
	}
	return events, nil
}

// Run runs the workers for as long as the submitters: until the last job has finished, or ctx ends.
func Run(ctx context.Context, options consumers.Options, workers Workers, submitters Submitters) (tally Tally, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	working, dismiss := context.WithCancelCause(ctx)
	defer dismiss(nil)
	group.Go(func() error {
		if err := workers.Run(working, options); !errors.Is(context.Cause(working), errDismissed) {
			return err
		}
		return nil
	})
	group.Go(func() (err error) {
		defer dismiss(errDismissed)
		tally, err = submitters.Run(ctx, options)
		return err
	})
	err := group.Wait()
	return tally, err
}

var errDismissed = errors.New("the submitters have stopped")
