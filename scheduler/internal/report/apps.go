package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/schemas"
)

// reasonsAtMost bounds the requests whose reasons are worked out for one sorted list, since rounds wait meanwhile.
const reasonsAtMost = 50_000

// ListApps describes a page of the unfinished apps.
func (x *Reporter) ListApps(f Filter, by Sort) (schemas.Page[*schemas.ListedApp], error) {
	matches, contests := f.apps(), contested{}
	if by.Column == "reason" && x.requestsOfWaiting(matches) > reasonsAtMost {
		return schemas.Page[*schemas.ListedApp]{}, fmt.Errorf("apps with over %d requests in all cannot be sorted by reason; choose a queue or a user", reasonsAtMost)
	}
	var capacity resource.Vector
	for _, p := range x.l.Partitions {
		capacity.Add(p.Capacity, 1)
	}
	known := columns[ledger.App]{
		"name":     func(a *ledger.App) key { return byText(a.Name) },
		"source":   func(a *ledger.App) key { return byText(readerOf(a)) },
		"queue":    func(a *ledger.App) key { return byText(a.Queue.Path) },
		"user":     func(a *ledger.App) key { return byText(a.User.Name) },
		"activity": func(a *ledger.App) key { return byText(activityOf(a)) },
		"used":     func(a *ledger.App) key { return byShare(usedBy(a), capacity) },
		"age":      func(a *ledger.App) key { return byCount(x.l.Now - a.Since) },
		"running":  func(a *ledger.App) key { return byCount(a.Running) },
		"waiting":  func(a *ledger.App) key { return byCount(a.Waiting) },
		"reason":   func(a *ledger.App) key { return byText(x.firstReason(a, contests)) },
	}
	describe := func(a *ledger.App) *schemas.ListedApp {
		return &schemas.ListedApp{AppRollup: *x.appRollup(a, contests), AppActivity: appActivity(a)}
	}
	return sortedPage(x.l.Apps(), f, by, known, matches, describe)
}

func (x *Reporter) requestsOfWaiting(matches func(*ledger.App) bool) (count int) {
	for a := range x.l.Apps().All {
		if anyUnstarted(a) && matches(a) {
			count += a.Open
		}
	}
	return count
}

// anyUnstarted reports whether an app has containers that wait, pause before a retry, or are kept back.
func anyUnstarted(a *ledger.App) bool { return a.Waiting+a.Delayed+keptOf(a) > 0 }

// firstReason is the first, by name, of the reasons that an app waits for.
func (x *Reporter) firstReason(a *ledger.App, known contested) string {
	if !anyUnstarted(a) {
		return ""
	}
	return string(slices.Min(slices.Collect(maps.Keys(x.waitingByReason(a, known)))))
}

func usedBy(a *ledger.App) (used resource.Vector) {
	for _, in := range a.Partitions {
		used.Add(in.Used.Vector, 1)
	}
	return used
}

func activityOf(a *ledger.App) string {
	switch {
	case a.Running > 0:
		return "running"
	case a.Open > 0:
		return "waiting"
	case a.Failed:
		return "failed"
	}
	return "idle"
}

func appActivity(a *ledger.App) schemas.AppActivity {
	activity := schemas.AppActivity{Activity: activityOf(a)}
	for _, in := range a.Partitions {
		activity.Partitions = append(activity.Partitions, in.Queue.Partition.Name)
	}
	return activity
}

// OpenApp is App, with what the app is doing.
func (x *Reporter) OpenApp(name schemas.AppName) *schemas.OpenApp {
	a := names.Find(x.l, name).App
	if a == nil {
		return nil
	}
	return &schemas.OpenApp{AppDetail: *x.App(name), AppActivity: appActivity(a)}
}

// App describes an unfinished app, or returns nil.
func (x *Reporter) App(name schemas.AppName) *schemas.AppDetail {
	a := names.Find(x.l, name).App
	if a == nil {
		return nil
	}
	return &schemas.AppDetail{AppRollup: *x.appRollup(a, contested{}), History: allocations(&a.Latest), Nodes: x.appOnNodes(a)}
}

// appOnNodes adds up, by node, an app's tallies and what it runs.
func (x *Reporter) appOnNodes(a *ledger.App) []schemas.AppOnNode {
	l, byNode := x.l, map[*ledger.Node]*schemas.AppOnNode{}
	on := func(n *ledger.Node) *schemas.AppOnNode {
		if byNode[n] == nil {
			byNode[n] = &schemas.AppOnNode{Node: n.Name, Avoided: l.Now < l.Avoidance(a, n).Lapses}
		}
		return byNode[n]
	}
	for n, tally := range a.Tallies.Troubles {
		on(n).NodeTotals, on(n).Lost = tally.NodeTotals, tally.Lost
	}
	for n, count := range l.Successes(a) {
		on(n).Launched += count
		on(n).Succeeded += count
	}
	for r := range l.Requests(a) {
		for c := range l.Containers(r) {
			if c.Running {
				on(l.Node(c.Node)).Launched++
			}
		}
	}

	list := []schemas.AppOnNode{}
	for n, totals := range byNode {
		if !n.Forgotten {
			list = append(list, *totals)
		}
	}
	slices.SortFunc(list, func(a, b schemas.AppOnNode) int { return cmp.Compare(a.Node, b.Node) })
	return list
}
