package faults

import (
	"container/list"
	"math/bits"
	"slices"

	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// streakApps is how many apps a streak must span to be the node's doing.
const streakApps = 3

// Record is the cluster's evidence against one node.
type Record struct {
	// The times of apps' reports, oldest first.
	failingApps, unreachableApps []schemas.Time
	streak                       []failure
	// One user's word is not enough for any of those three, since they take the node from everyone.
	failingBy, unreachableBy, streakBy witness
	// byUser has the streaks that hold off only their own user.
	byUser map[string]*Streak
	// byAge has those users in the order of their latest failures.
	byAge list.List
	// The node's latest outcomes, one bit each. Their fixed number keeps a node that
	// fails fast from outvoting the others.
	succeeded, failed uint16
	pardons           int
}

type failure struct {
	at  schemas.Time
	app uint64
}

// RecentOutcomes sums the latest outcomes of all nodes, as successes less failures.
type RecentOutcomes struct{ successLead int }

func (r *Record) successLead() int { return bits.OnesCount16(r.succeeded) - bits.OnesCount16(r.failed) }

// Observe notes a container's end. On a node that is already faulty, a success of work
// that started earlier does not end the streak.
func (r *Record) Observe(all *RecentOutcomes, status schemas.Status, app uint64, user string, faulty bool, now schemas.Time) {
	if status != schemas.StatusSucceeded && !Blames(status) {
		return
	}
	all.successLead -= r.successLead()
	r.succeeded, r.failed = r.succeeded<<1, r.failed<<1
	if Blames(status) {
		r.failed |= 1
		r.streak = append(r.streak, failure{now, app})
		r.streakBy.add(user, len(r.streak))
	} else {
		r.succeeded |= 1
		if !faulty {
			r.streak = r.streak[:0]
		}
	}
	all.successLead += r.successLead()
}

// Streak counts the node's latest containers that have failed in a row.
func (r *Record) Streak() int { return len(r.streak) }

// HasStreak reports whether the node's latest container has failed, or the latest of some user's.
func (r *Record) HasStreak() bool { return len(r.streak)+len(r.byUser) > 0 }

// Pardon clears the record, and with it every app's evidence against the node.
func (r *Record) Pardon(all *RecentOutcomes, streaks *Streaks) {
	streaks.Expire(r, schemas.Time(schemas.Never))
	all.successLead -= r.successLead()
	*r = Record{pardons: r.pardons + 1}
}

// Expire drops the evidence from cutoff and before, but for the users' streaks.
func (r *Record) Expire(cutoff schemas.Time) {
	r.failingApps = dropOld(r.failingApps, func(at schemas.Time) bool { return at <= cutoff })
	r.unreachableApps = dropOld(r.unreachableApps, func(at schemas.Time) bool { return at <= cutoff })
	r.streak = dropOld(r.streak, func(f failure) bool { return f.at <= cutoff })
}

func dropOld[T any](list []T, old func(T) bool) []T {
	for len(list) > 0 && old(list[0]) {
		list = list[1:]
	}
	return list
}

// Oldest returns the time of the oldest evidence, if there is any.
func (r *Record) Oldest() (oldest schemas.Time, found bool) {
	times := slices.Concat(r.failingApps[:min(len(r.failingApps), 1)], r.unreachableApps[:min(len(r.unreachableApps), 1)])
	if len(r.streak) > 0 {
		times = append(times, r.streak[0].at)
	}
	if _, s := r.stalestStreak(); s != nil {
		times = append(times, s.failedAt)
	}
	if len(times) == 0 {
		return 0, false
	}
	return slices.Min(times), true
}

// stalestStreak returns the user's streak whose latest failure is the oldest, or nil.
func (r *Record) stalestStreak() (user string, s *Streak) {
	if r.byAge.Len() == 0 {
		return "", nil
	}
	user = r.byAge.Front().Value.(string)
	return user, r.byUser[user]
}

// Suspect reports whether there is enough evidence for Charge to be worth asking.
func (r *Record) Suspect(rules *schemas.Faults) bool {
	failing, unreachable, streak := r.corroborated()
	return failing > rules.NodeFailingApps || unreachable > rules.NodeUnreachableApps || streak >= rules.NodeStreak
}

// corroborated counts each kind of evidence, if more than one user has given it.
func (r *Record) corroborated() (failing, unreachable, streak int) {
	return r.failingBy.corroborated(len(r.failingApps)), r.unreachableBy.corroborated(len(r.unreachableApps)), r.streakBy.corroborated(len(r.streak))
}

// Charge is a reason to call a node faulty.
type Charge struct {
	Reason string
	// Weight is the evidence as a multiple of what is enough.
	Weight resource.Ratio
}

// Charge returns the weightiest reason to call the node faulty, if there is one.
// A streak that has made it faulty stands whatever the other nodes do afterwards.
func (r *Record) Charge(all *RecentOutcomes, rules *schemas.Faults, faulty bool) (worst Charge, charged bool) {
	weigh := func(reason string, evidence, enough int) {
		weight := resource.Ratio{Part: int64(evidence), Of: int64(max(enough, 1))}
		if evidence >= enough && (!charged || weight.Compare(worst.Weight) > 0) {
			worst, charged = Charge{reason, weight}, true
		}
	}
	failing, unreachable, streak := r.corroborated()
	weigh("failing_apps", failing, rules.NodeFailingApps+1)
	weigh("unreachable_apps", unreachable, rules.NodeUnreachableApps+1)
	if (faulty || all.successLead > r.successLead()) && r.streakSpansApps() {
		weigh("streak", streak, rules.NodeStreak)
	}
	return worst, charged
}

func (r *Record) streakSpansApps() bool {
	apps := make([]uint64, 0, streakApps)
	for _, f := range r.streak {
		if !slices.Contains(apps, f.app) {
			apps = append(apps, f.app)
		}
		if len(apps) == streakApps {
			return true
		}
	}
	return false
}
