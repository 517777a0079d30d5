package scheduler_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func newTwin() *twin {
	starts := twinStarts{startTimeout: schemas.Never, seen: map[*twinContainer]bool{}, awaited: map[*twinContainer]bool{}}
	return &twin{twinStarts: starts, config: schemas.DefaultConfig(), drains: map[string]twinDrain{}, known: []int{0, 1}}
}

// round follows one round, and returns an error unless its placement is what the rules say.
func (t *twin) round(b scheduler.Batch, result scheduler.Result) error {
	heardUntil := min(b.HeardUntil, result.Time)
	if b.Relisten {
		t.pause(t.now, result.Time)
		t.heardUntil = t.now
		for _, n := range t.nodes {
			n.readAt, n.readFrom = result.Time, -1
		}
	}
	t.pause(result.Time.Add(-b.Deaf), result.Time)
	t.now, t.unread, t.predicted = result.Time, result.Decisions, nil
	t.rounds++
	t.forgetEndings()
	t.beginLeases(b.Relisten)
	for _, input := range b.Inputs {
		if !t.isRepeat(input) {
			t.event(input)
		}
	}
	t.endLeases(t.now)
	for _, n := range t.nodes {
		if n.heard {
			n.heard, n.strays = false, filter(n.strays, func(name string) bool { return slices.Contains(n.Running, name) })
		}
	}
	for slices.ContainsFunc(t.unread, func(d schemas.Decision) bool { return placement(d) == "" }) {
		t.follow()
	}
	if err := t.judgeUnseen(b); err != nil {
		return err
	}
	t.forget(result.Finals)
	t.heardUntil = max(t.heardUntil, heardUntil)
	if err := t.advanceDrains(); err != nil {
		return err
	}
	t.expireStreaks()
	t.endDueDelays()
	for _, r := range t.requests {
		t.expire(r)
	}
	t.openGates()
	if err := t.review(); err != nil {
		return err
	}
	t.place()
	t.noteAwaited(result.Decisions)
	var got []string
	for _, d := range t.unread {
		got = append(got, placement(d))
	}
	if !slices.Equal(got, t.predicted) {
		return fmt.Errorf("the scheduler decided\n\t%s\nand the twin\n\t%s", strings.Join(got, "\n\t"), strings.Join(t.predicted, "\n\t"))
	}
	return nil
}

// pause notes an outage, as far as it comes after the last one.
func (t *twin) pause(start, end schemas.Time) {
	for _, earlier := range t.outages {
		start = max(start, earlier[1])
	}
	if start < end {
		t.outages = append(t.outages, [2]schemas.Time{start, end})
	}
}

// waitedUntil leaves the outages out of a wait.
func (t *twin) waitedUntil(since, until schemas.Time) schemas.Time {
	waited := until - since
	for _, outage := range t.outages {
		waited -= max(outage[1]-max(outage[0], since), 0)
	}
	return waited
}

// placement describes a decision that placing can make, and gives "" for the others.
func placement(decision schemas.Decision) string {
	switch d := decision.(type) {
	case *schemas.Allocate:
		return fmt.Sprintf("allocate %s on %s (%s) after %d ms", d.Container, d.Node, d.Locality, d.WaitMS) + describeDevices(d.Devices)
	case *schemas.Reserve:
		return fmt.Sprintf("reserve %s/%s on %s", d.App, d.Request, d.Node)
	case *schemas.Unreserve:
		return fmt.Sprintf("unreserve %s/%s on %s", d.App, d.Request, d.Node)
	case *schemas.Stop:
		if d.Reason == schemas.StopPreempted || d.Reason == schemas.StopOverran {
			return fmt.Sprintf("stop %s %s", d.Container, d.Reason)
		}
	}
	return ""
}

func (t *twin) predict(d schemas.Decision) { t.predicted = append(t.predicted, placement(d)) }

// upcoming returns what the scheduler decided after all that has been predicted.
func (t *twin) upcoming() []schemas.Decision { return t.unread[min(len(t.predicted), len(t.unread)):] }

func (t *twin) event(input scheduler.Input) {
	switch e := input.Event.(type) {
	case *schemas.Request:
		if accept, ok := t.followTo("accept", "reject").(*schemas.Accept); ok && !accept.Duplicate {
			t.accept(e, accept.Queue)
		}
	case *schemas.EventError:
		t.followTo("reject")
	case *schemas.Outcome:
		t.outcome(e)
	case *schemas.Update:
		t.update(e)
	case *schemas.Cancel:
		if e.Indexes != nil {
			t.cancelIndexes(e)
			return
		}
		t.cancel(func(r *twinRequest) bool { return r.App == e.App && r.ID == e.ID })
	case *schemas.Finish:
		t.cancel(func(r *twinRequest) bool { return r.App == e.App && e.Status != "" })
	case *schemas.Heartbeat:
		t.seeListed(e)
		t.heartbeat(e, input)
	case *schemas.Lease:
		t.lease(e)
	case *schemas.Drain:
		t.drain(e)
	case *schemas.Resume:
		t.resume(e.Node)
	case *schemas.Configure:
		t.config = e.Config
		t.introduce(e.Config.ResourceNames())
		for _, q := range t.queues {
			q.configure(t.config)
		}
	}
}

func (t *twin) introduce(names []string) {
	all := resourceNames()
	for _, name := range names {
		if i := slices.Index(all[:], name); !slices.Contains(t.known, i) {
			t.known = append(t.known, i)
		}
	}
}

func (t *twin) node(name string) *twinNode {
	return find(t.nodes, func(n *twinNode) bool { return n.Node == name })
}

func (t *twin) container(name string) *twinContainer {
	return find(t.containers, func(c *twinContainer) bool { return c.name == name })
}

func (t *twin) request(app, id string) *twinRequest {
	return find(t.requests, func(r *twinRequest) bool { return r.App == app && r.ID == id })
}

func (t *twin) heartbeat(e *schemas.Heartbeat, input scheduler.Input) {
	n, stamp := t.node(e.Node), input.Stamp
	if n == nil {
		n = &twinNode{number: len(t.nodes), streaks: map[string]twinStreak{}}
		if last := len(t.freeNumbers) - 1; last >= 0 {
			n.number, t.freeNumbers = t.freeNumbers[last], t.freeNumbers[:last]
		}
		t.nodes = append(t.nodes, n)
		slices.SortFunc(t.nodes, func(a, b *twinNode) int { return a.number - b.number })
	} else if stamp < n.stamp && input.TopicPartition != n.readFrom && n.readAt >= t.heardUntil {
		return
	}
	t.introduce(slices.Sorted(maps.Keys(e.Capacity)))
	n.Heartbeat, n.stamp, n.capacity, n.heard = e, stamp, amountsOf(e.Capacity), true
	n.readAt, n.readFrom = t.now, input.TopicPartition
	n.lost = n.lost && e.State == schemas.NodeDown
	n.down = n.down || e.State == schemas.NodeDown && !n.lost
}

func (t *twin) accept(e *schemas.Request, path string) {
	a := find(t.apps, func(a *twinApp) bool { return a.name == e.App })
	if a == nil {
		a = &twinApp{name: e.App, user: e.User, queue: t.queue(path), visited: map[string]bool{}}
		a.blame, a.successes = map[*twinNode]twinBlame{}, map[*twinNode]int{}
		a.arrived = t.arrive()
		if e.Route != nil {
			a.router = t.router(e.Route.Router)
		}
		t.apps = append(t.apps, a)
	}
	e = a.queue.withDefaultMaxRun(e)
	r := &twinRequest{Request: e, app: a, arrived: t.arrive(), size: amountsOf(e.Resources)}
	for i, step := range amountsOf(t.config.MinimumAllocation) {
		if step > 0 {
			r.size[i] = roundUp(max(r.size[i], 1), step)
		}
	}
	t.hasFractions = t.hasFractions || r.isFraction()
	for index := range max(e.Count, 1) {
		r.waiting = append(r.waiting, &twinTask{index: index, since: t.now})
	}
	if e.Gang {
		r.members = slices.Clone(r.waiting)
	}
	r.expected = schemas.Second * schemas.Duration(cmp.Or(e.ExpectedSeconds, e.MaxRunSeconds))
	r.handicap = a.queue.handicap(a.user, r.expected)
	a.visited[e.Partition] = true
	t.requests = append(t.requests, r)
	t.enter(r)
	t.moveIn(r)
}

func (t *twin) outcome(e *schemas.Outcome) {
	t.seen[t.container(e.Container)] = true
	if t.container(e.Container) != nil && e.Status != schemas.StatusStarted && e.Status != schemas.StatusSlow {
		t.followTo("end")
		return
	}
	for _, r := range t.requests {
		t.dropWaiting(r, func(k *twinTask) bool { return k.lostAs == e.Container && e.Status == schemas.StatusSucceeded })
	}
}

func (t *twin) cancel(is func(*twinRequest) bool) {
	for _, r := range filter(t.requests, is) {
		t.endDelays(r, r.delayed)
		t.dropWaiting(r, func(*twinTask) bool { return true })
	}
}

func (t *twin) dropWaiting(r *twinRequest, is func(*twinTask) bool) {
	r.waiting, r.kept = slices.DeleteFunc(r.waiting, is), slices.DeleteFunc(r.kept, is)
	r.held = slices.DeleteFunc(r.held, is)
	t.topUp(r)
	r.permits = min(r.permits, len(r.waiting))
	if len(r.waiting) == 0 {
		r.holdsAt = nil
	}
}

// followTo follows decisions up to the next of one of some types, and returns that.
func (t *twin) followTo(types ...string) schemas.Decision {
	for {
		if d := t.follow(); slices.Contains(types, d.Type()) {
			return d
		}
	}
}

// follow takes the next decision on trust.
func (t *twin) follow() schemas.Decision {
	decision := t.unread[0]
	t.unread = t.unread[1:]
	switch d := decision.(type) {
	case *schemas.NodeChange:
		n := t.node(d.Node)
		n.state, n.lost = d.State, d.State == schemas.NodeLost
		if n.lost {
			n.down, n.strays = false, nil
		}
	case *schemas.Lost:
		if d.Reason == schemas.LossUnseen {
			t.freed = append(t.freed, t.container(d.Container))
		}
		if n := t.node(d.Node); d.Reason == schemas.LossUnknown {
			n.strays = append(n.strays, d.Container)
		}
	case *schemas.Stop:
		c := t.container(d.Container)
		c.stopping, c.overdue = true, d.Reason == schemas.StopDeadline
	case *schemas.End:
		t.end(t.container(d.Container), d)
		t.topUp(t.request(d.App, d.Request))
	case *schemas.Answer:
		t.noteEarlyCancel(d)
	case *schemas.Done:
		// What has just expired is still listed as waiting, and its user must cease to wait.
		r := t.request(d.App, d.Request)
		t.dropWaiting(r, func(*twinTask) bool { return true })
		remove(&t.requests, r)
		t.noteEnding(d)
	case *schemas.Unreserve:
		remove(&t.reservations, t.named(d))
	}
	return decision
}

// named returns the reservation that an unreserve ends.
func (t *twin) named(d *schemas.Unreserve) *twinReservation {
	return mostExpendable(filter(t.reservationsOf(t.request(d.App, d.Request)), func(res *twinReservation) bool { return res.node.Node == d.Node }))
}

func (t *twin) end(c *twinContainer, d *schemas.End) {
	t.accountEnd(c)
	remove(&t.containers, c)
	t.endInStreak(c, d.Status)
	r, k := c.request, c.task
	if spendsRetry(c, d) && r.broken == nil {
		r.retried = t.arrive()
	}
	r.app.successes[c.node] += count(d.Status == schemas.StatusSucceeded)
	if d.Status == schemas.StatusFailed || d.Status == schemas.StatusConnectionError {
		b := t.blame(r.app, c.node)
		failure := count(d.Status == schemas.StatusFailed)
		r.app.blame[c.node] = twinBlame{b.failures + failure, b.connectionErrors + 1 - failure, t.now, t.rounds}
	}
	r.app.queue.learn(c, d)
	if r.Gang {
		t.endMember(c, d)
		return
	}
	if !d.WillRetry {
		return
	}
	lost := d.Status == schemas.StatusLost
	k.lostAs = ""
	if lost {
		k.lostAs = c.name
	}
	if lost || !c.stopping {
		k.failedOn = append(k.failedOn, c.node)
	}
	k.failures += count(spendsRetry(c, d))
	t.requeue(r, []*twinTask{k}, k.failures*count(spendsRetry(c, d) && !lost))
}

// forget drops the apps and nodes that have had their last rollup.
func (t *twin) forget(finals []schemas.Rollup) {
	for _, final := range finals {
		switch name := final.Head().Name; final.Scope() {
		case "app":
			t.apps = filter(t.apps, func(a *twinApp) bool { return a.name != name })
		case "queue":
			if final.(*schemas.QueueRollup).Partition == "" {
				t.queue(name).unused = nil
			}
		case "node":
			t.freeNumbers = append(t.freeNumbers, t.node(name).number)
			remove(&t.nodes, t.node(name))
		}
	}
}

// review settles who may run, and checks that exactly the room that it has become vain to hold is given up.
func (t *twin) review() error {
	for _, r := range t.requests {
		if r.permits > 0 && (r.app.queue.paused() || !t.couldStart(r)) {
			r.permits = 0
		}
	}
	t.admit()
	for _, r := range t.requests {
		if r.holdsAt != nil && (t.vain(r) || !t.capped(r.Partition, r.holdsAt) || !t.couldFitIn(r.Partition, r)) {
			r.holdsAt = nil
		}
	}
	for len(t.unread) > 0 {
		// One on a node that the app has come to avoid may go now, or else when the room is there.
		d, ok := t.unread[0].(*schemas.Unreserve)
		if !ok || !slices.ContainsFunc(t.together(t.named(d)), func(res *twinReservation) bool { return t.mustGo(res) || t.shuns(res) }) {
			break
		}
		t.follow()
	}
	if res := find(t.reservations, t.mustGo); res != nil {
		return fmt.Errorf("%s/%s keeps a reservation on %s that is needless or cannot be filled", res.request.App, res.request.ID, res.node.Node)
	}
	return nil
}

func (t *twin) vain(r *twinRequest) bool {
	return !t.eligible(r) || !r.total().fits(t.ceiling(r.Partition, r.app.queue)) || !r.total().fits(r.app.queue.userMax())
}

func (t *twin) mustGo(res *twinReservation) bool {
	r, n := res.request, res.node
	all := t.reservationsOf(r)
	unclaimed := filter(all, func(res *twinReservation) bool { return !res.claimed })
	site := t.site(r, r.Partition, &twinTask{})
	site.reach, site.avoided, site.held = site.widest, nil, nil
	needless := len(all) > r.due() || len(unclaimed) > t.mostReservations(r.Partition)
	if r.Gang {
		needless = len(all) != r.unit() || r.domainOf(n) != r.domainOf(all[0].node) || r.due() == 0 || !t.readyWithout(n, everyContainer)
	}
	return needless || t.vain(r) ||
		!t.open(n) || !site.takes(n) || !r.size.fits(n.capacity) || !res.claimed && t.ownMastersBlock(n, r) ||
		t.isLate(res) || t.shuns(res) && r.app.blame[n].round == t.rounds
}

func (t *twin) shuns(res *twinReservation) bool {
	return slices.Contains(t.site(res.request, res.request.Partition, &twinTask{}).avoided, res.node)
}
