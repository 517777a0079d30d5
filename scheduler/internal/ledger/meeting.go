package ledger

import (
	"example.com/allot/internal/wire"
	"example.com/allot/scheduler/internal/ports"
	"example.com/allot/schemas"
)

// Meeting is where the members of a running gang find each other. It is zero for a gang that an earlier release started.
type Meeting struct {
	ports.Lease
	// members has, by index, what each is told. It is kept only until the last has started, which is in the same round.
	members []schemas.Member
}

// Convene comes just before a gang's members start. They go by index to one node after another, and perNode counts them on each.
func (l *Ledger) Convene(r *Request, at ports.Lease, perNode []int) {
	l.do(opConvened, &convened{met{r, at}, perNode})
}

type convened struct {
	met
	perNode []int
}

func (e *convened) code(c *codec) {
	e.met.code(c)
	wire.Slice(&c.Codec, &e.perNode, wire.Int)
	c.expect(func() bool {
		left := int(e.request.Count)
		for _, count := range e.perNode {
			if count < 1 || count > left {
				return false
			}
			left -= count
		}
		return left == 0
	}, "a node for each member")
}

func (e *convened) apply(l *Ledger) {
	r := e.request
	l.preserve(l.Owner(r).App)
	e.met.apply(l)
	members := make([]schemas.Member, 0, r.Count)
	for _, count := range e.perNode {
		for i := range count {
			members = append(members, schemas.Member{Size: int(r.Count), LocalIndex: i, LocalSize: count, Address: e.Address, Port: e.Port})
		}
	}
	l.Gang(r).Meeting.members = members
}

// met is the part of that which lasts, and so is also a snapshot's record.
type met struct {
	request *Request
	ports.Lease
}

func (e *met) code(c *codec) {
	c.request(&e.request)
	wire.String(&c.Codec, &e.Node)
	wire.String(&c.Codec, &e.Address)
	wire.Int(&c.Codec, &e.Port)
	c.expect(func() bool {
		return e.request.Gang && c.l.Gang(e.request).Meeting.Port == 0 && c.l.Ports.IsFree(e.Lease)
	}, "a gang without a port, and a free one")
}

func (e *met) apply(l *Ledger) {
	// A snapshot that is damaged may name no gang.
	if e.request == nil || !e.request.Gang {
		return
	}
	l.Gang(e.request).Meeting.Lease = e.Lease
	l.Ports.Take(e.Lease)
}

// introduce returns what a member that is starting is told of its gang, or nil.
func (m *Meeting) introduce(index int32) *schemas.Member {
	members := m.members
	if int(index) >= len(members)-1 {
		m.members = nil
	}
	if int(index) >= len(members) {
		return nil
	}
	return &members[index]
}

// adjourn follows the end of a member. The port stays taken until the last, since any of them may still call it.
func (l *Ledger) adjourn(r *Request) {
	if m := &l.Gang(r).Meeting; r.Running == 0 {
		l.Ports.Release(m.Lease)
		*m = Meeting{}
	}
}

// writeMeetings follows an app's record.
func (c *codec) writeMeetings(a *App) {
	if a.Running == 0 || c.l.Ports.Len() == 0 {
		return
	}
	for r := range c.l.Requests(a) {
		if r.Gang && c.l.Gang(r).Meeting.Port != 0 {
			c.tag(tagMeeting)
			(&met{r, c.l.Gang(r).Meeting.Lease}).code(c)
		}
	}
}

// addressed changes a node's address. It is a snapshot's record too.
type addressed struct {
	node    *Node
	address string
}

func (e *addressed) code(c *codec) {
	c.node(&e.node)
	wire.String(&c.Codec, &e.address)
}

func (e *addressed) apply(*Ledger) {
	if e.node != nil {
		e.node.Address = e.address
	}
}
