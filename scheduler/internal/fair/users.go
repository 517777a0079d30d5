package fair

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// userLimit has the sums from which the limit on a leaf's users follows. They are kept in whole amounts, so they never drift.
type userLimit struct {
	rules limits.Leaf
	usage limits.Usage
}

// countedUser is what a user has added to the usage of a userLimit.
type countedUser struct {
	in     *userLimit
	held   resource.Vector
	active bool
}

// CatchUp follows the ledger's changes.
func (s *Shares) CatchUp() {
	for _, change := range s.l.Since(&s.cursor) {
		if change.Kind != ledger.UserChanged {
			continue
		}
		u := s.l.PartitionUser(ledger.PartitionUserID(change.ID))
		// Sums that are out of date will be made anew if they are needed.
		if row := s.queues.At(u.Queue.ID); row.of == u.Queue && row.version == u.Queue.Partition.Version && row.users != nil {
			s.count(row.users, u)
		}
	}
}

// count brings a user's part in the sums up to date. A user who has gone holds nothing, and so leaves nothing behind.
func (s *Shares) count(limit *userLimit, u *ledger.PartitionUser) {
	counted := s.users.At(u.ID)
	if counted.in == limit {
		limit.usage.Add(limit.rules.Gauge, counted.held, counted.active, -1)
	}
	*counted = countedUser{in: limit, held: u.Held(), active: u.User.Active()}
	limit.usage.Add(limit.rules.Gauge, counted.held, counted.active, 1)
}

// UserLimit returns the limit on the users of a leaf that has one. Borrowers of its partition have no hard limit.
func (s *Shares) UserLimit(q *ledger.PartitionQueue, borrowing bool) limits.Users {
	s.CatchUp()
	row := s.queue(q)
	if row.users == nil {
		row.users = &userLimit{rules: s.limitRules(q)}
		for _, u := range q.Users {
			s.count(row.users, u)
		}
	}
	return row.users.rules.Users(&row.users.usage, q.Queue.ActiveWeight, borrowing)
}

// limitRules returns what the formulas need to know of a leaf.
func (s *Shares) limitRules(q *ledger.PartitionQueue) limits.Leaf {
	gauge, b, settings := s.Gauge(q.Partition), s.Bounds(q), q.Queue.Settings
	rules := limits.Leaf{Gauge: gauge, Percent: 100 * schemas.One, Min: gauge.Measure(b.Min), Max: s.measureWithin(q, b.Ceiling)}
	if settings.UserLimitPercent != nil {
		rules.Percent = *settings.UserLimitPercent
	}
	if settings.UserLimitFactor != nil {
		rules.Factor = *settings.UserLimitFactor
	}
	return rules
}

// measureWithin measures room that a queue's max bounds. A max that names some resources is measured by those alone.
func (s *Shares) measureWithin(q *ledger.PartitionQueue, room resource.Vector) int64 {
	var bounded, all resource.Vector
	for i := range s.l.Names {
		all.Set(i, min(room.At(i), q.Partition.Capacity.At(i)))
		if s.Bounds(q).Ceiling.At(i) != resource.Unbounded {
			bounded.Set(i, all.At(i))
		}
	}
	gauge := s.Gauge(q.Partition)
	if measure := gauge.Measure(bounded); measure > 0 {
		return measure
	}
	return gauge.Measure(all)
}

// Verdict says how a user stands against the limit.
func (s *Shares) Verdict(u *ledger.PartitionUser) limits.Verdict {
	if !u.Queue.Queue.LimitsUsers {
		return limits.Within
	}
	return s.UserLimit(u.Queue, false).Judge(u.Held(), u.User.Weight)
}

// PastCap reports whether a user who holds so much is past the user_limit_factor. That does not depend on the other users.
func (s *Shares) PastCap(u *ledger.PartitionUser, held resource.Vector) bool {
	if u.Queue.Queue.Settings.UserLimitFactor == nil {
		return false
	}
	row := s.queue(u.Queue)
	if row.caps == nil {
		rules := s.limitRules(u.Queue)
		row.caps = new(rules.Users(new(limits.Usage), 0, false))
	}
	return row.caps.Judge(held, u.User.Weight) == limits.OverFactor
}

// WithinCap is false for a shape that would take a user who holds so much past the user_max, and for a gang that
// would take them past the user_limit_factor. A single container may pass the factor, as in YARN.
func (s *Shares) WithinCap(u *ledger.PartitionUser, held resource.Vector, sh *ledger.Shape) bool {
	return s.WithinUserMax(u.Queue, held, sh.Total) && (sh.Members <= 1 || !s.PastCap(u, held.Plus(sh.Total)))
}

// UserHeadroom returns how much more a user could be given under a limit, in whole steps of minimum_allocation.
func (s *Shares) UserHeadroom(u *ledger.PartitionUser, limit resource.Vector) (room resource.Vector) {
	steps := s.steps()
	own, inQueue := limit.Minus(u.Held()), s.Reach(u.Queue).Minus(Taken(u.Queue, AfterReservations))
	for i := range s.l.Names {
		step := steps.At(i)
		room.Set(i, max(min(own.At(i), inQueue.At(i)), 0)/step*step)
	}
	return room
}

// MasterLimits is max_master_share in one leaf, as its partition's gauge measures.
type MasterLimits struct {
	// All is the limit on all its masters together.
	All   int64
	rules limits.Leaf
	queue *ledger.Queue
}

// MasterLimits returns the limits of a leaf that has them.
func (s *Shares) MasterLimits(q *ledger.PartitionQueue) MasterLimits {
	rules := s.limitRules(q)
	var reach int64
	if rules.Min > 0 && q.Partition.Name == "" {
		reach = s.measureWithin(q, s.Reach(q))
	}
	return MasterLimits{All: rules.QueueMasters(q.Queue.MasterShare, reach), rules: rules, queue: q.Queue}
}

// EntitlesMasters reports whether a queue's min gives a place to more masters, beside those that it has:
// to the first whatever its size, and to others within a share of that min.
func (s *Shares) EntitlesMasters(q *ledger.PartitionQueue, share schemas.Decimal, held, size resource.Vector) bool {
	b, gauge := s.Bounds(q), s.Gauge(q.Partition)
	if !b.Guaranteed {
		return false
	}
	rules := limits.Leaf{Gauge: gauge, Min: gauge.Measure(b.Min)}
	return held.IsZero() || gauge.Measure(held.Plus(size)) <= rules.QueueMasters(share, 0)
}

// Of returns the limit on one user's masters.
func (m *MasterLimits) Of(u *ledger.QueueUser) int64 {
	return m.rules.UserMasters(m.queue.MasterShare, u.Weight, m.queue.AskingUsers, m.All)
}
