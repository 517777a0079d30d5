package choice_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/router/choice"
	"example.com/allot/schemas"
)

const limited = `
maximum_allocation: {vcores: 12}
partitions: {ml: {}, spare: {exclusive: false}}
root:
  queues:
    default: {}
    stopped: {state: stopped}
    paused: {state: paused}
    plain: {partitions: {}}
    capped: {max: {vcores: 3}}
    brief: {max_run: 1m, user_max: {vcores: 5}}
    teams: {create_queues: true}
    org: {maximum_allocation: {vcores: 2}, queues: {deep: {}}}
`

func TestEachObstacleHasItsWords(t *testing.T) {
	f := newFleet(t)
	f.add("eu", limited,
		node("a", `"capacity":{"vcores":4},"rack":"r1","labels":{"os":"linux"}`),
		node("b", `"capacity":{"vcores":4},"rack":"r2"`),
		node("g", `"capacity":{"vcores":4,"gpu":2},"partition":"ml"`))
	const one = `"resources":{"vcores":1},`
	for fields, want := range map[string]string{
		one + `"queue":"deep"`:                                 "only eu could run it: eu has room",
		one + `"queue":"teams.new"`:                            "only eu could run it: eu has room",
		one + `"cells":["us"]`:                                 "no cell could run it: eu is not among the request's cells; us is not in the cells file",
		one + `"queue":"typo"`:                                 "every cell would reject it, so eu was to answer: eu has no such leaf queue",
		one + `"queue":"org"`:                                  "eu has no such leaf queue",
		one + `"queue":"stopped"`:                              "eu has stopped the queue",
		one + `"queue":"paused"`:                               "no cell could run it: eu has paused the queue",
		one + `"queue":"plain","partition":"ml"`:               "eu does not let the queue use that partition",
		`"resources":{"vcores":3},"queue":"root.org.deep"`:     "eu has a maximum_allocation below its size",
		`"resources":{"vcores":4},"queue":"capped"`:            "eu has a max for the queue below its size",
		one + `"queue":"brief","gang":true,"count":6`:          "eu has a user_max below its size",
		one + `"queue":"brief","max_run_seconds":61`:           "eu has a max_run below its max_run_seconds",
		one + `"partition":"spare"`:                            "no cell could run it: eu has no nodes in its partition",
		`"resources":{"vcores":5}`:                             "eu has no node large enough",
		`"resources":{"gpu_milli":500},"partition":"ml"`:       "that names its GPUs, as a fraction needs",
		one + `"require":{"os":["bsd"]}`:                       "with the labels that it requires",
		one + `"nodes":["z"],"relax_locality":false`:           "among those that it names",
		one + `"require":{"os":["linux"]},"avoid_nodes":["a"]`: "outside its avoid_nodes",
		one + `"gang":true,"count":9`:                          "eu has too few nodes that suit it for the whole gang",
		one + `"gang":true,"count":5,"within":"rack"`:          "eu has no place for the whole gang that meets its within",
	} {
		if _, why := f.choose(f.request(fields)); !strings.HasSuffix(why.String(), want) {
			t.Errorf("%s: got %q, want it to end in %q", fields, why, want)
		}
	}
}

// An empty cell's own scheduler is the judge: it starts, rejects or keeps a request just when the chooser says that it would.
func TestVerdictsAgreeWithTheCell(t *testing.T) {
	seen := map[choice.Obstacle]int{}
	for seed := range uint64(40) {
		dice := dice{rand.New(rand.NewPCG(seed, 0))}
		f := newFleet(t)
		f.add("eu", limited+"locality_wait: 0s\n"+dice.pick("", "", "minimum_allocation: {vcores: 2}", "minimum_allocation: {gpu: 1}"), dice.nodes()...)
		for range 60 {
			fields := dice.request()
			request := f.request(fields)
			cell, why := f.choose(request)
			obstacle := why.Verdicts()[0].Obstacle
			seen[obstacle]++

			started, rejected := f.try("eu", request)
			// Rollups do not tell a max in percent, under which a request waits, from a fixed one.
			rejectsAsSaid := rejected == (cell != "" && obstacle != choice.None) || obstacle == choice.AboveQueueMax || rejected && request.Queue == "capped"
			if started != (obstacle == choice.None) || !rejectsAsSaid {
				t.Fatalf("seed %d, %s: started %v, rejected %v, but %s", seed, fields, started, rejected, why)
			}
		}
	}
	for obstacle := choice.UnknownQueue; obstacle <= choice.NoDomain; obstacle++ {
		if seen[obstacle] == 0 {
			t.Errorf("no request met a cell that %s", obstacle)
		}
	}
	if seen[choice.None] < 300 {
		t.Errorf("only %d requests could run", seen[choice.None])
	}
}

// try sends a request to a cell, and then takes it away again.
func (f *fleet) try(cell string, request *schemas.Request) (started, rejected bool) {
	decisions := f.send(cell, request)
	if _, rejected := decisions[0].(*schemas.Reject); rejected {
		return false, true
	}
	outcomes := outcomesOf(decisions)
	f.send(cell, append(outcomes, &schemas.Cancel{App: request.App, ID: request.ID})...)
	return len(outcomes) > 0, false
}

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// rarely returns one of the choices a quarter of the time.
func (d dice) rarely(choices ...string) string { return d.pick("", "", "", d.pick(choices...)) }

func (d dice) nodes() (nodes []schemas.Event) {
	for i := range 2 + d.IntN(9) {
		nodes = append(nodes, node(fmt.Sprint("n", i), d.pick(
			`"capacity":{"vcores":2}`, `"capacity":{"vcores":4}`, `"capacity":{"vcores":8,"gpu":1}`, `"capacity":{"vcores":8},"devices":{"gpu":["0","1"]}`)+
			d.pick("", `,"rack":"r1"`, `,"rack":"r2"`)+
			d.pick("", `,"labels":{"os":"linux"}`, `,"labels":{"os":"bsd","zone":"a"}`, `,"labels":{"os":"linux","zone":"b"}`)+
			d.rarely(`,"partition":"ml"`, `,"partition":"spare"`)))
	}
	return nodes
}

func (d dice) request() string {
	gang := fmt.Sprintf(`,"gang":true,"count":%d`, 2+d.IntN(6)) + d.pick("", `,"within":"node"`, `,"within":"rack"`, `,"within":"zone"`)
	return `"resources":` + d.pick(`{"vcores":1}`, `{"vcores":1}`, `{"vcores":3}`, `{"vcores":7}`, `{"gpu":1}`, `{"gpu_milli":400}`) +
		d.rarely(`,"queue":"typo"`, `,"queue":"stopped"`, `,"queue":"paused"`, `,"queue":"plain"`, `,"queue":"capped"`, `,"queue":"deep"`,
			`,"queue":"brief"`, `,"queue":"brief","max_run_seconds":61`, `,"queue":"teams.new"`, `,"queue":"root.org"`) +
		d.pick("", d.pick(gang, gang, `,"kind":"master"`)) +
		d.rarely(`,"partition":"ml"`, `,"partition":"spare"`) +
		d.rarely(`,"require":{"os":["linux","linux"]}`, `,"require":{"os":["linux","bsd"],"zone":["a"]}`) +
		d.rarely(`,"avoid_nodes":["n0","n1","n1"]`, `,"avoid_nodes":["n2","n3","n4","other"]`) +
		d.rarely(`,"nodes":["n1"]`, `,"nodes":["n0","n2","n2"],"relax_locality":false`, `,"nodes":["n1"],"racks":["r1"],"relax_locality":false`)
}

func TestACellMustLetTheSourceIn(t *testing.T) {
	f := newFleet(t)
	for name, sources := range map[string]map[string]schemas.Source{
		"lacks": nil,
		"queue": {"ci": {Queues: []string{"other"}, Users: []string{"*"}}},
		"user":  {"ci": {Queues: []string{"root"}, Users: []string{"bo"}}},
		"takes": {"ci": {Queues: []string{"build"}, Users: []string{"ana"}}},
	} {
		f.add(name, anyQueue, vcores(1)...)
		cluster := f.rollups(name)[0].(*schemas.ClusterRollup)
		cluster.Settings.Sources = sources
		f.Observe(f.now, name, cluster)
	}
	app := choice.App{Source: "ci", Requests: []*schemas.Request{f.request(tasks("build", 1))}}
	cell, why := f.Choose(app, f.candidates)
	if cell != "takes" || len(why.Verdicts()) != len(f.candidates) {
		t.Errorf("it went to %q: %s", cell, why)
	}
	want := map[string]choice.Obstacle{"lacks": choice.UnknownSource, "queue": choice.SourceForbidden, "user": choice.SourceForbidden}
	for _, verdict := range why.Verdicts() {
		if verdict.Obstacle != want[verdict.Cell] || verdict.Chosen != (verdict.Cell == "takes") {
			t.Errorf("got %+v", verdict)
		}
	}
	// A cell without the source has no topic on which it could be asked.
	if cell, why := f.Choose(app, []choice.Candidate{{Name: "lacks"}}); cell != "" {
		t.Errorf("it went to %s: %s", cell, why)
	}
}

func TestAMappedRequestIsLeftToTheCell(t *testing.T) {
	f := newFleet(t)
	f.add("eu", `{root: {queues: {all: {}}}, mappings: [{user: "*", queue: all, override: true}]}`, vcores(1)...)
	for _, fields := range []string{`"resources":{"vcores":1}`, tasks("other", 1)} {
		if _, why := f.choose(f.request(fields)); why.Verdicts()[0].Obstacle != choice.None {
			t.Errorf("%s: %s", fields, why)
		}
	}
}

func TestARejectWaitsForACellThatMayYetTakeIt(t *testing.T) {
	f := newFleet(t)
	f.add("eu", "root: {queues: {a: {}}}", vcores(1)...)
	f.add("us", "root: {queues: {b: {}}}", vcores(1)...)
	f.candidates[1].Closed = choice.Silent
	f.expect(tasks("b", 1), "")
	f.expect(tasks("b", 1)+`,"cells":["eu"]`, "eu")
	f.expect(tasks("typo", 1), "eu")
	f.candidates = append(f.candidates, choice.Candidate{Name: "new"})
	_, why := f.choose(f.request(tasks("typo", 1)))
	if want := "no cell could run it: eu has no such leaf queue; us is silent; new has sent no rollups yet"; why.String() != want {
		t.Errorf("got %q, want %q", why, want)
	}
}

func TestAnAppNeedsOneCellForAllItsRequests(t *testing.T) {
	f := newFleet(t)
	wide, gpu := node("wide", `"capacity":{"vcores":64}`), node("gpu", `"capacity":{"gpu":1}`)
	f.add("wide", anyQueue, wide)
	f.add("gpu", anyQueue, gpu)
	requests := []*schemas.Request{f.request(`"resources":{"vcores":64}`), f.request(`"resources":{"gpu":1}`)}
	if cell, why := f.choose(requests...); cell != "" {
		t.Errorf("it went to %s: %s", cell, why)
	}
	f.add("both", anyQueue, wide, gpu)
	if cell, why := f.choose(requests...); cell != "both" {
		t.Errorf("it went to %q: %s", cell, why)
	}
}

func TestNodesThatComeAndGoChangeTheAnswer(t *testing.T) {
	f := newFleet(t)
	const linux = `"resources":{"vcores":1},"require":{"os":["linux"]}`
	f.add("eu", anyQueue, vcores(2)...)
	for _, step := range []struct{ fields, want string }{
		{`"labels":{"os":"bsd"}`, ""},
		{`"labels":{"os":"linux"}`, "eu"},
		{`"labels":{"os":"linux"},"partition":"other"`, ""},
		{`"labels":{"os":"linux"}`, "eu"},
		{`"labels":{"os":"linux"},"state":"down"`, ""},
	} {
		f.now++
		f.send("eu", node("n0", `"capacity":{"vcores":4},`+step.fields))
		f.rollUp("eu")
		f.expect(linux, step.want)
	}
}

func TestACellThatWasMadeAnewLosesItsOldNodesAndQueues(t *testing.T) {
	f := newFleet(t)
	f.add("eu", "root: {queues: {old: {}}}", node("wide", `"capacity":{"vcores":64}`))
	f.now++
	f.add("eu", "root: {queues: {new: {}}}", vcores(1)...)
	var got []choice.Obstacle
	for _, fields := range []string{tasks("new", 1), tasks("old", 1), `"queue":"new","resources":{"vcores":64}`} {
		_, why := f.choose(f.request(fields))
		got = append(got, why.Verdicts()[0].Obstacle)
	}
	if want := []choice.Obstacle{choice.None, choice.UnknownQueue, choice.TooLarge}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
