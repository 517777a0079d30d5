package copies

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

const (
	// All sinks together get turns at this rate, unless one is filling up. So more sources make larger batches, and no more calls.
	turnsPerSecond = 200
	turnsAtOnce    = 50
	// On NATS an append takes a further turn for every few records, up to a bound.
	recordsPerTurn = 4
	mostExtraTurns = 4
)

// pace shares the broker's time among the sinks. It is safe for concurrent use.
type pace struct {
	turns  *rate.Limiter
	onNATS bool
}

func newPace(onNATS bool) pace {
	return pace{turns: rate.NewLimiter(turnsPerSecond, turnsAtOnce), onNATS: onNATS}
}

// await takes a turn, and waits for it unless it is told to hurry.
func (p pace) await(ctx context.Context, hurry <-chan struct{}) {
	select {
	case <-time.After(p.turns.Reserve().Delay()):
	case <-hurry:
	case <-ctx.Done():
	}
}

// charge makes later appends wait for a large one. A NATS server makes a folder of files for each batch, and may sync six times.
func (p pace) charge(records int) {
	if p.onNATS {
		p.turns.ReserveN(time.Now(), min(records/recordsPerTurn, mostExtraTurns))
	}
}
