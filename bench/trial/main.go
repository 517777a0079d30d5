// Command trial runs one load of the benchmark once, and prints its figures and the digests of its decisions as JSON.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"
	"runtime/pprof"
	"sync"

	"example.com/allot/bench/core"
	"example.com/allot/internal/heap"
)

func main() {
	log.SetFlags(0)
	heap.Pace()
	var trial core.Trial
	flag.StringVar(&trial.Load, "load", "mixed", "uniform, mixed, reduced, gangless, contended, backlog, waiting or bytes")
	flag.IntVar(&trial.Nodes, "nodes", 0, "nodes, if not the load's usual number")
	flag.IntVar(&trial.Backlog, "backlog", core.UsualBacklog, "requests in the shorter backlog of the waiting loads")
	flag.StringVar(&trial.Named, "named", "", "run only the waiting loads whose names contain this `text`")
	flag.IntVar(&trial.Apps, "apps", 100, "apps of the uniform load")
	flag.IntVar(&trial.Count, "count", 1, "containers in a request of the uniform load")
	flag.BoolVar(&trial.Warm, "warm", false, "measure many fills of the uniform load, after one to warm up")
	profile := flag.String("cpuprofile", "", "write a profile of all that follows the warm-up to this `file`")
	var w way
	flag.BoolVar(&w.checked, "check", false, "have the checker judge the run, whose times then mean little")
	flag.StringVar(&w.events, "events", "", "the `file` that the bytes load plays, and to which any other load writes its events")
	flag.IntVar(&w.stages.Shards, "shards", 1, "shards of the bytes load")
	flag.BoolVar(&w.stages.Overlap, "overlap", true, "let the stages of the bytes load overlap")
	flag.Parse()
	if trial.Nodes < 0 || trial.Apps < 1 || trial.Count < 1 || trial.Backlog < 1 {
		log.Fatal("-nodes, -apps, -count and -backlog must be positive")
	}

	var options core.Options
	if *profile != "" {
		file, err := os.Create(*profile)
		must(err)
		defer file.Close()
		defer pprof.StopCPUProfile()
		options.Measuring = sync.OnceFunc(func() { must(pprof.StartCPUProfile(file)) })
	}
	report, err := w.run(trial, options)
	must(err)
	must(json.NewEncoder(os.Stdout).Encode(report))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
