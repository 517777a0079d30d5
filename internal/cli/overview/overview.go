// Package overview finds the latest rollups of every partition and queue, from the end of the metrics
// topic, and tells whether allot has decided anything since.
package overview

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

const (
	firstWindow  = 256
	windowGrowth = 4
)

// Overview is the cluster at Time. Queues are in the order of their tree.
type Overview struct {
	Time       schemas.Time             `json:"time"`
	Partitions []*schemas.ClusterRollup `json:"partitions"`
	Queues     []*schemas.QueueRollup   `json:"queues"`
}

// NextTime is when allot meant to describe the cluster again, at the latest.
func (o *Overview) NextTime() schemas.Time { return max(o.Partitions[0].NextTime, o.Time) }

// Reader follows the metrics topic. It is not safe for concurrent use.
type Reader struct {
	consumer *consumers.Consumer
	// sets has the rollups of each time, since those of one time arrive through several of the topic's partitions.
	sets map[schemas.Time]set
}

// set has the cluster and queue rollups of one time, by their keys.
type set map[string]schemas.Rollup

// Open reads ever more of the topic's end, until that holds a whole set of rollups. The caller closes the Reader.
func Open(ctx context.Context, link connect.Link) (*Reader, error) {
	r := &Reader{consumer: consumers.Unassigned(link)}
	for records := int64(firstWindow); ; records *= windowGrowth {
		cutAt, err := r.readEnd(ctx, link, records)
		latest := r.latestWhole()
		switch {
		case errors.Is(err, consumers.ErrDeleted): // retention moved the start meanwhile
		case err != nil:
			r.Close()
			return nil, err
		case latest > cutAt:
			return r, nil
		case cutAt == 0:
			r.Close()
			return nil, errors.New("there are no rollups on " + link.Name(schemas.TopicMetrics) + ": is `allot serve` running?")
		}
	}
}

// Close stops reading, and leaves the link open.
func (r *Reader) Close() { r.consumer.Assign(nil) }

// readEnd reads the last records of each partition. Rollups up to the time that it returns may lie before those.
func (r *Reader) readEnd(ctx context.Context, link connect.Link, records int64) (cutAt schemas.Time, _ error) {
	r.Close()
	r.sets = map[schemas.Time]set{}
	ranges, err := link.Offsets(ctx, schemas.TopicMetrics)
	if err != nil {
		return 0, err
	}
	from, firstRead := make([]consumers.Position, len(ranges)), make([]schemas.Time, len(ranges))
	for i, held := range ranges {
		from[i] = consumers.Position{Topic: schemas.TopicMetrics, Partition: i, Offset: max(held.Start, held.End-records)}
		if from[i].Offset > held.Start {
			firstRead[i] = schemas.MaxTime
		}
	}
	r.consumer.Assign(from)
	for record, err := range r.consumer.Backlog(ctx) {
		if err != nil {
			return 0, err
		}
		if record.Rollup != nil {
			firstRead[record.Partition] = min(firstRead[record.Partition], record.Rollup.Head().Time)
			r.add(record.Rollup)
		}
	}
	return slices.Max(firstRead), nil
}

// Await reads on until Latest is of the given time or later.
func (r *Reader) Await(ctx context.Context, at schemas.Time) error {
	for r.latestWhole() < at {
		records, err := r.consumer.Poll(ctx)
		if err != nil {
			return err
		}
		for _, record := range records {
			r.add(record.Rollup)
		}
	}
	return nil
}

func (r *Reader) add(rollup schemas.Rollup) {
	switch rollup.(type) {
	case *schemas.ClusterRollup, *schemas.QueueRollup:
	default:
		return
	}
	head := rollup.Head()
	if head.Final {
		return
	}
	if r.sets[head.Time] == nil {
		r.sets[head.Time] = set{}
	}
	r.sets[head.Time][schemas.RollupKey(rollup)] = rollup
}

// latestWhole is the time of the latest set of which no rollup is still on its way, or 0.
func (r *Reader) latestWhole() (latest schemas.Time) {
	defaultPartition := schemas.RollupKey(&schemas.ClusterRollup{})
	for at, rollups := range r.sets {
		cluster, arrived := rollups[defaultPartition].(*schemas.ClusterRollup)
		if arrived && len(rollups) >= cluster.SetSize {
			latest = max(latest, at)
		}
	}
	return latest
}

// Latest is the latest whole set that has been read.
func (r *Reader) Latest() *Overview {
	o := &Overview{Time: r.latestWhole()}
	for _, rollup := range r.sets[o.Time] {
		switch rollup := rollup.(type) {
		case *schemas.ClusterRollup:
			o.Partitions = append(o.Partitions, rollup)
		case *schemas.QueueRollup:
			o.Queues = append(o.Queues, rollup)
		}
	}
	slices.SortFunc(o.Partitions, func(a, b *schemas.ClusterRollup) int { return cmp.Compare(a.Partition, b.Partition) })
	slices.SortFunc(o.Queues, func(a, b *schemas.QueueRollup) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), slices.Compare(strings.Split(a.Name, "."), strings.Split(b.Name, ".")))
	})
	return o
}
