package ledger

import (
	"cmp"
	"slices"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// User is what is counted for a user across all queues. A source has one too, under its PayerName.
type User struct {
	Name string
	// Spent is what the user holds of the budgets.
	Spent       schemas.Budgets
	RunningApps AppLimit
	apps        int
	// Partitions counts the user's PartitionUsers, or a source's apps, in each partition but the default one.
	Partitions map[*Partition]int
}

// AppLimit is one max_running_apps, a queue's or a user's, with the apps that it has admitted.
type AppLimit struct {
	// Most is nil where no limit is set.
	Most     *int
	Admitted int
}

// Full reports whether no further app may be admitted.
func (x *AppLimit) Full() bool { return x.Most != nil && x.Admitted >= *x.Most }

// QueueUser is one user in one leaf queue.
type QueueUser struct {
	// Of its apps, asking have containers waiting, and unblocked may start them.
	asking, unblocked, apps int
	Weight                  schemas.Decimal
	Queue                   *Queue
	partitions              []*PartitionUser
	User                    *User
	// snapshot is the number of the last one that has taken its PartitionUsers, or that began before it existed.
	snapshot int
}

// Active users are those among whom a leaf is divided.
func (u *QueueUser) Active() bool { return u.asking > 0 && u.unblocked > 0 }

// PartitionUser is one user in one leaf queue and one partition.
type PartitionUser struct {
	ID      PartitionUserID
	User    *QueueUser
	Queue   *PartitionQueue
	Apps    AppCounts
	Pending resource.Backlog
	Used    resource.Meter
	// Waiting counts containers. Borrowed is as for a queue.
	Waiting  int
	Borrowed resource.Vector
	Account  usage.Account
	// Reserved counts beside Used towards the user's limit.
	Reserved resource.Vector
	// MasterUse has the masters that run, and those that are permitted to.
	MasterUse resource.Vector
	Since     schemas.Time
}

// Held is what the user's limit applies to.
func (u *PartitionUser) Held() resource.Vector { return u.Used.Plus(u.Reserved) }

// FindUser returns a user who has an app or holds some of a budget, or nil.
func (l *Ledger) FindUser(name string) *User { return l.usersByName[name] }

// PartitionUser returns one by its id. It may have gone in this round.
func (l *Ledger) PartitionUser(id PartitionUserID) *PartitionUser { return l.partitionUsers.Get(id) }

// PartitionUsers has them all by id. Only read it.
func (l *Ledger) PartitionUsers() *rows.Registry[PartitionUserID, PartitionUser] {
	return &l.partitionUsers
}

func (l *Ledger) userAppLimit(name string) *int {
	return cmp.Or(l.Config.Users[name].MaxRunningApps, l.Config.Users[schemas.Everyone].MaxRunningApps)
}

func (l *Ledger) ensureUser(name string) *User {
	u := l.usersByName[name]
	if u == nil {
		u = &User{Name: name, RunningApps: AppLimit{Most: l.userAppLimit(name)}}
		l.usersByName[name] = u
	}
	return u
}

// spend charges a cost to the budgets, and forgets a user who is left with nothing.
func (l *Ledger) spend(u *User, cost schemas.Budgets) {
	for _, spent := range [...]*schemas.Budgets{&l.Spent, &u.Spent} {
		spent.OpenRequests += cost.OpenRequests
		spent.RequestBytes += cost.RequestBytes
		spent.CreatedQueues += cost.CreatedQueues
		spent.EarlyCancels += cost.EarlyCancels
	}
	if u.apps == 0 && u.Spent == (schemas.Budgets{}) {
		delete(l.usersByName, u.Name)
	}
}

func (l *Ledger) ensureQueueUser(q *Queue, u *User) *QueueUser {
	found := q.users[u]
	if found == nil {
		if q.users == nil {
			q.users = map[*User]*QueueUser{}
		}
		found = &QueueUser{User: u, Queue: q, Weight: q.UserWeight(u.Name), snapshot: l.snapshots}
		q.users[u] = found
	}
	return found
}

// AppsOf counts the unfinished apps in a leaf of a user, who may be nil.
func (q *Queue) AppsOf(u *User) int {
	if found := q.users[u]; found != nil {
		return found.apps
	}
	return 0
}

func (q *Queue) reweighUsers() {
	q.ActiveWeight = 0
	for _, u := range q.users {
		u.Weight = q.UserWeight(u.User.Name)
		if u.Active() {
			q.ActiveWeight += u.Weight
		}
	}
}

// countApps adds to a user's apps that ask, and to those that are not blocked.
func (l *Ledger) countApps(u *QueueUser, asking, unblocked int) {
	wasAsking, wasActive := u.asking > 0, u.Active()
	u.asking += asking
	u.unblocked += unblocked
	u.Queue.AskingUsers += oneIf(u.asking > 0) - oneIf(wasAsking)
	change := oneIf(u.Active()) - oneIf(wasActive)
	if change == 0 {
		return
	}
	u.Queue.ActiveWeight += schemas.Decimal(change) * u.Weight
	for _, in := range u.partitions {
		in.Queue.ActiveUsers += change
		l.noteLimited(u.Queue, in)
	}
}

// noteLimited follows a change to what a user's limit is worked out from.
func (l *Ledger) noteLimited(q *Queue, u *PartitionUser) {
	if q.LimitsUsers {
		l.note(UserChanged, int32(u.ID))
	}
}

func (l *Ledger) ensurePartitionUser(u *QueueUser, q *PartitionQueue) *PartitionUser {
	if found := q.Users[u]; found != nil {
		return found
	}
	added := &PartitionUser{ID: l.partitionUsers.Next(), User: u, Queue: q, Since: l.Now, Account: l.idleTenants.Take(q.accountName(u.User.Name))}
	l.partitionUsers.Put(added.ID, added)
	if q.Users == nil {
		q.Users = map[*QueueUser]*PartitionUser{}
	}
	q.Users[u] = added
	u.partitions = append(u.partitions, added)
	u.User.countPartition(q.Partition, 1)
	q.ActiveUsers += oneIf(u.Active())
	return added
}

// releasePartitionUser follows the end of one of the user's apps.
func (l *Ledger) releasePartitionUser(u *PartitionUser) {
	l.note(UserChanged, int32(u.ID))
	if u.Apps.All > 0 {
		return
	}
	l.Departed = append(l.Departed, u)
	l.keepIdle(u.Queue.accountName(u.User.User.Name), u.Tenant())
	l.partitionUsers.Retire(u.ID)
	delete(u.Queue.Users, u.User)
	u.User.partitions = slices.DeleteFunc(u.User.partitions, func(other *PartitionUser) bool { return other == u })
	u.User.User.countPartition(u.Queue.Partition, -1)
	u.Queue.ActiveUsers -= oneIf(u.User.Active())
}

func (u *User) countPartition(p *Partition, times int) {
	if p.Name == "" {
		return
	}
	if u.Partitions == nil {
		u.Partitions = map[*Partition]int{}
	}
	u.Partitions[p] += times
	if u.Partitions[p] == 0 {
		delete(u.Partitions, p)
	}
}
