// Package forecast says when room will come free, going by the estimates of what runs.
package forecast

import (
	"cmp"
	"iter"
	"slices"

	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// Unknown stands for a time that the estimates do not give. It is before every other, so nothing is expected to end by then.
const Unknown schemas.Time = -1

// Forecast follows the running containers that have an estimate.
type Forecast struct {
	l          *ledger.Ledger
	cursor     ledger.Cursor
	partitions rows.Column[ledger.PartitionID, partition]
	listed     rows.Column[ledger.ContainerID, listing]

	nodes rows.Column[ledger.NodeID, node]
	// endings is reused, since a node is worked out again each time that it changes.
	endings []ending
	// version rises whenever the start of a reservation's holder may have moved, as it does when now does.
	version    int
	now        schemas.Time
	gangStarts map[*ledger.Request]schemas.Time
	// moved has the nodes that have changed since the version movedFrom. Gaps that are older than that are gathered afresh.
	moved     []ledger.NodeID
	movedFrom int
	// outdated and isOutdated are reused by each mending of the gaps.
	outdated   []ledger.NodeID
	isOutdated rows.Set[ledger.NodeID]
}

// mostMoved is how many changes to nodes are followed one by one.
const mostMoved = 64

type partition struct {
	// endings has the containers that are charged to the partition, by when they are expected to end.
	endings btree.Tree[btree.Plain]
	// gaps are as of version, when followed was the number of nodes that had moved.
	gaps              []gap
	version, followed int
}

// node is what the estimates on one say, whatever the time. It is known until the node next changes.
type node struct {
	// free means that all that is reserved there is free already. Otherwise it is so at ready, unless firstEnd passes first.
	known, free     bool
	firstEnd, ready schemas.Time
}

type ending struct {
	at      schemas.Time
	request ledger.RequestID
}

// listing is a container's place in the endings of a partition.
type listing struct {
	key       btree.Key
	partition ledger.PartitionID
	listed    bool
}

// New returns the forecast of a ledger.
func New(l *ledger.Ledger) *Forecast {
	return &Forecast{l: l, version: 1, movedFrom: 1, gangStarts: map[*ledger.Request]schemas.Time{}}
}

// CatchUp follows the ledger's changes.
func (f *Forecast) CatchUp() {
	if changes := f.l.Since(&f.cursor); len(changes) > 0 || f.now != f.l.Now {
		f.follow(changes)
	}
}

func (f *Forecast) follow(changes []ledger.Change) {
	afresh, before := f.now != f.l.Now, len(f.moved)
	for _, change := range changes {
		switch change.Kind {
		case ledger.ContainerStarted:
			f.nodes.Clear(change.Node)
			if change.Traits&ledger.HasEstimate != 0 {
				c := f.l.Container(ledger.ContainerID(change.ID))
				f.relist(c)
				// Any other start takes only room that no reservation waits for.
				if c.Backfills {
					f.moved = append(f.moved, change.Node)
				}
			}
		case ledger.ContainerEnded:
			if change.Traits&ledger.HasEstimate != 0 {
				f.relist(f.l.Container(ledger.ContainerID(change.ID)))
			}
			f.nodes.Clear(change.Node)
			afresh = true
		case ledger.NodeChanged:
			f.nodes.Clear(change.Node)
			afresh = true
		case ledger.ContainerStopping, ledger.Reserved, ledger.Unreserved:
			f.nodes.Clear(change.Node)
			f.moved = append(f.moved, change.Node)
		}
	}
	if !afresh && len(f.moved) == before {
		return
	}
	f.version++
	f.now = f.l.Now
	clear(f.gangStarts)
	if afresh || len(f.moved) > mostMoved {
		f.moved, f.movedFrom = f.moved[:0], f.version
	}
}

func (f *Forecast) relist(c *ledger.Container) {
	at := f.listed.At(c.ID)
	if at.listed {
		f.partitions.At(at.partition).endings.Remove(at.key)
	}
	*at = listing{}
	end, estimated := f.ExpectedEnd(c)
	if !c.Running || !estimated {
		return
	}
	at.key = btree.Key{Major: int64(end), Minor: int64(f.l.SortKey(c))}
	at.partition, at.listed = f.l.PartitionApp(c.Charged).Queue.Partition.ID, true
	f.partitions.At(at.partition).endings.Put(btree.Entry[btree.Plain]{Key: at.key, ID: int32(c.ID)})
}

// ExpectedEnd returns when a running container is expected to end, if it has an estimate.
func (f *Forecast) ExpectedEnd(c *ledger.Container) (end schemas.Time, estimated bool) {
	expected := f.l.TermsOf(c).Expected
	return c.Since.Add(expected), expected > 0
}

// endedBy returns a test of whether its estimate says that a container will have ended by a time.
func (f *Forecast) endedBy(at schemas.Time) func(*ledger.Container) bool {
	return func(c *ledger.Container) bool {
		end, estimated := f.ExpectedEnd(c)
		return estimated && end <= at
	}
}

// HasEndings reports whether any container of a partition has an estimate.
func (f *Forecast) HasEndings(p *ledger.Partition) bool {
	f.CatchUp()
	return !f.partitions.At(p.ID).endings.Empty()
}

// Endings yields those containers with their expected ends, soonest first.
func (f *Forecast) Endings(p *ledger.Partition) iter.Seq2[*ledger.Container, schemas.Time] {
	f.CatchUp()
	return func(yield func(*ledger.Container, schemas.Time) bool) {
		for e := range f.partitions.At(p.ID).endings.All {
			if !yield(f.l.Container(ledger.ContainerID(e.ID)), schemas.Time(e.Key.Major)) {
				return
			}
		}
	}
}

// HolderStart returns when the container or the gang that a reservation is for can start, or Unknown.
func (f *Forecast) HolderStart(res *ledger.Reservation) schemas.Time {
	f.CatchUp()
	r := res.Request
	switch {
	case res.Claimed:
		return Unknown
	case !r.Gang:
		return f.readyAt(res.Node)
	}
	start, known := f.gangStarts[r]
	if !known {
		start = f.gangStart(r)
		f.gangStarts[r] = start
	}
	return start
}

func (f *Forecast) gangStart(r *ledger.Request) schemas.Time {
	start := f.l.Now
	for _, member := range f.l.Reservations(r) {
		ready := f.readyAt(member.Node)
		if ready == Unknown {
			return Unknown
		}
		start = max(start, ready)
	}
	return start
}

// readyAt returns when all that is reserved on a node will be free. That is Unknown while a container there is stopping
// or past its estimate, as it may end at any moment. So the mere passing of time never opens room for backfill.
func (f *Forecast) readyAt(of *ledger.Node) schemas.Time {
	n := f.nodes.At(of.ID)
	if !n.known {
		*n = f.workOut(of)
	}
	switch {
	case n.free:
		return f.l.Now
	case n.firstEnd <= f.l.Now:
		return Unknown
	}
	return n.ready
}

func (f *Forecast) workOut(of *ledger.Node) node {
	free := of.Free()
	n := node{known: true, free: of.Reserved.Fits(free) && gpus.HoldsReserved(f.l, of, nil), ready: Unknown}
	if n.free {
		return n
	}
	endings := f.endings[:0]
	for c := range f.l.RunningOn(of) {
		if c.Stop != 0 {
			return n
		}
		if end, estimated := f.ExpectedEnd(c); estimated {
			endings = append(endings, ending{end, c.Request})
		}
	}
	f.endings = endings
	slices.SortFunc(endings, func(a, b ending) int { return cmp.Compare(a.at, b.at) })
	for _, e := range endings {
		free.Add(f.l.Shape(f.l.Request(e.request)).Size, 1)
		if of.Reserved.Fits(free) && gpus.HoldsReserved(f.l, of, f.endedBy(e.at)) {
			n.firstEnd, n.ready = endings[0].at, e.at
			break
		}
	}
	return n
}

// FreeWithout returns what would be free on a node, reserved or not, if some of its containers had ended.
func (f *Forecast) FreeWithout(n *ledger.Node, ended func(*ledger.Container) bool) resource.Vector {
	free := n.Free()
	for c := range f.l.RunningOn(n) {
		if ended(c) {
			free.Add(f.l.Shape(f.l.RequestOf(c)).Size, 1)
		}
	}
	return free
}

// FreeAfterStops is FreeWithout the containers that have been told to stop.
func (f *Forecast) FreeAfterStops(n *ledger.Node) resource.Vector {
	return f.FreeWithout(n, gpus.IsStopping)
}

// HeldAfter returns what a node's containers keep from those of a size, but for the ones that estimates say will have ended by a time.
func (f *Forecast) HeldAfter(n *ledger.Node, size resource.Vector, at schemas.Time) resource.Vector {
	ended := f.endedBy(at)
	return n.Capacity.Minus(gpus.Case{Gone: ended}.Usable(f.l, n, size, f.FreeWithout(n, ended)))
}

// Version rises whenever the start of a holder may have moved, or a node has gained room.
func (f *Forecast) Version() int {
	f.CatchUp()
	return f.version
}
