package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/schemas"
)

// stateCollector makes its series afresh at each scrape, so that those of a queue that went away go too.
type stateCollector struct {
	shown exposition

	clusterResources []resourceSeries[*schemas.ClusterRollup]
	queueResources   []resourceSeries[*schemas.QueueRollup]
	queueNumbers     []queueSeries
	queueSplits      []splitSeries

	nodes, resourceSeconds, preemptedSeconds, wait, firstWait, strayOutcomes, forgotten, massSilence, unseen *prometheus.Desc
}

func newStateCollector() *stateCollector {
	return &stateCollector{
		clusterResources: clusterResourceSeries(),
		queueResources:   queueResourceSeries(),
		queueNumbers:     queueNumberSeries(),
		queueSplits:      queueSplitSeries(),
		preemptedSeconds: describe("queue_preempted_resource_seconds_total", "Work that was lost to preemption.",
			"queue", "partition", "resource"),
		firstWait: describe("queue_first_wait_seconds", "Time from an app's first request to its first container.", "queue", "partition"),
		nodes:     describe("cluster_nodes", "Nodes by state.", "partition", "state"),
		resourceSeconds: describe("queue_resource_seconds_total", "Resources in use, summed over time.",
			"queue", "partition", "resource"),
		wait:          describe("queue_wait_seconds", "Time that containers waited before they were allocated. Those that expired count as endless.", "queue", "partition"),
		strayOutcomes: describe("stray_outcomes_total", "Outcomes for containers that were not held."),
		forgotten:     describe("forgotten_requests_total", "Ended requests and finished apps that were forgotten before dedupe_window was over."),
		unseen:        describe("unseen_containers", "Containers that hold room, and of which their workers are late in sending any word."),
		massSilence:   describe("mass_silence", "1 while so many nodes are silent that none is lost at node_timeout."),
	}
}

// Describe sends nothing, which makes this an unchecked collector: its series depend on the View.
func (c *stateCollector) Describe(chan<- *prometheus.Desc) {}

// Collect sends the series of the View that was last shown.
func (c *stateCollector) Collect(out chan<- prometheus.Metric) {
	figures := c.shown.figures()
	if figures == nil {
		return
	}
	capacities := make(map[string]schemas.Resources, len(figures.clusters))
	for _, cluster := range figures.clusters {
		capacities[cluster.Partition] = cluster.Capacity
		c.collectCluster(out, cluster)
	}
	for at, queue := range figures.gauges {
		c.collectGauges(out, at, queue, capacities[at.partition])
	}
	for at, queue := range figures.counters {
		c.collectCounters(out, at, queue, capacities[at.partition])
	}
	view := figures.view
	alarm := 0.0
	if view.Stats.MassSilence {
		alarm = 1
	}
	send(out, c.massSilence, prometheus.GaugeValue, alarm)
	send(out, c.unseen, prometheus.GaugeValue, float64(view.Stats.Unseen))
	send(out, c.strayOutcomes, prometheus.CounterValue, float64(view.Stats.StrayOutcomes))
	send(out, c.forgotten, prometheus.CounterValue, float64(view.Forgotten))
}

func (c *stateCollector) collectCluster(out chan<- prometheus.Metric, cluster *schemas.ClusterRollup) {
	for _, series := range c.clusterResources {
		eachResource(series.value(cluster).Decimals(), cluster.Capacity, func(resource string, amount float64) {
			send(out, series.desc, prometheus.GaugeValue, amount, cluster.Partition, resource)
		})
	}
	for _, state := range []schemas.NodeState{
		schemas.NodeReady, schemas.NodeSilent, schemas.NodeDraining, schemas.NodeFaulty, schemas.NodeLost,
	} {
		send(out, c.nodes, prometheus.GaugeValue, float64(cluster.Nodes[state]), cluster.Partition, string(state))
	}
}

func (c *stateCollector) collectGauges(out chan<- prometheus.Metric, at queueKey, queue *schemas.QueueRollup, capacity schemas.Resources) {
	for _, series := range c.queueResources {
		eachResource(series.value(queue).Decimals(), capacity, func(resource string, amount float64) {
			send(out, series.desc, prometheus.GaugeValue, amount, at.queue, at.partition, resource)
		})
	}
	c.collectNumbers(out, at, queue, prometheus.GaugeValue)
}

func (c *stateCollector) collectCounters(out chan<- prometheus.Metric, at queueKey, queue *schemas.QueueRollup, capacity schemas.Resources) {
	eachResource(queue.ResourceSeconds, capacity, func(resource string, amount float64) {
		send(out, c.resourceSeconds, prometheus.CounterValue, amount, at.queue, at.partition, resource)
	})
	eachResource(queue.PreemptedResourceSeconds, capacity, func(resource string, amount float64) {
		send(out, c.preemptedSeconds, prometheus.CounterValue, amount, at.queue, at.partition, resource)
	})
	c.collectNumbers(out, at, queue, prometheus.CounterValue)

	summary, err := prometheus.NewConstSummary(c.firstWait, uint64(queue.FirstWait.Count), seconds(queue.FirstWait.SumMS), nil, at.queue, at.partition)
	if err != nil {
		summary = prometheus.NewInvalidMetric(c.firstWait, err)
	}
	out <- summary

	waits := queue.WaitBuckets
	buckets := make(map[float64]uint64, len(waits.Buckets))
	for _, bucket := range waits.Buckets {
		buckets[seconds(bucket.AtMostMS)] = uint64(bucket.Count)
	}
	// A container that expired is in no bucket but +Inf, so that it misses every objective.
	count := uint64(waits.Count + queue.Totals.Expired)
	histogram, err := prometheus.NewConstHistogram(c.wait, count, seconds(waits.SumMS), buckets, at.queue, at.partition)
	if err != nil {
		histogram = prometheus.NewInvalidMetric(c.wait, err)
	}
	out <- histogram
}

// collectNumbers sends the series of one kind that are not by resource.
func (c *stateCollector) collectNumbers(out chan<- prometheus.Metric, at queueKey, queue *schemas.QueueRollup, kind prometheus.ValueType) {
	for _, series := range c.queueNumbers {
		if series.kind == kind {
			send(out, series.desc, kind, series.value(queue), at.queue, at.partition)
		}
	}
	for _, series := range c.queueSplits {
		if series.kind != kind {
			continue
		}
		for label, value := range series.values(queue) {
			send(out, series.desc, kind, float64(value), at.queue, at.partition, label)
		}
	}
}

// eachResource also visits, as 0, the partition's resources that a rollup
// leaves out: a series that vanished at 0 would break graphs and alerts.
func eachResource(amounts map[string]float64, capacity schemas.Resources, visit func(string, float64)) {
	for resource, amount := range amounts {
		visit(resource, amount)
	}
	for resource := range capacity {
		if _, named := amounts[resource]; !named {
			visit(resource, 0)
		}
	}
}

func send(out chan<- prometheus.Metric, desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(desc, kind, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	out <- metric
}

func seconds(ms int64) float64 { return float64(ms) / float64(schemas.Second) }
