package main

import (
	"context"
	"crypto/rand"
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
func (s *session) cells() {
	on, stop := s.startKafka()
	defer stop()
	s.relayed(on, pipeline.Load{Tasks: 1_000_000, Count: 1, Window: window}) // The broker's compiler needs this.

	table("two cells on Apache Kafka", "by themselves", "with a router", "ratio")
	for _, appEach := range []bool{false, true} {
		load, name := pipeline.Load{Tasks: 400_000 / s.shrink, Count: 1, Window: window, AppEach: appEach}, "100 apps"
		if appEach {
			name = "an app for each request"
		}
		m := s.medians(s.inFleet(on, load, (*fleet).direct), s.inFleet(on, load, (*fleet).routed), s.inFleet(on, load, (*fleet).forwarded))
		compare := func(what string, without, with float64) {
			row("%s: %s | %.4g | %.4g | %.2f", name, what, without, with, with/without)
		}
		compare("tasks/s, against requests/s forwarded while the cells stand still", m[0]["rate"], m[2]["rate"])
		compare("tasks/s, with all on one machine", m[0]["rate"], m[1]["rate"])
		compare("µs of a cell's processor for a task, against the router's for a request and its results", m[0]["cpu"], m[1]["cpu"])
	}

	const rate = 10_000
	steady := pipeline.Load{Tasks: 4 * rate, Count: 1, Rate: rate}
	m := s.medians(s.inFleet(on, steady, (*fleet).direct), s.inFleet(on, steady, (*fleet).routed), func() figures { return s.relayed(on, steady) })
	// The relay's requests cross the broker once, and its allocations once more.
	added, twoHops := m[1]["p99"]-m[0]["p99"], m[2]["p99"]
	row("p99 in ms, at %d tasks/s | %.4g | %.4g | adds %.4g, where two hops take %.4g", rate, m[0]["p99"], m[1]["p99"], added, twoHops)
}

// fleet is two cells that have nodes, for one measurement.
type fleet struct {
	*session
	on    connect.Options
	cells []connect.Link
	pids  []int
	stops []func()
}

func (s *session) inFleet(on connect.Options, load pipeline.Load, measure func(*fleet, context.Context, pipeline.Load) figures) func() figures {
	return func() figures {
		ctx, cancel := context.WithTimeout(s.ctx, 2*time.Minute)
		defer cancel()
		f := &fleet{session: s, on: on}
		defer f.stop()
		for range 2 {
			link, pid := f.start(ctx, "serve", "--no-history")
			must(pipeline.Register(ctx, link))
			f.cells, f.pids = append(f.cells, link), append(f.pids, pid)
		}
		return measure(f, ctx, load)
	}
}

func (f *fleet) start(ctx context.Context, command string, flags ...string) (_ connect.Link, pid int) {
	on := f.on
	on.TopicPrefix = rand.Text()
	pid, stop := f.lead(command, on, append(flags, "--kafka", on.Kafka[0]))
	f.stops = append(f.stops, stop)
	link := value(connect.Dial(ctx, on))
	f.stops = append(f.stops, func() { must(link.Log.Close()) })
	return link, pid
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
	front, pid = f.start(ctx, "route", "--cells", file)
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
	before := cpuOf(f.pids[0]) + cpuOf(f.pids[1])
	var measured [2]pipeline.Figure
	var failures [2]error
	var both sync.WaitGroup
	for i, cell := range f.cells {
		both.Go(func() { measured[i], failures[i] = half.RunThrough(ctx, cell, cell) })
	}
	both.Wait()
	must(errors.Join(failures[:]...))
	return figures{
		"rate": measured[0].PerSecond + measured[1].PerSecond,
		"p99":  (measured[0].P99 + measured[1].P99).Seconds() * 1000 / 2,
		"cpu":  float64((cpuOf(f.pids[0]) + cpuOf(f.pids[1]) - before).Microseconds()) / float64(load.Tasks),
	}
}

func (f *fleet) routed(ctx context.Context, load pipeline.Load) figures {
	front, pid := f.startRouter(ctx)
	before := cpuOf(pid)
	measured := value(load.RunThrough(ctx, front, f.cells...))
	return figures{
		"rate": measured.PerSecond,
		"p99":  measured.P99.Seconds() * 1000,
		"cpu":  float64((cpuOf(pid) - before).Microseconds()) / float64(load.Tasks),
	}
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
	return figures{"rate": float64(load.Tasks) / time.Since(began).Seconds()}
}

func (f *fleet) requestsInCells(ctx context.Context) (count int) {
	for _, cell := range f.cells {
		for _, held := range value(cell.Offsets(ctx, schemas.TopicRequests)) {
			count += int(held.End)
		}
	}
	return count
}
