package engine_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func TestRoundsGoOnWhileASnapshotIsWritten(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		const apps = 200
		p := c.start()
		c.send(heartbeat("n1", apps+1))
		for i := range apps {
			c.send(request(fmt.Sprint("app", i), 1))
		}
		await[*schemas.Allocate](c, apps)
		p.stop()
		p = c.start(tiny)
		p.inject(func(write bool, _ schemas.Topic, send func() error) error {
			if write {
				<-time.After(10 * time.Millisecond)
			}
			return send()
		})
		isPiece := func(record broker.Record) bool { return isKind(record.Value, 4) }
		for !slices.ContainsFunc(c.stored(schemas.TopicJournal), isPiece) {
			elapse(10 * time.Millisecond)
			must.OK(c, c.ctx.Err())
		}
		c.send(request("late", 1))
		if await[*schemas.Allocate](c, apps+1); p.metric("allot_snapshots_total") > 0 {
			c.Fatal("the request waited for the whole snapshot")
		}
		if elapse(time.Minute); p.metric("allot_snapshots_total") == 0 {
			c.Error("the snapshot never ended")
		}
	})
}

// BenchmarkSnapshot reports the longest that a snapshot of a million running containers keeps a round waiting.
func BenchmarkSnapshot(b *testing.B) {
	const nodes, containers = 10_000, 1_000_000
	for _, apps := range []int{10_000, 1} {
		b.Run(fmt.Sprint("apps=", apps), func(b *testing.B) {
			s := scheduler.New(1)
			defer s.Close()
			batch := scheduler.Batch{Now: 1}
			for i := range nodes {
				batch.Inputs = append(batch.Inputs, scheduler.Input{Event: heartbeat(fmt.Sprint("n", i), containers/nodes)})
			}
			for i := range apps {
				batch.Inputs = append(batch.Inputs, scheduler.Input{Event: request(fmt.Sprint("app", i), containers/apps)})
			}
			for s.Round(batch).More {
				batch.Inputs = nil
			}
			if running := s.Queues()[0].Containers.Running; running != containers {
				b.Fatalf("%d containers run", running)
			}
			runtime.GC()
			var longest time.Duration
			timed := func(step func()) {
				began := time.Now()
				step()
				longest = max(longest, time.Since(began))
			}
			var pieces [][]byte
			for b.Loop() {
				var snapshot *scheduler.Snapshot
				timed(func() { snapshot, pieces = s.BeginSnapshot(), nil })
				for last := false; !last; {
					var piece []byte
					timed(func() { piece, last = snapshot.Next(replica.DefaultPieceBytes) })
					pieces = append(pieces, piece)
				}
			}
			restored, size, began := scheduler.New(1), 0, time.Now()
			defer restored.Close()
			for _, piece := range pieces {
				size += len(piece)
				if _, err := restored.Restore(piece); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(time.Since(began).Seconds()*1000, "restore-ms")
			b.ReportMetric(longest.Seconds()*1000, "longest-step-ms")
			b.ReportMetric(float64(size)/1e6, "MB")
		})
	}
}
