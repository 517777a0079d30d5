package faults

import (
	"iter"

	"example.com/allot/schemas"
)

// Streaks finds by user the streaks that the nodes' records hold. The zero Streaks is empty.
type Streaks struct{ byUser map[string]*UserStreaks }

// UserStreaks is one user's streaks.
type UserStreaks struct {
	byNode map[*Record]*Streak
	full   int
	// holdsEnd is no earlier than the HeldUntil of any.
	holdsEnd schemas.Time
}

// Of returns a user's streaks, or nil if none of them is full or could hold the user off a node now.
func (x *Streaks) Of(user string, now schemas.Time) *UserStreaks {
	if u := x.byUser[user]; u != nil && (u.full > 0 || now < u.holdsEnd) {
		return u
	}
	return nil
}

// On returns the streak on a node, or nil.
func (u *UserStreaks) On(node *Record) *Streak { return u.byNode[node] }

// NextRelease returns when time next ends a hold, or a time that never comes.
func (u *UserStreaks) NextRelease(now schemas.Time) schemas.Time {
	next := schemas.Time(schemas.Never)
	for _, s := range u.byNode {
		if until := s.HeldUntil(); until > now {
			next = min(next, until)
		}
	}
	return next
}

func (x *Streaks) add(node *Record, user string, s *Streak) {
	if x.byUser == nil {
		x.byUser = map[string]*UserStreaks{}
	}
	if x.byUser[user] == nil {
		x.byUser[user] = &UserStreaks{byNode: map[*Record]*Streak{}}
	}
	if node.byUser == nil {
		node.byUser = map[string]*Streak{}
	}
	u := x.byUser[user]
	node.byUser[user], u.byNode[node] = s, s
	s.inAge = node.byAge.PushBack(user)
	u.follow(s, false)
}

// follow comes after any change to a streak.
func (u *UserStreaks) follow(s *Streak, wasFull bool) {
	u.holdsEnd = max(u.holdsEnd, s.HeldUntil())
	if s.Full() && !wasFull {
		u.full++
	}
}

// Start notes that a user's container has started on a node.
func (x *Streaks) Start(node *Record, user string, now schemas.Time) {
	if len(x.byUser) == 0 || node.byUser[user] == nil {
		return
	}
	s := node.byUser[user]
	s.start(now)
	x.byUser[user].follow(s, s.Full())
}

// Fail adds a container that ran for some time to its user's streak, and reports whether that has made the streak full.
// It is given when each of the user's other containers on the node started.
func (x *Streaks) Fail(node *Record, user string, ran schemas.Duration, others iter.Seq[schemas.Time], now schemas.Time) (filled bool) {
	if node.byUser[user] == nil {
		x.add(node, user, new(Streak))
	}
	s := node.byUser[user]
	wasFull := s.Full()
	s.fail(ran, others, now)
	node.byAge.MoveToBack(s.inAge)
	x.byUser[user].follow(s, wasFull)
	return s.Full() && !wasFull
}

// Clear ends a user's streak on a node, if there is one, and reports whether it was full.
func (x *Streaks) Clear(node *Record, user string) (wasFull bool) {
	s := node.byUser[user]
	if s == nil {
		return false
	}
	u := x.byUser[user]
	delete(node.byUser, user)
	delete(u.byNode, node)
	node.byAge.Remove(s.inAge)
	if len(u.byNode) == 0 {
		delete(x.byUser, user)
	}
	if s.Full() {
		u.full--
	}
	return s.Full()
}

// Expire ends a node's streaks whose last failure was at cutoff or before, and reports whether any was full or held its user off.
func (x *Streaks) Expire(node *Record, cutoff schemas.Time) (released bool) {
	for user, s := node.stalestStreak(); s != nil && s.failedAt <= cutoff; user, s = node.stalestStreak() {
		released = released || s.HeldUntil() > 0
		x.Clear(node, user)
	}
	return released
}

// Agree reports whether these are the streaks of some records, rightly summed.
func (x *Streaks) Agree(nodes []*Record) bool {
	var again Streaks
	for _, node := range nodes {
		for user, s := range node.byUser {
			if u := x.byUser[user]; u == nil || u.byNode[node] != s {
				return false
			}
			again.add(new(Record), user, new(*s))
		}
	}
	for user, u := range x.byUser {
		want := again.byUser[user]
		if want == nil || len(u.byNode) != len(want.byNode) || u.full != want.full || u.holdsEnd < want.holdsEnd {
			return false
		}
	}
	return true
}
