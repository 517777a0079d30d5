package routing

import (
	"fmt"

	"example.com/allot/schemas"
)

// load counts open requests and unanswered forwards, and their bytes.
type load struct{ events, bytes int64 }

// parentBytes is about what each parent of a request takes to look up.
const parentBytes = 300

// roomForOrders, in eighths of a budget, lets work be cancelled when no more of it is taken.
const roomForOrders = 1

func (r *Router) charge(s *source, t *terms, sign int64) {
	bytes := int64(len(t.value) + parentBytes*len(t.parents) + t.count/4)
	for _, l := range [...]*load{&r.held, &s.held} {
		l.events += sign
		l.bytes += sign * bytes
	}
}

// checkRoom says why the router can hold no more for a source, if that is so. A source may fill half of each budget.
func (r *Router) checkRoom(sourceName string, extraEighths int64) (problem string) {
	most := load{r.Budgets.OpenRequests, r.Budgets.RequestBytes}
	most.events += most.events * extraEighths / 8
	most.bytes += most.bytes * extraEighths / 8
	const advice = "; send this again once some work has ended"
	switch held := r.source(sourceName).held; {
	case sourceName != "" && held.events >= most.events/2:
		return fmt.Sprintf("the router holds %d open requests and unanswered events of source %q, which is its limit"+advice, held.events, sourceName)
	case sourceName != "" && held.bytes >= most.bytes/2:
		return fmt.Sprintf("the router holds %d bytes of events of source %q, which is its limit"+advice, held.bytes, sourceName)
	case r.held.events >= most.events:
		return fmt.Sprintf("the router holds %d open requests and unanswered events, which is its limit"+advice, r.held.events)
	case r.held.bytes >= most.bytes:
		return fmt.Sprintf("the router holds %d bytes of events, which is its limit"+advice, r.held.bytes)
	}
	return ""
}

func (r *Router) checkRoomForEarly(s *source) (problem string) {
	most := r.Budgets.EarlyCancels
	if r.earlyCancels < most && int64(s.early.Len()) < most/2 {
		return ""
	}
	return "nothing by that name is open, and the router keeps as many such events for later as it can"
}

// updatedInRound is how many waiting requests of one source a round's updates of whole apps may visit.
const updatedInRound = 100_000

func (r *Router) spendOnUpdate(a *app) (problem string) {
	spent := r.agenda.updated[a.source.name]
	if spent >= updatedInRound {
		return "large apps have just been updated as a whole; send it again in a second"
	}
	r.agenda.updated = withEntry(r.agenda.updated, a.source.name, spent+len(a.open))
	return ""
}

// retention is how long the fleet remembers what has ended, and how long it keeps an idle app open. Each is the longest of any cell's.
func (r *Router) retention() (window, idle schemas.Duration) {
	known := false
	for _, c := range r.cells {
		known = known || c.settings.lenient != nil
		window, idle = max(window, c.settings.dedupeWindow), max(idle, c.settings.appIdleTimeout)
	}
	if !known {
		defaults := schemas.DefaultConfig()
		return defaults.DedupeWindow, defaults.AppIdleTimeout
	}
	return window, idle
}

// sweep forgets, about once a second, what has outlived the dedupe_window or the budget.
func (r *Router) sweep() {
	if r.now < r.agenda.nextSweep {
		return
	}
	window, idle := r.retention()
	sources := r.sourcesByName()
	for _, s := range sources {
		until := r.now.Add(-window)
		r.forgetRecords(s, s.ended.CountUntil(until, r.agenda.work), s.early.CountUntil(until, r.agenda.work))
		r.forgetApps(&s.finished, until)
		r.forgetApps(&s.idle, until.Add(-idle))
	}
	r.keepWithinBudget(sources)
	if r.agenda.work > 0 {
		r.agenda.nextSweep = r.now.Add(schemas.Second)
	}
}

func (r *Router) forgetRecords(s *source, ended, early int) {
	if ended+early > 0 {
		r.agenda.work -= (ended + early + 9) / 10
		r.do(&recordsForgotten{s.name, ended, early})
	}
}

func (r *Router) forgetApps(from *shelf, until schemas.Time) {
	for ; from.Len() > 0 && from.apps[0].idleSince <= until && r.agenda.work > 0; r.agenda.work-- {
		r.do(&appForgotten{from.apps[0]})
	}
}

// keepWithinBudget refuses nothing. As in a cell, whoever holds most forgets their oldest, so nobody shortens a lighter one's window.
func (r *Router) keepWithinBudget(sources []*source) {
	for r.agenda.work > 0 {
		s, count := r.excess(sources, func(s *source) int { return s.ended.Len() })
		if count == 0 {
			break
		}
		r.forgetRecords(s, count, 0)
	}
	for r.agenda.work > 0 {
		s, count := r.excess(sources, func(s *source) int { return s.idle.Len() + s.finished.Len() })
		if count == 0 {
			break
		}
		for range count {
			r.do(&appForgotten{s.longestIdle()})
		}
		r.agenda.work -= count
	}
}

// excess returns the source that holds most, and how many it is to forget before the sources are weighed again.
func (r *Router) excess(sources []*source, holds func(*source) int) (heaviest *source, count int) {
	total, most := 0, 0
	for _, s := range sources {
		held := holds(s)
		total += held
		if held > most {
			heaviest, most = s, held
		}
	}
	return heaviest, max(0, min(total-int(r.Budgets.EndedRequests), most/100+1))
}

func (s *source) longestIdle() *app {
	if s.finished.Len() == 0 || s.idle.Len() > 0 && idleLonger(s.idle.apps[0], s.finished.apps[0]) {
		return s.idle.apps[0]
	}
	return s.finished.apps[0]
}
