package scheduler

import (
	"fmt"

	"example.com/allot/scheduler/recent"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

func (s *Scheduler) routeCancel(e *schemas.Cancel, source string) error {
	a := s.appsByName[e.App]
	if err := s.forbidsApp(source, a); err != nil {
		return err
	}
	if r := a.request(e.ID); r != nil {
		s.assign(job{app: a, request: r, event: e})
		return nil
	}
	key := recent.KeyOf(e.App, e.ID)
	if _, ended := s.endedRequests.Get(key); ended || s.cancelledEarly(key, source) {
		return nil
	}
	return s.cancelEarly(a, &cancelledEarly{app: e.App, id: e.ID, source: source})
}

func (s *Scheduler) routeFinish(e *schemas.Finish, source string) error {
	a := s.appsByName[e.App]
	if err := s.forbidsApp(source, a); err != nil {
		return err
	}
	switch cancels := e.Status != "" && e.Status != schemas.StatusSucceeded; {
	case a == nil && s.hasFinished(e.App, source):
	case a == nil:
		return s.cancelEarly(nil, &cancelledEarly{app: e.App, source: source})
	case cancels && (a.finish == "" || a.finish == schemas.StatusSucceeded):
		s.do(&appClosed{app: a, status: e.Status})
		s.assign(job{app: a, event: e})
	case a.finish == "":
		s.do(&appClosed{app: a, status: schemas.StatusSucceeded})
	}
	return nil
}

// cancelEarly remembers a cancel, or with no id a finish, for a request that has yet to come.
// Those for unknown apps have no user, so each topic's count as those of one, under a name that no user can have.
func (s *Scheduler) cancelEarly(a *app, e *cancelledEarly) error {
	if e.user = "\x00" + e.source; a != nil {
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

// giveUp fails the containers that have waited for their max_wait_seconds.
func (w *shard) giveUp(r *request) {
	w.do(&givenUp{request: r, waitingSince: w.s.now.Add(-r.extras.maxWait)})
	w.trimPromises(r)
	w.retireIfOver(r)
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
}

func (e *givenUp) code(c *codec) {
	c.request(&e.request)
	wire.Int(&c.Codec, &e.waitingSince)
}

func (e *givenUp) applyLeaf(*Scheduler) {
	e.removed = e.request.removeWaiting(e.waitingSince)
	e.request.outcome.failed += e.request.unfinished(e.removed)
}

func (e *givenUp) applyShared(s *Scheduler) { s.waitingChanged(e.request, -e.removed) }
