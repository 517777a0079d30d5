package scheduler

import (
	"slices"

	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// A round stops placing at any of these budgets, so that its output and its time stay small,
// and other tenants' events get their turn.
const (
	roundDecisions = 20_000
	// roundBytes counts a request's bytes for each of its containers, whose records copy its payload, tags and meta.
	roundBytes = 4 << 20
	// roundPlaces counts the names in a request's lists for each container that is placed or reserved for.
	roundPlaces = 100_000
)

// pendingWork is what effects have left for policy to look at.
type pendingWork struct {
	// placing is set while there may be something to place.
	placing bool
	// everything asks for a review of every app, after a reload or a recovery.
	everything     bool
	recovered      bool
	fleet          bool // a node came, went or changed
	evidence       bool // against a node
	apps, finished []*app
	listings       []*node
	gates          []*gate
	// dormant has the apps under a limit on running apps that wait with nothing running.
	// Whether they count towards it depends on the nodes.
	dormant map[*app]struct{}
}

// Round applies a batch of events, then due timers, then places containers.
func (s *Scheduler) Round(b Batch) Result {
	before := s.now
	s.begin(b.Now)
	heardUntil := min(b.HeardUntil, s.now)
	s.result.Decisions = slices.Grow(s.result.Decisions, min(2*len(b.Inputs), roundDecisions))
	if b.Relisten || s.pending.recovered {
		s.pending.recovered = false
		s.relisten(before)
	}
	if b.Relisten {
		s.noteOutage(before)
	} else {
		s.noteOutage(s.now.Add(-b.Deaf))
	}
	for i := range b.Inputs {
		s.route(i, &b.Inputs[i])
	}
	s.flush()
	s.readListings()
	s.liveness.heardUntil = max(s.liveness.heardUntil, heardUntil)
	s.fireTimers(heardUntil)
	// An app that ends files its reports, so faults are judged after that.
	s.endFinishedApps()
	s.retireIdle()
	s.reviewFaults()
	s.reviewApps()
	if s.pending.placing {
		s.place()
		s.pending.placing = s.budgetSpent()
		s.result.More = s.pending.placing
	}
	s.result.Effects = slices.Clone(s.effects.Data)
	return s.end()
}

// Apply repeats a stored round, and gives its decisions and final rollups again. It runs
// no policy, so a version that would decide otherwise still reaches the same state.
// Rounds without effects may be left out. After an error the scheduler is unusable.
func (s *Scheduler) Apply(at schemas.Time, effects []byte) (result Result, err error) {
	defer refuseDamage("effects", &err)
	if len(effects) == 0 {
		s.now = max(s.now, at)
		return Result{Time: s.now}, nil
	}
	s.begin(at)
	c := codec{Codec: wire.Codec{Data: effects, Reading: true}, s: s}
	for len(c.Data) > 0 {
		if e := c.readEffect(); c.Err == nil {
			s.apply(e)
		}
	}
	if c.Err != nil {
		return Result{}, c.Err
	}
	s.awaitLead()
	return s.end(), nil
}

// awaitLead makes the next round, whenever it comes, start by looking at everything.
func (s *Scheduler) awaitLead() {
	s.clearReviews()
	s.pending = pendingWork{placing: true, everything: true, recovered: true, fleet: true, evidence: true}
	s.settleAll()
}

func (s *Scheduler) begin(now schemas.Time) {
	s.now = max(s.now, now)
	s.result = Result{Time: s.now}
	s.forecast++
	if s.seq == 0 {
		// Nothing has been counted yet. A start on an empty journal must not pass for the counters of an earlier one.
		for _, p := range s.partitions {
			p.since = s.now
		}
	}
	s.effects.Data, s.spentBytes, s.spentPlaces = s.effects.Data[:0], 0, 0
	cutoff := s.now.Add(-s.config.DedupeWindow)
	s.endedRequests.Expire(cutoff, nil)
	s.finishedApps.Expire(cutoff, nil)
	s.earlyCancels.Expire(cutoff, func(u *user) { s.spend(u, schemas.Budgets{EarlyCancels: -1}) })
}

func (s *Scheduler) end() Result {
	result := s.result
	s.result, s.registering, s.placing = Result{}, registered{}, placed{}
	return result
}

func (s *Scheduler) budgetSpent() bool {
	return len(s.result.Decisions) >= roundDecisions || s.spentBytes >= roundBytes || s.spentPlaces >= roundPlaces
}

// spendRound charges the round's budgets with placing, or reserving for, one container of a request.
func (s *Scheduler) spendRound(r *request) {
	s.spentBytes += r.bytes
	s.spentPlaces += r.places()
}

// route settles, in input order, what an event means across queues, and leaves the rest
// of it to the shard that owns its queue.
func (s *Scheduler) route(position int, input *Input) {
	var refusal error
	switch e := input.Event.(type) {
	case *schemas.Request:
		s.routeRequest(e, input.Source)
	case *schemas.Outcome:
		s.routeOutcome(e, input.Stamp)
	case *schemas.Cancel:
		v, err := s.routeCancel(e, input.Source)
		refusal = s.answer(schemas.Answer{Event: e.Type(), App: e.App, Request: e.ID, Meta: e.Meta}, v, err)
	case *schemas.Finish:
		v, err := s.routeFinish(e, input.Source)
		refusal = s.answer(schemas.Answer{Event: e.Type(), App: e.App, Meta: e.Meta}, v, err)
	case *schemas.Heartbeat:
		refusal = s.heartbeat(e, input)
	case *schemas.Configure:
		refusal = s.reload(e)
	case *schemas.Drain:
		refusal = s.answer(schemas.Answer{Event: e.Type(), Node: e.Node, Meta: e.Meta}, s.drain(e), nil)
	case *schemas.Resume:
		refusal = s.answer(schemas.Answer{Event: e.Type(), Node: e.Node, Meta: e.Meta}, s.resume(e.Node), nil)
	case *schemas.EventError:
		refusal = s.routeInvalid(e, input)
	}
	if refusal != nil {
		s.result.Refusals = append(s.result.Refusals, Refusal{Input: position, Message: refusal.Error()})
	}
}
