package routing_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/allot/aggregator"
	"example.com/allot/internal/config"
	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	epoch      = schemas.Time(1_900_000_000_000)
	cellConfig = `
dedupe_window: 20m
app_idle_timeout: 2m
root: {queues: {default: {}, etl: {}}}
sources:
  team: {queues: [default, etl], users: ["*"]}
`
)

// fleet is a router with real schedulers as its cells, in virtual time. All that passes between them is JSON.
type fleet struct {
	t      testing.TB
	now    schemas.Time
	router *routing.Router
	cells  []*cell
	// next is the coming round's batch, and last the result of the one before.
	next routing.Batch
	last routing.Result
	// front has the front results, and refusals what went to the front rejects topic.
	front    []schemas.Decision
	refusals []string
	// starts has every allocate of every cell.
	starts []start
	// before and after, if they are set, are called around each round of the router.
	before func()
	after  func(routing.Result)
}

type start struct {
	*schemas.Allocate
	cell string
	at   schemas.Time
}

// cell has one node, whose worker runs each container as its payload says.
type cell struct {
	name       string
	node       *schemas.Heartbeat
	drain      bool
	scheduler  *scheduler.Scheduler
	aggregator *aggregator.Aggregator
	// A cell that is cut off runs on, but nothing passes between it and the router. One that is dead does nothing.
	cutOff, dead bool
	// nodesLag keeps its nodes' rollups from the router, as a slow partition would.
	nodesLag bool
	skew     schemas.Duration
	// A new leader's first round is marked.
	hasLed  bool
	inbox   []routing.Forward
	direct  []scheduler.Input
	results [][]byte
	rollups [][]byte
	running map[string]outcome
}

type outcome struct {
	at     schemas.Time
	status schemas.Status
}

// newFleet starts cells that are written as name, or name:label for one whose node has that label.
func newFleet(t testing.TB, cells ...string) *fleet {
	f := &fleet{t: t, now: epoch, router: routing.New(), next: routing.Batch{TakeOver: true}}
	for _, spec := range cells {
		f.addCell(spec)
	}
	return f
}

// started is newFleet once the router knows the cells.
func started(t testing.TB, cells ...string) *fleet {
	f := newFleet(t, cells...)
	f.run(12)
	return f
}

func (f *fleet) addCell(spec string) *cell {
	name, label, _ := strings.Cut(spec, ":")
	c := &cell{name: name, running: map[string]outcome{}, scheduler: scheduler.NewConfigured(1, f.config(cellConfig))}
	c.node = &schemas.Heartbeat{Node: name + "-1", Capacity: schemas.Resources{"vcores": 8}, Labels: map[string]string{"has": cmp.Or(label, "nothing")}}
	f.t.Cleanup(c.scheduler.Close)
	f.cells = append(f.cells, c)
	f.listCells()
	return c
}

func (f *fleet) config(text string) *schemas.Config {
	parsed, err := config.Parse("cell.yaml", []byte(text))
	if err != nil {
		f.t.Fatal(err)
	}
	return parsed
}

// listCells passes the cells file, without the cells that are named.
func (f *fleet) listCells(without ...string) {
	f.next.Cells = []routing.CellSetting{}
	for _, c := range f.cells {
		if !slices.Contains(without, c.name) {
			f.next.Cells = append(f.next.Cells, routing.CellSetting{Name: c.name, Drain: c.drain})
		}
	}
}

func (f *fleet) cell(name string) *cell {
	return f.cells[slices.IndexFunc(f.cells, func(c *cell) bool { return c.name == name })]
}

func decode(text []byte) schemas.Event {
	event, err := schemas.DecodeLiveEvent(text)
	if refusal, invalid := errors.AsType[*schemas.EventError](err); invalid {
		return refusal
	}
	return event
}

func (f *fleet) send(events ...string) { f.sendFrom("", events...) }

func (f *fleet) sendFrom(source string, events ...string) {
	for _, event := range events {
		f.next.Inputs = append(f.next.Inputs, routing.Input{Event: decode([]byte(event)), Source: source})
	}
}

// request is for one core. Each of its further fields is a member of a JSON object.
func request(app, id string, fields ...string) string {
	return event("request", app, id, append(fields, `"user":"ana","resources":{"vcores":1}`)...)
}

func event(kind, app, id string, fields ...string) string {
	if id != "" {
		fields = append(fields, fmt.Sprintf(`"id":%q`, id))
	}
	return fmt.Sprintf(`{"type":%q,%s}`, kind, strings.Join(append(fields, fmt.Sprintf(`"app":%q`, app)), ","))
}

func evacuate(cell string) string { return fmt.Sprintf(`{"type":"evacuate","cell":%q}`, cell) }

// takes says how many seconds each index runs. The last figure is for all further ones.
func takes(seconds ...int) string { return fails(0, seconds...) }

// fails is takes for containers whose first so many runs fail.
func fails(times int, seconds ...int) string {
	payload, _ := json.Marshal(script{seconds, times})
	return `"payload":` + string(payload)
}

type script struct {
	Seconds []int
	Fails   int
}

func needs(label string) string { return fmt.Sprintf(`"require":{"has":[%q]}`, label) }

// run goes on for so many seconds, with a round of the router and of each cell in each.
func (f *fleet) run(seconds int) {
	for range seconds {
		f.now = f.now.Add(schemas.Second)
		f.route()
		for f.last.More {
			f.route()
		}
		for _, c := range f.cells {
			if !c.dead {
				f.schedule(c)
			}
		}
	}
}

// sendTo has the next apps go to one cell, as long as nothing else is sent with them.
func (f *fleet) sendTo(name string, events ...string) {
	for _, c := range f.cells {
		c.drain = c.name != name
	}
	f.listCells()
	f.send(events...)
	f.run(1)
	for _, c := range f.cells {
		c.drain = false
	}
	f.listCells()
}

func (f *fleet) route() {
	if f.before != nil {
		f.before()
	}
	batch := f.next
	batch.Now, batch.Journal, f.next = f.now, "journal-1", routing.Batch{}
	for _, c := range f.cells {
		if !c.cutOff && !c.dead {
			f.read(c, &batch)
		}
	}
	f.last = f.router.Round(batch)
	for _, forward := range f.last.Forwards {
		f.cell(forward.Cell).inbox = append(f.cell(forward.Cell).inbox, forward)
	}
	for _, record := range f.last.Results {
		d := must.Value(schemas.DecodeDecision(record.Value))
		if want := uint64(len(f.front) + 1); d.Head().Seq != want || record.Seq != want || schemas.ViaOf(d).Route != nil {
			f.t.Fatalf("front result %d is %s", want, record.Value)
		}
		f.front = append(f.front, d)
	}
	for _, refusal := range f.last.Refusals {
		f.refusals = append(f.refusals, refusal.Message)
	}
	if f.after != nil {
		f.after(f.last)
	}
}

// read gives the router each result twice, as a cell's takeover may.
func (f *fleet) read(c *cell, batch *routing.Batch) {
	for _, value := range slices.Concat(c.results, c.results) {
		d := must.Value(schemas.DecodeDecision(value))
		batch.Results = append(batch.Results, routing.CellResult{Cell: c.name, Partition: len(schemas.AppOf(d).Name) % 2, Decision: d})
	}
	var lagging [][]byte
	for _, value := range c.rollups {
		rollup := must.Value(schemas.DecodeRollup(value))
		if c.nodesLag && rollup.Scope() == "node" {
			lagging = append(lagging, value)
		} else {
			batch.Rollups = append(batch.Rollups, routing.CellRollup{Cell: c.name, Rollup: rollup})
		}
	}
	c.results, c.rollups = nil, lagging
}

func (f *fleet) schedule(c *cell) {
	now := f.now.Add(c.skew)
	if !c.hasLed {
		c.aggregator = aggregator.New(c.scheduler, math.MaxInt)
	}
	result := c.scheduler.Round(scheduler.Batch{Now: now, HeardUntil: now, Relisten: !c.hasLed, Inputs: c.inputs(f.now)})
	c.hasLed = true
	for _, d := range result.Decisions {
		if topic, _ := schemas.RouteDecision(d); topic == schemas.TopicResults {
			c.results = append(c.results, schemas.AppendDecision(nil, d))
		}
		switch d := d.(type) {
		case *schemas.Allocate:
			c.running[d.Container] = f.begin(c, d)
		case *schemas.Stop:
			c.running[d.Container] = outcome{f.now, schemas.StatusKilled}
		}
	}
	for _, rollup := range append(result.Finals, c.aggregator.AfterRound(result.Decisions)...) {
		c.rollups = append(c.rollups, schemas.AppendRollup(nil, rollup))
	}
}

func (c *cell) inputs(now schemas.Time) []scheduler.Input {
	inputs := append(c.direct, scheduler.Input{Event: new(*c.node)})
	c.direct = nil
	for _, container := range slices.Sorted(maps.Keys(c.running)) {
		if end := c.running[container]; end.at <= now {
			inputs = append(inputs, scheduler.Input{Event: &schemas.Outcome{Container: container, Status: end.status}})
			delete(c.running, container)
		}
	}
	if c.cutOff {
		return inputs
	}
	for _, forward := range c.inbox {
		inputs = append(inputs, scheduler.Input{Event: decode(forward.Value), Source: forward.Source})
	}
	c.inbox = nil
	return inputs
}

func (f *fleet) begin(c *cell, d *schemas.Allocate) outcome {
	plan := script{Seconds: []int{1}}
	if d.Payload != nil {
		if err := json.Unmarshal(d.Payload, &plan); err != nil {
			f.t.Fatal(err)
		}
	}
	end := outcome{f.now.Add(schemas.Duration(plan.Seconds[min(d.Index, len(plan.Seconds)-1)]) * schemas.Second), schemas.StatusSucceeded}
	if len(f.startsOfIndex(d)) < plan.Fails {
		end.status = schemas.StatusFailed
	}
	f.starts = append(f.starts, start{d, c.name, f.now})
	return end
}

func (f *fleet) startsOfIndex(d *schemas.Allocate) (starts []start) {
	for _, s := range f.starts {
		if s.Index == d.Index && s.Request == d.Request && s.App == d.App && s.Source == d.Source {
			starts = append(starts, s)
		}
	}
	return starts
}

// revive starts a dead cell again, under a new leader.
func (c *cell) revive() { c.dead, c.hasLed = false, false }

// told returns the front results of an app in short, without its ends. The app may be written name@source.
func (f *fleet) told(app string) (lines []string) {
	name, source, _ := strings.Cut(app, "@")
	for _, d := range f.front {
		if line := short(d); line != "" && schemas.AppOf(d) == (schemas.AppName{Source: source, Name: name}) {
			lines = append(lines, strings.TrimSuffix(line+" @"+schemas.ViaOf(d).Cell, " @"))
		}
	}
	return lines
}

func short(d schemas.Decision) string {
	switch d := d.(type) {
	case *schemas.Accept:
		if d.Duplicate {
			return "duplicate " + d.Request
		}
		return "accept " + d.Request
	case *schemas.Reject:
		return fmt.Sprintf("reject %s %s", d.Request, d.Reason)
	case *schemas.Answer:
		return strings.Join(strings.Fields(fmt.Sprint(d.Event, " ", d.Request, " ", d.Result)), " ")
	case *schemas.Progress:
		return fmt.Sprintf("progress %s %s", d.Request, d.Stage)
	case *schemas.Done:
		return fmt.Sprintf("done %s %d/%d/%d", d.Request, d.Succeeded, d.Failed, d.Cancelled)
	}
	return ""
}

// ran returns where an app's containers started, as request/index.attempt@cell.
func (f *fleet) ran(app string) (lines []string) {
	for _, s := range f.starts {
		if s.App == app {
			lines = append(lines, fmt.Sprintf("%s/%d.%d@%s", s.Request, s.Index, s.Attempt, s.cell))
		}
	}
	return lines
}

func (f *fleet) expect(got []string, want ...string) {
	f.t.Helper()
	if !slices.Equal(got, want) {
		f.t.Fatalf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func (f *fleet) expectStates(want ...string) {
	f.t.Helper()
	var got []string
	for _, c := range f.router.Cells() {
		got = append(got, c.Name+" "+string(c.State))
	}
	f.expect(got, want...)
}

// latest returns the last front result of a type.
func latest[D schemas.Decision](f *fleet) (found D) {
	for _, d := range f.front {
		if is, ok := d.(D); ok {
			found = is
		}
	}
	return found
}

func (f *fleet) expectIn(text, part string) {
	f.t.Helper()
	if !strings.Contains(text, part) {
		f.t.Fatalf("%q lacks %q", text, part)
	}
}
