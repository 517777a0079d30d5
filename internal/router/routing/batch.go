package routing

import "example.com/allot/schemas"

// DefaultLease rides out a router's takeover several times over.
const DefaultLease = schemas.Minute

// Batch is the input of one round. Its parts are taken in the order in which they stand here.
type Batch struct {
	// Now is the round's time. One earlier than the last round's is raised to it.
	Now schemas.Time
	// Journal names the router's journal. The first round that has one stores it for good.
	Journal string
	// TakeOver starts the timers of silence and of evacuations again. Set it on a leader's first round.
	TakeOver bool
	// Lease is how long a lease lasts, or 0 for DefaultLease.
	Lease schemas.Duration
	// Cells, unless it is nil, is the whole cells file.
	Cells   []CellSetting
	Gaps    []Gap
	Rollups []CellRollup
	// Results are in order within each partition.
	Results []CellResult
	Inputs  []Input
}

// CellSetting is what the core needs of a cell's entry in the cells file.
type CellSetting struct {
	Name  string
	Drain bool
}

// Gap says that some of a cell's rollups were lost, or else some of its Results. With Anew, the topic is another one.
type Gap struct {
	Cell          string
	Results, Anew bool
}

// CellRollup is a record of a cell's metrics topic.
type CellRollup struct {
	Cell   string
	Rollup schemas.Rollup
}

// CellResult is a record of a cell's shared results topic. The round changes the Decision.
type CellResult struct {
	Cell      string
	Partition int
	Decision  schemas.Decision
}

// Input is an event of a front topic. The round may change it.
type Input struct {
	// Event is valid, or is the *schemas.EventError that decoding it gave.
	Event schemas.Event
	// Source is that of its topic, if any.
	Source string
}

// Result is the output of one round. The caller may keep all of it, but must not change a Value.
type Result struct {
	Time schemas.Time
	// Effects is what the round changed, and may be empty. Store it, with Time, before anything below is published.
	Effects []byte
	// Forwards and Results are in order of their seq. Apply gives the same ones again, and nothing that follows here.
	Forwards []Forward
	Results  []Record
	// Rollups are those of the fleet that are due.
	Rollups []schemas.Rollup
	// Refusals lists the inputs that belong on the rejects topic.
	Refusals []Refusal
	// Lenient lists the inputs whose unknown fields were passed over, by their index.
	Lenient []int
	// CellsRefused says why none of Batch.Cells was taken.
	CellsRefused error
	// More means that the round left work undone. Run another at once.
	More bool
}

// Forward is an event for a cell: for its admin topic, or else for the requests topic of Source.
type Forward struct {
	Cell, Source string
	Admin        bool
	Seq          uint64
	Value        []byte
}

// Record is a front result.
type Record struct {
	Seq         uint64
	Key, Source string
	Value       []byte
}

// Refusal says why Batch.Inputs[Input] could not be used.
type Refusal struct {
	Input   int
	Message string
}
