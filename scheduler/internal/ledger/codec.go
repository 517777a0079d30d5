package ledger

import (
	"fmt"

	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/rows"
	"example.com/allot/schemas"
)

// codec adds the ledger's own things to wire.Codec. Reading one that does not exist is an error.
type codec struct {
	wire.Codec
	l *Ledger
	// extended is set for an effect or a snapshot record in its second layout, which adds fields to the first.
	extended bool
	// third is also set for one in its third layout.
	third bool
	// copying is set while it writes what BeginCopy began.
	copying bool
}

// expect fails a read that does not suit the state. It returns whether all is well so far.
func (c *codec) expect(holds func() bool, what string) bool {
	if c.Reading && c.Err == nil && !holds() {
		c.Fail(fmt.Errorf("a record expects %s", what))
	}
	return c.Err == nil
}

// codeNewID codes the id of something that does not exist yet.
func codeNewID[I rows.ID](c *codec, ids *rows.IDs[I], id *I) {
	wire.Int(&c.Codec, id)
	if c.Reading && ids.IsRetired(*id) {
		c.Fail(errIDRetired)
	}
	c.expect(func() bool { return ids.IsFree(*id) }, "an id that is free")
}

// meta codes an event's meta, which only second layouts have.
func (c *codec) meta(meta *schemas.Meta) {
	if c.extended {
		wire.Map(&c.Codec, meta, wire.String)
	}
}

func (c *codec) app(a **App) {
	if !c.Reading {
		wire.Int(&c.Codec, &(*a).ID)
		return
	}
	var id AppID
	wire.Int(&c.Codec, &id)
	*a = c.l.apps.Find(id)
	c.expect(func() bool { return *a != nil }, "an app that exists")
}

func (c *codec) node(n **Node) {
	if !c.Reading {
		wire.Int(&c.Codec, &(*n).ID)
		return
	}
	var id NodeID
	wire.Int(&c.Codec, &id)
	*n = c.l.nodes.Find(id)
	c.expect(func() bool { return *n != nil }, "a node that exists")
}

func (c *codec) request(r **Request) {
	if !c.Reading {
		wire.Int(&c.Codec, &(*r).ID)
		return
	}
	var id RequestID
	wire.Int(&c.Codec, &id)
	if c.expect(func() bool { return c.l.requestIDs.InUse(id) }, "a request that exists") {
		*r = c.l.Request(id)
	}
}

// container codes one that is running, or with running false one that is not.
func (c *codec) container(container **Container, running bool) {
	if !c.Reading {
		wire.Int(&c.Codec, &(*container).Request)
		wire.Int(&c.Codec, &(*container).Index)
		return
	}
	var r *Request
	var index int32
	c.request(&r)
	wire.Int(&c.Codec, &index)
	if c.Err == nil {
		*container = c.l.ContainerAt(r, index)
		c.expect(func() bool { return *container != nil && (*container).Running == running }, "a container in another state")
	}
}

func (c *codec) queue(q **Queue) {
	if !c.Reading {
		wire.String(&c.Codec, &(*q).Path)
		return
	}
	var path string
	var missing []string
	wire.String(&c.Codec, &path)
	*q, missing = c.l.FindQueue(path)
	c.expect(func() bool { return len(missing) == 0 }, "a queue that exists")
}

// partition adds the one that it reads, if need be.
func (c *codec) partition(p **Partition) {
	if !c.Reading {
		wire.String(&c.Codec, &(*p).Name)
		return
	}
	var name string
	wire.String(&c.Codec, &name)
	*p = c.l.ensurePartition(name)
}

// user adds the one that it reads, if need be.
func (c *codec) user(u **User) {
	if !c.Reading {
		wire.String(&c.Codec, &(*u).Name)
		return
	}
	var name string
	wire.String(&c.Codec, &name)
	*u = c.l.ensureUser(name)
}

func (c *codec) config(config **schemas.Config) {
	var text []byte
	if !c.Reading {
		text = (*config).JSON()
	}
	wire.View(&c.Codec, &text)
	if !c.Reading || c.Err != nil {
		return
	}
	parsed, err := schemas.ParseStoredConfig(text)
	if err != nil {
		c.Fail(err)
	}
	*config = parsed
}
