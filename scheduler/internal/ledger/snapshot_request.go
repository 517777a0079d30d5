package ledger

import (
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/timer"
)

// storedRequest is a request as a snapshot has it. Reading one changes no row, so several can be read before any is added.
type storedRequest struct {
	terms.Request
	// row has the fields that are no part of the terms.
	row        Request
	permits    int
	expired    int32
	partition  *Partition
	gang       Gang
	containers []storedContainer
	// These two are its Holding.
	reservations []Reservation
	headroomAt   *Queue
}

type storedContainer struct {
	Container
	past Past
	// charged is a position in its app's Partitions.
	charged int
}

func (s *storedRequest) code(c *codec) {
	w, r := &c.Codec, &s.row
	s.Code(w)
	wire.Int(w, &r.ID)
	wire.Int(w, &r.NeverStarted)
	wire.Int(w, &r.Placed)
	wire.Int(w, &s.permits)
	wire.Int(w, &r.succeeded)
	wire.Int(w, &r.failed)
	wire.Int(w, &r.cancelled)
	wire.Int(w, &r.Serial)
	wire.Int(w, &s.Bytes)
	wire.Int(w, &r.Accepted)
	wire.Int(w, &r.handicapMS)
	wire.Bool(w, &r.Cancelled)
	wire.Bool(w, &r.Overran)
	c.partition(&s.partition)
	wire.View(w, &s.Shape)
	if c.extended {
		c.termsMeta(&s.Terms)
		wire.Int(w, &s.expired)
	}
	if s.Gang {
		wire.Bool(w, &s.gang.Broken)
		wire.Bool(w, &s.gang.Reruns)
		c.past(&s.gang.Past)
	}
	if c.third {
		s.CodeRetryDelay(w)
	}
	if c.third && s.Gang {
		wire.Bool(w, &s.gang.Provisional)
		wire.Bool(w, &s.gang.SpentRetry)
		c.knownNodes(&s.gang.blamed)
	}

	previous := int32(-1)
	for i := range wire.Grow(w, &s.containers) {
		s.containers[i].code(c, r, previous)
		previous = s.containers[i].Index
	}
	for i := range wire.Grow(w, &s.reservations) {
		res := &s.reservations[i]
		wire.Int(w, &res.serial)
		wire.Bool(w, &res.Claimed)
		c.node(&res.Node)
	}
	if c.present(s.headroomAt != nil) {
		c.queue(&s.headroomAt)
	}
}

// code stores the index as its distance from the one before, and the times as their distances from the request's.
func (s *storedContainer) code(c *codec, r *Request, previous int32) {
	w := &c.Codec
	gap, sinceAccepted := s.Index-previous, s.Since-r.Accepted
	wire.Int(w, &gap)
	wire.Int(w, &s.Attempt)
	wire.Int(w, &sinceAccepted)
	s.Index, s.Since = previous+gap, r.Accepted+sinceAccepted
	c.expect(func() bool { return gap > 0 && s.Index < r.Placed }, "an index that was placed")
	wire.Bool(w, &s.Running)
	wire.Bool(w, &s.hasPast)
	if s.hasPast {
		wire.Bool(w, &s.WasLost)
		c.past(&s.past)
		wire.Bool(w, &s.Requeued)
	}
	if s.hasPast && c.third {
		wire.Bool(w, &s.Delayed)
	}
	if !s.Running {
		return
	}

	wire.Int(w, &s.Node)
	c.expect(func() bool { return c.l.nodes.InUse(s.Node) }, "a node that exists")
	wire.Int(w, &s.charged)
	wire.Bool(w, &s.Slow)
	wire.Bool(w, &s.Backfills)
	c.stop(&s.Stop)
	if s.Stop != 0 {
		wire.Int(w, &s.GraceEnds)
	}
	if s.Attempt == 0 {
		s.WaitMS = int64(sinceAccepted)
	} else if c.extended {
		wire.Int(w, &s.WaitMS)
	}
}

func (c *codec) past(p *Past) {
	wire.Ints(&c.Codec, &p.Failures, &p.Losses)
	c.knownNodes(&p.FailedOn)
}

func (c *codec) knownNodes(nodes *[]*Node) {
	known := slices.DeleteFunc(slices.Clone(*nodes), c.wasForgotten)
	wire.Slice(&c.Codec, &known, func(_ *wire.Codec, n **Node) { c.node(n) })
	*nodes = known
}

// empty clears a stored request, and keeps the room of its lists.
func (s *storedRequest) empty() {
	*s = storedRequest{containers: s.containers[:0], reservations: s.reservations[:0]}
}

func (c *codec) writeRequests(a *App) {
	s := new(storedRequest)
	for r := range c.l.Requests(a) {
		s.empty()
		s.copyFrom(c.l, r)
		if c.copying {
			s.dropPayload()
		}
		s.code(c)
	}
}

func (s *storedRequest) copyFrom(l *Ledger, r *Request) {
	owner := l.Owner(r)
	s.Terms = terms.Terms{
		Name: l.requestName(r), Kind: l.Kind(r), Count: r.Count, Priority: r.Priority, Retries: r.Retries, MaxLosses: r.MaxLosses,
		Gang: r.Gang, Expected: r.Expected(), Digest: r.Digest, Extras: l.Extras(r),
	}
	s.row, s.Bytes, s.Shape = *r, r.bytes, l.Shape(r).key
	s.permits, s.expired, s.partition = l.Permits(r), l.expired(r), owner.Queue.Partition
	if r.Gang {
		s.gang = *l.Gang(r)
	}
	for c := range l.Containers(r) {
		stored := storedContainer{Container: *c}
		if c.hasPast && !r.Gang {
			stored.past = l.Past(c)
		}
		if c.Running {
			stored.charged = slices.Index(owner.App.Partitions, l.PartitionApp(c.Charged))
		}
		s.containers = append(s.containers, stored)
	}
	holding := l.Holding(r)
	for _, res := range holding.Reservations {
		s.reservations = append(s.reservations, *res)
	}
	if holding.HeadroomAt != nil {
		s.headroomAt = holding.HeadroomAt.Queue
	}
}

// readAtOnce is how many requests are read before they are added. Their rows lie far apart, and are prefetched together.
const readAtOnce = 32

type readAhead struct {
	requests [readAtOnce]storedRequest
	// prefetched is a sum that means nothing. It is kept so that the compiler keeps the reads.
	prefetched int64
}

func (c *codec) readRequests(a *App, count int) {
	if c.l.readAhead == nil {
		c.l.readAhead = new(readAhead)
	}
	ahead := c.l.readAhead
	for ; count > 0 && c.Err == nil; count -= readAtOnce {
		some := ahead.requests[:min(count, readAtOnce)]
		for i := range some {
			some[i].empty()
			some[i].code(c)
			some[i].Key = a.Key(some[i].Name)
		}
		if c.Err == nil {
			ahead.prefetched += c.l.prefetchStored(some)
		}
		for i := range some {
			s := &some[i]
			fits := func() bool { return c.l.requestIDs.IsFree(s.row.ID) && s.row.Placed+s.row.NeverStarted <= s.Count }
			if c.expect(fits, "a free id, and no more containers than its count") && c.expectNew(a, &s.Request) {
				s.addTo(c.l, a)
			}
		}
	}
}

func (s *storedRequest) addTo(l *Ledger, a *App) {
	owner, stored := l.ensurePartitionApp(a, s.partition), &s.row
	r := l.addRequest(stored.ID, owner, &s.Request, s.Shape)
	r.NeverStarted, r.Serial, r.Accepted, r.handicapMS = stored.NeverStarted, stored.Serial, stored.Accepted, stored.handicapMS
	r.succeeded, r.failed, r.cancelled = stored.succeeded, stored.failed, stored.cancelled
	r.Cancelled, r.Overran = stored.Cancelled, stored.Overran
	if s.expired > 0 {
		l.ensureDetails(r).expired = s.expired
	}
	if r.Gang {
		*l.Gang(r) = s.gang
	}
	for range stored.Placed {
		l.addIndex(r)
	}

	waiting := int(r.NeverStarted) + l.restoreGate(r, s.containers)
	for i := range s.containers {
		s.containers[i].addTo(l, r, a)
		waiting += oneIf(s.containers[i].Requeued)
	}
	if waiting > 0 {
		l.addWaiting(r, owner, waiting)
		l.addPermits(r, min(s.permits, waiting))
	}
	l.recount(a)

	for _, res := range s.reservations {
		l.addReservation(&Reservation{Request: r, Node: res.Node, serial: res.serial, Claimed: res.Claimed})
	}
	if s.headroomAt != nil {
		(&headroomHeld{r, s.headroomAt}).apply(l)
	}
}

func (s *storedContainer) addTo(l *Ledger, r *Request, a *App) {
	c := l.addContainer(r, s.Index)
	s.ID, s.Request = c.ID, r.ID
	*c = s.Container
	if s.hasPast && !r.Gang {
		*l.pasts.At(c.ID) = s.past
	}
	if c.Requeued {
		l.requeue(r, c)
	}
	if c.Delayed {
		l.countDelayed(r, c, 1)
	}
	if c.Running {
		charged := a.Partitions[s.charged]
		c.Charged = charged.ID
		l.occupy(r, c, charged, l.Node(c.Node))
	}
}

// writeRequestTimes follows an app's record, for those of its requests that have failed or reserved.
func (c *codec) writeRequestTimes(a *App) {
	for r := range c.l.Requests(a) {
		if c.l.HasRetried(r) || r.hasDetails && c.l.detailsOf(r).firstReserved != timer.Never || r.HoldsRoom {
			c.tag(tagRequestTimes)
			c.requestTimes(r)
		}
	}
}

func (c *codec) requestTimes(r *Request) {
	c.request(&r)
	if c.Err != nil {
		return
	}
	d := c.l.ensureDetails(r)
	wire.Int(&c.Codec, &d.retried.Serial)
	wire.Ints(&c.Codec, &d.retried.At, &d.firstReserved)
	for _, res := range d.holding.Reservations {
		wire.Ints(&c.Codec, &res.Since, &res.First)
		if c.Reading {
			c.l.noteRequest(Reserved, r, res.Node.ID)
		}
	}
	if c.Reading {
		c.l.noteRequest(RequestChanged, r, none)
	}
}
