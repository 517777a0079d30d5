// Command bench measures allot, and prints the tables of docs/performance.md. Run it from the
// repository's root, on Linux, on a machine that does nothing else. Every measurement is a process of its own.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/allot/internal/heap"
)

// firstRelease is the commit that the goals compare with.
const firstRelease = "bc3c15a"

// part is what -only can name. It returns rows for the table of goals, or prints a table of its own.
type part struct {
	name    string
	measure func(*session) []line
	// usual parts run without -only. Those onKafka stand together, and share a broker.
	usual, onKafka bool
}

func parts() []part {
	return []part{
		{name: "kafka", measure: (*session).besideRelay, usual: true, onKafka: true},
		{name: "rich", measure: (*session).rich, usual: true, onKafka: true},
		{name: "p99", measure: (*session).latency, usual: true, onKafka: true},
		{name: "unbatched", measure: (*session).unbatched, onKafka: true},
		{name: "heartbeats", measure: (*session).heartbeats, onKafka: true},
		{name: "sources-kafka", measure: (*session).sourcesOnKafka, onKafka: true},
		{name: "cells", measure: (*session).cells, onKafka: true},
		{name: "embedded", measure: (*session).embedded, usual: true},
		{name: "sources-embedded", measure: (*session).sourcesOnEmbedded},
		{name: "nats", measure: (*session).outsideNATS},
		{name: "yunikorn", measure: (*session).uniformBesideYuniKorn, usual: true},
		{name: "hadoop", measure: (*session).uniformBesideHadoop, usual: true},
		{name: "shapes", measure: (*session).screenShapes},
		{name: "mixed", measure: (*session).mixed, usual: true},
		{name: "mixed-yunikorn", measure: (*session).mixedBesideYuniKorn, usual: true},
		{name: "contended", measure: (*session).contended},
		{name: "shards", measure: (*session).shards},
		{name: "scale", measure: (*session).scale},
		{name: "waiting", measure: (*session).waiting},
		{name: "commands", measure: (*session).commands, usual: true},
	}
}

// session is one run of the benchmark.
type session struct {
	ctx     context.Context
	scratch string
	wanted  []string
	// runs is 0 if each part is to have its usual number. shrink divides the sizes of the loads.
	runs, shrink int
	// against is the earlier commit. profiles is the folder for serve's profiles, if any are wanted.
	against, profiles string
	// kafka is nil but while a broker runs.
	kafka *kafkaBroker
}

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && os.Args[1] == childFlag {
		heap.Pace()
		must(runChild(os.Args[2], []byte(os.Args[3])))
		return
	}
	var usual, others []string
	for _, p := range parts() {
		if p.usual {
			usual = append(usual, p.name)
		} else {
			others = append(others, p.name)
		}
	}
	s := &session{}
	only := flag.String("only", strings.Join(usual, ","), "the `parts` to run; there are also "+strings.Join(others, ","))
	flag.StringVar(&s.against, "against", firstRelease, "the `commit` that the parts kafka, embedded and mixed compare with; empty for none")
	flag.IntVar(&s.runs, "runs", 0, "runs of each measurement, if not its usual number")
	flag.IntVar(&s.shrink, "shrink", 1, "divide the sizes of the loads by this, to try the benchmark out")
	flag.StringVar(&s.profiles, "profile", "", "write serve's profiles of processor time and allocations to this `folder`, which slows it a little")
	flag.Parse()
	if s.runs < 0 || s.shrink < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	s.wanted = strings.Split(*only, ",")
	known := slices.Concat(usual, others)
	for _, name := range s.wanted {
		if !slices.Contains(known, name) {
			log.Fatalf("there is no part %q, only %s", name, strings.Join(known, ","))
		}
	}
	if failed := s.run(); len(failed) > 0 {
		log.Fatalf("these parts failed: %s", strings.Join(failed, ","))
	}
}

// run prints the table of goals last, below the log of the runs.
func (s *session) run() (failed []string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s.ctx, s.scratch = ctx, value(os.MkdirTemp("", "allot-bench"))
	defer os.RemoveAll(s.scratch)
	defer s.stopKafka()
	// allot keeps history, agents' folders and the embedded broker's token there.
	must(os.Setenv("XDG_STATE_HOME", filepath.Join(s.scratch, "state")))
	var lines []line
	for _, p := range parts() {
		if !s.wants(p.name) {
			continue
		}
		measured, err := s.try(p)
		if err != nil {
			log.Printf("%s failed: %v", p.name, err)
			failed = append(failed, p.name)
		}
		lines = append(lines, measured...)
	}
	printGoals(lines)
	return failed
}

// try runs a part, whose failure must not lose the figures of the others.
func (s *session) try(p part) (_ []line, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v\n%s", failure, debug.Stack())
		}
	}()
	if s.ctx.Err() != nil {
		return nil, s.ctx.Err()
	}
	log.Print(time.Now().Format(time.TimeOnly), " ", p.name)
	if p.onKafka {
		s.startKafka()
	} else {
		s.stopKafka()
	}
	return p.measure(s), nil
}

func (s *session) wants(part string) bool { return slices.Contains(s.wanted, part) }

// must panics, so that deferred calls end the processes that were started.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func value[T any](v T, err error) T {
	must(err)
	return v
}
