package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// The layout of a record batch.
const (
	batchMagic  = 2
	lengthAt    = 8
	lengthEnd   = 12 // the length counts the bytes from here
	magicAt     = 16
	checksumAt  = 17
	checksumEnd = 21 // the checksum covers the bytes from here
	countAt     = 57
	headerBytes = 61

	logAppendTime protocol.Attributes = 1 << 3
)

// maxInflatedBytes bounds what one compressed batch may grow to.
const maxInflatedBytes = 256 << 20

var errInflates = errors.New("it inflates past the limit")

func checksum(batch []byte) uint32 {
	return crc32.Checksum(batch[checksumEnd:], crc32.MakeTable(crc32.Castagnoli))
}

// encodeBatch returns records as one batch, with a timestamp in milliseconds. It writes over buffer if that has room.
func encodeBatch(buffer []byte, records []broker.Record, timestamp int64) []byte {
	capacity := headerBytes
	for i := range records {
		capacity += records[i].Size()
	}
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: batchMagic,
		FirstTimestamp: timestamp, MaxTimestamp: timestamp,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		NumRecords: int32(len(records)), LastOffsetDelta: int32(len(records) - 1),
	}
	batch := header.AppendTo(slices.Grow(buffer[:0], capacity))
	for i := range records {
		batch = appendRecord(batch, i, &records[i])
	}
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthEnd))
	binary.BigEndian.PutUint32(batch[checksumAt:], checksum(batch))
	return batch
}

// appendRecord writes what kmsg.Record would, which cannot work out its length without copying it twice.
func appendRecord(out []byte, offsetDelta int, r *broker.Record) []byte {
	keyLength, valueLength := int32(cmp.Or(len(r.Key), -1)), int32(len(r.Value))
	headers := []byte{0}
	if r.Traceparent != "" {
		headers = kbin.AppendVarintString(kbin.AppendVarintString(kbin.AppendVarint(nil, 1), broker.TraceparentHeader), r.Traceparent)
	}
	// It opens with attributes and a timestamp's delta, both 0, and ends with its headers.
	length := 2 + kbin.VarintLen(int32(offsetDelta)) + kbin.VarintLen(keyLength) + len(r.Key) + kbin.VarintLen(valueLength) + len(r.Value) + len(headers)
	out = append(kbin.AppendVarint(out, int32(length)), 0, 0)
	out = kbin.AppendVarint(out, int32(offsetDelta))
	out = append(kbin.AppendVarint(out, keyLength), r.Key...)
	out = append(kbin.AppendVarint(out, valueLength), r.Value...)
	return append(out, headers...)
}

// decodePartition returns the committed records from offset on. They point into answer.
func decodePartition(answer *kmsg.FetchResponseTopicPartition, offset int64) broker.Batch {
	batches, count := wholeBatches(answer.RecordBatches)
	out := broker.Batch{Next: offset, Records: slices.Grow([]broker.Record(nil), count)}
	aborted := newAborts(answer.AbortedTransactions)
	inflated := 0
	for _, batch := range batches {
		size, err := decodeBatch(&out, batch, &aborted, maxInflatedBytes)
		if err != nil && out.Next == offset {
			return broker.Batch{Next: offset, Err: fmt.Errorf("unreadable record batch: %w", err)}
		}
		inflated += size
		// After an error, what came before is delivered, and the next fetch reports it.
		if err != nil || inflated >= maxInflatedBytes/8 {
			break
		}
	}
	out.End = max(answer.HighWatermark, out.Next)
	return out
}

// wholeBatches leaves out a last batch that the bound on bytes cut short. It also estimates the number of records.
func wholeBatches(rest []byte) (batches [][]byte, records int) {
	// A record that is not compressed takes at least this much, so a damaged count cannot ask for much memory.
	const leastRecordBytes = 7
	for len(rest) > magicAt {
		size := lengthEnd + int(binary.BigEndian.Uint32(rest[lengthAt:]))
		if size > len(rest) {
			break
		}
		if size >= headerBytes {
			records += min(int(binary.BigEndian.Uint32(rest[countAt:])), size/leastRecordBytes)
		}
		batches, rest = append(batches, rest[:size]), rest[size:]
	}
	return batches, records
}

// decodeBatch adds a whole batch to out, or nothing, and returns its uncompressed size.
func decodeBatch(out *broker.Batch, raw []byte, aborted *aborts, limit int) (int, error) {
	if len(raw) < headerBytes || raw[magicAt] != batchMagic {
		return 0, errors.New("it is not in the format of Kafka 0.11 and later")
	}
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(raw); err != nil {
		return 0, err
	}
	if uint32(batch.CRC) != checksum(raw) {
		return 0, errors.New("its checksum is wrong")
	}
	// The batch's own last offset also passes records that compaction removed.
	last := batch.FirstOffset + int64(batch.LastOffsetDelta)
	if aborted.hides(&batch) || last < out.Next {
		out.Next = max(out.Next, last+1)
		return 0, nil
	}
	body, err := inflate(&batch, limit)
	var records []broker.Record
	switch {
	case err == nil:
		records, err = appendRecords(out.Records, &batch, body, out.Next)
	case errors.Is(err, errInflates):
		// An error would block the partition for ever. This is no JSON, so readers reject it and go on.
		note := fmt.Appendf(nil, "offsets %d to %d were not read: their compressed batch inflates to more than %d bytes", batch.FirstOffset, last, limit)
		records, err = append(out.Records, broker.Record{Value: note, Offset: last, Time: time.UnixMilli(batch.MaxTimestamp)}), nil
	}
	if err != nil {
		return 0, err
	}
	out.Records, out.Next = records, last+1
	return len(body), nil
}

func inflate(batch *kmsg.RecordBatch, limit int) ([]byte, error) {
	compression := protocol.Attributes(batch.Attributes).Compression()
	if compression == 0 {
		return batch.Records, nil
	}
	codec := compression.Codec()
	if codec == nil {
		return nil, fmt.Errorf("its compression, number %d, is unknown", compression)
	}
	reader := codec.NewReader(bytes.NewReader(batch.Records))
	defer reader.Close()
	body, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(body) > limit {
		return body, errInflates
	}
	return body, err
}

// appendRecords leaves out those below from, since a broker sends whole batches.
func appendRecords(to []broker.Record, batch *kmsg.RecordBatch, body []byte, from int64) ([]broker.Record, error) {
	to = slices.Grow(to, max(0, min(int(batch.NumRecords), len(body))))
	var record kmsg.Record
	for range batch.NumRecords {
		length, n := binary.Varint(body)
		if n <= 0 || length < 0 || length > int64(len(body)-n) {
			return nil, io.ErrUnexpectedEOF
		}
		if err := record.UnsafeReadFrom(body[:n+int(length)]); err != nil {
			return nil, err
		}
		body = body[n+int(length):]
		offset := batch.FirstOffset + int64(record.OffsetDelta)
		if offset < from {
			continue
		}
		stamp := batch.FirstTimestamp + record.TimestampDelta64
		if protocol.Attributes(batch.Attributes)&logAppendTime != 0 {
			stamp = batch.MaxTimestamp
		}
		to = append(to, broker.Record{
			Key: slices.Clip(record.Key), Value: slices.Clip(record.Value),
			Offset: offset, Time: time.UnixMilli(max(0, stamp)), Traceparent: traceparent(record.Headers),
		})
	}
	return to, nil
}

// traceparent takes the last of several, as Kafka's own clients do.
func traceparent(headers []kmsg.Header) string {
	for _, header := range slices.Backward(headers) {
		if strings.EqualFold(header.Key, broker.TraceparentHeader) {
			return string(header.Value)
		}
	}
	return ""
}

// aborts follows a partition's aborted transactions, which a broker lists but still sends.
type aborts struct {
	ahead []kmsg.FetchResponseTopicPartitionAbortedTransaction // by first offset
	open  []int64                                              // producers now inside one
}

func newAborts(listed []kmsg.FetchResponseTopicPartitionAbortedTransaction) aborts {
	slices.SortFunc(listed, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return aborts{ahead: listed}
}

// hides reports whether the next batch is a marker or was aborted.
func (a *aborts) hides(batch *kmsg.RecordBatch) bool {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset <= batch.FirstOffset+int64(batch.LastOffsetDelta) {
		a.open, a.ahead = append(a.open, a.ahead[0].ProducerID), a.ahead[1:]
	}
	attributes := protocol.Attributes(batch.Attributes)
	if attributes.Control() {
		// A producer has one transaction at a time, so its next marker ends it.
		a.open = slices.DeleteFunc(a.open, func(producer int64) bool { return producer == batch.ProducerID })
		return true
	}
	return attributes.Transactional() && slices.Contains(a.open, batch.ProducerID)
}
