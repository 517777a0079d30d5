package display

import (
	"fmt"

	"example.com/allot/schemas"
)

// start writes when a request will start, or why that is not known. An earlier version of allot says neither.
func (s *sheet) start(start *schemas.Start) {
	switch {
	case start == nil:
	case start.At == nil || start.InMS == nil:
		s.row("  Starts", fmt.Sprintf("no time: %s [%s]", start.Note, start.Unknown))
	case start.AllAt != nil && *start.AllAt != *start.At:
		s.row("  Starts", fmt.Sprintf("in %s, at %s, and the last at %s, %s", Span(*start.InMS), moment(*start.At), moment(*start.AllAt), start.Note))
	default:
		s.row("  Starts", fmt.Sprintf("in %s, at %s, %s", Span(*start.InMS), moment(*start.At), start.Note))
	}
}
