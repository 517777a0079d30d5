package core

import (
	"fmt"
	"strconv"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// PerNode is how many of the uniform load's containers fill a node.
const PerNode = 10

// Uniform fills empty nodes with containers of one size, for apps in two queues. Each request
// asks for count of them; with 1, there is a request for each container, as YuniKorn has.
// The scheduler is given all of them at once, as its peers are.
func Uniform(o Options, nodes, apps, count int) Figure {
	config := withoutHeartbeats()
	config.Root = schemas.Queue{Queues: map[string]*schemas.Queue{"q0": {}, "q1": {}}}
	r := newRunner(o, config)
	defer r.Close()
	var heartbeats, requests []scheduler.Input
	for n := range nodes {
		heartbeats = append(heartbeats, scheduler.Input{Event: &schemas.Heartbeat{Node: fmt.Sprint("n", n), Capacity: size(PerNode*1024, PerNode)}})
	}
	r.feed(heartbeats)
	for i := range nodes * PerNode / count {
		requests = append(requests, scheduler.Input{Event: &schemas.Request{
			App: fmt.Sprint("app", i%apps), ID: strconv.Itoa(i), User: "ana", Queue: fmt.Sprint("q", i%apps%2), Count: count, Resources: size(1024, 1),
		}})
	}
	return r.measure(func() { r.feed(requests) })
}
