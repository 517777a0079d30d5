package choice_test

import (
	"fmt"
	"math"
	"testing"

	"example.com/allot/aggregator"
	"example.com/allot/internal/config"
	"example.com/allot/internal/router/choice"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const start = schemas.Time(schemas.Day)

// fleet has real schedulers as cells, so that the chooser reads real rollups.
type fleet struct {
	*choice.Chooser
	t          testing.TB
	now        schemas.Time
	cells      map[string]*scheduler.Scheduler
	candidates []choice.Candidate
	requests   int
}

func newFleet(t testing.TB) *fleet {
	return &fleet{Chooser: choice.New(), t: t, now: start, cells: map[string]*scheduler.Scheduler{}}
}

// add starts a cell, or makes it anew.
func (f *fleet) add(name, yaml string, nodes ...schemas.Event) {
	if f.cells[name] == nil {
		f.candidates = append(f.candidates, choice.Candidate{Name: name})
	}
	f.cells[name] = scheduler.New(1)
	f.t.Cleanup(f.cells[name].Close)
	parsed := must.Value(config.Parse("test", []byte(yaml)))
	parsed.SilentAfter, parsed.NodeTimeout = schemas.Never, schemas.Never
	f.send(name, &schemas.Configure{Config: parsed})
	f.send(name, nodes...)
	f.rollUp(name)
}

func (f *fleet) send(cell string, events ...schemas.Event) (decisions []schemas.Decision) {
	batch := scheduler.Batch{Now: f.now, HeardUntil: f.now}
	for _, event := range events {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: event, Stamp: f.now})
	}
	for more := true; more; batch.Inputs = nil {
		result := f.cells[cell].Round(batch)
		if len(result.Refusals) > 0 {
			f.t.Fatalf("%s refused an event: %s", cell, result.Refusals[0].Message)
		}
		for _, final := range result.Finals {
			f.Observe(f.now, cell, final)
		}
		decisions, more = append(decisions, result.Decisions...), result.More
	}
	return decisions
}

func (f *fleet) rollups(cell string) []schemas.Rollup {
	f.send(cell)
	return aggregator.New(f.cells[cell], math.MaxInt).Everything()
}

func (f *fleet) rollUp(cell string) {
	for _, rollup := range f.rollups(cell) {
		f.Observe(f.now, cell, rollup)
	}
}

// request takes the fields that follow app, id and user.
func (f *fleet) request(fields string) *schemas.Request {
	f.requests++
	text := fmt.Sprintf(`{"type":"request","app":"app%d","id":"r","user":"ana",%s}`, f.requests, fields)
	return must.Value(schemas.DecodeEvent([]byte(text))).(*schemas.Request)
}

func (f *fleet) choose(requests ...*schemas.Request) (string, choice.Reason) {
	return f.Choose(choice.App{Requests: requests}, f.candidates)
}

// expect checks where a request goes.
func (f *fleet) expect(fields, want string) {
	f.t.Helper()
	got, why := f.choose(f.request(fields))
	if got != want {
		f.t.Errorf("%s went to %q, and not to %q: %s", fields, got, want, why)
	}
}

// node takes the fields that follow the node's name.
func node(name, fields string) schemas.Event {
	return must.Value(schemas.DecodeEvent(fmt.Appendf(nil, `{"type":"heartbeat","node":%q,%s}`, name, fields)))
}

// vcores returns so many nodes of 4 vcores.
func vcores(nodes int) (events []schemas.Event) {
	for i := range nodes {
		events = append(events, node(fmt.Sprint("n", i), `"capacity":{"vcores":4}`))
	}
	return events
}

// tasks returns the fields of a request for so many containers of 1 vcore.
func tasks(queue string, count int) string {
	return fmt.Sprintf(`"queue":%q,"count":%d,"resources":{"vcores":1}`, queue, count)
}

const anyQueue = "root: {create_queues: true}"
