package engine_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/engine"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func tiny(o *engine.Options) {
	o.Sizes = replica.Sizes{SnapshotBytes: 500, PieceBytes: 100, PartBytes: 150, TrimDelay: time.Millisecond}
}

func (c *cell) journalStart() int64 {
	ranges, err := c.link.Offsets(c.ctx, schemas.TopicJournal)
	must.OK(c, err)
	return ranges[0].Start
}

func isKind(value []byte, kind byte) bool {
	return bytes.HasPrefix(value, []byte{'A', 'L', 'J', 1, kind})
}

func TestATrimmedJournalKeepsStateOffsetsAndFile(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		first := c.start(tiny, withFile("one", onlyQueue("file")))
		c.send(&schemas.Configure{Config: schemas.DefaultConfig()})
		await[*schemas.Configured](c, 2)
		apps := 0
		for ; c.journalStart() == 0; await[*schemas.Accept](c, apps) {
			apps++
			c.send(request(fmt.Sprint("app", apps), 1))
		}
		first.kill()
		second := c.start(tiny, withFile("one", onlyQueue("file")))
		c.send(heartbeat("n1", 1000))
		await[*schemas.Allocate](c, apps)
		second.stop()
		c.audit()
		await[*schemas.Accept](c, apps)
		await[*schemas.Configured](c, 2)
	})
}

func TestSnapshotsCostLessThanTheRoundsAndBoundTheJournal(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		p := c.start(tiny)
		c.send(heartbeat("n1", 1), request("a", 1_000_000))
		for i := range 500 {
			elapse(10 * time.Millisecond)
			c.send(&schemas.Outcome{Container: fmt.Sprintf("a/r/%d.0", i), Status: schemas.StatusSucceeded})
		}
		await[*schemas.Allocate](c, 501)
		p.stop()
		all, rounds := log.Records[c.link.Name(schemas.TopicJournal)], 0
		for _, record := range all {
			if isKind(record.Value, 2) {
				rounds++
			}
		}
		if kept := len(c.stored(schemas.TopicJournal)); kept > len(all)/5 || rounds < len(all)/2 {
			c.Errorf("of %d records, %d are rounds and %d are kept", len(all), rounds, kept)
		}
	})
}

func TestAQuietCellIsTrimmedByAge(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		c.start()
		elapse(61 * time.Minute)
		if kept := len(c.stored(schemas.TopicJournal)); kept > 20 {
			c.Errorf("%d records are kept", kept)
		}
	})
}

func TestASnapshotWaitsForItsOutputAndIsIgnoredIfAbandoned(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start(tiny)
		elapse(time.Second)
		p.inject(failWrites(schemas.TopicResults, errTimeout))
		r := request("a", 1)
		r.Payload = []byte(`"` + strings.Repeat("x", 1000) + `"`)
		c.send(r)
		elapse(time.Minute)
		p.kill()
		started := false
		for _, record := range c.stored(schemas.TopicJournal) {
			started = started || isKind(record.Value, 3)
		}
		if !started || p.metric("allot_snapshots_total") != 0 || c.journalStart() != 0 {
			c.Fatal("a snapshot should have begun, and not ended")
		}
		p = c.start(tiny)
		await[*schemas.Accept](c, 1)
		elapse(time.Second)
		if p.stop(); c.journalStart() == 0 {
			c.Error("the next leader did not trim")
		}
	})
}

func TestAnOvertakenStandbyStartsFromASnapshot(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		election := new(memoryElection)
		first, second := c.join(election, tiny), c.join(election, tiny)
		second.inject(failAll(errTimeout))
		const apps = 50
		for i := range apps {
			elapse(time.Second)
			c.send(request(fmt.Sprint("app", i), 1))
		}
		if c.journalStart() == 0 {
			c.Fatal("nothing was trimmed")
		}
		second.heal()
		first.kill()
		c.send(heartbeat("n1", apps))
		await[*schemas.Allocate](c, apps)
		second.stop()
		c.audit()
	})
}
