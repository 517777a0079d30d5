package scheduler

import (
	"errors"
	"fmt"

	"example.com/allot/scheduler/recent"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// A snapshot is a run of records, each a tag and its fields. Only what effects made is
// stored: sums, orders and timers are rebuilt from it, by the code that keeps them.
// As with effects, a tag's fields never change, and a new layout takes a new tag.
type tag int

const (
	tagCluster tag = iota + 1
	tagPartition
	tagQueue
	tagNode
	tagDrain
	tagAccount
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
	lastTag = iota
)

// Snapshot is the scheduler's state as it was at BeginSnapshot, taken a part at a time
// while rounds go on. An app that is about to change before its turn is taken just before.
type Snapshot struct {
	s      *Scheduler
	c      codec
	number int
	// Apps up to lastSerial belong to it, and those below handle nextApp are taken.
	lastSerial uint64
	nextApp    int
	// rest holds the steps that write what never changes.
	rest []func()
}

// BeginSnapshot starts a snapshot, between rounds, in place of any that is unfinished. It
// takes the queues and the nodes at once. Apps, and the memory of ended ones, are left for Next.
func (s *Scheduler) BeginSnapshot() *Snapshot {
	s.snapshots++
	x := &Snapshot{s: s, c: codec{s: s}, number: s.snapshots, lastSerial: s.serial}
	s.snapshot = x
	x.writeCluster()
	x.rest = appendBlocks(x.rest, &x.c, tagOwnedEndedRequests, &s.endedRequests, codeEndedRequest)
	x.rest = appendBlocks(x.rest, &x.c, tagOwnedFinishedApps, &s.finishedApps, func(*codec, *struct{}) {})
	x.rest = appendBlocks(x.rest, &x.c, tagEarlyCancels, &s.earlyCancels, codeCanceller)
	now := s.now
	x.rest = append(x.rest, func() {
		x.c.tag(tagEnd)
		wire.Int(&x.c.Codec, &now)
	})
	return x
}

// Next returns, between rounds, the next part: about size bytes, or more if rounds have
// touched more or one app is larger. Restore takes the parts in order, one by one or joined.
func (x *Snapshot) Next(size int) (part []byte, last bool) {
	for apps := &x.s.apps; len(x.c.Data) < size && x.nextApp < len(apps.items); x.nextApp++ {
		x.preserve(apps.get(x.nextApp))
	}
	for ; len(x.c.Data) < size && len(x.rest) > 0; x.rest = x.rest[1:] {
		x.rest[0]()
	}
	if last = len(x.rest) == 0; last && x.s.snapshot == x {
		x.s.snapshot = nil
	}
	part, x.c.Data = x.c.Data, nil
	return part, last
}

// preserve takes an app, which may be nil, and its user's accounts, if the snapshot still lacks them.
func (x *Snapshot) preserve(a *app) {
	if x == nil || a == nil {
		return
	}
	if m := a.member; m.snapshot < x.number {
		m.snapshot = x.number
		for _, account := range m.accounts {
			x.c.tag(tagAccount)
			x.c.account(account)
		}
	}
	if a.snapshot < x.number && a.serial <= x.lastSerial {
		a.snapshot = x.number
		x.c.tag(tagExtendedApp)
		x.c.wholeApp(a)
	}
}

// tag begins a record. When reading, it returns the stored tag.
func (c *codec) tag(t tag) tag {
	wire.Int(&c.Codec, &t)
	c.extended = t > tagEnd
	return t
}

func appendBlocks[V any](steps []func(), c *codec, t tag, m *recent.Memory[V], codeValue func(*codec, *V)) []func() {
	for _, block := range m.Blocks() {
		steps = append(steps, func() {
			c.tag(t)
			codeBlock(c, &block, codeValue)
		})
	}
	return steps
}

func codeBlock[V any](c *codec, block *recent.Block[V], codeValue func(*codec, *V)) {
	if c.extended {
		wire.String(&c.Codec, &block.Owner)
	}
	wire.Slice(&c.Codec, &block.Entries, func(w *wire.Codec, e *recent.Entry[V]) {
		wire.Ints(w, &e.Key[0], &e.Key[1])
		wire.Int(w, &e.At)
		codeValue(c, &e.Value)
	})
}

func readEntries[V any](c *codec, m *recent.Memory[V], codeValue func(*codec, *V)) {
	var block recent.Block[V]
	codeBlock(c, &block, codeValue)
	for _, e := range block.Entries {
		m.Add(block.Owner, e)
	}
}

func codeEndedRequest(c *codec, e *endedRequest) {
	wire.Int(&c.Codec, &e.digest)
	if wire.String(&c.Codec, &e.queue); c.Reading {
		// Millions of entries can share the text of a few paths.
		if q, missing := c.s.findQueue(e.queue); len(missing) == 0 {
			e.queue = q.path
		}
	}
}

func codeCanceller(c *codec, u **user) {
	if c.user(u); c.Reading {
		c.s.spend(*u, schemas.Budgets{EarlyCancels: 1})
	}
}

// Restore reads a snapshot's next part into a new scheduler, and reports whether it was
// the last. Until then nothing else may be called. After an error the scheduler is unusable.
func (s *Scheduler) Restore(part []byte) (last bool, err error) {
	defer refuseDamage("snapshot", &err)
	c := &codec{Codec: wire.Codec{Data: part, Reading: true}, s: s}
	for len(c.Data) > 0 && !last {
		last = c.readRecord(c.tag(0))
	}
	if len(c.Data) > 0 {
		c.Fail(errors.New("it goes on after its end"))
	}
	s.result = Result{}
	return last && c.Err == nil, c.Err
}

// readRecord leaves the clock at 0 until the end, so that rebuilding the sums adds no time to any meter.
func (c *codec) readRecord(t tag) (last bool) {
	switch s := c.s; t {
	case tagCluster:
		c.cluster()
	case tagPartition:
		c.wholePartition(nil)
	case tagQueue, tagExtendedQueue:
		c.wholeQueue(nil)
	case tagNode, tagExtendedNode:
		c.wholeNode(new(node))
	case tagDrain:
		var e drained
		e.code(c)
		e.applyShared(s)
	case tagOutage:
		var e outageEnded
		e.code(c)
		e.applyShared(s)
	case tagAccount:
		c.account(nil)
	case tagApp, tagExtendedApp:
		c.wholeApp(nil)
	case tagEndedRequests, tagOwnedEndedRequests:
		readEntries(c, &s.endedRequests, codeEndedRequest)
	case tagFinishedApps, tagOwnedFinishedApps:
		readEntries(c, &s.finishedApps, func(*codec, *struct{}) {})
	case tagEarlyCancels:
		readEntries(c, &s.earlyCancels, codeCanceller)
	case tagEnd:
		wire.Int(&c.Codec, &s.now)
		s.apps.listFree()
		s.requests.listFree()
		s.nodes.listFree()
		s.awaitLead()
		return true
	default:
		c.Fail(fmt.Errorf("record %d is unknown: a later version of allot may have written it", t))
	}
	return false
}

// refuseDamage names stored bytes in an error, and makes one of a panic: not every
// way in which they could contradict the state is worth a check of its own.
func refuseDamage(what string, err *error) {
	if failure := recover(); failure != nil {
		*err = fmt.Errorf("it contradicts the state before it: %v", failure)
	}
	if *err != nil {
		*err = fmt.Errorf("stored %s: %w", what, *err)
	}
}
