package choice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Obstacle is why a cell does not get an app. Its number is stored, so a new one goes at the end.
type Obstacle uint8

// The obstacles.
const (
	None Obstacle = iota
	NotNamed
	Unheard

	// Only the router knows these.
	Draining
	Silent
	Evacuated
	Remembers

	// A cell without the source has no topic on which to take the request.
	UnknownSource

	// The cell would reject the request for these.
	SourceForbidden
	UnknownQueue
	QueueStopped
	PartitionForbidden
	AboveMaximumAllocation
	AboveQueueMax
	AboveUserMax
	AboveMaxRun

	// The request would wait in the cell for these, until its nodes or its configuration change.
	QueuePaused
	NoNodes
	TooLarge
	NoSharedGPUs
	NoLabels
	NoNamedNodes
	AllAvoided
	GangTooLarge
	NoDomain

	// A request names the cell, and the router has none by that name.
	Unlisted
)

func (o Obstacle) rejects() bool { return o >= SourceForbidden && o <= AboveMaxRun }

// String returns words that follow a cell's name.
func (o Obstacle) String() string {
	words := [...]string{
		None:                   "could run it",
		NotNamed:               "is not among the request's cells",
		Unheard:                "has sent no rollups yet",
		Draining:               "is draining",
		Silent:                 "is silent",
		Evacuated:              "is evacuated",
		Remembers:              "still remembers the app from before it moved",
		UnknownSource:          "does not have its source",
		SourceForbidden:        "does not let its source use that user or queue",
		UnknownQueue:           "has no such leaf queue",
		QueueStopped:           "has stopped the queue",
		PartitionForbidden:     "does not let the queue use that partition",
		AboveMaximumAllocation: "has a maximum_allocation below its size",
		AboveQueueMax:          "has a max for the queue below its size",
		AboveUserMax:           "has a user_max below its size",
		AboveMaxRun:            "has a max_run below its max_run_seconds",
		QueuePaused:            "has paused the queue",
		NoNodes:                "has no nodes in its partition",
		TooLarge:               "has no node large enough",
		NoSharedGPUs:           "has no node large enough that names its GPUs, as a fraction needs",
		NoLabels:               "has no node large enough with the labels that it requires",
		NoNamedNodes:           "has no node that suits it among those that it names",
		AllAvoided:             "has no node that suits it outside its avoid_nodes",
		GangTooLarge:           "has too few nodes that suit it for the whole gang",
		NoDomain:               "has no place for the whole gang that meets its within",
		Unlisted:               "is not in the cells file",
	}
	if int(o) >= len(words) {
		return fmt.Sprintf("has obstacle %d, which this version does not know", uint8(o))
	}
	return words[o]
}

// Verdict is what a choice found of one cell.
type Verdict struct {
	Cell     string
	Chosen   bool
	Obstacle Obstacle
	// Wait is how long the last container was expected to wait there. It means nothing if there is an obstacle.
	Wait schemas.Duration

	// fullness is the part of the cell that would be taken or asked for, in millionths. It is not stored.
	fullness int64
}

// isBetterThan gives a tie to the emptier cell, which has more room for whatever the app asks for next.
func (v *Verdict) isBetterThan(other *Verdict) bool {
	return cmp.Or(cmp.Compare(v.Wait, other.Wait), cmp.Compare(v.fullness, other.fullness)) < 0
}

// String returns a clause such as "eu has no node large enough".
func (v Verdict) String() string {
	switch {
	case v.Obstacle != None:
		return v.Cell + " " + v.Obstacle.String()
	case v.Wait == 0:
		return v.Cell + " has room"
	case v.Wait >= longestWait:
		return v.Cell + " has no room in sight"
	}
	return fmt.Sprintf("%s has an expected wait of %v", v.Cell, rounded(v.Wait))
}

// rounded keeps a guess from looking exact.
func rounded(wait schemas.Duration) schemas.Duration {
	unit := schemas.Duration(1)
	switch {
	case wait >= 10*schemas.Minute:
		unit = schemas.Minute
	case wait >= schemas.Second:
		unit = schemas.Second
	}
	return (wait + unit/2) / unit * unit
}

func (v *Verdict) code(w *wire.Codec) {
	wire.String(w, &v.Cell)
	wire.Bool(w, &v.Chosen)
	wire.Int(w, &v.Obstacle)
	if v.Obstacle == None {
		wire.Int(w, &v.Wait)
	}
}

// Reason is a choice's verdicts, packed into a few bytes for each cell. It is stored as it is, and is not text.
type Reason string

func (c *Chooser) reason() Reason {
	w := wire.Codec{Data: c.packed[:0]}
	for i := range c.verdicts {
		c.verdicts[i].code(&w)
	}
	c.packed = w.Data
	return Reason(w.Data)
}

// Verdicts returns one for each cell, as they stood at the choice.
func (r Reason) Verdicts() (verdicts []Verdict) {
	w := wire.Codec{Data: []byte(r), Reading: true}
	for len(w.Data) > 0 {
		var v Verdict
		v.code(&w)
		if w.Err == nil {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

// CouldRun reports whether a cell was chosen to run the app, and not only to reject it.
func (r Reason) CouldRun() bool {
	return slices.ContainsFunc(r.Verdicts(), func(v Verdict) bool { return v.Chosen && v.Obstacle == None })
}

// Summary says why the app went where it did, or why it waits.
func (r Reason) Summary() string {
	verdicts := r.Verdicts()
	at := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Chosen })
	if at < 0 {
		return "no cell could run it"
	}
	chosen := verdicts[at]
	rivals := slices.DeleteFunc(verdicts, func(v Verdict) bool { return v.Chosen || v.Obstacle != None })
	switch {
	case chosen.Obstacle != None:
		return "every cell would reject it, so " + chosen.Cell + " was to answer"
	case len(rivals) == 0:
		return "only " + chosen.Cell + " could run it"
	case slices.ContainsFunc(rivals, func(v Verdict) bool { return v.Wait == chosen.Wait }):
		return chosen.Cell + " was the emptiest of those with the least expected wait"
	}
	return chosen.Cell + " had the least expected wait"
}

// Clauses has the words of each verdict.
func (r Reason) Clauses() (clauses []string) {
	for _, v := range r.Verdicts() {
		clauses = append(clauses, v.String())
	}
	return clauses
}

// String gives the summary and the clauses in one line.
func (r Reason) String() string {
	if r == "" {
		return "there are no cells"
	}
	return r.Summary() + ": " + strings.Join(r.Clauses(), "; ")
}
