package report

import (
	"strings"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// scannedAtMost bounds the time that one page takes from the rounds, however few things match.
const scannedAtMost = 100_000

// Filter has the fields of the scheduler's own.
type Filter struct {
	Search, Queue, User, Source string
	State                       schemas.NodeState
	From, Limit                 int
}

// nameMatches ignores letter case. An app's name is also found by those of its requests and containers, which begin with it.
func (f Filter) nameMatches(isApp bool) func(name string) bool {
	search := strings.ToLower(f.Search)
	return func(name string) bool {
		if search == "" {
			return true
		}
		name = strings.ToLower(name)
		rest, begins := strings.CutPrefix(search, name)
		return strings.Contains(name, search) || isApp && begins && rest[0] == '/'
	}
}

func (f Filter) covers(leaf *ledger.Queue, u *ledger.User) bool {
	below, within := strings.CutPrefix(leaf.Path, f.Queue)
	inQueue := f.Queue == "" || within && (below == "" || below[0] == '.')
	return inQueue && (f.User == "" || f.User == u.Name)
}

func (f Filter) apps() func(*ledger.App) bool {
	named := f.nameMatches(true)
	return func(a *ledger.App) bool {
		return f.covers(a.Queue, a.User) && (f.Source == "" || f.Source == readerOf(a)) && named(a.Name)
	}
}

func (f Filter) users() func(*ledger.PartitionUser) bool {
	named := f.nameMatches(false)
	return func(u *ledger.PartitionUser) bool {
		return f.covers(u.User.Queue, u.User.User) && named(u.User.User.Name)
	}
}

func (f Filter) nodes() func(*ledger.Node) bool {
	named := f.nameMatches(false)
	return func(n *ledger.Node) bool { return (f.State == "" || f.State == nodeState(n)) && named(n.Name) }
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
	return page(x.l.Apps(), f, f.apps(), func(a *ledger.App) *schemas.AppRollup { return x.appRollup(a, known) })
}

// ListUsers describes a page of the users, once for each leaf and partition in which they have an app.
func (x *Reporter) ListUsers(f Filter, by Sort) (schemas.Page[*schemas.UserRollup], error) {
	type user = ledger.PartitionUser
	known := columns[user]{
		"name":         func(u *user) key { return byText(u.User.User.Name) },
		"queue":        func(u *user) key { return byText(u.Queue.Queue.Path) },
		"partition":    func(u *user) key { return byText(u.Queue.Partition.Name) },
		"limit":        func(u *user) key { return byShare(u.Used.Vector, x.userLimit(u)) },
		"used":         func(u *user) key { return byShare(u.Used.Vector, u.Queue.Partition.Capacity) },
		"pending":      func(u *user) key { return byShare(u.Pending.Vector(), u.Queue.Partition.Capacity) },
		"recent_share": func(u *user) key { return byCount(int64(1e9 * x.recentShare(u.Tenant()))) },
		"weight":       func(u *user) key { return byCount(u.User.Weight) },
		"apps":         func(u *user) key { return byCount(u.Apps.All) },
	}
	return sortedPage(x.l.PartitionUsers(), f, by, known, f.users(), x.userRollup)
}
