// Command yunikorn gives a script of allot's benchmark to Apache YuniKorn's core, and prints its allocations per second.
// The script is bench/core's Script, as JSON on the standard input. YuniKorn keeps global state, so a process is one run.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"
)

type script struct {
	Nodes  []amounts
	Leaves []leaf
	Steps  []struct{ End, Ask []request }
	// WarmSteps are not measured.
	WarmSteps int
}

type amounts struct {
	MemoryMB int64 `json:"memory_mb"`
	VCores   int64
}

type leaf struct {
	Path       string
	UserVCores int64
}

type request struct {
	App, ID, User, Queue string
	Count                int
	Gang                 bool
	Resources            amounts
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var s script
	must(json.NewDecoder(os.Stdin).Decode(&s))
	time.AfterFunc(10*time.Minute, func() { log.Fatal("the script did not end in ten minutes") })
	c := startCluster(s.Leaves, s.Nodes)
	var allocations int
	var took time.Duration
	for i, step := range s.Steps {
		messages := c.prepare(step.End, step.Ask)
		if i == s.WarmSteps {
			runtime.GC()
			allocations, took = 0, 0
		}
		began := time.Now()
		placed := c.play(messages)
		took += time.Since(began)
		allocations += len(placed)
		c.check(step.End, placed)
	}
	fmt.Printf("%.0f\n", float64(allocations)/took.Seconds())
}
