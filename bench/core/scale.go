package core

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Backlog is a full cluster with ten containers on each node, each of its own request, and
// once overloaded as many requests again waiting. There is an app for every ten nodes, in 100 queues.
type Backlog struct {
	*flow
	apps, requests int
}

const perBacklogNode = 10

// NewBacklog fills the cluster, with nothing waiting yet. Close it after use.
func NewBacklog(o Options, nodes int) *Backlog {
	b := &Backlog{flow: newFlow(o, withoutHeartbeats()), apps: max(nodes/10, 1)}
	b.running = make([]started, 0, nodes*perBacklogNode)
	for from := 0; from < nodes; from += roundEvents {
		var inputs []scheduler.Input
		for n := from; n < min(from+roundEvents, nodes); n++ {
			inputs = append(inputs, scheduler.Input{Event: &schemas.Heartbeat{Node: fmt.Sprint("n", n), Capacity: size(perBacklogNode*1024, perBacklogNode)}})
		}
		b.feed(inputs)
	}
	b.askUntil(nodes * perBacklogNode)
	return b
}

// Overload asks for as much again.
func (b *Backlog) Overload() { b.askUntil(2 * b.requests) }

func (b *Backlog) askUntil(total int) {
	for b.requests < total {
		b.feed(b.ask(nil, min(roundEvents, total-b.requests)))
	}
}

func (b *Backlog) ask(inputs []scheduler.Input, count int) []scheduler.Input {
	for range count {
		app := b.random.IntN(b.apps)
		inputs = append(inputs, scheduler.Input{Event: &schemas.Request{
			App: fmt.Sprint("app", app), ID: strconv.Itoa(b.requests), User: fmt.Sprint("user", app%500), Queue: fmt.Sprint("q", app%100), Resources: size(1024, 1),
		}})
		b.requests++
	}
	return inputs
}

// Churn ends containers and asks for as many new ones, until there have been so many allocations.
func (b *Backlog) Churn(allocations int) Figure {
	step := func() {
		outcomes := b.outcomes(roundEvents / 2)
		b.feed(b.ask(outcomes, len(outcomes)))
	}
	return b.measure(func() { b.repeat(allocations, step) })
}

// IdleRound returns the time of a round in which nothing happens: the median of several means.
func (b *Backlog) IdleRound() time.Duration {
	const rounds = 50_000
	runtime.GC()
	var means [11]time.Duration
	for i := range means {
		began := time.Now()
		for range rounds {
			b.Round(scheduler.Batch{Now: b.Now() + 1, HeardUntil: b.Now() + 1})
		}
		means[i] = time.Since(began) / rounds
	}
	slices.Sort(means[:])
	return means[len(means)/2]
}
