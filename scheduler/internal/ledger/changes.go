package ledger

// The ledger tells nobody when it changes. It lists the rows that did, and each room reads that
// list, from where it last stopped, before it uses its own indexes. A change says only where to
// look: by the time that a room reads it, the row may have changed again, or ended.

// ChangeKind says what a Change is about.
type ChangeKind uint8

// The kinds of change, and what the ID of each is.
const (
	// RequestChanged is any change to what a request waits for or holds, and its end. The ID is the request's.
	RequestChanged ChangeKind = iota
	// Reserved and Unreserved come before a RequestChanged, and have the same ID and a Node.
	Reserved
	Unreserved
	// HeadroomReleased comes before a RequestChanged too.
	HeadroomReleased
	// RequestEnded has the ID of a request that has ended, in an app where some request waited for a parent.
	RequestEnded

	// These three have the ID of a container, and its Node. Their Owner is the one that is charged.
	ContainerStarted
	ContainerStopping
	ContainerEnded
	// DelayChanged has the ID of a container that has begun or ended its pause before a retry.
	DelayChanged
	// AppChanged is a change to an app's Blocks, its admission, its idleness or what it borrows, and its end.
	AppChanged
	// AppFinished says that an app is closed and has no open request.
	AppFinished
	// UserChanged has the ID of a PartitionUser. Unless its queue limits users, it says only that one of its apps ended.
	UserChanged
	// NodeChanged is a change to what a node is or states, or to whose full streak it has, and its end.
	// This and the next three have only a Node.
	NodeChanged
	// NodeCounted is a change to a node's counters alone.
	NodeCounted
	// EvidenceChanged is a change to a node's record of faults.
	EvidenceChanged
	// FailedBesideReservation says that a container failed on a node where its app has reserved room.
	FailedBesideReservation
	// QueueChanged says that a queue has become idle, or ceased to be.
	QueueChanged
	DrainChanged
	// ShapeNumbered has the ID of a shape that has been given a Bit.
	ShapeNumbered
	// LeaseChanged says that a router's lease has begun or ended.
	LeaseChanged
	// Configured says that every setting may have changed.
	Configured
	// Recovered says that effects were applied which no room of this process chose.
	Recovered
)

// Traits let a room pass over the changes that it has no interest in, without reading their rows.
type Traits uint8

// The traits of a request, and of its containers.
const (
	IsMaster Traits = 1 << iota
	HasEstimate
	HasMaxRun
	HasMaxWait
	HasGate
)

// Change says that a row has changed.
type Change struct {
	Kind   ChangeKind
	Traits Traits
	ID     int32
	Node   NodeID
	// Owner is set for a change to a request or a container.
	Owner PartitionAppID
}

// Cursor is how far a room has read the changes. The zero Cursor has read none.
type Cursor int

// Since returns the changes that a cursor has yet to read, and moves it past them.
func (l *Ledger) Since(c *Cursor) []Change {
	unread := l.changes[int(*c)-l.settled:]
	*c += Cursor(len(unread))
	return unread
}

// HasChanges reports whether anything has changed since the last Recycle.
func (l *Ledger) HasChanges() bool { return len(l.changes) > 0 }

func (l *Ledger) note(kind ChangeKind, id int32) {
	l.changes = append(l.changes, Change{Kind: kind, ID: id})
}

func (l *Ledger) noteNode(kind ChangeKind, n *Node) {
	l.changes = append(l.changes, Change{Kind: kind, Node: n.ID})
}

func (l *Ledger) noteRequest(kind ChangeKind, r *Request, node NodeID) {
	l.changes = append(l.changes, Change{kind, r.Traits, int32(r.ID), node, r.Owner})
}

func (l *Ledger) noteContainer(kind ChangeKind, r *Request, c *Container) {
	l.changes = append(l.changes, Change{kind, r.Traits, int32(c.ID), c.Node, c.Charged})
}

// ChangesWhatCouldFit reports whether a change of this kind can alter where a request could run if the nodes were empty.
func (k ChangeKind) ChangesWhatCouldFit() bool {
	return k == NodeChanged || k == FailedBesideReservation || k == Configured || k == Recovered
}
