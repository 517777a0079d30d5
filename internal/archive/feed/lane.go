package feed

import (
	"time"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// record has no decision if it is of a type that this version does not know.
type record struct {
	head     schemas.Header
	decision schemas.Decision
	offset   int64
	// known is a time by which it had been decided.
	known time.Time
}

// lane is one partition, and the records from it that wait for their turn.
type lane struct {
	taken   Cursor
	waiting []record
	// fetched is the latest record that was taken or waits.
	fetched   schemas.Header
	topicID   string
	next, end int64
	// emptyAt is when the partition last had nothing more to read.
	emptyAt time.Time
	// While there is a hole, taken does not move, so the hole is found again after a crash.
	hole       bool
	partitions int
}

// newLane finds where to go on in the partition that fresh names.
func newLane(fresh Cursor, ranges []broker.Range, stored []Cursor) *lane {
	held := ranges[fresh.Partition]
	l := &lane{taken: fresh, topicID: fresh.TopicID, end: held.End, partitions: len(ranges)}
	var topicLatest schemas.Header
	for _, old := range stored {
		if old.Topic != fresh.Topic {
			continue
		}
		if compare(old.Latest, topicLatest) > 0 {
			topicLatest = old.Latest
		}
		if old.Partition == fresh.Partition || differ(old.TopicID, fresh.TopicID) {
			l.taken.TopicID, l.taken.Offset, l.taken.Latest = old.TopicID, old.Offset, old.Latest
		}
	}
	l.next, l.fetched = l.taken.Offset, l.taken.Latest
	remade := differ(l.taken.TopicID, fresh.TopicID)
	if remade {
		// The new topic may have other partitions, so a repeat may come on any of them.
		l.fetched = topicLatest
	}
	if remade || held.Check(l.next) != nil {
		// An end says all that its allocate did, so only missing results leave a hole.
		l.next, l.hole = held.Start, fresh.Topic == schemas.TopicResults
	}
	return l
}

// add takes in a batch whose fetch began at a time. Nothing may be waiting.
func (l *lane) add(batch broker.Batch, began time.Time) {
	for _, raw := range batch.Records {
		r := decode(raw)
		if r.head.Seq <= l.fetched.Seq && r.head.Time <= l.fetched.Time {
			continue
		}
		r.known = time.UnixMilli(min(int64(r.head.Time), began.UnixMilli()))
		l.waiting, l.fetched = append(l.waiting, r), r.head
	}
	l.next, l.end = batch.Next, batch.End
	if l.next == l.end {
		l.emptyAt = began
	}
	l.settle()
}

// decode gives what is not allot's record an empty head, so that it is dropped like a repeat.
func decode(raw broker.Record) record {
	decision, err := schemas.DecodeDecision(raw.Value)
	if err == nil {
		return record{head: *decision.Head(), decision: decision, offset: raw.Offset}
	}
	var head schemas.Header
	if json.Unmarshal(raw.Value, &head) != nil {
		return record{}
	}
	return record{head: head, offset: raw.Offset}
}

func (l *lane) pop() {
	l.taken.TopicID, l.taken.Offset, l.taken.Latest = l.topicID, l.waiting[0].offset+1, l.waiting[0].head
	l.waiting = l.waiting[1:]
	l.settle()
}

// settle moves the cursor past repeats once nothing waits.
func (l *lane) settle() {
	if len(l.waiting) == 0 && !l.hole {
		l.taken.TopicID, l.taken.Offset, l.taken.Latest = l.topicID, l.next, l.fetched
	}
}

func (l *lane) appendHole(items []Item, before schemas.Time) []Item {
	if !l.hole {
		return items
	}
	l.hole = false
	l.settle()
	partitioner := broker.NewPartitioner(l.partitions)
	affects := func(app string) bool { return partitioner.Index([]byte(app)) == l.taken.Partition }
	return append(items, Item{Hole: &Hole{Before: before, Affects: affects}})
}
