package telemetry

import (
	"maps"
	"slices"
	"sync"

	"example.com/allot/aggregator"
	"example.com/allot/internal/resourcemap"
	"example.com/allot/schemas"
)

const (
	// departedFor is how long a queue's counters outlive it, so that a scrape sees how they ended.
	departedFor = 5 * schemas.Minute
	// maxDeparted bounds the queues whose counters do, counting each once for each partition.
	maxDeparted = 500
	// maxNodeless is how many partitions that only requests have named get series of their own.
	maxNodeless = 20
	// otherPartitions is the label under which the rest are added up.
	otherPartitions = "(others)"
)

// exposition turns Views into what Prometheus is shown. Tenants make queues and partitions come and go,
// and it keeps that from hiding their counters or from multiplying the series. It is safe for concurrent use.
type exposition struct {
	mu   sync.Mutex
	view *aggregator.View
	// finals have come since view.
	finals   []*schemas.QueueRollup
	labels   partitionLabels
	departed map[queueKey]departure
}

// departure has the counters of the queues that have left a series.
type departure struct {
	counters *schemas.QueueRollup
	// usedAt is when the series last had a queue.
	usedAt schemas.Time
}

// partitionLabels has the partitions that have series of their own, and is true for those that count towards maxNodeless.
type partitionLabels map[string]bool

// NoteFinals takes the rollups of a committed round, before any View of that round or a later one is shown.
func (m *Metrics) NoteFinals(rollups []schemas.Rollup) {
	x := &m.state.shown
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, rollup := range rollups {
		if queue, ok := rollup.(*schemas.QueueRollup); ok && queue.Final {
			x.finals = append(x.finals, queue)
		}
	}
}

// replace takes another View. With nil, nothing is shown or remembered.
func (x *exposition) replace(view *aggregator.View) {
	x.mu.Lock()
	defer x.mu.Unlock()
	former, finals := x.view, x.finals
	x.view, x.finals = view, nil
	if view == nil || former == nil {
		x.labels, x.departed = partitionLabels{}, map[queueKey]departure{}
	}
	if view == nil || len(view.Clusters) == 0 {
		return
	}
	now := view.Clusters[0].Time
	if former == nil {
		// No partition has a label yet, and its finals would be counted among the others.
		x.labels.assign(view)
	}
	for _, final := range finals {
		x.depart(final, x.labels.of(final.Partition), now)
	}
	promoted := x.labels.assign(view)
	if former != nil {
		// What a partition has added to the others stays there, or their counters would fall.
		for _, queue := range former.Queues {
			if promoted[queue.Partition] && !slices.ContainsFunc(finals, sameQueue(queue)) {
				x.depart(queue, otherPartitions, now)
			}
		}
	}
	x.expire(view, now)
}

func sameQueue(q *schemas.QueueRollup) func(*schemas.QueueRollup) bool {
	return func(other *schemas.QueueRollup) bool { return other.Name == q.Name && other.Partition == q.Partition }
}

func (labels partitionLabels) of(partition string) string {
	if _, own := labels[partition]; own {
		return partition
	}
	return otherPartitions
}

// assign gives partitions series of their own, and returns those that had none before.
func (labels partitionLabels) assign(view *aggregator.View) (promoted map[string]bool) {
	promoted = map[string]bool{}
	nodeless := 0
	for _, counts := range labels {
		if counts {
			nodeless++
		}
	}
	for _, cluster := range view.Clusters {
		name := cluster.Partition
		_, configured := view.Partitions[name]
		_, own := labels[name]
		switch {
		case name == otherPartitions:
			continue
		case name == "" || configured || hasNodes(cluster):
			labels[name] = false
		case !own && nodeless < maxNodeless:
			labels[name] = true
			nodeless++
		default:
			continue
		}
		promoted[name] = !own
	}
	return promoted
}

func hasNodes(cluster *schemas.ClusterRollup) bool {
	for _, count := range cluster.Nodes {
		if count > 0 {
			return true
		}
	}
	return false
}

func (x *exposition) depart(queue *schemas.QueueRollup, label string, now schemas.Time) {
	at := queueKey{label, queue.Name}
	x.departed[at] = departure{withCounters(x.departed[at].counters, queue), now}
}

// expire drops the counters of series that have had no queue for long enough, and frees the labels that nothing uses.
func (x *exposition) expire(view *aggregator.View, now schemas.Time) {
	inUse := map[string]bool{}
	for _, queue := range view.Queues {
		inUse[queue.Partition] = true
		at := queueKey{x.labels.of(queue.Partition), queue.Name}
		if left, found := x.departed[at]; found {
			x.departed[at] = departure{left.counters, now}
		}
	}
	var gone []queueKey
	for at, left := range x.departed {
		if left.usedAt < now {
			gone = append(gone, at)
		}
	}
	slices.SortFunc(gone, func(a, b queueKey) int { return int(x.departed[b].usedAt - x.departed[a].usedAt) })
	for i, at := range gone {
		if i >= maxDeparted || x.departed[at].usedAt.Add(departedFor) < now {
			delete(x.departed, at)
		}
	}
	for at := range x.departed {
		inUse[at.partition] = true
	}
	maps.DeleteFunc(x.labels, func(partition string, _ bool) bool { return !inUse[partition] })
}

// figures are what one scrape shows.
type figures struct {
	view     *aggregator.View
	clusters []*schemas.ClusterRollup
	// gauges has the queues that exist, and counters also those that lately did.
	gauges, counters map[queueKey]*schemas.QueueRollup
}

// figures returns nil if there is no View.
func (x *exposition) figures() *figures {
	x.mu.Lock()
	view := x.view
	// Adding up takes a while with many queues, and the commits of rounds must not wait for it.
	labels, departed := maps.Clone(x.labels), maps.Clone(x.departed)
	x.mu.Unlock()
	if view == nil {
		return nil
	}
	f := &figures{view: view, gauges: map[queueKey]*schemas.QueueRollup{}, counters: map[queueKey]*schemas.QueueRollup{}}
	for at, left := range departed {
		f.counters[at] = left.counters
	}
	var others *schemas.ClusterRollup
	for _, cluster := range view.Clusters {
		if labels.of(cluster.Partition) != otherPartitions {
			f.clusters = append(f.clusters, cluster)
			continue
		}
		if others == nil {
			others = &schemas.ClusterRollup{Partition: otherPartitions}
			f.clusters = append(f.clusters, others)
		}
		others.Pending = resourcemap.Sum(others.Pending, cluster.Pending)
	}
	for _, queue := range view.Queues {
		at := queueKey{labels.of(queue.Partition), queue.Name}
		f.counters[at] = withCounters(f.counters[at], queue)
		f.gauges[at] = withWaiting(f.gauges[at], queue)
	}
	return f
}
