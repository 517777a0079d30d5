package scheduler_test

import (
	"cmp"
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// twinStreak is one user's failures in a row on a node.
type twinStreak struct {
	failures, onTrial, probes   int
	latest, trialFrom, probedAt schemas.Time
	longestRun                  schemas.Duration
}

func (s twinStreak) full() bool { return s.failures >= 12 }

func (s twinStreak) trial() schemas.Duration {
	return min(2*s.longestRun+10*schemas.Second, longestHold)
}

func (s twinStreak) probeIsDue(now schemas.Time) bool {
	return now >= max(s.latest, s.probedAt).Add(doubled(schemas.Second, s.probes))
}

func doubled(delay schemas.Duration, times int) schemas.Duration {
	for range times {
		delay = max(delay, min(2*delay, longestHold))
	}
	return delay
}

// startInStreak follows a container that has started.
func (t *twin) startInStreak(c *twinContainer) {
	s, found := c.node.streaks[c.request.User]
	if !found {
		return
	}
	if s.onTrial == 0 {
		s.trialFrom = t.now
	}
	s.onTrial++
	if s.full() && s.probeIsDue(t.now) {
		s.probes, s.probedAt = s.probes+1, t.now
	}
	c.node.streaks[c.request.User] = s
}

// endInStreak follows one that has been taken off its node.
func (t *twin) endInStreak(c *twinContainer, status schemas.Status) {
	r, n := c.request, c.node
	if slices.Contains(t.freed, c) {
		status = schemas.StatusFailed
	}
	switch status {
	case schemas.StatusSucceeded:
		delete(n.streaks, r.User)
	case schemas.StatusFailed, schemas.StatusKilled, schemas.StatusTimeout, schemas.StatusConnectionError:
		s := n.streaks[r.User]
		s.failures++
		s.latest, s.trialFrom, s.longestRun = t.now, t.now, max(s.longestRun, schemas.Duration(t.now-c.started))
		s.onTrial = len(filter(t.containers, func(other *twinContainer) bool {
			return other.node == n && other.request.User == r.User && t.now < other.started.Add(s.trial()) && (other.request != r || !r.Gang)
		}))
		n.streaks[r.User] = s
	}
}

func (t *twin) expireStreaks() {
	for _, n := range t.nodes {
		maps.DeleteFunc(n.streaks, func(_ string, s twinStreak) bool { return t.now >= s.latest.Add(t.config.Faults.Memory) })
	}
}

// avoid keeps a site off as many of the nodes that some record blames as still leaves it one.
func (t *twin) avoid(x *twinSite) {
	r, k := x.request, x.task
	x.held = filter(t.nodes, func(n *twinNode) bool { return n.streaks[r.User].full() })
	heedsStreaks := t.couldFit(*x)
	if !heedsStreaks {
		x.held = nil
	}
	widest := *x
	widest.reach = x.widest
	hasChoice := len(filter(t.nodes, func(n *twinNode) bool { return n.ready() && widest.takes(n) && r.size.fits(n.capacity) })) > 1

	blamed := filter(t.nodes, func(n *twinNode) bool {
		b := t.blame(r.app, n)
		tooMany := b.failures > t.config.Faults.AppFailures || b.connectionErrors > t.config.Faults.AppConnectionErrors
		return tooMany && r.app.successes[n] <= b.failures+b.connectionErrors
	})
	failedOn := filter(k.failedOn, func(*twinNode) bool { return t.now < k.since.Add(longestHold) })
	for _, both := range [][2][]*twinNode{{blamed, failedOn}, {blamed, nil}, {nil, failedOn}, {}} {
		x.avoided = slices.Concat(both[0], both[1])
		if t.couldFit(*x) {
			lately := filter(both[0], func(n *twinNode) bool { return t.now < r.app.blame[n].latest.Add(longestHold) })
			x.avoided = slices.Concat(lately, both[1])
			break
		}
	}

	x.held = filter(t.nodes, func(n *twinNode) bool {
		s := n.streaks[r.User]
		if s.full() {
			return heedsStreaks && !s.probeIsDue(t.now)
		}
		return heedsStreaks && hasChoice && s.failures+s.onTrial >= 12 && t.now < s.trialFrom.Add(s.trial())
	})
}

// spendsRetry reports whether an end that is followed by another attempt counts against retries.
func spendsRetry(c *twinContainer, d *schemas.End) bool {
	return d.WillRetry && (c.overdue || !c.stopping && d.Status != schemas.StatusLost)
}

// requeue has some tasks wait again. After a second failure or a later one, whose number is given, they first pause.
func (t *twin) requeue(r *twinRequest, tasks []*twinTask, failure int) {
	t.wait(r, tasks)
	first := schemas.Second * schemas.Duration(*cmp.Or(r.RetryDelaySeconds, new(int64(1))))
	if failure < 2 || first == 0 {
		return
	}
	for _, k := range tasks {
		k.since, r.delayed = t.now.Add(doubled(first, failure-2)), append(r.delayed, k)
		remove(&r.waiting, k)
		remove(&r.held, k)
	}
	t.accountWaits(r)
}

func (t *twin) wait(r *twinRequest, tasks []*twinTask) {
	for _, k := range tasks {
		k.since, r.waiting = t.now, append(r.waiting, k)
		remove(&r.delayed, k)
	}
	slices.SortFunc(r.waiting, func(a, b *twinTask) int { return cmp.Compare(a.index, b.index) })
	t.accountWaits(r)
}

func (t *twin) endDelays(r *twinRequest, tasks []*twinTask) {
	if len(tasks) > 0 {
		r.retried = t.arrive()
		t.wait(r, tasks)
	}
}

// endDueDelays takes those first that fell due first.
func (t *twin) endDueDelays() {
	var times []schemas.Time
	for _, r := range t.requests {
		for _, k := range filter(r.delayed, func(k *twinTask) bool { return k.since <= t.now }) {
			times = append(times, k.since)
		}
	}
	slices.Sort(times)
	for _, due := range times {
		for _, r := range t.requests {
			t.endDelays(r, filter(r.delayed, func(k *twinTask) bool { return k.since == due }))
		}
	}
}

// mastersDue returns an app's masters that wait, or pause before a retry.
func (t *twin) mastersDue(a *twinApp) []*twinRequest {
	return filter(t.requests, func(r *twinRequest) bool { return r.app == a && r.master() && len(r.waiting)+len(r.delayed) > 0 })
}

// twinBreak is what the end that decides for a gang has cost it.
type twinBreak struct {
	lost, spentRetry bool
	blamed           []*twinNode
}

// endMember has the whole gang wait again once its last member has ended, if that is to be.
func (t *twin) endMember(c *twinContainer, d *schemas.End) {
	r, first, lost := c.request, c.request.members[0], d.Status == schemas.StatusLost
	vanished := lost && !c.overdue && (c.node.lost || c.node.state == schemas.NodeSilent || c.node.Running != nil || slices.Contains(t.freed, c))
	if vanished && r.broken != nil && !r.broken.lost {
		first.failures -= count(r.broken.spentRetry)
		first.failedOn = filter(first.failedOn, func(n *twinNode) bool { return !slices.Contains(r.broken.blamed, n) })
		r.broken = nil
	}
	if r.broken == nil && d.Status != schemas.StatusSucceeded {
		r.broken = &twinBreak{lost: lost, spentRetry: spendsRetry(c, d)}
		first.failures += count(r.broken.spentRetry)
		if r.broken.spentRetry && !c.stopping && !slices.Contains(first.failedOn, c.node) {
			r.broken.blamed, first.failedOn = []*twinNode{c.node}, append(first.failedOn, c.node)
		}
	}
	if lost {
		first.failedOn = append(first.failedOn, c.node)
	}
	if d.WillRetry && len(t.containersOf(r)) == 0 {
		t.requeue(r, r.members, first.failures*count(r.broken.spentRetry && !r.broken.lost))
		r.broken = nil
	}
}
