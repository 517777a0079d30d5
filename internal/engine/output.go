package engine

import (
	"example.com/allot/aggregator"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// recordBytes is roughly the size of an output record, apart from what it repeats of a request.
const recordBytes = 256

// output is what one round publishes, and shows once it is committed.
type output struct {
	decisions []schemas.Decision
	rollups   []schemas.Rollup
	invalids  []schemas.Invalid
	// copiedBytes is what the decisions repeat of their requests. The rest of each is small, or was in the round's input.
	copiedBytes int
	// repeatable is not set by the periodic rollups, which no recovery gives again.
	repeatable bool

	// read is where the input ends after the round, and events how many it took.
	read   []consumers.Position
	events int
	// view is nil between checkpoints.
	view *aggregator.View
}

type item = replica.Item[output]

// newOutput holds what a recovery can give again.
func newOutput(round *journal.Round, result scheduler.Result) output {
	out := output{decisions: result.Decisions, rollups: result.Finals, invalids: round.Invalids, copiedBytes: result.CopiedBytes}
	out.repeatable = out.records() > 0
	return out
}

func (o output) records() int { return len(o.decisions) + len(o.rollups) + len(o.invalids) }

func (o output) Repeatable() bool { return o.repeatable }

func (o output) Count() replica.Count {
	return replica.Count{Events: o.events, Decisions: len(o.decisions), Rollups: len(o.rollups), Invalids: len(o.invalids)}
}

func (o output) Size() int { return o.records()*recordBytes + o.copiedBytes }

// noteCommitted lets Committed and the metrics show an item.
func (e *Engine) noteCommitted(committed *item) {
	metrics, out := e.options.Metrics, &committed.Output
	if round := committed.Entry; round != nil {
		e.committed.Store(new(out.read))
		rejects := metrics.Refusals.Note(round.Number, round.Time, out.decisions, out.invalids)
		metrics.Rejected.Add(float64(rejects))
	}
	metrics.NoteFinals(out.rollups)
	if out.view != nil {
		metrics.Show(out.view)
	}
	metrics.Unpublished.Add(float64(out.records()))
}
