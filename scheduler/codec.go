package scheduler

import (
	"fmt"

	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// codec adds the scheduler's own things to wire.Codec. Reading one that does not exist is an error.
type codec struct {
	wire.Codec
	s *Scheduler
	// extended is set for an effect or a snapshot record in its second layout, which adds fields to the first.
	extended bool
}

// meta codes an event's meta, which only second layouts have.
func (c *codec) meta(meta *schemas.Meta) {
	if c.extended {
		wire.Map(&c.Codec, meta, wire.String)
	}
}

// expect fails a read that does not suit the state. It returns whether all is well so far.
func (c *codec) expect(holds func() bool, what string) bool {
	if c.Reading && c.Err == nil && !holds() {
		c.Fail(fmt.Errorf("a record expects %s", what))
	}
	return c.Err == nil
}

func (c *codec) app(a **app) {
	codeHandle(c, &c.s.apps, a, func(a *app) int { return a.handle }, "an app that exists")
}

func (c *codec) request(r **request) {
	codeHandle(c, &c.s.requests, r, func(r *request) int { return r.handle }, "a request that exists")
}

func (c *codec) node(n **node) {
	codeHandle(c, &c.s.nodes, n, func(n *node) int { return n.ID }, "a node that exists")
}

func codeHandle[T any](c *codec, t *table[T], item **T, handleOf func(*T) int, what string) {
	var handle int
	if !c.Reading {
		handle = handleOf(*item)
	}
	if wire.Int(&c.Codec, &handle); c.Reading {
		*item = t.get(handle)
		c.expect(func() bool { return *item != nil }, what)
	}
}

// task codes a container that is running, or with running false one that is not.
func (c *codec) task(t **task, running bool) {
	var r *request
	var index int
	if !c.Reading {
		r, index = (*t).request, (*t).index
	}
	c.request(&r)
	if wire.Int(&c.Codec, &index); c.Reading && c.Err == nil {
		*t = r.task(index)
		c.expect(func() bool { return *t != nil && ((*t).node != nil) == running }, "a container in another state")
	}
}

func (c *codec) queue(q **queue) {
	var path string
	if !c.Reading {
		path = (*q).path
	}
	if wire.String(&c.Codec, &path); c.Reading {
		var missing []string
		*q, missing = c.s.findQueue(path)
		c.expect(func() bool { return len(missing) == 0 }, "a queue that exists")
	}
}
