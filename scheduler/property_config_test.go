package scheduler_test

import (
	"math/rand/v2"

	"example.com/allot/schemas"
)

// dice makes every choice of one generated run.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) tenths(choices ...int) *schemas.Decimal {
	return new(schemas.One / 10 * schemas.Decimal(oneOf(d, choices...)))
}

func (d dice) percent(choices ...int) schemas.Percent {
	return schemas.Whole / 100 * schemas.Percent(oneOf(d, choices...))
}

func (d dice) seconds(choices ...int) schemas.Duration {
	return schemas.Second * schemas.Duration(oneOf(d, choices...))
}

func (d dice) user() string { return oneOf(d, "ana", "bo", "cy") }

func (d dice) bound(percents ...int) *schemas.Share {
	amount := int64(2 + d.IntN(10))
	return oneOf(d,
		&schemas.Share{Percent: new(d.percent(percents...))},
		&schemas.Share{Percent: new(d.percent(percents...))},
		&schemas.Share{ByResource: map[string]schemas.Amount{"vcores": {Value: amount}}},
		&schemas.Share{ByResource: map[string]schemas.Amount{"memory_mb": {Value: amount * 1024}, "gpu": {Percent: new(d.percent(50))}}},
	)
}

// config returns a valid configuration. Queues have few names, so that a reload keeps some and reshapes others.
// Preemption has one of the given timeouts, in seconds.
func (d dice) config(timeouts ...int) *schemas.Config {
	c := schemas.DefaultConfig()
	c.Root = schemas.Queue{CreateQueues: d.chance(40), Queues: map[string]*schemas.Queue{}}
	c.Partitions = map[string]schemas.Partition{"lent": {Exclusive: new(d.chance(15))}, "own": {}}
	c.ResourceCalculator = oneOf(d, schemas.CalculatorDominant, schemas.CalculatorMemory)
	c.Placement = oneOf(d, schemas.PlacementPack, schemas.PlacementSpread)
	c.MinimumAllocation = oneOf(d, nil, nil, schemas.Resources{"memory_mb": 512}, schemas.Resources{"memory_mb": 1024, "vcores": 1})
	c.MaximumAllocation = oneOf(d, nil, nil, nil, schemas.Resources{"vcores": 8})
	c.LocalityWait, c.StopGrace, c.ReservedNodes = d.seconds(0, 3, 3), d.seconds(0, 15), d.percent(0, 10, 50, 100)
	c.SilentAfter, c.NodeTimeout, c.MissingTimeout = d.seconds(10, 30), d.seconds(30, 600), d.seconds(5, 60)
	c.AppIdleTimeout, c.DedupeWindow, c.RollupInterval = d.seconds(5, 600), d.seconds(60, 86400), d.seconds(1, 10)
	if d.chance(60) {
		c.Faults = schemas.Faults{
			AppFailures: d.IntN(2), AppConnectionErrors: d.IntN(2), NodeFailingApps: d.IntN(2), NodeUnreachableApps: d.IntN(2),
			NodeStreak: 3, Memory: d.seconds(10, 3600), MaxFaulty: d.percent(0, 50, 100),
		}
	}
	if d.chance(10) {
		c.Budgets.OpenRequests, c.Budgets.RequestBytes, c.Budgets.CreatedQueues, c.Budgets.EarlyCancels = 12, 900, 2, 2
	}
	c.Users = map[string]schemas.User{"ana": {Groups: []string{"data"}}}
	if d.chance(15) {
		c.Users[oneOf(d, "bo", "*")] = schemas.User{MaxRunningApps: new(1 + d.IntN(2))}
	}
	queues := d.tree(&c.Root)
	for _, q := range queues {
		for range d.IntN(7) {
			ifValid(c, q, func() { d.adjust(q) })
		}
	}
	if d.chance(50) {
		d.allowPreemption(c, queues, timeouts)
	}
	if d.chance(15) {
		c.Mappings = []schemas.Mapping{{Group: "data", Queue: oneOf(d, "a", "%user", "b.%group"), Override: d.chance(50)}}
		if c.Validate() != nil {
			c.Mappings = nil
		}
	}
	return c
}

// ifValid changes a queue, unless that spoils the configuration.
func ifValid(c *schemas.Config, q *schemas.Queue, change func()) {
	if err := c.Validate(); err != nil {
		panic(err)
	}
	before := *q
	change()
	if c.Validate() != nil {
		*q = before
	}
}

func (d dice) allowPreemption(c *schemas.Config, queues []*schemas.Queue, timeouts []int) {
	for _, q := range queues {
		for range 3 {
			ifValid(c, q, oneOf(d,
				func() { q.PreemptMinAfter = new(d.seconds(timeouts...)) },
				func() { q.PreemptFairAfter = new(d.seconds(timeouts...)) },
				func() { q.PreemptFairAfter, q.PreemptFairBelow = new(d.seconds(timeouts...)), d.tenths(3, 10) },
				func() { q.Preemptable = oneOf(d, nil, nil, nil, new(false)) },
			))
		}
	}
}

// tree adds queues below root, and returns all of them, parents first.
func (d dice) tree(root *schemas.Queue) []*schemas.Queue {
	all := []*schemas.Queue{root}
	for _, name := range []string{"a", "b", "c"}[:1+d.IntN(3)] {
		q := new(schemas.Queue)
		root.Queues[name], all = q, append(all, q)
		switch d.IntN(6) {
		case 0, 1:
			q.Queues = map[string]*schemas.Queue{"x": {}, "y": {}}
			all = append(all, q.Queues["x"], q.Queues["y"])
		case 2:
			q.CreateQueues, q.Template = true, new(schemas.Queue)
			all = append(all, q.Template)
		}
	}
	return all
}

// adjust changes one setting, perhaps to something invalid.
func (d dice) adjust(q *schemas.Queue) {
	switch d.IntN(23) {
	case 20, 21, 22:
		d.limit(q)
	case 0, 1, 16:
		q.Policy = oneOf(d, schemas.PolicyDRF, schemas.PolicyFair, schemas.PolicyFIFO, schemas.PolicyShortFirst, schemas.PolicyShortFirst)
	case 2, 3, 4:
		q.Min = d.bound(10, 25, 33, 50)
	case 5, 6:
		q.Max = d.bound(30, 50, 75, 100)
	case 18:
		q.UsageHalfLife = new(d.seconds(0, 0, 3600))
	case 19:
		q.ShareBetween = oneOf(d, schemas.ShareBetweenApps, schemas.ShareBetweenApps, schemas.ShareBetweenUsers)
	case 7:
		q.Weight = d.tenths(0, 5, 20, 30)
	case 8:
		q.MaxPriority = 2
	case 9:
		q.UserLimitPercent = d.tenths(100, 250, 500)
	case 10:
		q.UserLimitFactor = d.tenths(5, 10, 20)
	case 11:
		q.UserWeights = map[string]schemas.Decimal{d.user(): *d.tenths(5, 15, 20)}
	case 12:
		q.MaxRunningApps = new(1 + d.IntN(3))
	case 13, 14:
		q.MaxMasterShare = d.tenths(1, 3, 10, 10)
	case 15:
		q.Partitions = map[string]schemas.QueuePartition{"own": {}, "lent": {Min: oneOf(d, nil, d.bound(50)), Max: oneOf(d, nil, d.bound(50, 75))}}
	default:
		d.restrict(q)
	}
}

func (d dice) restrict(q *schemas.Queue) {
	switch d.IntN(4) {
	case 0:
		q.State = oneOf(d, schemas.QueuePaused, schemas.QueuePaused, schemas.QueueStopped)
	case 1:
		q.MaxApps = new(2 + d.IntN(3))
	case 2:
		q.Submit = &schemas.Access{Users: []string{"bo"}, Groups: []string{"data"}}
	default:
		q.MaximumAllocation = schemas.Resources{"vcores": 4}
	}
}
