package routing

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/internal/router/routing/ended"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// A snapshot is a run of records, each a number and its fields. A number is never reused, and its fields never change.
const (
	recordRouter = iota + 1
	recordCell
	recordChoice
	recordApp
	recordEnded
	recordLast
	recordSums
)

// choicePartBytes keeps what the cells could run, and their counters, in records of a handy size.
const choicePartBytes = 64 << 10

// Snapshot is the state as it was at BeginSnapshot, taken a part at a time while rounds go on.
// The cells are taken at once. Each app is taken whole, in its turn or just before a round changes it.
type Snapshot struct {
	router *Router
	// ready has whole records that Next has yet to give.
	ready [][]byte
	apps  []*app
	runs  []run
}

// run is some of a source's ended requests, or of its early cancels.
type run struct {
	source  string
	early   bool
	records []ended.Record
}

func (x *run) code(c *wire.Codec) {
	wire.String(c, &x.source)
	wire.Bool(c, &x.early)
	wire.Slice(c, &x.records, func(c *wire.Codec, record *ended.Record) { record.Code(c) })
}

// BeginSnapshot starts a snapshot, between rounds, in place of any that is unfinished.
func (r *Router) BeginSnapshot() *Snapshot {
	x := &Snapshot{router: r, apps: slices.Clone(r.waiting.apps)}
	r.snapshot = x
	r.snapshots++
	x.write(recordRouter, r.codeCounters)
	for _, it := range r.cells {
		x.write(recordCell, func(c *wire.Codec) {
			wire.String(c, &it.name)
			it.code(c)
		})
		x.apps = append(x.apps, it.busy.apps...)
	}
	for _, part := range r.chooser.Snapshot(choicePartBytes) {
		x.write(recordChoice, func(c *wire.Codec) { wire.Bytes(c, &part) })
	}
	for _, part := range r.sums.Snapshot(choicePartBytes) {
		x.write(recordSums, func(c *wire.Codec) { wire.Bytes(c, &part) })
	}
	for _, s := range r.sourcesByName() {
		x.apps = append(append(x.apps, s.idle.apps...), s.finished.apps...)
		for _, records := range s.ended.Freeze() {
			x.runs = append(x.runs, run{s.name, false, records})
		}
		for _, records := range s.early.Freeze() {
			x.runs = append(x.runs, run{s.name, true, records})
		}
	}
	return x
}

func (x *Snapshot) write(number int, code func(*wire.Codec)) {
	var c wire.Codec
	wire.Int(&c, &number)
	code(&c)
	x.ready = append(x.ready, c.Data)
}

// preserve puts an app into the snapshot that is under way, unless it is there already.
func (r *Router) preserve(a *app) {
	if r.snapshot == nil || a.savedIn == r.snapshots {
		return
	}
	a.savedIn = r.snapshots
	r.snapshot.write(recordApp, func(c *wire.Codec) { r.saveApp(c, a) })
}

// Next returns, between rounds, the next part: about size bytes, or more if one app is larger.
// Restore takes the parts in order, one by one or joined.
func (x *Snapshot) Next(size int) (part []byte, last bool) {
	for len(part) == 0 || len(part) < size {
		switch {
		case len(x.ready) > 0:
			part = append(part, x.ready[0]...)
			x.ready[0], x.ready = nil, x.ready[1:]
		case len(x.apps) > 0:
			x.router.preserve(x.apps[0])
			x.apps = x.apps[1:]
		case len(x.runs) > 0:
			x.write(recordEnded, x.runs[0].code)
			x.runs = x.runs[1:]
		default:
			x.router.snapshot = nil
			x.write(recordLast, func(*wire.Codec) {})
			return append(part, x.ready[0]...), true
		}
	}
	return part, false
}

// Restore reads a snapshot's next part into a new router, and reports whether it was the last.
// Until then nothing else may be called. After an error the router is unusable.
func (r *Router) Restore(part []byte) (last bool, err error) {
	defer refuseDamage("snapshot", &err)
	c := &wire.Codec{Data: part, Reading: true}
	for len(c.Data) > 0 {
		var number int
		wire.Int(c, &number)
		last = number == recordLast
		r.restore(number, c)
	}
	return last && c.Err == nil, c.Err
}

func (r *Router) restore(number int, c *wire.Codec) {
	switch number {
	case recordRouter:
		r.codeCounters(c)
	case recordCell:
		var name string
		wire.String(c, &name)
		it := r.cellRow(name)
		it.code(c)
		it.findFirstForgotten()
		it.heardAt = it.lastHeard
	case recordChoice:
		var part learned
		part.code(r, c)
		part.apply(r)
	case recordSums:
		var part counted
		part.code(r, c)
		part.apply(r)
	case recordApp:
		r.restoreApp(c)
	case recordEnded:
		r.restoreRun(c)
	case recordLast:
	default:
		c.Fail(fmt.Errorf("there is no record %d: %w", number, schemas.ErrLaterVersion))
	}
}

func (r *Router) codeCounters(c *wire.Codec) {
	wire.String(c, &r.journal)
	wire.Int(c, &r.now)
	wire.Ints(c, &r.seq, &r.routeSeq, &r.numbers)
}

func (it *cell) code(c *wire.Codec) {
	for _, flag := range [...]*bool{&it.removed, &it.drain, &it.silent, &it.missedRollups} {
		wire.Bool(c, flag)
	}
	it.settings.code(c)
	wire.Slice(c, &it.marks, wire.Int)
	wire.Ints(c, &it.lastHeard, &it.rolledAt, &it.leaseEnds)
	wire.Ints(c, &it.pause, &it.leaseLength)
	wire.Int(c, &it.term)
	wire.Int(c, &it.stage)
	wire.Ints(c, &it.routed, &it.moved, &it.movedBefore)
	wire.Slice(c, &it.orders, func(c *wire.Codec, meta *schemas.Meta) { wire.Map(c, meta, wire.String) })
	codeMap(c, &it.finishes, cmp.Compare, wire.Int, codeName)
	codeMap(c, &it.remembers, compareNames, codeName, wire.Int)
}

func compareNames(a, b schemas.AppName) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Name, b.Name))
}

// codeMap is wire.Map for keys that are not texts.
func codeMap[K comparable, V any](c *wire.Codec, m *map[K]V, compare func(K, K) int, codeKey func(*wire.Codec, *K), codeValue func(*wire.Codec, *V)) {
	keys := slices.SortedFunc(maps.Keys(*m), compare)
	wire.Slice(c, &keys, codeKey)
	if c.Reading {
		*m = make(map[K]V, len(keys))
	}
	for _, key := range keys {
		value := (*m)[key]
		codeValue(c, &value)
		(*m)[key] = value
	}
}

func (r *Router) codeAppRow(c *wire.Codec, a *app) {
	wire.String(c, &a.name)
	wire.Int(c, &a.number)
	r.codeCell(c, &a.home)
	wire.Ints(c, &a.term, &a.moves)
	wire.Ints(c, &a.since, &a.idleSince)
	wire.String(c, &a.why)
	for _, text := range [...]*string{&a.user, &a.queue, &a.settledQueue} {
		wire.String(c, text)
	}
	wire.Bool(c, &a.finished)
}

func (q *request) code(c *wire.Codec) {
	q.terms.code(c)
	wire.Int(c, &q.number)
	wire.Bool(c, &q.carried)
	wire.Int(c, &q.givesUpAt)
	codeOptional(c, &q.past, func(c *wire.Codec, p *past) { p.code(c) })
}

func (r *Router) saveApp(c *wire.Codec, a *app) {
	wire.String(c, &a.source.name)
	r.codeAppRow(c, a)
	wire.Length(c, len(a.open))
	for _, q := range a.requests() {
		q.code(c)
	}
	wire.Length(c, len(a.unanswered))
	for _, f := range a.unanswered {
		wire.Int(c, &f.seq)
		f.code(c)
	}
}

func (r *Router) restoreApp(c *wire.Codec) {
	var sourceName string
	wire.String(c, &sourceName)
	a := &app{source: r.source(sourceName)}
	r.codeAppRow(c, a)
	if a.source.apps[a.name] != nil {
		c.Fail(errors.New("an app comes twice"))
	}
	a.source.apps[a.name] = a
	for range wire.Length(c, 0) {
		q := &request{}
		q.code(c)
		r.addRequest(a, q)
	}
	for range wire.Length(c, 0) {
		f := &forward{app: a}
		wire.Int(c, &f.seq)
		f.code(c)
		r.addForward(f)
	}
	heap.Push(r.shelfFor(a), a)
}

func (r *Router) restoreRun(c *wire.Codec) {
	var x run
	x.code(c)
	memory := &r.source(x.source).ended
	if x.early {
		memory = &r.source(x.source).early
		r.earlyCancels += int64(len(x.records))
	}
	for _, record := range x.records {
		memory.Add(record)
	}
}
