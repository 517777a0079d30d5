package scheduler

import (
	"example.com/allot/scheduler/limits"
	"example.com/allot/schemas"
)

// contested remembers, for one view, the lanes in which a user within the limit waits.
type contested map[*lane]bool

// waitReason asks the checks that placement itself uses why a request waits.
func (s *Scheduler) waitReason(r *request, known contested) schemas.WaitReason {
	switch a := r.app; {
	case a.setAside:
		return schemas.WaitSetAside
	case !s.couldRun(r):
		return schemas.WaitNoNodeFits
	case a.queue.paused:
		return schemas.WaitQueuePaused
	case !a.admitted && a.firstGate((*gate).full) != nil:
		return schemas.WaitAppLimit
	case (a.awaitsMaster() || r.lacksPermit()) && (!r.shape.master || s.couldStart(r)):
		return schemas.WaitMasterLimit
	case r.ask.lane.blocking(r.shape.total, r.standing()) != nil:
		return schemas.WaitQueueMax
	case r.promise == nil && r.ask.account.heldByLimit(known):
		return schemas.WaitUserLimit
	}
	return s.siteReason(r)
}

func (a *account) heldByLimit(known contested) bool {
	l := a.lane
	if !l.queue.limitsUsers() {
		return false
	}
	limit := l.userLimit(false)
	if verdict := limit.Judge(a.held, a.member.weight); verdict != limits.OverPercent {
		return verdict == limits.OverFactor
	}
	if _, found := known[l]; !found {
		known[l] = false
		for m, other := range l.accounts {
			waits := !other.group.asks.Empty() && other.group.asks.Summary().eligible != 0
			known[l] = known[l] || waits && limit.Judge(other.held, m.weight) == limits.Within
		}
	}
	return known[l]
}

// siteReason tells whether there is room that the request's next container is kept from.
func (s *Scheduler) siteReason(r *request) schemas.WaitReason {
	p, size := r.partition(), r.shape.size
	for t := range r.turns {
		x := s.site(r, p, t)
		avoided := x.avoids()
		if x.failedOn, x.avoidsFaulty = nil, false; avoided && x.room(t).act != actNone {
			return schemas.WaitFaultyNodes
		}
		for n := range s.suspects {
			if n.state == schemas.NodeFaulty && n.partition == p && size.FitsBeside(n.Used, n.Capacity) && x.takes(n) {
				return schemas.WaitFaultyNodes
			}
		}
		if x.reach < x.widest {
			if x.reach = x.widest; x.room(t).act != actNone {
				return schemas.WaitLocality
			}
		}
	}
	return schemas.WaitBusy
}
