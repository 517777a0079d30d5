package ledger

import (
	"cmp"
	"iter"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// inlineName is the longest name that a request's row holds in itself.
const inlineName = 19

// Request is an open request. Its containers exist only as a count until they are first placed.
type Request struct {
	ID    RequestID
	Owner PartitionAppID
	shape ShapeID
	// only is its container, if its Count is 1 and it has one. Otherwise its details list them.
	only ContainerID
	// Placed counts the indexes that have ever started. NeverStarted counts those after them
	// that still wait, and Waiting adds the ones that wait to run again.
	Count, Placed, NeverStarted, Waiting, Running int32
	Priority                                      int32
	Serial                                        uint64
	// WaitingSince is when the longest of its present waits began.
	WaitingSince schemas.Time

	Traits Traits
	Gang   bool
	// HasPlaces is set if it lists nodes or racks to prefer or avoid.
	HasPlaces bool
	// HoldsRoom is set while it has a reservation or holds headroom.
	HoldsRoom bool
	// Overran is set once a container of its own has been stopped for overrunning its estimate.
	Cancelled, Overran    bool
	hasExtras, hasDetails bool

	nameLength uint8
	name       [inlineName]byte
	kind       rows.TextID

	Accepted schemas.Time
	Digest   uint64
	// previous and next link its app's open requests.
	previous, next RequestID
	// bytes is its cost in budgets.request_bytes.
	bytes           int32
	expectedSeconds int32
	// handicapMS counts only under short_first, but a reload may choose that later.
	handicapMS                   int32
	Retries, MaxLosses           int32
	succeeded, failed, cancelled int32
}

// details is the state that only some requests need.
type details struct {
	// containers has an entry for each index that has been placed, which is none once nothing more can happen to it.
	containers []ContainerID
	// requeued has, by index, the containers that wait to run again.
	requeued         btree.Tree[earliest]
	gang             Gang
	permits, delayed int
	// expired is the part of its failed containers that were given up while they waited.
	expired int32
	// firstAttempt is above 0 for a request that was moved from another cell.
	firstAttempt int32
	holding      Holding
	retried      Arrival
	// firstReserved is the time of its first reservation since its last start, or timer.Never.
	firstReserved schemas.Time
}

// earliest summarizes waiting containers by when the first of them began to wait.
type earliest schemas.Time

func (e earliest) Join(other earliest) earliest { return min(e, other) }

// IsMaster reports whether the request is for its app's coordinator.
func (r *Request) IsMaster() bool { return r.Traits&IsMaster != 0 }

// Expected is the most that one of its containers is expected to run, or 0.
func (r *Request) Expected() schemas.Duration {
	return schemas.Duration(r.expectedSeconds) * schemas.Second
}

// Handicap is how much later the request counts as having arrived, under short_first.
func (r *Request) Handicap() schemas.Duration { return schemas.Duration(r.handicapMS) }

// MayBackfill reports whether the request has an estimate that can be trusted.
func (r *Request) MayBackfill() bool { return r.Traits&HasEstimate != 0 && !r.Overran }

// Request returns a request by its id. It may have ended in this round.
func (l *Ledger) Request(id RequestID) *Request { return l.requestRows.Get(id) }

// Owner returns a request's app, in the partition that the request names.
func (l *Ledger) Owner(r *Request) *PartitionApp { return l.partitionApps.Get(r.Owner) }

// Extras returns the request's rarer terms, or nil if it has none.
func (l *Ledger) Extras(r *Request) *terms.Extras {
	if !r.hasExtras {
		return nil
	}
	return *l.extras.Get(r.ID)
}

// Kind returns the kind of an open request's containers.
func (l *Ledger) Kind(r *Request) string { return l.kinds.Get(r.kind) }

// RequestName returns the name that a request has in its app.
func (l *Ledger) RequestName(r *Request) string { return string(l.appendName(nil, r)) }

func (l *Ledger) appendName(text []byte, r *Request) []byte {
	if r.nameLength > inlineName {
		return append(text, *l.longNames.Get(r.ID)...)
	}
	return append(text, r.name[:r.nameLength]...)
}

func (l *Ledger) hasName(r *Request, name string) bool {
	if r.nameLength > inlineName {
		return *l.longNames.Get(r.ID) == name
	}
	return string(r.name[:r.nameLength]) == name
}

// FindRequest returns an open request, or nil. The key is that of the names.
func (l *Ledger) FindRequest(key recent.Key, app schemas.AppName, name string) *Request {
	id := l.requestsByKey.Find(key.Hash(), func(id RequestID) bool {
		r := l.Request(id)
		return l.hasName(r, name) && l.Owner(r).App.FullName() == app
	})
	if id == nil {
		return nil
	}
	return l.Request(*id)
}

// Requests yields an app's open requests, oldest first and the deferred ones last. The one that it has just yielded may be retired meanwhile.
func (l *Ledger) Requests(a *App) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for id := a.first; id != none; id = l.Request(id).next {
			if !yield(l.Request(id)) {
				return
			}
		}
	}
}

// BySerial returns some requests, oldest first.
func (l *Ledger) BySerial(ids iter.Seq[RequestID]) (requests []*Request) {
	for id := range ids {
		requests = append(requests, l.Request(id))
	}
	slices.SortFunc(requests, func(a, b *Request) int { return cmp.Compare(a.Serial, b.Serial) })
	return requests
}

func (l *Ledger) detailsOf(r *Request) *details { return *l.details.Get(r.ID) }

func (l *Ledger) expired(r *Request) int32 {
	if !r.hasDetails {
		return 0
	}
	return l.detailsOf(r).expired
}

func (l *Ledger) ensureDetails(r *Request) *details {
	if !r.hasDetails {
		r.hasDetails = true
		*l.details.At(r.ID) = &details{firstReserved: timer.Never}
	}
	return l.detailsOf(r)
}

// Accept adds a request to its app, in a partition. The shape's key may differ from the request's own by rounding.
func (l *Ledger) Accept(a *App, prepared *terms.Request, partitionName string, shapeKey []byte) {
	// A request is two effects, since earlier releases stored others between the two.
	newApp := len(a.Partitions) == 0
	first := registered{id: l.requestIDs.Next(), app: a, Request: prepared, partition: partitionName, shapeKey: shapeKey}
	number := extendedIf(len(prepared.Meta()) > 0, opRegistered, opRegisteredWithMeta)
	first.code(l.write(extendedIf(prepared.HasRetryDelay(), number, opRegisteredWithDelay)))
	first.apply(l)
	if prepared.Gate != nil {
		l.do(opGated, &gated{l.Request(first.id), prepared.Gate})
	}
	second := enqueued{request: l.Request(first.id), name: prepared.Name, newApp: newApp}
	second.code(l.write(opEnqueuedWithTerms))
	second.apply(l)
}

// registered makes a request known.
type registered struct {
	id  RequestID
	app *App
	*terms.Request
	partition string
	shapeKey  []byte
}

func (e *registered) code(c *codec) {
	codeNewID(c, &c.l.requestIDs, &e.id)
	c.app(&e.app)
	if c.Reading {
		e.Request = new(terms.Request)
		e.Code(&c.Codec)
	} else {
		c.Data = append(c.Data, e.Stored...)
	}
	wire.Int(&c.Codec, &e.Bytes)
	wire.String(&c.Codec, &e.partition)
	wire.View(&c.Codec, &e.shapeKey)
	if c.extended {
		c.termsMeta(&e.Terms)
	}
	if c.third {
		e.CodeRetryDelay(&c.Codec)
	}
	if c.Reading && c.Err == nil {
		e.Key = e.app.Key(e.Name)
		c.expectNew(e.app, e.Request)
	}
}

func (c *codec) termsMeta(t *terms.Terms) {
	meta := t.Meta()
	c.meta(&meta)
	if c.Reading {
		t.SetMeta(meta)
	}
}

func (c *codec) expectNew(a *App, t *terms.Request) bool {
	return c.expect(func() bool {
		return t.Count > 0 && t.Count <= schemas.MaxCount && c.l.FindRequest(t.Key, a.FullName(), t.Name) == nil
	}, "a new request")
}

func (e *registered) apply(l *Ledger) {
	a, p := e.app, l.ensurePartition(e.partition)
	l.preserve(a)
	if len(a.Partitions) == 0 {
		for q := l.QueueIn(a.Queue, p); q != nil; q = q.Parent {
			q.Counters.Apps.Submitted++
		}
	}
	r := l.addRequest(e.id, l.ensurePartitionApp(a, p), e.Request, e.shapeKey)
	r.Serial, r.Accepted = l.nextSerial(), l.Now
}

func (l *Ledger) addRequest(id RequestID, owner *PartitionApp, t *terms.Request, shapeKey []byte) *Request {
	a, sh := owner.App, l.useShape(owner.Queue.Partition, shapeKey)
	l.requestIDs.Take(id)
	r := l.requestRows.At(id)
	*r = Request{
		ID: id, Owner: owner.ID, shape: sh.ID, only: none,
		Count: t.Count, Priority: t.Priority, Retries: t.Retries, MaxLosses: t.MaxLosses, Gang: t.Gang,
		Digest: t.Digest, kind: l.kinds.Use(t.Kind), bytes: t.Bytes,
		expectedSeconds: int32(t.Expected / schemas.Second), Traits: traitsOf(&t.Terms, sh),
	}
	r.nameLength = uint8(min(len(t.Name), inlineName+1))
	if len(t.Name) > inlineName {
		*l.longNames.At(id) = t.Name
	} else {
		copy(r.name[:], t.Name)
	}
	if t.Extras != nil {
		r.hasExtras, r.HasPlaces = true, t.Extras.Places() > 0
		*l.extras.At(id) = t.Extras
	}
	if r.Count > 1 || r.Gang {
		l.ensureDetails(r)
	}
	if sh.Master {
		a.Masters = append(a.Masters, r)
	}
	if !sh.Sized() {
		owner.Queue.listUnsized(r, true)
	}
	l.requestsByKey.Add(t.Key.Hash(), id)
	l.link(a, r)
	l.spendOn(a, r, 1)
	return r
}

func traitsOf(t *terms.Terms, sh *Shape) (traits Traits) {
	if sh.Master {
		traits |= IsMaster
	}
	if t.Expected > 0 {
		traits |= HasEstimate
	}
	if t.Extras != nil && t.Extras.MaxRun > 0 {
		traits |= HasMaxRun
	}
	if t.Extras != nil && t.Extras.MaxWait > 0 {
		traits |= HasMaxWait
	}
	return traits
}

func (l *Ledger) link(a *App, r *Request) {
	if a.last == none {
		l.note(AppChanged, int32(a.ID))
	}
	l.linkBefore(a, r, none)
}

// linkBefore lists a request before another, or last if that is none.
func (l *Ledger) linkBefore(a *App, r *Request, next RequestID) {
	before := &a.last
	if next != none {
		before = &l.Request(next).previous
	}
	r.previous, r.next, *before = *before, next, r.ID
	if r.previous == none {
		a.first = r.ID
	} else {
		l.Request(r.previous).next = r.ID
	}
	a.Open++
}

func (l *Ledger) unlink(a *App, r *Request) {
	if a.Gates != nil && a.Gates.firstDeferred == r.ID {
		a.Gates.firstDeferred = r.next
	}
	if r.previous == none {
		a.first = r.next
	} else {
		l.Request(r.previous).next = r.next
	}
	if r.next == none {
		a.last = r.previous
	} else {
		l.Request(r.next).previous = r.previous
	}
	a.Open--
}

// enqueued starts a registered request's wait.
type enqueued struct {
	request *Request
	// name is not stored. It spares the leader a copy.
	name string
	// extended is false for one that an earlier release stored, whose accept must stay as it was.
	extended, newApp bool
}

func (e *enqueued) code(c *codec) {
	c.request(&e.request)
	e.extended = c.extended
	if e.extended {
		wire.Bool(&c.Codec, &e.newApp)
	}
}

func (e *enqueued) apply(l *Ledger) {
	r := e.request
	owner := l.Owner(r)
	a := owner.App
	l.preserve(a)
	if a.Gates != nil && r.Traits&HasGate == 0 {
		l.moveBeforeDeferred(a, r)
	}
	r.NeverStarted = r.Count
	r.handicapMS = int32(a.Queue.Habits.Handicap(a.User.Name, r.Expected()))
	l.addWaiting(r, owner, int(r.Count))

	d := l.output.Accepts.Next()
	d.App, d.Request, d.Queue = a.Name, e.name, a.Queue.Path
	if e.name == "" {
		d.Request = l.requestName(r)
	}
	d.Source, d.Inherited = a.Reader(d.Request)
	if r.hasExtras {
		d.Meta = l.copyExtras(r).Meta
	}
	if e.extended {
		d.User, d.Count, d.Partition, d.Resources, d.NewApp = a.User.Name, int(r.Count), owner.Queue.Partition.Name, l.Shape(r).Resources, e.newApp
	}
	if e.extended && r.hasExtras {
		d.Tags = l.Extras(r).Tags
	}
	l.decide(d)
}

// IsOver reports whether nothing of a request waits, is kept back, pauses or runs.
func (l *Ledger) IsOver(r *Request) bool {
	return r.Waiting+r.Running == 0 && l.Delayed(r)+l.Kept(r) == 0
}

// Retire closes a request that is over.
func (l *Ledger) Retire(r *Request) {
	e := retired{request: r, expired: l.expired(r)}
	e.code(l.write(opRetiredWithExpired))
	e.apply(l)
}

type retired struct {
	request *Request
	// extended is false only for one that the first release stored, whose done must stay as it was.
	extended bool
	expired  int32
}

func (e *retired) code(c *codec) {
	c.request(&e.request)
	e.extended = c.extended
	if e.extended {
		wire.Int(&c.Codec, &e.expired)
	}
	c.expect(func() bool { return c.l.IsOver(e.request) && !e.request.HoldsRoom }, "a request with nothing left")
}

func (e *retired) apply(l *Ledger) {
	r := e.request
	owner, sh := l.Owner(r), l.Shape(r)
	a := owner.App
	l.preserve(a)

	d := l.output.Dones.Next()
	d.App, d.Request = a.Name, l.requestName(r)
	d.Source, d.Inherited = a.Reader(d.Request)
	d.Route = a.Route()
	d.Succeeded, d.Failed, d.Cancelled = int(r.succeeded), int(r.failed), int(r.cancelled)
	if e.extended {
		d.Expired, d.Queue, d.User = int(e.expired), a.Queue.Path, a.User.Name
	}
	if e.extended && r.hasExtras {
		extras := l.copyExtras(r)
		d.Tags, d.Meta = extras.Tags, extras.Meta
	}
	if a.Gates != nil {
		l.leaveGates(a, r, d)
	}
	l.decide(d)

	key := a.Key(d.Request)
	l.rememberEnded(a, key, r, d.Request)
	a.Failed = a.Failed || r.failed > 0
	for c := range l.Containers(r) {
		l.dropContainer(r, c)
	}
	if sh.Master {
		a.Masters = slices.DeleteFunc(a.Masters, func(other *Request) bool { return other == r })
	}
	if !sh.Sized() {
		owner.Queue.listUnsized(r, false)
	}
	l.releaseShape(sh)
	l.kinds.Release(r.kind)
	l.requestsByKey.Remove(key.Hash(), r.ID)
	l.requestIDs.Retire(r.ID)
	l.unlink(a, r)
	l.spendOn(a, r, -1)
	if a.Inheritance != nil {
		delete(a.Inheritance.ByRequest, d.Request)
	}
	l.noteIfEmpty(a)
}
