package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/bench/core"
)

type shape struct{ nodes, apps int }

func shapes() []shape {
	return []shape{{1000, 20}, {1000, 100}, {1000, 1000}, {5000, 20}, {5000, 100}, {5000, 1000}}
}

// flags are those of allot's trial, with a request for each app or for each container.
func (at shape) flags(perApp bool) []string {
	count := 1
	if perApp {
		count = at.nodes * core.PerNode / at.apps
	}
	return []string{"-load", "uniform", "-nodes", strconv.Itoa(at.nodes), "-apps", strconv.Itoa(at.apps), "-count", strconv.Itoa(count)}
}

func rateOf(peer func(shape) float64, at shape) measurement {
	return func() core.Report { return core.Report{Figures: figures{core.Rate: peer(at)}} }
}

// peers tries each peer once on every shape, and then compares at the shape that suited it best.
// YuniKorn has a request for each container, and Hadoop one for each app, so allot is measured both ways.
func (s *session) peers() {
	hadoop, stop := s.startHadoop()
	defer stop()
	peers := []struct {
		name   string
		perApp bool
		rate   func(shape) float64
	}{
		{"YuniKorn", false, s.buildYuniKorn()},
		{"CapacityScheduler", true, func(at shape) float64 { return hadoop("capacity", at) }},
		{"FairScheduler", true, func(at shape) float64 { return hadoop("fair", at) }},
	}
	// Hadoop's process is warm and YuniKorn's is new, and so is allot's beside each.
	allot := func(at shape, perApp bool) measurement {
		return s.checked(append(at.flags(perApp), fmt.Sprint("-warm=", perApp))...)
	}
	screened := make([]map[shape]float64, len(peers))
	table("nodes", "apps", "allot, a request per container", "allot, a request per app", peers[0].name, peers[1].name, peers[2].name)
	for i := range peers {
		screened[i] = map[shape]float64{}
	}
	for _, at := range shapes() {
		for i, peer := range peers {
			screened[i][at] = peer.rate(at)
		}
		row("%d | %d | %.0f | %.0f | %.0f | %.0f | %.0f", at.nodes, at.apps,
			allot(at, false)().Figures[core.Rate], allot(at, true)().Figures[core.Rate], screened[0][at], screened[1][at], screened[2][at])
	}
	table("peer", "its best shape", "its allocations/s", "allot's", "times")
	for i, peer := range peers {
		best := slices.MaxFunc(shapes(), func(a, b shape) int { return cmp.Compare(screened[i][a], screened[i][b]) })
		m := s.alternate(usualRuns, rateOf(peer.rate, best), allot(best, peer.perApp))
		theirs, ours := m[0].figures[core.Rate], m[1].figures[core.Rate]
		row("%s | %d nodes, %d apps | %v | %v | %v", peer.name, best.nodes, best.apps, theirs, ours, ours.over(theirs))
	}
}

func (s *session) buildYuniKorn() func(shape) float64 {
	binary := filepath.Join(s.scratch, "yunikorn")
	must(s.command("go", "build", "-C", "bench/yunikorn", "-o", binary).Run())
	return func(at shape) float64 {
		cmd := s.command(binary, "-nodes", strconv.Itoa(at.nodes), "-apps", strconv.Itoa(at.apps), "-per-node", strconv.Itoa(core.PerNode))
		// It makes much garbage, so it gets a lazier collector than allot's.
		cmd.Env = append(os.Environ(), "GOGC=800")
		return value(strconv.ParseFloat(strings.TrimSpace(string(value(cmd.Output()))), 64))
	}
}

// startHadoop returns a JVM in which both schedulers have made 200,000 allocations.
func (s *session) startHadoop() (rate func(scheduler string, at shape) float64, stop func()) {
	must(s.command("mvn", "-B", "-q", "-f", "bench/hadoop", "compile", "dependency:build-classpath", "-Dmdep.outputFile=target/classpath").Run())
	jars := string(value(os.ReadFile("bench/hadoop/target/classpath")))
	java := s.command("java", "-Xms3g", "-Xmx3g", "-XX:+UseParallelGC", "-cp", "bench/hadoop/target/classes:"+jars, "allot.hadoop.rate.Main")
	in, out := value(java.StdinPipe()), value(java.StdoutPipe())
	must(java.Start())
	rate = func(scheduler string, at shape) (perSecond float64) {
		value(fmt.Fprintln(in, scheduler, at.nodes, at.apps, core.PerNode))
		value(fmt.Fscanln(out, &perSecond))
		return perSecond
	}
	for range 20 {
		rate("capacity", shapes()[0])
		rate("fair", shapes()[0])
	}
	return rate, func() {
		must(in.Close())
		must(java.Wait())
	}
}
