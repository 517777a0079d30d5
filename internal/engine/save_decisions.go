package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// owedDecisions finds the published decisions that must follow the workers to a new broker.
// Nobody knows how far a worker has read, so these are all that it could still have to act on:
// the allocate and stops of each running container, and every loss.
type owedDecisions struct {
	// next is the offset to read in each partition.
	next []int64
	// ofRunning has, by container, its last allocate and the stops after that.
	ofRunning map[string][]owedDecision
	losses    []owedDecision
}

type owedDecision struct {
	seq   uint64
	value []byte
}

// read goes on to the ends in held, below which past must know every decision. So a container that does not run in past is over.
func (d *owedDecisions) read(ctx context.Context, link connect.Link, held []broker.Range, past *history) error {
	running := past.sched.RunningContainers()
	former := d.ofRunning
	d.ofRunning, d.next = make(map[string][]owedDecision, len(running)), extended(d.next, len(held))
	for _, container := range running {
		d.ofRunning[container] = former[container]
	}
	for i := range held {
		for d.next[i] < held[i].End {
			from := broker.Position{Partition: broker.Partition{Topic: link.Name(schemas.TopicDecisions), Index: i}, Offset: max(d.next[i], held[i].Start)}
			err := scan(ctx, link, from, held[i].End, d.take)
			d.next[i] = held[i].End
			if errors.Is(err, broker.ErrBelowStart) { // retention has overtaken the reading
				var now []broker.Range
				now, err = link.Offsets(ctx, schemas.TopicDecisions)
				if len(now) > i {
					d.next[i] = now[i].Start
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *owedDecisions) take(record broker.Record) {
	decision, _ := schemas.DecodeDecision(record.Value) // what is not allot's stays behind
	switch decision := decision.(type) {
	case *schemas.Allocate:
		earlier, runs := d.ofRunning[decision.Container]
		// A name may be used again, and what was decided before its last allocate is about another container.
		if runs && (len(earlier) == 0 || earlier[0].seq < decision.Seq) {
			d.ofRunning[decision.Container] = []owedDecision{{decision.Seq, bytes.Clone(record.Value)}}
		}
	case *schemas.Stop:
		earlier, runs := d.ofRunning[decision.Container]
		if runs {
			d.ofRunning[decision.Container] = append(earlier, owedDecision{decision.Seq, bytes.Clone(record.Value)})
		}
	case *schemas.Lost:
		d.losses = append(d.losses, owedDecision{decision.Seq, bytes.Clone(record.Value)})
	}
}

// inOrder returns each decision once, but for those that the journal gives again.
func (d *owedDecisions) inOrder(past *history) (values [][]byte) {
	repeatedFrom, allocatedAgain := uint64(math.MaxUint64), map[string]bool{}
	for _, out := range past.unpublished {
		for _, decision := range out.decisions {
			repeatedFrom = min(repeatedFrom, decision.Head().Seq)
			if allocate, ok := decision.(*schemas.Allocate); ok {
				allocatedAgain[allocate.Container] = true
			}
		}
	}
	owed := slices.Clone(d.losses)
	for container, decisions := range d.ofRunning {
		if !allocatedAgain[container] {
			owed = append(owed, decisions...)
		}
	}
	slices.SortFunc(owed, func(a, b owedDecision) int { return cmp.Compare(a.seq, b.seq) })
	for _, decision := range slices.CompactFunc(owed, func(a, b owedDecision) bool { return a.seq == b.seq }) {
		if decision.seq < repeatedFrom {
			values = append(values, decision.value)
		}
	}
	return values
}
