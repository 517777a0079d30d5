package core

import (
	"fmt"
	"runtime"
	"strings"
	"time"

	"example.com/allot/bench/waiting"
)

const (
	// UsualBacklog is the shorter of the two that the waiting loads compare.
	UsualBacklog = 500
	// LeastBacklog has more shapes than the 62 that are each tried by themselves. Up to those, costs do rise.
	LeastBacklog = 100
)

// The tenant's rounds are timed a step at a time, until there have been enough or they have taken long enough.
const (
	roundsInStep, mostRounds = 20, 1000
	longEnough               = 50 * time.Millisecond
)

// waitingFigures returns, by the name of each load, how many times as costly a round is beside ten times the backlog.
func waitingFigures(o Options, named string, backlog int) (map[string]float64, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ratios := map[string]float64{}
	for _, load := range waiting.Loads() {
		if !strings.Contains(load.String(), named) {
			continue
		}
		var costs [2]float64
		for i, requests := range [...]int{backlog, 10 * backlog} {
			var err error
			if costs[i], err = roundCost(o, load, requests); err != nil {
				return nil, fmt.Errorf("%v, with %d requests: %w", load, requests, err)
			}
		}
		ratios[load.String()] = costs[1] / costs[0]
	}
	return ratios, nil
}

// roundCost returns the processor time of one of the tenant's rounds, in seconds.
func roundCost(o Options, load waiting.Load, backlog int) (float64, error) {
	run, err := load.Start(backlog)
	if err != nil {
		return 0, err
	}
	defer run.Close()
	runtime.GC()
	if o.Measuring != nil {
		o.Measuring()
	}
	rounds, began := 0, threadCPU()
	for ; rounds < mostRounds && threadCPU()-began < longEnough; rounds += roundsInStep {
		if err := run.Rounds(roundsInStep); err != nil {
			return 0, err
		}
	}
	return (threadCPU() - began).Seconds() / float64(rounds), nil
}
