package replay_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"time"

	"example.com/allot/internal/sim/replay"
)

// growingLoad has each event in a round of its own. Twice what the nodes hold is asked for, by an app
// for each request in 50 queues, and then every container of the first half ends and is replaced.
func growingLoad(nodes int) []byte {
	const perNode = 8
	var events bytes.Buffer
	for n := range nodes {
		fmt.Fprintf(&events, `{"type":"heartbeat","node":"n%d","capacity":{"memory_mb":16384,"vcores":%d}}`+"\n", n, perNode)
	}
	for r := range 2 * nodes * perNode {
		fmt.Fprintf(&events, `{"type":"request","app":"a%d","id":"r","user":"u%d","queue":"q%d","resources":{"memory_mb":%d,"vcores":1}}`+"\n",
			r, r%100, r%50, 512<<(r%3))
	}
	for r := range nodes * perNode {
		fmt.Fprintf(&events, `{"type":"outcome","container":"a%d/r/0.0","status":"succeeded"}`+"\n", r)
	}
	return events.Bytes()
}

// BenchmarkGrowth reports how many times longer a replay takes with ten times the nodes and requests.
func BenchmarkGrowth(b *testing.B) {
	const small = 2000
	sizes := []int{small, 10 * small}
	loads, took := [][]byte{growingLoad(sizes[0]), growingLoad(sizes[1])}, make([]time.Duration, 2)
	for b.Loop() {
		for i, load := range loads {
			began := time.Now()
			if invalid, err := replay.Run(b.Context(), replay.Options{Events: bytes.NewReader(load), Shards: 2, Decisions: io.Discard}); err != nil || invalid > 0 {
				b.Fatal(invalid, err)
			}
			took[i] += time.Since(began)
		}
	}
	b.ReportMetric(took[0].Seconds()/float64(b.N), "s/small")
	b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "times")
}
