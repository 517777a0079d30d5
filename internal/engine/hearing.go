package engine

import (
	"time"

	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// usualGap is how long allot counts as listening after its last sign that the broker works.
	usualGap = schemas.Second
	// A broker that was slow, though no call failed, is allowed to be as slow again for slowMemory, and up to maxGap.
	slowMemory = schemas.Minute
	maxGap     = 15 * schemas.Second
	// leastReads is the fewest full reads that must have missed a node or a container before it is lost.
	leastReads = 4
)

// hearing decides which time counts towards a node's silence and a request's wait.
//
// The broker works as long as heartbeats and outcomes are read to their end and rounds get published.
// Each time that both happen is a sign of life, after which time counts for a little longer. All other time is an outage.
// So an outage only pauses the timers, and however a broker flaps, they run out after enough reads.
type hearing struct {
	retries *retry.Monitor
	out     *replica.Outbox[output]
	clock   replica.Clock
	// until is the time up to which everything is read and published. It last moved at signAt.
	// failures is the number of calls to the broker that had failed by then.
	until    schemas.Time
	signAt   schemas.Time
	failures uint64
	// slowest is the longest gap between two signs that had no failure, and is remembered until slowUntil.
	slowest   schemas.Duration
	slowUntil schemas.Time
	// Time up to countedTo is listening or has been added to deaf, which is kept until a round takes it.
	countedTo schemas.Time
	deaf      schemas.Duration
	// relisten is set until the first round.
	relisten bool
}

func newHearing(retries *retry.Monitor, out *replica.Outbox[output], clock replica.Clock) hearing {
	return hearing{retries: retries, out: out, clock: clock, signAt: clock.Base, countedTo: clock.Base, relisten: true}
}

// advance notes that every heartbeat and outcome up to read has been taken.
func (h *hearing) advance(read time.Time, config *schemas.Config) {
	// A node cannot list a container that it has not heard of, and a broker that refuses allot's writes refuses the workers' too.
	if oldest, waiting := h.out.Oldest(); waiting && oldest.Before(read) {
		read = oldest
	}
	until, now := h.clock.At(read)-1, h.clock.Now() // the last whole millisecond
	if until <= h.until {
		return
	}
	h.count(now)
	failures, _ := h.retries.State()
	h.noteGap(now, failures != h.failures)
	allowed := min(h.slowest, maxGap, config.NodeTimeout/leastReads, config.MissingTimeout/leastReads, config.StartsWithin()/leastReads)
	h.until, h.signAt, h.failures, h.countedTo = until, now, failures, now.Add(max(allowed, usualGap))
}

// noteGap learns how slow the broker is. One long gap is an outage, as when allot
// was frozen. More of them, with no failure, are a quota or a heavy load.
func (h *hearing) noteGap(now schemas.Time, failed bool) {
	if now >= h.slowUntil {
		h.slowest = 0
	}
	if gap := schemas.Duration(now - h.signAt); !failed && gap > usualGap {
		h.slowest, h.slowUntil = max(h.slowest, gap), now.Add(slowMemory)
	}
}

func (h *hearing) count(now schemas.Time) {
	if now > h.countedTo {
		h.deaf += schemas.Duration(now - h.countedTo)
		h.countedTo = now
	}
}

// takeDeaf returns how much of the time since the last call was an outage.
func (h *hearing) takeDeaf(now schemas.Time) schemas.Duration {
	h.count(now)
	deaf := h.deaf
	h.deaf = 0
	return deaf
}
