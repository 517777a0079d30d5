package audit

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/ports"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// audit has the sums that the rows give. Each table has them by the thing of the ledger that should agree.
type audit struct {
	l      *ledger.Ledger
	books  ledger.ForAudit
	faults []string

	nodes           table[*ledger.Node, nodeSums]
	partitions      table[*ledger.Partition, partitionSums]
	queues          table[*ledger.Queue, queueSums]
	userSums        table[*ledger.User, userSums]
	queueUsers      table[*ledger.QueueUser, queueUserSums]
	partitionQueues table[*ledger.PartitionQueue, partitionQueueSums]
	partitionUsers  table[*ledger.PartitionUser, partitionUserSums]
	partitionApps   table[*ledger.PartitionApp, partitionAppSums]
	shapes          table[*ledger.Shape, int]
	all             cellSums
	ports           ports.Table
}

func newAudit(l *ledger.Ledger) *audit { return &audit{l: l, books: l.ForAudit()} }

// table gives sums that are zero at first. A check takes them out, so any that are
// left belong to a thing that a row points at and that the ledger no longer lists.
type table[K comparable, V any] struct{ left map[K]*V }

func (t *table[K, V]) of(key K) *V {
	if t.left == nil {
		t.left = map[K]*V{}
	}
	if t.left[key] == nil {
		t.left[key] = new(V)
	}
	return t.left[key]
}

func (t *table[K, V]) take(key K) *V {
	sums := t.of(key)
	delete(t.left, key)
	return sums
}

// bag counts how often each key was added.
type bag[K comparable] map[K]int

func (b *bag[K]) add(key K) {
	if *b == nil {
		*b = bag[K]{}
	}
	(*b)[key]++
}

// isSet reports whether the bag has each key of a set once, and no other.
func (b bag[K]) isSet(set map[K]struct{}) bool {
	for key := range set {
		if b[key] != 1 {
			return false
		}
	}
	return len(b) == len(set)
}

type cellSums struct {
	apps, startedApps, inheritedApps, requests, containers, shapes int
	nodes, aliveNodes, silentNodes                                 int
	queues, partitionQueues, partitionUsers, partitionApps         int
	spent                                                          schemas.Budgets
}

type nodeSums struct {
	used, reserved, masters, stopping   resource.Vector
	containers, reservations, borrowers int
}

type partitionSums struct {
	nodes, alive, lent, apps int
	capacity                 resource.Vector
	states                   bag[schemas.NodeState]
	faulty                   bag[*ledger.Node]
	holders                  []*ledger.Request
}

type queueSums struct{ apps, admitted int }

type userSums struct {
	apps, admitted int
	spent          schemas.Budgets
	partitions     bag[*ledger.Partition]
}

type queueUserSums struct{ apps, asking, unblocked int }

type partitionQueueSums struct {
	used, reserved, held, borrowed        resource.Vector
	masters, stopping, claimed, masterUse resource.Vector
	pending                               resource.Backlog
	containers                            schemas.ContainerCounts
	holder                                *ledger.Request
	holds, activeUsers, users             int
	visited                               bool
	unsized                               bag[ledger.RequestID]
	apps                                  ledger.AppCounts
	waitingSince, startedByMinute         bag[schemas.Time]
}

type partitionUserSums struct {
	used, reserved, masterUse, borrowed resource.Vector
	waiting                             int
	pending                             resource.Backlog
	apps                                ledger.AppCounts
}

type partitionAppSums struct {
	used, borrowed resource.Vector
	pending        resource.Backlog
}

// upward yields the sums of a queue in a partition, and then those of its ancestors.
func (x *audit) upward(q *ledger.PartitionQueue) func(yield func(*partitionQueueSums) bool) {
	return func(yield func(*partitionQueueSums) bool) {
		for at := q; at != nil; at = at.Parent {
			if !yield(x.partitionQueues.of(at)) {
				return
			}
		}
	}
}
