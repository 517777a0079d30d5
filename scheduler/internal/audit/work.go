package audit

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// The functions here check apps, requests and containers, and add them to the sums of everything else.

// appSums is what an app's requests add up to.
type appSums struct {
	open, waiting, delayed, running, mastersWaiting, mastersHeld int
	masters                                                      []*ledger.Request
	gates                                                        gateSums
}

func (x *audit) app(a *ledger.App) {
	s := x.about("app", a.Name)
	s.must(x.l.FindApp(a.FullName()) == a && x.l.App(a.ID) == a && a.Ended == "", "its name and id find it")

	var sums appSums
	newest := ledger.RequestID(-1)
	for r := range x.l.Requests(a) {
		previous, _, _ := r.ForAudit()
		s.must(previous == newest, "each request points at the one before")
		s.must(newest < 0 || x.l.Request(newest).Serial < r.Serial || isDeferred(x.l, r) && !isDeferred(x.l, x.l.Request(newest)), "its requests are oldest first")
		s.must(slices.Contains(a.Partitions, x.l.Owner(r)), "it owns its requests")
		x.request(a, r, &sums)
		newest = r.ID
	}
	last, mastersHeld, setAside := a.ForAudit()
	same(s, "last", last, newest)
	same(s, "Open", a.Open, sums.open)
	same(s, "Waiting", a.Waiting, sums.waiting)
	same(s, "Delayed", a.Delayed, sums.delayed)
	same(s, "Running", a.Running, sums.running)
	same(s, "MastersWaiting", a.MastersWaiting, sums.mastersWaiting)
	same(s, "mastersHeld", mastersHeld, sums.mastersHeld)
	s.must(slices.Equal(a.Masters, sums.masters), "Masters has its open master requests")
	s.must(a.Started || sums.running == 0, "it is Started if it runs")
	same(s, "Blocks", a.Blocks, blocksOf(a, setAside, &sums))
	s.must(a.Router == nil || x.l.FindRouter(a.Router.Name()) == a.Router, "its router is known")

	x.appGates(s, a, sums.gates)
	x.countApp(s, a)
	for _, in := range a.Partitions {
		x.partitionApp(s, a, in)
	}
}

func blocksOf(a *ledger.App, setAside bool, sums *appSums) (blocks ledger.Blocks) {
	if setAside {
		blocks |= ledger.SetAside
	}
	if a.Router != nil && a.Router.Until == 0 {
		blocks |= ledger.NoLease
	}
	if !a.Admitted {
		blocks |= ledger.NotAdmitted
	}
	if a.Queue.LimitsMasters && sums.mastersWaiting > 0 && sums.mastersHeld == 0 && sums.running == 0 {
		blocks |= ledger.AwaitsMaster
	}
	return blocks
}

func (x *audit) countApp(s subject, a *ledger.App) {
	x.all.apps++
	x.all.startedApps += oneIf(a.Started)
	user := x.userSums.of(a.User)
	user.apps++
	x.source(s, a)
	user.admitted += oneIf(a.Admitted)
	for q := a.Queue; q != nil; q = q.Parent {
		x.queues.of(q).apps++
		x.queues.of(q).admitted += oneIf(a.Admitted)
	}
	users, _, _ := a.Queue.ForAudit()
	s.must(users[a.User] != nil, "its queue lists its user")
	inLeaf := x.queueUsers.of(users[a.User])
	inLeaf.apps++
	inLeaf.asking += oneIf(a.Waiting > 0)
	inLeaf.unblocked += oneIf(a.Blocks == 0)
}

func (x *audit) partitionApp(s subject, a *ledger.App, in *ledger.PartitionApp) {
	s.must(in.App == a && a.In(in.Queue.Partition) == in && x.l.PartitionApps().Find(in.ID) == in, "it has one row in each of its partitions")
	s.must(in.Queue.Queue == a.Queue && in.User.Queue == in.Queue && in.User.User.User == a.User, "its rows point at its queue and its user")
	sums := x.partitionApps.take(in)
	s.amounts("Used", in.Used.Vector, sums.used)
	s.amounts("Pending", in.Pending.Vector(), sums.pending.Vector())
	s.amounts("Borrowed", in.Borrowed, sums.borrowed)

	x.all.partitionApps++
	x.partitions.of(in.Queue.Partition).apps++
	leaf := x.partitionQueues.of(in.Queue)
	for _, counts := range []*ledger.AppCounts{&leaf.apps, &x.partitionUsers.of(in.User).apps} {
		counts.All++
		counts.Started += int32(oneIf(a.Started))
		counts.Asking += int32(oneIf(a.Waiting > 0))
		counts.Unadmitted += int32(oneIf(a.Waiting > 0 && !a.Admitted))
	}
	if a.Started {
		leaf.startedByMinute.add(a.Since / schemas.Time(schemas.Minute))
	}
	for q := range x.upward(in.Queue) {
		q.visited = true
	}
}

func (x *audit) request(a *ledger.App, r *ledger.Request, app *appSums) {
	name, sh := x.l.RequestName(r), x.l.Shape(r)
	s := x.about("request", a.Name+"/"+name)
	s.must(x.l.FindRequest(a.Key(name), a.FullName(), name) == r && x.l.Request(r.ID) == r, "its name and id find it")
	s.must(sh.Partition == x.l.Owner(r).Queue.Partition && sh.Master == r.IsMaster(), "its shape is of its partition and its kind")

	running, delayed, requeued := x.containers(s, r)
	requeued, kept := x.gate(s, r, requeued, &app.gates)
	waiting, permits := int(r.NeverStarted)+len(requeued), x.l.Permits(r)
	same(s, "Running", int(r.Running), running)
	same(s, "Waiting", int(r.Waiting), waiting)
	same(s, "Delayed", x.l.Delayed(r), delayed)
	s.must(slices.Equal(slices.Collect(x.l.Requeued(r)), requeued), "it lists the containers that are Requeued")
	s.must(permits >= 0 && permits <= waiting*oneIf(r.IsMaster()), "only waiting masters have permits")
	s.must(a.Blocks&ledger.NoLease == 0 || permits == 0, "it has no permit without a lease")
	_, bytes, over := r.ForAudit()
	// A gang's members are counted afresh for each run, so its counts need not add up.
	if !r.Gang {
		same(s, "Count", int(r.Count), int(over)+kept+waiting+delayed+running)
	} else {
		x.meeting(s, r)
	}
	if waiting > 0 {
		same(s, "WaitingSince", r.WaitingSince, x.longestWait(r, requeued))
	}

	app.open++
	app.waiting += waiting
	app.delayed += delayed
	app.running += running
	if r.IsMaster() && !isDeferred(x.l, r) {
		app.masters = append(app.masters, r)
		app.mastersWaiting += waiting + delayed
		app.mastersHeld += running + permits
	}
	x.all.requests++
	*x.shapes.of(sh)++
	spent := &x.userSums.of(x.payerOf(a, name)).spent
	spent.OpenRequests++
	spent.RequestBytes += bytes
	x.countWaiting(r, waiting, permits)
	x.holding(s, r)
}

func (x *audit) longestWait(r *ledger.Request, requeued []*ledger.Container) schemas.Time {
	if r.NeverStarted > 0 {
		return x.l.FreshSince(r)
	}
	since := requeued[0].Since
	for _, c := range requeued {
		since = min(since, c.Since)
	}
	return since
}

func (x *audit) countWaiting(r *ledger.Request, waiting, permits int) {
	owner, sh := x.l.Owner(r), x.l.Shape(r)
	user, leaf := x.partitionUsers.of(owner.User), x.partitionQueues.of(owner.Queue)
	x.partitionApps.of(owner).pending.Add(sh.Size, waiting)
	user.pending.Add(sh.Size, waiting)
	user.waiting += waiting
	user.masterUse.Add(sh.Size, permits)
	leaf.masterUse.Add(sh.Size, permits)
	if waiting > 0 {
		leaf.waitingSince.add(r.WaitingSince)
	}
	for q := range x.upward(owner.Queue) {
		q.pending.Add(sh.Size, waiting)
		q.containers.Pending += waiting
		if !sh.Sized() {
			q.unsized.add(r.ID)
		}
	}
}

func (x *audit) containers(s subject, r *ledger.Request) (running, delayed int, requeued []*ledger.Container) {
	for c := range x.l.Containers(r) {
		x.all.containers++
		s.must(c.Request == r.ID && x.l.ContainerAt(r, c.Index) == c && x.l.Container(c.ID) == c, "its containers point back at it")
		s.must(!c.Running || !c.Requeued, "no container both runs and waits")
		s.must(!c.Delayed || !c.Running && !c.Requeued, "a container that pauses neither runs nor waits")
		delayed += oneIf(c.Delayed)
		if c.Requeued {
			requeued = append(requeued, c)
		}
		if c.Running {
			running++
			x.runningContainer(s, r, c)
		}
	}
	return running, delayed, requeued
}

func (x *audit) runningContainer(s subject, r *ledger.Request, c *ledger.Container) {
	n, charged, owner := x.l.Nodes().Find(c.Node), x.l.PartitionApps().Find(c.Charged), x.l.Owner(r)
	if n == nil || charged == nil || charged.App != owner.App {
		s.fault("a container runs on no node, or is not charged to its app")
		return
	}
	s.must(c.ForAudit() < len(n.Containers) && n.Containers[c.ForAudit()] == c.ID, "a container's node lists it")

	size, masters := x.l.Shape(r).Size, oneIf(r.IsMaster())
	node, user := x.nodes.of(n), x.partitionUsers.of(charged.User)
	node.containers++
	node.used.Add(size, 1)
	node.masters.Add(size, masters)
	user.used.Add(size, 1)
	user.masterUse.Add(size, masters)
	x.partitionApps.of(charged).used.Add(size, 1)
	x.partitionQueues.of(charged.Queue).masterUse.Add(size, masters)
	for q := range x.upward(charged.Queue) {
		q.containers.Running++
		q.used.Add(size, 1)
		q.masters.Add(size, masters)
		q.stopping.Add(size, oneIf(c.Stop != 0))
	}
	node.stopping.Add(size, oneIf(c.Stop != 0))
	if charged == owner {
		return
	}
	node.borrowers++
	x.partitionApps.of(owner).borrowed.Add(size, 1)
	x.partitionUsers.of(owner.User).borrowed.Add(size, 1)
	for q := range x.upward(owner.Queue) {
		q.borrowed.Add(size, 1)
	}
}

func (x *audit) holding(s subject, r *ledger.Request) {
	h, owner, sh := x.l.Holding(r), x.l.Owner(r), x.l.Shape(r)
	same(s, "HoldsRoom", r.HoldsRoom, len(h.Reservations) > 0 || h.HeadroomAt != nil)
	if r.HoldsRoom {
		p := x.partitions.of(owner.Queue.Partition)
		p.holders = append(p.holders, r)
	}
	s.must(slices.IsSortedFunc(h.Reservations, olderReservation), "its reservations are oldest first")

	claims := 0
	for _, res := range h.Reservations {
		s.must(res.Request == r && !res.Ended && slices.Contains(res.Node.Reservations, res), "a reservation's node lists it")
		claims += oneIf(res.Claimed)
		node := x.nodes.of(res.Node)
		node.reservations++
		node.reserved.Add(sh.Size, 1)
	}
	same(s, "Claims", h.Claims, claims)

	holds := oneIf(h.HeadroomAt != nil)
	x.partitionUsers.of(owner.User).reserved.Add(sh.Size, len(h.Reservations))
	for q := range x.upward(owner.Queue) {
		q.containers.Reserved += len(h.Reservations)
		q.reserved.Add(sh.Size, len(h.Reservations))
		q.claimed.Add(sh.Size, claims)
		q.holds += holds
		q.held.Add(sh.Total, holds)
	}
	if h.HeadroomAt != nil {
		at := x.partitionQueues.of(h.HeadroomAt)
		s.must(len(h.Reservations) == 0, "it holds either headroom or nodes")
		s.must(h.HeadroomAt.Contains(owner.Queue) && at.holder == nil, "it alone holds headroom at a queue above it")
		at.holder = r
	}
}
