package recent

import "example.com/allot/schemas"

// Result is how a request ended.
type Result uint8

// These numbers are stored. Unrecorded is for a request from a snapshot that has no results.
const (
	Unrecorded Result = iota
	Succeeded
	Failed
	Cancelled
	// Skipped is for one that was only for a failure which did not happen.
	Skipped
)

// ResultOf returns the result of a request that ended in another cell.
func ResultOf(ending schemas.Ending) Result {
	switch ending {
	case schemas.EndedSucceeded:
		return Succeeded
	case schemas.EndedFailed:
		return Failed
	case schemas.EndedCancelled:
		return Cancelled
	}
	return Skipped
}
