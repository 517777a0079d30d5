package ledger

import (
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/settings"
	"example.com/allot/schemas"
)

// Queue is one queue of the tree. What it holds in each partition is in its PartitionQueues.
// After a reload it can have both children and apps, until the old ones have gone.
type Queue struct {
	Path   string
	Parent *Queue
	settings.Queue
	// ActiveWeight sums the weights of its active users. AskingUsers have containers waiting.
	ActiveWeight schemas.Decimal
	AskingUsers  int
	Habits       *history.Habits

	ID       QueueID
	Name     string
	Depth    int
	Children map[string]*Queue
	Since    schemas.Time
	// Created is set if the configuration does not list the queue, and Removed if it could not create it either.
	Created, Removed bool
	// Idle is set, since IdleSince, for a created queue that nothing keeps.
	Idle      bool
	IdleSince schemas.Time
	// creator pays for the queue in budgets.created_queues.
	creator *User

	// Apps includes those of its children.
	Apps        int
	RunningApps AppLimit
	users       map[*User]*QueueUser
	partitions  map[*Partition]*PartitionQueue
}

func newQueue(parent *Queue, name string) *Queue {
	q := &Queue{Name: name, Path: name, Parent: parent}
	if parent != nil {
		q.Path, q.Depth = parent.Path+"."+name, parent.Depth+1
	}
	return q
}

// WouldCreate returns the child that q makes on first use. That is not part of the tree.
func (q *Queue) WouldCreate(name string) *Queue {
	child := newQueue(q, name)
	child.Created = true
	child.adopt(q.Template())
	return child
}

// adopt takes on a queue's own settings, with what they inherit.
func (q *Queue) adopt(own *schemas.Queue) {
	inherited := settings.Defaults()
	if q.Parent != nil {
		inherited = &q.Parent.Queue
	}
	q.Queue = inherited.Child(own)
	q.RunningApps.Most = own.MaxRunningApps
}

// SortedChildren returns the children by name.
func (q *Queue) SortedChildren() []*Queue {
	return slices.SortedFunc(maps.Values(q.Children), func(a, b *Queue) int { return strings.Compare(a.Name, b.Name) })
}

// MayUse reports whether the queue has access to a partition.
func (q *Queue) MayUse(partitionName string) bool {
	for ; q != nil && partitionName != ""; q = q.Parent {
		if _, listed := q.Settings.Partitions[partitionName]; q.Settings.Partitions != nil && !listed {
			return false
		}
	}
	return true
}

// Queue returns a queue by its id. It may have been removed in this round.
func (l *Ledger) Queue(id QueueID) *Queue { return l.queues.Get(id) }

// FindQueue follows a path, with or without "root.", as far as it exists. It also returns the names that are left.
func (l *Ledger) FindQueue(path string) (q *Queue, missing []string) {
	q = l.Root
	if path == q.Path {
		return q, nil
	}
	path = strings.TrimPrefix(path, "root.")
	for {
		name, rest, more := strings.Cut(path, ".")
		child := q.Children[name]
		switch {
		case child == nil:
			return q, strings.Split(path, ".")
		case !more:
			return child, nil
		}
		q, path = child, rest
	}
}

func (l *Ledger) addQueue(q *Queue) {
	if q.Parent.Children == nil {
		q.Parent.Children = map[string]*Queue{}
	}
	q.Parent.Children[q.Name] = q
	q.ID, q.Since = l.queues.Next(), l.Now
	l.queues.Put(q.ID, q)
	l.QueueCount++
}

// checkIdle follows a change to what keeps a queue. One that the configuration has removed goes as soon as it is idle.
func (l *Ledger) checkIdle(q *Queue) {
	idle := q.Created && q.Apps == 0 && len(q.Children) == 0
	switch {
	case idle && q.Removed:
		l.removeQueue(q)
	case idle != q.Idle:
		l.setIdle(q, idle)
	}
}

func (l *Ledger) setIdle(q *Queue, idle bool) {
	q.Idle, q.IdleSince = idle, l.Now
	l.note(QueueChanged, int32(q.ID))
}

func (l *Ledger) removeQueue(q *Queue) {
	for _, p := range l.Partitions {
		l.removePartitionQueue(q, p)
	}
	l.setIdle(q, false)
	delete(q.Parent.Children, q.Name)
	l.queues.Retire(q.ID)
	l.QueueCount--
	if q.creator != nil {
		l.spend(q.creator, schemas.Budgets{CreatedQueues: -1})
	}
	l.checkIdle(q.Parent)
}

// RemoveQueue ends a created queue that is idle.
func (l *Ledger) RemoveQueue(q *Queue) { l.do(opQueueRemoved, &queueRemoved{q}) }

type queueRemoved struct{ queue *Queue }

func (e *queueRemoved) code(c *codec) {
	c.queue(&e.queue)
	c.expect(func() bool { return e.queue.Created && e.queue.Apps+len(e.queue.Children) == 0 }, "an idle queue")
}

func (e *queueRemoved) apply(l *Ledger) { l.removeQueue(e.queue) }
