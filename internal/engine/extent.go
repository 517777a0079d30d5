package engine

import (
	"context"
	"fmt"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// extent is what a topic holds.
type extent struct {
	topic  schemas.Topic
	id     string
	ranges []broker.Range
}

func measureOnce(ctx context.Context, link connect.Link, topic schemas.Topic) (extent, error) {
	info, err := link.Log.Describe(ctx, link.Name(topic))
	if err != nil {
		return extent{}, err
	}
	ranges, err := link.Log.Offsets(ctx, link.Name(topic))
	return extent{topic: topic, id: info.ID, ranges: ranges}, err
}

// measure retries until ctx ends.
func measure(ctx context.Context, link connect.Link, topic schemas.Topic) (held extent, err error) {
	err = link.Retries.Do(ctx, func() (err error) {
		held, err = measureOnce(ctx, link, topic)
		return err
	})
	return held, err
}

// passGaps returns where reading must go on so that it skips nothing that the topic holds, and says what is lost.
func (e extent) passGaps(link connect.Link, read bookmark) (next bookmark, losses []string) {
	name := link.Name(e.topic)
	next = bookmark{id: e.id, offsets: extended(slices.Clone(read.offsets), len(e.ranges))}
	if differ(read.id, e.id) {
		clear(next.offsets)
		losses = append(losses, name+" was deleted and made anew. Any events in the old topic that were not read are lost. All that the new one holds is read.")
	}
	for i, at := range next.offsets {
		if i >= len(e.ranges) {
			if at > 0 {
				losses = append(losses, fmt.Sprintf("%s/%d is gone. Any events in it that were not read are lost.", name, i))
			}
			next.offsets[i] = 0
			continue
		}
		switch held := e.ranges[i]; {
		case at < held.Start:
			next.offsets[i] = held.Start
			losses = append(losses, fmt.Sprintf("%s/%d: offsets %d to %d were deleted before allot read them. Those events are lost, and must be sent again.",
				name, i, at, held.Start-1))
		case at > held.End && e.topic == schemas.TopicHeartbeats: // old heartbeats would only mislead
			next.offsets[i] = held.End
		case at > held.End:
			next.offsets[i] = held.Start
			losses = append(losses, fmt.Sprintf("%s/%d was read to offset %d, and ends at %d. Unread events that it dropped are lost. "+
				"All that it holds now is read, so a request older than dedupe_window would run again.", name, i, at, held.End))
		}
	}
	return next, losses
}
