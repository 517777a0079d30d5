package export

import (
	"cmp"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// nodeMemory is how long before the period a node's last heartbeat may be: the default node_timeout.
const nodeMemory = 10 * schemas.Minute

// history gathers what the topics say of a period.
type history struct {
	Options
	Tally
	requests map[requestKey]*request
	nodes    map[string]node
	// apps has every app that a result names.
	apps map[schemas.AppName]bool
	// orders has those for a whole app under an empty id.
	orders map[requestKey]orders
	// highest has the seq of the last forwarded event that counted.
	highest map[routedInput]uint64
	// last is the time of the latest decision.
	last schemas.Time
	// typicalMS is the run time of a container of which nothing else is known.
	typicalMS int64
}

type requestKey struct {
	app schemas.AppName
	id  string
}

// requestOf returns the key of a request that a decision names.
func requestOf(decision schemas.Decision, id string) requestKey {
	return requestKey{schemas.AppOf(decision), id}
}

type request struct {
	key    requestKey
	accept *schemas.Accept
	event  *schemas.Request
	sent   schemas.Time
	// updated is the event with its updates, and held says that it is still held, or waits for a request that is.
	updated schemas.Request
	held    bool
	// done is nil while the request is open.
	done *schemas.Done
	// ends is by container, and attempts by index.
	ends     map[string]end
	attempts map[int][]attempt
}

type attempt struct {
	number  int
	started schemas.Time
	waitMS  int64
	// end is zero while it runs.
	end
}

type end struct {
	status    schemas.Status
	runMS     int64
	willRetry bool
}

type node struct {
	*schemas.Heartbeat
	sent schemas.Time
}

func newHistory(options Options) *history {
	return &history{
		Options: options, requests: map[requestKey]*request{}, nodes: map[string]node{}, apps: map[schemas.AppName]bool{},
		orders: map[requestKey]orders{}, highest: map[routedInput]uint64{},
	}
}

func (h *history) takeResult(record *consumers.Record) {
	if record.Err != nil {
		h.Unreadable++
		return
	}
	at := record.Decision.Head().Time
	h.last = max(h.last, at)
	h.apps[schemas.AppOf(record.Decision)] = true
	// An app's results are in order, since they share a key. Of a name that is used again, the first use counts.
	switch d := record.Decision.(type) {
	case *schemas.Accept:
		if key := requestOf(d, d.Request); at < h.To && !d.Duplicate && h.requests[key] == nil {
			h.requests[key] = &request{key: key, accept: d, ends: map[string]end{}, attempts: map[int][]attempt{}}
		}
	case *schemas.Done:
		if at < h.From {
			delete(h.requests, requestOf(d, d.Request))
		} else if r := h.requests[requestOf(d, d.Request)]; r != nil {
			r.done = cmp.Or(r.done, d)
		}
	case *schemas.Answer:
		h.takeAnswer(d)
	case *schemas.End:
		// Others waited for as long as the container held its room. An older end has that time as its run_ms.
		heldMS := cmp.Or(d.HeldMS, d.RunMS)
		if r := h.requests[requestOf(d, d.Request)]; r != nil {
			r.ends[d.Container] = cmp.Or(r.ends[d.Container], end{d.Status, heldMS, d.WillRetry})
		} else if at >= h.From && at-schemas.Time(heldMS) < h.To {
			h.Expired++
		}
	}
}

func (h *history) takeDecision(record *consumers.Record) {
	if record.Err != nil {
		h.Unreadable++
		return
	}
	h.last = max(h.last, record.Decision.Head().Time)
	if d, ok := record.Decision.(*schemas.Allocate); ok {
		if r := h.requests[requestOf(d, d.Request)]; r != nil && d.Seq > r.accept.Seq {
			r.attempts[d.Index] = append(r.attempts[d.Index], attempt{d.Attempt, d.Time, d.WaitMS, r.ends[d.Container]})
		}
	}
}

// takeEvent passes over invalid events, as allot did. It cannot know the rule for unknown fields, so takes those events: only an answer tells if one counted.
func (h *history) takeEvent(record *consumers.Record) {
	if h.isRepeat(record) {
		return
	}
	sent := schemas.Time(record.Time.UnixMilli())
	switch e := record.Lenient().(type) {
	case *schemas.Request:
		// Of several with one name, the accepted one is the last that was sent in time.
		r := h.requests[requestKey{h.appOfEvent(record.Topic, "", e.App), e.ID}]
		if r != nil && (r.event == nil || sent <= r.accept.Time && (sent > r.sent || r.sent > r.accept.Time)) {
			r.event, r.sent = e, sent
		}
	case *schemas.Cancel:
		h.takeCancel(requestKey{h.appOfEvent(record.Topic, e.Source, e.App), e.ID}, e)
	case *schemas.Update:
		h.takeUpdate(requestKey{h.appOfEvent(record.Topic, e.Source, e.App), e.ID}, e, sent)
	case *schemas.Heartbeat:
		h.takeHeartbeat(e, sent)
	}
}

// takeSample takes a copy of a heartbeat, whose own time says when the original was stored.
func (h *history) takeSample(record *consumers.Record) {
	event, _ := schemas.DecodeEvent(record.Value) // What is invalid is no heartbeat.
	if heartbeat, ok := event.(*schemas.Heartbeat); ok && heartbeat.Time != nil {
		h.takeHeartbeat(heartbeat, *heartbeat.Time)
	}
}

func (h *history) takeHeartbeat(heartbeat *schemas.Heartbeat, sent schemas.Time) {
	if sent.Add(nodeMemory) >= h.From && sent < h.To && sent >= h.nodes[heartbeat.Node].sent {
		h.nodes[heartbeat.Node] = node{heartbeat, sent}
	}
}
