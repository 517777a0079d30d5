package ledger

import (
	"example.com/allot/scheduler/internal/usage"
)

// Tenant returns the queue as one of its parent's children. Root has no rivals, and goes by its own settings.
func (q *PartitionQueue) Tenant() usage.Tenant {
	parent, among := q, &q.Partition.noRivals
	if q.Parent != nil {
		parent, among = q.Parent, &q.Parent.Rivals
	}
	return usage.Tenant{
		Account: &q.Account, Among: among, Policy: parent.Queue.ChildPolicy(),
		Rules: usage.Rules{HalfLife: parent.Queue.HalfLife, Weight: q.Queue.Weight, Heaviest: parent.Queue.Heaviest},
		Held:  q.Used.Plus(q.Borrowed), Capacity: q.Partition.Capacity,
	}
}

// Tenant returns the user as one of their leaf's.
func (u *PartitionUser) Tenant() usage.Tenant {
	leaf := u.Queue.Queue
	return usage.Tenant{
		Account: &u.Account, Among: &u.Queue.Rivals, Policy: leaf.Policy,
		Rules: usage.Rules{HalfLife: leaf.HalfLife, Weight: u.User.Weight, Heaviest: leaf.Heaviest},
		Held:  u.Used.Plus(u.Borrowed), Capacity: u.Queue.Partition.Capacity,
	}
}

// AsNext returns what a tenant's standing depends on of a request.
func (l *Ledger) AsNext(r *Request) usage.Next {
	sh := l.Shape(r)
	return usage.Next{Size: sh.Total, Gang: sh.Members > 1, Since: l.Arrival(r).At}
}

// accountContainer comes before a container starts or ends. One that borrows counts in both partitions.
func (l *Ledger) accountContainer(r *Request, charged *PartitionApp, starts bool) {
	l.account(charged, r, starts)
	if charged.ID != r.Owner {
		l.account(l.Owner(r), r, starts)
	}
}

func (l *Ledger) account(a *PartitionApp, r *Request, starts bool) {
	t, next, size := a.User.Tenant(), l.AsNext(r), l.Shape(r).Size
	for q := a.Queue; ; q = q.Parent {
		if starts {
			t.Starts(l.Now, next)
		} else {
			t.Ends(l.Now, size)
		}
		// Root has no rivals, so only its recent use counts, and that changes only with the time.
		if q == nil || q.Parent == nil && q.Account.ChangedAt() == l.Now {
			return
		}
		t = q.Tenant()
	}
}

// accountWaits follows a change to the containers that an app waits for.
func (l *Ledger) accountWaits(a *PartitionApp) {
	if waits := a.User.Waiting > 0; waits != a.User.Account.Waits() {
		user := a.User.Tenant()
		user.SetWaits(l.Now, waits, l.restoring)
	}
	for q := a.Queue; q.Parent != nil && q.Containers.Pending > 0 != q.Account.Waits(); q = q.Parent {
		queue := q.Tenant()
		queue.SetWaits(l.Now, q.Containers.Pending > 0, l.restoring)
	}
}

func (q *PartitionQueue) accountName(user string) usage.Name {
	return usage.Name{Partition: q.Partition.Name, Queue: q.Queue.Path, User: user}
}

// keepIdle remembers the recent use of a tenant that goes.
func (l *Ledger) keepIdle(name usage.Name, t usage.Tenant) {
	l.idleTenants.Keep(name, t.Account, t.HalfLife)
	l.idleTenants.Trim(l.Now, l.Config.Budgets.IdleTenants)
}

func (c *codec) queueAccount(in *PartitionQueue) {
	var q *Queue
	var p *Partition
	if !c.Reading {
		q, p = in.Queue, in.Partition
	}
	c.queue(&q)
	c.partition(&p)
	in = c.l.QueueIn(q, p)
	in.Account.Code(&c.Codec)
	in.Rivals.Code(&c.Codec)
	c.l.hasAccounts = c.Reading
}

// beginAccounts follows a snapshot from before use was remembered.
func (l *Ledger) beginAccounts() {
	for q := range l.queues.All {
		for _, in := range q.partitions {
			in.Account.BeginAt(l.Now)
			in.Rivals.BeginAt(l.Now)
			for _, u := range in.Users {
				u.Account.BeginAt(l.Now)
			}
		}
	}
}
