package engine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/allot/internal/engine"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// counting adds up what the scheduler has decided, committed or not.
func counting(decisions *atomic.Int64) func(*engine.Options) {
	return panicking(func(_ scheduler.Batch, result scheduler.Result) bool {
		decisions.Add(int64(len(result.Decisions)))
		return false
	})
}

func TestPayloadsCountTowardsTheBacklog(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		const payloadBytes = 16 << 10
		var decisions atomic.Int64
		p := c.start(counting(&decisions))
		p.inject(failWrites(schemas.TopicDecisions, errTimeout))
		r := request("a", 1_000_000)
		r.Payload = []byte(`"` + strings.Repeat("x", payloadBytes-2) + `"`)
		for i := range 10 {
			c.send(heartbeat(fmt.Sprint("n", i), 1000))
		}
		c.send(r)
		elapse(10 * time.Second)
		if held := decisions.Load() * payloadBytes; held < 4<<20 || held > 20<<20 {
			c.Errorf("%d MiB of payloads wait to be published", held>>20)
		}
		p.kill()
	})
}

func TestTenMinutesWithoutTheBrokerLoseNoNode(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		config := schemas.DefaultConfig()
		config.NodeTimeout, config.RollupInterval = schemas.Minute, schemas.Second
		election := new(memoryElection)
		leader, standby := c.join(election, withFile("f", config)), c.join(election)
		c.send(heartbeat("n1", 2), request("a", 1))
		await[*schemas.Allocate](c, 1)
		for _, p := range []*process{leader, standby} {
			p.inject(failAll(errTimeout))
		}
		elapse(6 * time.Minute)
		rounds := leader.metric("allot_round_duration_seconds")
		if elapse(4 * time.Minute); leader.metric("allot_round_duration_seconds") != rounds {
			c.Error("rounds go on piling up")
		}
		leader.heal()
		standby.heal()
		elapse(20 * time.Second)
		c.send(heartbeat("n1", 2), request("b", 1))
		await[*schemas.Allocate](c, 2)
		wantStates(c, schemas.NodeReady)
		c.wantLeader(leader, standby)
	})
}

func TestAFloodOnOneSourceDelaysNeitherHeartbeatsNorOthers(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		const flood = 600
		config := schemas.DefaultConfig()
		config.Sources = map[string]schemas.Source{"flood": {Queues: []string{"root"}, Users: []string{"ana"}}}
		p := c.start(withFile("f", config))
		elapse(time.Second)
		p.stop()
		for i := range flood {
			c.sendRaw(schemas.SourceTopic("flood"), fmt.Sprintf(`{"type":"request","app":"f%d","id":"r","user":"ana","resources":{"vcores":9},"payload":"%16000d"}`, i, 0))
		}
		c.send(heartbeat("n1", 1), request("other", 1))
		c.start()
		await[*schemas.Accept](c, flood+1)
		if seq := await[*schemas.Allocate](c, 1)[0].Seq; seq > flood/4 {
			c.Errorf("the other request started as decision %d", seq)
		}
	})
}
