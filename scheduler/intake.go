package scheduler

import (
	"cmp"
	"fmt"

	"example.com/allot/scheduler/recent"
	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// endedRequest is what it takes to answer a request that comes again.
type endedRequest struct {
	digest uint64
	queue  string
}

// objection is a reason to reject a request.
type objection struct {
	reason  schemas.RejectReason
	message string
}

func object(reason schemas.RejectReason, format string, args ...any) *objection {
	return &objection{reason, fmt.Sprintf(format, args...)}
}

func (s *Scheduler) routeRequest(e *schemas.Request, source string) {
	if no := s.takeRequest(e, source); no != nil {
		s.reply(&rejected{app: e.App, id: e.ID, reason: no.reason, message: no.message, meta: e.Meta})
	}
}

func (s *Scheduler) takeRequest(e *schemas.Request, source string) *objection {
	a := s.appsByName[e.App]
	if err := cmp.Or(s.forbids(source, e.User, nil), s.forbidsApp(source, a)); err != nil {
		return object(schemas.RejectForbidden, "%v", err)
	}
	terms, content, needs := s.termsOf(e)
	bytes := int64(len(content) + schemas.EncodedSize(e.Meta))
	key := recent.KeyOf(e.App, e.ID)
	earlier, known := s.endedRequests.Get(key)
	if r := a.request(e.ID); r != nil {
		earlier, known = endedRequest{r.digest, a.queue.path}, true
	}
	if known && earlier.digest != terms.digest {
		return object(schemas.RejectConflict, "app %q already has a request %q with other content", e.App, e.ID)
	}
	if known {
		s.reply(&repeated{app: e.App, id: e.ID, queue: earlier.queue, meta: e.Meta})
		return nil
	}
	if no := s.checkStillWanted(a, e, key, source); no != nil {
		return no
	}
	leaf, missing, no := s.destination(a, e)
	if no != nil {
		return no
	}
	if err := s.forbids(source, e.User, leaf); err != nil {
		return object(schemas.RejectForbidden, "%v", err)
	}
	size, rounded := s.roundUp(e.Resources)
	if rounded {
		var c wire.Codec
		writeNeeds(&c, size, e.Require)
		needs = c.Data
	}
	if no := s.checkSize(leaf, e.Partition, size, max(terms.count*oneIf(terms.isGang), 1)); no != nil {
		return no
	}
	if err := s.affordPartition(e.User, e.Partition); err != nil {
		return object(schemas.RejectTooMany, "%v", err)
	}
	if err := s.afford(e.User, schemas.Budgets{OpenRequests: 1, RequestBytes: bytes, CreatedQueues: int64(missing)}); err != nil {
		return object(schemas.RejectTooMany, "%v", err)
	}
	if a == nil {
		opening := &appOpened{handle: s.apps.nextHandle(), name: e.App, user: e.User, queue: leaf.path}
		s.do(opening)
		a = s.apps.get(opening.handle)
	}
	terms.setMeta(e.Meta)
	r := &request{handle: s.requests.nextHandle(), app: a, terms: terms, bytes: bytes}
	s.registering = registered{request: r, partition: e.Partition, shapeKey: s.shapeKey(e, needs)}
	s.do(&s.registering)
	s.assign(job{app: a, settled: &enqueued{request: r}})
	return nil
}

// checkStillWanted objects if a cancel or a finish has come first.
func (s *Scheduler) checkStillWanted(a *app, e *schemas.Request, key recent.Key, source string) *objection {
	if s.cancelledEarly(key, source) {
		return object(schemas.RejectCancelled, "request %q of app %q was cancelled before it arrived", e.ID, e.App)
	}
	if a != nil && a.finish != "" || a == nil && s.hasFinished(e.App) {
		return object(schemas.RejectAppFinished, "app %q has finished, and takes no more requests", e.App)
	}
	if a == nil && s.cancelledEarly(recent.KeyOf(e.App, ""), source) {
		return object(schemas.RejectAppFinished, "app %q was cancelled or closed before this request arrived; use another name", e.App)
	}
	return nil
}

func (s *Scheduler) hasFinished(appName string) bool {
	_, finished := s.finishedApps.Get(recent.KeyOf(appName, ""))
	return finished
}

// cancelledEarly counts the cancels of the main topic and of the given source. One tenant's cannot block another's names.
func (s *Scheduler) cancelledEarly(key recent.Key, source string) bool {
	_, cancelled := s.earlyCancels.Get(key)
	if !cancelled && source != "" {
		_, cancelled = s.earlyCancels.Get(key.Within(source))
	}
	return cancelled
}

// rejected answers a request that will not run. It is not remembered, so the same
// request may be sent again once its cause is gone.
type rejected struct {
	sharedOnly
	app, id, message string
	reason           schemas.RejectReason
	meta             schemas.Meta
}

func (e *rejected) code(c *codec) {
	wire.String(&c.Codec, &e.app)
	wire.String(&c.Codec, &e.id)
	wire.String(&c.Codec, &e.reason)
	wire.String(&c.Codec, &e.message)
	c.meta(&e.meta)
}

func (e *rejected) applyShared(s *Scheduler) {
	s.decide(&schemas.Reject{App: e.app, Request: e.id, Reason: e.reason, Message: e.message, Meta: e.meta})
}

// repeated answers a request that was accepted before.
type repeated struct {
	sharedOnly
	app, id, queue string
	meta           schemas.Meta
}

func (e *repeated) code(c *codec) {
	wire.String(&c.Codec, &e.app)
	wire.String(&c.Codec, &e.id)
	wire.String(&c.Codec, &e.queue)
	c.meta(&e.meta)
}

func (e *repeated) applyShared(s *Scheduler) {
	s.decide(&schemas.Accept{App: e.app, Request: e.id, Queue: e.queue, Duplicate: true, Meta: e.meta})
}
