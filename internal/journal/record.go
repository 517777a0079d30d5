package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"example.com/allot/internal/broker"
)

// Errors after which a Reader or Writer is of no more use.
var (
	ErrFenced    = errors.New("another process has claimed the journal")
	ErrCorrupt   = errors.New("the journal is corrupt")
	ErrMovedBack = errors.New("the journal has lost records that the broker had acknowledged")
	ErrNewer     = errors.New("the journal was written by a newer version of allot")
	// ErrOvertaken is a Reader whose next record was trimmed. A new Reader starts from a snapshot.
	ErrOvertaken = errors.New("the journal was trimmed ahead of its reader")
)

// WriterID tells one claim from every other. Draw it at random.
type WriterID [16]byte

// kind says what a record is. A new kind takes a new number.
type kind byte

const (
	kindClaim  kind = 1
	kindRounds kind = 2
	// A snapshot is a start, any number of pieces, and a last piece.
	kindSnapshotStart kind = 3
	kindPiece         kind = 4
	kindLastPiece     kind = 5
	// A seal ends the journal. A restore is a claim after which nothing counts until a snapshot is complete.
	kindSeal    kind = 6
	kindRestore kind = 7
)

const (
	magic         = "ALJ"
	version       = 1
	headerBytes   = 37
	checksumBytes = 4
	maxBodyBytes  = broker.MaxAppendBytes - broker.RecordOverhead - headerBytes - checksumBytes
)

// record is a claim, or one part of an entry: the bytes that commit together.
type record struct {
	kind        kind
	writer      WriterID
	expected    int64 // 0 in a claim
	part, parts uint32
	body        []byte
}

func (r record) encode() []byte {
	data := make([]byte, 0, headerBytes+len(r.body)+checksumBytes)
	data = append(data, magic...)
	data = append(data, version, byte(r.kind))
	data = append(data, r.writer[:]...)
	data = binary.BigEndian.AppendUint64(data, uint64(r.expected))
	data = binary.BigEndian.AppendUint32(data, r.part)
	data = binary.BigEndian.AppendUint32(data, r.parts)
	data = append(data, r.body...)
	return binary.BigEndian.AppendUint32(data, checksum(data))
}

func decodeRecord(stored broker.Record) (record, error) {
	data := stored.Value
	end := len(data) - checksumBytes
	switch {
	case end <= len(magic) || string(data[:len(magic)]) != magic:
		return record{}, fmt.Errorf("%w: allot did not write the record at offset %d", ErrCorrupt, stored.Offset)
	case checksum(data[:end]) != binary.BigEndian.Uint32(data[end:]):
		return record{}, fmt.Errorf("%w: wrong checksum at offset %d", ErrCorrupt, stored.Offset)
	case data[3] != version:
		return record{}, fmt.Errorf("%w: format %d at offset %d", ErrNewer, data[3], stored.Offset)
	case end < headerBytes:
		return record{}, fmt.Errorf("%w: short record at offset %d", ErrCorrupt, stored.Offset)
	}
	r := record{
		kind:     kind(data[4]),
		writer:   WriterID(data[5:21]),
		expected: int64(binary.BigEndian.Uint64(data[21:])),
		part:     binary.BigEndian.Uint32(data[29:]),
		parts:    binary.BigEndian.Uint32(data[33:]),
		body:     data[headerBytes:end],
	}
	if r.kind < kindClaim || r.kind > kindRestore {
		return record{}, fmt.Errorf("%w: record of kind %d at offset %d", ErrNewer, r.kind, stored.Offset)
	}
	if r.kind == kindSeal { // whoever meets it, reader or writer, goes no further
		return record{}, ErrSealed
	}
	return r, nil
}

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) // the library makes this table once
}
