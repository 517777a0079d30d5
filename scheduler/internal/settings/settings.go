// Package settings works out the settings that are in force in a queue: its own, those that it inherits, and the defaults.
package settings

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// Queue is what is in force in one queue.
type Queue struct {
	Policy          schemas.Policy
	Weight          schemas.Decimal
	Stopped, Paused bool
	// These say whether the queue limits its users, its masters, and its running apps. Only the last is inherited.
	LimitsUsers, LimitsMasters, LimitsApps bool
	// BetweenUsers says that a leaf is shared between its users first, and only then between each user's apps.
	BetweenUsers bool
	// Yields is set at and below a queue of weight 0, whose reservations give way.
	Yields bool
	// HalfLife is that of the recent use of its children and users. Heaviest is the largest weight that any of them can have.
	HalfLife schemas.Duration
	Heaviest schemas.Decimal
	// MasterShare is the max_master_share of a leaf.
	MasterShare  schemas.Decimal
	shareBetween schemas.ShareBetween
	// Settings are the queue's own, as the configuration has them.
	Settings   *schemas.Queue
	Preemption Preemption
	Limits
}

// Preemption is a queue's settings for it. A nil timeout is off.
type Preemption struct {
	MinAfter, FairAfter *schemas.Duration
	FairBelow           schemas.Decimal
	// Protected means that no container at or below the queue is stopped for another queue.
	Protected bool
}

// Defaults returns what root inherits.
func Defaults() *Queue {
	return &Queue{Policy: schemas.PolicyDRF, HalfLife: schemas.Day, Preemption: Preemption{FairBelow: schemas.One / 2}, Limits: noLimits()}
}

// Child returns what is in force in a child of q that has some settings of its own.
func (q *Queue) Child(own *schemas.Queue) Queue {
	child := Queue{
		Settings:     own,
		HalfLife:     *cmp.Or(own.UsageHalfLife, &q.HalfLife),
		Heaviest:     heaviestIn(own),
		MasterShare:  *cmp.Or(own.MaxMasterShare, new(schemas.One/2)),
		shareBetween: cmp.Or(own.ShareBetween, q.shareBetween),
		Policy:       cmp.Or(own.Policy, q.ChildPolicy()),
		Weight:       weightOf(own),
		Stopped:      q.Stopped || own.State == schemas.QueueStopped,
		Paused:       q.Paused || own.State == schemas.QueuePaused,
		LimitsUsers:  own.UserLimitPercent != nil || own.UserLimitFactor != nil,
		LimitsApps:   q.LimitsApps || own.MaxRunningApps != nil,
		Limits:       q.child(own),
		Preemption: Preemption{
			MinAfter:  cmp.Or(own.PreemptMinAfter, q.Preemption.MinAfter),
			FairAfter: cmp.Or(own.PreemptFairAfter, q.Preemption.FairAfter),
			FairBelow: *cmp.Or(own.PreemptFairBelow, &q.Preemption.FairBelow),
			Protected: q.Preemption.Protected || own.Preemptable != nil && !*own.Preemptable,
		},
	}
	child.LimitsMasters = child.MasterShare < schemas.One
	child.Yields = q.Yields || child.Weight == 0
	child.BetweenUsers = !child.Policy.ForLeaves() && child.shareBetween != schemas.ShareBetweenApps
	return child
}

func weightOf(own *schemas.Queue) schemas.Decimal { return *cmp.Or(own.Weight, new(schemas.One)) }

// heaviestIn returns the largest weight of a queue's children or, in a leaf, of its users. It is above 0.
func heaviestIn(own *schemas.Queue) (heaviest schemas.Decimal) {
	for _, child := range own.Queues {
		heaviest = max(heaviest, weightOf(child))
	}
	if own.CreateQueues {
		heaviest = max(heaviest, weightOf(cmp.Or(own.Template, &schemas.Queue{})))
	}
	for _, weight := range own.UserWeights {
		heaviest = max(heaviest, weight, schemas.One)
	}
	return cmp.Or(heaviest, schemas.One)
}

// ChildPolicy is the policy among the queue's children. A leaf may have some left from before a reload.
func (q *Queue) ChildPolicy() schemas.Policy {
	if q.Policy.ForLeaves() {
		return schemas.PolicyDRF
	}
	return q.Policy
}

// Template returns the own settings of a child that the queue creates.
func (q *Queue) Template() *schemas.Queue { return cmp.Or(q.Settings.Template, &schemas.Queue{}) }

// UserWeight returns the weight of a user in a leaf.
func (q *Queue) UserWeight(name string) schemas.Decimal {
	if weight, set := q.Settings.UserWeights[name]; set {
		return weight
	}
	return schemas.One
}

// MostAppsOfUser returns one user's part of a leaf's max_apps, by YARN's formula. It is at least one app, and never all of several.
func (q *Queue) MostAppsOfUser() (most int, limited bool) {
	own := q.Settings
	if own.MaxApps == nil || !q.LimitsUsers {
		return 0, false
	}
	percent, factor := *cmp.Or(own.UserLimitPercent, new(100*schemas.One)), *cmp.Or(own.UserLimitFactor, new(schemas.One))
	part := resource.Ratio{Part: int64(factor), Of: int64(schemas.One)}.Floor(int64(percent))
	byFormula := resource.Ratio{Part: part, Of: int64(100 * schemas.One)}.Floor(int64(*own.MaxApps))
	return int(max(min(byFormula, int64(*own.MaxApps-1)), 1)), true
}

// AnyPreempts reports whether a queue, or a queue or a template below it, has a timeout for preemption.
func AnyPreempts(q *schemas.Queue) bool {
	if q == nil {
		return false
	}
	return q.PreemptMinAfter != nil || q.PreemptFairAfter != nil || AnyPreempts(q.Template) ||
		slices.ContainsFunc(slices.Collect(maps.Values(q.Queues)), AnyPreempts)
}
