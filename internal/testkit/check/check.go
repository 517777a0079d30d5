// Package check audits a run from its records alone. It shares no logic with
// the scheduler, so that a fault in one cannot hide the same fault in the other.
//
// Records may come in any order and any number of times. Check puts the
// decisions in order of seq, and only then judges them. It fails a run for:
//
//   - a gap in seq, two different records with one seq, or a decision that a consumer would drop unseen;
//   - a request with more or fewer answers than copies, or an accepted one without exactly one done;
//   - an allocate without exactly one end, an end that nothing explains, or an index that runs twice at once;
//   - a node over its capacity, or a device that is given twice or that its node never named;
//   - a start before a retry's pause is over, before a parent or not_before allows it, or beyond max_running;
//   - a lost on a healthy node, or one as unseen before start_timeout;
//   - a record on a source's topic that is not its own, or one of its own that is missing or out of order there;
//   - a rollup's counter that goes back, or last totals that differ from the decisions.
//
// In a fleet, each cell must keep those rules, and the front those on seq, answers, done and sources.
// A fleet also fails for:
//
//   - an app in two cells, unless the first was evacuated, or a request in a cell that its cells leave out;
//   - an allocate in an app's old cell that was decided after the first in its new one;
//   - an attempt that does not rise across a move, or a move of work with max_losses: 0;
//   - work that runs in a new cell after the front reported it as ended or cancelled;
//   - a cell's result without its cell, or with the wrong one;
//   - an end that the front shows twice, or never although its cell was not evacuated.
package check

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"

	"example.com/allot/schemas"
)

// Options chooses the checks that hold only for some runs.
type Options struct {
	// Drained means that the run is over: every request was answered, every
	// accepted one is done, and every container has ended.
	Drained bool
	// Totals means that the last rollups were taken after the last decision, so
	// that their totals must match the decisions.
	Totals bool
	// Stored means that Record was given all that the topics hold, and that allot has read all of it.
	// Each copy of a request or an order then has one answer, and the rejects are the events that do not decode.
	Stored bool
	// Copied means that Record was also given the sources' own topics, and that allot has copied all that they are due.
	Copied bool
	// Healthy means that the nodes, but for the Dead, kept sending heartbeats and ran
	// what they were given. Nothing on them may be lost, and each end follows an outcome or a stop.
	Healthy bool
	Dead    []string
	// DedupeWindow is how long after its end a request cannot be accepted anew.
	// Zero means the default configuration's.
	DedupeWindow schemas.Duration
}

// Checker collects records. It is safe for concurrent use.
type Checker struct {
	mu sync.Mutex

	requests  table[requestName]
	names     table[string] // of nodes, queues, states and statuses
	resources table[string]
	shapes    table[shape]
	devices   table[device]

	counts map[id][]int // by request: each count that an event gave it
	// largest is by node: the most that a heartbeat gave it of each resource. A node is held to that,
	// since the topics do not say between which decisions a heartbeat was read.
	largest  map[id]shape
	records  []record
	counters map[seriesName][]sample

	// retryDelays is by request that may fail twice and run again: the least that an event gave it.
	retryDelays map[id]schemas.Duration

	// leastStartTimeout is the least that a config event gave, or 0 if none came: a configuration may also come from a file.
	leastStartTimeout schemas.Duration

	// gates is by request that has one.
	gates map[id]gate

	inherited map[string]bool

	// isFront says that the topics are a router's. The rest is what forwarded events say.
	isFront bool
	routes  map[routeName]bool
	moved   map[id]*schemas.Moved
	gangs   map[id]bool

	copies   map[id]int // by request: the events that ask for it
	orders   map[order]int
	outcomes map[outcome]bool
	// highestSeq is by partition, and unusable and rejected are by an event's place.
	highestSeq         map[Place]uint64
	unusable, rejected map[string]bool
	// routedOrders is by place too. One that a cell refuses is on its rejects topic, although it is valid.
	routedOrders map[string]order

	sources copyLedger

	events, rollups int
	seed            maphash.Seed
	encoded         []byte
}

type requestName struct {
	app schemas.AppName
	id  string
}

func (r requestName) String() string {
	if r.app.Source == "" {
		return r.app.Name + "/" + r.id
	}
	return r.app.Name + "/" + r.id + "@" + r.app.Source
}

// order is what an answer repeats of its event.
type order struct {
	event         string
	app           schemas.AppName
	request, node string // an evacuate has its cell for a node
}

type outcome struct {
	container string
	status    id
}

// New returns a Checker that has seen nothing.
func New() *Checker {
	return &Checker{
		counts: map[id][]int{}, largest: map[id]shape{}, counters: map[seriesName][]sample{},
		copies: map[id]int{}, orders: map[order]int{}, outcomes: map[outcome]bool{},
		highestSeq: map[Place]uint64{}, unusable: map[string]bool{}, rejected: map[string]bool{},
		gates: map[id]gate{}, retryDelays: map[id]schemas.Duration{}, inherited: map[string]bool{}, seed: maphash.MakeSeed(),
		routedOrders: map[string]order{}, routes: map[routeName]bool{}, moved: map[id]*schemas.Moved{}, gangs: map[id]bool{},
	}
}

// Event takes an event that is on no source's topic.
func (c *Checker) Event(event schemas.Event) { c.EventFrom("", event) }

// EventFrom takes an event from a source's topic.
func (c *Checker) EventFrom(source string, event schemas.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.event(source, event)
}

// Inherit says that some apps were stored before apps had sources, so that every source's events with their names mean them.
// It must come before those events.
func (c *Checker) Inherit(apps ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range apps {
		c.inherited[name] = true
	}
}

// appOf returns the app that an event from a topic means. An order may name a source itself.
func (c *Checker) appOf(from, named, app string) schemas.AppName {
	if c.inherited[app] {
		return schemas.AppName{Name: app}
	}
	return schemas.AppName{Source: cmp.Or(from, named), Name: app}
}

// orderOf reports whether an event is an order, which gets an answer.
func (c *Checker) orderOf(source string, event schemas.Event) (_ order, isOrder bool) {
	switch e := event.(type) {
	case *schemas.Cancel:
		return order{event: e.Type(), app: c.appOf(source, e.Source, e.App), request: e.ID}, true
	case *schemas.Update:
		return order{event: e.Type(), app: c.appOf(source, e.Source, e.App), request: e.ID}, true
	case *schemas.Finish:
		return order{event: e.Type(), app: c.appOf(source, e.Source, e.App)}, true
	case *schemas.Drain:
		return order{event: e.Type(), node: e.Node}, true
	case *schemas.Resume:
		return order{event: e.Type(), node: e.Node}, true
	case *schemas.Evacuate:
		return order{event: e.Type(), node: e.Cell}, true
	}
	return order{}, false
}

func (c *Checker) event(source string, event schemas.Event) {
	c.events++
	if c.forwardedAgain(schemas.RouteOf(event)) {
		return
	}
	o, isOrder := c.orderOf(source, event)
	if isOrder {
		c.orders[o]++
	}
	switch e := event.(type) {
	case *schemas.Request:
		// Of events that conflict, the topics do not say which came first.
		request, count := c.requests.id(requestName{c.appOf(source, "", e.App), e.ID}), max(e.Count, 1)
		c.copies[request]++
		c.noteRetryDelay(request, e)
		c.noteGate(request, e)
		c.noteMove(request, e)
		if !slices.Contains(c.counts[request], count) {
			c.counts[request] = append(c.counts[request], count)
		}
	case *schemas.Configure:
		c.leastStartTimeout = min(cmp.Or(c.leastStartTimeout, schemas.Never), e.Config.StartsWithin())
	case *schemas.Outcome:
		c.outcomes[outcome{e.Container, c.names.id(string(e.Status))}] = true
	case *schemas.Heartbeat:
		node := c.names.id(e.Node)
		largest := c.largest[node]
		for i, amount := range c.shapeOf(e.Capacity) {
			largest[i] = max(largest[i], amount)
		}
		c.largest[node] = largest
		c.noteDevices(e)
	}
}

// Check judges all that was seen so far. More records, and more calls, may follow.
func (c *Checker) Check(options Options) Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Of the copies of a decision, one that consumers take comes first.
	slices.SortFunc(c.records, func(a, b record) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.delivery, b.delivery)) })

	a := &audit{
		seen:     c,
		options:  options,
		answers:  make([]int, len(c.requests.values)),
		answered: map[order]int{}, refused: map[order]bool{}, ends: map[requestName]ends{},
		stopped:    map[string]bool{},
		lostUnseen: map[string]bool{},
		report:     Report{Events: c.events, Rollups: c.rollups},
		window:     cmp.Or(options.DedupeWindow, schemas.DefaultConfig().DedupeWindow),
		progress:   make([]progress, len(c.requests.values)),
		nodes:      map[id]*node{},
		running:    map[string]*record{},
		queues:     map[id]*tally{},
		held:       map[device]int64{},
	}
	a.decisions()
	if options.Drained {
		a.drained()
	}
	if options.Stored {
		a.eventsOnce()
	}
	a.copiesMatch()
	a.countersRise()
	if options.Totals {
		a.totalsMatch()
	}
	return a.report
}
