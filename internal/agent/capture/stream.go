package capture

import (
	"bytes"
	"time"
	"unicode/utf8"

	"example.com/allot/schemas"
)

// stream decides which bytes of standard output, or of standard error, are kept. It does no I/O.
type stream struct {
	name   schemas.Stream
	limits *limits
	// held has not been written yet. It starts at offset, and skipped bytes were dropped just before it.
	held            []byte
	offset, skipped int64
	// paidAt is when the stream will have earned back all that it has written.
	paidAt time.Time
}

func (s *stream) cost(size int) time.Duration {
	return time.Duration(size) * time.Second / time.Duration(s.limits.bytesPerSecond)
}

// wait returns how long it is until the stream may write so many bytes.
func (s *stream) wait(size int, now time.Time) time.Duration {
	owed := max(s.paidAt.Sub(now), 0)
	return max(owed+s.cost(size)-s.cost(s.limits.burstBytes), 0)
}

// part returns the next record's bytes. Unless they are all that is held, they end with a line if they can.
func (s *stream) part() []byte {
	if len(s.held) <= schemas.MaxOutputBytes {
		return s.held
	}
	end := bytes.LastIndexByte(s.held[:schemas.MaxOutputBytes], '\n') + 1
	if end > 0 {
		return s.held[:end]
	}
	end = schemas.MaxOutputBytes
	for end > schemas.MaxOutputBytes-utf8.UTFMax && !utf8.RuneStart(s.held[end]) {
		end--
	}
	return s.held[:end]
}

// wrote lets go of the first bytes that are held.
func (s *stream) wrote(size int, now time.Time) {
	if s.paidAt.Before(now) {
		s.paidAt = now
	}
	s.paidAt = s.paidAt.Add(s.cost(size))
	s.held = s.held[size:]
	s.offset += int64(size)
	s.skipped = 0
	if len(s.held) == 0 {
		s.held = nil
	}
}

// keepTail drops all but the end of what is held, and starts that with a line if one is near.
func (s *stream) keepTail() {
	const nearBytes = 1 << 10
	drop := len(s.held) - s.limits.tailBytes
	if drop <= 0 {
		return
	}
	near := s.held[drop-1 : min(drop+nearBytes, len(s.held)-1)]
	drop += max(bytes.IndexByte(near, '\n'), 0)
	s.held = s.held[:copy(s.held, s.held[drop:])]
	s.offset += int64(drop)
	s.skipped += int64(drop)
}
