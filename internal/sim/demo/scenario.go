package demo

import (
	"cmp"
	_ "embed"
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

//go:embed allot.yaml
var configuration []byte

const (
	gpu = "gpu"
	// tick is the step of every tenant's timetable.
	tick = schemas.Second / 2
	// maxOpenJobs keeps a tenant that asks for more than it gets from waiting ever longer.
	maxOpenJobs   = 5
	failOneIn     = 100
	usualRun      = 1400 * schemas.Second / 1000
	spreadPercent = 60
)

// pool is a partition of like nodes, and the tenants who compete for it.
type pool struct {
	partition string
	nodes     int
	capacity  schemas.Resources
	// scarce is the resource that runs out first, and so the one to show.
	scarce, unit string
	container    schemas.Resources
	tenants      []tenant
}

// tenant submits a job of so many containers at first, and again at each interval.
type tenant struct {
	queue, story string
	first, every schemas.Duration
	containers   int
	// run is a container's usual time, or 0 for usualRun.
	run  schemas.Duration
	gang bool
	// users take turns to submit.
	users []string
}

func pools() []pool {
	return []pool{{
		nodes: 20, capacity: schemas.Resources{schemas.VCores: 8, schemas.MemoryMB: 32 << 10},
		scarce: schemas.VCores, unit: "vcores", container: schemas.Resources{schemas.VCores: 1, schemas.MemoryMB: 2 << 10},
		tenants: []tenant{
			{queue: "prod", story: "has weight 2, and is sure of 40% whoever else comes", every: tick, containers: 80, users: []string{"etl"}},
			{queue: "batch", story: "borrows whatever others leave idle, and is preempted for it", every: tick, containers: 50, run: 5 * schemas.Second, users: []string{"indexer"}},
			{queue: "adhoc", story: "is capped at 15%, which its three users must share", every: tick, containers: 25, users: []string{"ana", "bo", "cy"}},
			{
				queue: "reports", story: "has weight 3, bursts in every 12 seconds, and takes its share back",
				first: 3 * schemas.Second, every: 12 * schemas.Second, containers: 220, users: []string{"finance"},
			},
		},
	}, {
		partition: gpu, nodes: 4, capacity: schemas.Resources{gpu: 4, schemas.VCores: 16},
		scarce: gpu, unit: "GPUs", container: schemas.Resources{gpu: 1, schemas.VCores: 2},
		tenants: []tenant{
			{queue: "training", story: "runs gangs of 6 GPUs, each of which starts whole or not at all", every: tick, containers: 6, run: 4 * schemas.Second, gang: true, users: []string{"vision"}},
			{
				queue: "notebooks", story: "says how long it runs, so it may use room that is held for a gang",
				first: 5 * schemas.Second, every: 14 * schemas.Second, containers: 20, users: []string{"ana", "di"},
			},
		},
	}}
}

func workers() fleet.Workers {
	w := fleet.Workers{
		HeartbeatEvery: 3 * time.Second, Speedup: 1,
		// A round for each outcome would keep the embedded broker busy syncing its files.
		ReportEvery: 125 * time.Millisecond,
		Fails:       func(a *schemas.Allocate) bool { return xxhash.Sum64String(a.Container)%failOneIn == 0 },
	}
	for _, p := range pools() {
		for range p.nodes {
			w.Nodes = append(w.Nodes, &schemas.Heartbeat{Node: fmt.Sprint("n", len(w.Nodes)+1), Partition: p.partition, Capacity: p.capacity})
		}
	}
	return w
}

func submitters() fleet.Submitters {
	partitions := map[string]string{}
	for _, p := range pools() {
		for _, t := range p.tenants {
			partitions[t.queue] = p.partition
		}
	}
	return fleet.Submitters{Jobs: jobs, Speedup: 1, MaxOpenPerQueue: maxOpenJobs, Amend: func(request *schemas.Request) {
		request.Partition, request.Retries = partitions[request.Queue], 2
	}}
}

// jobs is endless.
func jobs(yield func(workload.Job) bool) {
	all := pools()
	for at := schemas.Duration(0); ; at += tick {
		for _, p := range all {
			for _, t := range p.tenants {
				if at >= t.first && (at-t.first)%t.every == 0 && !yield(t.job(at, p.container)) {
					return
				}
			}
		}
	}
}

func (t tenant) job(at schemas.Duration, container schemas.Resources) workload.Job {
	number, run := int((at-t.first)/t.every), cmp.Or(t.run, usualRun)
	longest := run * (100 + spreadPercent) / 100
	return workload.Job{
		Name: fmt.Sprintf("%s-%d", t.queue, number+1), User: t.users[number%len(t.users)], Queue: t.queue, Submit: at,
		Stages: []workload.Stage{{
			ID: "tasks", Count: t.containers, Resources: container, Work: workload.Work{RunMS: int64(run), SpreadPercent: spreadPercent},
			Terms: schemas.Request{Gang: t.gang, ExpectedSeconds: int64(longest/schemas.Second) + 1},
		}},
	}
}
