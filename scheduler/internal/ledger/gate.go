package ledger

import (
	"iter"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/gate"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// A request's Waiting and NeverStarted leave out what its gate keeps back, and so does every sum. Until the gate
// first opens, the request is deferred. It then arrives, as if it had been sent at that moment.

// AppGates sums up the gates of an app's requests.
type AppGates struct {
	// Kept counts the containers that are kept back, and Keeping their requests. Dependents counts the requests that wait for a parent.
	Kept, Keeping, Dependents int
	// firstDeferred is where the deferred requests begin in the app's list, which they end.
	firstDeferred RequestID
}

// Gate returns a request's gate, or nil. Only read it.
func (l *Ledger) Gate(r *Request) *gate.Gate {
	if r.Traits&HasGate == 0 {
		return nil
	}
	return *l.gates.Get(r.ID)
}

// Kept counts the request's containers that are kept back.
func (l *Ledger) Kept(r *Request) int {
	if g := l.Gate(r); g != nil {
		return int(g.Kept)
	}
	return 0
}

// FreshSince returns when the next of a request's containers that have never started began to wait.
func (l *Ledger) FreshSince(r *Request) schemas.Time {
	if g := l.Gate(r); g != nil {
		return g.Since
	}
	return r.Accepted
}

// Arrived yields an app's open requests without those that are deferred, oldest first.
func (l *Ledger) Arrived(a *App) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for r := range l.Requests(a) {
			if a.Gates != nil && r.ID == a.Gates.firstDeferred || !yield(r) {
				return
			}
		}
	}
}

// AbsentParent returns the first name that a request waits for and that no open request has, if any.
func (l *Ledger) AbsentParent(r *Request) string {
	g, a := l.Gate(r), l.Owner(r).App
	if g == nil {
		return ""
	}
	for _, p := range g.Parents {
		if !p.Met && l.FindRequest(a.Key(p.Name), a.FullName(), p.Name) == nil {
			return p.Name
		}
	}
	return ""
}

// Result returns how a request that is over has ended.
func (l *Ledger) Result(r *Request) recent.Result {
	switch {
	case r.Traits&HasGate != 0 && l.Gate(r).Cause.Skipped:
		return recent.Skipped
	case r.failed > 0:
		return recent.Failed
	case r.cancelled > 0:
		return recent.Cancelled
	}
	return recent.Succeeded
}

// attachGate is for the request that is last in its app's list, unless the gate says that it has arrived.
func (l *Ledger) attachGate(r *Request, g *gate.Gate) {
	a := l.Owner(r).App
	if a.Gates == nil {
		a.Gates = &AppGates{firstDeferred: none}
	}
	r.Traits |= HasGate
	*l.gates.At(r.ID), g.FirstPriority = g, r.Priority
	a.Gates.Dependents += oneIf(g.Unmet > 0)
	if !g.Arrived && a.Gates.firstDeferred == none {
		a.Gates.firstDeferred = r.ID
	}
	if !g.Arrived && r.IsMaster() {
		a.Masters = a.Masters[:len(a.Masters)-1]
	}
}

// passGate is given by how many containers all that a request waits for has changed. It returns by how many its Waiting does.
func (l *Ledger) passGate(r *Request, a *App, containers int) int {
	g := l.Gate(r)
	if !g.Arrived && !g.Closed() {
		g.Arrived, r.Accepted = true, l.Now
		l.moveBeforeDeferred(a, r)
		if r.IsMaster() {
			a.Masters = append(a.Masters, r)
		}
	}
	for g.Cancels(r.Placed) {
		l.addIndex(r)
	}
	kept, fresh := g.Kept, r.NeverStarted+g.Fresh
	all := gate.Counts{Fresh: fresh, Again: r.Waiting + kept + int32(containers) - fresh}
	through := g.Pass(all, r.Running+int32(l.Delayed(r)), l.Now)
	r.NeverStarted = through.Fresh
	a.Gates.Kept += int(g.Kept - kept)
	a.Gates.Keeping += oneIf(g.Kept > 0) - oneIf(kept > 0)
	return int(through.Fresh + through.Again - r.Waiting)
}

// moveBeforeDeferred makes a request the newest of those that have arrived. An app that
// has had nothing but deferred work arrives with it, or its age would count for it.
func (l *Ledger) moveBeforeDeferred(a *App, r *Request) {
	if a.Gates.firstDeferred == none {
		return
	}
	if !a.Started && a.first == a.Gates.firstDeferred {
		a.Serial = l.nextSerial()
	}
	r.Serial = l.nextSerial()
	l.unlink(a, r)
	l.linkBefore(a, r, a.Gates.firstDeferred)
}

// leaveGates follows the end of any request of an app that has had a gate.
func (l *Ledger) leaveGates(a *App, r *Request, d *schemas.Done) {
	if a.Gates.Dependents > 0 {
		a.IdleSince = l.Now
		l.noteRequest(RequestEnded, r, none)
	}
	if g := l.Gate(r); g != nil {
		d.Cause, d.Skipped = g.Cause.Words, g.Cause.Skipped
		a.Gates.Dependents -= oneIf(g.Unmet > 0)
	}
}

// gated gives a gate to a request that has just been registered.
type gated struct {
	request *Request
	gate    *gate.Gate
}

func (e *gated) code(c *codec) {
	c.request(&e.request)
	if c.Reading {
		e.gate = new(gate.Gate)
	}
	e.gate.CodeTerms(&c.Codec)
	c.expect(func() bool { return c.l.Gate(e.request) == nil && e.request.next == none }, "a new request")
}

func (e *gated) apply(l *Ledger) {
	l.Owner(e.request).App.IdleSince = l.Now
	l.attachGate(e.request, e.gate)
}

// Fulfil notes that one of a request's parents has ended as it had to.
func (l *Ledger) Fulfil(r *Request, parent int) { l.do(opFulfilled, &fulfilled{r, parent}) }

// FulfilTime notes that a request's not_before has come.
func (l *Ledger) FulfilTime(r *Request) { l.do(opFulfilled, &fulfilled{r, none}) }

type fulfilled struct {
	request *Request
	// parent is a position in the gate's Parents, or none for the time.
	parent int
}

func (e *fulfilled) code(c *codec) {
	c.request(&e.request)
	wire.Int(&c.Codec, &e.parent)
	c.expect(func() bool {
		g := c.l.Gate(e.request)
		return g != nil && (e.parent == none || !g.Parents[e.parent].Met)
	}, "a request that waits for it")
}

func (e *fulfilled) apply(l *Ledger) {
	r, g := e.request, l.Gate(e.request)
	owner := l.Owner(r)
	l.preserve(owner.App)
	if e.parent == none {
		g.NotBefore = 0
	} else {
		g.Meet(e.parent)
		owner.App.Gates.Dependents -= oneIf(g.Unmet == 0)
	}
	if g.Unmet == 0 {
		l.addWaiting(r, owner, 0)
	}
}

// Abandon cancels a request whose parents can never all be met. Its done will give the cause.
func (l *Ledger) Abandon(r *Request, cause gate.Cause) { l.do(opAbandoned, &abandoned{r, cause}) }

type abandoned struct {
	request *Request
	cause   gate.Cause
}

func (e *abandoned) code(c *codec) {
	c.request(&e.request)
	wire.String(&c.Codec, &e.cause.Words)
	wire.Bool(&c.Codec, &e.cause.Skipped)
	c.expect(func() bool { return c.l.Gate(e.request) != nil }, "a request with a gate")
}

func (e *abandoned) apply(l *Ledger) {
	(&withdrawn{e.request}).apply(l)
	l.Gate(e.request).Cause = e.cause
}

// storedGate is what a snapshot has of a request with a gate. It comes before the app's
// record, so that the request is never seen without its gate.
type storedGate struct {
	gate *gate.Gate
	// waits has the WaitMS of each running container, which the app's record takes to count from the request's Accepted.
	waits []int64
}

func (c *codec) writeGates(a *App) {
	if a.Gates == nil {
		return
	}
	for r := range c.l.Requests(a) {
		s := storedGate{gate: c.l.Gate(r)}
		if s.gate == nil {
			continue
		}
		for container := range c.l.Containers(r) {
			if container.Running {
				s.waits = append(s.waits, container.WaitMS)
			}
		}
		c.tag(tagGate)
		s.code(c, &r.ID)
	}
}

func (s *storedGate) code(c *codec, id *RequestID) {
	wire.Int(&c.Codec, id)
	s.gate.Code(&c.Codec)
	wire.Slice(&c.Codec, &s.waits, wire.Int)
}

func (c *codec) readGate() {
	var id RequestID
	s := storedGate{gate: new(gate.Gate)}
	s.code(c, &id)
	if c.l.storedGates == nil {
		c.l.storedGates = map[RequestID]storedGate{}
	}
	c.l.storedGates[id] = s
}

// restoreGate is for a request that has just been added, and has yet to get its containers.
// It returns how many of those that have never started are kept back.
func (l *Ledger) restoreGate(r *Request, containers []storedContainer) (fresh int) {
	s, found := l.storedGates[r.ID]
	if !found {
		return 0
	}
	delete(l.storedGates, r.ID)
	l.attachGate(r, s.gate)
	for i := range containers {
		if containers[i].Running {
			containers[i].WaitMS, s.waits = s.waits[0], s.waits[1:]
		}
	}
	return int(s.gate.Fresh)
}
