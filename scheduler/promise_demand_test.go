package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/config"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func demandOf(s *scheduler.Scheduler) *schemas.Demand {
	var count scheduler.DemandCount
	for done := false; !done; {
		done = s.ContinueDemand(&count)
	}
	return count.Demand()
}

// nodesFor is the autoscaler that the manual describes. It gives each container a node of just its size.
func nodesFor(demand *schemas.Demand, prefix string) (nodes []*schemas.Heartbeat) {
	for _, item := range demand.Items {
		together := int64(1)
		if item.Within == "node" {
			together = int64(max(item.Gang, 1))
		}
		for range item.Containers / together {
			n := &schemas.Heartbeat{Node: fmt.Sprint(prefix, len(nodes)), Partition: item.Partition, Rack: prefix, Capacity: schemas.Resources{}, Labels: map[string]string{"zone": prefix}}
			for name, amount := range item.Resources {
				n.Capacity[name] = amount * together
			}
			for key, values := range item.Require {
				n.Labels[key] = values[0]
			}
			if len(item.Racks) > 0 {
				n.Rack = item.Racks[0]
			}
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// limitedWork makes queues with every kind of limit, in amounts, and work that never ends. All that one queue holds
// is of one kind, which no other's nodes would suit. So which of its requests starts makes no difference to the count.
func (c *punctual) limitedWork(t *testing.T, d dice) {
	var queues []string
	var requests []schemas.Event
	for _, name := range []string{"a", "b", "c", "d"} {
		partition, size := oneOf(d, "", "", "new"), sized(1+d.Int64N(3))
		if d.chance(25) {
			size["fpga"] = 1
		}
		amounts := func() string { return fmt.Sprintf("{vcores: %d}", 2+d.IntN(14)) }
		bounded := func(bound string) string {
			return fmt.Sprintf("%s: %s, partitions: {new: {%[1]s: %[2]s}}", bound, amounts())
		}
		open := "partitions: {new: {}}"
		parent := oneOf(d, open, open, bounded("max"), open+", max_running_apps: 2")
		leaf := func() string {
			return oneOf(d, open, bounded("max"), open+", state: paused", open+", max_running_apps: 1", open+", user_limit_percent: 25", open+", user_max: "+amounts())
		}
		queues = append(queues, fmt.Sprintf("%s: {%s, queues: {x: {%s}, y: {%s}}}", name, parent, leaf(), leaf()))
		count, gang := 1+d.IntN(5), d.chance(25)
		var within string
		if gang {
			within = oneOf(d, "", "node", "rack", "zone")
		}
		for app := range d.IntN(6) {
			r := &schemas.Request{
				App: fmt.Sprint(name, app), ID: "r", User: d.user(), Queue: name + oneOf(d, ".x", ".y"), Partition: partition,
				Count: count, Gang: gang, Within: within, Resources: size, Require: map[string][]string{"pool": {name}},
			}
			requests = append(requests, r)
		}
		for i := range d.IntN(3) {
			c.nodes = append(c.nodes, &schemas.Heartbeat{Node: fmt.Sprint(name, i), Partition: partition, Capacity: size, Labels: map[string]string{"pool": name}})
		}
	}
	settings, err := config.Parse("config", []byte("partitions: {new: {}}\nroot: {queues: {"+strings.Join(queues, ", ")+"}}"))
	if err != nil {
		t.Fatal(queues, err)
	}
	t.Log(queues)
	c.round(1000, &schemas.Configure{Config: settings})
	c.round(2000, requests...)
}

// startedByPool adds nodes, and counts what starts then.
func (c *punctual) startedByPool(nodes []*schemas.Heartbeat) map[string]int64 {
	clear(c.starts)
	c.nodes = append(c.nodes, nodes...)
	c.round(c.s.Now().Add(schemas.Second))
	started := map[string]int64{}
	for name, times := range c.starts {
		started[c.sent[name].Require["pool"][0]] += int64(len(times))
	}
	return started
}

func TestAddingTheNodesThatAreInDemandStartsThatMuch(t *testing.T) {
	forEachSeed(t, 1, func(t *testing.T, d dice) {
		c := newPunctual(t)
		c.limitedWork(t, d)
		demand, promised := demandOf(c.s), map[string]int64{}
		for _, item := range demand.Items {
			promised[item.Require["pool"][0]] += item.Containers
		}
		if started := c.startedByPool(nodesFor(demand, "added")); !maps.Equal(started, promised) {
			t.Fatalf("the demand was %v, and %v started", promised, started)
		}
		// Nothing was left out either: there is no demand now, and nodes for all that still waits start none of it.
		var rest schemas.Demand
		for _, name := range slices.Sorted(maps.Keys(c.sent)) {
			r := c.sent[name]
			rest.Items = append(rest.Items, schemas.DemandItem{Partition: r.Partition, Require: r.Require, Resources: r.Resources, Gang: r.Count, Within: r.Within, Containers: int64(r.Count)})
		}
		left := demandOf(c.s).Items
		if started := c.startedByPool(nodesFor(&rest, "spare")); len(left)+len(started) > 0 {
			t.Errorf("after %v, the demand was %v, and %v started", promised, left, started)
		}
	})
}

func TestDemandIsWhatLimitsWouldLetStart(t *testing.T) {
	const node = `"type":"heartbeat","node":"n1","rack":"east","capacity":{"vcores":4}` + "\n"
	leaf := func(settings string) string {
		return `"type":"config","config":{"root":{"queues":{"default":{` + settings + `}}}}` + "\n"
	}
	full, master := node+asks("other", "bo", 1, 4, ""), func(app string) string {
		return strings.Replace(asks(app, "ana", 1, 1, `,"kind":"master"`), `"r"`, `"am"`, 1)
	}
	for _, c := range []struct{ name, events, want string }{
		{"a full cluster", full + asks("a", "ana", 3, 2, "") + asks("b", "bo", 1, 2, ""), "4 of map[vcores:2]"},
		{"a partition without nodes", node + asks("a", "ana", 2, 1, `,"partition":"gpu"`), "2 of map[vcores:1] in gpu"},
		{"a resource that no node has", node + strings.Replace(asks("a", "ana", 2, 1, ""), "vcores", "fpga", 1), "2 of map[fpga:1]"},
		{"a gang", node + asks("a", "ana", 3, 2, `,"gang":true`), "3 of map[vcores:2] by 3"},
		{"part of a request under a max", leaf(`"max":{"vcores":9}`) + node + asks("a", "ana", 9, 2, ""), "2 of map[vcores:2]"},
		{"a gang past a max", leaf(`"max":{"vcores":9}`) + node + asks("a", "ana", 5, 2, `,"gang":true`), ""},
		{"headroom that a larger request will hold", leaf(`"max":{"vcores":6}`) + full + asks("a", "bo", 1, 3, "") + asks("b", "bo", 1, 1, ""), ""},
		{"a percentage as it stands", leaf(`"max":"50%"`) + node + asks("a", "ana", 9, 1, ""), ""},
		{"a user's cap", leaf(`"min":{"vcores":3},"user_limit_factor":2`) + node + asks("a", "ana", 20, 1, ""), "3 of map[vcores:1]"},
		{"a user's cap without nodes", leaf(`"min":{"vcores":3},"user_limit_factor":2`) + asks("a", "ana", 20, 1, ""), "1 of map[vcores:1]"},
		{"user_max", leaf(`"user_max":{"vcores":7}`) + node + asks("a", "ana", 20, 1, "") + asks("b", "bo", 20, 2, ""), "5 of map[vcores:1]; 2 of map[vcores:2]"},
		{"places for two apps", leaf(`"max_running_apps":2`) + asks("a", "ana", 1, 1, "") + asks("b", "ana", 2, 1, "") + asks("c", "ana", 4, 1, ""), "3 of map[vcores:1]"},
		{"a pause", leaf(`"state":"paused"`) + asks("a", "ana", 1, 1, ""), ""},
		{"a hold", asks("a", "ana", 1, 1, "") + `"type":"update","app":"a","held":true`, ""},
		{"a parent", asks("a", "ana", 1, 1, `,"after":["other"]`), ""},
		{"not_before", asks("a", "ana", 1, 1, `,"not_before":"1970-01-01T01:00:00Z"`), ""},
		{"max_running", node + asks("a", "ana", 20, 1, `,"max_running":6`), "2 of map[vcores:1]"},
		{"maintenance", node + `"type":"drain","node":"n1","at":"1970-01-01T00:01:00Z"` + "\n" + asks("a", "ana", 2, 1, ""), "2 of map[vcores:1]"},
		{"named nodes", full + asks("a", "ana", 1, 1, `,"nodes":["n1"],"relax_locality":false`), ""},
		{"preferred nodes", full + asks("a", "ana", 1, 1, `,"nodes":["n1"]`), "1 of map[vcores:1]"},
		{"named racks", full + asks("a", "ana", 1, 1, `,"racks":["east"],"relax_locality":false`), "1 of map[vcores:1] on [east]"},
		{"a first master, and not yet its workers", master("a") + asks("a", "ana", 5, 2, "") + master("b"), "1 of map[vcores:1]"},
		{"masters past their share", node + master("a") + master("b") + master("c"), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scheduler.New(1)
			defer s.Close()
			playRound(t, s, 0, c.events)
			playRound(t, s, 10, "")
			demand := demandOf(s)
			if got := describeDemand(demand); got != c.want {
				t.Fatalf("got %q, want %q", got, c.want)
			}
			batch, started := scheduler.Batch{Now: s.Now()}, 0
			for _, n := range nodesFor(demand, "added") {
				batch.Inputs = append(batch.Inputs, scheduler.Input{Event: n})
			}
			for _, decision := range s.Round(batch).Decisions {
				_, allocates := decision.(*schemas.Allocate)
				started += count(allocates)
			}
			if started != len(batch.Inputs) {
				t.Errorf("%d started on %d new nodes", started, len(batch.Inputs))
			}
		})
	}
}

func describeDemand(demand *schemas.Demand) string {
	var items []string
	for _, item := range demand.Items {
		text := fmt.Sprint(item.Containers, " of ", item.Resources)
		if item.Partition != "" {
			text += " in " + item.Partition
		}
		if item.Racks != nil {
			text += fmt.Sprint(" on ", item.Racks)
		}
		if item.Gang > 0 {
			text += fmt.Sprint(" by ", item.Gang)
		}
		items = append(items, text)
	}
	return strings.Join(items, "; ")
}

func TestAPercentageOfNoNodesAsksForAFirstOne(t *testing.T) {
	s := scheduler.New(1)
	defer s.Close()
	playRound(t, s, 0, `"type":"config","config":{"root":{"queues":{"default":{"max":"50%"}}}}`+"\n"+asks("a", "ana", 9, 1, "")+asks("b", "bo", 9, 1, ""))
	if got := describeDemand(demandOf(s)); got != "1 of map[vcores:1]" {
		t.Error(got)
	}
}

func TestDemandOfManyKindsIsCountedInStepsAndListedInPart(t *testing.T) {
	s := scheduler.New(1)
	defer s.Close()
	playRound(t, s, 0, `"type":"config","config":{"root":{"queues":{"default":{"max":{"vcores":2500},"partitions":{"gpu":{}}}}}}`)
	var batch scheduler.Batch
	for i := range int64(3000) {
		size := schemas.Resources{"vcores": 1, "memory_mb": 1 + i%1200}
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: &schemas.Request{App: "a", ID: fmt.Sprint(i), Resources: size}})
	}
	s.Round(batch)
	playRound(t, s, 1, asks("b", "bo", 1, 1, `,"partition":"gpu"`))
	if s.ContinueDemand(new(scheduler.DemandCount)) {
		t.Error("one step has counted all")
	}
	if demand := demandOf(s); len(demand.Items) != 1000 || demand.Items[0].Containers != 3 || demand.Items[1].Partition != "gpu" || demand.More != 402 {
		t.Errorf("%d items, beginning with %v, and %d more", len(demand.Items), demand.Items[:2], demand.More)
	}
}
