package telemetry

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"example.com/allot/aggregator"
	"example.com/allot/schemas"
)

const (
	// A full timeline drops every other moment and doubles its step, up to maxStep. From then on it drops the oldest.
	maxMoments = 240
	firstStep  = schemas.Second
	maxStep    = 16 * schemas.Second
	// maxFollowed is how many queues a moment holds, counting each once for each partition.
	maxFollowed = 200
	// maxChildren is as many as a plot can tell apart.
	maxChildren = 6
)

// Timeline keeps samples of the queues' recent past, in bounded memory.
// Its zero value is empty, and it is safe for concurrent use.
type Timeline struct {
	mu      sync.Mutex
	step    schemas.Duration
	moments []moment
}

type moment struct {
	at      schemas.Time
	samples map[queueKey]schemas.QueueSample
}

type queueKey struct{ partition, queue string }

func (t *Timeline) add(view *aggregator.View) {
	if view == nil || len(view.Queues) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.step = max(t.step, firstStep)
	// A scheduler that has had no round has no time yet.
	at := view.Queues[0].Time
	if at == 0 || len(t.moments) > 0 && at < t.moments[len(t.moments)-1].at.Add(t.step) {
		return
	}
	if len(t.moments) == maxMoments {
		t.makeRoom()
	}
	samples := map[queueKey]schemas.QueueSample{}
	for _, q := range followed(view.Queues) {
		samples[queueKey{q.Partition, q.Name}] = schemas.QueueSample{Time: at, Used: q.Used, Running: q.Containers.Running, Pending: q.Containers.Pending}
	}
	t.moments = append(t.moments, moment{at, samples})
}

func (t *Timeline) makeRoom() {
	if t.step >= maxStep {
		t.moments = slices.Delete(t.moments, 0, 1)
		return
	}
	var kept []moment
	for i := 0; i < len(t.moments); i += 2 {
		kept = append(kept, t.moments[i])
	}
	t.moments, t.step = kept, 2*t.step
}

// followed prefers the queues nearest to the root, and then those with the most containers.
func followed(queues []*schemas.QueueRollup) []*schemas.QueueRollup {
	if len(queues) <= maxFollowed {
		return queues
	}
	work := func(q *schemas.QueueRollup) int { return q.Containers.Running + q.Containers.Pending }
	return slices.SortedFunc(slices.Values(queues), func(a, b *schemas.QueueRollup) int {
		return cmp.Or(strings.Count(a.Name, ".")-strings.Count(b.Name, "."), work(b)-work(a))
	})[:maxFollowed]
}

// Of returns a queue and then its busiest children, by name. It is empty for a queue that has no samples.
func (t *Timeline) Of(partition, queue string) (timelines []schemas.QueueTimeline) {
	t.mu.Lock()
	moments := slices.Clone(t.moments) // A moment never changes.
	t.mu.Unlock()
	samples, work := map[string][]schemas.QueueSample{}, map[string]int{}
	var children []string
	for _, m := range moments {
		for l, sample := range m.samples {
			name, below := strings.CutPrefix(l.queue, queue+".")
			child := below && !strings.Contains(name, ".")
			if l.partition != partition || !child && l.queue != queue {
				continue
			}
			busy := sample.Running + sample.Pending
			if child && work[l.queue] == 0 && busy > 0 {
				children = append(children, l.queue)
			}
			samples[l.queue], work[l.queue] = append(samples[l.queue], sample), work[l.queue]+busy
		}
	}
	if samples[queue] == nil {
		return nil
	}
	slices.SortFunc(children, func(a, b string) int { return cmp.Or(work[b]-work[a], cmp.Compare(a, b)) })
	children = children[:min(len(children), maxChildren)]
	slices.Sort(children)
	for _, name := range append([]string{queue}, children...) {
		timelines = append(timelines, schemas.QueueTimeline{Queue: name, Samples: samples[name]})
	}
	return timelines
}
