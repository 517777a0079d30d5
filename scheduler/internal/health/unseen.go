package health

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/lifecycle"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// starts follows whether workers have seen what they were given. Any outcome says so, as does a place in running.
//
// Storing each such word would cost every container an effect. So the ledger has only the containers that
// start_timeout applies to, and those whose word is late. The rest is known only of what this process has placed.
type starts struct {
	seen rows.Column[ledger.ContainerID, bool]
	// followedFrom is the earliest start of a container of which every word has come to this process.
	followedFrom schemas.Time
	// quietFor has, for a node whose worker reports only ends, the longest that one has taken. It is 0 for other nodes.
	quietFor rows.Column[ledger.NodeID, schemas.Duration]
	// For each node, awaited is no later than the time from which start_timeout counts, and late the same for missing_timeout.
	awaited, late timer.Heap[ledger.NodeID]
	// startTimeout has been the setting since timedFrom.
	startTimeout schemas.Duration
	timedFrom    schemas.Time
}

// HearOutcome takes any outcome of a container, which may be nil, as its worker's word.
func (x *Health) HearOutcome(c *ledger.Container, e *schemas.Outcome) {
	switch {
	case c == nil || !c.Running || x.work.IsOfNamesake(c, e):
	case e.Status == schemas.StatusStarted:
		x.seeStart(c)
	case e.Status == schemas.StatusSlow:
		x.see(c)
	case x.lacksWord(c):
		longest := x.quietFor.At(c.Node)
		*longest = max(*longest, schemas.Duration(x.l.Now-c.Since), 1)
	}
}

// seeStart notes a word that also shows that the worker does not wait for the end to send one.
func (x *Health) seeStart(c *ledger.Container) {
	x.quietFor.Clear(c.Node)
	x.see(c)
}

func (x *Health) see(c *ledger.Container) {
	*x.seen.At(c.ID) = true
	if c.Sight != 0 {
		x.l.SetSight(c, 0)
	}
}

// seeListed takes from a list that will not be read, since a later one has come, only that its containers were seen.
func (x *Health) seeListed(of *ledger.Node, running []string) {
	for _, text := range running {
		if c := x.runningOn(of, text); c != nil {
			x.seeStart(c)
		}
	}
}

// runningOn returns the container with an id if it runs on a node, or nil.
func (x *Health) runningOn(of *ledger.Node, id string) *ledger.Container {
	var name terms.ContainerName
	if !terms.ParseContainerName(id, &name) {
		return nil
	}
	if c := x.l.FindContainer(&name); c != nil && c.Running && c.Node == of.ID {
		return c
	}
	return nil
}

// lacksWord reports whether it is certain that no word has come of a running container.
func (x *Health) lacksWord(c *ledger.Container) bool {
	seen := x.seen.Peek(c.ID)
	return c.Sight != 0 || c.Since >= x.followedFrom && (seen == nil || !*seen)
}

// watchStart follows a container that has just started. It reads no row, since every container passes here.
func (x *Health) watchStart(id ledger.ContainerID, node ledger.NodeID) {
	x.seen.Clear(id)
	x.late.SetNoLaterThan(node, x.l.Now, uint64(node))
	if x.startTimeout != schemas.Never {
		x.awaited.SetNoLaterThan(node, x.l.Now, uint64(node))
	}
}

// watchStartTimeout follows a reload. A new start_timeout counts from now, so that no reload frees anything at once.
func (x *Health) watchStartTimeout() {
	timeout := x.l.Config.StartsWithin()
	if timeout != x.startTimeout {
		x.startTimeout, x.timedFrom = timeout, x.l.Now
	}
	for of := range x.l.Nodes().All {
		x.watchStarts(of)
	}
}

func (x *Health) forgetStarts(id ledger.NodeID) {
	x.quietFor.Clear(id)
	x.awaited.Clear(id)
	x.late.Clear(id)
}

// watchStarts sets a node's timers to its containers that have lacked a word for longest.
func (x *Health) watchStarts(of *ledger.Node) {
	x.awaited.Clear(of.ID)
	x.late.Clear(of.ID)
	for c := range x.l.RunningOn(of) {
		if from := x.awaitedFrom(c); from != timer.Never {
			x.awaited.SetNoLaterThan(of.ID, from, uint64(of.ID))
		}
		if from := x.lateFrom(c); from != timer.Never {
			x.late.SetNoLaterThan(of.ID, from, uint64(of.ID))
		}
	}
}

// awaitedFrom returns the time from which start_timeout counts for a container, or timer.Never.
func (x *Health) awaitedFrom(c *ledger.Container) schemas.Time {
	if c.Sight&ledger.Awaited == 0 || x.startTimeout == schemas.Never {
		return timer.Never
	}
	return x.listenedFrom(max(c.Since, x.timedFrom))
}

// lateFrom returns the time, missing_timeout after which a container is shown as unseen, or timer.Never.
// A worker that reports only ends is allowed the container's estimate, or twice the longest that it has taken.
func (x *Health) lateFrom(c *ledger.Container) schemas.Time {
	if c.Sight&ledger.Unseen != 0 || !x.lacksWord(c) {
		return timer.Never
	}
	from := x.listenedFrom(c.Since)
	if longest := *x.quietFor.At(c.Node); longest > 0 {
		return from.Add(max(2*longest, x.l.TermsOf(c).Expected))
	}
	return from
}

// judgeStarts frees the containers that have lacked a word for start_timeout, and marks those whose word is late.
func (x *Health) judgeStarts(heardUntil schemas.Time) {
	l := x.l
	x.CatchUp()
	for id := range x.awaited.Due(l.Config.StartsWithin(), heardUntil) {
		x.freeUnseen(l.Node(id), heardUntil)
	}
	for id := range x.late.Due(l.Config.MissingTimeout, heardUntil) {
		x.markUnseen(l.Node(id), heardUntil)
	}
}

func (x *Health) freeUnseen(of *ledger.Node, heardUntil schemas.Time) {
	isDue := func(c *ledger.Container) bool { return x.awaitedFrom(c).Add(x.startTimeout) <= heardUntil }
	for _, c := range x.sortedOn(of, isDue) {
		x.work.Lose(c, lifecycle.Loss{
			Reason: schemas.LossUnseen, Message: "its worker sent no word of it within start_timeout", LastHeard: c.Since, Vanished: true,
		})
	}
	x.watchStarts(of)
}

func (x *Health) markUnseen(of *ledger.Node, heardUntil schemas.Time) {
	isDue := func(c *ledger.Container) bool { return x.lateFrom(c).Add(x.l.Config.MissingTimeout) <= heardUntil }
	for _, c := range x.sortedOn(of, isDue) {
		x.l.SetSight(c, c.Sight|ledger.Unseen)
	}
	x.watchStarts(of)
}

// sortedOn returns some of a node's containers in a fixed order. Mostly there are none, so it sorts only those.
func (x *Health) sortedOn(of *ledger.Node, wanted func(*ledger.Container) bool) (some []*ledger.Container) {
	for c := range x.l.RunningOn(of) {
		if wanted(c) {
			some = append(some, c)
		}
	}
	slices.SortFunc(some, func(a, b *ledger.Container) int { return cmp.Compare(x.l.SortKey(a), x.l.SortKey(b)) })
	return some
}
