package nats

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// A watched stream is asked again after one to two times askAfter, since nothing announces that it was deleted.
const askAfter = 2 * time.Second

// streamEnd is where a stream was found to end.
type streamEnd struct {
	offset  int64
	topicID string
	// askAt is when to ask the stream for its state again.
	askAt time.Time
}

// newStreamEnd spreads the times, so that no one fetch has to ask every stream.
func newStreamEnd(batch broker.Batch) streamEnd {
	return streamEnd{batch.End, batch.TopicID, time.Now().Add(askAfter + rand.N(askAfter))}
}

func (e streamEnd) batch() broker.Batch {
	return broker.Batch{Next: e.offset, End: e.offset, TopicID: e.topicID}
}

// watch listens for the next message that one stream stores. A nil watch knows nothing.
type watch struct {
	subscription *natsgo.Subscription
	// connected ends with the connection, since what is stored while that is down is never announced.
	connected context.Context
	// end is zero unless the stream has been read to its end since the watch began.
	end streamEnd
	// The announcement passes through arrived, and is then heard.
	arrived chan *natsgo.Msg
	heard   *natsgo.Msg

	mu    sync.Mutex
	woken chan<- struct{}
}

// watch returns nil if it fails. The read that follows then fails too.
func (l *Log) watch(topic string, woken chan<- struct{}) *watch {
	w := &watch{connected: l.session.connection(), arrived: make(chan *natsgo.Msg, 1), woken: woken}
	subscription, err := l.conn.Subscribe(subjects.Stored(topic), w.hear)
	if err != nil {
		return nil
	}
	_ = subscription.AutoUnsubscribe(1)
	w.subscription = subscription
	return w
}

func (w *watch) hear(announcement *natsgo.Msg) {
	select {
	case w.arrived <- announcement:
	default: // A second may come before the subscription is limited to one.
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	nudge(w.woken)
}

// nudge wakes the reader of a channel with room for one, and never waits.
func nudge(woken chan<- struct{}) {
	select {
	case woken <- struct{}{}:
	default:
	}
}

func (w *watch) setEnd(end streamEnd) {
	if w != nil {
		w.end = end
	}
}

func (w *watch) knowsEnd() bool { return w != nil && !w.end.askAt.IsZero() }

// quiet reports whether the stream still ends where it did, by all that the connection has received. If not, it sets heard.
func (w *watch) quiet() bool {
	if !w.knowsEnd() || w.heard != nil {
		return false
	}
	// nats.go counts a message as pending until its handler has returned, so this must be asked first.
	pending, _, err := w.subscription.Pending()
	if pending <= 0 && len(w.arrived) == 0 {
		return err == nil
	}
	select {
	case w.heard = <-w.arrived:
	case <-w.connected.Done():
	}
	return false
}

// heardNext reports whether the message just after the known end was announced.
func (w *watch) heardNext() bool {
	// A stream that was made anew announces its first message too.
	return w.knowsEnd() && w.end.offset > 0 && w.heard != nil && serverNumber(w.heard, jetstream.SequenceHeader) == w.end.offset+1
}

func (w *watch) expired() bool { return w.connected.Err() != nil || time.Now().After(w.end.askAt) }

func (w *watch) stop() {
	if w != nil {
		_ = w.subscription.Unsubscribe() // It fails if the one message has come.
	}
}

// keptWatches holds watches from one fetch to the next, by where their streams end.
type keptWatches struct {
	mu      sync.Mutex
	watches map[broker.Position]*watch
}

// take returns nil unless there is a watch for the position.
func (k *keptWatches) take(p broker.Position, woken chan<- struct{}) *watch {
	k.mu.Lock()
	defer k.mu.Unlock()
	w := k.watches[p]
	if w == nil || w.expired() {
		return nil
	}
	delete(k.watches, p)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.woken = woken
	return w
}

func (k *keptWatches) put(p broker.Partition, w *watch) {
	k.mu.Lock()
	defer k.mu.Unlock()
	at := broker.Position{Partition: p, Offset: w.end.offset}
	k.watches[at].stop()
	k.watches[at] = w
}

func (k *keptWatches) dropExpired() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for at, w := range k.watches {
		if w.expired() {
			w.stop()
			delete(k.watches, at)
		}
	}
}
