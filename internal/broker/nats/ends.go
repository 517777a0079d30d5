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
	// awaited, unless it is 0, is an offset that no answer has reached since shortSince.
	// They outlast a call, so that a reader waits only once, and one with a short deadline gets its answer in the end.
	awaited    int64
	shortSince time.Time
}

// ask asks for a stream's state until its end has reached an offset and all that was seen, or has stayed short for longestTrail.
func (k *knownEnds) ask(ctx context.Context, topic string, offset int64, once func() (*jetstream.StreamInfo, error)) (*jetstream.StreamInfo, error) {
	// What others see from now on may be newer than any answer, for as long as the stream is busy.
	before := k.of(topic)
	for ; ctx.Err() == nil; retry.Pause(ctx, askAgainPause) {
		asked := time.Now()
		info, err := once()
		if err != nil || info.Config.Replicas <= 1 {
			return info, err
		}
		id, end, expected := identity(info), offsets(info).End, offset
		if expected <= end && id == before.id {
			expected = before.seen
		}
		k.see(topic, id, end)
		if expected <= end || k.staysShort(topic, end, expected, asked) {
			return info, nil
		}
	}
	return nil, ctx.Err()
}

func (k *knownEnds) see(topic, id string, end int64) {
	k.change(topic, func(e *knownEnd) {
		if e.id != id {
			*e = knownEnd{id: id}
		}
		e.seen = max(e.seen, end)
		if end >= e.awaited {
			e.awaited = 0
		}
	})
}

func (k *knownEnds) staysShort(topic string, end, expected int64, asked time.Time) (stays bool) {
	k.change(topic, func(e *knownEnd) {
		if e.awaited == 0 || expected < e.awaited {
			e.awaited, e.shortSince = expected, time.Now()
		}
		stays = asked.Sub(e.shortSince) >= longestTrail
		if stays {
			e.seen = end
		}
	})
	return stays
}

func (k *knownEnds) of(topic string) knownEnd {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.streams[topic]
}

func (k *knownEnds) change(topic string, apply func(*knownEnd)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.streams == nil {
		k.streams = map[string]knownEnd{}
	}
	e := k.streams[topic]
	apply(&e)
	k.streams[topic] = e
}
