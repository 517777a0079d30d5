package core

import (
	"fmt"
	"runtime"
	"syscall"
	"time"

	"example.com/allot/aggregator"
	"example.com/allot/internal/replica"
	"example.com/allot/scheduler"
)

// backlogFigures measures all that grows with the state: work, memory, pauses and recovery.
func backlogFigures(o Options, nodes int) (map[string]float64, error) {
	b := NewBacklog(o, nodes)
	figures := map[string]float64{IdleWithout: float64(b.IdleRound())}
	b.Overload()
	figures[IdleWith] = float64(b.IdleRound())
	// This is enough for a whole cycle of the garbage collector at 100,000 nodes.
	figures[CPUEach] = b.Churn(min(20*nodes, 200_000)+3*nodes).CPUEach().Seconds() * 1e6
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	figures[PeakMemory] = float64(usage.Maxrss >> 10)

	pieces := b.pauses(figures)
	now, outcomes := b.Now(), b.outcomes(roundEvents/2)
	b.Close()
	b.flow = nil
	runtime.GC()
	took, err := recoverFrom(o, pieces, scheduler.Batch{Now: now + 1, HeardUntil: now + 1, Relisten: true, Inputs: outcomes})
	figures[Recovery] = took.Seconds()
	return figures, err
}

// pauses times the steps that come between rounds, and returns the snapshot that it took.
func (b *Backlog) pauses(figures map[string]float64) (pieces [][]byte) {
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
	pause(SnapshotPause, func() { snapshot = b.BeginSnapshot() })
	for last := false; !last; {
		var piece []byte
		pause(SnapshotPause, func() { piece, last = snapshot.Next(replica.DefaultPieceBytes) })
		pieces = append(pieces, piece)
		figures[SnapshotSize] += float64(len(piece)) / 1e6
	}
	return pieces
}

// recoverFrom times a recovery up to the end of the first round. That round ends containers and so has
// to start others, which makes it pay for any index that was left to be built when it is first read.
func recoverFrom(o Options, pieces [][]byte, first scheduler.Batch) (time.Duration, error) {
	began := time.Now()
	r := &runner{Scheduler: scheduler.New(1), options: o}
	defer r.Close()
	for _, piece := range pieces {
		if _, err := r.Restore(piece); err != nil {
			return 0, err
		}
	}
	r.settle(first)
	took := time.Since(began)
	if r.Allocations != len(first.Inputs) {
		return 0, fmt.Errorf("after recovery %d containers ended, but %d started", len(first.Inputs), r.Allocations)
	}
	return took, nil
}
