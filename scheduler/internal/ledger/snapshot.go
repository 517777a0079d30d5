package ledger

import (
	"errors"
	"fmt"
	"maps"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// A snapshot is a run of records, each a tag and its fields. Only what effects made is
// stored: the sums are rebuilt by the code that keeps them, and the rooms rebuild their indexes.
// As with effects, a tag's fields never change, and a new layout takes a new tag.
type tag int

const (
	tagCluster tag = iota + 1
	tagPartition
	tagQueue
	tagNode
	tagDrain
	tagPartitionUser
	tagApp
	tagEndedRequests
	tagFinishedApps
	tagEarlyCancels
	tagEnd
	// These five replace the first layouts above, which are only read.
	tagExtendedQueue
	tagExtendedNode
	tagExtendedApp
	tagOwnedEndedRequests
	tagOwnedFinishedApps
	tagOutage
	// This replaces tagPartitionUser.
	tagExtendedPartitionUser
	tagQueueAccount
	tagIdleTenants
	tagRequestTimes
	// These two replace the second layouts, which are only read.
	tagNodeWithStreaks
	tagAppWithDelays
	tagMeeting
	tagAddress
	tagNamedDevices
	tagHeldDevices
	// This is the second layout of tagDrain, for a drain that needs it.
	tagDrainWithWindow
	tagFractions

	tagGate
	// This replaces tagOwnedEndedRequests.
	tagEndedRequestsWithResults

	tagAttemptsSkipped

	tagSight

	tagSeparated
	tagSourceOfApp
	tagInheritance

	tagRouter
	tagRouterOfApp
	tagFirstAttempt

	// LastRecord is the highest tag in use.
	LastRecord = iota
)

// tag begins a record. When reading, it returns the stored tag.
func (c *codec) tag(t tag) tag {
	wire.Int(&c.Codec, &t)
	c.extended, c.third = t > tagEnd, t == tagNodeWithStreaks || t == tagAppWithDelays
	return t
}

// Snapshot is the ledger as it was at BeginSnapshot, taken a part at a time while
// rounds go on. An app that is about to change before its turn is taken just before.
type Snapshot struct {
	c      codec
	number int
	// Apps up to lastSerial belong to it, and those below nextApp are taken.
	lastSerial uint64
	nextApp    AppID
	// nodes has, by serial, those that it holds.
	nodes map[uint32]*Node
	// rest holds the steps that write what never changes.
	rest []func()
}

// BeginSnapshot starts a snapshot, between rounds, in place of any that is unfinished. It
// takes the queues and the nodes at once. Apps, and the memory of ended ones, are left for Next.
func (l *Ledger) BeginSnapshot() *Snapshot { return l.beginSnapshot(false) }

func (l *Ledger) beginSnapshot(copying bool) *Snapshot {
	l.snapshots++
	x := &Snapshot{c: codec{l: l, copying: copying}, number: l.snapshots, lastSerial: l.serial, nodes: maps.Clone(l.nodesBySerial)}
	l.snapshot = x
	x.writeCluster()
	if !copying {
		x.addRecords(tagEndedRequestsWithResults, l.ended.Writers())
		x.addRecords(tagOwnedFinishedApps, l.finishedApps.Writers(true, codeNothing))
		x.addRecords(tagEarlyCancels, l.earlyCancels.Writers(false, func(_ *wire.Codec, u **User) { x.c.user(u) }))
	}
	x.addRecords(tagIdleTenants, l.idleTenants.Writers())
	now := l.Now
	x.rest = append(x.rest, func() {
		x.c.tag(tagEnd)
		wire.Int(&x.c.Codec, &now)
	})
	return x
}

// Next returns, between rounds, the next part: about size bytes, or more if rounds have
// touched more or one app is larger. Restore takes the parts in order, one by one or joined.
func (x *Snapshot) Next(size int) (part []byte, last bool) {
	l := x.c.l
	for ; len(x.c.Data) < size && int(x.nextApp) < l.apps.Len(); x.nextApp++ {
		if a := l.apps.Find(x.nextApp); a != nil {
			x.take(a)
		}
	}
	for ; len(x.c.Data) < size && len(x.rest) > 0; x.rest = x.rest[1:] {
		x.rest[0]()
	}
	last = len(x.rest) == 0
	if last && l.snapshot == x {
		l.snapshot = nil
	}
	part, x.c.Data = x.c.Data, nil
	return part, last
}

// preserve must come before any change to an app, its requests or its containers.
func (l *Ledger) preserve(a *App) {
	if l.snapshot != nil {
		l.snapshot.take(a)
	}
}

// take writes an app, and its user's rows in that queue, if the snapshot still lacks them.
func (x *Snapshot) take(a *App) {
	if u := a.inLeaf; u.snapshot < x.number {
		u.snapshot = x.number
		for _, in := range u.partitions {
			x.c.tag(tagExtendedPartitionUser)
			x.c.partitionUser(in)
		}
	}
	if a.snapshot < x.number && a.Serial <= x.lastSerial {
		a.snapshot = x.number
		x.c.writeGates(a)
		x.c.writeSource(a)
		x.c.tag(tagAppWithDelays)
		x.c.wholeApp(a, x)
		x.c.writeInheritance(a)
		x.c.writeRequestTimes(a)
		x.c.writeHeldDevices(a)
		x.c.writeMeetings(a)
		x.c.writeSights(a)
		x.c.writeRouting(a)
	}
}

// addRecords leaves some records of one tag for later.
func (x *Snapshot) addRecords(t tag, writers []func(*wire.Codec)) {
	for _, write := range writers {
		x.rest = append(x.rest, func() {
			x.c.tag(t)
			write(&x.c.Codec)
		})
	}
}

func codeNothing(*wire.Codec, *struct{}) {}

func (c *codec) readCanceller(_ *wire.Codec, u **User) {
	c.user(u)
	c.l.spend(*u, schemas.Budgets{EarlyCancels: 1})
}

// changesAtOnce is about how many changes Restore makes before the rooms catch up, so that their rows are still in the cache.
const changesAtOnce = 512

// Restore reads some of a snapshot's next part into a new ledger, and returns the rest, to be read after Recycle.
// It passes the tag of each record to seen unless that is nil. After an error the ledger is unusable.
func (l *Ledger) Restore(part []byte, seen func(tag int)) (rest []byte, last bool, _ error) {
	c := &codec{Codec: wire.Codec{Data: part, Reading: true}, l: l}
	for len(c.Data) > 0 && !last && len(l.changes) < changesAtOnce {
		t := c.tag(0)
		c.readRecord(t)
		last = t == tagEnd
		if seen != nil {
			seen(int(t))
		}
	}
	if last && len(c.Data) > 0 {
		c.Fail(errors.New("it goes on after its end"))
	}
	return c.Data, last && c.Err == nil, c.Err
}

// readRecord leaves the clock at 0 until the end, so that rebuilding the sums adds no time to any meter.
func (c *codec) readRecord(t tag) {
	switch l := c.l; t {
	case tagCluster:
		l.restoring = true
		c.cluster()
	case tagPartition:
		c.wholePartition(nil)
	case tagQueue, tagExtendedQueue:
		c.wholeQueue(nil)
	case tagNode, tagExtendedNode, tagNodeWithStreaks:
		c.wholeNode(new(Node))
	case tagDrain, tagDrainWithWindow:
		c.readEffect(new(drained))
	case tagMeeting:
		c.readEffect(new(met))
	case tagSight:
		c.readEffect(new(sighted))
	case tagAddress:
		c.readEffect(new(addressed))
	case tagFractions:
		l.beginFractions()
	case tagNamedDevices:
		c.readEffect(new(devicesNamed))
	case tagHeldDevices:
		c.readEffect(new(devicesHeld))
	case tagAttemptsSkipped:
		c.readEffect(new(attemptsSkipped))
	case tagOutage:
		c.readEffect(new(outageEnded))
	case tagPartitionUser, tagExtendedPartitionUser:
		c.partitionUser(nil)
	case tagQueueAccount:
		c.queueAccount(nil)
	case tagIdleTenants:
		l.idleTenants.Read(&c.Codec)
	case tagRequestTimes:
		c.requestTimes(nil)
	case tagApp, tagExtendedApp, tagAppWithDelays:
		c.wholeApp(new(App), nil)
	case tagSourceOfApp:
		c.readAppOfSource()
	case tagInheritance:
		c.readEffect(new(bequeathed))
	case tagRouter:
		c.readEffect(new(routerMet))
	case tagRouterOfApp:
		c.readEffect(new(appRouted))
	case tagFirstAttempt:
		c.readEffect(new(movedIn))
	case tagSeparated:
		l.Separated = true
	case tagGate:
		c.readGate()
	case tagEndedRequests, tagOwnedEndedRequests, tagEndedRequestsWithResults:
		l.ended.Read(&c.Codec, c.extended, t == tagEndedRequestsWithResults)
	case tagFinishedApps, tagOwnedFinishedApps:
		l.finishedApps.Read(&c.Codec, c.extended, codeNothing)
	case tagEarlyCancels:
		l.earlyCancels.Read(&c.Codec, false, c.readCanceller)
	case tagEnd:
		wire.Int(&c.Codec, &l.Now)
		c.expect(func() bool { return len(l.storedGates) == 0 }, "a request for each gate")
		l.storedGates = nil
		l.apps.ListFree()
		l.requestIDs.ListFree()
		l.nodes.ListFree()
		l.readAhead, l.restoring = nil, false
		if !l.hasAccounts {
			l.beginAccounts()
		}
		l.note(Recovered, 0)
	default:
		c.Fail(fmt.Errorf("record %d is unknown: %w", t, schemas.ErrLaterVersion))
	}
}

// readEffect reads a record that has the layout of an effect.
func (c *codec) readEffect(e effect) {
	e.code(c)
	if c.Err == nil {
		e.apply(c.l)
	}
}
