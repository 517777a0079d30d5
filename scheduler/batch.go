package scheduler

import "example.com/allot/schemas"

// Batch is the input of one round.
type Batch struct {
	// Now is the round's time. One earlier than the last round's is raised to it.
	Now schemas.Time
	// HeardUntil promises that every heartbeat and outcome sent up to this time is
	// in this batch or an earlier one. Silence counts against a node only up to here.
	HeardUntil schemas.Time
	// Deaf is how much of the time just before Now was an outage, in which the input could not be read.
	// It counts towards no node's or container's timeout, and towards no max_wait_seconds.
	Deaf schemas.Duration
	// Relisten makes an outage of all the time since the last round, and restarts every timer
	// that measures silence. It also ends every lease. Set it on the first round after a restart.
	Relisten bool
	Inputs   []Input
}

// Input is one event. The scheduler keeps parts of it, so do not change it afterwards.
type Input struct {
	// Event is valid, or is the *schemas.EventError that decoding it gave.
	Event schemas.Event
	// Stamp is the record's timestamp, or 0. It is from the sender's clock, so it counts only among
	// the times at which the record can have been sent: it dates an outcome, and orders one node's heartbeats.
	Stamp schemas.Time
	// TopicPartition is where the record was read. Heartbeats from one partition are in order, whatever their stamps, and so are a router's events.
	TopicPartition int
	// Source names the configuration's source whose topic it came from, if any.
	Source string
}

// Result is the output of one round. The caller owns its slices.
type Result struct {
	// Time is the round's time.
	Time schemas.Time
	// Effects is what the round changed, encoded for Apply, and is empty if it changed
	// nothing. Store it, with Time, before anything below is published.
	Effects []byte
	// Decisions are in order of seq. Apply gives the same ones again.
	Decisions []schemas.Decision
	// CopiedBytes is about how much the Decisions repeat of their requests' payloads, tags and meta.
	CopiedBytes int
	// Finals are the last rollups of what went away. Apply gives the same ones again.
	Finals []schemas.Rollup
	// Refusals lists, in input order, every input that belongs on the rejects topic:
	// each *schemas.EventError, and events that proved unusable. Apply gives none.
	Refusals []Refusal
	// Lenient lists the inputs whose unknown fields were passed over, by their index. Apply gives none.
	Lenient []int
	// More means that the round used up its budget. Run another at once.
	More bool
}

// Refusal says why Batch.Inputs[Input] could not be used.
type Refusal struct {
	Input   int
	Message string
}
