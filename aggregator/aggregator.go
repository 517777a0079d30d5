// Package aggregator turns the scheduler's read-only views into rollups at their
// interval, and into Views that may be read while the scheduler goes on.
package aggregator

import (
	"math"
	"slices"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Source is the reading side of a *scheduler.Scheduler. Read it only between rounds.
type Source interface {
	Now() schemas.Time
	Config() *schemas.Config
	Stats() scheduler.Stats
	Forgotten() int64
	FullRollups() int64
	Seq() uint64
	Clusters() []*schemas.ClusterRollup
	Queues() []*schemas.QueueRollup
	NodeRollup(name string) *schemas.NodeRollup
	MarkAllChanged()
	Changed(most int) (rollups []schemas.Rollup, more bool)
}

// Step is how many users, apps, requests and nodes a live scheduler describes between two rounds: a few milliseconds' worth.
const Step = 4000

// Aggregator decides when rollups are due, and which. It is not safe for concurrent use.
type Aggregator struct {
	source Source
	step   int
	// more is set while an interval's rollups come in steps.
	more bool
	// next is 0 until the first rollups.
	next schemas.Time
	// fullRollups is the source's count after the last round.
	fullRollups int64

	live bool
	// behind is set in a live Aggregator from a decision until the next rollups of the partitions and queues.
	behind bool
	// announced names the nodes that have joined or changed their state since they were last described.
	announced []string
	pace      pace
}

// New returns an Aggregator that describes step members at a time. Its first rollups
// describe everything, because nothing says which changes were published before it began.
func New(source Source, step int) *Aggregator { return &Aggregator{source: source, step: step} }

// NewLive returns an Aggregator for a cluster that people watch. Besides the rollups of each interval, it
// describes the partitions and queues soon after a decision: at once in a quiet cluster, and within MaxDelay in any.
// With them come the nodes that have joined or changed their state, since a router chooses a cell by its nodes.
func NewLive(source Source) *Aggregator { return &Aggregator{source: source, step: Step, live: true} }

// NextDue is the time from which AfterRound gives rollups: 0 at first and between steps, and at
// the latest the next multiple of rollup_interval. If no event comes, run an empty round then.
func (a *Aggregator) NextDue() schemas.Time {
	switch {
	case a.more:
		return 0
	case a.behind:
		return min(a.next, a.pace.allowedAt)
	}
	return a.next
}

// AfterRound gives the rollups that are due after the round that made these
// decisions, or nil. Publish them after the round's Finals, which are not among them.
func (a *Aggregator) AfterRound(decisions []schemas.Decision) (rollups []schemas.Rollup) {
	if needed := a.source.FullRollups(); needed != a.fullRollups {
		a.fullRollups, a.next = needed, 0
	}
	if a.next == 0 {
		a.source.MarkAllChanged()
	}
	if a.live && len(decisions) > 0 {
		a.behind = true
		a.noteNodes(decisions)
	}
	now := a.source.Now()
	periodic := now >= a.next || slices.ContainsFunc(decisions, isReload)
	switch {
	case periodic:
		rollups = a.clustersAndQueues()
		a.pace.members, a.announced = 0, nil
	case a.behind && now >= a.pace.allowedAt:
		rollups = a.clustersAndQueues()
		rollups = a.appendAnnounced(rollups)
	case a.live && slices.ContainsFunc(decisions, isDeparture):
		// This cannot wait for the pace, since an app that a router sends for that node would stay in the cell.
		rollups = a.appendAnnounced(nil)
	}
	if !periodic && !a.more {
		return rollups
	}
	a.more = false // even if the source panics
	members, more := a.source.Changed(a.step)
	a.more = more
	a.pace.members += len(members)
	return append(rollups, members...)
}

// Everything gives a rollup of every partition, queue, user, app and node, due or not.
func (a *Aggregator) Everything() []schemas.Rollup {
	a.source.MarkAllChanged()
	members, _ := a.source.Changed(math.MaxInt)
	a.more = false
	return append(a.clustersAndQueues(), members...)
}

func (a *Aggregator) clustersAndQueues() (rollups []schemas.Rollup) {
	// Multiples of the interval do not drift, and stay in step across a restart.
	now, interval := a.source.Now(), a.source.Config().RollupInterval
	a.next = (now - now%schemas.Time(interval)).Add(interval)
	clusters, queues := a.source.Clusters(), a.source.Queues()
	size := len(clusters) + len(queues)
	a.behind = false
	a.pace.charge(now, size, interval)
	for _, cluster := range clusters {
		cluster.SetSize, cluster.NextTime = size, a.next
		rollups = append(rollups, cluster)
	}
	for _, queue := range queues {
		rollups = append(rollups, queue)
	}
	return rollups
}

func (a *Aggregator) noteNodes(decisions []schemas.Decision) {
	for _, decision := range decisions {
		if change, ok := decision.(*schemas.NodeChange); ok {
			a.announced = append(a.announced, change.Node)
		}
	}
}

// appendAnnounced describes a step's worth of the announced nodes, and leaves the rest for the next early set.
func (a *Aggregator) appendAnnounced(rollups []schemas.Rollup) []schemas.Rollup {
	names := a.announced[:min(a.step, len(a.announced))]
	a.announced = a.announced[len(names):]
	a.behind = a.behind || len(a.announced) > 0
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if node := a.source.NodeRollup(name); node != nil {
			rollups = append(rollups, node)
		}
	}
	return rollups
}

func isDeparture(decision schemas.Decision) bool {
	change, ok := decision.(*schemas.NodeChange)
	return ok && (change.State == schemas.NodeDraining || change.State == schemas.NodeLost)
}

func isReload(decision schemas.Decision) bool {
	_, ok := decision.(*schemas.Configured)
	return ok
}
