package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Every round must be what the twin says. Then the trouble stops: all that can run must run,
// and once all has ended and expired the scheduler must hold nothing.
func TestRunsKeepTheRules(t *testing.T) {
	forEachRun(t, true, func(_ int, batches run) error {
		a := newAudited()
		defer a.s.Close()
		for _, b := range batches {
			a.round(b)
		}
		a.workOff()
		a.closeDown()
		return a.err
	})
}

// audited is a scheduler of which every round is judged. It does nothing after the first fault.
type audited struct {
	s       *scheduler.Scheduler
	twin    *twin
	checker *check.Checker
	err     error
}

func newAudited() *audited {
	return &audited{s: scheduler.New(1), twin: newTwin(), checker: check.New()}
}

func (a *audited) round(b scheduler.Batch) {
	if a.err != nil {
		return
	}
	due, anyDue := a.s.NextDue()
	result := a.s.Round(b)
	for _, input := range b.Inputs {
		a.checker.EventFrom(input.Source, input.Event)
	}
	for _, d := range result.Decisions {
		a.checker.Decision(d)
	}
	b.Inputs, result.Decisions, result.Finals = inputsForTwin(b.Inputs), recordsForTwin(result.Decisions), recordsForTwin(result.Finals)
	a.err = a.twin.round(b, result)
	if a.err == nil {
		a.err = errors.Join(a.twin.checkRollups(recordsForTwin(rollupsOf(a.s))), a.twin.checkBounds(result.Decisions), a.s.Audit())
	}
	if len(b.Inputs) == 0 && !b.Relisten && len(result.Effects) > 0 && (!anyDue || b.Now < due) {
		a.err = errors.Join(a.err, fmt.Errorf("a round without events did something before NextDue, %d", due))
	}
	due, anyDue = a.s.NextDue()
	if result.More || anyDue && due <= b.HeardUntil {
		a.err = errors.Join(a.err, errors.New("the round left work that was due"))
	}
	if a.err != nil {
		a.err = fmt.Errorf("in round %d, at %d: %w", a.twin.rounds, b.Now, a.err)
	}
}

// after plays a round of events, in which every node that is not lost is heard.
func (a *audited) after(wait schemas.Duration, events ...schemas.Event) {
	now := a.s.Now().Add(wait)
	b := scheduler.Batch{Now: now, HeardUntil: now}
	for _, n := range filter(a.twin.nodes, func(n *twinNode) bool { return !n.lost }) {
		h := *n.Heartbeat
		h.Running = nil
		b.Inputs = append(b.Inputs, scheduler.Input{Event: &h, Stamp: now})
	}
	for _, e := range events {
		b.Inputs = append(b.Inputs, scheduler.Input{Event: e, Stamp: now})
	}
	a.round(b)
}

// checkBounds judges the state after a round, in which use only grew after the first allocation.
func (t *twin) checkBounds(decisions []schemas.Decision) error {
	for _, decision := range decisions {
		d, ok := decision.(*schemas.Allocate)
		if !ok {
			continue
		}
		c := t.container(d.Container)
		size := c.request.size
		if !t.usedOn(c.node).fits(c.node.capacity) || amountsOf(d.Resources) != size {
			return fmt.Errorf("%s has the wrong size, or overfills %s", c.name, d.Node)
		}
		for _, q := range c.request.app.queue.lineage() {
			if !size.fits(t.headroom(c.partition, q, heldRoomOf(false, false)).plus(size, 1)) {
				return fmt.Errorf("%s takes %s past its max", c.name, q.path)
			}
		}
	}
	if res := find(t.reservations, func(res *twinReservation) bool { return len(t.reservationsOf(res.request)) > len(res.request.waiting) }); res != nil {
		return fmt.Errorf("%s has more reservations than waiting containers", res.request.ID)
	}
	return nil
}

// workOff lets every container succeed until none runs. What then waits must be impossible.
func (a *audited) workOff() {
	t := a.twin
	for quiet := 0; quiet < 3 && a.err == nil; quiet++ {
		var outcomes []schemas.Event
		ending, err := t.nextToEnd()
		a.err = err
		for _, c := range ending {
			outcomes, quiet = append(outcomes, &schemas.Outcome{Container: c.name, Status: schemas.StatusSucceeded}), 0
		}
		for _, r := range t.routers {
			outcomes = append(outcomes, &schemas.Lease{Router: r.name, From: t.now, Until: t.now.Add(8 * schemas.Second)})
		}
		a.after(7*schemas.Second, outcomes...)
		if len(t.containers) > 0 || t.anyDelayed() {
			quiet = 0
		}
	}
	for _, r := range t.requests {
		if a.err == nil && len(r.waiting) > 0 && !r.app.queue.paused() && t.couldStart(r) && !t.passesCap(r, t.used) && slices.ContainsFunc(t.leaders(r.app), t.couldStart) {
			a.err = fmt.Errorf("%s/%s waits (%s) on an idle cluster", r.App, r.ID, t.waitReason(r))
		}
	}
}

func (t *twin) anyDelayed() bool {
	return slices.ContainsFunc(t.requests, func(r *twinRequest) bool { return len(r.delayed) > 0 || r.early })
}

// nextToEnd lets masters outlive their apps' work. If they are all that runs, none of that work may be
// waiting for room that is merely held, which would be a deadlock. Masters that fill the cluster are the users' doing.
func (t *twin) nextToEnd() ([]*twinContainer, error) {
	directs := func(c *twinContainer) []*twinRequest {
		return filter(t.waitingOf(c.request.app), func(r *twinRequest) bool { return c.request.master() && !c.stopping && !r.master() })
	}
	if free := filter(t.containers, func(c *twinContainer) bool { return len(directs(c)) == 0 }); len(free) > 0 {
		return free, nil
	}
	for _, c := range t.containers {
		if r := find(directs(c), t.fitsButForHeldRoom); r != nil {
			return nil, fmt.Errorf("deadlock: only masters run, and %s waits for %s, which held room keeps out (%s)", c.name, r.ID, t.waitReason(r))
		}
	}
	return t.containers[:min(len(t.containers), 1)], nil
}

func (t *twin) fitsButForHeldRoom(r *twinRequest) bool {
	p, q := r.Partition, r.app.queue
	return t.eligible(r) && !t.passesCap(r, t.used) && t.blocker(p, r, heldRoomOf(false, false)) == nil &&
		t.standing(p, q, r.User, t.used(userIn(p, q, r.User)), false) < pastFactor &&
		slices.ContainsFunc(t.sites(r, p), func(x twinSite) bool {
			return x.fitsIn(filter(t.nodes, t.open), func(n *twinNode) amounts { return t.freeFor(n, r.size) })
		})
}

func (a *audited) closeDown() {
	// The operator may end routed apps once their leases have run out.
	for a.err == nil && slices.ContainsFunc(a.twin.routers, func(r *twinRouter) bool { return r.until > 0 }) {
		a.after(schemas.Minute)
	}
	var events []schemas.Event
	for _, app := range a.twin.apps {
		events = append(events, &schemas.Finish{App: realName(app.name).Name, Source: realName(app.name).Source, Status: schemas.StatusKilled})
	}
	for _, n := range a.twin.nodes {
		events = append(events, &schemas.Heartbeat{Node: n.Node, Capacity: n.Capacity, State: schemas.NodeDown})
	}
	for i := range 40 {
		events = append(events, &schemas.Resume{Node: fmt.Sprint("n", i)})
	}
	a.after(0, events...)
	a.after(2 * schemas.Day)
	a.after(2 * schemas.Day)
	if a.err != nil {
		return
	}
	a.err = a.checker.Check(check.Options{Drained: true, DedupeWindow: schemas.Minute}).Err()
	for _, path := range leaks(a.s) {
		a.err = errors.Join(a.err, fmt.Errorf("%s is left when all has ended", path))
	}
	if due, anyDue := a.s.NextDue(); anyDue {
		a.err = errors.Join(a.err, fmt.Errorf("a timer for %d is left when all has ended", due))
	}
}

// A large request must start although small ones, which come after it, always wait for any room that it leaves.
func TestLargeRequestIsNotStarved(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount/4+1; seed++ {
		if err := starve(newDice(seed)); err != nil {
			t.Fatalf("-seed %d -seeds 1: %v", seed, err)
		}
	}
}

func starve(d dice) error {
	a, config := newAudited(), schemas.DefaultConfig()
	defer a.s.Close()
	most := func() *schemas.Share {
		return oneOf(d, nil, &schemas.Share{ByResource: map[string]schemas.Amount{"vcores": {Value: 8 + d.Int64N(4)}}})
	}
	policy := oneOf(d, schemas.PolicyDRF, schemas.PolicyFair)
	config.Placement = oneOf(d, schemas.PlacementPack, schemas.PlacementSpread)
	config.Root = schemas.Queue{Policy: policy, Queues: map[string]*schemas.Queue{"p": {Max: most(), Queues: map[string]*schemas.Queue{
		"a": {Max: most(), Policy: oneOf(d, policy, schemas.PolicyFIFO)}, "b": {Max: most()},
	}}}}
	sized := func(vcores int64) schemas.Resources {
		return schemas.Resources{"vcores": vcores, "memory_mb": vcores * 1024}
	}
	events := []schemas.Event{&schemas.Configure{Config: config}}
	for i := range 1 + d.IntN(4) {
		events = append(events, &schemas.Heartbeat{Node: fmt.Sprint("n", i), Capacity: sized(8)})
	}
	// The first round fills the cluster, and each later one ends its oldest container.
	for round := range 80 {
		for i := len(a.twin.requests); i < len(a.twin.containers)+4+32*count(round == 0); i++ {
			name := fmt.Sprint("small", round, "-", i)
			events = append(events, &schemas.Request{App: name, ID: "r", User: d.user(), Queue: oneOf(d, "p.a", "p.b"), Resources: sized(1)})
		}
		a.after(schemas.Second, events...)
		if a.err != nil || a.twin.container("large/r/0.0") != nil {
			return a.err
		}
		events = []schemas.Event{&schemas.Outcome{Container: a.twin.containers[0].name, Status: schemas.StatusSucceeded}}
		if round == 0 {
			events = append(events, &schemas.Request{App: "large", ID: "r", User: "ana", Queue: oneOf(d, "p.a", "p.b"), Resources: sized(8)})
		}
	}
	return errors.New("the large request has not started")
}
