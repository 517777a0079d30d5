package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// writer sends forwards to one topic of a cell. The cell drops an event that comes after a later one, so a writer skips none.
// All go to the first partition, where a repeat meets its first copy however many partitions the topic comes to have.
type writer struct {
	topic    schemas.Topic
	troubles *troubles
	// retries has this topic's outages, apart from those of the cell's other topics.
	retries *retry.Monitor
	wake    chan struct{}
	// topicID is the identity of the topic that run writes to, once that is known.
	topicID string

	mu      sync.Mutex
	waiting []*routing.Forward
}

func newWriter(topic schemas.Topic, troubles *troubles) *writer {
	return &writer{topic: topic, troubles: troubles, retries: retry.NewMonitor(troubles.logger), wake: make(chan struct{}, 1)}
}

// queue is safe for concurrent use.
func (w *writer) queue(forward *routing.Forward) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if forward.Admin { // a lease replaces those before it
		w.waiting = nil
	}
	w.waiting = append(w.waiting, forward)
	if len(w.waiting) == 1 {
		nudge(w.wake)
	}
}

func (w *writer) take() []*routing.Forward {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.waiting
	w.waiting = nil
	return taken
}

// run writes until ctx ends, or until the topic has been made anew and so has lost what was written.
func (w *writer) run(ctx context.Context, link connect.Link) error {
	link.Retries = w.retries
	producer := producers.New(link)
	producer.Pin(w.topic, 1)
	producer.Oversized = func(schemas.Topic, string, error) bool { return false }
	ticker := time.NewTicker(surveyInterval)
	defer ticker.Stop()
	var unsent []*routing.Forward
	for doubt := true; ctx.Err() == nil; {
		var err error
		if doubt {
			err = w.retries.Do(ctx, func() error { return w.checkTopic(ctx, link) })
		}
		if err == nil {
			unsent, err = w.write(ctx, producer, append(unsent, w.take()...))
		}
		if errors.Is(err, consumers.ErrMadeAnew) {
			return fmt.Errorf("%s: %w", link.Name(w.topic), err)
		}
		if ctx.Err() != nil {
			break
		}
		w.troubles.note("write to "+link.Name(w.topic), err)
		doubt = err != nil
		if doubt {
			retry.Pause(ctx, retryPause)
			continue
		}
		select {
		case <-w.wake:
		case <-ticker.C:
			doubt = true
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// checkTopic makes one attempt to see that the topic is still the same one.
func (w *writer) checkTopic(ctx context.Context, link connect.Link) error {
	info, err := link.Log.Describe(ctx, link.Name(w.topic))
	if err != nil {
		return err
	}
	if replica.Differ(w.topicID, info.ID) {
		return consumers.ErrMadeAnew
	}
	w.topicID = cmp.Or(w.topicID, info.ID)
	return nil
}

// write returns the forwards that may not have landed.
func (w *writer) write(ctx context.Context, producer *producers.Producer, forwards []*routing.Forward) ([]*routing.Forward, error) {
	var batch producers.Batch
	key := replica.ForwardKey(w.topicID)
	for len(forwards) > 0 {
		for batch.Len() < len(forwards) && batch.Size() < replica.MaxWriteBytes {
			if err := batch.AddKeyed(w.topic, key, forwards[batch.Len()].Value); err != nil {
				return forwards, err
			}
		}
		count := batch.Len()
		if err := producer.Write(ctx, &batch); err != nil {
			return forwards, err
		}
		forwards = forwards[count:]
	}
	return nil, nil
}
