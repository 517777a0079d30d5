package routing_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

var seeds = flag.Int("seeds", 4, "how many random fleets to run") //nolint:gochecknoglobals // It is a flag of the test binary.

// TestRandomFleets has submitters, outages and evacuations at random. With an odd seed, the router starts again before every round.
func TestRandomFleets(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, uint64(seed))
			w.watchStorage(seed%2 == 1)
			w.play(240)
			w.calm()
			w.checkAnswers()
			w.checkStarts()
			w.expectOneCellAtATime()
		})
	}
}

type world struct {
	*fleet
	random *rand.Rand
	// sent has each event's app by its correlation id, and requests each request's event without one.
	sent     map[string]schemas.AppName
	requests map[requestName]string
	// toldAt has the time of each front result.
	toldAt []schemas.Time
}

type requestName struct {
	app schemas.AppName
	id  string
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		fleet: newFleet(t, "asia", "eu:gpu", "us:gpu"), random: rand.New(rand.NewPCG(seed, 16)),
		sent: map[string]schemas.AppName{}, requests: map[requestName]string{},
	}
	w.cell("eu").skew, w.cell("us").skew = schemas.Hour, -schemas.Hour
	return w
}

// watchStorage keeps a standby, which takes snapshots a part a round. A restart reads its last one and the rounds since, or a new one of the leader.
func (w *world) watchStorage(restarts bool) {
	standby := routing.New()
	snapshot := standby.BeginSnapshot()
	var parts, complete [][]byte
	var rounds []routing.Result
	begunAt, completeAt := 0, 0
	recovered := func() *routing.Router {
		r := restored(w.t, complete)
		for _, round := range rounds[completeAt:] {
			replay(w.t, r, round)
		}
		return r
	}
	w.after = func(round routing.Result) {
		for len(w.toldAt) < len(w.front) {
			w.toldAt = append(w.toldAt, w.now)
		}
		replay(w.t, standby, round)
		rounds = append(rounds, round)
		part, last := snapshot.Next(1500)
		parts = append(parts, part)
		if last {
			complete, completeAt = parts, begunAt
			expectSameState(w.t, recovered(), w.router)
			snapshot, parts, begunAt = standby.BeginSnapshot(), nil, len(rounds)
		}
	}
	w.before = func() {
		switch {
		case !restarts:
		case len(rounds)%2 == 0:
			w.router = restored(w.t, snapshotOf(w.router))
		default:
			w.router = recovered()
		}
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) play(seconds int) {
	for second := range seconds {
		for range w.random.IntN(3) {
			w.submit(second)
		}
		if w.oneIn(8) {
			w.disturb(w.cells[w.random.IntN(len(w.cells))])
		}
		w.run(1)
	}
}

func (w *world) disturb(c *cell) {
	switch w.random.IntN(8) {
	case 0:
		c.dead = true
	case 1:
		c.cutOff = true
	case 2:
		c.revive()
		c.cutOff = false
	case 3:
		c.drain = !c.drain
		w.listCells()
	case 4:
		w.next.TakeOver = true
		c.inbox = append(c.inbox, w.router.Unanswered(c.name)...)
	default:
		if c.dead || c.cutOff || w.oneIn(6) {
			w.sendTracked(schemas.AppName{}, evacuate(c.name))
		}
	}
}

func (w *world) sendTracked(app schemas.AppName, event string) {
	id := fmt.Sprint(len(w.sent))
	w.sent[id] = app
	w.sendFrom(app.Source, strings.TrimSuffix(event, "}")+fmt.Sprintf(`,"meta":{"correlation_id":%q}}`, id))
}

func (w *world) submit(second int) {
	app := schemas.AppName{Name: fmt.Sprint("app", second/20+w.random.IntN(4))}
	if w.oneIn(3) {
		app.Source = "team"
	}
	id := fmt.Sprint(w.random.IntN(6))
	switch w.random.IntN(20) {
	case 0:
		w.sendTracked(app, event("cancel", app.Name, id, fmt.Sprintf(`"keep_running":%v`, w.oneIn(2))))
	case 1, 2:
		w.sendTracked(app, event("cancel", app.Name, id, fmt.Sprintf(`"indexes":[%d]`, w.random.IntN(3))))
	case 3, 4:
		w.sendTracked(app, event("update", app.Name, []string{"", id}[w.random.IntN(2)], fmt.Sprintf(`"held":%v,"priority":%d`, w.oneIn(2), second)))
	case 5:
		w.sendTracked(app, event("finish", app.Name, "", fmt.Sprintf(`"status":%q`, []string{"succeeded", "killed"}[w.random.IntN(2)])))
	default:
		name := requestName{app, id}
		if w.requests[name] == "" {
			w.requests[name] = request(app.Name, id, w.randomFields(id)...)
		}
		w.sendTracked(app, w.requests[name])
	}
}

func (w *world) randomFields(id string) []string {
	fields := []string{fails(w.random.IntN(5)/3, 1+w.random.IntN(30), 1+w.random.IntN(30)), fmt.Sprintf(`"count":%d`, 1+w.random.IntN(4))}
	maybe := func(n int, choices ...string) {
		if w.oneIn(n) {
			fields = append(fields, choices[w.random.IntN(len(choices))])
		}
	}
	maybe(3, `"gang":true`, `"max_running":1`)
	maybe(4, `"retries":1`, `"retries":2`, `"max_losses":0`)
	maybe(5, needs("gpu"), needs("gpu"), needs("fpga"), `"cells":["eu","asia"]`)
	maybe(10, `"max_wait_seconds":40`)
	if parent := fmt.Sprint(w.random.IntN(6)); parent != id {
		maybe(3, fmt.Sprintf(`"after":[%q]`, parent), fmt.Sprintf(`"after":[{"id":%q,"on":"ended"}]`, parent), fmt.Sprintf(`"after":[{"id":%q,"on":"failed"}]`, parent))
	}
	return fields
}

// calm mends every cell, lets work run, and then kills what is held or could run nowhere.
func (w *world) calm() {
	for _, c := range w.cells {
		c.revive()
		c.cutOff, c.drain = false, false
	}
	w.listCells()
	w.run(90)
	for number := range 16 {
		for _, source := range []string{"", "team"} {
			app := schemas.AppName{Source: source, Name: fmt.Sprint("app", number)}
			w.sendTracked(app, event("finish", app.Name, "", `"status":"killed"`))
		}
	}
	w.run(15)
	for _, c := range w.router.Cells() {
		if c.State != routing.CellReady || c.Apps+c.OpenRequests+c.Unanswered+w.router.Waiting() != 0 {
			w.t.Fatalf("at the end %d apps wait, and a cell is %+v", w.router.Waiting(), c)
		}
	}
}

// checkAnswers expects one answer to each event, and for each request that was accepted one accept and one done, with all else between.
func (w *world) checkAnswers() {
	open, over := map[requestName]int{}, map[requestName]bool{}
	for _, result := range w.front {
		var meta schemas.Meta
		name, sound := requestName{app: schemas.AppOf(result)}, true
		switch d := result.(type) {
		case *schemas.Accept:
			meta, name.id = d.Meta, d.Request
			sound = d.Duplicate == (open[name] > 0 || over[name])
			open[name] += d.Count
		case *schemas.Reject:
			meta, name.id = d.Meta, d.Request
			sound = open[name] == 0 && !over[name]
		case *schemas.Answer:
			meta = d.Meta
		case *schemas.End:
			name.id = d.Request
			sound = open[name] > 0
		case *schemas.Done:
			name.id = d.Request
			sound = open[name] == d.Succeeded+d.Failed+d.Cancelled
			open[name], over[name] = 0, true
		}
		if app, awaited := w.sent[meta[schemas.MetaCorrelation]]; !sound || meta != nil && (!awaited || app != name.app) {
			w.t.Fatalf("%s does not follow from\n%s", schemas.AppendDecision(nil, result), strings.Join(w.told(name.app.Name+"@"+name.app.Source), "\n"))
		}
		delete(w.sent, meta[schemas.MetaCorrelation])
	}
	if len(w.sent) > 0 || len(over) != len(open) {
		w.t.Fatalf("%d of %d requests are done, and these events have no answer: %v", len(over), len(open), w.sent)
	}
}

// checkStarts expects that nothing starts once the submitter was told that it is over, or twice if it must not.
func (w *world) checkStarts() {
	for i, result := range w.front {
		for _, s := range w.starts {
			if s.at >= w.toldAt[i] && schemas.AppOf(s.Allocate) == schemas.AppOf(result) && isEndedBy(s, result) {
				w.t.Fatalf("%s started in %s after %s", s.Container, s.cell, schemas.AppendDecision(nil, result))
			}
		}
	}
	for _, s := range w.starts {
		once := strings.Contains(w.requests[requestName{schemas.AppOf(s.Allocate), s.Request}], `"max_losses":0`)
		if once && slices.ContainsFunc(w.startsOfIndex(s.Allocate), func(other start) bool { return other != s }) {
			w.t.Fatalf("%s has max_losses: 0, and ran twice", s.Container)
		}
	}
}

func isEndedBy(s start, result schemas.Decision) bool {
	switch d := result.(type) {
	case *schemas.Done:
		return d.Request == s.Request
	case *schemas.End:
		id, _ := schemas.ParseContainerID(d.Container)
		return d.Request == s.Request && id.Index == s.Index && !d.WillRetry && s.Gang == nil
	}
	return false
}
