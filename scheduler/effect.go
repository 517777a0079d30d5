package scheduler

import (
	"fmt"

	"example.com/allot/scheduler/wire"
)

// effect is one settled change. Applying it validates nothing and runs no policy.
//
// It has two halves so that shards can work at once. A shard runs applyLeaf for all its
// effects before the merge runs applyShared for any, while Apply alternates the two. So
// applyShared may rely only on the effect's own fields and on shared state, or else bring
// something in line with the leaf's present state in a way that can be repeated.
type effect interface {
	op() op
	// subject is the app that it changes, if any.
	subject() *app
	// code writes or reads the stored fields.
	code(*codec)
	// applyLeaf changes one leaf queue's users, apps, requests and containers.
	applyLeaf(*Scheduler)
	// applyShared changes the rest, and makes the effect's decisions.
	applyShared(*Scheduler)
}

// sharedOnly is embedded in the effects that a shard has no part in.
type sharedOnly struct{}

func (sharedOnly) applyLeaf(*Scheduler) {}

func (sharedOnly) subject() *app { return nil }

// do applies and records an effect.
func (s *Scheduler) do(e effect) {
	s.snapshot.preserve(e.subject())
	e.applyLeaf(s)
	s.commit(e)
}

// apply applies an effect that is recorded already.
func (s *Scheduler) apply(e effect) {
	s.snapshot.preserve(e.subject())
	e.applyLeaf(s)
	e.applyShared(s)
}

func (s *Scheduler) commit(e effect) {
	op := e.op()
	wire.Int(&s.effects.Codec, &op)
	s.effects.extended = op >= firstExtended
	e.code(&s.effects)
	e.applyShared(s)
	s.pending.placing = true
}

// op is an effect's number in the journal. Stored journals must always open, so
// a number is never reused and its fields never change: a new layout takes a new number.
type op int

// firstExtended is the first number that the first release did not have.
const (
	firstExtended op = 35
	lastOp        op = 45
)

// layout chooses between an effect's two numbers.
func layout(first, second op, extended bool) op {
	if extended {
		return second
	}
	return first
}

func (e *configured) op() op    { return layout(1, 35, len(e.meta) > 0) }
func (e *rejected) op() op      { return layout(2, 36, len(e.meta) > 0) }
func (e *repeated) op() op      { return layout(3, 37, len(e.meta) > 0) }
func (*appOpened) op() op       { return 4 }
func (*appClosed) op() op       { return 5 }
func (*appAdmitted) op() op     { return 6 }
func (*appEnded) op() op        { return 7 }
func (*cancelledEarly) op() op  { return 8 }
func (e *registered) op() op    { return layout(9, 38, len(e.request.meta()) > 0) }
func (*enqueued) op() op        { return 10 }
func (*permitted) op() op       { return 11 }
func (*withdrawn) op() op       { return 12 }
func (*givenUp) op() op         { return 13 }
func (*retired) op() op         { return 39 } // 14 is only read
func (*placed) op() op          { return 15 }
func (*slowed) op() op          { return 16 }
func (*stopped) op() op         { return 17 }
func (*ended) op() op           { return 40 } // 18 is only read
func (*redeemed) op() op        { return 19 }
func (*reserved) op() op        { return 20 }
func (*unreserved) op() op      { return 21 }
func (*held) op() op            { return 22 }
func (e *nodeStated) op() op    { return layout(23, 41, e.heartbeat.Worker != "") }
func (e *nodeMarked) op() op    { return layout(24, 42, e.mark == markSilent) }
func (*nodeForgotten) op() op   { return 25 }
func (*strayMarked) op() op     { return 26 }
func (*drained) op() op         { return 27 }
func (*resumed) op() op         { return 28 }
func (*evidenceExpired) op() op { return 29 }
func (*queueRemoved) op() op    { return 30 }
func (*revoked) op() op         { return 31 }
func (*skipped) op() op         { return 32 }
func (*gangBroken) op() op      { return 33 }
func (*regrouped) op() op       { return 34 }
func (*answered) op() op        { return 43 }
func (*outageEnded) op() op     { return 44 }
func (*rivalRefused) op() op    { return 45 }

func (e *gangBroken) subject() *app  { return e.task.request.app }
func (e *regrouped) subject() *app   { return e.request.app }
func (e *appClosed) subject() *app   { return e.app }
func (e *appAdmitted) subject() *app { return e.app }
func (e *appEnded) subject() *app    { return e.app }
func (e *registered) subject() *app  { return e.request.app }
func (e *enqueued) subject() *app    { return e.request.app }
func (e *permitted) subject() *app   { return e.request.app }
func (e *revoked) subject() *app     { return e.request.app }
func (e *withdrawn) subject() *app   { return e.request.app }
func (e *givenUp) subject() *app     { return e.request.app }
func (e *retired) subject() *app     { return e.request.app }
func (e *placed) subject() *app      { return e.request.app }
func (e *held) subject() *app        { return e.request.app }
func (e *slowed) subject() *app      { return e.task.request.app }
func (e *stopped) subject() *app     { return e.task.request.app }
func (e *ended) subject() *app       { return e.task.request.app }
func (e *redeemed) subject() *app    { return e.task.request.app }
func (e *reserved) subject() *app    { return e.reservation.request.app }
func (e *unreserved) subject() *app  { return e.reservation.request.app }

func blank[E any, P interface {
	*E
	effect
}]() effect {
	return P(new(E))
}

// readEffect reads the next stored effect. It is valid only if c.Err is still nil.
func (c *codec) readEffect() effect {
	blanks := [lastOp]func() effect{
		blank[configured], blank[rejected], blank[repeated], blank[appOpened], blank[appClosed],
		blank[appAdmitted], blank[appEnded], blank[cancelledEarly], blank[registered], blank[enqueued],
		blank[permitted], blank[withdrawn], blank[givenUp], blank[retired], blank[placed],
		blank[slowed], blank[stopped], blank[ended], blank[redeemed], blank[reserved],
		blank[unreserved], blank[held], blank[nodeStated], blank[nodeMarked], blank[nodeForgotten],
		blank[strayMarked], blank[drained], blank[resumed], blank[evidenceExpired], blank[queueRemoved],
		blank[revoked], blank[skipped], blank[gangBroken], blank[regrouped], blank[configured],
		blank[rejected], blank[repeated], blank[registered], blank[retired], blank[ended],
		blank[nodeStated], blank[nodeMarked], blank[answered], blank[outageEnded], blank[rivalRefused],
	}
	var number int
	if wire.Int(&c.Codec, &number); number < 1 || number > len(blanks) {
		c.Fail(fmt.Errorf("effect %d is unknown: a later version of allot may have written it", number))
		return nil
	}
	e := blanks[number-1]()
	c.extended = op(number) >= firstExtended
	e.code(c)
	return e
}
