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
	s := UniformScript(nodes, apps, count)
	r := s.newRunner(o)
	defer r.Close()
	var requests []scheduler.Input
	for _, request := range s.Steps[0].Ask {
		requests = append(requests, scheduler.Input{Event: request})
	}
	return r.measure(func() { r.feed(requests) })
}

// UniformScript returns the load that Uniform runs.
func UniformScript(nodes, apps, count int) *Script {
	s := &Script{Leaves: []Leaf{{Path: "q0"}, {Path: "q1"}}, Steps: make([]Step, 1)}
	for range nodes {
		s.Nodes = append(s.Nodes, size(PerNode*1024, PerNode))
	}
	for i := range nodes * PerNode / count {
		s.Steps[0].Ask = append(s.Steps[0].Ask, &schemas.Request{
			App: fmt.Sprint("app", i%apps), ID: strconv.Itoa(i), User: "ana", Queue: fmt.Sprint("q", i%apps%2), Count: count, Resources: size(1024, 1),
		})
	}
	return s
}
