package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// sourcesLoad is 100 teams, each with a user, a queue and ten apps, whose events come on so many sources. With none they come on the main topic.
type sourcesLoad struct {
	s       *scheduler.Scheduler
	sources []string
	rounds  int
	running []schemas.Event
}

const loadTeams, loadRequests = 100, 1000

func newSourcesLoad(b *testing.B, sources int) *sourcesLoad {
	config := schemas.DefaultConfig()
	config.Root.Queues, config.Sources = map[string]*schemas.Queue{}, map[string]schemas.Source{}
	config.SilentAfter, config.NodeTimeout, config.Budgets.EndedRequests = schemas.Never, schemas.Never, 100_000
	x := &sourcesLoad{s: scheduler.New(1), sources: make([]string, loadTeams)}
	b.Cleanup(x.s.Close)
	events := []schemas.Event{&schemas.Configure{Config: config}}
	for i := range loadTeams {
		team := fmt.Sprintf("team%02d", i)
		config.Root.Queues[team] = &schemas.Queue{}
		events = append(events, nodeOf(team, 2*loadRequests/loadTeams))
		switch sources {
		case 1:
			x.sources[i], config.Sources["source"] = "source", schemas.Source{Queues: []string{"root"}, Users: []string{schemas.Everyone}}
		case loadTeams:
			x.sources[i], config.Sources[team] = team, schemas.Source{Queues: []string{team}, Users: []string{team}}
		}
	}
	x.s.Round(scheduler.Batch{Inputs: inputsOf(events...)})
	return x
}

// round times one that ends what the last one started, and starts as many new requests.
func (x *sourcesLoad) round(b *testing.B) time.Duration {
	x.rounds++
	batch := scheduler.Batch{Now: schemas.Time(x.rounds), Inputs: inputsOf(x.running...)}
	for i := range loadRequests {
		team := fmt.Sprintf("team%02d", i%loadTeams)
		r := requestOf(fmt.Sprint("app", i), team, 1)
		r.ID, r.Queue = fmt.Sprint("r", x.rounds), team
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: r, Source: x.sources[i%loadTeams]})
	}
	began := time.Now()
	result := x.s.Round(batch)
	took := time.Since(began)
	x.running = nil
	for _, d := range decisionsOf[*schemas.Allocate](result) {
		x.running = append(x.running, &schemas.Outcome{Container: d.Container, Status: schemas.StatusSucceeded})
	}
	if len(x.running) != loadRequests {
		b.Fatalf("a round started %d of %d", len(x.running), loadRequests)
	}
	return took
}

// BenchmarkSources gives the same work to three schedulers in turn, and reports the medians of the ratios between their rounds.
func BenchmarkSources(b *testing.B) {
	loads := []*sourcesLoad{newSourcesLoad(b, 0), newSourcesLoad(b, 1), newSourcesLoad(b, loadTeams)}
	var manyToOne, manyToNone []float64
	for turn := 0; b.Loop(); turn++ {
		var took [3]float64
		for i := range loads {
			next := (turn + i) % len(loads)
			took[next] = loads[next].round(b).Seconds()
		}
		manyToOne, manyToNone = append(manyToOne, took[2]/took[1]), append(manyToNone, took[2]/took[0])
	}
	slices.Sort(manyToOne)
	slices.Sort(manyToNone)
	b.ReportMetric(manyToOne[len(manyToOne)/2], "100-sources/one")
	b.ReportMetric(manyToNone[len(manyToNone)/2], "100-sources/none")
}
