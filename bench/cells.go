package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"example.com/allot/bench/pipeline"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// cells compares two cells behind a router with the same two by themselves, on Apache Kafka.
func (s *session) cells() (lines []line) {
	const alone = "the cells by themselves"
	for _, appEach := range []bool{false, true} {
		load, name := pipeline.Load{Tasks: s.tasks(400_000), Count: 1, Window: window, AppEach: appEach}, "two cells, 100 apps: "
		if appEach {
			name = "two cells, an app for each request: "
		}
		m := s.alternate(usualRuns, s.inFleet(load, (*fleet).direct), s.inFleet(load, (*fleet).routed), s.inFleet(load, (*fleet).forwarded))
		direct, routed, forwarded := m[0].figures, m[1].figures, m[2].figures
		lines = append(lines,
			line{what: name + "requests/s forwarded while the cells stand still", ours: forwarded[tasksRate], against: alone, theirs: direct[tasksRate]},
			line{what: name + "tasks/s through a router", ours: routed[tasksRate], against: alone, theirs: direct[tasksRate]},
			line{what: name + "the router's " + taskCPU, ours: routed[taskCPU], against: alone, theirs: direct[taskCPU]})
	}

	const rate = 10_000
	steady := pipeline.Load{Tasks: s.tasks(4 * rate), Count: 1, Rate: rate}
	m := s.alternate(usualRuns, s.inFleet(steady, (*fleet).direct), s.inFleet(steady, (*fleet).routed), s.relayed(steady))
	what := fmt.Sprintf("two cells: p99 through a router at %d tasks/s, ms", rate)
	// The relay's requests cross the broker once, and its allocations once more, which is what a router adds at the least.
	return append(lines,
		line{what: what, ours: m[1].figures[p99], against: alone, theirs: m[0].figures[p99]},
		line{what: what, ours: m[1].figures[p99], against: "the relay", theirs: m[2].figures[p99]})
}

// fleet is two cells that have nodes, for one measurement.
type fleet struct {
	*session
	cells []connect.Link
	pids  []int
	stops []func()
}

func (s *session) inFleet(load pipeline.Load, measure func(*fleet, context.Context, pipeline.Load) figures) measurement {
	return logged("two cells", func() figures {
		ctx, cancel := context.WithTimeout(s.ctx, 2*time.Minute)
		defer cancel()
		f := &fleet{session: s}
		defer f.stop()
		for range 2 {
			cell := s.lead(s.kafka.serve.withoutHistory())
			f.cells, f.pids, f.stops = append(f.cells, cell.link), append(f.pids, cell.pid), append(f.stops, cell.stop)
			must(pipeline.Register(ctx, cell.link))
		}
		return measure(f, ctx, load)
	})
}

func (f *fleet) stop() {
	for _, stop := range slices.Backward(f.stops) {
		stop()
	}
}

// startRouter returns once the router knows both cells.
func (f *fleet) startRouter(ctx context.Context) (front connect.Link, pid int) {
	file := filepath.Join(f.scratch, "cells.yaml")
	must(os.WriteFile(file, fmt.Appendf(nil, "cells: {a: {topic_prefix: %q}, b: {topic_prefix: %q}}", f.cells[0].Prefix, f.cells[1].Prefix), 0o600))
	route := f.kafka.serve.with("--cells", file)
	route.name, route.command = "router", "route"
	router := f.lead(route)
	f.stops = append(f.stops, router.stop)
	front, pid = router.link, router.pid
	rollups := value(consumers.New(ctx, front, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicMetrics}}))
	for record, err := range rollups.Records(ctx) {
		must(err)
		cluster, ok := record.Rollup.(*schemas.ClusterRollup)
		if ok && cluster.Capacity[schemas.VCores] == int64(len(f.cells)*pipeline.CellVCores) {
			break
		}
	}
	// The cells describe their nodes when the first lease reaches them, and the front does not show when that is.
	retry.Pause(ctx, 2*time.Second)
	// Without another heartbeat, the nodes would fall silent during the run.
	for _, cell := range f.cells {
		must(pipeline.Register(ctx, cell))
	}
	return front, pid
}

// direct gives each cell half of the load, at the same time.
func (f *fleet) direct(ctx context.Context, load pipeline.Load) figures {
	half := load
	half.Tasks, half.Rate, half.Window = load.Tasks/2, load.Rate/2, load.Window/2
	used := meterCPU(f.pids...)
	var measured [2]pipeline.Figure
	var failures [2]error
	var both sync.WaitGroup
	for i, cell := range f.cells {
		both.Go(func() { measured[i], failures[i] = half.RunThrough(ctx, cell, cell) })
	}
	both.Wait()
	must(errors.Join(failures[:]...))
	return figuresOf(pipeline.Figure{PerSecond: measured[0].PerSecond + measured[1].PerSecond, P99: (measured[0].P99 + measured[1].P99) / 2}, used, load)
}

func (f *fleet) routed(ctx context.Context, load pipeline.Load) figures {
	front, pid := f.startRouter(ctx)
	used := meterCPU(pid)
	return figuresOf(value(load.RunThrough(ctx, front, f.cells...)), used, load)
}

// forwarded freezes the cells, so that the router shares the machine only with the broker, as the cells do in direct.
func (f *fleet) forwarded(ctx context.Context, load pipeline.Load) figures {
	front, _ := f.startRouter(ctx)
	for _, pid := range f.pids {
		must(syscall.Kill(pid, syscall.SIGSTOP))
		f.stops = append(f.stops, func() { must(syscall.Kill(pid, syscall.SIGCONT)) })
	}
	began := time.Now()
	must(load.Submit(ctx, front))
	for f.requestsInCells(ctx) < load.Tasks {
		retry.Pause(ctx, 10*time.Millisecond)
	}
	return figures{tasksRate: float64(load.Tasks) / time.Since(began).Seconds()}
}

func (f *fleet) requestsInCells(ctx context.Context) (count int) {
	for _, cell := range f.cells {
		for _, held := range value(cell.Offsets(ctx, schemas.TopicRequests)) {
			count += int(held.End)
		}
	}
	return count
}
