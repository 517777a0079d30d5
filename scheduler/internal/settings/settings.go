// Package settings works out the settings that are in force in a queue: its own, those that it inherits, and the defaults.
package settings

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// Queue is what is in force in one queue.
type Queue struct {
	Policy          schemas.Policy
	Weight          schemas.Decimal
	Stopped, Paused bool
	// These say whether the queue limits its users, its masters, and its running apps. Only the last is inherited.
	LimitsUsers, LimitsMasters, LimitsApps bool
	// Settings are the queue's own, as the configuration has them.
	Settings   *schemas.Queue
	Preemption Preemption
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
	return &Queue{Policy: schemas.PolicyDRF, Preemption: Preemption{FairBelow: schemas.One / 2}}
}

// Child returns what is in force in a child of q that has some settings of its own.
func (q *Queue) Child(own *schemas.Queue) Queue {
	return Queue{
		Settings:      own,
		Policy:        cmp.Or(own.Policy, q.ChildPolicy()),
		Weight:        *cmp.Or(own.Weight, new(schemas.One)),
		Stopped:       q.Stopped || own.State == schemas.QueueStopped,
		Paused:        q.Paused || own.State == schemas.QueuePaused,
		LimitsUsers:   own.UserLimitPercent != nil || own.UserLimitFactor != nil,
		LimitsMasters: own.MaxMasterShare != nil,
		LimitsApps:    q.LimitsApps || own.MaxRunningApps != nil,
		Preemption: Preemption{
			MinAfter:  cmp.Or(own.PreemptMinAfter, q.Preemption.MinAfter),
			FairAfter: cmp.Or(own.PreemptFairAfter, q.Preemption.FairAfter),
			FairBelow: *cmp.Or(own.PreemptFairBelow, &q.Preemption.FairBelow),
			Protected: q.Preemption.Protected || own.Preemptable != nil && !*own.Preemptable,
		},
	}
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

// AnyPreempts reports whether a queue, or a queue or a template below it, has a timeout for preemption.
func AnyPreempts(q *schemas.Queue) bool {
	if q == nil {
		return false
	}
	return q.PreemptMinAfter != nil || q.PreemptFairAfter != nil || AnyPreempts(q.Template) ||
		slices.ContainsFunc(slices.Collect(maps.Values(q.Queues)), AnyPreempts)
}
