package schemas

import (
	"cmp"
	"math"
)

// Validate refuses a value that is out of range or could have no effect.
// The error is always a *FieldError, and the same one for the same configuration.
func (c *Config) Validate() error {
	if fault := c.check(); fault != nil {
		return fault
	}
	return nil
}

func (c *Config) check() *FieldError {
	tree := treeCheck{config: c, resources: map[string]bool{MemoryMB: true, VCores: true}}
	fault := cmp.Or(
		at("resource_calculator", oneOf(c.ResourceCalculator, CalculatorDominant, CalculatorMemory)),
		at("placement", oneOf(c.Placement, PlacementPack, PlacementSpread)),
		at("reserved_nodes", inRange(c.ReservedNodes, 0, Whole)),
		at("minimum_allocation", cmp.Or(checkResources(c.MinimumAllocation, 1), countResources(tree.resources, c.MinimumAllocation))),
		at("maximum_allocation", tree.checkMaximum(c.MaximumAllocation, nil)),
		c.checkTimes(),
		at("unknown_fields", c.UnknownFields.check()),
		at("faults", c.Faults.check()),
		at("budgets", c.Budgets.check()),
		at("users", eachEntry(c.Users, checkName, User.check)),
		at("users", at(Everyone, at("groups", refuseIf(len(c.Users[Everyone].Groups) > 0, `has no effect: to mean everyone, write "*" for the user`)))),
		at("partitions", refuseIf(len(c.Partitions) >= MaxPartitions, "a cluster may have at most 1000, with the default one")),
		at("partitions", eachEntry(c.Partitions, checkPartitionName, anything)),
	)
	if fault == nil {
		fault = at("root", tree.checkRoot())
	}
	if fault != nil {
		return fault
	}
	return cmp.Or(at("mappings", eachItem(c.Mappings, c.checkMapping)), at("sources", c.checkSources()))
}

func (c *Config) checkTimes() *FieldError {
	fault := cmp.Or(
		at("locality_wait", inRange(c.LocalityWait, 0, MaxDuration)),
		at("stop_grace", inRange(c.StopGrace, 0, MaxDuration)),
		at("silent_after", checkTimeout(c.SilentAfter)),
		at("node_timeout", checkTimeout(c.NodeTimeout)),
		at("missing_timeout", inRange(c.MissingTimeout, 1, MaxDuration)),
		at("start_timeout", checkTimeout(c.StartsWithin())),
		at("app_idle_timeout", checkTimeout(c.AppIdleTimeout)),
		at("dedupe_window", inRange(c.DedupeWindow, 1, MaxDuration)),
		at("rollup_interval", inRange(c.RollupInterval, 1, MaxDuration)),
	)
	switch {
	case fault != nil || c.NodeTimeout >= c.SilentAfter:
		return fault
	case c.NodeTimeout == DefaultConfig().NodeTimeout:
		// Blame the key that was written.
		return at("silent_after", problemf("%v is above node_timeout (%v): raise that too", c.SilentAfter, c.NodeTimeout))
	}
	return at("node_timeout", problemf("%v is below silent_after (%v)", c.NodeTimeout, c.SilentAfter))
}

func checkTimeout(d Duration) *FieldError {
	if d == Never {
		return nil
	}
	return inRange(d, 1, MaxDuration)
}

func checkCount(n int) *FieldError { return inRange(n, 0, math.MaxInt32) }

func (f Faults) check() *FieldError {
	return cmp.Or(
		at("app_failures", checkCount(f.AppFailures)),
		at("app_connection_errors", checkCount(f.AppConnectionErrors)),
		at("node_failing_apps", checkCount(f.NodeFailingApps)),
		at("node_unreachable_apps", checkCount(f.NodeUnreachableApps)),
		at("node_streak", inRange(f.NodeStreak, 1, math.MaxInt32)),
		at("memory", inRange(f.Memory, 1, MaxDuration)),
		at("max_faulty", inRange(f.MaxFaulty, 0, Whole)),
	)
}

func (b Budgets) check() *FieldError {
	// One user gets at most half, which of 1 is nothing.
	const least, most = 2, 1 << 50
	return cmp.Or(
		at("open_requests", inRange(b.OpenRequests, least, most)),
		at("request_bytes", inRange(b.RequestBytes, least, most)),
		at("created_queues", inRange(b.CreatedQueues, least, MaxQueues)),
		at("early_cancels", inRange(b.EarlyCancels, least, most)),
		at("ended_requests", inRange(b.EndedRequests, least, math.MaxInt32)),
		at("idle_tenants", inRange(b.IdleTenants, 0, math.MaxInt32)),
		at("node_containers", inRange(b.NodeContainers, least, MaxCount)),
	)
}

func (u User) check() *FieldError {
	return cmp.Or(at("groups", eachItem(u.Groups, checkName)), at("max_running_apps", ifSet(u.MaxRunningApps, checkCount)))
}

func checkPartitionName(name string) *FieldError {
	return cmp.Or(refuseIf(name == "", "the default partition takes no settings here"), checkNameOrEmpty(name))
}
