package routing

import (
	"cmp"
	"errors"
	"slices"

	"example.com/allot/internal/router/routing/ended"
	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// terms is an event as the router keeps it. Only a request has more than an id and a value.
type terms struct {
	id string
	// value is the event's JSON, which is read again only when it must go elsewhere.
	value   []byte
	digest  uint64
	count   int
	gang    bool
	parents []schemas.Parent
}

func termsOf(e *schemas.Request, digest uint64) terms {
	return terms{id: e.ID, digest: digest, count: max(e.Count, 1), gang: e.Gang, parents: e.After}
}

func (t *terms) code(c *wire.Codec) {
	wire.String(c, &t.id)
	wire.Bytes(c, &t.value)
	wire.Int(c, &t.digest)
	wire.Int(c, &t.count)
	wire.Bool(c, &t.gang)
	wire.Slice(c, &t.parents, func(c *wire.Codec, p *schemas.Parent) {
		wire.String(c, &p.ID)
		wire.String(c, &p.On)
	})
}

// event returns a new copy of the event. That is an *schemas.EventError if a header has taken its meta past a limit.
func (t *terms) event() schemas.Event {
	e, err := schemas.DecodeLiveEvent(t.value)
	if refusal, invalid := errors.AsType[*schemas.EventError](err); invalid {
		return refusal
	}
	return e
}

// request is one whose submitter has had its accept, and not yet its done.
type request struct {
	terms
	number  uint64
	carried bool
	// givesUpAt, unless it is 0, ends its max_wait_seconds while its app waits for a cell.
	givesUpAt schemas.Time
	// past is nil until something befalls the request that another cell would have to know.
	past *past
}

// past is what has become of an open request.
type past struct {
	held          bool
	priority      *int
	maxRunSeconds *int64
	// cancelled is for the whole request, and withdrawn has the indexes that were cancelled by themselves.
	cancelled bool
	withdrawn schemas.IndexSet
	// over has the indexes that will not run again, and tally counts them by how they ended.
	over  schemas.IndexSet
	tally tally
	// parents has those that have ended, which may be forgotten while the request is still open.
	parents map[string]ended.Result
}

type tally struct{ succeeded, failed, cancelled int }

func (t tally) sum() int { return t.succeeded + t.failed + t.cancelled }

func (p *past) code(c *wire.Codec) {
	wire.Bool(c, &p.held)
	codeOptional(c, &p.priority, wire.Int)
	codeOptional(c, &p.maxRunSeconds, wire.Int)
	wire.Bool(c, &p.cancelled)
	wire.Bytes(c, &p.withdrawn)
	wire.Bytes(c, &p.over)
	wire.Ints(c, &p.tally.succeeded, &p.tally.failed, &p.tally.cancelled)
	wire.Map(c, &p.parents, wire.Int)
}

func codeOptional[T any](c *wire.Codec, value **T, item func(*wire.Codec, *T)) {
	present := *value != nil
	wire.Bool(c, &present)
	if present && c.Reading {
		*value = new(T)
	}
	if present {
		item(c, *value)
	}
}

// history is for reading the request's past, and amend for changing it.
func (q *request) history() past { return valueOr(q.past, past{}) }

func (q *request) amend() *past {
	if q.past == nil {
		q.past = &past{}
	}
	return q.past
}

func (q *request) noteParent(id string, result ended.Result) {
	p := q.amend()
	p.parents = withEntry(p.parents, id, result)
}

// settled returns the indexes that no other cell is to run, and how they count.
func (q *request) settled() (schemas.IndexSet, tally) {
	p := q.history()
	all := make(schemas.IndexSet, max(len(p.over), len(p.withdrawn)))
	copy(all, p.over)
	for i, bits := range p.withdrawn {
		all[i] |= bits
	}
	p.tally.cancelled += all.Len() - p.tally.sum()
	return all, p.tally
}

// isSpent reports whether nothing of the request is left for another cell to run.
func (q *request) isSpent() bool {
	_, counts := q.settled()
	return q.history().cancelled || counts.sum() >= q.count
}

// current returns the request with its updates written into it. It was valid when it was accepted.
func (q *request) current() *schemas.Request {
	e, _ := q.event().(*schemas.Request)
	p := q.history()
	e.Priority = valueOr(p.priority, e.Priority)
	if limit := p.maxRunSeconds; limit != nil {
		if e.ExpectedSeconds == e.MaxRunSeconds || e.ExpectedSeconds > *limit {
			e.ExpectedSeconds = 0
		}
		e.MaxRunSeconds = *limit
	}
	return e
}

func inOrder(requests []*request) []*request {
	slices.SortFunc(requests, func(a, b *request) int { return cmp.Compare(a.number, b.number) })
	return requests
}

// forward is an event that a cell has not answered yet.
type forward struct {
	terms
	app  *app
	seq  uint64
	kind forwardKind
	// onMain is set for a source's event that goes on the cell's main topic.
	onMain bool
}

type forwardKind uint8

// The numbers are stored. The last two are the router's own events, whose answers no submitter waits for.
const (
	submittedRequest forwardKind = iota
	submittedOrder
	carriedRequest
	carriedOrder
)

func (f *forward) code(c *wire.Codec) {
	f.terms.code(c)
	wire.Int(c, &f.kind)
	wire.Bool(c, &f.onMain)
}

func (f *forward) output() Forward {
	out := Forward{Cell: f.app.home.name, Seq: f.seq, Value: f.value}
	if !f.onMain {
		out.Source = f.app.source.name
	}
	return out
}
