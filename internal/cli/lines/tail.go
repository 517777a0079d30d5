package lines

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// Tail writes each record as one line, until done returns true after a poll. It passes
// a record that is not JSON to skipped, and goes on.
func Tail(ctx context.Context, consumer *consumers.Consumer, out io.Writer, done func() bool, skipped func(consumers.Record)) error {
	buffered := bufio.NewWriter(out)
	var value jsontext.Value
	for !done() {
		records, err := consumer.Poll(ctx)
		if err != nil {
			return err
		}
		slices.SortStableFunc(records, func(a, b consumers.Record) int { return cmp.Compare(seqOrLast(&a), seqOrLast(&b)) })
		for _, record := range records {
			// Another program's event may span several lines.
			value = append(value[:0], schemas.Unframe(record.Value)...)
			err := value.Compact()
			if err != nil {
				skipped(record)
				continue
			}
			_, _ = buffered.Write(append(display.EscapeJSON(value), '\n')) // Flush reports its error
		}
		if err := buffered.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func seqOrLast(record *consumers.Record) uint64 {
	if record.Decision == nil {
		return math.MaxUint64
	}
	return record.Decision.Head().Seq
}
