package nats

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const lastRead = 2668

// trailingStream gives an end one short of lastRead until a time.
type trailingStream struct {
	replicas int
	until    time.Time
}

func (s trailingStream) state() (*jetstream.StreamInfo, error) {
	info := &jetstream.StreamInfo{Config: jetstream.StreamConfig{Replicas: s.replicas}, State: jetstream.StreamState{LastSeq: lastRead}}
	if time.Now().Before(s.until) {
		info.State.LastSeq--
	}
	return info, nil
}

func (s trailingStream) wantEnd(t *testing.T, ends *knownEnds, offset, want int64) (waited time.Duration) {
	t.Helper()
	began := time.Now()
	if info, err := ends.ask(t.Context(), "topic", offset, s.state); err != nil || offsets(info).End != want {
		t.Errorf("got %+v and %v, want the end %d", offsets(info), err, want)
	}
	return time.Since(began)
}

func TestOnlyAnEndThatStaysShortIsBelieved(t *testing.T) {
	for name, c := range map[string]struct {
		replicas  int
		trailsFor time.Duration
		wantEnd   int64
	}{
		"a leader that stores late":            {3, 10 * time.Millisecond, lastRead},
		"a leader that has just been replaced": {3, inTouch, lastRead},
		"a cluster that has lost a message":    {3, time.Hour, lastRead - 1},
		"a lone server, which never trails":    {1, 10 * time.Millisecond, lastRead - 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				trailingStream{c.replicas, time.Now().Add(c.trailsFor)}.wantEnd(t, new(knownEnds), lastRead, c.wantEnd)

				// Offsets names no offset, but must not go back behind what was seen.
				var ends knownEnds
				trailingStream{replicas: c.replicas}.wantEnd(t, &ends, 0, lastRead)
				trailingStream{c.replicas, time.Now().Add(c.trailsFor)}.wantEnd(t, &ends, 0, c.wantEnd)
			})
		})
	}
}

func TestAStreamThatWasCutShortHoldsUpItsReaderOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ends knownEnds
		trailingStream{replicas: 3}.wantEnd(t, &ends, 0, lastRead)
		ends.see("topic", ends.of("topic").id, lastRead+5)
		cut := trailingStream{3, time.Now().Add(time.Hour)}
		cut.wantEnd(t, &ends, lastRead, lastRead-1)
		for _, offset := range []int64{lastRead, 0, lastRead} {
			if waited := cut.wantEnd(t, &ends, offset, lastRead-1); waited > 0 {
				t.Errorf("asking again for offset %d waited %v", offset, waited)
			}
		}
	})
}

func TestAStreamThatWasMadeAnewMayBeShorter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ends knownEnds
		ends.see("topic", "the old one", 2*lastRead)
		if waited := (trailingStream{replicas: 3}).wantEnd(t, &ends, 0, lastRead); waited > 0 {
			t.Errorf("waited %v", waited)
		}
	})
}

func TestAReaderWithAShortDeadlineLearnsThatAStreamWasCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ends knownEnds
		cut := trailingStream{3, time.Now().Add(time.Hour)}
		for range 10 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := ends.ask(ctx, "topic", lastRead, cut.state)
			cancel()
			if err == nil {
				return
			}
		}
		t.Error("ten calls of a second each got no answer")
	})
}

func TestALeaderThatAlwaysTrailsABusyStreamIsBelieved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var ends knownEnds
		info := &jetstream.StreamInfo{Config: jetstream.StreamConfig{Replicas: 3}}
		ends.see("topic", identity(info), 2)
		_, err := ends.ask(ctx, "topic", 0, func() (*jetstream.StreamInfo, error) {
			info.State.LastSeq++
			ends.see("topic", identity(info), offsets(info).End+2)
			return info, nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}
