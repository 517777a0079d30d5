package telemetry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/schemas"
)

// Requests choose their sizes, labels and partitions, so these bound the series and the length of their labels.
const (
	demandSeries     = 100
	demandLabelBytes = 512
)

// demandCollector asks for the demand at each scrape of a leader.
type demandCollector struct {
	metrics              *Metrics
	demand               func() (*schemas.Demand, error)
	containers, unlisted *prometheus.Desc
}

// ExportDemand adds the series of demand. Call it once.
func (m *Metrics) ExportDemand(demand func() (*schemas.Demand, error)) {
	m.registry.MustRegister(&demandCollector{
		metrics: m, demand: demand,
		containers: describe("demand_containers", "Waiting containers that more nodes would start.", "partition", "labels", "size"),
		unlisted:   describe("demand_unlisted_containers", "Those that are left out of allot_demand_containers, to bound its series."),
	})
}

// Describe sends nothing, which makes this an unchecked collector.
func (c *demandCollector) Describe(chan<- *prometheus.Desc) {}

// Collect sends nothing if the demand is not known, since 0 would tell an autoscaler to shrink.
func (c *demandCollector) Collect(out chan<- prometheus.Metric) {
	partitions := c.metrics.state.shown.labelled()
	if partitions == nil {
		return
	}
	demand, err := c.demand()
	if err != nil {
		return
	}
	listed, unlisted := map[[3]string]int64{}, demand.More
	for _, item := range demand.Items {
		key := [3]string{item.Partition, labelsText(&item), sizeText(item.Resources)}
		full := listed[key] == 0 && len(listed) == demandSeries
		if full || partitions.of(item.Partition) == otherPartitions || len(key[1])+len(key[2]) > demandLabelBytes {
			unlisted += item.Containers
		} else {
			listed[key] += item.Containers
		}
	}
	for key, containers := range listed {
		send(out, c.containers, prometheus.GaugeValue, float64(containers), key[:]...)
	}
	send(out, c.unlisted, prometheus.GaugeValue, float64(unlisted))
}

// labelled returns the partitions that have series of their own, or nil unless this process leads.
func (x *exposition) labelled() partitionLabels {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.view == nil {
		return nil
	}
	return maps.Clone(x.labels)
}

// labelsText writes what a node must have, as in "model=A100|H100,zone=a".
func labelsText(item *schemas.DemandItem) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(item.Require)) {
		parts = append(parts, key+"="+strings.Join(item.Require[key], "|"))
	}
	if len(item.Racks) > 0 {
		parts = append(parts, "rack="+strings.Join(item.Racks, "|"))
	}
	return strings.Join(parts, ",")
}

func sizeText(size schemas.Resources) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(size)) {
		parts = append(parts, fmt.Sprint(name, "=", size[name]))
	}
	return strings.Join(parts, ",")
}
