package routing_test

import (
	"strconv"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/schemas"
)

// BenchmarkRound times a round with a thousand plain requests, and one with the accept, the end and the done of each. Decoding is the driver's, and is left out.
func BenchmarkRound(b *testing.B) {
	for _, requestsInApp := range []int{1, 100} {
		b.Run(strconv.Itoa(requestsInApp)+"-in-an-app", func(b *testing.B) {
			const size = 1000
			f := started(b, "asia", "eu", "us")
			resources := schemas.Resources{schemas.VCores: 1}
			sent, seq := 0, uint64(1000)
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				requests := routing.Batch{Now: f.now}
				for range size {
					e := &schemas.Request{App: "app" + strconv.Itoa(sent/requestsInApp), ID: strconv.Itoa(sent), User: "ana", Resources: resources}
					requests.Inputs = append(requests.Inputs, routing.Input{Event: e})
					sent++
				}
				b.StartTimer()
				forwards := f.router.Round(requests).Forwards

				b.StopTimer()
				results := routing.Batch{Now: f.now}
				for i, forward := range forwards {
					e, _ := requests.Inputs[i].Event.(*schemas.Request)
					for _, d := range lifeOf(e) {
						seq++
						d.Head().Seq, d.Head().Time = seq, f.now
						results.Results = append(results.Results, routing.CellResult{Cell: forward.Cell, Decision: d})
					}
				}
				b.StartTimer()
				if told := len(f.router.Round(results).Results); told != 3*size {
					b.Fatalf("%d requests had %d results", size, told)
				}
			}
			b.ReportMetric(float64(sent)/b.Elapsed().Seconds(), "requests/s")
		})
	}
}

func lifeOf(e *schemas.Request) []schemas.Decision {
	const queue = "root.default"
	via := schemas.Via{Route: e.Route}
	return []schemas.Decision{
		&schemas.Accept{App: e.App, Request: e.ID, Queue: queue, User: e.User, Count: 1, Resources: e.Resources, Via: via},
		&schemas.End{
			Container: e.App + "/" + e.ID + "/0.0", App: e.App, Request: e.ID, Queue: queue, User: e.User, Node: "n",
			Resources: e.Resources, Status: schemas.StatusSucceeded, Kind: schemas.DefaultKind, Via: via,
		},
		&schemas.Done{App: e.App, Request: e.ID, Succeeded: 1, Queue: queue, User: e.User, Via: via},
	}
}
