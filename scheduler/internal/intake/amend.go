package intake

import (
	"fmt"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/names"
	"example.com/allot/schemas"
)

// Update changes what waits of one request, or of all that an app has open.
func (x *Intake) Update(e *schemas.Update, from string) error {
	var v verdict
	scope, err := x.scopeOfOrder(from, e.Source, e.App, e.Route)
	if err == nil {
		v = x.update(scope, e)
	}
	return x.answerOrRefuse(answerTo(e.Type(), scope, e.ID, e.Meta), v, err)
}

func (x *Intake) update(scope names.Scope, e *schemas.Update) verdict {
	a := scope.App
	if a == nil {
		return refused("no open app has that name")
	}
	if e.ID == "" && x.updates.isSpent(a.Payer.Name, x.l.Now) {
		return refused("this " + payerOf(a).noun() + "'s apps have just been updated as a whole, and are large; send it again in a second")
	}
	requests := x.requestsNamed(a, e.ID)
	if e.ID == "" {
		x.updates.spend(a.Payer.Name, x.l.Now, len(requests))
	}
	if len(requests) == 0 && e.ID != "" {
		return refused("no open request has that name")
	}
	if e.MaxRunSeconds != nil {
		if no := checkMaxRun(a.Queue, *e.MaxRunSeconds); no != nil {
			return refused(no.message)
		}
	}
	x.claim(scope, e.ID)
	changed, waiting, running := false, 0, 0
	for _, r := range requests {
		changed = x.work.Update(r, e) || changed
		waiting += int(r.Waiting) + x.l.Kept(r) + x.l.Delayed(r)
		running += int(r.Running)
	}
	if !changed {
		return applied("there was nothing to change")
	}
	return applied(describeUpdate(a.Queue, e, waiting, running))
}

// requestsNamed returns an app's open request with an id, or without one all of them.
func (x *Intake) requestsNamed(a *ledger.App, id string) []*ledger.Request {
	if id == "" {
		// They are listed first, since one that is released may move in the app's own list.
		return slices.Collect(x.l.Requests(a))
	}
	if r := x.l.FindRequest(a.Key(id), a.FullName(), id); r != nil {
		return []*ledger.Request{r}
	}
	return nil
}

func describeUpdate(leaf *ledger.Queue, e *schemas.Update, waiting, running int) string {
	verb := "changed"
	if e.Held != nil && *e.Held {
		verb = "held"
	} else if e.Held != nil {
		verb = "released"
	}
	words := fmt.Sprintf("%d waiting containers are %s", waiting, verb)
	if waiting == 1 {
		words = "1 waiting container is " + verb
	}
	if running > 0 {
		words += ", and what runs is left as it is"
	}
	if most := leaf.Settings.MaxPriority; e.Priority != nil && *e.Priority > most {
		words += fmt.Sprintf("; between apps the priority counts as %d, the max_priority of %s", most, leaf.Path)
	}
	return words
}

// cancelIndexes is given a nil request if none is open. Such a cancel is not kept, since its indexes could not be checked.
func (x *Intake) cancelIndexes(r *ledger.Request, e *schemas.Cancel) verdict {
	if r == nil {
		return refused("no request has that name, and a cancel with indexes is not kept for one that comes later")
	}
	if r.Gang {
		return refused("indexes: a gang's members can only be cancelled together")
	}
	if highest := slices.Max(e.Indexes); highest >= int(r.Count) {
		return refused(fmt.Sprintf("indexes: the request has no index %d; its last is %d", highest, r.Count-1))
	}
	x.work.CancelIndexes(r, e.Indexes, e.KeepRunning)
	if e.KeepRunning {
		return applied("of those indexes, what waits is dropped, and what runs is left to end")
	}
	return applied("of those indexes, what waits is dropped, and what runs is told to stop")
}
