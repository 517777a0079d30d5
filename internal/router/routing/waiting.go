package routing

import (
	"cmp"
	"container/heap"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/internal/router/routing/ended"
	"example.com/allot/schemas"
)

// hold accepts a request of an app that has no home. The router stands in for a cell until it has one.
func (r *Router) hold(a *app, e *schemas.Request, digest uint64) {
	if a.isBusy() && (e.User != a.user || !sameQueue(e.Queue, a.queue)) {
		r.reject(a.fullName(), e, schemas.RejectConflict, fmt.Sprintf("app %q has another user or queue", a.name))
		return
	}
	// With a route it may be longer than a submitter's, as it will be when it is forwarded.
	e.Route, e.Time = r.nextRoute(), nil
	take := &taken{app: a, terms: termsOf(e, digest), user: e.User, queue: a.queue}
	take.terms.value = r.encode(e)
	if refusal, invalid := take.terms.event().(*schemas.EventError); invalid {
		r.reject(a.fullName(), e, schemas.RejectInvalid, refusal.Message)
		return
	}
	if !a.isBusy() {
		take.queue = cmp.Or(e.Queue, a.settledQueue)
	}
	if e.MaxWaitSeconds > 0 && len(e.After) == 0 {
		take.givesUpAt = max(r.now, e.NotBefore).Add(schemas.Duration(e.MaxWaitSeconds) * schemas.Second)
	}
	accept := &schemas.Accept{
		App: a.name, Source: a.source.name, Request: e.ID, Queue: shownQueue(take.queue), User: e.User, Count: take.terms.count,
		Partition: e.Partition, Resources: e.Resources, Tags: e.Tags, NewApp: a.user == "", Meta: e.Meta,
	}
	r.do(take)
	r.tell(accept, "")
	r.endSpent(a, a.named(e.ID))
	if e.Meta[schemas.MetaNotify] == schemas.NotifyProgress && a.open[e.ID] != nil && a.moves == 0 {
		r.tell(&schemas.Progress{App: a.name, Source: a.source.name, Request: e.ID, Stage: schemas.StageNoNodeFits, Message: a.why.String()}, "")
	}
}

// leftToRun returns the open requests as a choice has to see them, each with the count that is left of it.
func (a *app) leftToRun() (requests []*schemas.Request) {
	for _, q := range a.requests() {
		if !q.isSpent() {
			requests = append(requests, q.leftToRun())
		}
	}
	return requests
}

func (q *request) leftToRun() *schemas.Request {
	e := q.current()
	_, counts := q.settled()
	e.Count = q.count - counts.sum()
	return e
}

// settle sends a waiting app to a cell that could run all its requests, or else its first, which would have chosen its home had it not waited.
func (r *Router) settle(a *app) {
	first := slices.MinFunc(a.named(""), func(p, q *request) int { return cmp.Compare(p.number, q.number) })
	to := r.choose(a.fullName(), a.queue, []*schemas.Request{first.leftToRun()})
	if to.cell == nil {
		if to.why != a.why {
			r.do(&to)
		}
		return
	}
	if forAll := r.choose(a.fullName(), a.queue, a.leftToRun()); forAll.why.CouldRun() {
		to = forAll
	}
	r.send(a, to)
}

// send gives an app its home, and carries there all that is open.
func (r *Router) send(a *app, to homed) {
	r.do(&to)
	for _, q := range a.requests() {
		e := q.current()
		if !mayUse(e, a.home) {
			r.abandon(a, q, leftOut(a))
			continue
		}
		over, counts := q.settled()
		past := schemas.Moved{Held: q.history().held, Over: over, Succeeded: counts.succeeded, Failed: counts.failed, Cancelled: counts.cancelled}
		for id, result := range q.history().parents {
			past.Parents = withEntry(past.Parents, id, result.Ending())
		}
		sent := *e
		sent.Count = q.count - counts.sum()
		r.chooser.Sent(r.now, a.home.name, &sent)
		r.forwardRequest(a, e, q.digest, carriedRequest, past)
	}
	if a.finished && a.isBusy() {
		r.forwardOrder(a, orderOf(&schemas.Finish{App: a.name}, a.source.name), carriedOrder)
	}
}

// abandon ends an accepted request that its app's new home will not have.
func (r *Router) abandon(a *app, q *request, cause string) {
	r.end(a, q, schemas.Done{Cause: cause})
	if len(a.children[q.id]) > 0 {
		// The cell would keep them waiting for a parent that never comes.
		r.forwardOrder(a, orderOf(&schemas.Cancel{App: a.name, ID: q.id}, a.source.name), carriedOrder)
	}
}

// end completes and tells a done that no cell will give. What was left of the request is cancelled, unless it has expired.
func (r *Router) end(a *app, q *request, done schemas.Done) {
	e := q.current()
	_, counts := q.settled()
	done.App, done.Source, done.Request, done.User, done.Tags, done.Meta = a.name, a.source.name, q.id, e.User, e.Tags, e.Meta
	done.Queue = shownQueue(a.queue)
	done.Succeeded, done.Failed = counts.succeeded, counts.failed+done.Expired
	done.Cancelled = q.count - done.Succeeded - done.Failed
	r.tell(&done, a.homeName())
	r.do(&requestEnded{a, q.id, ended.ResultOf(&done)})
}

// shownQueue is the best that the router can say of a queue that no cell has named.
func shownQueue(queue string) string {
	if queue == "root" || strings.HasPrefix(queue, "root.") {
		return queue
	}
	return "root." + cmp.Or(queue, "default")
}

func (a *app) childrenOf(id string) []*request {
	return inOrder(slices.Collect(maps.Keys(a.children[id])))
}

// endSpent ends those of a homeless app's requests that have nothing left to run, and so on down the graph.
func (r *Router) endSpent(a *app, requests []*request) {
	for i := 0; i < len(requests); i++ {
		q := requests[i]
		if a.open[q.id] != q {
			continue
		}
		var done schemas.Done
		if !q.isSpent() {
			done.Cause, done.Skipped = a.ruledOut(q)
		}
		if q.isSpent() || done.Cause != "" {
			r.end(a, q, done)
			requests = append(requests, a.childrenOf(q.id)...)
		}
	}
}

// ruledOut says why a request's parents will never let it run, if that is so.
func (a *app) ruledOut(q *request) (cause string, skipped bool) {
	known := q.history().parents
	for _, parent := range q.parents {
		result, hasEnded := known[parent.ID]
		switch {
		case !hasEnded && a.finished && a.open[parent.ID] == nil:
			return fmt.Sprintf("its parent %q never came, and the app was finished", parent.ID), false
		case !hasEnded || result.Meets(parent.On):
		case result == ended.Succeeded:
			return fmt.Sprintf("its parent %q succeeded, and it was to run only on a failure", parent.ID), true
		default:
			return fmt.Sprintf("its parent %q %v", parent.ID, result), result == ended.Skipped
		}
	}
	return "", false
}

// deadline is the end of a request's max_wait_seconds. It counts only if the request is still waiting for a cell then.
type deadline struct {
	at      schemas.Time
	app     *app
	id      string
	request uint64
}

// deadlines is a heap, with the earliest first.
type deadlines []deadline

func (d deadlines) Len() int { return len(d) }

func (d deadlines) Less(i, j int) bool {
	return d[i].at < d[j].at || d[i].at == d[j].at && d[i].request < d[j].request
}

func (d deadlines) Swap(i, j int) { d[i], d[j] = d[j], d[i] }

func (d *deadlines) Push(item any) {
	added, _ := item.(deadline)
	*d = append(*d, added)
}

func (d *deadlines) Pop() any {
	last := (*d)[len(*d)-1]
	*d = slices.Delete(*d, len(*d)-1, len(*d))
	return last
}

func (d deadlines) first() schemas.Time {
	if len(d) == 0 {
		return never
	}
	return d[0].at
}

// overdue returns the request that the deadline still holds for, or nil.
func (d deadline) overdue() *request {
	if q := d.app.open[d.id]; q != nil && q.number == d.request && q.givesUpAt != 0 && d.app.home == nil {
		return q
	}
	return nil
}

func (r *Router) watchWait(a *app, q *request) {
	if q.givesUpAt == 0 {
		return
	}
	// Deadlines that no longer count are dropped before they outnumber the open requests.
	if int64(len(r.deadlines)) > 2*r.held.events+64 {
		r.deadlines = slices.DeleteFunc(r.deadlines, func(d deadline) bool { return d.overdue() == nil })
		heap.Init(&r.deadlines)
	}
	heap.Push(&r.deadlines, deadline{q.givesUpAt, a, q.id, q.number})
}

func (r *Router) giveUpOverdue() {
	for ; r.deadlines.first() <= r.now && r.agenda.work > 0; r.agenda.work-- {
		d, _ := heap.Pop(&r.deadlines).(deadline)
		q := d.overdue()
		if q == nil {
			continue
		}
		_, counts := q.settled()
		r.end(d.app, q, schemas.Done{Expired: q.count - counts.sum()})
		r.endSpent(d.app, d.app.childrenOf(q.id))
		r.reconsider(d.app)
	}
}
