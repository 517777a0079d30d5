package faults

import "example.com/allot/schemas"

// longestHold is the most that a failure keeps work from room, unless the request asks for more.
const longestHold = 5 * schemas.Minute

// RetryReturnsAt returns when a container that waits since a time may go back to the nodes where it failed or was lost.
func RetryReturnsAt(since schemas.Time) schemas.Time { return since.Add(longestHold) }

// Backoff returns a first delay that has doubled so many times, up to five minutes. A longer one stays as it is.
func Backoff(first schemas.Duration, doublings int) schemas.Duration {
	// So many doublings take a millisecond past the limit, and no delay within the limit past an int64.
	const enough = 20
	return max(first, min(min(first, longestHold)<<min(doublings, enough), longestHold))
}
