package telemetry

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/allot/schemas"
)

// resourceSeries is a gauge that has one value for each resource of a rollup.
type resourceSeries[R schemas.Rollup] struct {
	desc  *prometheus.Desc
	value func(R) schemas.Resources
}

// queueSeries has one value for each queue and partition.
type queueSeries struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(*schemas.QueueRollup) float64
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("allot_"+name, help, labels, nil)
}

func clusterResourceSeries() []resourceSeries[*schemas.ClusterRollup] {
	type cluster = *schemas.ClusterRollup
	gauge := func(name, help string, value func(cluster) schemas.Resources) resourceSeries[cluster] {
		return resourceSeries[cluster]{describe("cluster_"+name, help, "partition", "resource"), value}
	}
	return []resourceSeries[cluster]{
		gauge("capacity", "Resources that the partition's nodes have.", func(c cluster) schemas.Resources { return c.Capacity }),
		gauge("used", "Resources that containers hold.", func(c cluster) schemas.Resources { return c.Used }),
		gauge("reserved", "Resources held for waiting containers.", func(c cluster) schemas.Resources { return c.Reserved }),
		gauge("pending", "Resources that waiting containers ask for.", func(c cluster) schemas.Resources { return c.Pending }),
	}
}

func queueResourceSeries() []resourceSeries[*schemas.QueueRollup] {
	type queue = *schemas.QueueRollup
	gauge := func(name, help string, value func(queue) schemas.Resources) resourceSeries[queue] {
		return resourceSeries[queue]{describe("queue_"+name, help, "queue", "partition", "resource"), value}
	}
	return []resourceSeries[queue]{
		gauge("fair_share", "The queue's share among the active queues.", func(q queue) schemas.Resources { return q.FairShare }),
		gauge("steady_fair_share", "The queue's share if every queue were active.", func(q queue) schemas.Resources { return q.SteadyFairShare }),
		gauge("min_share", "What the queue is guaranteed.", func(q queue) schemas.Resources { return q.MinShare }),
		gauge("max_share", "The most that the queue may use.", func(q queue) schemas.Resources { return q.MaxShare }),
		gauge("used", "Resources that the queue's containers hold.", func(q queue) schemas.Resources { return q.Used }),
		gauge("reserved", "Resources held for the queue's waiting containers.", func(q queue) schemas.Resources { return q.Reserved }),
		gauge("pending", "Resources that the queue's waiting containers ask for.", func(q queue) schemas.Resources { return q.Pending }),
		gauge("master_used", "Resources that the queue's masters hold.", func(q queue) schemas.Resources { return q.MasterUsed }),
	}
}

// splitSeries has, for each queue and partition, one value for each value of one more label.
type splitSeries struct {
	desc   *prometheus.Desc
	kind   prometheus.ValueType
	values func(*schemas.QueueRollup) map[string]int64
}

func queueSplitSeries() []splitSeries {
	type queue = *schemas.QueueRollup
	type values = map[string]int64
	split := func(name, label, help string, kind prometheus.ValueType, of func(queue) values) splitSeries {
		return splitSeries{describe("queue_"+name, help, "queue", "partition", label), kind, of}
	}
	return []splitSeries{
		split("info", "policy", "Always 1.", prometheus.GaugeValue, func(q queue) values { return values{string(q.Policy): 1} }),
		split("master_limit", "resource", "The most that the queue's masters may hold.", prometheus.GaugeValue, func(q queue) values { return q.MasterLimit }),
		split("ended_apps_total", "status", "Apps that have ended.", prometheus.CounterValue, func(q queue) values {
			return values{"succeeded": q.AppTotals.Succeeded, "failed": q.AppTotals.Failed, "killed": q.AppTotals.Killed}
		}),
		split("allocations_by_locality_total", "locality", "Containers allocated.", prometheus.CounterValue, func(q queue) values {
			return values{"node": q.Locality.Node, "rack": q.Locality.Rack, "any": q.Locality.Any}
		}),
		split("running_apps_by_age", "from_minute", "Running apps, by the start of their range of age.", prometheus.GaugeValue, func(q queue) values {
			ages := q.RunningAppsByAge
			return values{"0": int64(ages.From0), "60": int64(ages.From60), "300": int64(ages.From300), "1440": int64(ages.From1440)}
		}),
	}
}

func queueNumberSeries() []queueSeries {
	type queue = *schemas.QueueRollup
	gauge := func(name, help string, value func(queue) float64) queueSeries {
		return queueSeries{describe("queue_"+name, help, "queue", "partition"), prometheus.GaugeValue, value}
	}
	total := func(what, help string, value func(queue) int64) queueSeries {
		desc := describe("queue_"+what+"_containers_total", help, "queue", "partition")
		return queueSeries{desc, prometheus.CounterValue, func(q queue) float64 { return float64(value(q)) }}
	}
	return []queueSeries{
		gauge("weight", "The queue's weight among its siblings.", func(q queue) float64 { return float64(q.Weight) / float64(schemas.One) }),
		gauge("recent_share", "The part of the partition that the queue has held of late, from 0 to 1.", func(q queue) float64 { return q.RecentShare }),
		gauge("running_containers", "Containers that hold resources.", func(q queue) float64 { return float64(q.Containers.Running) }),
		gauge("pending_containers", "Containers that wait.", func(q queue) float64 { return float64(q.Containers.Pending) }),
		gauge("reserved_containers", "Waiting containers for which room is held.", func(q queue) float64 { return float64(q.Containers.Reserved) }),
		gauge("running_apps", "Unfinished apps that run.", func(q queue) float64 { return float64(q.Apps.Running) }),
		gauge("pending_apps", "Unfinished apps that do not run yet.", func(q queue) float64 { return float64(q.Apps.Pending) }),
		gauge("waiting_apps", "Apps that have containers waiting.", func(q queue) float64 { return float64(q.WaitingApps) }),
		gauge("max_running_apps", "The most apps that may run at once.", func(q queue) float64 {
			if q.MaxRunningApps == nil {
				return math.Inf(1)
			}
			return float64(*q.MaxRunningApps)
		}),
		{describe("queue_submitted_apps_total", "Apps that have begun.", "queue", "partition"), prometheus.CounterValue, func(q queue) float64 {
			return float64(q.AppTotals.Submitted)
		}},
		gauge("users", "Users who have an app.", func(q queue) float64 { return float64(q.Users.All) }),
		gauge("active_users", "Users who wait for room.", func(q queue) float64 { return float64(q.Users.Active) }),
		gauge("oldest_wait_seconds", "How long the oldest waiting container has waited.", func(q queue) float64 { return seconds(q.OldestWaitMS) }),
		total("allocated", "Containers allocated.", func(q queue) int64 { return q.Totals.Allocated }),
		total("succeeded", "Containers that succeeded.", func(q queue) int64 { return q.Totals.Succeeded }),
		total("failed", "Containers that failed.", func(q queue) int64 { return q.Totals.Failed }),
		total("killed", "Containers that were killed.", func(q queue) int64 { return q.Totals.Killed }),
		total("preempted", "Containers that were preempted.", func(q queue) int64 { return q.Totals.Preempted }),
		total("lost", "Containers that were lost.", func(q queue) int64 { return q.Totals.Lost }),
		total("expired", "Containers that were given up at max_wait_seconds.", func(q queue) int64 { return q.Totals.Expired }),
	}
}
