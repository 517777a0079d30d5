package scheduler

import (
	"slices"

	"example.com/allot/scheduler/limits"
	"example.com/allot/scheduler/ordered"
	"example.com/allot/scheduler/resource"
	"example.com/allot/scheduler/share"
	"example.com/allot/schemas"
)

// member is one user in one leaf queue.
type member struct {
	user     *user
	queue    *queue
	weight   schemas.Decimal
	accounts []*account
	// Of its apps, asking have containers waiting, and activated may start them.
	apps, asking, activated int
	// snapshot is the number of the last one that has taken its accounts, or began without it.
	snapshot int
}

// active users are those among whom the leaf is divided.
func (m *member) active() bool { return m.asking > 0 && m.activated > 0 }

// account is one member in one partition.
type account struct {
	handle int
	member *member
	lane   *lane
	since  schemas.Time
	used   resource.Meter
	// held adds reservations to what is used, and is what the limit applies to.
	held       resource.Vector
	pending    resource.Backlog
	masterUsed resource.Vector

	apps, started, unadmitted int
	group                     group
	applicants                ordered.Tree[*permits, floor]
}

func (q *queue) limitsUsers() bool {
	return q.settings.UserLimitPercent != nil || q.settings.UserLimitFactor != nil
}

func (s *Scheduler) member(q *queue, u *user) *member {
	m := q.members[u]
	if m == nil {
		if q.members == nil {
			q.members = map[*user]*member{}
		}
		m = &member{user: u, queue: q, weight: q.weightOf(u), snapshot: s.snapshots}
		q.members[u] = m
	}
	return m
}

func (q *queue) weightOf(u *user) schemas.Decimal {
	if weight, set := q.settings.UserWeights[u.name]; set {
		return weight
	}
	return schemas.One
}

func (q *queue) learn(u *user, expected, ran schemas.Duration) {
	if q.habits == nil {
		q.habits = new(share.Habits)
	}
	q.habits.Learn(u.name, expected, ran)
}

func (q *queue) reweighUsers() {
	q.activeWeight = 0
	for _, m := range q.members {
		if m.weight = q.weightOf(m.user); m.active() {
			q.activeWeight += m.weight
		}
	}
}

func (s *Scheduler) account(m *member, l *lane) *account {
	a := l.accounts[m]
	if a == nil {
		if l.accounts == nil {
			l.accounts = map[*member]*account{}
		}
		a = &account{handle: s.accounts.nextHandle(), member: m, lane: l, since: s.now}
		s.accounts.put(a.handle, a)
		a.group.account = a
		m.user.countAccount(l.partition, 1)
		l.accounts[m], m.accounts = a, append(m.accounts, a)
		l.activeUsers += oneIf(m.active())
	}
	return a
}

func (s *Scheduler) closeIfUnused(a *account) {
	if a.apps > 0 {
		s.changes.accounts.add(a.handle)
		return
	}
	last := s.userRollup(a)
	last.Active = false
	s.finish(last)
	delete(a.lane.accounts, a.member)
	s.accounts.remove(a.handle)
	a.member.user.countAccount(a.lane.partition, -1)
	if a.lane.queue.limitsUsers() {
		// The others' limits have moved. Marking any one of them has them all reported.
		for _, other := range a.lane.accounts {
			s.changes.accounts.add(other.handle)
			break
		}
	}
	a.lane.activeUsers -= oneIf(a.member.active())
	a.member.accounts = slices.DeleteFunc(a.member.accounts, func(other *account) bool { return other == a })
}

func (m *member) countApps(asking, activated int) {
	if asking == 0 && activated == 0 {
		return
	}
	m.count(-1)
	m.asking += asking
	m.activated += activated
	m.count(1)
}

func (m *member) count(times int) {
	active := times * oneIf(m.active())
	m.queue.askingUsers += times * oneIf(m.asking > 0)
	m.queue.activeWeight += schemas.Decimal(active) * m.weight
	for _, a := range m.accounts {
		a.lane.activeUsers += active
		a.count(times)
	}
}

// count keeps the lane's usage current. One that is out of date is rebuilt when it is next read.
func (a *account) count(times int) {
	if l := a.lane; l.usageAt == l.partition.epoch {
		l.usage.Add(&l.partition.gauge, a.held, a.member.active(), times)
	}
}

func (a *account) hold(size resource.Vector, times int) {
	a.count(-1)
	a.held.Add(size, times)
	a.count(1)
}

func (a *account) use(now schemas.Time, size resource.Vector, times int) {
	a.used.Change(now, size, times)
	a.hold(size, times)
}

// limitRules returns what the formulas need to know of the lane.
func (l *lane) limitRules() limits.Leaf {
	p, b, settings := l.partition, l.bounds(), l.queue.settings
	rules := limits.Leaf{Gauge: &p.gauge, Percent: 100 * schemas.One, Min: p.gauge.Measure(b.min), Max: l.measureWithin(b.ceiling)}
	if settings.UserLimitPercent != nil {
		rules.Percent = *settings.UserLimitPercent
	}
	if settings.UserLimitFactor != nil {
		rules.Factor = *settings.UserLimitFactor
	}
	return rules
}

// measureWithin measures room that the lane's max bounds. A max that names some resources is measured by those alone.
func (l *lane) measureWithin(room resource.Vector) int64 {
	var buffer [2][schemas.MaxResources]int64
	p, bounded, all := l.partition, buffer[0][:len(room)], buffer[1][:len(room)]
	for i, most := range l.bounds().ceiling {
		if all[i] = min(room[i], p.capacity.At(i)); most != resource.Unbounded {
			bounded[i] = all[i]
		}
	}
	if measure := p.gauge.Measure(bounded); measure > 0 {
		return measure
	}
	return p.gauge.Measure(all)
}

// userLimit is worked out from the sums each time, so it is never stale.
func (l *lane) userLimit(borrowing bool) limits.Users {
	if l.usageAt != l.partition.epoch {
		l.usage, l.usageAt = new(limits.Usage), l.partition.epoch
		for _, a := range l.accounts {
			a.count(1)
		}
	}
	rules := l.limitRules()
	return rules.Users(l.usage, l.queue.activeWeight, borrowing)
}

func (a *account) verdict() limits.Verdict { return a.judge(a.held) }

// judge says how the user would stand against the limit with so much.
func (a *account) judge(held resource.Vector) limits.Verdict {
	if !a.lane.queue.limitsUsers() {
		return limits.Within
	}
	return a.lane.userLimit(false).Judge(held, a.member.weight)
}

// reach returns the most that the lane could hold now, if others kept what they have.
func (l *lane) reach() resource.Vector {
	reach := make(resource.Vector, len(*l.partition.names))
	if l.parent == nil {
		copy(reach, l.partition.capacity)
	} else {
		reach = l.parent.reach()
		for i := range reach {
			reach[i] -= l.parent.held(i) - l.held(i)
		}
	}
	for i, most := range l.bounds().ceiling {
		reach[i] = max(min(reach[i], most), 0)
	}
	return reach
}

func (l *lane) held(position int) int64 { return l.used.At(position) + l.reserved.At(position) }

// headroom returns how much more the account could be given under limit, in whole steps.
func (a *account) headroom(limit resource.Vector) resource.Vector {
	l, p := a.lane, a.lane.partition
	steps, reach := p.names.Vector(p.config.MinimumAllocation), l.reach()
	room := make(resource.Vector, len(limit))
	for i := range room {
		step := max(steps.At(i), 1)
		room[i] = max(min(limit[i]-a.held.At(i), reach[i]-l.held(i)), 0) / step * step
	}
	return room
}
