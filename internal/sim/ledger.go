package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// ledger follows the decisions, and keeps what the Summary needs of them.
type ledger struct {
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

func newLedger(trace *workload.Trace, nodes []*schemas.Heartbeat, cells []*cell) *ledger {
	l := &ledger{
		trace: trace, nodes: len(nodes), cluster: newPool(), whole: newQueueState(),
		jobs: map[string]*jobState{}, queues: map[string]*queueState{},
		partitions: map[string]*pool{}, partitionOf: map[string]*pool{}, cellOf: poolsByNode(cells),
	}
	for i := range trace.Jobs {
		job := &trace.Jobs[i]
		l.jobs[job.Name] = &jobState{Job: job, queue: job.Queue}
	}
	divided := slices.ContainsFunc(nodes, func(node *schemas.Heartbeat) bool { return node.Partition != nodes[0].Partition })
	for _, node := range nodes {
		l.cluster.addNode(node.Capacity)
		if !divided {
			continue
		}
		if l.partitions[node.Partition] == nil {
			l.partitions[node.Partition] = newPool()
		}
		l.partitionOf[node.Node] = l.partitions[node.Partition]
		l.partitionOf[node.Node].addNode(node.Capacity)
	}
	return l
}

func (l *ledger) record(decision schemas.Decision) {
	if _, answers := decision.(*schemas.Answer); answers {
		// The answer to a job's finish comes after the job, so it is no part of the run's length.
		return
	}
	l.last = *decision.Head()
	switch d := decision.(type) {
	case *schemas.Accept:
		job := l.jobs[d.App]
		if !job.accepted {
			job.queue, job.accepted = d.Queue, true
			l.countApps(job, 1)
		}
		l.wait(job.wave[d.Request], job.wave[d.Request].Count)
	case *schemas.Allocate:
		stage := l.jobs[d.App].wave[d.Request]
		l.wait(stage, -1)
		l.hold(d.Queue, d.Node, d.Resources, 1)
		l.queue(d.Queue).allocated(d, stage.Stage)
		l.whole.allocated(d, stage.Stage)
	case *schemas.End:
		if d.WillRetry {
			l.wait(l.jobs[d.App].wave[d.Request], 1)
		}
		l.hold(d.Queue, d.Node, d.Resources, -1)
		l.queue(d.Queue).ended(d)
		l.whole.ended(d)
	case *schemas.Reject:
		l.jobs[d.App].fail(Rejected, fmt.Sprintf("%s: %s: %s", d.Request, d.Reason, d.Message))
	case *schemas.Done:
		job := l.jobs[d.App]
		l.wait(job.wave[d.Request], -job.wave[d.Request].waiting)
		if d.Failed+d.Cancelled > 0 && !d.Skipped {
			job.fail(Failed, fmt.Sprintf("%s: %d failed, %d cancelled", d.Request, d.Failed, d.Cancelled))
		}
	}
}

func (l *ledger) countApps(job *jobState, change int) {
	queue := l.queue(job.queue)
	l.sharesStale = l.sharesStale || queue.apps == 0 || queue.apps+change == 0
	queue.apps += change
}

func (l *ledger) wait(stage *stageState, containers int) {
	stage.waiting += containers
	l.waiting.set(l.last.Time, l.waiting.level+float64(containers))
}

func (l *ledger) hold(path, node string, size schemas.Resources, sign int64) {
	queue, partition, cell := l.queue(path), l.partitionOf[node], l.cellOf[node]
	for resource, amount := range size.InMilli() {
		if amount > 0 {
			queue.held[resource] += sign * amount
			l.cluster.hold(l.last.Time, resource, sign*amount)
			if partition != nil {
				partition.hold(l.last.Time, resource, sign*amount)
			}
			if cell != nil {
				cell.hold(l.last.Time, resource, sign*amount)
			}
		}
	}
	queue.use.set(l.last.Time, l.dominant(queue.held))
	l.whole.use.set(l.last.Time, l.dominant(l.cluster.held))
}

// setShares takes the scheduler's own fair shares, summed over the partitions.
func (l *ledger) setShares(at schemas.Time, rollups []*schemas.QueueRollup) {
	shares := map[string]schemas.Resources{}
	for _, rollup := range rollups {
		if shares[rollup.Name] == nil {
			shares[rollup.Name] = schemas.Resources{}
		}
		for resource, amount := range rollup.FairShare.InMilli() {
			shares[rollup.Name][resource] += amount
		}
	}
	for path, queue := range l.queues {
		queue.share.set(at, l.dominant(shares[path]))
	}
	l.whole.share.set(at, l.dominant(shares["root"]))
	l.sharesStale = false
}

func (l *ledger) dominant(amounts schemas.Resources) (share float64) {
	for resource, amount := range amounts {
		share = max(share, float64(amount)/float64(max(l.cluster.capacity[resource], 1)))
	}
	return share
}

func (l *ledger) queue(path string) *queueState {
	if l.queues[path] == nil {
		l.queues[path] = newQueueState()
	}
	return l.queues[path]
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

// noteReasons takes a scheduler's last rollups, which say why a job still waits.
func (l *ledger) noteReasons(rollups []schemas.Rollup) {
	for _, rollup := range rollups {
		if app, ok := rollup.(*schemas.AppRollup); ok && l.jobs[app.Name].fate == "" {
			var reasons []string
			for _, reason := range slices.Sorted(maps.Keys(app.Waiting)) {
				reasons = append(reasons, fmt.Sprintf("%s (%d waiting)", reason, app.Waiting[reason]))
			}
			l.jobs[app.Name].reason = strings.Join(reasons, ", ")
		}
	}
}

func (l *ledger) summary(cells []*cell) *Summary {
	var decisions uint64
	for _, c := range cells {
		l.noteReasons(c.scheduler.Members())
		decisions += c.scheduler.Seq()
	}
	end := l.last.Time
	summary := &Summary{
		Nodes: l.nodes, Decisions: decisions, VirtualMS: int64(end), Skipped: l.trace.Skipped, Notes: l.trace.Notes,
		Utilisation: l.cluster.close(end), Partitions: map[string]map[string]Utilisation{}, waiting: l.waiting.close(end),
	}
	if len(l.trace.RecordedWaitsMS) > 0 {
		summary.RecordedWaitMS = new(distributionOf(slices.Clone(l.trace.RecordedWaitsMS)))
	}
	for name, partition := range l.partitions {
		summary.Partitions[name] = partition.close(end)
	}
	var all []*jobState
	byQueue := map[string][]*jobState{}
	for i := range l.trace.Jobs {
		job := l.jobs[l.trace.Jobs[i].Name]
		if job.fate == "" {
			job.fate = Stuck
		}
		if job.fate != Succeeded {
			summary.Unfinished = append(summary.Unfinished, Unfinished{job.Name, job.queue, job.fate, job.reason})
		}
		all, byQueue[job.queue] = append(all, job), append(byQueue[job.queue], job)
	}
	for _, path := range slices.Sorted(maps.Keys(byQueue)) {
		summary.Queues = append(summary.Queues, l.queue(path).summary(path, byQueue[path], end))
	}
	summary.Total = l.whole.summary("root", all, end)
	summary.Cells = l.cellSummaries(cells, end)
	return summary
}

func (q *queueState) summary(path string, jobs []*jobState, end schemas.Time) QueueSummary {
	s := QueueSummary{
		Queue: path, Jobs: len(jobs), Containers: len(q.waitsMS), WaitMS: distributionOf(q.waitsMS),
		ResourceSeconds: inSeconds(q.usedMS), Locality: q.locality, Preempted: q.stopped, LostResourceSeconds: inSeconds(q.lostMS),
		use: q.use.close(end), share: q.share.close(end),
	}
	s.Use, s.FairShare = s.use.mean, s.share.mean
	var tookMS []int64
	for _, job := range jobs {
		if job.fate == Succeeded {
			tookMS, s.jobWaitsMS = append(tookMS, int64(job.took)), append(s.jobWaitsMS, job.waitMS())
			s.Slowdown += job.slowdown()
		}
	}
	s.Succeeded, s.JobMS, s.JobWaitMS = len(tookMS), distributionOf(tookMS), distributionOf(s.jobWaitsMS)
	s.Slowdown /= float64(max(s.Succeeded, 1))
	return s
}

func inSeconds(resourceMS map[string]float64) schemas.ResourceSeconds {
	seconds := schemas.ResourceSeconds{}
	for resource, used := range resourceMS {
		seconds[resource] = used / float64(schemas.Second)
	}
	return seconds
}
