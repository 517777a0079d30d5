package schemas

import (
	"cmp"
	"maps"
	"slices"
)

// treeCheck validates the queue tree, and counts what is limited over all of it.
type treeCheck struct {
	config    *Config
	queues    int
	resources map[string]bool
}

// inherited is what a queue's ancestors settle for it.
type inherited struct {
	level     int
	ancestors []*Queue
	// shares is the parent's min and max by partition. It is nil under root.
	shares            map[string]shareBounds
	maximumAllocation Resources
	openToAll         bool
	shareBetween      ShareBetween
	maxRun            *Duration
}

func (t *treeCheck) checkRoot() *FieldError {
	root := &t.config.Root
	const pointless = "has no effect on root, which is the whole cluster"
	checkNoShares := func(p QueuePartition) *FieldError {
		return cmp.Or(at("min", refuseIf(p.Min != nil, pointless)), at("max", refuseIf(p.Max != nil, pointless)))
	}
	_, shadowsRoot := root.Queues["root"]
	return cmp.Or(
		refuseIf(!root.IsParent(), "needs queues, or create_queues: true"),
		checkNoShares(QueuePartition{root.Min, root.Max}),
		at("partitions", eachEntry(root.Partitions, anything, checkNoShares)),
		at("weight", refuseIf(root.Weight != nil, pointless)),
		at("queues", at("root", refuseIf(shadowsRoot, `needs another name, since a path may leave out "root."`))),
		t.checkQueue(root, inherited{maximumAllocation: t.config.MaximumAllocation}),
	)
}

func (t *treeCheck) checkQueue(q *Queue, from inherited) *FieldError {
	switch {
	case q == nil:
		return problemf("must not be nil")
	case from.level > MaxQueueLevels, from.level == MaxQueueLevels && q.CreateQueues:
		return problemf("passes the limit of %d levels of queues", MaxQueueLevels)
	}
	shares, shareFault := t.checkShares(q, from)
	fault := cmp.Or(
		q.checkValues(),
		shareFault,
		q.checkEffects(shares, from),
		q.checkPreemption(from),
		q.checkRunLimits(from.maxRun),
		at("user_max", t.checkUserMax(q.UserMax)),
		at("maximum_allocation", t.checkMaximum(q.MaximumAllocation, from.maximumAllocation)),
		at("submit", refuseIf(q.Submit != nil && from.openToAll, `has no effect, since a queue above it grants "*"`)),
	)
	if fault != nil || !q.IsParent() {
		return fault
	}
	return t.checkChildren(q, from.below(q, shares))
}

// below returns what q, given from, hands to its children.
func (from inherited) below(q *Queue, shares map[string]shareBounds) inherited {
	access := orZero(q.Submit)
	next := inherited{
		level:             from.level + 1,
		ancestors:         append(slices.Clip(from.ancestors), q),
		shares:            shares,
		maximumAllocation: Resources{},
		shareBetween:      cmp.Or(q.ShareBetween, from.shareBetween),
		maxRun:            cmp.Or(q.MaxRun, from.maxRun),
		openToAll:         from.openToAll || slices.Contains(access.Users, Everyone) || slices.Contains(access.Groups, Everyone),
	}
	maps.Copy(next.maximumAllocation, from.maximumAllocation)
	maps.Copy(next.maximumAllocation, q.MaximumAllocation)
	return next
}

func (t *treeCheck) checkChildren(q *Queue, from inherited) *FieldError {
	t.queues += len(q.Queues)
	if t.queues > MaxQueues {
		return at("queues", problemf("passes the limit of %d queues", MaxQueues))
	}
	for _, name := range slices.Sorted(maps.Keys(q.Queues)) {
		if fault := cmp.Or(checkQueueName(name), t.checkQueue(q.Queues[name], from)); fault != nil {
			return at("queues", at(name, fault))
		}
	}
	if q.Template == nil {
		return nil
	}
	return at("template", t.checkQueue(q.Template, from))
}

func (q *Queue) checkValues() *FieldError {
	access := orZero(q.Submit)
	return cmp.Or(
		at("policy", oneOf(cmp.Or(q.Policy, PolicyDRF), PolicyDRF, PolicyFair, PolicyFIFO, PolicyShortFirst)),
		at("usage_half_life", ifSet(q.UsageHalfLife, between(0, MaxDuration))),
		at("share_between", oneOf(cmp.Or(q.ShareBetween, ShareBetweenUsers), ShareBetweenUsers, ShareBetweenApps)),
		at("preempt_min_after", ifSet(q.PreemptMinAfter, checkPreemptAfter)),
		at("preempt_fair_after", ifSet(q.PreemptFairAfter, checkPreemptAfter)),
		at("preempt_fair_below", ifSet(q.PreemptFairBelow, between(1, One))),
		at("state", oneOf(cmp.Or(q.State, QueueRunning), QueueRunning, QueueStopped, QueuePaused)),
		at("weight", ifSet(q.Weight, between(0, MaxWeight))),
		at("submit", at("users", eachItem(access.Users, checkName))),
		at("submit", at("groups", eachItem(access.Groups, checkName))),
		at("max_priority", checkCount(q.MaxPriority)),
		at("user_limit_percent", ifSet(q.UserLimitPercent, between(1, 100*One))),
		at("user_limit_factor", ifSet(q.UserLimitFactor, between(1, MaxWeight))),
		at("user_weights", eachEntry(q.UserWeights, checkName, between(0, MaxWeight))),
		at("max_running_apps", ifSet(q.MaxRunningApps, checkCount)),
		at("max_apps", ifSet(q.MaxApps, checkCount)),
		at("max_master_share", ifSet(q.MaxMasterShare, between(0, One))),
	)
}

func checkPreemptAfter(d Duration) *FieldError {
	if d == Never {
		return nil
	}
	return inRange(d, 0, MaxDuration)
}

// anyBelow reports whether q, or a queue or a template below it, is as wanted.
func (q *Queue) anyBelow(wanted func(*Queue) bool) bool {
	return q != nil && (wanted(q) || q.Template.anyBelow(wanted) ||
		slices.ContainsFunc(slices.Collect(maps.Values(q.Queues)), func(child *Queue) bool { return child.anyBelow(wanted) }))
}

func (q *Queue) checkPreemption(from inherited) *FieldError {
	hasMin := func(q *Queue) bool {
		return q.Min != nil || slices.ContainsFunc(slices.Collect(maps.Values(q.Partitions)), func(p QueuePartition) bool { return p.Min != nil })
	}
	timesFair := func(q *Queue) bool { return q.PreemptFairAfter != nil }
	return cmp.Or(
		at("preempt_min_after", refuseIf(q.PreemptMinAfter != nil && *q.PreemptMinAfter != Never && !slices.ContainsFunc(from.ancestors, hasMin) && !q.anyBelow(hasMin),
			"has no effect without a min here, above or below")),
		at("preempt_fair_below", refuseIf(q.PreemptFairBelow != nil && !slices.ContainsFunc(from.ancestors, timesFair) && !q.anyBelow(timesFair),
			"has no effect without preempt_fair_after here, above or below")),
		at("preemptable", refuseIf(orZero(q.Preemptable) && slices.ContainsFunc(from.ancestors, func(q *Queue) bool { return q.Preemptable != nil && !*q.Preemptable }),
			"has no effect, since false on a queue above covers this one")),
	)
}

// checkEffects refuses a setting that could do nothing where it stands.
func (q *Queue) checkEffects(shares map[string]shareBounds, from inherited) *FieldError {
	if q.Template != nil && !q.CreateQueues {
		return at("template", problemf("has no effect without create_queues: true"))
	}
	if q.IsParent() {
		const leafOnly = "has no effect on a parent queue: set it on a leaf, or in a template"
		return cmp.Or(
			at("policy", refuseIf(q.Policy.ForLeaves(), string(q.Policy)+" is for leaves only: set it on a leaf, or in a template")),
			at("max_priority", refuseIf(q.MaxPriority != 0, leafOnly)),
			at("user_limit_percent", refuseIf(q.UserLimitPercent != nil, leafOnly)),
			at("user_limit_factor", refuseIf(q.UserLimitFactor != nil, leafOnly)),
			at("user_weights", refuseIf(len(q.UserWeights) > 0, leafOnly)),
			at("max_master_share", refuseIf(q.MaxMasterShare != nil, leafOnly)),
		)
	}
	hasMin := false
	for _, share := range shares {
		hasMin = hasMin || share.min.hasAny()
	}
	limitsUsers := q.UserLimitPercent != nil || q.UserLimitFactor != nil
	betweenUsers := !q.Policy.ForLeaves() && cmp.Or(q.ShareBetween, from.shareBetween) != ShareBetweenApps
	return cmp.Or(
		at("share_between", refuseIf(q.ShareBetween != "" && q.Policy.ForLeaves(), "has no effect under "+string(q.Policy))),
		at("usage_half_life", refuseIf(q.UsageHalfLife != nil && !betweenUsers, "has no effect on a leaf that is not shared between users: set it on the parent")),
		at("user_limit_factor", refuseIf(q.UserLimitFactor != nil && !hasMin, "has no effect, since it multiplies the queue's min and there is none")),
		at("user_weights", refuseIf(len(q.UserWeights) > 0 && !limitsUsers && !betweenUsers,
			"has no effect without user_limit_percent or user_limit_factor, in a leaf that is not shared between users")),
	)
}

// checkMaximum checks a maximum_allocation against the minimum, and the maximum that covers it.
func (t *treeCheck) checkMaximum(maximum, covering Resources) *FieldError {
	if fault := cmp.Or(checkResources(maximum, 0), countResources(t.resources, maximum)); fault != nil {
		return fault
	}
	return eachEntry(maximum, func(name string) *FieldError {
		if least := t.config.MinimumAllocation[name]; maximum[name] < least {
			return problemf("%d is below minimum_allocation (%d)", maximum[name], least)
		}
		if most, bounded := covering[name]; bounded && maximum[name] > most {
			return problemf("%d has no effect, since a maximum_allocation above it allows only %d", maximum[name], most)
		}
		return nil
	}, anything)
}

// countResources adds the names of amounts to those seen so far.
func countResources[V any](seen map[string]bool, amounts map[string]V) *FieldError {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		seen[name] = true
		if len(seen) > MaxResources {
			return at(name, problemf("passes the limit of %d resources, of which two are %s and %s", MaxResources, MemoryMB, VCores))
		}
	}
	return nil
}
