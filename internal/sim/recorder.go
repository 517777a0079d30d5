package sim

import (
	"fmt"
	"slices"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// recorder follows the decisions, and keeps what the Summary needs of them.
type recorder struct {
	trace   *workload.Trace
	nodes   int
	cluster *pool
	// partitions is by name, and partitionOf by node. Both are empty if the cluster is one partition.
	partitions, partitionOf map[string]*pool
	// cellOf is by node too, and empty for a single cluster.
	cellOf map[string]*pool
	jobs   map[string]*jobState
	queues map[string]*queueState
	// whole sums all queues.
	whole   *queueState
	waiting meter
	// sharesStale says that a queue has gained its first app or lost its last.
	sharesStale bool
	last        schemas.Header
}

type queueState struct {
	apps           int
	waitsMS        []int64
	locality       schemas.LocalityTotals
	stopped        int
	held           schemas.Resources
	usedMS, lostMS map[string]float64
	// use and share are dominant shares of the cluster.
	use, share meter
}

func newQueueState() *queueState {
	return &queueState{held: schemas.Resources{}, usedMS: map[string]float64{}, lostMS: map[string]float64{}}
}

func newRecorder(trace *workload.Trace, nodes []*schemas.Heartbeat, cells []*cell) *recorder {
	r := &recorder{
		trace: trace, nodes: len(nodes), cluster: newPool(), whole: newQueueState(),
		jobs: map[string]*jobState{}, queues: map[string]*queueState{},
		partitions: map[string]*pool{}, partitionOf: map[string]*pool{}, cellOf: poolsByNode(cells),
	}
	for i := range trace.Jobs {
		job := &trace.Jobs[i]
		r.jobs[job.Name] = &jobState{Job: job, queue: job.Queue}
	}
	divided := slices.ContainsFunc(nodes, func(node *schemas.Heartbeat) bool { return node.Partition != nodes[0].Partition })
	for _, node := range nodes {
		r.cluster.addNode(node.Capacity)
		if !divided {
			continue
		}
		if r.partitions[node.Partition] == nil {
			r.partitions[node.Partition] = newPool()
		}
		r.partitionOf[node.Node] = r.partitions[node.Partition]
		r.partitionOf[node.Node].addNode(node.Capacity)
	}
	return r
}

func (r *recorder) record(decision schemas.Decision) {
	if _, answers := decision.(*schemas.Answer); answers {
		// The answer to a job's finish comes after the job, so it is no part of the run's length.
		return
	}
	r.last = *decision.Head()
	switch d := decision.(type) {
	case *schemas.Accept:
		job := r.jobs[d.App]
		if !job.accepted {
			job.queue, job.accepted = d.Queue, true
			r.countApps(job, 1)
		}
		r.wait(job.wave[d.Request], job.wave[d.Request].Count)
	case *schemas.Allocate:
		stage := r.jobs[d.App].wave[d.Request]
		r.wait(stage, -1)
		r.hold(d.Queue, d.Node, d.Resources, 1)
		r.queue(d.Queue).allocated(d, stage.Stage)
		r.whole.allocated(d, stage.Stage)
	case *schemas.End:
		if d.WillRetry {
			r.wait(r.jobs[d.App].wave[d.Request], 1)
		}
		r.hold(d.Queue, d.Node, d.Resources, -1)
		r.queue(d.Queue).ended(d)
		r.whole.ended(d)
	case *schemas.Reject:
		r.jobs[d.App].fail(Rejected, fmt.Sprintf("%s: %s: %s", d.Request, d.Reason, d.Message))
	case *schemas.Done:
		job := r.jobs[d.App]
		r.wait(job.wave[d.Request], -job.wave[d.Request].waiting)
		if d.Failed+d.Cancelled > 0 && !d.Skipped {
			job.fail(Failed, fmt.Sprintf("%s: %d failed, %d cancelled", d.Request, d.Failed, d.Cancelled))
		}
	}
}

func (r *recorder) countApps(job *jobState, change int) {
	queue := r.queue(job.queue)
	r.sharesStale = r.sharesStale || queue.apps == 0 || queue.apps+change == 0
	queue.apps += change
}

func (r *recorder) wait(stage *stageState, containers int) {
	stage.waiting += containers
	r.waiting.set(r.last.Time, r.waiting.level+float64(containers))
}

func (r *recorder) hold(path, node string, size schemas.Resources, sign int64) {
	queue, partition, cell := r.queue(path), r.partitionOf[node], r.cellOf[node]
	for resource, amount := range size.InMilli() {
		if amount > 0 {
			queue.held[resource] += sign * amount
			r.cluster.hold(r.last.Time, resource, sign*amount)
			if partition != nil {
				partition.hold(r.last.Time, resource, sign*amount)
			}
			if cell != nil {
				cell.hold(r.last.Time, resource, sign*amount)
			}
		}
	}
	queue.use.set(r.last.Time, r.dominant(queue.held))
	r.whole.use.set(r.last.Time, r.dominant(r.cluster.held))
}

// setShares takes the scheduler's own fair shares, summed over the partitions.
func (r *recorder) setShares(at schemas.Time, rollups []*schemas.QueueRollup) {
	shares := map[string]schemas.Resources{}
	for _, rollup := range rollups {
		if shares[rollup.Name] == nil {
			shares[rollup.Name] = schemas.Resources{}
		}
		for resource, amount := range rollup.FairShare.InMilli() {
			shares[rollup.Name][resource] += amount
		}
	}
	for path, queue := range r.queues {
		queue.share.set(at, r.dominant(shares[path]))
	}
	r.whole.share.set(at, r.dominant(shares["root"]))
	r.sharesStale = false
}

func (r *recorder) dominant(amounts schemas.Resources) (share float64) {
	for resource, amount := range amounts {
		share = max(share, float64(amount)/float64(max(r.cluster.capacity[resource], 1)))
	}
	return share
}

func (r *recorder) queue(path string) *queueState {
	if r.queues[path] == nil {
		r.queues[path] = newQueueState()
	}
	return r.queues[path]
}

func (q *queueState) allocated(d *schemas.Allocate, stage *workload.Stage) {
	q.waitsMS = append(q.waitsMS, d.WaitMS)
	switch {
	case len(stage.Terms.Nodes)+len(stage.Terms.Racks) == 0:
	case d.Locality == schemas.LocalityNode:
		q.locality.Node++
	case d.Locality == schemas.LocalityRack:
		q.locality.Rack++
	default:
		q.locality.Any++
	}
}

func (q *queueState) ended(d *schemas.End) {
	// Nothing fails in a simulation, so a container runs again only if the scheduler took its room.
	if d.WillRetry {
		q.stopped++
	}
	for resource, amount := range d.Resources.Decimals() {
		q.usedMS[resource] += amount * float64(d.HeldMS)
		if d.WillRetry {
			q.lostMS[resource] += amount * float64(d.HeldMS)
		}
	}
}
