// Package broker is the one small log interface through which allot talks to a
// message broker. Its sub-packages implement it on Kafka and on NATS JetStream.
//
// A topic is a set of partitions, each an append-only log. On both brokers,
// partitions and offsets count from 0.
package broker

import (
	"context"
	"fmt"
	"time"
)

// Log is a connection to a broker. It is safe for concurrent use, and no call
// waits for an unreachable broker for more than seconds, though a quota may
// hold one for longer. Only EnsureTopics creates a topic or retries: after any
// other call's error, the caller decides.
type Log interface {
	// EnsureTopics creates the topics that are missing, and returns once all
	// can be used. One that exists keeps its partitions and settings, unless it
	// is given a Retention. Settings under which it cannot serve are ErrRefused.
	EnsureTopics(ctx context.Context, topics ...Topic) error

	// Describe asks the broker about a topic, and is cheap enough to call every
	// few seconds. It needs no right beyond that to read or write the topic.
	Describe(ctx context.Context, topic string) (TopicInfo, error)

	// Offsets returns the range that each partition of a topic holds, indexed
	// by partition, so its length is the number of partitions.
	Offsets(ctx context.Context, topic string) ([]Range, error)

	// Append makes one attempt to write records, in order, and returns the
	// offset of the first once every in-sync replica has them all. There must
	// be at least one, and their sizes may sum to MaxAppendBytes at most.
	//
	// After an error that is not Permanent, the first few or all of them may
	// have landed, or may yet land; a record never lands without those before
	// it. Another writer's records may land among them. Append does not keep
	// records, or their bytes, after it returns.
	//
	// Records are split into as many batches as the broker's limits need, so
	// those before one that is refused, as with ErrTooLarge, may have landed.
	Append(ctx context.Context, to Partition, records []Record) (int64, error)

	// AppendAt is Append for one record that is meant to land at offset
	// expected. If the partition ends elsewhere, Kafka writes it all the same
	// and the offset returned differs, while NATS refuses with ErrWrongOffset.
	// Either also happens to the resend of a record that did land. A NATS
	// cluster also refuses for a record that is under way, and may yet be dropped.
	AppendAt(ctx context.Context, to Partition, expected int64, record Record) (int64, error)

	// Fetch reads committed records from many partitions, each named once, and
	// returns one Batch for each position, in the same order. It returns as
	// soon as any of them advances or has an error, and at the latest after
	// limits.MaxWait. A failure of one partition is in its Batch; the error
	// returned is for the call as a whole, such as a cancelled ctx. A broker
	// that is out of reach may show as either. A quota is no error: it makes the
	// call last longer, and may leave a Batch empty though Next is below End.
	// It also lasts some seconds longer while a replica that trails may be why a partition seems cut short, or gives nothing.
	Fetch(ctx context.Context, from []Position, limits FetchLimits) ([]Batch, error)

	// Close releases the connection.
	Close() error
}

// Deleter removes topics. Both brokers' Logs are Deleters, but Log leaves the
// method out, so that the service is never handed a way to delete its journal.
type Deleter interface {
	// DeleteTopics deletes topics with all their records, and returns once they
	// are gone. One that does not exist is no error.
	DeleteTopics(ctx context.Context, topics ...string) error
}

// Trimmer removes the oldest records of a partition.
type Trimmer interface {
	// Trim makes one attempt to delete the records below an offset, which is
	// then where the partition starts. One at or below the start changes
	// nothing, and one past the end is ErrPastEnd. After an error that is not
	// Permanent, the records may be gone or may yet go.
	Trim(ctx context.Context, below Position) error
}

// Sealer closes topics to writers. NATS has one, and Kafka has none.
type Sealer interface {
	// Seal makes one attempt to have a topic refuse every later append, for good. It can still be read.
	Seal(ctx context.Context, topic string) error
}

// Topic describes a topic to create.
type Topic struct {
	Name string
	// Partitions is at least 1. On NATS a topic has one, whatever is asked.
	Partitions int
	// Journal keeps records for ever, with settings that lose none. Other
	// topics keep them for the broker's default time (7 days).
	Journal bool
	// Input says that allot only reads the topic, so its limit on a record may
	// be below MinRecordBytes.
	Input bool
	// Compactable says that only the latest record of each key matters.
	Compactable bool
	// MaxBytes, unless it is 0, bounds each partition of a topic that is created. The oldest records make room.
	MaxBytes int64
	// Retention, unless it is nil, replaces the default, also on a topic that
	// exists. It is for the embedded broker, so Kafka refuses it.
	Retention *Retention
}

// Retention bounds what a topic keeps. A field that is 0 sets no bound.
type Retention struct {
	MaxAge   time.Duration
	MaxBytes int64
	// RefuseWhenFull makes an append past MaxBytes fail with ErrFull. Without
	// it, the oldest records make room, whether or not they have been read.
	RefuseWhenFull bool
}

// TopicInfo is what Describe finds out.
type TopicInfo struct {
	// ID changes when the topic is deleted and made anew. It is empty if the
	// broker does not say.
	ID         string
	Partitions int
	// MaxRecordBytes is the largest Record.Size that the topic takes, and at
	// most MaxAppendBytes, which is also the answer if this client may not ask.
	MaxRecordBytes int
	// Unfit is why EnsureTopics would refuse the topic as an Input, or nil.
	Unfit error
}

// Partition names one log.
type Partition struct {
	Topic string
	Index int
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Index) }

// Position is the offset of the next record to read in a partition.
type Position struct {
	Partition
	Offset int64
}

// Range is the offsets that a partition holds: from Start up to, and not
// including, End, which is the offset that the next record will get.
type Range struct {
	Start, End int64
}

// Record is one entry of a partition. An empty Key is no key.
type Record struct {
	Key, Value []byte
	// Offset and Time are set by Fetch and not read by Append. Time is from
	// the producer's clock or the broker's, to a millisecond or better.
	// It is Unix time 0 if the producer gave none.
	Offset int64
	Time   time.Time
	// Traceparent is the value of the producer's TraceparentHeader, unchecked.
	Traceparent string
}

// TraceparentHeader carries a W3C trace context. Its name matches in any case.
const TraceparentHeader = "traceparent"

const (
	// MaxAppendBytes bounds the sum of Record.Size in one append. It fits the
	// default limit of both brokers.
	MaxAppendBytes = 1_000_000
	// MinRecordBytes is the least MaxRecordBytes of a topic that allot writes.
	// It leaves room for the largest decision and its key.
	MinRecordBytes = 100_000
	// RecordOverhead is what a record's framing counts for in its size.
	RecordOverhead = 32
)

// Size is what the record counts for towards MaxAppendBytes and FetchLimits.MaxBytes.
func (r *Record) Size() int { return len(r.Key) + len(r.Value) + len(r.Traceparent) + RecordOverhead }

// Fitting returns how many of the first records fit in limit, but at least one, and their size.
func Fitting(records []Record, limit int) (count, size int) {
	count, size = 1, records[0].Size()
	for count < len(records) && size+records[count].Size() <= limit {
		size += records[count].Size()
		count++
	}
	return count, size
}

// FetchLimits bounds one Fetch.
type FetchLimits struct {
	// MaxWait is how long to wait while there is nothing to read; 0 is not at all.
	MaxWait time.Duration
	// MaxBytes is shared evenly among the partitions, so that none starves the
	// others. It is a soft bound: a record or a producer's batch that is larger
	// than its share is still delivered, and compression is not counted.
	MaxBytes int
	// MayTrail, unless nil, picks positions by their index. For those, End may
	// lack a record that was only just acknowledged, and an error may show some
	// seconds late. NATS then need not ask each quiet stream at every Fetch.
	MayTrail func(position int) bool
	// ValuesOnly lets records come with just their Value and Offset. NATS then does much less work for each.
	ValuesOnly bool
}

// Batch is what one Fetch found in one partition.
type Batch struct {
	// Records belong to the caller. They may share one buffer, so copy what is
	// kept for long. Offsets rise, but may skip.
	Records []Record
	// Next is the offset to fetch next. It passes transaction markers and
	// aborted records, so it can advance even though Records is empty.
	Next int64
	// End is where the partition ended at some moment during this Fetch, and is
	// never below Next. A reader that reaches it has seen every record that was
	// acknowledged before the call. An open Kafka transaction holds Next back.
	// While a new leader does not yet know the end, there is an Err that passes.
	End int64
	// TopicID is the TopicInfo.ID of the topic that was read.
	TopicID string
	// Err is why the partition could not be read. If set, there are no Records,
	// Next is the offset asked for, and End means nothing.
	Err error
}

// News reports whether the batch, fetched from offset, ends a Fetch's wait.
func (b Batch) News(offset int64) bool { return b.Err != nil || b.Next != offset }
