// Package heap paces Go's garbage collector for a process whose state may be a megabyte or a gigabyte.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default the collector lets the heap double: too seldom for a large state, and hundreds of
// times a second for a small one under load. Here it grows by leastPercent, or by leastGrowth if that is more.
// Collecting a large state that often costs little, since most of it is rows that hold no pointer.
const (
	leastPercent = 15
	leastGrowth  = 128 << 20
	// The runtime counts any heap as at least this.
	smallestHeap = 4 << 20
)

// Pace holds from now on, unless GOGC is set.
func Pace() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

func pace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(leastPercent, int(100*leastGrowth/max(live[0].Value.Uint64(), smallestHeap))))
	// This runs after the next collection.
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}
