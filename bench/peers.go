package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/bench/core"
)

type shape struct{ nodes, apps int }

// flags are those of allot's trial, with a request for each container as YuniKorn has, or else for each app as Hadoop has.
// Hadoop's process is warm and YuniKorn's is new, and so is allot's beside each.
func (at shape) flags(perApp bool) []string {
	count := 1
	if perApp {
		count = at.nodes * core.PerNode / at.apps
	}
	return []string{"-load", "uniform", "-nodes", strconv.Itoa(at.nodes), "-apps", strconv.Itoa(at.apps), "-count", strconv.Itoa(count), fmt.Sprint("-warm=", perApp)}
}

func (at shape) script() *core.Script { return core.UniformScript(at.nodes, at.apps, 1) }

// bestForYuniKorn and bestForHadoop are the shapes at which screenShapes finds those about their quickest.
func (s *session) bestForYuniKorn() shape { return shape{max(1000/s.shrink, 20), 100} }
func (s *session) bestForHadoop() shape   { return shape{max(5000/s.shrink, 20), 20} }

// uniformBesideYuniKorn gives both a request for each container, in a new process. A fill is short, so there are more runs.
func (s *session) uniformBesideYuniKorn() []line {
	at := s.bestForYuniKorn()
	m := s.alternate(7, s.checked(at.flags(false)...), s.yuniKorn(at.script()))
	return []line{{what: "uniform load, allocations/s", ours: m[0].figures[core.Rate], against: "YuniKorn", theirs: m[1].figures[core.Rate], goal: atLeast(50)}}
}

// mixedBesideYuniKorn has only two runs, since each must first fill the cluster.
func (s *session) mixedBesideYuniKorn() []line {
	compare := func(load string, gangs bool, what string) line {
		m := s.alternate(2, s.checked(s.load(load)...), s.yuniKorn(core.Reduced(s.nodes(load), gangs)))
		return line{what: what, ours: m[0].figures[core.Rate], against: "YuniKorn", theirs: m[1].figures[core.Rate]}
	}
	return []line{
		compare("reduced", true, "what YuniKorn can express of the mixed load, allocations/s"),
		compare("gangless", false, "the same without gangs, allocations/s"),
	}
}

// uniformBesideHadoop gives all three a request for each app, in a warm process. The goal is for Hadoop's faster scheduler.
func (s *session) uniformBesideHadoop() []line {
	hadoop, stop := s.startHadoop()
	defer stop()
	at := s.bestForHadoop()
	m := s.alternate(usualRuns, s.checked(at.flags(true)...), hadoop("capacity", at), hadoop("fair", at))
	const what = "uniform load with a request for each app, allocations/s"
	lines := []line{
		{what: what, ours: m[0].figures[core.Rate], against: "CapacityScheduler", theirs: m[1].figures[core.Rate]},
		{what: what, ours: m[0].figures[core.Rate], against: "FairScheduler", theirs: m[2].figures[core.Rate]},
	}
	slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(b.theirs.median(), a.theirs.median()) })
	lines[0].goal = atLeast(12)
	return lines
}

// screenShapes tries each scheduler once on every shape.
func (s *session) screenShapes() []line {
	hadoop, stop := s.startHadoop()
	defer stop()
	var rows [][]any
	for _, nodes := range []int{1000, 5000} {
		for _, apps := range []int{20, 100, 1000} {
			at := shape{max(nodes/s.shrink, 100), apps}
			cells := []any{at.nodes, at.apps}
			for _, measure := range []measurement{
				s.checked(at.flags(false)...), s.checked(at.flags(true)...), s.yuniKorn(at.script()), hadoop("capacity", at), hadoop("fair", at),
			} {
				cells = append(cells, measure().Figures[core.Rate])
			}
			rows = append(rows, cells)
		}
	}
	table("nodes", "apps", "allot, a request per container", "allot, a request per app", "YuniKorn", "CapacityScheduler", "FairScheduler")
	for _, cells := range rows {
		row("%d | %d | %.0f | %.0f | %.0f | %.0f | %.0f", cells...)
	}
	return nil
}

func (s *session) yuniKorn(script *core.Script) measurement {
	binary, input := s.build("bench/yunikorn", "."), value(json.Marshal(script))
	return logged("YuniKorn", func() figures {
		cmd := s.command(binary)
		cmd.Stdin = bytes.NewReader(input)
		// It makes much garbage, so it gets a lazier garbage collector than allot's.
		cmd.Env = append(os.Environ(), "GOGC=800")
		return figures{core.Rate: value(strconv.ParseFloat(strings.TrimSpace(string(value(cmd.Output()))), 64))}
	})
}

// startHadoop returns a JVM in which both schedulers have made 200,000 allocations.
func (s *session) startHadoop() (_ func(scheduler string, at shape) measurement, stop func()) {
	must(s.command("mvn", "-B", "-q", "-f", "bench/hadoop", "compile", "dependency:build-classpath", "-Dmdep.outputFile=target/classpath").Run())
	jars := string(value(os.ReadFile("bench/hadoop/target/classpath")))
	java := s.command("java", "-Xms3g", "-Xmx3g", "-XX:+UseParallelGC", "-cp", "bench/hadoop/target/classes:"+jars, "allot.hadoop.rate.Main")
	in, out := value(java.StdinPipe()), value(java.StdoutPipe())
	must(java.Start())
	rate := func(scheduler string, at shape) (perSecond float64) {
		value(fmt.Fprintln(in, scheduler, at.nodes, at.apps, core.PerNode))
		value(fmt.Fscanln(out, &perSecond))
		return perSecond
	}
	for range max(20/s.shrink, 1) {
		rate("capacity", shape{1000, 20})
		rate("fair", shape{1000, 20})
	}
	measure := func(scheduler string, at shape) measurement {
		return logged(scheduler, func() figures { return figures{core.Rate: rate(scheduler, at)} })
	}
	return measure, func() {
		must(in.Close())
		must(java.Wait())
	}
}
