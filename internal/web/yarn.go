package web

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"example.com/allot/aggregator"
	"example.com/allot/schemas"
)

// object is part of an answer in the shape of YARN's ResourceManager API.
type object = map[string]any

// yarn has routes that ignore parameters: YARN's clients add their own, such as user.name, which mean nothing here.
func (s Source) yarn() map[string]http.Handler {
	return map[string]http.Handler{"/ws/v1/cluster/scheduler": s.fromView(yarnScheduler), "/ws/v1/cluster/metrics": s.fromView(yarnMetrics)}
}

func sum(parts ...schemas.Resources) schemas.Resources {
	total := schemas.Resources{}
	for _, part := range parts {
		for name, amount := range part {
			total[name] += min(amount, math.MaxInt64-total[name])
		}
	}
	return total
}

// yarnResource lists memory, vcores, and every other resource of the cluster.
func yarnResource(amounts, capacity schemas.Resources) object {
	describe := func(name, units string, value int64) object {
		return object{
			"name": name, "units": units, "value": value, "resourceType": "COUNTABLE",
			"minimumAllocation": 0, "maximumAllocation": int64(math.MaxInt64), "attributes": object{},
		}
	}
	all := []object{describe("memory-mb", "Mi", amounts[schemas.MemoryMB]), describe("vcores", "", amounts[schemas.VCores])}
	for _, name := range slices.Sorted(maps.Keys(sum(amounts, capacity))) {
		if name != schemas.MemoryMB && name != schemas.VCores {
			all = append(all, describe(name, "", amounts[name]))
		}
	}
	return object{"memory": amounts[schemas.MemoryMB], "vCores": amounts[schemas.VCores], "resourceInformations": object{"resourceInformation": all}}
}

// yarnScheduler describes the default partition, since the fair scheduler knows no other.
func yarnScheduler(view *aggregator.View) any {
	children := map[string][]*schemas.QueueRollup{}
	for _, q := range view.Queues {
		if q.Partition == "" {
			parent := q.Name[:max(strings.LastIndexByte(q.Name, '.'), 0)]
			children[parent] = append(children[parent], q)
		}
	}
	root := yarnQueue(children[""][0], children, view.Clusters[0].Capacity)
	return object{"scheduler": object{"schedulerInfo": object{"type": "fairScheduler", "rootQueue": root}}}
}

func yarnQueue(q *schemas.QueueRollup, children map[string][]*schemas.QueueRollup, capacity schemas.Resources) object {
	clipped := func(amounts, most schemas.Resources) schemas.Resources {
		amounts = maps.Clone(amounts)
		for name := range amounts {
			amounts[name] = min(amounts[name], most[name])
		}
		return amounts
	}
	largest := sum(capacity)
	maps.Copy(largest, q.MaximumAllocation)
	demand := sum(q.Used, q.Pending)
	for name, most := range q.MaxShare {
		// A max_share of the whole partition stands for no max, and demand beyond it is what autoscalers look for.
		if most != capacity[name] {
			demand[name] = min(demand[name], most)
		}
	}
	info := object{
		"queueName":        q.Name,
		"schedulingPolicy": map[schemas.Policy]string{schemas.PolicyFair: "fair", schemas.PolicyDRF: "DRF", schemas.PolicyFIFO: "FIFO", schemas.PolicyShortFirst: "FIFO"}[q.Policy],
		"maxApps":          *cmp.Or(q.MaxRunningApps, new(math.MaxInt32)), "preemptable": q.Preemptable,
		"allocatedContainers": q.Containers.Running, "reservedContainers": q.Containers.Reserved, "pendingContainers": q.Containers.Pending,
	}
	for field, amounts := range map[string]schemas.Resources{
		"minResources": q.MinShare, "maxResources": clipped(q.MaxShare, capacity), "usedResources": q.Used, "demandResources": demand,
		"reservedResources": q.Reserved, "fairResources": q.FairShare, "steadyFairResources": q.SteadyFairShare,
		"amUsedResources": q.MasterUsed, "amMaxResources": q.MasterLimit, "clusterResources": capacity, "maxContainerAllocation": largest,
	} {
		info[field] = yarnResource(amounts, capacity)
	}
	var below []object
	for _, child := range children[q.Name] {
		below = append(below, yarnQueue(child, children, capacity))
	}
	if q.Leaf {
		info["type"], info["numActiveApps"], info["numPendingApps"] = "fairSchedulerLeafQueueInfo", q.Apps.Running, q.Apps.Pending
	} else if len(below) > 0 {
		info["childQueues"] = object{"queue": below}
	}
	return info
}

// yarnMetrics sums all partitions.
func yarnMetrics(view *aggregator.View) any {
	var capacity, used, reserved, pending schemas.Resources
	counts := map[string]int64{"decommissionedNodes": 0, "rebootedNodes": 0, "shutdownNodes": 0}
	for _, c := range view.Clusters {
		capacity, used, reserved, pending = sum(capacity, c.Capacity), sum(used, c.Used), sum(reserved, c.Reserved), sum(pending, c.Pending)
		for state, field := range map[schemas.NodeState]string{
			schemas.NodeReady: "activeNodes", schemas.NodeDraining: "decommissioningNodes", schemas.NodeLost: "lostNodes",
			schemas.NodeSilent: "unhealthyNodes", schemas.NodeFaulty: "unhealthyNodes",
		} {
			counts[field] += int64(c.Nodes[state])
			counts["totalNodes"] += int64(c.Nodes[state])
		}
	}
	for _, q := range view.Queues {
		if q.Name != "root" {
			continue
		}
		for field, count := range map[string]int64{
			"appsSubmitted": q.AppTotals.Submitted, "appsCompleted": q.AppTotals.Succeeded, "appsFailed": q.AppTotals.Failed, "appsKilled": q.AppTotals.Killed,
			"containersAllocated": int64(q.Containers.Running), "containersReserved": int64(q.Containers.Reserved), "containersPending": int64(q.Containers.Pending),
		} {
			counts[field] += count
		}
	}
	// An app may be in the queue rollups of several partitions.
	counts["appsRunning"], counts["appsPending"] = int64(view.Stats.Apps.Running), int64(view.Stats.Apps.Pending)
	for suffix, name := range map[string]string{"MB": schemas.MemoryMB, "VirtualCores": schemas.VCores} {
		counts["total"+suffix], counts["allocated"+suffix] = capacity[name], used[name]
		counts["reserved"+suffix], counts["pending"+suffix] = reserved[name], pending[name]
		counts["available"+suffix] = max(capacity[name]-used[name], 0)
	}
	metrics := object{
		"crossPartitionMetricsAvailable": true, "totalAllocatedContainersAcrossPartition": counts["containersAllocated"],
		"totalClusterResourcesAcrossPartition":  yarnResource(capacity, capacity),
		"totalUsedResourcesAcrossPartition":     yarnResource(used, capacity),
		"totalReservedResourcesAcrossPartition": yarnResource(reserved, capacity),
	}
	for field, count := range counts {
		metrics[field] = count
	}
	return object{"clusterMetrics": metrics}
}
