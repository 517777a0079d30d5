package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// Extent is what a topic holds.
type Extent struct {
	Topic  schemas.Topic
	ID     string
	Ranges []broker.Range
}

// MeasureOnce makes one attempt.
func MeasureOnce(ctx context.Context, link connect.Link, topic schemas.Topic) (Extent, error) {
	info, err := link.Log.Describe(ctx, link.Name(topic))
	if err != nil {
		return Extent{}, err
	}
	ranges, err := link.Log.Offsets(ctx, link.Name(topic))
	return Extent{Topic: topic, ID: info.ID, Ranges: ranges}, err
}

// Measure retries until ctx ends.
func Measure(ctx context.Context, link connect.Link, topic schemas.Topic) (held Extent, err error) {
	err = link.Retries.Do(ctx, func() (err error) {
		held, err = MeasureOnce(ctx, link, topic)
		return err
	})
	return held, err
}

// PassGaps returns where reading must go on so that it skips nothing that the topic holds, and says what is lost.
func (e Extent) PassGaps(link connect.Link, read Bookmark) (next Bookmark, losses []string) {
	name := link.Name(e.Topic)
	next = Bookmark{ID: e.ID, Offsets: Extended(slices.Clone(read.Offsets), len(e.Ranges))}
	if Differ(read.ID, e.ID) {
		clear(next.Offsets)
		losses = append(losses, name+" was deleted and made anew. Any events in the old topic that were not read are lost. All that the new one holds is read.")
	}
	for i, at := range next.Offsets {
		if i >= len(e.Ranges) {
			if at > 0 {
				losses = append(losses, fmt.Sprintf("%s/%d is gone. Any events in it that were not read are lost.", name, i))
			}
			next.Offsets[i] = 0
			continue
		}
		switch held := e.Ranges[i]; {
		case at < held.Start:
			next.Offsets[i] = held.Start
			losses = append(losses, fmt.Sprintf("%s/%d: offsets %d to %d were deleted before allot read them. Those events are lost, and must be sent again.",
				name, i, at, held.Start-1))
		case at > held.End && e.Topic == schemas.TopicHeartbeats: // old heartbeats would only mislead
			next.Offsets[i] = held.End
		case at > held.End:
			next.Offsets[i] = held.Start
			losses = append(losses, fmt.Sprintf("%s/%d was read to offset %d, and ends at %d. Unread events that it dropped are lost. "+
				"All that it holds now is read, so a request older than dedupe_window would run again.", name, i, at, held.End))
		}
	}
	return next, losses
}

// Describe asks the broker about a topic, and retries until ctx ends.
func Describe(ctx context.Context, link connect.Link, topic schemas.Topic) (info broker.TopicInfo, err error) {
	err = link.Retries.Do(ctx, func() (err error) {
		info, err = link.Log.Describe(ctx, link.Name(topic))
		return err
	})
	return info, err
}

// IsGap reports whether the records at a reader's position are gone.
func IsGap(err error) bool {
	return errors.Is(err, broker.ErrBelowStart) || errors.Is(err, broker.ErrPastEnd) || errors.Is(err, broker.ErrNoTopic)
}
