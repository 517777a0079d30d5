// Package core holds the loads by which the scheduler alone is measured: no broker, no JSON and no journal.
// Only the time inside Round counts, and only allocations count as work.
package core

import (
	"syscall"
	"time"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Options holds what every load takes.
type Options struct {
	Shards int
	// Watch, unless nil, sees every round's input and output, outside the measured time.
	Watch func([]scheduler.Input, scheduler.Result)
}

// Figure is what a load measured.
type Figure struct {
	Allocations, Decisions int
	// Wall is the time inside rounds. CPU is the process's over that time, the collector's included.
	Wall, CPU time.Duration
}

func (f *Figure) add(other Figure) {
	*f = Figure{f.Allocations + other.Allocations, f.Decisions + other.Decisions, f.Wall + other.Wall, f.CPU + other.CPU}
}

// PerSecond is the rate of allocations.
func (f Figure) PerSecond() float64 { return float64(f.Allocations) / f.Wall.Seconds() }

// CPUEach is the processor time for one allocation.
func (f Figure) CPUEach() time.Duration { return f.CPU / time.Duration(max(f.Allocations, 1)) }

// roundEvents is how many events a round is given: about what one poll of a busy broker brings.
const roundEvents = 1000

// runner drives a scheduler, a millisecond to a round.
type runner struct {
	*scheduler.Scheduler
	Figure
	watch func([]scheduler.Input, scheduler.Result)
	// decided, unless nil, sees each decision.
	decided func(schemas.Decision)
}

func newRunner(o Options, config *schemas.Config) *runner {
	r := &runner{Scheduler: scheduler.New(max(o.Shards, 1)), watch: o.Watch}
	r.feed([]scheduler.Input{{Event: &schemas.Configure{Config: config}}})
	return r
}

// feed runs as many rounds as the inputs, and what they lead to, take.
func (r *runner) feed(inputs []scheduler.Input) { r.feedAt(0, inputs) }

// feedAt is feed with a first round that is no earlier than from.
func (r *runner) feedAt(from schemas.Time, inputs []scheduler.Input) {
	for more := true; more || len(inputs) > 0; {
		now := max(from, r.Now()+1)
		batch := scheduler.Batch{Now: now, HeardUntil: now, Inputs: inputs[:min(len(inputs), roundEvents)]}
		inputs = inputs[len(batch.Inputs):]
		began, cpu := time.Now(), processCPU()
		result := r.Round(batch)
		r.Wall, r.CPU = r.Wall+time.Since(began), r.CPU+processCPU()-cpu
		if more = result.More; r.watch != nil {
			r.watch(batch.Inputs, result)
		}
		r.Decisions += len(result.Decisions)
		for _, d := range result.Decisions {
			if _, allocates := d.(*schemas.Allocate); allocates {
				r.Allocations++
			}
			if r.decided != nil {
				r.decided(d)
			}
		}
	}
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func size(memoryMB, vcores int64) schemas.Resources {
	return schemas.Resources{schemas.MemoryMB: memoryMB, schemas.VCores: vcores}
}

// withoutHeartbeats is the default configuration for a load whose nodes only register.
func withoutHeartbeats() *schemas.Config {
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout = schemas.Never, schemas.Never
	return config
}
