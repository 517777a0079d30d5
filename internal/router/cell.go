package router

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// retryPause is the time between two attempts at a cell that fails.
const retryPause = time.Second

// cell is one connection to a cell, with the feed that reads it and a writer for each of its topics.
// It is given up when its settings change, or when what it has written may be gone.
type cell struct {
	cells.Cell
	options  Options
	inspect  inspector
	troubles *troubles
	stop     context.CancelFunc
	// occupied is as of when the connection was begun.
	occupied []lastSeen
	// retries is set once the cell has been dialled.
	retries atomic.Pointer[retry.Monitor]

	mu      sync.Mutex
	writers map[schemas.Topic]*writer
	// unstarted are the writers that have no goroutine yet, and added says that there are some.
	unstarted []*writer
	added     chan struct{}
}

func newCell(o Options, inspect inspector, settings cells.Cell) *cell {
	return &cell{
		Cell: settings, options: o, inspect: inspect, troubles: newTroubles(o.Logger.With("cell", settings.Name)),
		writers: map[schemas.Topic]*writer{}, added: make(chan struct{}, 1),
	}
}

// storedTopic is the journal's name for a cell's topic. No topic has a slash in its own.
func storedTopic(cell string, topic schemas.Topic) schemas.Topic {
	return schemas.Topic(cell) + "/" + topic
}

// splitStored undoes storedTopic. The cell of a front topic is empty.
func splitStored(stored schemas.Topic) (cell string, topic schemas.Topic) {
	cell, own, found := strings.Cut(string(stored), "/")
	if !found {
		return "", stored
	}
	return cell, schemas.Topic(own)
}

// isUnwantedRollup picks the rollups of users, and of apps without a source. They are most of a cell's, and the router has no use for them.
func isUnwantedRollup(topic schemas.Topic, key []byte) bool {
	return topic == schemas.TopicMetrics && (bytes.HasPrefix(key, []byte("user/")) || bytes.HasPrefix(key, []byte("app/")))
}

func (c *cell) trouble() error {
	if retries := c.retries.Load(); retries != nil && retries.Outage() != nil {
		return retries.Outage()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.writers {
		if outage := w.retries.Outage(); outage != nil {
			return outage
		}
	}
	return c.troubles.first()
}

// isCutOff reports whether apps or leases cannot get to the cell, or its results cannot get back. A source's topic fails alone.
func (c *cell) isCutOff() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, topic := range []schemas.Topic{schemas.TopicRequests, schemas.TopicAdmin} {
		w := c.writers[topic]
		if w != nil && (w.retries.Outage() != nil || c.troubles.has("write to "+topic.Name(c.TopicPrefix))) {
			return true
		}
	}
	return c.troubles.has("read " + schemas.TopicResults.Name(c.TopicPrefix))
}

// send queues a forward, and never waits. The queues hold no more than the core does, since it keeps each until it is answered.
func (c *cell) send(forward *routing.Forward) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writerOf(forward).queue(forward)
}

func (c *cell) writerOf(forward *routing.Forward) *writer {
	topic := schemas.TopicAdmin
	if !forward.Admin {
		topic = schemas.SourceTopic(forward.Source)
	}
	if c.writers[topic] == nil {
		c.writers[topic] = newWriter(topic, c.troubles)
		c.unstarted = append(c.unstarted, c.writers[topic])
		nudge(c.added)
	}
	return c.writers[topic]
}

// run reads the cell from marks on, and writes to it, until ctx ends or the connection is broken.
func (c *cell) run(ctx context.Context, marks map[schemas.Topic]replica.Bookmark, polls chan<- poll, places *places) {
	link, ok := c.dial(ctx, places)
	if !ok {
		return
	}
	defer link.Log.Close()
	defer places.leave(c)
	c.retries.Store(link.Retries)
	err := c.serve(ctx, link, marks, polls)
	if ctx.Err() != nil {
		return
	}
	c.troubles.logger.Warn("sending again all that the cell has not answered", "cause", err)
	select {
	case polls <- poll{from: c, broken: true}:
	case <-ctx.Done():
	}
}

func (c *cell) dial(ctx context.Context, places *places) (connect.Link, bool) {
	for ctx.Err() == nil {
		link, err := c.options.Dial(ctx, c.Cell)
		if err == nil {
			err = c.takePlace(ctx, link, places)
		}
		if ctx.Err() == nil {
			c.troubles.note("reach the cell", err)
		}
		if err == nil {
			return link, true
		}
		retry.Pause(ctx, retryPause)
	}
	return connect.Link{}, false
}

// takePlace waits until the cell has made its topics, and closes the link if it cannot be used.
func (c *cell) takePlace(ctx context.Context, link connect.Link, places *places) error {
	name := link.Name(schemas.TopicResults)
	info, err := link.Log.Describe(ctx, name)
	if errors.Is(err, broker.ErrNoTopic) {
		err = fmt.Errorf("%w (has `allot serve` run there, with the prefix %q?)", err, link.Prefix)
	}
	if err == nil {
		err = c.checkAddress(ctx, info.ID)
	}
	if err == nil {
		err = places.take(name, info.ID, c)
	}
	if err != nil {
		_ = link.Log.Close() // the first error says more
	}
	return err
}

func (c *cell) serve(ctx context.Context, link connect.Link, marks map[schemas.Topic]replica.Bookmark, polls chan<- poll) error {
	in := &feed{options: c.options, link: link, cell: c, troubles: c.troubles, polls: polls, marks: marks, wanted: replica.NewLatest[[]schemas.Topic]()}
	in.wanted.Put([]schemas.Topic{schemas.TopicMetrics, schemas.TopicResults, schemas.TopicRejects})
	in.output = c.newRelay(link, marks[schemas.TopicOutput])
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		in.output.Run(ctx)
		return nil
	})
	group.Go(func() error {
		in.run(ctx)
		return nil
	})
	for {
		select {
		case <-ctx.Done():
			return group.Wait()
		case <-c.added:
		}
		c.mu.Lock()
		for _, w := range c.unstarted {
			group.Go(func() error { return w.run(ctx, link) })
		}
		c.unstarted = nil
		c.mu.Unlock()
	}
}

// nudge signals on a channel that has room for one signal.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
