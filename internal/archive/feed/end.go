package feed

import (
	"context"
	"slices"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

func topics() []schemas.Topic { return []schemas.Topic{schemas.TopicDecisions, schemas.TopicResults} }

// End returns the offsets at which the partitions that hold any record end now.
func End(ctx context.Context, link connect.Link) (end []Cursor, _ error) {
	for _, topic := range topics() {
		ranges, err := link.Log.Offsets(ctx, link.Name(topic))
		if err != nil {
			return nil, err
		}
		for index, held := range ranges {
			if held.End > held.Start {
				end = append(end, Cursor{Topic: topic, Partition: index, Offset: held.End})
			}
		}
	}
	return end, nil
}

// Reaches reports whether the place is at or past an End.
func (p Place) Reaches(end []Cursor) bool {
	for _, wanted := range end {
		reaches := func(c Cursor) bool {
			return c.Topic == wanted.Topic && c.Partition == wanted.Partition && c.Offset >= wanted.Offset
		}
		if !slices.ContainsFunc(p.Cursors, reaches) {
			return false
		}
	}
	return true
}
