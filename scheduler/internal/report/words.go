package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/gpus"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/limits"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// spellOut words the reason that waitReason gave, with the numbers that its check used.
func (x *Reporter) spellOut(r *ledger.Request, w *schemas.Wait, nodes *tally) (because, remedy string) {
	owner := x.l.Owner(r)
	switch w.Reason {
	case schemas.WaitSetAside:
		return "allot failed while it placed this app's work, and has set the app aside; the log has the fault", "a restart of allot, which tries it again"
	case schemas.WaitNoLease:
		return x.spellOutNoLease(owner.App)
	case schemas.WaitNoNodeFits:
		return x.spellOutNoNode(r, w, nodes)
	case schemas.WaitMaintenance:
		return x.spellOutMaintenance(r, w)
	case schemas.WaitQueuePaused:
		q := owner.App.Queue
		for q.Settings.State != schemas.QueuePaused {
			q = q.Parent
		}
		return q.Path + " is paused", "state: running in " + q.Path
	case schemas.WaitAppLimit:
		return spellOutAppLimit(owner.App), "one of those apps running out of work, or a higher max_running_apps"
	case schemas.WaitMasterLimit:
		return x.spellOutMasterLimit(r)
	case schemas.WaitQueueMax:
		return x.spellOutMax(r)
	case schemas.WaitUserLimit:
		if x.passesUserMax(r) {
			return x.spellOutUserMax(r)
		}
		if x.passesCap(r) {
			return x.spellOutCap(r)
		}
		if first := x.order.AheadAtUserMax(r); first != nil {
			return x.spellOutKeptUserMax(r, first)
		}
		return x.spellOutUserLimit(owner.User)
	case schemas.WaitFaultyNodes:
		return "the only room is on nodes with a record of faults" + listNodes(w.Nodes), x.remedyForFaults(r)
	case schemas.WaitLocality:
		wait := x.l.Config.LocalityWait
		return "there is room, but not where it prefers" + listNodes(w.Nodes),
			fmt.Sprintf("room there, or time: it may use its racks after %v of waiting, and any node after %v", wait, 2*wait)
	}
	return x.spellOutBusy(r, w)
}

func (x *Reporter) spellOutNoLease(a *ledger.App) (because, remedy string) {
	because = fmt.Sprintf("its app came through a router, and this cell has had no lease from it for %v", schemas.Duration(x.l.Now-a.Router.Lapsed))
	return because, "a lease, which allot route sends while it reads this cell's rollups and is not evacuating it"
}

func (x *Reporter) spellOutNoNode(r *ledger.Request, w *schemas.Wait, nodes *tally) (because, remedy string) {
	// The nodes go uncounted once an explanation has looked at too many.
	if len(w.Nodes) > 0 || x.l.NodeCount() == 0 {
		because, remedy = x.whatIsMissing(r, nodes.examples())
	}
	if because != "" {
		return because, remedy
	}
	because, remedy = "no ready node could take it even if it were empty", "a ready node that suits it"
	if r.Gang {
		because, remedy = fmt.Sprintf("the ready nodes could not hold all %d members even if they were empty", r.Count), "more nodes that suit it, or a smaller gang"
	}
	if x.l.Shape(r).Within != "" {
		because, remedy = x.spellOutNoDomain(r)
	}
	if len(w.Nodes) > 0 {
		remedy = x.withAwaitedDrain(r, remedy)
	}
	if names := x.faultyThatSuit(r); len(names) > 0 {
		remedy = fmt.Sprintf("allot resume of a faulty node that is repaired, such as %s, or its faults expiring; or else %s", slices.Min(names), remedy)
	}
	return because + listNodes(w.Nodes), remedy
}

func (x *Reporter) faultyThatSuit(r *ledger.Request) (names []string) {
	p := x.l.Owner(r).Queue.Partition
	f := x.index.Filter(r, p, fit.Waiting{})
	f.IgnoreFaults()
	f.Allowed = f.Widest
	for n := range p.Faulty {
		if f.Shape.Sized() && f.Shape.Size.Fits(n.Capacity) && f.Takes(n) {
			names = append(names, n.Name)
		}
	}
	return names
}

func (x *Reporter) remedyForFaults(r *ledger.Request) string {
	remedy := "room on another node, or allot resume of a node that is repaired"
	at := timer.Never
	for w := range x.index.Next(r) {
		f := x.index.Filter(r, x.l.Owner(r).Queue.Partition, w)
		f.Allowed = f.Widest
		if f.Avoids() {
			at = min(at, f.ChangesAt())
		}
	}
	if at != timer.Never {
		remedy += fmt.Sprintf(", or time: a node may be tried again in %v", schemas.Duration(at-x.l.Now))
	}
	return remedy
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
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

func spellOutAppLimit(a *ledger.App) string {
	full, whose := a.FullLimit(), a.User.Name
	for q := a.Queue; q != nil; q = q.Parent {
		if full == &q.RunningApps {
			whose = q.Path
		}
	}
	return fmt.Sprintf("%s runs %s of a max_running_apps of %d", whose, counted(full.Admitted, "app"), *full.Most)
}

// measured says how much of a limit is held, in the resource by which the partition's gauge measures the holding.
func (x *Reporter) measured(p *ledger.Partition, held, wanted resource.Vector, limit int64) string {
	gauge := x.shares.Gauge(p)
	at, _ := gauge.Largest(held.Plus(wanted))
	return fmt.Sprintf("%s of a limit of %s %s", x.amount(held, at), x.amount(x.shares.LimitAmounts(p, limit), at), x.l.Names[at])
}

func (x *Reporter) spellOutMasterLimit(r *ledger.Request) (because, remedy string) {
	l, prefix := x.l, ""
	if !r.IsMaster() {
		masters := l.Owner(r).App.Masters
		r = masters[slices.IndexFunc(masters, func(master *ledger.Request) bool { return master.Waiting > 0 || l.Delayed(master) > 0 })]
		prefix = "its app's master has not started: "
		if r.Waiting == 0 {
			return prefix + "it pauses before a retry", "the end of that pause"
		}
		if !x.admission.CouldStart(r) {
			return prefix + "no ready node could take it, or it is larger than a max", fmt.Sprintf("whatever lets the request %q start", l.RequestName(r))
		}
	}
	leaf, u, size := l.Owner(r).Queue, l.Owner(r).User, l.Shape(r).Total
	if !x.shares.MastersWithinUserMax(u, size) {
		because, remedy = spellOutMastersAtUserMax(u)
		return prefix + because, remedy
	}
	if c, crowded := x.admission.Crowded(leaf, size); crowded {
		return fmt.Sprintf("%sthe masters of all queues in %s hold %s %s, and the rest is kept for their work", prefix, c.Queue.Queue.Path, x.amount(c.Held, c.Resource), l.Names[c.Resource]),
			fmt.Sprintf("masters ending in %s, or a min or max_master_share: 1 in %s", c.Queue.Queue.Path, leaf.Queue.Path)
	}
	most := x.shares.MasterLimits(leaf)
	whose, held, limit := "masters", leaf.MasterUse, most.All
	if x.shares.Gauge(leaf.Partition).Measure(held.Plus(size)) <= most.All {
		whose, held, limit = u.User.User.Name+"'s masters", u.MasterUse, most.Of(u.User)
	}
	return fmt.Sprintf("%s%s hold %s in %s", prefix, whose, x.measured(leaf.Partition, held, size, limit), leaf.Queue.Path),
		"a master that ends, or a higher max_master_share in " + leaf.Queue.Path
}

func (x *Reporter) spellOutMax(r *ledger.Request) (because, remedy string) {
	q, size := x.shares.BlockingRequest(r), x.l.Shape(r).Total
	allTaken, allMost := fair.Taken(q, x.shares.PrecedenceOf(r)), x.shares.Bounds(q).Max
	at := size.Lacking(allMost.Minus(allTaken))
	name, needed, used, taken, most := x.l.Names[at], size.At(at), q.Used.At(at), allTaken.At(at), allMost.At(at)

	written := func(amount int64) string { return x.l.Names.Format(at, amount) }
	because = fmt.Sprintf("%s uses %s of a max of %s %s", q.Queue.Path, written(used), written(most), name)
	if taken > used {
		because += fmt.Sprintf(", %s more are promised", written(taken-used))
	}
	because += fmt.Sprintf(", and it needs %s", written(needed))
	if needed > most {
		return because, "a higher max, or more nodes if the max is a percentage"
	}
	return because, fmt.Sprintf("%s %s coming free in %s, or a higher max", written(taken+needed-most), name, q.Queue.Path)
}

func (x *Reporter) spellOutUserLimit(u *ledger.PartitionUser) (because, remedy string) {
	leaf, name := u.Queue, u.User.User.Name
	rules := x.shares.UserLimit(leaf, false)
	limit := rules.Limit(u.User.Weight)
	remedy = fmt.Sprintf("%s's containers ending, the users who are within their limit being served, or a higher user_limit_percent", name)
	if x.shares.Verdict(u) == limits.OverFactor {
		limit, remedy = rules.Ceiling(u.User.Weight), name+"'s containers ending, or a higher user_limit_factor"
	}
	return fmt.Sprintf("%s holds %s in %s", name, x.measured(leaf.Partition, u.Held(), resource.Vector{}, limit), leaf.Queue.Path), remedy
}

func (x *Reporter) spellOutCap(r *ledger.Request) (because, remedy string) {
	u, gang := x.l.Owner(r).User, x.l.Shape(r).Total
	most, name := x.shares.UserLimit(u.Queue, false).Ceiling(u.User.Weight), u.User.User.Name
	because = fmt.Sprintf("%s holds %s in %s, and all %d members would pass that", name, x.measured(u.Queue.Partition, u.Held(), gang, most), u.Queue.Queue.Path, r.Count)
	if x.shares.WithinCap(u, resource.Vector{}, x.l.Shape(r)) {
		return because, name + "'s containers ending, or a higher user_limit_factor"
	}
	return because, "a higher user_limit_factor, or a smaller gang"
}

func (x *Reporter) spellOutBusy(r *ledger.Request, w *schemas.Wait) (because, remedy string) {
	var amounts []string
	for _, name := range slices.Sorted(maps.Keys(w.Resources.InMilli())) {
		amounts = append(amounts, resource.Written(w.Resources, name, 1)+" "+name)
	}
	needs := strings.Join(amounts, " and ")
	because, remedy = "the room is taken", needs+" coming free on one node"
	if gpus.IsFraction(x.l, x.l.Shape(r).Size) {
		remedy += ", with the gpu on one device"
	}
	if r.Gang {
		because, remedy = fmt.Sprintf("there is not room for all %d members at once", r.Count), fmt.Sprintf("%d times %s coming free", r.Count, needs)
		remedy += inOneDomain(w.Within)
	}
	if w.Reason == schemas.WaitScattered {
		because = fmt.Sprintf("there is room for all %d members, but not%s", r.Count, inOneDomain(w.Within))
	}

	switch reservations := x.l.Reservations(r); {
	case len(reservations) > 0:
		remedy = "the end of what runs in its reserved room, as on " + reservations[0].Node.Name
		if start := x.forecast.HolderStart(reservations[0]); start > x.l.Now {
			remedy += fmt.Sprintf("; by estimates that is within %v", schemas.Duration(start-x.l.Now))
		}
	case len(w.Ahead) > 0:
		remedy += ", once those ahead have had their turn"
	}
	return because + listNodes(w.Nodes), remedy
}
