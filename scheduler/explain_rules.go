package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/limits"
	"example.com/allot/scheduler/resource"
	"example.com/allot/schemas"
)

// spellOut words the reason that waitReason gave, with the numbers that its check used.
func (s *Scheduler) spellOut(r *request, w *schemas.Wait) (because, remedy string) {
	switch w.Reason {
	case schemas.WaitSetAside:
		return "allot failed while it placed this app's work, and has set the app aside; the log has the fault", "a restart of allot, which tries it again"
	case schemas.WaitNoNodeFits:
		if r.gang != nil {
			return fmt.Sprintf("the ready nodes could not hold all %d members even if they were empty%s", r.count, listNodes(w.Nodes)),
				"more nodes that suit it, or a smaller gang"
		}
		return "no ready node could take it even if it were empty" + listNodes(w.Nodes), "a ready node that suits it, or a request that asks for less"
	case schemas.WaitQueuePaused:
		q := r.app.queue
		for q.settings.State != schemas.QueuePaused {
			q = q.parent
		}
		return q.path + " is paused", "state: running in " + q.path
	case schemas.WaitAppLimit:
		return r.app.spellOutGate(), "one of those apps running out of work, or a higher max_running_apps"
	case schemas.WaitMasterLimit:
		return s.spellOutMasters(r)
	case schemas.WaitQueueMax:
		return s.spellOutMax(r)
	case schemas.WaitUserLimit:
		return s.spellOutUserLimit(r.ask.account)
	case schemas.WaitFaultyNodes:
		return "the only room is on nodes with a record of faults" + listNodes(w.Nodes), "room on another node, or allot resume of a node that is repaired"
	case schemas.WaitLocality:
		wait := s.config.LocalityWait
		return "there is room, but not where it prefers" + listNodes(w.Nodes),
			fmt.Sprintf("room there, or time: it may use its racks after %v of waiting, and any node after %v", wait, 2*wait)
	}
	return s.spellOutBusy(r, w)
}

func listNodes(counts []schemas.NodeCount) string {
	total, parts := 0, []string{}
	for _, c := range counts {
		total += c.Count
		parts = append(parts, fmt.Sprint(c.Count, " ", c.Cause))
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf(": of %s, %s", counted(total, "node"), strings.Join(parts, ", "))
}

func counted(count int, noun string) string {
	return fmt.Sprint(count, " ", noun, strings.Repeat("s", oneIf(count != 1)))
}

func (a *app) spellOutGate() string {
	g, owner := a.firstGate((*gate).full), a.user.name
	for q := a.queue; q != nil; q = q.parent {
		if g == &q.gate {
			owner = q.path
		}
	}
	return fmt.Sprintf("%s runs %s of a max_running_apps of %d", owner, counted(g.admitted, "app"), *g.limit)
}

// measured says how much of a limit is held, in the resource by which a gauge measures the holding.
func (s *Scheduler) measured(p *partition, held, wanted resource.Vector, limit int64) string {
	at, _ := p.gauge.Largest(held.Plus(wanted))
	return fmt.Sprintf("%d of a limit of %d %s", held.At(at), p.gauge.Amounts(limit).At(at), s.names[at])
}

func (s *Scheduler) spellOutMasters(r *request) (because, remedy string) {
	prefix := ""
	if !r.shape.master {
		r, prefix = r.app.masters[slices.IndexFunc(r.app.masters, func(m *request) bool { return m.waiting > 0 })], "its app's master has not started: "
		if !s.couldStart(r) {
			return prefix + "no ready node could take it, or it is larger than a max", fmt.Sprintf("whatever lets the request %q start", r.id)
		}
	}
	l, a, size := r.ask.lane, r.ask.account, r.shape.total
	queueLimit, userLimit := l.masterLimits()
	whose, held, limit := "masters", l.masterUsed, queueLimit
	if l.partition.gauge.Measure(held.Plus(size)) <= queueLimit {
		whose, held, limit = a.member.user.name+"'s masters", a.masterUsed, userLimit(a.member)
	}
	return fmt.Sprintf("%s%s hold %s in %s", prefix, whose, s.measured(l.partition, held, size, limit), l.queue.path),
		"a master that ends, or a higher max_master_share in " + l.queue.path
}

func (s *Scheduler) spellOutMax(r *request) (because, remedy string) {
	l, size := r.ask.lane.blocking(r.shape.total, r.standing()), r.shape.total
	at, most := l.lacksHeadroom(size, r.standing()), l.bounds().max
	because = fmt.Sprintf("%s uses %d of a max of %d %s", l.queue.path, l.used.At(at), most[at], s.names[at])
	if promised := l.taken(at, r.standing()) - l.used.At(at); promised > 0 {
		because += fmt.Sprintf(", %d more are promised", promised)
	}
	because += fmt.Sprintf(", and it needs %d", size[at])
	if size[at] > most[at] {
		return because, "a higher max, or more nodes if the max is a percentage"
	}
	return because, fmt.Sprintf("%d %s coming free in %s, or a higher max", l.taken(at, r.standing())+size[at]-most[at], s.names[at], l.queue.path)
}

func (s *Scheduler) spellOutUserLimit(a *account) (because, remedy string) {
	l, name := a.lane, a.member.user.name
	rules := l.userLimit(false)
	limit := rules.Limit(a.member.weight)
	remedy = fmt.Sprintf("%s's containers ending, the users who are within their limit being served, or a higher user_limit_percent", name)
	if a.verdict() == limits.OverFactor {
		limit, remedy = rules.Ceiling(a.member.weight), name+"'s containers ending, or a higher user_limit_factor"
	}
	return fmt.Sprintf("%s holds %s in %s", name, s.measured(l.partition, a.held, nil, limit), l.queue.path), remedy
}

func (s *Scheduler) spellOutBusy(r *request, w *schemas.Wait) (because, remedy string) {
	var needs []string
	for _, name := range slices.Sorted(maps.Keys(r.shape.resources)) {
		needs = append(needs, fmt.Sprint(r.shape.resources[name], " ", name))
	}
	because, remedy = "the room is taken", strings.Join(needs, " and ")+" coming free on one node"
	if r.gang != nil {
		because, remedy = fmt.Sprintf("there is not room for all %d members at once", r.count), fmt.Sprintf("%d times %s coming free", r.count, strings.Join(needs, " and "))
	}
	if reservations := r.reservations(); len(reservations) > 0 {
		remedy = "the end of what runs in its reserved room, as on " + reservations[0].node.name
		s.forecast++ // a standby's is not kept up
		if start := s.holderStart(reservations[0]); start > s.now {
			remedy += fmt.Sprintf("; by estimates that is within %v", schemas.Duration(start-s.now))
		}
	} else if len(w.Ahead) > 0 {
		remedy += ", once those ahead have had their turn"
	}
	return because + listNodes(w.Nodes), remedy
}
