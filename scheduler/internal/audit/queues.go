package audit

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// The functions here check queues and users, once the work has been summed.

func (x *audit) queue(q *ledger.Queue) {
	s, sums := x.about("queue", q.Path), x.queues.take(q)
	x.all.queues++
	s.must(x.l.Queue(q.ID) == q, "its id finds it")
	same(s, "Apps", q.Apps, sums.apps)
	same(s, "RunningApps.Admitted", q.RunningApps.Admitted, sums.admitted)
	same(s, "RunningApps.Most", most(q.RunningApps.Most), most(q.Settings.MaxRunningApps))
	same(s, "Idle", q.Idle, q.Created && sums.apps == 0 && len(q.Children) == 0)

	users, partitions, creator := q.ForAudit()
	if creator != nil {
		x.userSums.of(creator).spent.CreatedQueues++
	}
	var askingUsers int
	var activeWeight schemas.Decimal
	for user, u := range users {
		s.must(u.User == user && u.Queue == q, "its users point back at it")
		asking, active := x.queueUser(u)
		askingUsers += oneIf(asking)
		activeWeight += u.Weight * schemas.Decimal(oneIf(active))
	}
	same(s, "AskingUsers", q.AskingUsers, askingUsers)
	same(s, "ActiveWeight", q.ActiveWeight, activeWeight)

	for p, in := range partitions {
		s.must(in.Queue == q && in.Partition == p && x.l.FindPartition(p.Name) == p, "its rows are of partitions that exist")
		s.must(q.Parent == nil && p.Root == in || q.Parent != nil && in.Parent != nil && in.Parent == q.Parent.Find(p), "its rows point at its parent's")
		x.partitionQueue(in)
	}
	for name, child := range q.Children {
		s.must(child.Parent == q && child.Name == name, "its children point back at it")
		x.queue(child)
	}
}

// most gives a limit that is not set as -1.
func most(limit *int) int {
	if limit == nil {
		return -1
	}
	return *limit
}

func (x *audit) queueUser(u *ledger.QueueUser) (asks, active bool) {
	s, sums := x.about("user in queue", u.User.Name+" in "+u.Queue.Path), x.queueUsers.take(u)
	apps, asking, unblocked, partitions := u.ForAudit()
	same(s, "the count of apps", queueUserSums{apps, asking, unblocked}, *sums)
	s.must(sums.apps > 0, "it has an app")
	weight, set := u.Queue.Settings.UserWeights[u.User.Name]
	if !set {
		weight = schemas.One
	}
	same(s, "Weight", u.Weight, weight)

	active = sums.asking > 0 && sums.unblocked > 0
	for i, in := range partitions {
		s.must(in.User == u && in.Queue.Users[u] == in && slices.Index(partitions, in) == i, "it has one row in each of its partitions")
		x.partitionUser(s, in)
		leaf := x.partitionQueues.of(in.Queue)
		leaf.users++
		leaf.activeUsers += oneIf(active)
	}
	return sums.asking > 0, active
}

func (x *audit) partitionUser(s subject, u *ledger.PartitionUser) {
	sums := x.partitionUsers.take(u)
	x.all.partitionUsers++
	s.must(x.l.PartitionUsers().Find(u.ID) == u && sums.apps.All > 0, "each of its rows has an id and an app")
	same(s, "Apps", u.Apps, sums.apps)
	s.amounts("Used", u.Used.Vector, sums.used)
	s.amounts("Pending", u.Pending.Vector(), sums.pending.Vector())
	s.amounts("Reserved", u.Reserved, sums.reserved)
	s.amounts("MasterUse", u.MasterUse, sums.masterUse)
	s.amounts("Borrowed", u.Borrowed, sums.borrowed)
	same(s, "Waiting", u.Waiting, sums.waiting)
	same(s, "Account.Waits", u.Account.Waits(), sums.waiting > 0)
	if p := u.Queue.Partition; p.Name != "" {
		x.userSums.of(u.User.User).partitions.add(p)
	}
}

func (x *audit) partitionQueue(q *ledger.PartitionQueue) {
	s, sums := x.about("queue in partition", q.Queue.Path+"@"+q.Partition.Name), x.partitionQueues.take(q)
	x.all.partitionQueues++
	s.amounts("Used", q.Used.Vector, sums.used)
	s.amounts("Pending", q.Pending.Vector(), sums.pending.Vector())
	s.amounts("Reserved", q.Reserved, sums.reserved)
	s.amounts("Held", q.Held, sums.held)
	s.amounts("Borrowed", q.Borrowed, sums.borrowed)
	s.amounts("Masters", q.Masters, sums.masters)
	s.amounts("Stopping", q.Stopping, sums.stopping)
	s.amounts("Claimed", q.Claimed, sums.claimed)
	s.amounts("MasterUse", q.MasterUse, sums.masterUse)
	same(s, "Containers", q.Containers, sums.containers)
	same(s, "Account.Waits", q.Account.Waits(), q.Parent != nil && sums.containers.Pending > 0)
	same(s, "Rivals.Waiting", q.Rivals.Waiting(), waitingRivals(q))
	same(s, "Holds", q.Holds, sums.holds)
	same(s, "Apps", q.Apps, sums.apps)
	same(s, "ActiveUsers", q.ActiveUsers, sums.activeUsers)
	same(s, "the count of Users", len(q.Users), sums.users)
	sameMap(s, "WaitingSince", q.WaitingSince.Counts(), sums.waitingSince)
	sameMap(s, "StartedApps", q.StartedApps, sums.startedByMinute)
	s.must(q.Holder == sums.holder, "Holder is the request that holds headroom at it")
	s.must(sums.unsized.isSet(q.Unsized), "Unsized has its requests without a size")
	s.must(q.EverUsed || !sums.visited, "it is EverUsed if it has an app")
}

// waitingRivals trusts the accounts of a queue's users and children, which are checked with those.
func waitingRivals(q *ledger.PartitionQueue) (waiting int) {
	for _, u := range q.Users {
		waiting += oneIf(u.Account.Waits())
	}
	for _, child := range q.Queue.Children {
		in := child.Find(q.Partition)
		waiting += oneIf(in != nil && in.Account.Waits())
	}
	return waiting
}

func (x *audit) users() {
	for _, u := range x.books.EarlyCancels {
		x.userSums.of(u).spent.EarlyCancels++
	}
	limits := x.l.Config.Users
	for name, u := range x.books.Users {
		s, sums := x.about("user", name), x.userSums.take(u)
		s.must(u.Name == name, "its name finds it")
		s.must(sums.apps > 0 || sums.spent != schemas.Budgets{}, "it has an app or holds some of a budget")
		same(s, "apps", u.ForAudit(), sums.apps)
		same(s, "Spent", u.Spent, sums.spent)
		same(s, "RunningApps.Admitted", u.RunningApps.Admitted, sums.admitted)
		limit := limits[name].MaxRunningApps
		if limit == nil {
			limit = limits[schemas.Everyone].MaxRunningApps
		}
		same(s, "RunningApps.Most", most(u.RunningApps.Most), most(limit))
		sameMap(s, "Partitions", u.Partitions, sums.partitions)

		x.all.spent.OpenRequests += sums.spent.OpenRequests
		x.all.spent.RequestBytes += sums.spent.RequestBytes
		x.all.spent.CreatedQueues += sums.spent.CreatedQueues
		x.all.spent.EarlyCancels += sums.spent.EarlyCancels
	}
}
