// Package core holds the loads by which the scheduler alone is measured: no broker, no JSON and no journal.
// Only the time inside Round counts, and only allocations count as work.
//
// The benchmark also builds core.go, flow.go, mixed.go and report.go in the first release, so they may use only what that has too.
package core

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// Options holds what every load takes. Either function may be nil.
type Options struct {
	// Watch sees every round's input and output, outside the measured time.
	Watch func([]scheduler.Input, scheduler.Result)
	// Measuring is called when the load has warmed up, and the measured part begins.
	Measuring func()
}

// Figure is what a load measured.
type Figure struct {
	Allocations int
	// Wall is the time inside rounds. CPU is the processor time of the rounds, and of all garbage collection in the background.
	Wall, CPU time.Duration
}

func (f *Figure) add(other Figure) {
	*f = Figure{f.Allocations + other.Allocations, f.Wall + other.Wall, f.CPU + other.CPU}
}

// PerSecond is the rate of allocations.
func (f Figure) PerSecond() float64 { return float64(f.Allocations) / f.Wall.Seconds() }

// CPUEach is the processor time for one allocation.
func (f Figure) CPUEach() time.Duration { return f.CPU / time.Duration(max(f.Allocations, 1)) }

// roundEvents is how many events a steady load gives a round: about what one poll of a busy broker brings.
const roundEvents = 1000

// runner drives a scheduler of one shard, a millisecond to a round.
type runner struct {
	*scheduler.Scheduler
	Figure
	options Options
	// decided, unless nil, sees each decision.
	decided func(schemas.Decision)
}

func newRunner(o Options, config *schemas.Config) *runner {
	r := &runner{Scheduler: scheduler.New(1), options: o}
	r.feed([]scheduler.Input{{Event: &schemas.Configure{Config: config}}})
	return r
}

// feed gives the inputs to the next round.
func (r *runner) feed(inputs []scheduler.Input) { r.feedAt(r.Now()+1, inputs) }

// feedAt gives the inputs to a round at that time.
func (r *runner) feedAt(now schemas.Time, inputs []scheduler.Input) {
	r.settle(scheduler.Batch{Now: now, HeardUntil: now, Inputs: inputs})
}

// settle runs a round, and then as many more as it takes to place all that can be placed.
func (r *runner) settle(batch scheduler.Batch) {
	for r.round(batch).More {
		batch = scheduler.Batch{Now: batch.Now, HeardUntil: batch.HeardUntil}
	}
}

func (r *runner) round(batch scheduler.Batch) scheduler.Result {
	cpu, began := threadCPU(), time.Now()
	result := r.Round(batch)
	r.Wall += time.Since(began)
	r.CPU += threadCPU() - cpu

	if r.options.Watch != nil {
		r.options.Watch(batch.Inputs, result)
	}
	for _, d := range result.Decisions {
		if _, allocates := d.(*schemas.Allocate); allocates {
			r.Allocations++
		}
		if r.decided != nil {
			r.decided(d)
		}
	}
	return result
}

// measure returns the figure for the rounds that the work runs. The load makes its events and reads
// the decisions on this thread, between rounds, so that time is left out. Other threads only collect garbage.
func (r *runner) measure(work func()) Figure {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	runtime.GC()
	if r.options.Measuring != nil {
		r.options.Measuring()
	}
	r.Figure = Figure{}
	before := otherThreadsCPU()
	work()
	r.CPU += otherThreadsCPU() - before
	return r.Figure
}

func threadCPU() time.Duration { return readClock(unix.CLOCK_THREAD_CPUTIME_ID) }

func otherThreadsCPU() time.Duration { return readClock(unix.CLOCK_PROCESS_CPUTIME_ID) - threadCPU() }

func readClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // It fails only for a clock that does not exist.
	return time.Duration(now.Nano())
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
