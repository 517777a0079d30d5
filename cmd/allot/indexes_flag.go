package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/allot/schemas"
)

// indexesFlag reads a list of indexes and ranges, like 3,10-19.
type indexesFlag []int

func (*indexesFlag) Type() string   { return "list" }
func (*indexesFlag) String() string { return "" }

func (f *indexesFlag) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if firstErr != nil || lastErr != nil || last < first {
			return errors.New("want indexes and rising ranges, like 3,10-19")
		}
		if last-first >= schemas.MaxIndexes-len(*f) {
			return fmt.Errorf("want at most %d indexes", schemas.MaxIndexes)
		}
		for step := range last - first + 1 {
			*f = append(*f, first+step)
		}
	}
	return nil
}
