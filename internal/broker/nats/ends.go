package nats

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/retry"
)

// longestTrail is more than inTouch, so that a leader which has been replaced is no longer believed by then.
const longestTrail = 5 * time.Second

// knownEnds keeps a replicated stream from seeming cut short when its leader only trails. Even one that is in touch can:
// a follower may store a message before it does, and a leader that was paused hears old answers before it hears of its successor.
type knownEnds struct {
	mu      sync.Mutex
	streams map[string]knownEnd
}

type knownEnd struct {
	// seen is the furthest end that the stream with this id has shown.
	id   string
	seen int64
	// refuted, unless it is 0, is an offset of which the end has stayed short. Waiting for it again would only hold up other reads.
	refuted int64
}

// ask asks for a stream's state until its end has reached an offset and all that was seen, or has stayed short for longestTrail.
func (k *knownEnds) ask(ctx context.Context, topic string, offset int64, once func() (*jetstream.StreamInfo, error)) (*jetstream.StreamInfo, error) {
	// What others see from now on may be newer than the answer.
	known := k.change(topic, func(*knownEnd) {})
	var shortSince time.Time
	for {
		waitedEnough := !shortSince.IsZero() && time.Since(shortSince) >= longestTrail
		info, err := once()
		if err != nil || info.Config.Replicas <= 1 {
			return info, err
		}
		id, end := identity(info), offsets(info).End
		expected := known.expected(id, offset)
		switch {
		case end >= expected:
			k.see(topic, id, end)
			return info, nil
		case waitedEnough:
			k.change(topic, func(e *knownEnd) { *e = knownEnd{id: id, seen: end, refuted: expected} })
			return info, nil
		case shortSince.IsZero():
			shortSince = time.Now()
		}
		retry.Pause(ctx, askAgainPause)
	}
}

// expected returns the least end that is believed at once.
func (e knownEnd) expected(id string, offset int64) int64 {
	if e.refuted > 0 && offset >= e.refuted {
		offset = 0
	}
	if id != e.id {
		return offset
	}
	return max(offset, e.seen)
}

func (k *knownEnds) see(topic, id string, end int64) {
	k.change(topic, func(e *knownEnd) {
		if e.id != id {
			e.id, e.seen = id, 0
		}
		e.seen = max(e.seen, end)
		if end >= e.refuted {
			e.refuted = 0
		}
	})
}

func (k *knownEnds) change(topic string, apply func(*knownEnd)) knownEnd {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.streams == nil {
		k.streams = map[string]knownEnd{}
	}
	e := k.streams[topic]
	apply(&e)
	k.streams[topic] = e
	return e
}
