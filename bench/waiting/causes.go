package waiting

import (
	"fmt"
	"slices"

	"example.com/allot/schemas"
)

// Cause is why a backlog waits.
type Cause struct {
	// Reason is what the scheduler must say of it. Detail tells the causes with one reason apart.
	Reason schemas.WaitReason
	Detail string

	// The rest may be nil. onlyIn says in which spreads the cause can arise.
	onlyIn    func(Spread) bool
	configure func(config *schemas.Config, backlog *schemas.Queue)
	// ask changes the backlog's request number i, which would otherwise start at once.
	ask func(r *schemas.Request, i int)
	// hold changes a request that starts before the backlog comes. It has the backlog's owners, and returns what it
	// stands for, such as its user: one is sent for each. Unless changed, it is for 2 MB of the shelf.
	hold  func(r *schemas.Request) (once string)
	shelf schemas.Resources
	// order is an operator's, once the cluster is there.
	order schemas.Event
}

func (c Cause) String() string {
	if c.Detail == "" {
		return string(c.Reason)
	}
	return fmt.Sprint(c.Reason, ", ", c.Detail)
}

// Causes returns at least one for each reason.
func Causes() []Cause {
	return slices.Concat([]Cause{{Reason: schemas.WaitSetAside}}, misfits(), limits(), crowds(), keptBack(), []Cause{pausing(), closing(), atUserMax()})
}

func keptBack() []Cause {
	return []Cause{
		{Reason: schemas.WaitDependency, ask: func(r *schemas.Request, i int) { r.After = []schemas.Parent{{ID: fmt.Sprint("absent", i)}} }},
		{Reason: schemas.WaitNotBefore, ask: func(r *schemas.Request, _ int) { r.NotBefore = schemas.MaxTime }},
	}
}

func pausing() Cause {
	return Cause{Reason: schemas.WaitRetryDelay, ask: func(r *schemas.Request, _ int) {
		pin(r, smallNode)
		r.Retries, r.Resources = 2, size(1, 0)
		r.RetryDelaySeconds = new(int64(300))
	}}
}

// closing has a drain planned for the tenant's node, by which only the tenant's jobs would end.
func closing() Cause {
	return Cause{
		Reason: schemas.WaitMaintenance, order: &schemas.Drain{Node: smallNode, From: new(schemas.Time(schemas.Day))},
		configure: func(config *schemas.Config, _ *schemas.Queue) {
			config.Root.Queues["tenant"].DefaultMaxRun = new(schemas.Minute)
		},
		ask: func(r *schemas.Request, i int) {
			r.Require = map[string][]string{poolLabel: {"a"}}
			r.MaxRunSeconds = int64(i%2) * (2*serviceSeconds + int64(i))
		},
	}
}

func atUserMax() Cause {
	const mostMB = 1 << 20
	return Cause{
		Reason: schemas.WaitUserLimit, Detail: "user_max", shelf: size(mostMB, 0),
		configure: func(_ *schemas.Config, backlog *schemas.Queue) { backlog.UserMax = size(2, 0) },
		hold:      func(r *schemas.Request) string { return r.Queue + " " + r.User },
		ask:       func(r *schemas.Request, i int) { r.Resources = size(1, 1+i%200) },
	}
}

// misfits returns the causes for which no node would do, even if it were empty.
func misfits() []Cause {
	misfit := func(detail string, ask func(*schemas.Request, int)) Cause {
		return Cause{Reason: schemas.WaitNoNodeFits, Detail: detail, ask: ask}
	}
	tooLarge := func(r *schemas.Request, _ int) { r.Resources = cores(large + 1) }
	absentNode := func(r *schemas.Request, i int) { pin(r, fmt.Sprint("absent", i)).MaxRunSeconds = 60 }
	limited := misfit("under max_running_apps", absentNode)
	limited.configure = func(_ *schemas.Config, backlog *schemas.Queue) { backlog.MaxRunningApps = new(10) }
	return []Cause{
		misfit("one size", tooLarge),
		misfit("distinct sizes", func(r *schemas.Request, i int) { r.Resources = beyond(large<<10, large, i) }),
		misfit("gangs of 200 counts", func(r *schemas.Request, i int) { r.Gang, r.Count = true, largeNodes*large+i%200 }),
		misfit("gangs within one row", func(r *schemas.Request, i int) { r.Gang, r.Count, r.Within = true, 2*large+1+i%200, rowLabel }),
		misfit("distinct labels", func(r *schemas.Request, i int) { r.Require = map[string][]string{poolLabel: {fmt.Sprint(i)}} }),
		misfit("absent nodes", absentNode),
		misfit("an unknown resource", func(r *schemas.Request, _ int) { r.Resources["fpga"] = 1 }),
		misfit("an absent partition", func(r *schemas.Request, _ int) { r.Partition = "absent" }),
		limited,
	}
}

// beyond returns distinct sizes that do not fit in some room: every other one for its memory, and the rest for their vcores.
func beyond(memoryMB, vcores, i int) schemas.Resources {
	if i%2 == 0 {
		return size(memoryMB+1+i, 1)
	}
	return size(1+i%1000, vcores+1+i/1000)
}

// limits returns the causes that lie in the configuration.
func limits() []Cause {
	const shelfMB = 1 << 20
	atMax := func(detail string, ask func(*schemas.Request, int)) Cause {
		return Cause{
			Reason: schemas.WaitQueueMax, Detail: detail, ask: ask, shelf: cores(large),
			configure: func(_ *schemas.Config, backlog *schemas.Queue) { backlog.Max = share(cores(large + 1)) },
			hold:      func(r *schemas.Request) string { r.Resources = cores(large); return "" },
		}
	}
	return []Cause{
		{
			Reason:    schemas.WaitQueuePaused,
			configure: func(_ *schemas.Config, backlog *schemas.Queue) { backlog.State = schemas.QueuePaused },
		},
		{
			Reason: schemas.WaitAppLimit, shelf: size(shelfMB, 0),
			configure: func(_ *schemas.Config, backlog *schemas.Queue) { backlog.MaxRunningApps = new(1) },
			hold:      func(*schemas.Request) string { return "" },
		},
		{
			Reason: schemas.WaitMasterLimit, shelf: size(shelfMB, 0),
			configure: func(_ *schemas.Config, backlog *schemas.Queue) {
				backlog.Template.Max, backlog.Template.MaxMasterShare = share(cores(small)), new(schemas.One/10)
			},
			hold: func(r *schemas.Request) string { r.Kind = schemas.KindMaster; return r.Queue },
			ask:  func(r *schemas.Request, _ int) { r.Kind = schemas.KindMaster },
		},
		atMax("one size", nil),
		atMax("distinct sizes", func(r *schemas.Request, i int) { r.Resources = beyond(1<<10, 1, i) }),
		{
			Reason: schemas.WaitUserLimit, shelf: size(shelfMB, 0),
			configure: func(config *schemas.Config, backlog *schemas.Queue) {
				config.ResourceCalculator = schemas.CalculatorMemory
				backlog.Template.Min, backlog.Template.UserLimitFactor = share(size(1, 0)), new(schemas.One)
			},
			hold: func(r *schemas.Request) string { return r.Queue + " " + r.User },
		},
	}
}

// crowds returns the causes for which the nodes that would do are taken.
func crowds() []Cause {
	busy := func(detail string, ask func(*schemas.Request, int)) Cause {
		return Cause{Reason: schemas.WaitBusy, Detail: detail, ask: ask}
	}
	inPool := func(r *schemas.Request) { r.Require = map[string][]string{poolLabel: {"a"}} }
	crowded := busy("node_containers", func(r *schemas.Request, _ int) { pin(r, smallNode) })
	crowded.onlyIn = func(s Spread) bool { return s != ManyUsers }
	crowded.configure = func(config *schemas.Config, _ *schemas.Queue) { config.Budgets.NodeContainers = 4 }
	crowded.hold = func(r *schemas.Request) string { pin(r, smallNode).Count = 2; return "" }
	return []Cause{
		{
			Reason: schemas.WaitFaultyNodes,
			ask:    func(r *schemas.Request, _ int) { inPool(r); r.Count, r.Retries, r.Resources = 2, 1, size(1, 0) },
		},
		{
			Reason:    schemas.WaitLocality,
			configure: func(config *schemas.Config, _ *schemas.Queue) { config.LocalityWait = schemas.Hour },
			ask:       func(r *schemas.Request, _ int) { r.Nodes = []string{fullNode} },
		},
		busy("one size", func(r *schemas.Request, _ int) { r.Resources = cores(gap + 1) }),
		busy("distinct sizes", func(r *schemas.Request, i int) { r.Resources = beyond(gap<<10, gap, i) }),
		busy("gangs of 200 counts", func(r *schemas.Request, i int) {
			r.Gang, r.Count, r.Resources = true, largeNodes+1+i%200, cores(gap-1)
		}),
		scattered("node", gap),
		scattered(rowLabel, 2*gap),
		busy("a pinned node", func(r *schemas.Request, _ int) { pin(r, fullNode) }),
		busy("avoid_nodes", func(r *schemas.Request, i int) {
			inPool(r)
			r.AvoidNodes = []string{smallNode, fmt.Sprint("absent", i)}
		}),
		crowded,
	}
}

// scattered returns a cause for gangs that are a little larger than the most room in one domain.
// The shelf has that much too, and is too small to be reserved. So they would have room if they could use two domains.
func scattered(within string, most int) Cause {
	c := Cause{Reason: schemas.WaitScattered, Detail: "within one " + within, shelf: cores(most)}
	c.ask = func(r *schemas.Request, i int) {
		r.Gang, r.Count, r.Resources = true, most+1+i%2, cores(1)
		r.Within = within
	}
	return c
}
