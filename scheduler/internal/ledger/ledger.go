// Package ledger is the scheduler's stored state, and its only writer.
//
// Other rooms read its rows, and change them only by calling the method of an effect. Such a method
// writes the effect for the journal, applies it, makes its decisions and notes which rows changed. It
// chooses nothing and calls no other room, so Apply can repeat stored effects under any later policy.
// Three methods change what is not stored, and say so: SetAside, QueueIn and AddOutage.
//
// Requests and containers are rows without pointers, since there may be millions of them. Queues,
// partitions, users, apps and nodes are objects, with the fields that every allocation needs first.
package ledger

import (
	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/gate"
	"example.com/allot/scheduler/internal/hashed"
	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/output"
	"example.com/allot/scheduler/internal/ports"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/router"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// An id is the number of a row. It passes to another thing once its own has ended.
type (
	// AppID is stored in effects, so recovery must give each app the one that it had.
	AppID int32
	// RequestID is stored in effects too.
	RequestID int32
	// NodeID is stored in effects too, and breaks ties between nodes.
	NodeID int32
	// ContainerID and the ids below are not stored, so no decision may depend on them.
	ContainerID int32
	// ShapeID is that of a Shape.
	ShapeID int32
	// QueueID is that of a Queue.
	QueueID int32
	// PartitionID is that of a Partition.
	PartitionID int32
	// DrainID is that of a Drain.
	DrainID int32
	// PartitionQueueID is that of a PartitionQueue.
	PartitionQueueID int32
	// PartitionAppID is that of a PartitionApp.
	PartitionAppID int32
	// PartitionUserID is that of a PartitionUser.
	PartitionUserID int32
)

// none stands in a field for an id that is not there.
const none = -1

// Ledger is one cell's state.
type Ledger struct {
	// Now is the time of the round in progress, or of the last one. Seq is the number of the last decision.
	Now schemas.Time
	Seq uint64
	// serial numbers apps, requests and reservations in the order in which they came.
	serial uint64
	// Unseen counts the containers with that Sight.
	Unseen int
	// attemptsSkipped is the last restore of an older backup, if any.
	attemptsSkipped attemptsSkipped

	Config *schemas.Config
	Names  resource.Names
	// GPU is the position of that resource in Names, or 0. HasFractions is set once a request has asked for a part of one.
	GPU          int
	HasFractions bool
	Root         *Queue
	// QueueCount counts the queues below Root.
	QueueCount int
	// Partitions are sorted by name, so the default one is first.
	Partitions []*Partition
	// Spent is what all users together hold of the budgets.
	Spent   schemas.Budgets
	Outages history.Outages
	// RecentOutcomes sums the latest outcomes of all nodes.
	RecentOutcomes faults.RecentOutcomes
	// Streaks finds by user the streaks that the nodes' records hold.
	Streaks faults.Streaks
	// Ports has those of the running gangs.
	Ports ports.Table
	// AliveNodes are those that are not lost, and SilentNodes are some of them.
	AliveNodes, SilentNodes int
	// StartedApps counts the apps that have had a container.
	StartedApps int
	// Separated is set once each source has names of its own. InheritedApps counts the unfinished apps from before that.
	Separated     bool
	InheritedApps int
	// Routers has all that have been heard of. Effects store their places.
	Routers []*router.Router
	// AppsVersion rises whenever the queues that have an app that may run can have changed.
	AppsVersion int

	requestRows   rows.Column[RequestID, Request]
	requestIDs    rows.IDs[RequestID]
	requestsByKey hashed.Table[RequestID]
	// These have a value only for the requests that need one.
	extras    rows.Column[RequestID, *terms.Extras]
	details   rows.Column[RequestID, *details]
	longNames rows.Column[RequestID, string]
	gates     rows.Column[RequestID, *gate.Gate]
	kinds     rows.Texts

	containerRows rows.Column[ContainerID, Container]
	containerIDs  rows.IDs[ContainerID]
	// pasts has a value only for the containers that have failed or been lost.
	pasts rows.Column[ContainerID, Past]

	apps            rows.Registry[AppID, App]
	nodes           rows.Registry[NodeID, Node]
	shapes          rows.Registry[ShapeID, Shape]
	queues          rows.Registry[QueueID, Queue]
	drains          rows.Registry[DrainID, Drain]
	partitionIDs    rows.IDs[PartitionID]
	partitionQueues rows.IDs[PartitionQueueID]
	partitionApps   rows.Registry[PartitionAppID, PartitionApp]
	partitionUsers  rows.Registry[PartitionUserID, PartitionUser]

	// The apps of no source have a map of their own, since one name is quicker to find than two.
	appsByName    map[string]*App
	appsOfSources map[schemas.AppName]*App
	usersByName   map[string]*User
	nodesByName   map[string]*Node
	drainsByName  map[string]*Drain
	nodesBySerial map[uint32]*Node
	nodeSerial    uint32
	// hasDevices is set once any node has had some.
	hasDevices bool

	memory

	// snapshot is the one in progress, if any. snapshots counts those that have begun.
	snapshot  *Snapshot
	snapshots int
	// readAhead is nil except while a snapshot is read.
	readAhead *readAhead
	// storedGates has the gates that a snapshot has given, until it gives their requests.
	storedGates map[RequestID]storedGate
	// restoring is set until a snapshot's end is read. hasAccounts says that the snapshot is recent enough to have them.
	restoring, hasAccounts bool

	// These belong to the round in progress.
	journal codec
	output  output.Round
	changes []Change
	// settled counts the changes of earlier rounds, so that a Cursor never has to be set back.
	settled int
	// Departed has what went away in this round, in order: each an *App, *PartitionUser, *PartitionQueue, *Partition or *Node.
	Departed []any
}

// New returns an empty ledger under a valid configuration, which no effect or decision records.
func New(config *schemas.Config) *Ledger {
	l := &Ledger{
		Names:         resource.NewNames(),
		Root:          newQueue(nil, "root"),
		appsByName:    map[string]*App{},
		appsOfSources: map[schemas.AppName]*App{},
		usersByName:   map[string]*User{},
		nodesByName:   map[string]*Node{},
		drainsByName:  map[string]*Drain{},
		nodesBySerial: map[uint32]*Node{},
	}
	l.journal.l = l
	l.queues.Put(l.Root.ID, l.Root)
	l.startRemembering()
	l.configure(config)
	return l
}

// Begin starts a round, with room for about so many decisions. A time earlier than the last round's is raised to it.
func (l *Ledger) Begin(now schemas.Time, decisions int) {
	l.Now = max(l.Now, now)
	if l.Seq == 0 {
		// Nothing has been counted yet. A start on an empty journal must not pass for the counters of an earlier one.
		for _, p := range l.Partitions {
			p.Since = l.Now
		}
	}
	l.journal.Data = l.journal.Data[:0]
	l.output.Begin(decisions)
	l.forgetOld()
}

// Effects returns the effects of the round so far, as Apply reads them. They are valid until the next Begin.
func (l *Ledger) Effects() []byte { return l.journal.Data }

// Recycle forgets the changes so far, and frees the rows of all that has ended. Until then such
// rows can still be read, so every room must have caught up before this is called.
func (l *Ledger) Recycle() {
	l.settled += len(l.changes)
	l.changes = l.changes[:0]
	clear(l.Departed)
	l.Departed = l.Departed[:0]
	for _, id := range l.requestIDs.Recycle() {
		l.extras.Clear(id)
		l.details.Clear(id)
		l.longNames.Clear(id)
		l.gates.Clear(id)
	}
	for _, id := range l.containerIDs.Recycle() {
		l.pasts.Clear(id)
	}
	l.apps.Recycle()
	l.nodes.Recycle()
	l.shapes.Recycle()
	l.queues.Recycle()
	l.drains.Recycle()
	l.partitionIDs.Recycle()
	l.partitionQueues.Recycle()
	l.partitionApps.Recycle()
	l.partitionUsers.Recycle()
}

func (l *Ledger) nextSerial() uint64 {
	l.serial++
	return l.serial
}

// oneIf lets a condition be counted.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
