package depend

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/allot/scheduler/internal/gate"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/recent"
	"example.com/allot/schemas"
)

// ending is the end of a parent.
type ending struct {
	node   *node
	result recent.Result
	// origin is what began it all, if the parent itself could never run.
	origin string
}

// Review lets through or cancels the children of all that has ended in this round, and acts on the timers.
func (x *Dependencies) Review() {
	l := x.l
	x.refresh()
	x.tellChildren()
	for _, a := range x.closed {
		x.abandonOrphans(a, "the app was finished")
	}
	x.closed = nil
	for id := range x.stalled.Due(l.Config.AppIdleTimeout, l.Now) {
		a := l.App(id)
		// An outage may have put the time off, since the parent may be among the events that are still unread.
		if l.Outages.Postpone(a.IdleSince).Add(l.Config.AppIdleTimeout) <= l.Now {
			x.abandonOrphans(a, fmt.Sprintf("the app was idle for its app_idle_timeout of %v", l.Config.AppIdleTimeout))
		}
		x.watchStall(a)
	}
	x.CatchUp()
	for id := range x.times.Due(0, l.Now) {
		l.FulfilTime(l.Request(id))
	}
}

// requestEnded follows the end of a request in an app where some wait for a parent.
func (x *Dependencies) requestEnded(r *ledger.Request, origin string) {
	a := x.l.Owner(r).App
	x.watchStall(a)
	if n := x.nodes[a.Key(x.l.RequestName(r))]; n != nil {
		x.parentEnded(ending{n, x.l.Result(r), origin})
	}
}

func (x *Dependencies) parentEnded(e ending) {
	x.ceaseWaiting(e.node)
	x.drop(e.node)
	if e.node.HasChildren() {
		x.ended = append(x.ended, e)
	}
}

// tellChildren goes down the graph, a generation at a time.
func (x *Dependencies) tellChildren() {
	for len(x.ended) > 0 {
		e := x.ended[0]
		x.ended = x.ended[1:]
		edges := slices.SortedFunc(e.node.Children, func(a, b *edge) int {
			return cmp.Or(cmp.Compare(a.Child.Value.waiter.Serial, b.Child.Value.waiter.Serial), a.Value-b.Value)
		})
		for _, to := range edges {
			// A child may list one parent twice, and the first edge may have been its end.
			if to.Parent != nil {
				x.tell(to, e)
			}
		}
	}
	x.ended = nil
}

func (x *Dependencies) tell(to *edge, e ending) {
	r := to.Child.Value.waiter
	g := x.l.Gate(r)
	if p := g.Parents[to.Value]; !meets(e.result, p.On) {
		x.abandon(r, describe(p, e.result, e.origin), cmp.Or(e.origin, fmt.Sprintf("%q %s", p.Name, wordFor(e.result))))
		return
	}
	x.graph.Cut(to)
	x.l.Fulfil(r, to.Value)
	if g.Unmet == 0 {
		x.ceaseWaiting(to.Child)
		x.watchStall(x.l.Owner(r).App)
	}
}

// abandon ends a request that can never run. Its children are told the origin.
func (x *Dependencies) abandon(r *ledger.Request, cause gate.Cause, origin string) {
	x.l.Abandon(r, cause)
	x.l.Retire(r)
	x.requestEnded(r, origin)
}

// abandonOrphans ends the requests of an app that wait for a parent which has not come.
func (x *Dependencies) abandonOrphans(a *ledger.App, because string) {
	type orphan struct {
		request *ledger.Request
		parent  string
	}
	// They are all found first, or the children of one would take it for a parent that never came.
	var orphans []orphan
	for r := range x.l.Requests(a) {
		if name := x.l.AbsentParent(r); name != "" {
			orphans = append(orphans, orphan{r, name})
		}
	}
	for _, o := range orphans {
		cause := gate.Cause{Words: fmt.Sprintf("its parent %q never came, and %s", o.parent, because)}
		x.abandon(o.request, cause, fmt.Sprintf("%q never came", o.parent))
	}
	x.tellChildren()
}

func meets(result recent.Result, on schemas.Condition) bool {
	switch on {
	case schemas.OnSucceeded:
		return result == recent.Succeeded
	case schemas.OnFailed:
		return result == recent.Failed || result == recent.Cancelled
	}
	return true
}

// describe words the cause for which a parent's end leaves a child unable to run.
func describe(p gate.Parent, result recent.Result, origin string) gate.Cause {
	words := fmt.Sprintf("its parent %q %s", p.Name, wordFor(result))
	switch {
	case result == recent.Succeeded:
		words += ", and it was to run only on a failure"
	case origin != "":
		words += ", because " + origin
	}
	return gate.Cause{Words: words, Skipped: result == recent.Succeeded || result == recent.Skipped}
}

func wordFor(result recent.Result) string {
	switch result {
	case recent.Succeeded:
		return "succeeded"
	case recent.Failed:
		return "failed"
	case recent.Cancelled:
		return "was cancelled"
	case recent.Skipped:
		return "was skipped"
	}
	return "ended under a version of allot that did not record how"
}
