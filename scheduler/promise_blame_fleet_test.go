package scheduler_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// mixedFleet plays nodes and jobs, some of them broken, in virtual time. It knows only its own events and the decisions on them.
type mixedFleet struct {
	dice
	s      *scheduler.Scheduler
	now    schemas.Time
	inputs []scheduler.Input
	nodes  []*mixedNode
	// waiting counts each user's containers that have never started, and sent all requests.
	waiting map[string]int
	sent    int
	running []*mixedRun
	// behave says how a container ends, and after how long. With no status it sends no outcome.
	behave func(*schemas.Allocate) (schemas.Status, schemas.Duration)
	// supply sends work before each round, and judge sees each decision once the fleet has followed it.
	supply func()
	judge  func(schemas.Decision) error
}

// mixedNode has a vcore for each slot.
type mixedNode struct {
	name  string
	slots int
	// A dead node sends nothing. A forgetful one says that it runs nothing.
	dead, forgetful bool
}

type mixedRun struct {
	*schemas.Allocate
	status schemas.Status
	ends   schemas.Time
}

// forEachFleet holds a property to many fleets, under the default configuration.
func forEachFleet(t *testing.T, property func(*mixedFleet) error) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount/4+1; seed++ {
		f := &mixedFleet{dice: newDice(seed), s: scheduler.New(1), waiting: map[string]int{}}
		err := property(f)
		f.s.Close()
		if err != nil {
			t.Fatalf("-seed %d -seeds 1: after %v: %v", seed, schemas.Duration(f.now), err)
		}
	}
}

func (f *mixedFleet) addNodes(nodes, slots int) {
	for range nodes {
		f.nodes = append(f.nodes, &mixedNode{name: fmt.Sprint("n", len(f.nodes)), slots: slots})
	}
}

func (f *mixedFleet) node(name string) *mixedNode {
	return find(f.nodes, func(n *mixedNode) bool { return n.name == name })
}

func (f *mixedFleet) send(e schemas.Event) {
	f.inputs = append(f.inputs, scheduler.Input{Event: e})
}

// submit sends an app of one request, which the caller may change until the next round.
func (f *mixedFleet) submit(user string, containers int) *schemas.Request {
	f.sent++
	f.waiting[user] += containers
	r := &schemas.Request{App: fmt.Sprint(user, f.sent), ID: "r", User: user, Count: containers, Resources: schemas.Resources{"vcores": 1}}
	f.send(r)
	return r
}

// topUp sends jobs of one container until so many of a user's wait, and returns them.
func (f *mixedFleet) topUp(user string, backlog int) (sent []*schemas.Request) {
	for f.waiting[user] < backlog {
		sent = append(sent, f.submit(user, 1))
	}
	return sent
}

func (f *mixedFleet) idleSlots(n *mixedNode) int {
	return n.slots - len(filter(f.running, func(r *mixedRun) bool { return r.Node == n.name }))
}

func (f *mixedFleet) between(least, most schemas.Duration) schemas.Duration {
	return least + schemas.Duration(f.Int64N(int64(most-least)+1))
}

func (f *mixedFleet) anyFailure() schemas.Status {
	return oneOf(f.dice, schemas.StatusFailed, schemas.StatusKilled, schemas.StatusTimeout, schemas.StatusConnectionError)
}

// runFor plays rounds, and calls afterEach after each unless that is nil.
func (f *mixedFleet) runFor(span schemas.Duration, afterEach func() error) error {
	for end := f.now.Add(span); f.now < end; f.now = f.nextRound() {
		err := f.round()
		if err == nil && afterEach != nil {
			err = afterEach()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *mixedFleet) nextRound() schemas.Time {
	const heartbeatEvery = 20 * schemas.Second
	next := f.now.Add(heartbeatEvery)
	if due, anyDue := f.s.NextDue(); anyDue {
		next = min(next, due)
	}
	for _, r := range filter(f.running, f.willReport) {
		next = min(next, r.ends)
	}
	return max(next, f.now+1)
}

func (f *mixedFleet) willReport(r *mixedRun) bool { return r.status != "" && !f.node(r.Node).dead }

func (f *mixedFleet) round() error {
	for _, n := range filter(f.nodes, func(n *mixedNode) bool { return !n.dead }) {
		h := &schemas.Heartbeat{Node: n.name, Capacity: schemas.Resources{"vcores": int64(n.slots)}}
		if n.forgetful {
			h.Running = []string{}
		}
		f.send(h)
	}
	for _, r := range filter(f.running, f.willReport) {
		if r.ends <= f.now {
			f.send(&schemas.Outcome{Container: r.Container, Status: r.status})
		}
	}
	f.supply()
	result := f.s.Round(scheduler.Batch{Now: f.now, HeardUntil: f.now, Inputs: f.inputs})
	f.inputs = nil
	for _, d := range result.Decisions {
		f.follow(d)
		if err := f.judge(d); err != nil {
			return err
		}
	}
	return nil
}

func (f *mixedFleet) follow(decision schemas.Decision) {
	switch d := decision.(type) {
	case *schemas.Allocate:
		status, after := f.behave(d)
		f.running = append(f.running, &mixedRun{d, status, f.now.Add(after)})
		f.waiting[d.User] -= count(d.Attempt == 0)
	case *schemas.Stop:
		r := find(f.running, func(r *mixedRun) bool { return r.Container == d.Container })
		r.status, r.ends = schemas.StatusKilled, f.now.Add(schemas.Second)
	case *schemas.End:
		f.running = slices.DeleteFunc(f.running, func(r *mixedRun) bool { return r.Container == d.Container })
	}
}
