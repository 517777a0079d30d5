package recent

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
