package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// The functions here turn what the recorder has kept into a Summary, once the run is over.

// noteReasons takes a scheduler's last rollups, which say why a job still waits.
func (r *recorder) noteReasons(rollups []schemas.Rollup) {
	for _, rollup := range rollups {
		if app, ok := rollup.(*schemas.AppRollup); ok && r.jobs[app.Name].fate == "" {
			var reasons []string
			for _, reason := range slices.Sorted(maps.Keys(app.Waiting)) {
				reasons = append(reasons, fmt.Sprintf("%s (%d waiting)", reason, app.Waiting[reason]))
			}
			r.jobs[app.Name].reason = strings.Join(reasons, ", ")
		}
	}
}

func (r *recorder) summary(cells []*cell) *Summary {
	var decisions uint64
	for _, c := range cells {
		r.noteReasons(c.scheduler.Members())
		decisions += c.scheduler.Seq()
	}
	end := r.last.Time
	summary := &Summary{
		Nodes: r.nodes, Decisions: decisions, VirtualMS: int64(end), Skipped: r.trace.Skipped, Notes: r.trace.Notes,
		Utilisation: r.cluster.close(end), Partitions: map[string]map[string]Utilisation{}, waiting: r.waiting.close(end),
	}
	if len(r.trace.RecordedWaitsMS) > 0 {
		summary.RecordedWaitMS = new(distributionOf(slices.Clone(r.trace.RecordedWaitsMS)))
	}
	for name, partition := range r.partitions {
		summary.Partitions[name] = partition.close(end)
	}
	var all []*jobState
	byQueue := map[string][]*jobState{}
	for i := range r.trace.Jobs {
		job := r.jobs[r.trace.Jobs[i].Name]
		if job.fate == "" {
			job.fate = Stuck
		}
		if job.fate != Succeeded {
			summary.Unfinished = append(summary.Unfinished, Unfinished{job.Name, job.queue, job.fate, job.reason})
		}
		all, byQueue[job.queue] = append(all, job), append(byQueue[job.queue], job)
	}
	for _, path := range slices.Sorted(maps.Keys(byQueue)) {
		summary.Queues = append(summary.Queues, r.queue(path).summary(path, byQueue[path], end))
	}
	summary.Total = r.whole.summary("root", all, end)
	summary.Cells = r.cellSummaries(cells, end)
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

// cellSummaries returns nil for a single cluster.
func (r *recorder) cellSummaries(cells []*cell, end schemas.Time) (summaries []CellSummary) {
	if len(cells) == 1 {
		return nil
	}
	for _, c := range cells {
		summary := CellSummary{Cell: c.name, Nodes: len(c.nodes), Utilisation: r.cellOf[c.nodes[0].Node].close(end)}
		var waitsMS []int64
		for _, job := range r.jobs {
			if job.home != c {
				continue
			}
			summary.Jobs++
			if job.fate == Succeeded {
				waitsMS = append(waitsMS, job.waitMS())
			}
		}
		summary.JobWaitMS = distributionOf(waitsMS)
		summaries = append(summaries, summary)
	}
	return summaries
}
