package schemas

import (
	"bytes"
	"encoding/base64"
	"errors"
	"iter"
	"math/bits"
	"strconv"
	"strings"
)

// IndexSet is some of a request's indexes, a bit for each, from the lowest bit of the first byte. Nil is empty.
//
// It is written as rising ranges, such as "0-99,105". A million scattered indexes would not fit in a record that way,
// so where it is shorter it is written as "bits:" and its bytes in base64.
type IndexSet []byte

const bitsPrefix = "bits:"

var errIndexSet = errors.New(`must be rising ranges of indexes, such as "0-99,105"`)

// Add puts an index into the set.
func (s *IndexSet) Add(index int) {
	if missing := index/8 + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]byte, missing)...)
	}
	(*s)[index/8] |= 1 << (index % 8)
}

// Has reports whether an index is in the set.
func (s IndexSet) Has(index int) bool { return index/8 < len(s) && s[index/8]>>(index%8)&1 == 1 }

// Len counts the indexes.
func (s IndexSet) Len() (count int) {
	for _, b := range s {
		count += bits.OnesCount8(b)
	}
	return count
}

// End returns one more than the highest index, or 0.
func (s IndexSet) End() int {
	used := bytes.TrimRight(s, "\x00")
	if len(used) == 0 {
		return 0
	}
	return 8*(len(used)-1) + bits.Len8(used[len(used)-1])
}

// ranges yields the first and the last index of each run.
func (s IndexSet) ranges() iter.Seq2[int, int] {
	return func(yield func(first, last int) bool) {
		for first := 0; first < 8*len(s); first++ {
			if !s.Has(first) {
				continue
			}
			last := first
			for s.Has(last + 1) {
				last++
			}
			if !yield(first, last) {
				return
			}
			first = last
		}
	}
}

// MarshalText writes the shorter of the two forms. A few ranges are always written as ranges, for people to read.
func (s IndexSet) MarshalText() ([]byte, error) {
	const readable = 256
	most := max(readable, len(bitsPrefix)+base64.StdEncoding.EncodedLen(len(s)))
	var text []byte
	for first, last := range s.ranges() {
		if len(text) > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(first), 10)
		if last > first {
			text = strconv.AppendInt(append(text, '-'), int64(last), 10)
		}
		if len(text) > most {
			return base64.StdEncoding.AppendEncode([]byte(bitsPrefix), s), nil
		}
	}
	return text, nil
}

// UnmarshalText reads either form.
func (s *IndexSet) UnmarshalText(text []byte) error {
	*s = nil
	if encoded, isBits := bytes.CutPrefix(text, []byte(bitsPrefix)); isBits {
		decoded, err := base64.StdEncoding.AppendDecode(nil, encoded)
		if err != nil || len(decoded) > MaxCount/8 {
			return errIndexSet
		}
		*s = decoded
		return nil
	}
	if len(text) == 0 {
		return nil
	}
	next := 0
	for run := range strings.SplitSeq(string(text), ",") {
		from, to, isRange := strings.Cut(run, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first < next || last < first || last >= MaxCount {
			return errIndexSet
		}
		for next = first; next <= last; next++ {
			s.Add(next)
		}
	}
	return nil
}
