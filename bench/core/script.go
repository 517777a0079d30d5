package core

import (
	"fmt"
	"strings"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Script is a load that is fixed beforehand, so that another scheduler can be given the same. bench/yunikorn reads it as JSON.
type Script struct {
	// Nodes has the capacity of each.
	Nodes  []schemas.Resources
	Leaves []Leaf
	// Each step begins when all that the last one asked for has started. The first WarmSteps are not measured.
	Steps     []Step
	WarmSteps int
}

// Leaf is a queue, by its path below root. UserVCores, unless 0, is the most that each user may hold there.
type Leaf struct {
	Path       string
	UserVCores int64
}

// Step ends all the containers of some requests, and asks for others. A request is for one container, or for a gang whose app ends with it.
type Step struct{ End, Ask []*schemas.Request }

func (s *Script) figures(o Options) (_ map[string]float64, err error) {
	r := s.newRunner(o)
	defer r.Close()
	play := func(steps []Step) {
		for i := 0; i < len(steps) && err == nil; i++ {
			err = r.step(steps[i])
		}
	}
	play(s.Steps[:s.WarmSteps])
	measured := r.measure(func() { play(s.Steps[s.WarmSteps:]) })
	return measured.Named(), err
}

// newRunner returns a scheduler that has the script's queues and nodes.
func (s *Script) newRunner(o Options) *runner {
	config := withoutHeartbeats()
	config.Root = schemas.Queue{}
	for _, leaf := range s.Leaves {
		q := addQueues(&config.Root, strings.Split(leaf.Path, "."), nil)
		if leaf.UserVCores > 0 {
			q.UserMax = schemas.Resources{schemas.VCores: leaf.UserVCores}
		}
	}
	var heartbeats []scheduler.Input
	for n, capacity := range s.Nodes {
		heartbeats = append(heartbeats, scheduler.Input{Event: &schemas.Heartbeat{Node: fmt.Sprint("n", n), Capacity: capacity}})
	}
	r := newRunner(o, config)
	r.feed(heartbeats)
	return r
}

func (r *runner) step(step Step) error {
	var inputs []scheduler.Input
	for _, request := range step.End {
		for index := range request.Count {
			container := schemas.ContainerID{App: request.App, Request: request.ID, Index: index}
			inputs = append(inputs, scheduler.Input{Event: &schemas.Outcome{Container: container.String(), Status: schemas.StatusSucceeded}})
		}
		if request.Gang {
			inputs = append(inputs, scheduler.Input{Event: &schemas.Finish{App: request.App}})
		}
	}
	due := r.Allocations
	for _, request := range step.Ask {
		inputs = append(inputs, scheduler.Input{Event: request})
		due += request.Count
	}
	r.feed(inputs)
	if r.Allocations != due {
		return fmt.Errorf("%d containers of a step did not start", due-r.Allocations)
	}
	return nil
}
