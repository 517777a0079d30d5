// Package profiler lets the benchmark profile allot serve. The benchmark adds a call of Start to its own build of allot, and no other build has one.
package profiler

import (
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

const (
	// Variable holds the start of the profiles' paths.
	Variable = "ALLOT_BENCH_PROFILE"
	// StopSignal has the profiles written.
	StopSignal = syscall.SIGUSR1
	// CPUSuffix ends the path of the profile of processor time.
	CPUSuffix = ".cpu.prof"
	// AllocationsSuffix ends that of allocations, which appears when both are whole.
	AllocationsSuffix = ".allocs.prof"
)

// Start profiles this process until StopSignal comes, if Variable is set.
func Start() {
	path := os.Getenv(Variable)
	if path == "" {
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, StopSignal)
	go func() {
		if err := profile(path, stop); err != nil {
			log.Fatal(err)
		}
	}()
}

func profile(path string, stop <-chan os.Signal) error {
	cpu, err := os.Create(path + CPUSuffix)
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(cpu); err != nil {
		return err
	}
	<-stop
	pprof.StopCPUProfile()
	allocations, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	err = errors.Join(cpu.Close(), pprof.Lookup("allocs").WriteTo(allocations, 0), allocations.Close())
	return errors.Join(err, os.Rename(allocations.Name(), path+AllocationsSuffix))
}
