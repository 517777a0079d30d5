package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/faults"
	"example.com/allot/scheduler/internal/history"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/router"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// App is the requests of one user under one name, in one leaf queue.
type App struct {
	// Source is empty for an app of the main topic, and for an inherited one. Inheritance is nil for all but those.
	Name, Source string
	Inheritance  *Inheritance
	// Router is nil for an app that was sent to the cell directly.
	Router *router.Router
	// Payer is charged for it in the budgets: its source, or else its User.
	Payer  *User
	User   *User
	Queue  *Queue
	inLeaf *QueueUser
	// Waiting and Running count containers, and Open counts requests.
	Waiting, Running, Open int
	// Sights counts the containers that have a Sight, and Unseen those with that one.
	Sights, Unseen int
	Serial         uint64
	ID             AppID
	// first and last are the ends of the list of its open requests, which is in order of arrival.
	first, last RequestID
	// Blocks has the reasons that hold the whole app back.
	Blocks  Blocks
	counted appFlags
	// Started is set once it has had a container, and Failed once a request of its own has had a failure.
	Started, Failed bool
	// Admitted means that no max_running_apps holds it back.
	Admitted bool
	setAside bool
	// snapshot is the number of the last one that has taken it.
	snapshot int
	// Finish is the status of the finish event, once one has come.
	Finish     schemas.Status
	Partitions []*PartitionApp
	// Delayed counts the containers that pause before a retry.
	Delayed int
	// MastersWaiting counts the containers of its Masters that wait or pause, and mastersHeld those that run or are permitted to.
	MastersWaiting, mastersHeld int
	Latest                      history.History
	Tallies                     faults.Tallies[*Node]

	// home is the first of its Partitions. Most apps have no other, and here it shares their cache lines.
	home    PartitionApp
	homeRef [1]*PartitionApp
	// Masters leaves out those that are deferred.
	Masters []*Request
	// owner is the name under which its ends are remembered.
	owner string
	// Gates is nil until one of its requests has a gate.
	Gates *AppGates
	// IdleSince counts while it has no open request.
	Since, IdleSince schemas.Time
	// Ended is how it ended, and is set only on an app that has done so in this round.
	Ended schemas.Status
}

// PartitionApp is one app in one partition.
type PartitionApp struct {
	App     *App
	Queue   *PartitionQueue
	User    *PartitionUser
	ID      PartitionAppID
	Pending resource.Backlog
	Used    resource.Meter
	// Borrowed is what its requests run on lent nodes, which is charged to the app in the lender's partition.
	Borrowed resource.Vector
}

// AppCounts counts unfinished apps. Started have had a container, Asking wait for one, and Unadmitted wait to be admitted.
type AppCounts struct{ All, Started, Asking, Unadmitted int32 }

// appFlags is what an app adds to the counts of its user and its queue.
type appFlags struct{ started, asking, unadmitted, unblocked bool }

func (x *AppCounts) add(flags appFlags, times int32) {
	x.All += times
	x.Started += times * int32(oneIf(flags.started))
	x.Asking += times * int32(oneIf(flags.asking))
	x.Unadmitted += times * int32(oneIf(flags.unadmitted))
}

// FindApp returns an unfinished app by its name, or nil.
func (l *Ledger) FindApp(name schemas.AppName) *App {
	if name.Source == "" {
		return l.appsByName[name.Name]
	}
	return l.appsOfSources[name]
}

// App returns an app by its id. It may have ended in this round.
func (l *Ledger) App(id AppID) *App { return l.apps.Get(id) }

// Apps has the unfinished apps by id. Only read it.
func (l *Ledger) Apps() *rows.Registry[AppID, App] { return &l.apps }

// AppCount counts the unfinished apps.
func (l *Ledger) AppCount() int { return len(l.appsByName) + len(l.appsOfSources) }

// PartitionApp returns one by its id. Its app may have ended in this round.
func (l *Ledger) PartitionApp(id PartitionAppID) *PartitionApp { return l.partitionApps.Get(id) }

// Home returns the app in the partition of its first request. An app is opened with that request, so between events it has one.
func (a *App) Home() *PartitionApp { return &a.home }

// In returns the app in a partition, or nil if it has never asked for it or borrowed it.
func (a *App) In(p *Partition) *PartitionApp {
	for _, in := range a.Partitions {
		if in.Queue.Partition == p {
			return in
		}
	}
	return nil
}

// Limits yields every max_running_apps that the app counts towards, set or not: its user's, and then its queues' from the leaf up.
func (a *App) Limits(yield func(*AppLimit) bool) {
	if !yield(&a.User.RunningApps) {
		return
	}
	for q := a.Queue; q != nil; q = q.Parent {
		if !yield(&q.RunningApps) {
			return
		}
	}
}

// FullLimit returns the first of the app's Limits that is full, or nil.
func (a *App) FullLimit() *AppLimit {
	for limit := range a.Limits {
		if limit.Full() {
			return limit
		}
	}
	return nil
}

func (l *Ledger) ensurePartitionApp(a *App, p *Partition) *PartitionApp {
	if found := a.In(p); found != nil {
		return found
	}
	added := &a.home
	if len(a.Partitions) > 0 {
		added = new(PartitionApp)
	}
	q := l.QueueIn(a.Queue, p)
	added.ID, added.App, added.Queue, added.User = l.partitionApps.Next(), a, q, l.ensurePartitionUser(a.inLeaf, q)
	l.partitionApps.Put(added.ID, added)
	a.Partitions = append(a.Partitions, added)
	p.apps++
	if a.Source != "" {
		a.Payer.countPartition(p, 1)
	}
	l.AppsVersion++
	added.count(a.counted, 1)
	if a.Started {
		q.StartedApps.Add(a.Since, 1)
	}
	for ; q != nil && !q.EverUsed; q = q.Parent {
		q.EverUsed, q.Account = true, l.idleTenants.Take(q.accountName(""))
	}
	return added
}

func (a *PartitionApp) count(flags appFlags, times int32) {
	a.Queue.Apps.add(flags, times)
	a.User.Apps.add(flags, times)
}

// recount follows any change to what an app's Blocks, and its part in the counts, depend on.
func (l *Ledger) recount(a *App) {
	if blocks := a.workOutBlocks(); blocks != a.Blocks {
		a.Blocks = blocks
		l.note(AppChanged, int32(a.ID))
	}
	was := a.counted
	now := appFlags{started: a.Started, asking: a.Waiting > 0, unadmitted: a.Waiting > 0 && !a.Admitted, unblocked: a.Blocks == 0}
	if now == was {
		return
	}
	for _, in := range a.Partitions {
		in.count(was, -1)
		in.count(now, 1)
	}
	a.counted = now
	l.AppsVersion += oneIf(now.unadmitted != was.unadmitted)
	l.countApps(a.inLeaf, oneIf(now.asking)-oneIf(was.asking), oneIf(now.unblocked)-oneIf(was.unblocked))
}

func (l *Ledger) markStarted(a *App) {
	a.Started = true
	l.StartedApps++
	for q := a.home.Queue; q != nil; q = q.Parent {
		q.Counters.FirstWaits.Count++
		q.Counters.FirstWaits.SumMS += int64(l.Now - a.Since)
	}
	for _, in := range a.Partitions {
		in.Queue.StartedApps.Add(a.Since, 1)
	}
}

// noteIfEmpty follows the end of a request, or the closing of its app.
func (l *Ledger) noteIfEmpty(a *App) {
	switch {
	case a.Open > 0:
	case a.Finish != "":
		l.note(AppFinished, int32(a.ID))
	default:
		a.IdleSince = l.Now
		l.note(AppChanged, int32(a.ID))
	}
}

// OpenApp starts an app, and creates its queue if need be.
func (l *Ledger) OpenApp(name schemas.AppName, userName, queuePath string) *App {
	e := &appOpened{id: l.apps.Next(), name: name, user: userName, queue: queuePath}
	l.do(extendedIf(name.Source != "", opAppOpened, opAppOpenedWithSource), e)
	return l.App(e.id)
}

type appOpened struct {
	id          AppID
	name        schemas.AppName
	user, queue string
}

func (e *appOpened) code(c *codec) {
	codeNewID(c, &c.l.apps.IDs, &e.id)
	wire.String(&c.Codec, &e.name.Name)
	wire.String(&c.Codec, &e.user)
	wire.String(&c.Codec, &e.queue)
	if c.extended {
		wire.String(&c.Codec, &e.name.Source)
	}
	c.expect(func() bool { return c.l.FindApp(e.name) == nil && e.queue != "root" }, "a new app")
}

func (e *appOpened) apply(l *Ledger) {
	u := l.ensureUser(e.user)
	leaf, missing := l.FindQueue(e.queue)
	for _, name := range missing {
		leaf = leaf.WouldCreate(name)
		leaf.creator = l.payer(e.name.Source, u)
		l.addQueue(leaf)
		l.spend(leaf.creator, schemas.Budgets{CreatedQueues: 1})
	}
	l.addApp(&App{ID: e.id, Serial: l.nextSerial(), Name: e.name.Name, Source: e.name.Source, User: u, Queue: leaf, Since: l.Now})
}

func (l *Ledger) addApp(a *App) {
	a.first, a.last, a.Partitions = none, none, a.homeRef[:0]
	a.Blocks = a.workOutBlocks()
	for q := a.Queue; q != nil; q = q.Parent {
		q.Apps++
		l.checkIdle(q)
	}
	a.inLeaf = l.ensureQueueUser(a.Queue, a.User)
	a.inLeaf.apps++
	a.User.apps++
	l.apps.Put(a.ID, a)
	a.Payer, a.owner = l.payer(a.Source, a.User), recent.Owner(a.Source, a.User.Name, false)
	if a.Source == "" {
		l.appsByName[a.Name] = a
	} else {
		l.appsOfSources[a.FullName()] = a
		a.Payer.apps++
	}
}

// CloseApp closes an app to new requests.
func (l *Ledger) CloseApp(a *App, status schemas.Status) { l.do(opAppClosed, &appClosed{a, status}) }

type appClosed struct {
	app    *App
	status schemas.Status
}

func (e *appClosed) code(c *codec) {
	c.app(&e.app)
	wire.String(&c.Codec, &e.status)
}

func (e *appClosed) apply(l *Ledger) {
	l.preserve(e.app)
	e.app.Finish = e.status
	l.noteIfEmpty(e.app)
}

// EndApp removes an app that has no open request.
func (l *Ledger) EndApp(a *App, status schemas.Status) { l.do(opAppEnded, &appEnded{a, status}) }

type appEnded struct {
	app    *App
	status schemas.Status
}

func (e *appEnded) code(c *codec) {
	c.app(&e.app)
	wire.String(&c.Codec, &e.status)
	c.expect(func() bool { return e.app.Open == 0 }, "an app without requests")
}

func (e *appEnded) apply(l *Ledger) {
	a := e.app
	l.preserve(a)
	l.fileTallies(a, e.status == schemas.StatusSucceeded)
	l.setAdmitted(a, false)
	if a.Finish != "" {
		l.rememberFinished(a)
	}
	a.Ended = e.status
	l.Departed = append(l.Departed, a)
	l.note(AppChanged, int32(a.ID))
	l.apps.Retire(a.ID)
	l.InheritedApps -= oneIf(a.Inheritance != nil)
	l.StartedApps -= oneIf(a.Started)
	l.AppsVersion++
	for q := a.home.Queue; q != nil; q = q.Parent {
		q.Counters.CountAppEnd(e.status)
	}
	for _, in := range a.Partitions {
		l.removePartitionApp(in)
	}
	a.inLeaf.apps--
	if a.inLeaf.apps == 0 {
		delete(a.Queue.users, a.User)
	}
	for q := a.Queue; q != nil; q = q.Parent {
		q.Apps--
	}
	l.checkIdle(a.Queue)
	a.User.apps--
	l.spend(a.User, schemas.Budgets{})
	if a.Source == "" {
		delete(l.appsByName, a.Name)
	} else {
		delete(l.appsOfSources, a.FullName())
		a.Payer.apps--
		l.spend(a.Payer, schemas.Budgets{})
	}
}

func (l *Ledger) removePartitionApp(in *PartitionApp) {
	in.count(in.App.counted, -1)
	if in.App.Started {
		in.Queue.StartedApps.Add(in.App.Since, -1)
	}
	l.partitionApps.Retire(in.ID)
	l.releasePartitionUser(in.User)
	in.Queue.Partition.apps--
	if in.App.Source != "" {
		in.App.Payer.countPartition(in.Queue.Partition, -1)
	}
	l.removePartitionIfUnused(in.Queue.Partition)
}

// PartitionApps has them all by id. Only read it.
func (l *Ledger) PartitionApps() *rows.Registry[PartitionAppID, PartitionApp] {
	return &l.partitionApps
}
