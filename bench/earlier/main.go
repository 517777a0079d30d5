// Command earlier does what bench/trial does for the mixed load. The benchmark builds it in an earlier commit's tree, which may lack what the other loads need.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"os"

	"example.com/allot/bench/core"
	"example.com/allot/internal/heap"
)

func main() {
	nodes := flag.Int("nodes", 10_000, "nodes")
	flag.Parse()
	heap.Pace()
	report, err := core.Reported(core.Options{}, func(o core.Options) (map[string]float64, error) { return core.Mixed(o, *nodes).Named(), nil })
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(report)
	}
	if err != nil {
		log.Fatal(err)
	}
}
