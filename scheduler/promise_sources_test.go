package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// tenant sends anything under a few names, which every other tenant uses too, and notes all that is for it.
type tenant struct {
	dice
	source  string
	running []string
	heard   []string
}

func (x *tenant) event() schemas.Event {
	app, id := oneOf(x.dice, "etl", "web"), oneOf(x.dice, "r1", "r2", "r3", "r4")
	switch roll := x.IntN(100); {
	case roll < 35 && len(x.running) > 0:
		return &schemas.Outcome{Container: oneOf(x.dice, x.running...), Status: oneOf(x.dice, schemas.StatusSucceeded, schemas.StatusKilled)}
	case roll < 42:
		return &schemas.Cancel{App: app, ID: id, Indexes: oneOf(x.dice, nil, nil, []int{0})}
	case roll < 45:
		return &schemas.Finish{App: app, Status: oneOf(x.dice, "", schemas.StatusKilled)}
	case roll < 55:
		return &schemas.Update{App: app, ID: oneOf(x.dice, "", id), Held: new(x.chance(40))}
	case roll < 58:
		return &schemas.EventError{App: app, ID: id, Order: oneOf(x.dice, "", "cancel"), Message: "invalid"}
	}
	r := requestOf(app, oneOf(x.dice, "ana", "ana", "ana", "bo"), 1+x.IntN(2))
	r.ID, r.Meta = id, schemas.Meta{schemas.MetaNotify: schemas.NotifyProgress}
	if parent := oneOf(x.dice, "r1", "r2", "r3", "r4"); parent != id && x.chance(40) {
		r.After = []schemas.Parent{{ID: parent}}
	}
	return r
}

// hear leaves out the numbers of the decisions and their order in a round, which do depend on the others.
func (x *tenant) hear(result scheduler.Result) {
	var lines []string
	for _, decision := range result.Decisions {
		if schemas.SourceOf(decision) != x.source || schemas.AppOf(decision).Name == "" {
			continue
		}
		switch d := decision.(type) {
		case *schemas.Allocate:
			x.running = append(x.running, d.Container)
		case *schemas.End:
			remove(&x.running, d.Container)
		}
		decision.Head().Seq = 0
		lines = append(lines, string(schemas.AppendDecision(nil, decision)))
	}
	for _, final := range result.Finals {
		if final.Scope() == "app" && schemas.SourceOf(final) == x.source {
			lines = append(lines, string(schemas.AppendRollup(nil, final)))
		}
	}
	slices.Sort(x.running)
	slices.Sort(lines)
	x.heard = append(x.heard, lines...)
}

// shareCluster runs some tenants on a node with room for all, and returns what each has heard.
func shareCluster(t *testing.T, seed int, sources ...string) map[string][]string {
	x, config := newStepper(t), schemas.DefaultConfig()
	anything := schemas.Source{Queues: []string{"root"}, Users: []string{schemas.Everyone}}
	config.Sources = map[string]schemas.Source{"a": anything, "bb": anything}
	config.DedupeWindow, config.AppIdleTimeout, config.MissingTimeout = 12*schemas.Second, 4*schemas.Second, schemas.Never
	config.SilentAfter, config.NodeTimeout = schemas.Never, schemas.Never
	x.send(0, &schemas.Configure{Config: config}, nodeOf("n1", 1000))
	var tenants []*tenant
	for _, source := range sources {
		tenants = append(tenants, &tenant{dice: newDice(3*seed + len(source)), source: source})
	}
	for second := 1; second <= 80; second++ {
		b := scheduler.Batch{Now: atSecond(second)}
		for _, one := range tenants {
			for range one.IntN(4) {
				b.Inputs = append(b.Inputs, scheduler.Input{Event: one.event(), Source: one.source})
			}
		}
		result := x.run(b)
		for _, one := range tenants {
			one.hear(result)
		}
		if second%30 == 0 {
			x.restart()
		}
	}
	if err := x.s.Audit(); err != nil {
		t.Fatal(err)
	}
	heard := map[string][]string{}
	for _, one := range tenants {
		heard[one.source] = one.heard
	}
	return heard
}

// Where there is room for all, nothing that a tenant is told depends on whether others use its names.
func TestASourceHearsWhatItWouldAlone(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seedCount/4+1; seed++ {
		for source, heard := range shareCluster(t, seed, "", "a", "bb") {
			together, alone := strings.Join(heard, "\n"), strings.Join(shareCluster(t, seed, source)[source], "\n")
			if together != alone {
				t.Fatalf("-seed %d -seeds 1: source %q: %s", seed, source, firstDifference(alone, together))
			}
			if !strings.Contains(alone, `"type":"done"`) {
				t.Fatalf("-seed %d -seeds 1: nothing of source %q has ended", seed, source)
			}
		}
	}
}

func from(source string, second int, events ...schemas.Event) scheduler.Batch {
	b := scheduler.Batch{Now: atSecond(second), Inputs: inputsOf(events...)}
	for i := range b.Inputs {
		b.Inputs[i].Source = source
	}
	return b
}

func withOpenSources(config *schemas.Config, names ...string) *schemas.Configure {
	config.Sources = map[string]schemas.Source{}
	for _, name := range names {
		config.Sources[name] = schemas.Source{Queues: []string{"root"}, Users: []string{schemas.Everyone}}
	}
	return &schemas.Configure{Config: config}
}

func TestASourcesManyUsersNeverShortenAnotherDedupeWindow(t *testing.T) {
	x, config := newStepper(t), schemas.DefaultConfig()
	config.Budgets.EndedRequests = 40
	x.send(1, withOpenSources(config, "a", "b"))
	end := func(source, app, user string) {
		x.run(from(source, 1, requestOf(app, user, 1), &schemas.Cancel{App: app, ID: "r"}))
	}
	for i := range 10 {
		end("", fmt.Sprint("app", i), "ana")
		end("b", fmt.Sprint("app", i), "ana")
	}
	end("a", "light", "bo")
	for i := range 200 {
		// Each of these users holds less than ana does, and more than bo.
		end("a", fmt.Sprint("app", i), fmt.Sprint("user", i%7))
		if i == 100 {
			x.restart()
		}
	}
	x.want(x.run(from("", 2, requestOf("app0", "ana", 1))), "accept app0/r in root.default (duplicate)")
	x.want(x.run(from("b", 2, requestOf("app0", "ana", 1))), "accept app0/r in root.default (duplicate)")
	x.want(x.run(from("a", 2, requestOf("light", "bo", 1), requestOf("app0", "user0", 1))),
		"accept light/r in root.default (duplicate)", "accept app0/r in root.default")
}

func TestASourcesManyUsersNameOnlyHalfThePartitions(t *testing.T) {
	x := newStepper(t)
	x.send(1, withOpenSources(schemas.DefaultConfig(), "a"))
	requests := slices.Concat(inPartitions("ana", 400), inPartitions("bo", 400))
	if accepted := len(decisionsOf[*schemas.Accept](x.run(from("a", 1, requests...)))); accepted != schemas.MaxPartitions/2 {
		t.Errorf("%d were accepted", accepted)
	}
}
