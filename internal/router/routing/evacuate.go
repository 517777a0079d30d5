package routing

import (
	"fmt"
	"slices"

	"example.com/allot/schemas"
)

const (
	// attemptsInCell is how far attempt jumps with each move, since the router cannot know what the old cell gave.
	attemptsInCell = 1_000_000
	// mostOrders bounds the orders that wait for one evacuation.
	mostOrders = 100
	// stopMargin covers the time that a cell takes to stop an app, after which its dedupe_window begins.
	stopMargin = schemas.Hour
)

// evacuation is a cell's part in the moving of its apps.
type evacuation struct {
	stage stage
	// orders has the meta of each that is not answered yet. movedBefore is how many apps had left before the first.
	orders      []schemas.Meta
	movedBefore int64
	// finishes has, by route seq, the apps that have left and whose finish the cell has not answered.
	finishes map[uint64]schemas.AppName
	// remembers says until when the cell would reject an app that has left it, and firstForgotten is the earliest of those.
	remembers      map[schemas.AppName]schemas.Time
	firstForgotten schemas.Time
}

type stage uint8

// The numbers are stored. Only a cell that is serving gets leases.
const (
	serving stage = iota
	outwaiting
	evacuated
)

func (e *evacuation) findFirstForgotten() {
	e.firstForgotten = never
	for _, until := range e.remembers {
		e.firstForgotten = min(e.firstForgotten, until)
	}
}

// forgetsAt is when a cell will have forgotten an app that it is told to kill now.
func (c *cell) forgetsAt(now schemas.Time) schemas.Time {
	return now.Add(min(c.settings.dedupeWindow, schemas.Never/2) + stopMargin)
}

// safeAt is when a cell's last lease is surely over. A new leader's clock may be ahead of the one that granted it,
// so it waits a whole lease. The twentieth is for clocks that run at different speeds.
func (r *Router) safeAt(c *cell) schemas.Time {
	return max(c.leaseEnds, r.agenda.ledSince.Add(c.leaseLength)).Add(c.leaseLength / 20)
}

func (r *Router) takeEvacuate(e *schemas.Evacuate) {
	c := r.cell(e.Cell)
	refusal := &schemas.Answer{Event: e.Type(), Result: schemas.AnswerRefused, Meta: e.Meta}
	switch {
	case c == nil:
		refusal.Message = fmt.Sprintf("the cells file has no cell %q", e.Cell)
		r.tell(refusal, e.Cell)
	case len(c.orders) >= mostOrders:
		refusal.Message = "it is being evacuated, and too many such orders wait for their answer"
		r.tell(refusal, e.Cell)
	default:
		r.do(&ordered{c, e.Meta})
		r.reviewEvacuation(c, false)
	}
}

func (r *Router) reviewEvacuation(c *cell, isHeard bool) {
	switch {
	case c.stage == outwaiting && r.now >= r.safeAt(c):
		r.do(&outwaited{c})
		r.agenda.fleetChanged = true
	case c.stage == evacuated && isHeard && len(c.orders)+len(c.finishes) == 0:
		r.do(&reopened{c, c.forgetsAt(r.now)})
		r.agenda.fleetChanged = true
	case c.stage == serving && len(c.remembers) > 0 && r.now >= c.firstForgotten:
		r.do(&pardoned{c})
		r.agenda.fleetChanged = true
	}
}

// answerEvacuations waits until every app has been tried.
func (r *Router) answerEvacuations() {
	if len(r.agenda.toTry) > 0 || r.agenda.fleetChanged {
		return
	}
	for _, c := range r.cells {
		if c.stage != evacuated || len(c.orders) == 0 {
			continue
		}
		answer := schemas.Answer{Event: "evacuate", Result: schemas.AnswerApplied, Moved: int(c.moved - c.movedBefore), Stayed: c.busy.Len()}
		answer.Message = describeEvacuation(c, answer.Moved)
		for _, meta := range c.orders {
			answer.Meta = meta
			r.tell(new(answer), c.name)
		}
		r.do(&reported{c})
	}
}

func describeEvacuation(c *cell, moved int) string {
	words := fmt.Sprintf("unfinished apps moved: %d", moved)
	once := 0
	for _, a := range c.busy.apps {
		if a.unfinished().once {
			once++
		}
	}
	if once > 0 {
		words += fmt.Sprintf("; left there for max_losses: 0: %d", once)
	}
	if others := c.busy.Len() - once; others > 0 {
		words += fmt.Sprintf("; left there since no other cell could run them: %d", others)
	}
	if !c.drain {
		words += "; unless it is drained, the cell takes new apps again once it is heard"
	}
	return words
}

// remainder is what an app would take to another cell.
type remainder struct {
	// requests has what is left to run, whether or not its home has answered for it.
	requests []*schemas.Request
	// once says that some of that must not run twice.
	once bool
	// events has the submitters' events that its home has not answered, in order.
	events []pending
}

type pending struct {
	event  schemas.Event
	digest uint64
}

// unfinished counts a cancel that has no answer yet, so that an app whose cell is dead can always be freed.
func (a *app) unfinished() (rest remainder) {
	dropped, killed := map[string]bool{}, false
	var sent []*schemas.Request
	for _, f := range a.unanswered {
		if f.kind == carriedRequest || f.kind == carriedOrder {
			continue
		}
		event := f.event()
		rest.events = append(rest.events, pending{event, f.digest})
		switch e := event.(type) {
		case *schemas.Request:
			if _, over := a.resultOf(e.ID); !over && a.open[e.ID] == nil {
				sent = append(sent, e)
			}
		case *schemas.Cancel:
			dropped[e.ID] = dropped[e.ID] || len(e.Indexes) == 0
		case *schemas.Finish:
			killed = killed || kills(e)
		}
	}
	rest.requests = slices.DeleteFunc(append(a.leftToRun(), sent...), func(e *schemas.Request) bool { return killed || dropped[e.ID] })
	rest.once = slices.ContainsFunc(rest.requests, runsOnce)
	return rest
}

func runsOnce(e *schemas.Request) bool { return e.MaxLosses != nil && *e.MaxLosses == 0 }

func kills(e *schemas.Finish) bool { return e.Status != "" && e.Status != schemas.StatusSucceeded }

// move takes an app out of an evacuated cell. One that no other cell could run stays, since it could not return for a long time.
func (r *Router) move(a *app) {
	rest := a.unfinished()
	to := homed{name: a.fullName()}
	if len(rest.requests) > 0 {
		to = r.chooseForMove(a, rest.requests)
		if to.cell == nil || rest.once || (a.moves+1)*attemptsInCell > schemas.MaxFirstAttempt {
			return
		}
	}
	r.do(&left{a})
	r.endSpent(a, a.requests())

	// An order may hold or cancel work, so the router takes it before the new cell can start that work.
	// Requests alone are better answered by the cell, which may reject them.
	ordersFirst := to.cell == nil || slices.ContainsFunc(rest.events, func(p pending) bool { return changesWork(p.event) })
	if !ordersFirst {
		r.send(a, to)
	}
	for _, p := range rest.events {
		r.takeAgain(a, p)
	}
	switch {
	case !a.waits():
	case to.cell != nil:
		r.send(a, to)
	default:
		r.reconsider(a)
	}
}

// chooseForMove does not let a request that every cell would reject take accepted work to a cell that rejects that too.
func (r *Router) chooseForMove(a *app, requests []*schemas.Request) homed {
	to := r.choose(a.fullName(), a.queue, requests)
	if to.cell == nil || to.why.CouldRun() {
		return to
	}
	accepted := slices.DeleteFunc(slices.Clone(requests), func(e *schemas.Request) bool { return a.open[e.ID] == nil })
	if len(accepted) == 0 {
		return to
	}
	to = r.choose(a.fullName(), a.queue, accepted)
	if !to.why.CouldRun() {
		to.cell = nil
	}
	return to
}

func changesWork(event schemas.Event) bool {
	switch e := event.(type) {
	case *schemas.Cancel, *schemas.Update:
		return true
	case *schemas.Finish:
		return kills(e)
	}
	return false
}

// takeAgain takes an event that the old home never answered. While the app has no home, the router answers it.
func (r *Router) takeAgain(a *app, p pending) {
	switch e := p.event.(type) {
	case *schemas.Request:
		answered := r.answerFromMemory(a.fullName(), a, e, p.digest)
		if !answered {
			r.admit(a, e, p.digest)
		}
	case *schemas.EventError:
		r.answerInvalid(e, a.source.name)
	default:
		r.takeOrder(orderOf(e, a.source.name))
	}
}
