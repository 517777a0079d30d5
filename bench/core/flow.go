package core

import (
	"math/rand/v2"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// flow is a cluster in its steady state: random containers succeed, and new requests come.
type flow struct {
	*runner
	random *rand.Rand
	// running has an entry for each container, or for the first of each gang, since its members end together.
	running []started
	// followers has the other members of each gang.
	followers map[started][]started
	usedCores int64
}

// started is small and has no pointers, so that the load's own memory costs the garbage collector nothing.
type started struct {
	name          [30]byte
	length, cores uint8
}

func newFlow(o Options, config *schemas.Config) *flow {
	f := &flow{runner: newRunner(o, config), random: rand.New(rand.NewPCG(1, 2)), followers: map[started][]started{}}
	f.decided = f.follow
	return f
}

func (f *flow) follow(d schemas.Decision) {
	a, allocates := d.(*schemas.Allocate)
	if !allocates {
		return
	}
	container := started{length: uint8(len(a.Container)), cores: uint8(a.Resources[schemas.VCores])}
	copy(container.name[:container.length], a.Container)
	f.usedCores += int64(container.cores)
	if a.GangLeader != "" && a.Index > 0 {
		first := f.running[len(f.running)-1]
		f.followers[first] = append(f.followers[first], container)
		return
	}
	f.running = append(f.running, container)
}

// outcomes ends about count random containers.
func (f *flow) outcomes(count int) []scheduler.Input {
	inputs := make([]scheduler.Input, 0, roundEvents)
	for len(inputs) < count && len(f.running) > 0 {
		at, last := f.random.IntN(len(f.running)), len(f.running)-1
		first := f.running[at]
		f.running[at], f.running = f.running[last], f.running[:last]
		inputs = append(inputs, f.end(first))
		for _, member := range f.followers[first] {
			inputs = append(inputs, f.end(member))
		}
		delete(f.followers, first)
	}
	return inputs
}

func (f *flow) end(container started) scheduler.Input {
	f.usedCores -= int64(container.cores)
	return scheduler.Input{Event: &schemas.Outcome{Container: string(container.name[:container.length]), Status: schemas.StatusSucceeded}}
}

// repeat steps until there have been so many more allocations.
func (f *flow) repeat(allocations int, step func()) {
	for goal := f.Allocations + allocations; f.Allocations < goal; {
		step()
	}
}
