// Package feed reads the decisions and the results as one stream, in the order in which allot decided them,
// without repeats, and with a mark wherever results are missing.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/allot/internal/archive/pace"
	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

const (
	fetchBytes = 1 << 20
	fetchWait  = 500 * time.Millisecond
	// An append to one partition may land after a later one to another. Patience is how long a missing seq is waited for.
	patience    = 10 * time.Second
	surveyEvery = time.Minute
)

// ErrMoved means that a topic is no longer as the Feed found it. Open another at the same Place.
var ErrMoved = errors.New("a topic was trimmed, enlarged or made anew")

// Item is a Decision or else a Hole.
type Item struct {
	Decision schemas.Decision
	Hole     *Hole
}

// Hole says that results from before a time were deleted unread.
type Hole struct {
	Before schemas.Time
	// Affects reports whether an app's results may be among them.
	Affects func(app string) bool
}

// Place is how far the Items that were handed out reach. Store it together with what was done with them.
type Place struct {
	Latest  schemas.Header `json:"latest"`
	Cursors []Cursor       `json:"cursors"`
}

// Cursor is the Place in one partition.
type Cursor struct {
	Topic     schemas.Topic  `json:"topic"`
	TopicID   string         `json:"topic_id"`
	Partition int            `json:"partition"`
	Offset    int64          `json:"offset"`
	Latest    schemas.Header `json:"latest"`
}

// Feed is not safe for concurrent use.
type Feed struct {
	// Pace, unless it is nil, spreads the decoding out.
	Pace *pace.Pace

	link       connect.Link
	now        func() time.Time
	partitions []*partition
	latest     schemas.Header
	surveyed   time.Time
	// bytes is the size of the records that the present Next has taken.
	bytes int
}

// mostBytes bounds the records of one Next, since a decision may carry a payload or a long message.
const mostBytes = 16 << 20

// Open goes on from a Place, or from the start of the topics if that is empty.
func Open(ctx context.Context, link connect.Link, from Place, now func() time.Time) (*Feed, error) {
	f := &Feed{link: link, now: now, latest: from.Latest, surveyed: now()}
	for _, topic := range topics() {
		info, err := link.Log.Describe(ctx, link.Name(topic))
		if err != nil {
			return nil, err
		}
		ranges, err := link.Log.Offsets(ctx, link.Name(topic))
		if err != nil {
			return nil, err
		}
		for index := range ranges {
			f.partitions = append(f.partitions, newPartition(Cursor{Topic: topic, TopicID: info.ID, Partition: index}, ranges, from.Cursors))
		}
	}
	return f, nil
}

// Place returns how far Next has come.
func (f *Feed) Place() Place {
	place := Place{Latest: f.latest}
	for _, p := range f.partitions {
		place.Cursors = append(place.Cursors, p.taken)
	}
	return place
}

// Lag counts the records that Next has yet to hand out, as of the last fetch.
func (f *Feed) Lag() (records int64) {
	for _, p := range f.partitions {
		records += p.end - p.next + int64(len(p.waiting))
	}
	return records
}

// Next returns up to about limit Items, or none after a short wait. After an error the Feed cannot be used.
func (f *Feed) Next(ctx context.Context, limit int) ([]Item, error) {
	err := f.survey(ctx)
	if err != nil {
		return nil, err
	}
	f.bytes = 0
	items := f.merge(nil, limit)
	for moved := true; moved && f.hasRoom(items, limit); {
		wait := fetchWait
		if len(items) > 0 {
			wait = 0
		}
		moved, err = f.fetch(ctx, wait)
		if err != nil {
			return nil, err
		}
		items = f.merge(items, limit)
		moved = moved && f.Lag() > 0
	}
	if f.Lag() == 0 {
		// A partition that was emptied has no later record to show its hole by.
		for _, p := range f.partitions {
			items = p.appendHole(items, schemas.Time(f.now().UnixMilli()))
		}
	}
	return items, nil
}

// survey notices partitions that were added, which no fetch would.
func (f *Feed) survey(ctx context.Context) error {
	if f.now().Sub(f.surveyed) < surveyEvery {
		return nil
	}
	f.surveyed = f.now()
	fresh, err := Open(ctx, f.link, Place{}, f.now)
	if err == nil && len(fresh.partitions) != len(f.partitions) {
		return ErrMoved
	}
	return err
}

// fetch reads the partitions that have nothing waiting, and reports whether any advanced.
func (f *Feed) fetch(ctx context.Context, wait time.Duration) (moved bool, _ error) {
	var empty []*partition
	var from []broker.Position
	for _, p := range f.partitions {
		if len(p.waiting) == 0 {
			named := broker.Partition{Topic: f.link.Name(p.taken.Topic), Index: p.taken.Partition}
			empty, from = append(empty, p), append(from, broker.Position{Partition: named, Offset: p.next})
		}
	}
	began := f.now()
	batches, err := f.link.Log.Fetch(ctx, from, broker.FetchLimits{MaxWait: wait, MaxBytes: fetchBytes, ValuesOnly: true})
	if err != nil {
		return false, err
	}
	f.Pace.Begin()
	for i, batch := range batches {
		p := empty[i]
		switch {
		case errors.Is(batch.Err, broker.ErrBelowStart), errors.Is(batch.Err, broker.ErrPastEnd), differ(batch.TopicID, p.topicID):
			return false, ErrMoved
		case batch.Err != nil:
			return false, fmt.Errorf("reading %s: %w", from[i].Partition, batch.Err)
		}
		moved = moved || batch.Next != p.next
		p.add(batch, began, f.Pace)
	}
	return moved, nil
}

func (f *Feed) hasRoom(items []Item, limit int) bool {
	return len(items) < limit && f.bytes < mostBytes
}

// merge appends the records whose turn has come.
func (f *Feed) merge(items []Item, limit int) []Item {
	for f.hasRoom(items, limit) {
		var first *partition
		for _, p := range f.partitions {
			if len(p.waiting) > 0 && (first == nil || compare(p.waiting[0].head, first.waiting[0].head) < 0) {
				first = p
			}
		}
		if first == nil || !f.isDue(first.waiting[0]) {
			break
		}
		next := first.waiting[0]
		items = first.appendHole(items, next.head.Time)
		first.pop()
		f.bytes += next.bytes
		if compare(next.head, f.latest) > 0 {
			f.latest = next.head
		}
		if next.decision != nil {
			items = append(items, Item{Decision: next.decision})
		}
	}
	return items
}

// isDue reports whether nothing that comes before the earliest waiting record is still to be expected.
func (f *Feed) isDue(r record) bool {
	if r.head.Seq == f.latest.Seq+1 || compare(r.head, f.latest) < 0 {
		return true
	}
	for _, p := range f.partitions {
		if len(p.waiting) == 0 && p.emptyAt.Sub(r.known) < patience {
			return false
		}
	}
	return true
}

// compare puts time first, since seq starts again when all topics are made anew.
func compare(a, b schemas.Header) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Seq, b.Seq))
}

// differ compares two topics' ids, which some brokers do not give.
func differ(a, b string) bool { return a != "" && b != "" && a != b }
