package nats

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

const (
	// fewStreams is how many streams a fetch asks for their state in any case, since that costs little.
	fewStreams = 16
	// A quiet stream is asked again after one to two times quietFor, since nothing announces that it was deleted.
	quietFor = 2 * time.Second
)

// watch listens for the next message that one stream stores.
type watch struct {
	subscription *natsgo.Subscription
	// connected ends with the connection, since what is stored while that is down is never announced.
	connected context.Context
	// atEnd is the empty batch that stands for the stream until a time. That is zero unless the stream was found at its end.
	atEnd broker.Batch
	until time.Time

	mu        sync.Mutex
	announced bool
	listener  chan<- *natsgo.Msg
}

func (w *watch) announce(message *natsgo.Msg) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.announced {
		w.announced = true
		w.listener <- message
	}
}

// resume passes the announcement to a new listener, and reports false if atEnd no longer stands for a read from offset.
func (w *watch) resume(offset int64, listener chan<- *natsgo.Msg) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.announced || w.atEnd.Next != offset || w.connected.Err() != nil || time.Now().After(w.until) {
		return false
	}
	w.listener = listener
	return true
}

func (w *watch) quiet() bool { return w != nil && !w.until.IsZero() }

func (w *watch) stop() {
	_ = w.subscription.Unsubscribe() // fails if it has had its one message
}

// quietStreams holds watches from one fetch to the next, by topic. A fetch takes out those that it uses.
type quietStreams struct {
	mu      sync.Mutex
	watches map[string]*watch
}

func (q *quietStreams) take(p broker.Position, listener chan<- *natsgo.Msg) *watch {
	q.mu.Lock()
	defer q.mu.Unlock()
	w := q.watches[p.Topic]
	delete(q.watches, p.Topic)
	if w != nil && !w.resume(p.Offset, listener) {
		w.stop()
		return nil
	}
	return w
}

// release keeps the watches of quiet streams that may trail, and stops the others.
func (q *quietStreams) release(from []broker.Position, watches []*watch, limits broker.FetchLimits) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, w := range watches {
		switch {
		case w.quiet() && mayTrail(from, i, limits) && q.watches[from[i].Topic] == nil:
			q.watches[from[i].Topic] = w
		case w != nil:
			w.stop()
		}
	}
	now := time.Now()
	for topic, w := range q.watches {
		if now.After(w.until) {
			w.stop()
			delete(q.watches, topic)
		}
	}
}

func mayTrail(from []broker.Position, i int, limits broker.FetchLimits) bool {
	return len(from) > fewStreams && limits.MayTrail != nil && limits.MayTrail(i)
}

// watchAll passes on the announcement of the next message that each stream stores. A stream has no watch if none would be of use.
func (l *Log) watchAll(waiting context.Context, from []broker.Position, limits broker.FetchLimits) ([]*watch, <-chan *natsgo.Msg) {
	watches, announcements := make([]*watch, len(from)), make(chan *natsgo.Msg, len(from))
	for i, p := range from {
		if checkPartition(p.Partition) != nil {
			continue
		}
		trails := mayTrail(from, i, limits)
		if trails {
			watches[i] = l.quiet.take(p, announcements)
		}
		if watches[i] == nil && (trails || waiting.Err() == nil) {
			watches[i] = l.watch(p.Topic, announcements)
		}
	}
	return watches, announcements
}

// watch returns nil if it fails. The read that follows then fails too.
func (l *Log) watch(topic string, listener chan<- *natsgo.Msg) *watch {
	w := &watch{connected: l.session.connection(), listener: listener}
	subscription, err := l.conn.Subscribe(subjects.Stored(topic), w.announce)
	if err != nil {
		return nil
	}
	_ = subscription.AutoUnsubscribe(1)
	w.subscription = subscription
	return w
}

// foundAtEnd spreads the times, so that no one fetch has to ask every stream again.
func (w *watch) foundAtEnd(batch broker.Batch) {
	w.atEnd, w.until = batch, time.Now().Add(quietFor+rand.N(quietFor))
}
