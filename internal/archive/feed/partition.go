package feed

import (
	"time"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/archive/pace"
	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// record has no decision if it is of a type that this version does not know.
type record struct {
	head     schemas.Header
	decision schemas.Decision
	offset   int64
	bytes    int
	// known is a time by which it had been decided.
	known time.Time
}

// partition is how far one has been read, and the records from it that wait for their turn.
type partition struct {
	taken   Cursor
	waiting []record
	// fetched is the latest record that was taken or waits.
	fetched   schemas.Header
	topicID   string
	next, end int64
	// emptyAt is when the partition last had nothing more to read.
	emptyAt time.Time
	// While there is a hole, taken does not move, so the hole is found again after a crash.
	hole bool
	// ofTopic is how many partitions its topic has.
	ofTopic int
}

// newPartition finds where to go on in the partition that fresh names.
func newPartition(fresh Cursor, ranges []broker.Range, stored []Cursor) *partition {
	held := ranges[fresh.Partition]
	p := &partition{taken: fresh, topicID: fresh.TopicID, end: held.End, ofTopic: len(ranges)}
	var topicLatest schemas.Header
	for _, old := range stored {
		if old.Topic != fresh.Topic {
			continue
		}
		if compare(old.Latest, topicLatest) > 0 {
			topicLatest = old.Latest
		}
		if old.Partition == fresh.Partition || differ(old.TopicID, fresh.TopicID) {
			p.taken.TopicID, p.taken.Offset, p.taken.Latest = old.TopicID, old.Offset, old.Latest
		}
	}
	p.next, p.fetched = p.taken.Offset, p.taken.Latest
	remade := differ(p.taken.TopicID, fresh.TopicID)
	if remade {
		// The new topic may have other partitions, so a repeat may come on any of them.
		p.fetched = topicLatest
	}
	if remade || held.Check(p.next) != nil {
		// An end says all that its allocate did, so only missing results leave a hole.
		p.next, p.hole = held.Start, fresh.Topic == schemas.TopicResults
	}
	return p
}

// add takes in a batch whose fetch began at a time. Nothing may be waiting.
func (p *partition) add(batch broker.Batch, began time.Time, pace *pace.Pace) {
	for _, raw := range batch.Records {
		pace.Rest()
		r := decode(raw)
		if r.head.Seq <= p.fetched.Seq && r.head.Time <= p.fetched.Time {
			continue
		}
		r.bytes = len(raw.Value)
		r.known = time.UnixMilli(min(int64(r.head.Time), began.UnixMilli()))
		p.waiting, p.fetched = append(p.waiting, r), r.head
	}
	p.next, p.end = batch.Next, batch.End
	if p.next == p.end {
		p.emptyAt = began
	}
	p.settle()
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

func (p *partition) pop() {
	p.taken.TopicID, p.taken.Offset, p.taken.Latest = p.topicID, p.waiting[0].offset+1, p.waiting[0].head
	p.waiting = p.waiting[1:]
	p.settle()
}

// settle moves the cursor past repeats once nothing waits.
func (p *partition) settle() {
	if len(p.waiting) == 0 && !p.hole {
		p.taken.TopicID, p.taken.Offset, p.taken.Latest = p.topicID, p.next, p.fetched
	}
}

func (p *partition) appendHole(items []Item, before schemas.Time) []Item {
	if !p.hole {
		return items
	}
	p.hole = false
	p.settle()
	partitioner := broker.NewPartitioner(p.ofTopic)
	affects := func(app string) bool { return partitioner.Index([]byte(app)) == p.taken.Partition }
	return append(items, Item{Hole: &Hole{Before: before, Affects: affects}})
}
