package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/copies"
	"example.com/allot/internal/replica"
	"example.com/allot/schemas"
)

// owedDecisions finds the published decisions that must follow a cluster to a new broker.
// Nobody knows how far a worker has read, so these include all that it could still have to act on.
type owedDecisions struct {
	// next has the offset to read in each partition.
	next map[schemas.Topic][]int64
	// ofRunning has, by running container, its last allocate and the stops after that.
	ofRunning map[string][]owedDecision
	losses    []owedDecision
	// accepts are those of the open requests, by which `allot wait` and history know of them.
	accepts map[openRequest]owedDecision
	// uncopied are the results that a source's topic may lack.
	uncopied []owedDecision
}

type openRequest struct {
	app schemas.AppName
	id  string
}

func newOwedDecisions() *owedDecisions {
	return &owedDecisions{next: map[schemas.Topic][]int64{}, accepts: map[openRequest]owedDecision{}}
}

type owedDecision struct {
	seq   uint64
	value []byte
}

// read goes on in both topics. past must know every decision below the ends in decided, so that a container which does not run in past is over.
func (d *owedDecisions) read(ctx context.Context, link connect.Link, decided []broker.Range, past *history) error {
	running, former := past.sched.RunningContainers(), d.ofRunning
	d.ofRunning = make(map[string][]owedDecision, len(running))
	for _, container := range running {
		d.ofRunning[container] = former[container]
	}
	if err := d.readTopic(ctx, link, schemas.TopicDecisions, decided, d.takeDecision); err != nil {
		return err
	}
	results, err := link.Offsets(ctx, schemas.TopicResults)
	if err != nil {
		return err
	}
	return d.readTopic(ctx, link, schemas.TopicResults, results, d.takeResult)
}

func (d *owedDecisions) readTopic(ctx context.Context, link connect.Link, topic schemas.Topic, held []broker.Range, take func(broker.Record)) error {
	next := replica.Extended(d.next[topic], len(held))
	d.next[topic] = next
	for i := range held {
		for next[i] < held[i].End {
			from := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: i}, Offset: max(next[i], held[i].Start)}
			err := replica.Scan(ctx, link, from, held[i].End, take)
			next[i] = held[i].End
			if errors.Is(err, broker.ErrBelowStart) { // retention has overtaken the reading
				var now []broker.Range
				now, err = link.Offsets(ctx, topic)
				if len(now) > i {
					next[i] = now[i].Start
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *owedDecisions) takeResult(record broker.Record) {
	decision, _ := schemas.DecodeDecision(record.Value) // what is not allot's stays behind
	switch decision := decision.(type) {
	case *schemas.Accept:
		if !decision.Duplicate {
			d.accepts[openRequest{schemas.AppOf(decision), decision.Request}] = owedDecision{decision.Seq, bytes.Clone(record.Value)}
		}
	case *schemas.Done:
		delete(d.accepts, openRequest{schemas.AppOf(decision), decision.Request})
	}
}

func (d *owedDecisions) takeDecision(record broker.Record) {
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

func (d *owedDecisions) addUncopied(value []byte) {
	decision, err := schemas.DecodeDecision(value)
	if err == nil {
		d.uncopied = append(d.uncopied, owedDecision{decision.Head().Seq, bytes.Clone(value)})
	}
}

// readUncopied passes on the records of a shared topic that a source's own topic may lack.
func readUncopied(ctx context.Context, link connect.Link, past *history, topic schemas.Topic, take func(value []byte)) error {
	if len(past.sched.Config().Sources) == 0 {
		return nil
	}
	ranges, err := link.Offsets(ctx, topic)
	if err != nil {
		return err
	}
	owed := copies.NewOwed(link.Prefix, topic, past.Copied)
	for i, held := range ranges {
		from := broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: i}, Offset: owed.From(i, held)}
		err := replica.Scan(ctx, link, from, held.End, func(record broker.Record) {
			if owed.Has(i, record) {
				take(record.Value)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// inOrder returns each decision once, but for those that the journal gives again.
func (d *owedDecisions) inOrder(past *history) (values [][]byte) {
	repeatedFrom, allocatedAgain := uint64(math.MaxUint64), map[string]bool{}
	for _, waiting := range past.Unpublished {
		for _, decision := range waiting.Output.decisions {
			repeatedFrom = min(repeatedFrom, decision.Head().Seq)
			if allocate, ok := decision.(*schemas.Allocate); ok {
				allocatedAgain[allocate.Container] = true
			}
		}
	}
	owed := slices.AppendSeq(slices.Concat(d.losses, d.uncopied), maps.Values(d.accepts))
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
