package core

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	mixedApps, mixedUsers   = 2000, 500
	mixedLeaves, mixedRacks = 200, 250
)

// Mixed keeps nodes of 3 shapes 90% full, by vcores, with outcomes flowing. 2,000 apps of 500 users ask in 200 leaves,
// 3 levels deep, half of them with user limits. Requests have 20 shapes; a fifth prefer three nodes, and one in 50 is a gang of 8.
// Every other request is for one container, so an allocation costs a request, an accept, an outcome, an end and a done.
func Mixed(o Options, nodes int) Figure {
	f := newFlow(o, mixedConfig())
	defer f.Close()
	var heartbeats []scheduler.Input
	var cores int64
	for n := range nodes {
		capacity := mixedCapacity(n)
		cores += capacity[schemas.VCores]
		heartbeats = append(heartbeats, scheduler.Input{Event: &schemas.Heartbeat{Node: fmt.Sprint("n", n), Rack: fmt.Sprint("r", n%mixedRacks), Capacity: capacity}})
	}
	f.feed(heartbeats)
	requests := 0
	step := func(ending int) {
		inputs := f.outcomes(ending)
		for asked := f.usedCores; asked < cores*9/10 && len(inputs) < roundEvents; requests++ {
			r := mixedRequest(f.random, requests, nodes)
			asked += r.Resources[schemas.VCores] * int64(r.Count)
			inputs = append(inputs, scheduler.Input{Event: r})
		}
		f.feed(inputs)
	}
	for f.usedCores < cores*9/10 {
		step(0)
	}
	// The nodes start out neatly packed, which is kinder than their steady state.
	churn := func() { step(roundEvents / 2) }
	f.repeat(len(f.running), churn)
	return f.measure(func() { f.repeat(15*nodes, churn) })
}

func mixedCapacity(node int) schemas.Resources {
	return [...]schemas.Resources{size(64<<10, 16), size(128<<10, 32), size(512<<10, 64)}[node%3]
}

func mixedLeaf(leaf int) []string {
	return []string{fmt.Sprint("org", leaf/40), fmt.Sprint("team", leaf/8%5), fmt.Sprint("leaf", leaf%8)}
}

func mixedConfig() *schemas.Config {
	config := withoutHeartbeats()
	// A round is a millisecond here, so this is a wait of 30 rounds, and some requests wait at all times.
	config.Root, config.LocalityWait = schemas.Queue{}, 30
	for leaf := range mixedLeaves {
		q := addQueues(&config.Root, mixedLeaf(leaf), new(schemas.Decimal(1+leaf%3)*schemas.One))
		if leaf%2 == 0 {
			q.UserLimitPercent = new(25 * schemas.One)
		}
	}
	return config
}

// addQueues returns the queue at a path below q. It makes those that are missing, with a weight that may be nil.
func addQueues(q *schemas.Queue, path []string, weight *schemas.Decimal) *schemas.Queue {
	for _, name := range path {
		if q.Queues == nil {
			q.Queues = map[string]*schemas.Queue{}
		}
		if q.Queues[name] == nil {
			q.Queues[name] = &schemas.Queue{Weight: weight}
		}
		q = q.Queues[name]
	}
	return q
}

func mixedRequest(random *rand.Rand, number, nodes int) *schemas.Request {
	app, shape := random.IntN(mixedApps), random.Int64N(20)
	path := mixedLeaf(app % mixedLeaves)
	r := &schemas.Request{
		App: fmt.Sprint("app", app), ID: strconv.Itoa(number), User: fmt.Sprint("user", app%mixedUsers), Queue: path[0] + "." + path[1] + "." + path[2],
		Count: 1, Resources: size((1+shape%5)*(1+shape/5)*1024, 1+shape/5),
	}
	switch kind := random.IntN(50); {
	case kind == 0:
		r.Gang, r.Count = true, 8
	case kind <= 10:
		for range 3 {
			r.Nodes = append(r.Nodes, fmt.Sprint("n", random.IntN(nodes)))
		}
	}
	return r
}
