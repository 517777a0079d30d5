package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// These tests hold the promise that a guarantee is a guarantee, in each resource. They know only events and decisions.

const (
	// minTimeout is the preempt_min_after of every queue, and slowestStop the longest that a stopped container takes to end. Both are seconds.
	minTimeout, slowestStop = 3, 2
	// lifelong is a run time that outlasts every run.
	lifelong = 1_000_000
)

// tenancy is a cluster whose queues have mins, with workers that follow the decisions. Time counts in seconds.
type tenancy struct {
	dice
	s      *scheduler.Scheduler
	now    int
	config *schemas.Config
	nodes  map[string]amounts
	// mins has those of the queues that have one.
	mins    map[string]amounts
	jobs    map[string]*tenantJob
	running []*tenantContainer
	inputs  []scheduler.Input
}

type tenantJob struct {
	*schemas.Request
	size             amounts
	seconds, waiting int
	// owedSince is since when its queue's min has been due to it, or 0.
	owedSince int
}

type tenantContainer struct {
	name, node string
	job        *tenantJob
	ends       int
	stopped    bool
}

// newTenancy has a guest without a min, a queue that cannot be preempted, and some with mins.
func newTenancy(d dice, mins map[string]schemas.Resources) *tenancy {
	c := &tenancy{
		dice: d, s: scheduler.New(1), config: schemas.DefaultConfig(),
		nodes: map[string]amounts{}, mins: map[string]amounts{}, jobs: map[string]*tenantJob{},
	}
	c.config.SilentAfter, c.config.NodeTimeout, c.config.MissingTimeout = schemas.Never, schemas.Never, schemas.Day
	c.config.Root = schemas.Queue{
		PreemptMinAfter: new(minTimeout * schemas.Second), Queues: map[string]*schemas.Queue{"guest": {}, "kept": {Preemptable: new(false)}},
	}
	for name, least := range mins {
		share := &schemas.Share{ByResource: map[string]schemas.Amount{}}
		for resource, amount := range least {
			share.ByResource[resource] = schemas.Amount{Value: amount}
		}
		c.config.Root.Queues[name], c.mins[name] = &schemas.Queue{Min: share}, amountsOf(least)
	}
	c.send(&schemas.Configure{Config: c.config})
	return c
}

func (c *tenancy) send(e schemas.Event) { c.inputs = append(c.inputs, scheduler.Input{Event: e}) }

func (c *tenancy) addNodes(count int, capacity schemas.Resources) {
	for range count {
		name := fmt.Sprint("n", len(c.nodes))
		c.nodes[name] = amountsOf(capacity)
		c.send(&schemas.Heartbeat{Node: name, Capacity: capacity})
	}
}

func (c *tenancy) submit(queue string, count int, size schemas.Resources, seconds int) *tenantJob {
	r := &schemas.Request{App: fmt.Sprint("app", len(c.jobs)), ID: "r", User: "ana", Queue: queue, Count: count, Resources: size}
	c.jobs[r.App] = &tenantJob{Request: r, size: amountsOf(size), seconds: seconds, waiting: count}
	c.send(r)
	return c.jobs[r.App]
}

// second plays the rounds of one more second, and returns their decisions.
func (c *tenancy) second() (decisions []schemas.Decision) {
	c.now++
	for _, p := range c.running {
		if p.ends <= c.now {
			c.send(&schemas.Outcome{Container: p.name, Status: []schemas.Status{schemas.StatusSucceeded, schemas.StatusKilled}[count(p.stopped)]})
		}
	}
	now := schemas.Time(c.now) * schemas.Time(schemas.Second)
	for more := true; more; c.inputs = nil {
		result := c.s.Round(scheduler.Batch{Now: now, HeardUntil: now, Inputs: c.inputs})
		decisions, more = append(decisions, result.Decisions...), result.More
	}
	c.follow(decisions)
	return decisions
}

func (c *tenancy) follow(decisions []schemas.Decision) {
	byName := map[string]*tenantContainer{}
	for _, p := range c.running {
		byName[p.name] = p
	}
	for _, decision := range decisions {
		switch d := decision.(type) {
		case *schemas.Allocate:
			j := c.jobs[d.App]
			j.waiting--
			byName[d.Container] = &tenantContainer{name: d.Container, node: d.Node, job: j, ends: c.now + j.seconds}
			c.running = append(c.running, byName[d.Container])
		case *schemas.Stop:
			p := byName[d.Container]
			p.stopped, p.ends = true, min(p.ends, c.now+1+c.IntN(slowestStop))
		case *schemas.End:
			c.jobs[d.App].waiting += count(d.WillRetry)
			delete(byName, d.Container)
		}
	}
	c.running = slices.DeleteFunc(c.running, func(p *tenantContainer) bool { return byName[p.name] == nil })
}

func (c *tenancy) holding(is func(*tenantContainer) bool) (sum amounts) {
	for _, p := range c.running {
		sum = sum.plus(p.job.size, count(is(p)))
	}
	return sum
}

func (c *tenancy) usedBy(queue string) amounts {
	return c.holding(func(p *tenantContainer) bool { return p.job.Queue == queue })
}

func stopsIn(decisions []schemas.Decision) int {
	return len(filter(decisions, func(d schemas.Decision) bool { return d.Type() == "stop" }))
}

// forEachTenancy holds a property to many clusters with GPUs, whose mins name different resources.
func forEachTenancy(t *testing.T, property func(*tenancy) (trials int, err error)) {
	t.Parallel()
	total := 0
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		d := newDice(seed)
		nodes := 2 + d.Int64N(3)
		someMin := func() schemas.Resources {
			return oneOf(d, schemas.Resources{"gpu": nodes}, schemas.Resources{"vcores": 2 * nodes}, schemas.Resources{"gpu": 1},
				schemas.Resources{"vcores": nodes, "gpu": nodes}, schemas.Resources{"memory_mb": 4096 * nodes, "vcores": 3 * nodes})
		}
		c := newTenancy(d, map[string]schemas.Resources{"a": someMin(), "b": someMin()})
		c.config.Root.Policy = oneOf(d, schemas.PolicyDRF, schemas.PolicyFair)
		c.config.Placement = oneOf(d, schemas.PlacementPack, schemas.PlacementSpread)
		if d.chance(50) {
			c.config.Root.PreemptFairAfter, c.config.Root.PreemptFairBelow = new(d.seconds(0, 5)), d.tenths(5, 10)
		}
		c.addNodes(int(nodes), schemas.Resources{"vcores": 8, "memory_mb": 16384, "gpu": 2})
		trials, err := property(c)
		c.s.Close()
		if err != nil {
			t.Fatalf("-seed %d -seeds 1: at %d s: %v", seed, c.now, err)
		}
		total += trials
	}
	t.Logf("%d trials", total)
	if total == 0 && *seedCount >= 10 {
		t.Error("no run put the property to the test")
	}
}

func (c *tenancy) submitAny(queue string, seconds int) {
	size := schemas.Resources{"vcores": oneOf[int64](c.dice, 1, 1, 2, 4), "memory_mb": oneOf[int64](c.dice, 512, 2048, 6144)}
	if c.chance(50) {
		size["gpu"] = oneOf[int64](c.dice, 1, 1, 2)
	}
	c.submit(queue, oneOf(c.dice, 1, 1, 2, 3), size, seconds).Gang = c.chance(30)
}

// keepBusy gives each queue more work whenever it has little waiting. The guest has the cluster to itself at first.
func (c *tenancy) keepBusy() {
	waiting := map[string]int{}
	for _, j := range c.jobs {
		waiting[j.Queue] += count(j.waiting > 0)
	}
	for _, queue := range []string{"guest", "guest", "a", "b"} {
		if waiting[queue] < 5 && (queue == "guest" || c.now > 5) {
			c.submitAny(queue, oneOf(c.dice, 3, 10, 40, 200))
		}
	}
	if c.chance(3) {
		c.submitAny("kept", 30)
	}
}

// wanted returns the resources in which a job's next container or gang would leave its queue within its min.
func (c *tenancy) wanted(j *tenantJob) (wanted [len(amounts{})]bool) {
	after := c.usedBy(j.Queue).plus(j.size, max(j.Count*count(j.Gang), 1))
	for i := range wanted {
		wanted[i] = j.size[i] > 0 && after[i] <= c.mins[j.Queue][i]
	}
	return wanted
}

// slotsByRight counts the containers of a job for which a node has room, or could have by the job's min. It takes
// from the guest, and from one container of a queue that is above its own min in all that is lacking.
func (c *tenancy) slotsByRight(j *tenantJob, node string) (slots int) {
	here := filter(c.running, func(p *tenantContainer) bool { return p.node == node && !p.stopped })
	free := c.nodes[node].plus(c.holding(func(p *tenantContainer) bool { return slices.Contains(here, p) }), -1)
	withoutGuest := free.plus(c.holding(func(p *tenantContainer) bool { return p.node == node && !p.stopped && p.job.Queue == "guest" }), 1)
	const gpus = 2
	wanted := c.wanted(j)
	for ; ; slots++ {
		need, takesWanted, takesOver := amounts{}.plus(j.size, slots+1), false, false
		var lacking []int
		for i := range need {
			if need[i] > free[i] {
				lacking = append(lacking, i)
				takesWanted, takesOver = takesWanted || wanted[i], takesOver || !wanted[i] && c.mins[j.Queue][i] > 0
			}
		}
		suffices := func(p *tenantContainer) bool {
			queue := p.job.Queue
			kept := c.holding(func(other *tenantContainer) bool { return other.job.Queue == queue && !other.stopped })
			above := !slices.ContainsFunc(lacking, func(i int) bool { return kept[i] <= c.mins[queue][i] })
			return !j.Gang && queue != j.Queue && queue != "kept" && above && need.fits(free.plus(p.job.size, 1))
		}
		// Free room may be reserved, and only a min in GPUs takes that in resources where the queue is above its min.
		for i := range need {
			if len(lacking) == 0 && !wanted[gpus] && need[i] > 0 && !wanted[i] && c.mins[j.Queue][i] > 0 {
				return slots
			}
		}
		if len(lacking) > 0 && (!takesWanted || takesOver || !need.fits(withoutGuest) && !slices.ContainsFunc(here, suffices)) {
			return slots
		}
	}
}

func (c *tenancy) isOwed(j *tenantJob) bool {
	if wanted := c.wanted(j); j.waiting == 0 || j.Gang && j.waiting < j.Count || !slices.Contains(wanted[:], true) {
		return false
	}
	slots := 0
	for node := range c.nodes {
		slots += c.slotsByRight(j, node)
	}
	return slots >= max(j.Count*count(j.Gang), 1)
}

// serves reports whether a decision gives a job's queue some of a resource that the job is owed.
func (c *tenancy) serves(decision schemas.Decision, j *tenantJob) bool {
	d, starts := decision.(*schemas.Allocate)
	if !starts || c.jobs[d.App].Queue != j.Queue {
		return false
	}
	for i, wanted := range c.wanted(j) {
		if wanted && c.jobs[d.App].size[i] > 0 {
			return true
		}
	}
	return false
}

// Room that was being made for another queue may have to come first, and so the victims of two plans are waited for.
func TestAMinIsWonBackInEachResource(t *testing.T) {
	const longest = minTimeout + 2*(1+slowestStop)
	forEachTenancy(t, func(c *tenancy) (trials int, err error) {
		for c.now < 100 {
			c.keepBusy()
			decisions := c.second()
			for _, name := range slices.Sorted(maps.Keys(c.jobs)) {
				switch j := c.jobs[name]; {
				case !c.isOwed(j) || slices.ContainsFunc(decisions, func(d schemas.Decision) bool { return c.serves(d, j) }):
					j.owedSince = 0
				case j.owedSince == 0:
					j.owedSince = c.now
					trials++
				case c.now-j.owedSince > longest:
					return 0, fmt.Errorf("%s has been owed %v since %d s: %s holds %v of its min %v", name, j.Resources, j.owedSince, j.Queue, c.usedBy(j.Queue), c.mins[j.Queue])
				}
			}
		}
		return trials, nil
	})
}

func TestNothingStartsOnlyToBeStopped(t *testing.T) {
	forEachTenancy(t, func(c *tenancy) (stops int, err error) {
		for c.now < 100 {
			c.keepBusy()
			decisions, started := c.second(), map[string]bool{}
			for _, decision := range decisions {
				switch d := decision.(type) {
				case *schemas.Allocate:
					started[d.Container] = true
				case *schemas.Stop:
					if started[d.Container] {
						return 0, fmt.Errorf("%s is started and stopped at once", d.Container)
					}
				}
			}
			stops += stopsIn(decisions)
		}
		return stops, nil
	})
}

// Jobs that never end arrive for a while. Victims wait again, so demand stays as it is.
func TestMinsInDifferentResourcesDoNotTakeTurns(t *testing.T) {
	const arrivals, settled, end = 20, 120, 150
	forEachTenancy(t, func(c *tenancy) (stops int, err error) {
		for c.now < end {
			for range c.IntN(3) * count(c.now < arrivals) {
				c.submitAny(oneOf(c.dice, "guest", "a", "b"), lifelong)
			}
			latest := stopsIn(c.second())
			if latest > 0 && c.now > settled {
				return 0, fmt.Errorf("containers are still stopped, after %d others", stops)
			}
			stops += latest
		}
		return stops, nil
	})
}

// fullTenancy has nodes of 8 vcores, each with one container that cannot be preempted and seven of the guest's.
func fullTenancy(t *testing.T, nodes int, mins map[string]schemas.Resources) *tenancy {
	t.Helper()
	c := newTenancy(newDice(1), mins)
	t.Cleanup(c.s.Close)
	c.config.Placement = schemas.PlacementSpread
	c.addNodes(nodes, schemas.Resources{"vcores": 8, "memory_mb": 1 << 20})
	c.submit("kept", nodes, schemas.Resources{"vcores": 1}, lifelong)
	c.second()
	c.submit("guest", 7*nodes, schemas.Resources{"vcores": 1}, lifelong)
	c.second()
	return c
}

// stopsByTheTimeout counts those that are made until the timeout of what has just been submitted runs out.
func (c *tenancy) stopsByTheTimeout() (stops int) {
	for range 1 + minTimeout {
		stops += stopsIn(c.second())
	}
	return stops
}

func TestHopelessRequestsDelayNoGuarantee(t *testing.T) {
	t.Parallel()
	for _, queue := range []string{"a", "b"} {
		c := fullTenancy(t, 1000, map[string]schemas.Resources{"a": {"vcores": 100}, "b": {"vcores": 100}})
		// To find all of these hopeless takes more than one round may spend.
		for i := range int64(25) {
			c.submit("a", 1, schemas.Resources{"vcores": 8, "memory_mb": 1 + i}, lifelong)
		}
		c.submit(queue, 1, schemas.Resources{"vcores": 1}, lifelong)
		if stops := c.stopsByTheTimeout(); stops != 1 {
			t.Errorf("%d containers are stopped for one vcore of %s", stops, queue)
		}
	}
}

// A queue's plan fails at first, and what helps it later is no change of its own. Too many queues wait for one round to review them all.
func TestAFailedPlanIsTriedAgainAmongManyHopeless(t *testing.T) {
	t.Parallel()
	const queues = 500
	mins := map[string]schemas.Resources{}
	for i := range queues {
		mins[fmt.Sprint("q", i)] = schemas.Resources{"vcores": 8}
	}
	c := fullTenancy(t, 2, mins)
	for i := range queues {
		c.submit(fmt.Sprint("q", i), 1, schemas.Resources{"vcores": 8}, lifelong).AvoidNodes = []string{"n1", "n0"}[:1+count(i != queues/2)]
	}
	if stops := c.stopsByTheTimeout(); stops != 0 {
		t.Fatalf("%d containers are stopped, though no node can be emptied", stops)
	}
	find(c.running, func(p *tenantContainer) bool { return p.job.Queue == "kept" && p.node == "n0" }).ends = 0
	stops := stopsIn(c.second())
	if due, _ := c.s.NextDue(); stops == 0 && due > c.s.Now().Add(schemas.Second) {
		t.Errorf("the next round is due at %d", due)
	}
	stops += stopsIn(c.second())
	if stops != 7 {
		t.Errorf("%d containers are stopped within a second, want the guest's 7 on n0", stops)
	}
}

func TestManySmallRequestsPreemptAsFastAsOneLarge(t *testing.T) {
	t.Parallel()
	const containers = 2000
	for _, requests := range []int{1, containers} {
		c := fullTenancy(t, containers, map[string]schemas.Resources{"a": {"vcores": containers}})
		for range requests {
			c.submit("a", containers/requests, schemas.Resources{"vcores": 1}, lifelong)
		}
		if stops := c.stopsByTheTimeout(); stops != containers {
			t.Errorf("%d requests for %d containers in all have %d stopped", requests, containers, stops)
		}
	}
}
