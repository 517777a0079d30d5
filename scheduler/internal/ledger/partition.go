package ledger

import (
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// Partition is a set of nodes, and the work that waits for them. Each is scheduled by its own totals.
type Partition struct {
	ID   PartitionID
	Name string
	Root *PartitionQueue
	// Version rises with each change to the Capacity, the resource names or the configuration.
	Version int
	// Nodes includes the lost ones. Alive and Capacity do not.
	Nodes, Alive int
	Capacity     resource.Vector
	States       map[schemas.NodeState]int
	// Faulty has the nodes in that state.
	Faulty map[*Node]struct{}
	// Holders has, by serial, the requests that have a reservation or hold headroom.
	Holders []*Request

	// Lends is set if the partition is not exclusive. LentNodes counts those of its nodes that run borrowers.
	Lends     bool
	LentNodes int
	// Declared is set once a node or the configuration has named it, and not only a request.
	Declared bool
	Since    schemas.Time

	apps     int
	noRivals usage.Rivals
	shapeTable
}

// PartitionQueue is one queue in one partition.
type PartitionQueue struct {
	Parent    *PartitionQueue
	Queue     *Queue
	Partition *Partition
	ID        PartitionQueueID
	// EverUsed is set once an app at or below it has asked for this partition, or borrowed it.
	EverUsed bool

	// These sums include the queue's children.
	Used       resource.Meter
	Pending    resource.Backlog
	Containers schemas.ContainerCounts
	// Reserved is room on nodes, and Held is headroom under a max.
	Reserved, Held resource.Vector
	// Borrowed is what it runs on lent nodes. That counts only in the order.
	Borrowed resource.Vector
	// Account is its use among its siblings, and Rivals are its own children or users.
	Account  usage.Account
	Rivals   usage.Rivals
	Counters history.Counters
	// Masters and Stopping are parts of Used. Claimed is the part of Reserved for which containers were stopped.
	Masters, Stopping, Claimed resource.Vector
	// Holder is the request that holds headroom because of this queue's max. Holds counts those at or below it.
	Holder *Request
	Holds  int
	// Unsized has the open requests that name a resource which the cluster lacks.
	Unsized map[RequestID]struct{}

	// The rest is about the apps of the queue itself, and not of its children.
	Apps        AppCounts
	ActiveUsers int
	// WaitingSince has an entry for each request that waits.
	WaitingSince history.Times
	// MasterUse has the masters that run, and those that are permitted to.
	MasterUse   resource.Vector
	Users       map[*QueueUser]*PartitionUser
	StartedApps history.Ages
}

// Contains reports whether other is q or below it.
func (q *PartitionQueue) Contains(other *PartitionQueue) bool {
	for other != nil && other != q {
		other = other.Parent
	}
	return other != nil
}

// Find returns the queue in a partition, or nil if nothing has needed it there.
func (q *Queue) Find(p *Partition) *PartitionQueue { return q.partitions[p] }

// QueueIn returns a queue in a partition. A row is made when it is first needed, and an empty one means the same as none.
func (l *Ledger) QueueIn(q *Queue, p *Partition) *PartitionQueue {
	if found := q.partitions[p]; found != nil {
		return found
	}
	added := &PartitionQueue{ID: l.partitionQueues.Next(), Queue: q, Partition: p}
	l.partitionQueues.Take(added.ID)
	if q.Parent != nil {
		added.Parent = l.QueueIn(q.Parent, p)
	}
	if q.partitions == nil {
		q.partitions = map[*Partition]*PartitionQueue{}
	}
	q.partitions[p] = added
	return added
}

// ShownIn reports whether the queue has rollups in a partition: it may use it, or has used it.
func (q *Queue) ShownIn(p *Partition) bool {
	return p.Declared && q.MayUse(p.Name) || q.partitions[p] != nil && q.partitions[p].EverUsed
}

func (l *Ledger) removePartitionQueue(q *Queue, p *Partition) {
	if q.ShownIn(p) {
		l.Departed = append(l.Departed, l.QueueIn(q, p))
	}
	if removed := q.partitions[p]; removed != nil {
		l.keepIdle(removed.accountName(""), removed.Tenant())
		l.partitionQueues.Retire(removed.ID)
		delete(q.partitions, p)
	}
	l.AppsVersion++
}

func (q *PartitionQueue) listUnsized(r *Request, unsized bool) {
	for ; q != nil; q = q.Parent {
		if !unsized {
			delete(q.Unsized, r.ID)
			continue
		}
		if q.Unsized == nil {
			q.Unsized = map[RequestID]struct{}{}
		}
		q.Unsized[r.ID] = struct{}{}
	}
}

// partitionPosition returns the position that a partition has, or would get.
func (l *Ledger) partitionPosition(name string) (at int, found bool) {
	return slices.BinarySearchFunc(l.Partitions, name, func(p *Partition, name string) int { return strings.Compare(p.Name, name) })
}

// FindPartition returns a partition by its name, or nil.
func (l *Ledger) FindPartition(name string) *Partition {
	if at, found := l.partitionPosition(name); found {
		return l.Partitions[at]
	}
	return nil
}

func (l *Ledger) ensurePartition(name string) *Partition {
	at, found := l.partitionPosition(name)
	if found {
		return l.Partitions[at]
	}
	p := &Partition{
		ID: l.partitionIDs.Next(), Name: name, Since: l.Now, Declared: name == "",
		States: map[schemas.NodeState]int{}, Faulty: map[*Node]struct{}{},
	}
	l.partitionIDs.Take(p.ID)
	p.shapesByKey = map[string]*Shape{}
	p.Root = l.QueueIn(l.Root, p)
	p.configure(l.Config)
	l.Partitions = slices.Insert(l.Partitions, at, p)
	return p
}

func (p *Partition) configure(config *schemas.Config) {
	exclusive := config.Partitions[p.Name].Exclusive
	p.Lends = p.Name != "" && exclusive != nil && !*exclusive
	p.Version++
}

// removePartitionIfUnused keeps requests from growing the list of partitions for good.
func (l *Ledger) removePartitionIfUnused(p *Partition) {
	if _, configured := l.Config.Partitions[p.Name]; p.Name == "" || configured || p.Nodes+p.apps > 0 {
		return
	}
	l.Departed = append(l.Departed, p)
	l.removeQueuesIn(p, l.Root)
	for _, sh := range p.ShapesByBit {
		if sh != nil {
			l.dropShape(sh)
		}
	}
	l.partitionIDs.Retire(p.ID)
	l.Partitions = slices.DeleteFunc(l.Partitions, func(other *Partition) bool { return other == p })
}

func (l *Ledger) removeQueuesIn(p *Partition, q *Queue) {
	for _, child := range q.SortedChildren() {
		l.removeQueuesIn(p, child)
	}
	l.removePartitionQueue(q, p)
}
