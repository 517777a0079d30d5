package core

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	contendedTeams, leavesPerTeam = 5, 8
	contendedLeaves               = contendedTeams * leavesPerTeam
	appsPerLeaf, usersPerLeaf     = 10, 4
	gpu                           = "gpu"

	// These are in seconds. Each leaf asks for nothing during one part of every cycle.
	heartbeatEvery, cycle, quietPart = 10, 240, 90
	contendedWarmUp                  = 120
)

// contention is a cluster that is asked for more than it has. It runs a second of virtual time to a step.
type contention struct {
	*runner
	random           *rand.Rand
	second, requests int
	nodes            []contendedNode
	leaves           [contendedLeaves]contendedLeaf
	// backlog is how many containers each busy leaf keeps waiting.
	backlog int
	// open has the requests that are not done, by id.
	open map[string]contendedRequest
	// ending has the containers that end in each second to come, unless they are stopped first.
	ending map[int][]placed
}

type contendedNode struct {
	name, rack string
	capacity   schemas.Resources
	running    []string
}

type contendedLeaf struct {
	path    string
	waiting int
}

type contendedRequest struct{ leaf, seconds int }

type placed struct {
	container string
	node      *contendedNode
	status    schemas.Status
}

// Contended keeps two containers waiting for each node, in 40 leaves with guarantees. A fifth of the nodes have GPUs.
// Leaves fall quiet in turn, and preempt when they return. Requests are small, or large, or for GPUs, or gangs, and nearly all have
// estimates, some too short. Every node lists its containers in a heartbeat every ten seconds. It measures so many seconds of that.
func Contended(o Options, nodes, seconds int) Figure {
	c := &contention{
		runner: newRunner(o, contendedConfig()), random: rand.New(rand.NewPCG(3, 4)),
		backlog: 2 * nodes / contendedLeaves, open: map[string]contendedRequest{}, ending: map[int][]placed{},
	}
	defer c.Close()
	c.decided = c.follow
	for leaf := range c.leaves {
		c.leaves[leaf].path = fmt.Sprint("team", leaf/leavesPerTeam, ".leaf", leaf%leavesPerTeam)
	}
	var heartbeats []scheduler.Input
	for n := range nodes {
		capacity := size(64<<10, 16)
		if n%5 == 0 {
			capacity = schemas.Resources{schemas.MemoryMB: 256 << 10, schemas.VCores: 32, gpu: 8}
		}
		c.nodes = append(c.nodes, contendedNode{name: fmt.Sprint("n", n), rack: fmt.Sprint("r", n/40), capacity: capacity})
		heartbeats = append(heartbeats, c.nodes[n].heartbeat())
	}
	c.feed(heartbeats)
	for range contendedWarmUp {
		c.step()
	}
	return c.measure(func() {
		for range seconds {
			c.step()
		}
	})
}

func contendedConfig() *schemas.Config {
	config := schemas.DefaultConfig()
	percent := func(n schemas.Percent) *schemas.Share { return &schemas.Share{Percent: new(n * schemas.Whole / 100)} }
	config.Root = schemas.Queue{PreemptMinAfter: new(schemas.Second), PreemptFairAfter: new(5 * schemas.Second), Queues: map[string]*schemas.Queue{}}
	for team := range contendedTeams {
		parent := &schemas.Queue{Min: percent(16), Max: percent(40), Queues: map[string]*schemas.Queue{}}
		for leaf := range leavesPerTeam {
			q := &schemas.Queue{Min: percent(10), Weight: new(schemas.Decimal(1+leaf%3) * schemas.One)}
			if leaf%2 == 0 {
				q.UserLimitPercent = new(25 * schemas.One)
			}
			parent.Queues[fmt.Sprint("leaf", leaf)] = q
		}
		config.Root.Queues[fmt.Sprint("team", team)] = parent
	}
	return config
}

func (n *contendedNode) heartbeat() scheduler.Input {
	return scheduler.Input{Event: &schemas.Heartbeat{Node: n.name, Rack: n.rack, Capacity: n.capacity, Running: append([]string{}, n.running...)}}
}

// step sends the outcomes, heartbeats and requests of the next second.
func (c *contention) step() {
	c.second++
	var inputs []scheduler.Input
	for _, p := range c.ending[c.second] {
		if at := slices.Index(p.node.running, p.container); at >= 0 {
			p.node.running = slices.Delete(p.node.running, at, at+1)
			inputs = append(inputs, scheduler.Input{Event: &schemas.Outcome{Container: p.container, Status: p.status}})
		}
	}
	delete(c.ending, c.second)
	for n := c.second % heartbeatEvery; n < len(c.nodes); n += heartbeatEvery {
		inputs = append(inputs, c.nodes[n].heartbeat())
	}
	for leaf := range c.leaves {
		// Neighbours in a team fall quiet at times that are far apart.
		quiet := (c.second+leaf*67)%cycle < quietPart
		for !quiet && c.leaves[leaf].waiting < c.backlog {
			inputs = append(inputs, scheduler.Input{Event: c.request(leaf)})
		}
	}
	c.feedAt(schemas.Time(c.second)*schemas.Time(schemas.Second), inputs)
}

func (c *contention) request(leaf int) *schemas.Request {
	app := c.random.IntN(appsPerLeaf)
	r := &schemas.Request{
		App: fmt.Sprint("app", leaf*appsPerLeaf+app), ID: strconv.Itoa(c.requests), User: fmt.Sprint("user", leaf*usersPerLeaf+app%usersPerLeaf),
		Queue: c.leaves[leaf].path, Count: 1,
	}
	seconds := 20 + c.random.IntN(60)
	switch kind := c.random.IntN(200); {
	case kind == 0:
		r.Gang, r.Count, r.Resources = true, 4, schemas.Resources{schemas.MemoryMB: 64 << 10, schemas.VCores: 8, gpu: 4}
	case kind == 1:
		r.Gang, r.Count, r.Resources = true, 8, size(16<<10, 4)
	case kind < 6:
		r.Resources = size(48<<10, 12)
	case kind < 16:
		r.Resources = schemas.Resources{schemas.MemoryMB: 16 << 10, schemas.VCores: 2, gpu: 1 + c.random.Int64N(2)}
	default:
		cores := 1 + c.random.Int64N(3)
		r.Count, r.Resources = 1+c.random.IntN(4), size(cores*(2+c.random.Int64N(3))<<10, cores)
		seconds = 5 + c.random.IntN(40)
	}
	switch guess := c.random.IntN(100); {
	case guess < 2: // It has no estimate.
	case guess < 5:
		r.ExpectedSeconds = int64(seconds / 2)
	default:
		r.ExpectedSeconds = int64(seconds + 1 + c.random.IntN(seconds/2))
	}
	c.requests++
	c.open[r.ID] = contendedRequest{leaf, seconds}
	c.leaves[leaf].waiting += r.Count
	return r
}

// follow does what workers and submitters do with a decision.
func (c *contention) follow(decision schemas.Decision) {
	switch d := decision.(type) {
	case *schemas.Allocate:
		request, node := c.open[d.Request], c.node(d.Node)
		c.leaves[request.leaf].waiting--
		node.running = append(node.running, d.Container)
		c.endIn(request.seconds, placed{d.Container, node, schemas.StatusSucceeded})
	case *schemas.Stop:
		c.endIn(2, placed{d.Container, c.node(d.Node), schemas.StatusKilled})
	case *schemas.End:
		if d.WillRetry {
			c.leaves[c.open[d.Request].leaf].waiting++
		}
	case *schemas.Done:
		delete(c.open, d.Request)
	}
}

func (c *contention) endIn(seconds int, p placed) {
	c.ending[c.second+seconds] = append(c.ending[c.second+seconds], p)
}

func (c *contention) node(name string) *contendedNode {
	number, _ := strconv.Atoi(name[1:]) // Every name was made above.
	return &c.nodes[number]
}
