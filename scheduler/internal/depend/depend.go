// Package depend decides when a request that waits for parents or for its not_before is let through, and when
// it can never run. It also finds the requests that would close a cycle. What it decides shows in the request's gate.
package depend

import (
	"example.com/allot/scheduler/internal/dag"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// Dependencies has the graph of who waits for whom, and the timers of what is deferred.
type Dependencies struct {
	l      *ledger.Ledger
	cursor ledger.Cursor
	// stale is set when all else must be built again from the ledger. A follower never needs it.
	stale bool

	// An edge holds the parent's position in the child's gate.
	graph dag.Graph[named, int]
	// nodes has the requests that wait for a parent, and the names that they wait for.
	nodes map[recent.Key]*node
	// ended has the parents whose children have yet to hear of their end, in the order in which they ended.
	ended []ending
	// closed has the apps that a finish has closed in this round.
	closed []*ledger.App

	// times has each request's not_before.
	times timer.Heap[ledger.RequestID]
	// stalled has since when an app has had nothing but requests that wait for a parent.
	stalled timer.Heap[ledger.AppID]
}

type (
	node = dag.Node[named, int]
	edge = dag.Edge[named, int]
)

// named is the name of a request in an app. No request need have it yet.
type named struct {
	key recent.Key
	// waiter is its request, while that waits for a parent.
	waiter *ledger.Request
}

// New returns the dependencies of a ledger's requests.
func New(l *ledger.Ledger) *Dependencies { return &Dependencies{l: l} }

// CatchUp follows the ledger's changes.
func (x *Dependencies) CatchUp() {
	for _, change := range x.l.Since(&x.cursor) {
		switch {
		case change.Kind == ledger.Recovered:
			x.stale = true
		case change.Kind == ledger.RequestEnded && !x.stale:
			x.requestEnded(x.l.Request(ledger.RequestID(change.ID)), "")
		case change.Traits&ledger.HasGate != 0 && change.Kind == ledger.RequestChanged && !x.stale:
			x.watchTime(x.l.Request(ledger.RequestID(change.ID)))
		}
	}
}

// Reset is for when other apps have been set aside, whose timers do not run.
func (x *Dependencies) Reset() { x.stale = true }

// refresh brings the graph and the timers up to date.
func (x *Dependencies) refresh() {
	x.CatchUp()
	if !x.stale {
		return
	}
	*x = Dependencies{l: x.l, cursor: x.cursor}
	for a := range x.l.Apps().All {
		if a.Gates != nil {
			x.rebuild(a)
		}
	}
}

func (x *Dependencies) rebuild(a *ledger.App) {
	for r := range x.l.Requests(a) {
		g := x.l.Gate(r)
		if g == nil {
			continue
		}
		x.watchTime(r)
		if g.Unmet == 0 {
			continue
		}
		child := x.node(a.Key(x.l.RequestName(r)))
		child.Value.waiter = r
		for i, p := range g.Parents {
			if !p.Met {
				x.graph.Relink(x.node(a.Key(p.Name)), child, i)
			}
		}
	}
	x.watchStall(a)
}

// node returns that of a key, and adds it if need be.
func (x *Dependencies) node(key recent.Key) *node {
	n := x.nodes[key]
	if n == nil {
		if x.nodes == nil {
			x.nodes = map[recent.Key]*node{}
		}
		n = &node{Value: named{key: key}}
		x.nodes[key] = n
	}
	return n
}

// ceaseWaiting cuts a request off from its parents.
func (x *Dependencies) ceaseWaiting(n *node) {
	n.Value.waiter = nil
	x.graph.CutParents(n, x.dropIfAlone)
	x.dropIfAlone(n)
}

func (x *Dependencies) dropIfAlone(n *node) {
	if n.Value.waiter == nil && !n.HasChildren() {
		x.drop(n)
	}
}

// drop leaves alone a later node with the same name.
func (x *Dependencies) drop(n *node) {
	if x.nodes[n.Value.key] == n {
		delete(x.nodes, n.Value.key)
	}
	if len(x.nodes) == 0 {
		// A map never gives its room back.
		x.nodes = nil
	}
}

func (x *Dependencies) watchTime(r *ledger.Request) {
	g := x.l.Gate(r)
	if g.NotBefore > 0 && g.Kept > 0 && x.l.Owner(r).App.Blocks&ledger.SetAside == 0 {
		x.times.Set(r.ID, g.NotBefore, r.Serial)
	} else {
		x.times.Clear(r.ID)
	}
}

// watchStall follows a change to an app's open requests. If all of them wait for a parent, then some parent has never come.
func (x *Dependencies) watchStall(a *ledger.App) {
	if isStalled(a) {
		x.stalled.Set(a.ID, x.l.Outages.Postpone(a.IdleSince), a.Serial)
	} else {
		x.stalled.Clear(a.ID)
	}
}

func isStalled(a *ledger.App) bool {
	return a.Open > 0 && a.Gates.Dependents == a.Open && a.Blocks&ledger.SetAside == 0
}

// AwaitsParents reports whether any app's patience for a parent is running out.
func (x *Dependencies) AwaitsParents() bool {
	x.refresh()
	return x.stalled.Len() > 0
}

// NextDue returns when the next timer fires, or timer.Never.
func (x *Dependencies) NextDue() schemas.Time {
	x.refresh()
	return min(x.times.Next(0), x.stalled.Next(x.l.Config.AppIdleTimeout))
}
