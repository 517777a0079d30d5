package check

import (
	"fmt"
	"hash/maphash"

	"example.com/allot/schemas"
)

// id stands for a value in a table, so that millions of records stay small.
type id int32

type table[V comparable] struct {
	ids    map[V]id
	values []V
}

func (t *table[V]) id(value V) id {
	known, ok := t.ids[value]
	if !ok {
		if t.ids == nil {
			t.ids = map[V]id{}
		}
		known = id(len(t.values))
		t.ids[value] = known
		t.values = append(t.values, value)
	}
	return known
}

// shape is amounts by the id of their resource, with GPUs in thousandths. It has room for twice the
// cluster's limit, because heartbeats that allot refused name resources too;
// any further names share the last place.
type shape [2 * schemas.MaxResources]int64

func (c *Checker) shapeOf(resources schemas.Resources) (s shape) {
	for name, amount := range resources.InMilli() {
		s[min(int(c.resources.id(name)), len(s)-1)] += amount
	}
	return s
}

type kind uint8

const (
	kindOther kind = iota
	kindAccept
	kindDuplicate
	kindReject
	kindAllocate
	kindEnd
	kindDone
	kindNode
	kindStop
	kindLost
	kindAnswer
)

// delivery is what a consumer of its partition does with one copy of a decision.
type delivery uint8

const (
	unknown delivery = iota // the copy came without its place
	taken
	dropped
)

// record is what the rules need of one decision.
type record struct {
	seq       uint64
	time      schemas.Time
	digest    uint64 // of the whole decision, to tell a repeat from a change
	container string
	kind      kind
	delivery  delivery
	gang      bool
	skipped   bool
	routed    bool
	misnamed  bool // the container's name is not made of its request, index, attempt and source

	request, node, queue, shape id
	word                        id // an end's status, a loss's reason, an answer's result, or a node's state

	// times is nil for an end that was stored without them.
	times   *times
	order   *order
	devices *holding

	index, attempt               int32
	succeeded, failed, cancelled int32
}

type times struct{ runMS, heldMS int64 }

// Decision takes a record of the decisions or the results topic.
func (c *Checker) Decision(decision schemas.Decision) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.encoded = schemas.AppendDecision(c.encoded[:0], decision)
	c.decision(decision, c.encoded, unknown)
}

func (c *Checker) decision(decision schemas.Decision, encoded []byte, how delivery) {
	r := record{seq: decision.Head().Seq, time: decision.Head().Time, digest: maphash.Bytes(c.seed, encoded), delivery: how}
	app := schemas.AppOf(decision)
	if c.inherited[app.Name] {
		app.Source = ""
	}
	request := func(name string) id { return c.requests.id(requestName{app, name}) }
	switch d := decision.(type) {
	case *schemas.Accept:
		r.kind, r.request = kindAccept, request(d.Request)
		r.routed = d.Route != nil
		if d.Duplicate {
			r.kind = kindDuplicate
		}
	case *schemas.Reject:
		r.kind, r.request = kindReject, request(d.Request)
	case *schemas.Allocate:
		r.kind, r.request, r.container = kindAllocate, request(d.Request), d.Container
		r.node, r.queue, r.shape = c.names.id(d.Node), c.names.id(d.Queue), c.shapes.id(c.shapeOf(d.Resources))
		r.index, r.attempt = int32(d.Index), int32(d.Attempt)
		r.gang = d.GangLeader != ""
		r.devices = c.holdingOf(d)
		name := fmt.Sprintf("%s/%s/%d.%d", d.App, d.Request, d.Index, d.Attempt)
		if app.Source != "" {
			name += "@" + app.Source
		}
		r.misnamed = d.Container != name
	case *schemas.End:
		r.kind, r.request, r.container = kindEnd, request(d.Request), d.Container
		r.node, r.queue, r.shape = c.names.id(d.Node), c.names.id(d.Queue), c.shapes.id(c.shapeOf(d.Resources))
		r.word = c.names.id(string(d.Status))
		if d.Kind != "" {
			r.times = &times{d.RunMS, d.HeldMS}
		}
	case *schemas.Answer:
		r.kind, r.order = kindAnswer, &order{d.Event, app, d.Request, d.Node}
		if d.Event == "evacuate" {
			r.order.node = d.Cell
		}
		r.word = c.names.id(string(d.Result))
	case *schemas.Done:
		r.kind, r.request, r.skipped = kindDone, request(d.Request), d.Skipped
		r.succeeded, r.failed, r.cancelled = int32(d.Succeeded), int32(d.Failed), int32(d.Cancelled)
	case *schemas.Stop:
		r.kind, r.container = kindStop, d.Container
	case *schemas.Lost:
		r.kind, r.container, r.node, r.word = kindLost, d.Container, c.names.id(d.Node), c.names.id(string(d.Reason))
	case *schemas.NodeChange:
		r.kind, r.node, r.word = kindNode, c.names.id(d.Node), c.names.id(string(d.State))
	}
	c.records = append(c.records, r)
}
