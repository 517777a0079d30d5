package scheduler

import (
	"fmt"
	"slices"

	"example.com/allot/scheduler/recent"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

func (s *Scheduler) routeCancel(e *schemas.Cancel, source string) (verdict, error) {
	// An outcome earlier in the round may have ended the request, and the answer must say so.
	s.flush()
	a := s.appsByName[e.App]
	if err := s.forbidsApp(source, a); err != nil {
		return verdict{}, err
	}
	if r := a.request(e.ID); r != nil {
		s.assign(job{app: a, request: r, event: e})
		if e.KeepRunning {
			return applied("what waits is dropped, and what runs is left to end"), nil
		}
		return applied("what waits is dropped, and what runs is told to stop"), nil
	}
	if _, ended := s.endedRequests.Get(recent.KeyOf(e.App, e.ID)); ended {
		return applied("it had already ended"), nil
	}
	err := s.cancelEarly(a, &cancelledEarly{app: e.App, id: e.ID, source: source})
	return kept("no request has that name, so nothing was stopped; one that comes later will be rejected"), err
}

func (s *Scheduler) routeFinish(e *schemas.Finish, source string) (verdict, error) {
	a := s.appsByName[e.App]
	if err := s.forbidsApp(source, a); err != nil {
		return verdict{}, err
	}
	switch cancels := e.Status != "" && e.Status != schemas.StatusSucceeded; {
	case a == nil && s.hasFinished(e.App):
		return applied("it had already ended"), nil
	case a == nil:
		err := s.cancelEarly(nil, &cancelledEarly{app: e.App, source: source})
		return kept("no open app has that name, so nothing was stopped; requests that come later for it will be rejected"), err
	case cancels && (a.finish == "" || a.finish == schemas.StatusSucceeded):
		s.do(&appClosed{app: a, status: e.Status})
		s.assign(job{app: a, event: e})
		return applied("it is closed, what waits is dropped, and what runs is told to stop"), nil
	case a.finish == "":
		s.do(&appClosed{app: a, status: schemas.StatusSucceeded})
		return applied("it is closed, and its accepted work carries on"), nil
	}
	return applied("it was already closed"), nil
}

// cancelEarly remembers a cancel, or with no id a finish, for a request that has yet to come.
// Those for unknown apps have no user, so each topic's count as those of one, under a name that no user can have.
func (s *Scheduler) cancelEarly(a *app, e *cancelledEarly) error {
	if s.cancelledEarly(recent.KeyOf(e.app, e.id), e.source) {
		return nil
	}
	e.user = "\x00" + e.source
	if a != nil {
		e.user = a.user.name
	}
	if err := s.afford(e.user, schemas.Budgets{EarlyCancels: 1}); err != nil {
		return fmt.Errorf("nothing by that name is open, and the event cannot be kept for later: %w", err)
	}
	s.do(e)
	return nil
}

func (w *shard) cancel(r *request, keepRunning bool) {
	if r.over {
		return
	}
	if !r.cancelled {
		w.do(&withdrawn{request: r})
		w.trimPromises(r)
	}
	if !keepRunning {
		for _, t := range r.tasks {
			if t != nil && t.node != nil {
				w.stop(t, schemas.StopCancelled)
			}
		}
	}
	w.retireIfOver(r)
}

// giveUpAt returns when the request's longest wait reaches its max_wait_seconds. It must be waiting.
func (s *Scheduler) giveUpAt(r *request) schemas.Time {
	return s.outages.postponed(r.oldestWait()).Add(r.extras.maxWait)
}

// giveUpOverdue fails the containers that have waited for their max_wait_seconds.
func (s *Scheduler) giveUpOverdue() {
	for _, r := range slices.SortedFunc(s.timers.waits.Due(0, s.now), compareSerials) {
		if r.app.setAside {
			continue
		}
		for r.waiting > 0 && s.giveUpAt(r) <= s.now {
			s.do(&givenUp{request: r, waitingSince: r.oldestWait()})
		}
		s.watchWait(r)
		s.direct.trimPromises(r)
		s.direct.retireIfOver(r)
	}
}

// watchWait follows a change to what a request waits for.
func (s *Scheduler) watchWait(r *request) {
	switch {
	case r.extras == nil || r.extras.maxWait == 0:
	case r.waiting == 0:
		s.timers.waits.Clear(&r.extras.giveUp)
	default:
		s.timers.waits.Set(&r.extras.giveUp, r, s.giveUpAt(r), r.serial)
	}
}

// cancelledEarly keeps a cancel or a finish that came before what it concerns.
type cancelledEarly struct {
	sharedOnly
	app, id, user, source string
}

func (e *cancelledEarly) code(c *codec) {
	wire.String(&c.Codec, &e.app)
	wire.String(&c.Codec, &e.id)
	wire.String(&c.Codec, &e.user)
	wire.String(&c.Codec, &e.source)
}

func (e *cancelledEarly) applyShared(s *Scheduler) {
	u := s.user(e.user)
	s.spend(u, schemas.Budgets{EarlyCancels: 1})
	// These have a budget that refuses, so none is trimmed and they need no owner.
	s.earlyCancels.Add("", recent.Entry[*user]{Key: recent.KeyOf(e.app, e.id).Within(e.source), At: s.now, Value: u})
}

// appClosed closes an app to new requests.
type appClosed struct {
	sharedOnly
	app    *app
	status schemas.Status
}

func (e *appClosed) code(c *codec) {
	c.app(&e.app)
	wire.String(&c.Codec, &e.status)
}

func (e *appClosed) applyShared(s *Scheduler) {
	e.app.finish = e.status
	s.watchEmpty(e.app)
}

// withdrawn cancels all that a request waits for, and any retry of what it runs.
type withdrawn struct {
	request *request
	removed int
}

func (e *withdrawn) code(c *codec) { c.request(&e.request) }

func (e *withdrawn) applyLeaf(s *Scheduler) {
	r := e.request
	e.removed = r.removeWaiting(s.now)
	r.cancelled = true
	r.outcome.cancelled += r.unfinished(e.removed)
}

func (e *withdrawn) applyShared(s *Scheduler) { s.waitingChanged(e.request, -e.removed) }

// givenUp fails the containers that have waited since a time or longer.
type givenUp struct {
	request      *request
	waitingSince schemas.Time
	removed      int
	expired      int32
}

func (e *givenUp) code(c *codec) {
	c.request(&e.request)
	wire.Int(&c.Codec, &e.waitingSince)
}

func (e *givenUp) applyLeaf(*Scheduler) {
	e.removed = e.request.removeWaiting(e.waitingSince)
	e.expired = e.request.unfinished(e.removed)
	e.request.outcome.failed += e.expired
	e.request.outcome.expired += e.expired
}

func (e *givenUp) applyShared(s *Scheduler) {
	for l := e.request.ask.lane; l != nil; l = l.parent {
		l.totals.Expired += int64(e.expired)
	}
	s.waitingChanged(e.request, -e.removed)
}
