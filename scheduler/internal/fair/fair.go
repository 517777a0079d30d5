// Package fair says what each queue and user is owed, and what bounds them: mins and maxes as
// amounts, headroom, user and master limits, and fair shares. It chooses nothing.
//
// All of it is worked out when it is first read after a change.
package fair

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
)

// Shares keeps what has been worked out.
type Shares struct {
	l          *ledger.Ledger
	cursor     ledger.Cursor
	partitions rows.Column[ledger.PartitionID, partition]
	queues     rows.Column[ledger.PartitionQueueID, queue]
	users      rows.Column[ledger.PartitionUserID, countedUser]
}

// New returns the shares of a ledger.
func New(l *ledger.Ledger) *Shares { return &Shares{l: l} }

// partition is worked out for one Version of a partition.
type partition struct {
	of      *ledger.Partition
	version int
	gauge   limits.Gauge
	// fair was divided among the queues in active, which were last looked for at appsVersion.
	fair        map[*ledger.PartitionQueue]resource.Vector
	active      map[*ledger.PartitionQueue]bool
	appsVersion int
}

func (s *Shares) partition(p *ledger.Partition) *partition {
	row := s.partitions.At(p.ID)
	if row.of != p || row.version != p.Version {
		config := s.l.Config
		gauge := limits.NewGauge(config.ResourceCalculator, p.Capacity, s.steps())
		*row = partition{of: p, version: p.Version, gauge: gauge}
	}
	return row
}

// Gauge returns what the user and master limits of a partition measure with.
func (s *Shares) Gauge(p *ledger.Partition) *limits.Gauge { return &s.partition(p).gauge }

// queue is worked out for one Version of its partition.
type queue struct {
	of      *ledger.PartitionQueue
	version int
	bounds  Bounds
	// users is nil until the limit on its users is first read.
	users *userLimit
	// caps is the part of that limit which is the same whatever they hold. It too is nil at first.
	caps *limits.Users
	// userMax is nil at first too.
	userMax *resource.Vector
}

func (s *Shares) queue(q *ledger.PartitionQueue) *queue {
	row := s.queues.At(q.ID)
	if row.of != q || row.version != q.Partition.Version {
		*row = queue{of: q, version: q.Partition.Version, bounds: s.workOutBounds(q)}
	}
	return row
}
