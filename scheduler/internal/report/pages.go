package report

import (
	"cmp"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// scannedAtMost bounds the time that one page takes from the rounds, however few things match.
const scannedAtMost = 100_000

// Filter has the fields of the scheduler's own.
type Filter struct {
	Search, Queue, User string
	State               schemas.NodeState
	From, Limit         int
}

func (f *Filter) matches(name string, leaf *ledger.Queue, u *ledger.User) bool {
	below, within := strings.CutPrefix(leaf.Path, f.Queue)
	inQueue := f.Queue == "" || within && (below == "" || below[0] == '.')
	return inQueue && strings.Contains(name, f.Search) && (f.User == "" || f.User == u.Name)
}

// page lists things in the order of their ids, which stays put while others come and go.
func page[I rows.ID, T, R any](all *rows.Registry[I, T], f Filter, matches func(*T) bool, describe func(*T) R) schemas.Page[R] {
	p := schemas.Page[R]{Items: []R{}}
	for id := f.From; id < all.Len(); id++ {
		if len(p.Items) >= f.Limit || id-f.From >= scannedAtMost {
			p.Next = id
			break
		}
		if item := all.Find(I(id)); item != nil && matches(item) {
			p.Items = append(p.Items, describe(item))
		}
	}
	return p
}

// Apps describes a page of the unfinished apps.
func (x *Reporter) Apps(f Filter) schemas.Page[*schemas.AppRollup] {
	known := contested{}
	matches := func(a *ledger.App) bool { return f.matches(a.Name, a.Queue, a.User) }
	return page(x.l.Apps(), f, matches, func(a *ledger.App) *schemas.AppRollup { return x.appRollup(a, known) })
}

// Users describes a page of the users, once for each leaf and partition in which they have an app.
func (x *Reporter) Users(f Filter) schemas.Page[*schemas.UserRollup] {
	matches := func(u *ledger.PartitionUser) bool { return f.matches(u.User.User.Name, u.User.Queue, u.User.User) }
	return page(x.l.PartitionUsers(), f, matches, x.userRollup)
}

// Nodes describes a page of the nodes.
func (x *Reporter) Nodes(f Filter) schemas.Page[*schemas.NodeRollup] {
	matches := func(n *ledger.Node) bool {
		return strings.Contains(n.Name, f.Search) && (f.State == "" || f.State == nodeState(n))
	}
	return page(x.l.Nodes(), f, matches, x.nodeRollup)
}

// App describes an unfinished app, or returns nil.
func (x *Reporter) App(name string) *schemas.AppDetail {
	a := x.l.FindApp(name)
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
