package sim

import (
	"cmp"
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/router/choice"
	"example.com/allot/schemas"
)

// Routing is a way to choose an app's cell among those that could run it.
type Routing string

// ByWait is what allot route does. The others are there to compare it with.
const (
	ByWait Routing = "wait"
	// ByWaitWithoutHistory leaves the queues' allocation history aside.
	ByWaitWithoutHistory Routing = "wait_without_history"
	// ByHash goes by a hash of the app's name, which gives each cell apps in proportion to its nodes.
	ByHash Routing = "hash"
	// ByFreeMemory takes the cell whose latest rollup has the most memory free.
	ByFreeMemory Routing = "free_memory"
)

// Routings returns them all.
func Routings() []Routing { return []Routing{ByWait, ByWaitWithoutHistory, ByHash, ByFreeMemory} }

// rollupDelay is how long a rollup takes to reach the router.
const rollupDelay = schemas.Second / 10

// router stands in front of the cells. Like a real one, it knows them only by the rollups that have reached it.
type router struct {
	by         Routing
	chooser    *choice.Chooser
	cells      []*cell
	candidates []choice.Candidate
	// onTheirWay has each cell's rollups that have yet to arrive, oldest first.
	onTheirWay map[*cell][]schemas.Rollup
	freeMemory map[cellPartition]int64
}

type cellPartition struct {
	cell      *cell
	partition string
}

func newRouter(by Routing, cells []*cell) *router {
	r := &router{by: by, chooser: choice.New(), cells: cells, onTheirWay: map[*cell][]schemas.Rollup{}, freeMemory: map[cellPartition]int64{}}
	r.chooser.WithoutHistory = by == ByWaitWithoutHistory
	for _, c := range cells {
		r.candidates = append(r.candidates, choice.Candidate{Name: c.name})
	}
	return r
}

// publish takes the rollups that a cell has just made.
func (r *router) publish(c *cell, rollups []schemas.Rollup) {
	if len(rollups) > 0 {
		r.onTheirWay[c] = append(r.onTheirWay[c], rollups...)
		r.receive(c, c.scheduler.Now())
	}
}

// receive reads a cell's rollups that have arrived by now.
func (r *router) receive(c *cell, now schemas.Time) {
	rollups := r.onTheirWay[c]
	read := 0
	for _, rollup := range rollups {
		// Those of time 0 describe the empty cell, which a router would have known before the first job.
		at := rollup.Head().Time
		if at > 0 {
			at = at.Add(rollupDelay)
		}
		if at > now {
			break
		}
		r.chooser.Observe(at, c.name, rollup)
		if cluster, ok := rollup.(*schemas.ClusterRollup); ok {
			r.freeMemory[cellPartition{c, cluster.Partition}] = cluster.Capacity[schemas.MemoryMB] - cluster.Used[schemas.MemoryMB]
		}
		read++
	}
	r.onTheirWay[c] = slices.Delete(rollups, 0, read)
	// A simulation has no journal to store them in.
	r.chooser.Changes()
}

// catchUp has every cell make the rollups that were due before now, and reads those that have arrived.
func (r *router) catchUp(ctx context.Context, now schemas.Time) error {
	for _, c := range r.cells {
		if err := c.driver.RunUntil(ctx, now); err != nil {
			return err
		}
		r.receive(c, now)
	}
	return nil
}

// route gives a job its home at its first request, and counts each request as sent there.
// Simulated nodes never change, so a job that no cell could run at first is stuck.
func (r *router) route(now schemas.Time, job *jobState, request *schemas.Request) {
	if job.home == nil && job.reason == "" {
		name, why := r.chooser.Choose(choice.App{Requests: []*schemas.Request{request}}, r.candidates)
		if name == "" {
			job.reason = why.String()
			return
		}
		job.home = r.pick(why, request)
	}
	if job.home != nil {
		r.chooser.Sent(now, job.home.name, request)
	}
}

// pick takes the chooser's cell, unless another way of routing is to choose among those that could run the request.
func (r *router) pick(why choice.Reason, request *schemas.Request) (chosen *cell) {
	var able []*cell
	nodes := 0
	for i, verdict := range why.Verdicts() {
		if verdict.Chosen {
			chosen = r.cells[i]
		}
		if verdict.Obstacle == choice.None {
			able, nodes = append(able, r.cells[i]), nodes+len(r.cells[i].nodes)
		}
	}
	switch {
	case len(able) == 0:
	case r.by == ByHash:
		position := int(xxhash.Sum64String(request.App) % uint64(nodes))
		for position >= len(able[0].nodes) {
			able, position = able[1:], position-len(able[0].nodes)
		}
		return able[0]
	case r.by == ByFreeMemory:
		free := func(c *cell) int64 { return r.freeMemory[cellPartition{c, request.Partition}] }
		return slices.MaxFunc(able, func(a, b *cell) int { return cmp.Compare(free(a), free(b)) })
	}
	return chosen
}
