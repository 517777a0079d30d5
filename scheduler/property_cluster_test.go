package scheduler_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// tick is the time between a cluster's rounds. It is long, so that short_first's handicaps pass within a run.
const tick = schemas.Hour

// forever is a run time, in ticks, that outlasts every run.
const forever = 1000

// cluster plays sound nodes and honest users. All that it knows comes from its own events and the decisions on them.
type cluster struct {
	dice
	s        checked
	now      schemas.Time
	capacity map[string]amounts
	jobs     map[string]*job
	running  []*process
	gangs    wholeGangs
	inputs   []scheduler.Input
	// watch, unless nil, sees each decision once the cluster has followed it.
	watch func(schemas.Decision) error
}

// job is an app of one request.
type job struct {
	*schemas.Request
	ticks, waiting int
	reserved       []string
}

// process is a running container.
type process struct {
	*schemas.Allocate
	ends    schemas.Time
	stopped bool
}

// forEachCluster holds a property to many clusters. It returns how often it was put to the test, which must happen.
func forEachCluster(t *testing.T, property func(*cluster) (trials int, err error)) {
	t.Parallel()
	total := 0
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		c := &cluster{dice: newDice(seed), s: newChecked(1), capacity: map[string]amounts{}, jobs: map[string]*job{}, gangs: newWholeGangs()}
		trials, err := func() (_ int, err error) {
			defer panicAsError(&err)
			return property(c)
		}()
		c.s.Close()
		if err != nil {
			t.Fatalf("-seed %d -seeds 1: at tick %d: %v", seed, c.now/schemas.Time(tick), err)
		}
		total += trials
	}
	t.Logf("%d trials", total)
	if total == 0 && *seedCount >= 10 {
		t.Error("no run put the property to the test")
	}
}

func (c *cluster) send(e schemas.Event) {
	c.inputs = append(c.inputs, scheduler.Input{Event: e, Stamp: c.now})
}

func (c *cluster) leaf() string { return oneOf(c.dice, "a.x", "a.y", "b", "c") }

// setUp registers nodes of 8 vcores, and a tree with random policies, weights, maxes and user limits. Then
// each queue is passed to more, whose change stands if it is valid.
func (c *cluster) setUp(more ...func(path string, q *schemas.Queue)) {
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout, config.MissingTimeout = schemas.Never, schemas.Never, schemas.Day
	config.Placement, config.ReservedNodes = oneOf(c.dice, schemas.PlacementPack, schemas.PlacementSpread), c.percent(10, 100)
	a := &schemas.Queue{Queues: map[string]*schemas.Queue{"x": {}, "y": {}}}
	config.Root = schemas.Queue{Queues: map[string]*schemas.Queue{"a": a, "b": {}, "c": {}}}
	nodes := 2 + c.IntN(4)
	for i, q := range []*schemas.Queue{&config.Root, a, a.Queues["x"], a.Queues["y"], config.Root.Queues["b"], config.Root.Queues["c"]} {
		for _, change := range []func(){
			func() {
				q.Policy = oneOf(c.dice, schemas.PolicyDRF, schemas.PolicyFair, schemas.PolicyFIFO, schemas.PolicyShortFirst)
			},
			func() { q.Weight = oneOf(c.dice, nil, c.tenths(5, 30)) },
			func() { q.Max = oneOf(c.dice, nil, nil, vcores(8+c.IntN(8*nodes-8))) },
			func() { q.UserLimitPercent = oneOf(c.dice, nil, nil, c.tenths(250)) },
		} {
			ifValid(config, q, change)
		}
		for _, change := range more {
			ifValid(config, q, func() { change([]string{"", "a", "a.x", "a.y", "b", "c"}[i], q) })
		}
	}
	c.send(&schemas.Configure{Config: config})
	for i := range nodes {
		h := &schemas.Heartbeat{Node: fmt.Sprint("n", i), Capacity: schemas.Resources{"vcores": 8, "memory_mb": 16384}}
		c.capacity[h.Node] = amountsOf(h.Capacity)
		c.send(h)
	}
}

func vcores(amount int) *schemas.Share {
	return &schemas.Share{ByResource: map[string]schemas.Amount{"vcores": {Value: int64(amount)}}}
}

func (c *cluster) someMins(_ string, q *schemas.Queue) {
	q.Min = oneOf(c.dice, nil, c.bound(10, 25, 50), c.bound(25))
}

func (c *cluster) timeout() *schemas.Duration { return new(tick * schemas.Duration(c.IntN(3))) }

func (c *cluster) preemptsForMin(_ string, q *schemas.Queue) { q.PreemptMinAfter = c.timeout() }

func (c *cluster) preemptsForFair(_ string, q *schemas.Queue) {
	if c.chance(40) {
		q.PreemptFairAfter, q.PreemptFairBelow = c.timeout(), c.tenths(5, 10)
	}
}

// submit sends a job with a true estimate, which the caller may change until the next round.
func (c *cluster) submit(queue string, count, vcores, ticks int) *job {
	j := &job{ticks: ticks, Request: &schemas.Request{
		App: fmt.Sprint("app", len(c.jobs)), ID: "r", User: c.user(), Queue: queue, Count: count,
		Resources:       schemas.Resources{"vcores": int64(vcores), "memory_mb": int64(vcores) * oneOf[int64](c.dice, 512, 2048)},
		ExpectedSeconds: int64(ticks) * int64(tick/schemas.Second),
	}}
	c.jobs[j.App] = j
	c.send(j.Request)
	return j
}

// submitAny sends a job of any shape, half of them gangs.
func (c *cluster) submitAny(ticks int) *job {
	j := c.submit(c.leaf(), oneOf(c.dice, 1, 1, 2, 3, 5), oneOf(c.dice, 1, 1, 2, 3, 4, 8), ticks)
	j.Gang = c.chance(50)
	j.Resources["memory_mb"] = oneOf(c.dice, j.Resources["memory_mb"], j.Resources["memory_mb"], 6144)
	return j
}

func (c *cluster) waiting() (containers int) {
	for _, j := range c.jobs {
		containers += j.waiting
	}
	return containers
}

// round moves on by a tick, ends what is due, and follows the decisions.
func (c *cluster) round() error {
	c.now = c.now.Add(tick)
	for _, input := range c.inputs {
		if r, ok := input.Event.(*schemas.Request); ok {
			c.gangs.expect(r)
		}
	}
	for _, p := range filter(c.running, func(p *process) bool { return p.ends <= c.now }) {
		c.send(&schemas.Outcome{Container: p.Container, Status: []schemas.Status{schemas.StatusSucceeded, schemas.StatusKilled}[count(p.stopped)]})
	}
	result := c.s.Round(scheduler.Batch{Now: c.now, HeardUntil: c.now, Inputs: c.inputs})
	c.inputs = nil
	err := c.gangs.check(result.Decisions)
	for _, d := range result.Decisions {
		c.follow(d)
		if c.watch != nil {
			err = errors.Join(err, c.watch(d))
		}
	}
	if result.More {
		return errors.New("placing does not end")
	}
	return err
}

func (c *cluster) follow(decision schemas.Decision) {
	named := func(container string) *process {
		return find(c.running, func(p *process) bool { return p.Container == container })
	}
	switch d := decision.(type) {
	case *schemas.Accept:
		c.jobs[d.App].waiting = c.jobs[d.App].Count
	case *schemas.Allocate:
		c.jobs[d.App].waiting--
		c.running = append(c.running, &process{Allocate: d, ends: c.now.Add(tick * schemas.Duration(c.jobs[d.App].ticks))})
	case *schemas.Stop:
		p := named(d.Container)
		p.stopped, p.ends = true, min(p.ends, c.now.Add(tick*schemas.Duration(1+c.IntN(3))))
	case *schemas.End:
		c.jobs[d.App].waiting += count(d.WillRetry)
		remove(&c.running, named(d.Container))
	case *schemas.Reserve:
		c.jobs[d.App].reserved = append(c.jobs[d.App].reserved, d.Node)
	case *schemas.Unreserve:
		j := c.jobs[d.App]
		at := slices.Index(j.reserved, d.Node)
		j.reserved = slices.Delete(j.reserved, at, at+1)
	}
}
