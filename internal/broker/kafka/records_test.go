package kafka

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"example.com/allot/internal/broker"
)

func gzipBatch(t *testing.T, records ...broker.Record) []byte {
	plain := encodeBatch(nil, records, time.Now().UnixMilli())
	packed := bytes.NewBuffer(bytes.Clone(plain[:headerBytes]))
	writer := gzip.NewWriter(packed)
	_, err := writer.Write(plain[headerBytes:])
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	batch := packed.Bytes()
	binary.BigEndian.PutUint16(batch[checksumEnd:], uint16(kafkago.Gzip)) // the attributes
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-lengthEnd))
	binary.BigEndian.PutUint32(batch[checksumAt:], checksum(batch))
	return batch
}

func TestABatchThatInflatesTooFarIsNamedAndPassed(t *testing.T) {
	record := broker.Record{Value: bytes.Repeat([]byte("x"), 1000)}
	for limit, want := range map[int]struct {
		records int
		last    string
	}{3000: {2, "xxx"}, 1500: {1, "offsets 0 to 1 were not read"}} {
		var got broker.Batch
		_, err := decodeBatch(&got, gzipBatch(t, record, record), &aborts{}, limit)
		if err != nil || got.Next != 2 || len(got.Records) != want.records || !strings.HasPrefix(string(got.Records[want.records-1].Value), want.last) {
			t.Errorf("under a limit of %d: got %+v and %v, want %+v", limit, got, err, want)
		}
	}
}
