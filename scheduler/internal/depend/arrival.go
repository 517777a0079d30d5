package depend

import (
	"fmt"

	"example.com/allot/scheduler/internal/gate"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// Prepare is the last step before a request is accepted. It takes off its gate what is met already, and
// links the request to its other parents. It returns why it can never run, if that is so, or an error for a cycle.
// moved is nil unless parents may have ended in another cell.
func (x *Dependencies) Prepare(scope names.Scope, prepared *terms.Request, moved *schemas.Moved) (gate.Cause, error) {
	g := prepared.Gate
	if g == nil {
		return gate.Cause{}, nil
	}
	x.refresh()
	if g.NotBefore <= x.l.Now {
		g.NotBefore = 0
	}
	for i, p := range g.Parents {
		result, ended := resultOf(scope, p.Name, moved)
		switch {
		case !ended:
		case meets(result, p.On):
			g.Meet(i)
		default:
			return describe(p, result, ""), nil
		}
	}
	return gate.Cause{}, x.link(scope, prepared.Key, g)
}

// Steps counts the edges that the searches for cycles have followed.
func (x *Dependencies) Steps() int { return x.graph.Steps() }

// resultOf returns how a parent has ended. One that was cancelled before it came will never be accepted.
func resultOf(scope names.Scope, id string, moved *schemas.Moved) (_ recent.Result, ended bool) {
	if moved != nil && moved.Parents[id] != "" {
		return recent.ResultOf(moved.Parents[id]), true
	}
	key := scope.Key(id)
	if scope.Request(key, id) != nil {
		return 0, false
	}
	if parent, _, found := scope.Ended(key); found {
		return parent.Result, true
	}
	return recent.Cancelled, scope.CancelledEarly(id)
}

func (x *Dependencies) link(scope names.Scope, key recent.Key, g *gate.Gate) error {
	for i, p := range g.Parents {
		if p.Met {
			continue
		}
		child := x.node(key)
		linked := x.graph.Link(x.node(scope.Key(p.Name)), child, i)
		if !linked {
			x.ceaseWaiting(child)
			return fmt.Errorf("after: %q already waits for this request, directly or through others, so neither could ever start", p.Name)
		}
	}
	return nil
}

// Accepted follows the acceptance of a request. The cause is what Prepare gave.
func (x *Dependencies) Accepted(a *ledger.App, prepared *terms.Request, cause gate.Cause) {
	if a.Gates == nil {
		return
	}
	x.refresh()
	if g := prepared.Gate; g != nil && g.Unmet > 0 {
		r := x.l.FindRequest(prepared.Key, a.FullName(), prepared.Name)
		x.node(prepared.Key).Value.waiter = r
		if cause.Words != "" {
			x.abandon(r, cause, "")
		}
	}
	x.watchStall(a)
}

// CancelledEarly follows a cancel that is kept for a request that has yet to come.
func (x *Dependencies) CancelledEarly(key recent.Key) {
	x.refresh()
	if n := x.nodes[key]; n != nil {
		x.parentEnded(ending{node: n, result: recent.Cancelled})
	}
}

// Closed follows a finish, after which no parent can come.
func (x *Dependencies) Closed(a *ledger.App) {
	if a.Gates != nil {
		x.refresh()
		x.closed = append(x.closed, a)
	}
}
