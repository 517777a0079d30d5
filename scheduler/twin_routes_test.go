package scheduler_test

import (
	"slices"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// twinRoutes is what the twin knows of routers.
type twinRoutes struct {
	routers  []*twinRouter
	ledSince schemas.Time
}

type twinRouter struct {
	name string
	// until is 0 while no lease holds.
	until schemas.Time
	// lapses have a start and an end, which for the present one is moved on in each round.
	lapses  [][2]schemas.Time
	highest map[string]uint64 // by source
}

func (t *twin) router(name string) *twinRouter {
	r := find(t.routers, func(r *twinRouter) bool { return r.name == name })
	if r == nil {
		r = &twinRouter{name: name, lapses: [][2]schemas.Time{{t.now, t.now}}, highest: map[string]uint64{}}
		t.routers = append(t.routers, r)
	}
	return r
}

func (a *twinApp) lacksLease() bool { return a.router != nil && a.router.until == 0 }

// beginLeases comes before a round's events.
func (t *twin) beginLeases(newLeader bool) {
	for _, r := range t.routers {
		if r.until == 0 {
			r.lapses[len(r.lapses)-1][1] = t.now
		}
	}
	if newLeader {
		t.ledSince = t.now
		t.endLeases(schemas.MaxTime)
	}
}

func (t *twin) endLeases(upTo schemas.Time) {
	for _, router := range t.routers {
		if router.until == 0 || router.until > upTo {
			continue
		}
		router.until, router.lapses = 0, append(router.lapses, [2]schemas.Time{t.now, t.now})
		for _, r := range t.requests {
			r.permits *= count(r.app.router != router)
		}
	}
}

func (t *twin) lease(e *schemas.Lease) {
	if t.ledSince <= e.From && e.From <= t.now && t.now < e.Until {
		r := t.router(e.Router)
		r.until = max(r.until, e.Until)
	}
}

// isRepeat also notes an event that is none.
func (t *twin) isRepeat(input scheduler.Input) bool {
	route := schemas.RouteOf(input.Event)
	if route == nil {
		return false
	}
	highest := t.router(route.Router).highest
	repeat := route.Seq <= highest[input.Source]
	highest[input.Source] = max(highest[input.Source], route.Seq)
	return repeat
}

// unleasedSince returns how much of the time since then an app has had no lease.
func (a *twinApp) unleasedSince(since schemas.Time) (sum schemas.Time) {
	if a.router == nil {
		return 0
	}
	for _, lapse := range a.router.lapses {
		sum += max(lapse[1]-max(lapse[0], since), 0)
	}
	return sum
}

// moved returns nothing for a request that was not.
func (r *twinRequest) moved() schemas.Moved {
	if r.Route == nil || r.Route.Moved == nil {
		return schemas.Moved{}
	}
	return *r.Route.Moved
}

// metElsewhere reports whether a parent has ended in another cell as it had to.
func (r *twinRequest) metElsewhere(p schemas.Parent) bool {
	ending, ended := r.moved().Parents[p.ID]
	results := map[schemas.Ending]schemas.Condition{
		schemas.EndedSucceeded: schemas.OnSucceeded, schemas.EndedFailed: schemas.OnFailed, schemas.EndedCancelled: schemas.OnFailed,
	}
	return ended && twinEnding{id: p.ID, result: results[ending]}.meets(p)
}

func (t *twin) moveIn(r *twinRequest) {
	moved := r.moved()
	over := func(k *twinTask) bool { return moved.Over.Has(k.index) }
	if slices.ContainsFunc(slices.Concat(r.waiting, r.kept), over) {
		t.dropWaiting(r, over)
	}
	if moved.Held {
		r.heldSince = new(t.now)
		t.letThrough(r)
	}
}
