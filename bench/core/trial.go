package core

import (
	"runtime"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/aggregator"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/scheduler"
)

// The figures of a backlog trial.
const (
	CPUEach       = "CPU per allocation, µs"
	PeakMemory    = "peak resident memory, MiB"
	IdleWithout   = "an idle round with nothing waiting, ns"
	IdleWith      = "an idle round over the backlog, ns"
	SnapshotPause = "longest pause from a snapshot, ms"
	SnapshotSize  = "the snapshot, MB"
	Recovery      = "recovery from it, s"
	RollupPause   = "longest pause from the rollups of everything, ms"
	ScrapePause   = "pause for the view that scrapes read, ms"
)

// Trial is one measurement of a load: "uniform", "mixed" or "backlog". It wants a process to itself.
type Trial struct {
	Load                       string
	Nodes, Apps, Count, Shards int
	// Check has the checker judge the run, whose times then mean little.
	Check bool
}

// Run returns figures by name. "digest" stands for all that was decided.
func (t Trial) Run() (figures map[string]float64, _ error) {
	digest, checker := xxhash.New(), check.New()
	o := Options{Shards: t.Shards, Watch: func(inputs []scheduler.Input, result scheduler.Result) {
		_, _ = digest.Write(result.Effects) // it cannot fail
		if t.Check {
			for _, input := range inputs {
				checker.Event(input.Event)
			}
			for _, decision := range result.Decisions {
				checker.Decision(decision)
			}
		}
	}}
	figures = map[string]float64{}
	switch t.Load {
	case "uniform":
		// One fill takes a moment, so the first warms up and the rest are summed. Each must be like the first.
		Uniform(o, t.Nodes, t.Apps, t.Count)
		var sum Figure
		for first := digest.Sum64(); !t.Check && sum.Allocations < 500_000 && digest.Sum64() == first; {
			digest.Reset()
			sum.add(Uniform(o, t.Nodes, t.Apps, t.Count))
		}
		figures["rate"] = sum.PerSecond()
	case "mixed":
		figures["rate"] = Mixed(o, 150_000).PerSecond()
	case "backlog":
		figures = t.backlog(o)
	}
	if t.Check {
		return map[string]float64{"digest": float64(digest.Sum64() >> 11)}, checker.Check(check.Options{Healthy: true}).Err()
	}
	figures["digest"] = float64(digest.Sum64() >> 11) // as much as a float holds
	return figures, nil
}

func (t Trial) backlog(o Options) map[string]float64 {
	b := NewBacklog(o, t.Nodes)
	figures := map[string]float64{IdleWithout: float64(b.IdleRound())}
	b.Overload()
	figures[IdleWith] = float64(b.IdleRound())
	// This is enough for a whole cycle of the collector at the larger size.
	figures[CPUEach] = b.Churn(200_000+3*t.Nodes).CPUEach().Seconds() * 1e6
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	if figures[PeakMemory] = float64(usage.Maxrss >> 10); t.Check {
		return figures
	}
	pause := func(name string, step func()) {
		began := time.Now()
		step()
		figures[name] = max(figures[name], time.Since(began).Seconds()*1000)
	}
	runtime.GC()
	pause(ScrapePause, func() { aggregator.Capture(b) })
	rollups := aggregator.New(b, aggregator.Step)
	for more := true; more; more = rollups.NextDue() <= b.Now() {
		pause(RollupPause, func() { rollups.AfterRound(nil) })
	}
	runtime.GC()
	var snapshot *scheduler.Snapshot
	var pieces [][]byte
	pause(SnapshotPause, func() { snapshot = b.BeginSnapshot() })
	for last := false; !last; {
		var piece []byte
		pause(SnapshotPause, func() { piece, last = snapshot.Next(engine.DefaultPieceBytes) })
		pieces, figures[SnapshotSize] = append(pieces, piece), figures[SnapshotSize]+float64(len(piece))/1e6
	}
	b.Close()
	b.flow = nil
	runtime.GC()
	restored, began := scheduler.New(1), time.Now()
	defer restored.Close()
	for _, piece := range pieces {
		if _, err := restored.Restore(piece); err != nil {
			panic(err)
		}
	}
	figures[Recovery] = time.Since(began).Seconds()
	return figures
}
