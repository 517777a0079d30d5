package retention

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

const (
	// MinMaxBytes leaves room for the journal of a small cluster, which grows by 8 MiB between snapshots.
	MinMaxBytes = 32 << 20
	unbounded   = math.MaxInt64
	// headroom is left whenever an input's limit is lowered. The broker would delete the oldest
	// events, read or not, if others had arrived meanwhile that took the topic past the new limit.
	headroom = 64 << 20
	// The output topic gets one of so many shares of the bound.
	outputShares = 8
)

func (k *Keeper) bound(now time.Time) int64 {
	if now.Before(k.graceEnd) {
		return cmp.Or(k.options.MaxBytes, unbounded)
	}
	return cmp.Or(k.options.MaxBytes, DefaultMaxBytes)
}

func (t topic) bytes() int64 { return int64(t.State.Bytes) }

// recordBytes is the size of the topic's average record. A cut that it misjudges is made good by the next pass.
func (t topic) recordBytes() int64 { return max(1, t.bytes()/max(1, int64(t.State.Msgs))) }

func (t topic) unreadBytes() int64 {
	return (int64(t.State.LastSeq) - max(t.read, t.start)) * t.recordBytes()
}

// levelFor returns the size to which the largest topics must be cut. Cutting starts at nine
// tenths of the bound and goes down to eight, so that writes between two passes fit.
// A topic always keeps a sixteenth of the bound, for the readers that are not far behind.
func levelFor(topics []topic, otherBytes, bound int64) int64 {
	totalAt := func(level int64) int64 {
		total := otherBytes
		for _, t := range topics {
			total += max(min(t.bytes(), level), t.unreadBytes())
		}
		return total
	}
	if totalAt(unbounded) <= bound/10*9 {
		return unbounded
	}
	step := bound / 64
	level := bound
	for totalAt(level) > bound/10*8 && level-step >= bound/16 {
		level -= step
	}
	return level
}

// startToFit returns where the topic must start to be no larger than level.
// An input is also kept well below its own limit, which is meant for unread events.
func (t topic) startToFit(level int64) int64 {
	if limit := t.Config.MaxBytes; t.input && limit > 0 && t.bytes() > limit/3*2 {
		level = min(level, limit/2)
	}
	if t.bytes() <= level {
		return t.start
	}
	return int64(t.State.LastSeq) - max(1, level/t.recordBytes())
}

// inputShare divides half of the bound among the inputs, so that one whose events go unread cannot crowd out the others.
func inputShare(topics []topic, bound int64) int64 {
	if bound == unbounded {
		return unbounded
	}
	var inputs int64
	for _, t := range topics {
		if t.input {
			inputs++
		}
	}
	return max(bound/2/max(1, inputs), headroom)
}

// limit takes deleting by age away from the broker, and has it refuse events beyond an input's share, and drop output beyond its own.
func (k *Keeper) limit(ctx context.Context, t topic, share int64) error {
	// After a change that it could not write, the broker shows the new limits and applies the old ones.
	if k.unsettled[t.name] {
		if _, err := k.js.UpdateStream(ctx, t.Config); err != nil {
			return fmt.Errorf("change the retention of %s: %w", t.name, err)
		}
		delete(k.unsettled, t.name)
	}
	// There may be hundreds of copies, and the broker's own limits do them no harm unless it would delete too early.
	if isCopy(t.name) && (t.Config.MaxAge == 0 || t.Config.MaxAge >= cmp.Or(k.options.Age, DefaultAge)) {
		return nil
	}
	// present is 0 for no limit, as in broker.Retention.
	present := max(t.Config.MaxBytes, 0)
	var wanted int64
	if t.input && share != unbounded {
		wanted = max(share, t.bytes()+headroom)
		if present > 0 {
			wanted = min(wanted, max(share, present)) // A topic's own growth never raises its limit.
		}
	}
	if isCopy(t.name) {
		wanted = present
	}
	if t.name == schemas.TopicOutput {
		// Containers can print faster than passes trim, and must not crowd out results.
		wanted = cmp.Or(k.options.MaxBytes, DefaultMaxBytes) / outputShares
	}
	if t.Config.MaxAge == 0 && wanted == present {
		return nil
	}
	err := k.options.Link.Log.EnsureTopics(ctx, broker.Topic{
		Name: k.options.Link.Name(t.name), Partitions: 1, Input: t.input,
		Retention: &broker.Retention{MaxBytes: wanted, RefuseWhenFull: t.input},
	})
	k.unsettled[t.name] = err != nil
	return err
}
