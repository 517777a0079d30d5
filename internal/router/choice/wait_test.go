package choice_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"example.com/allot/internal/router/choice"
	"example.com/allot/schemas"
)

// burst routes requests with no rollup in between, and counts those of each cell.
func (f *fleet) burst(requests int, fields string) map[string]int {
	counts := map[string]int{}
	for range requests {
		request := f.request(fields)
		cell, _ := f.choose(request)
		f.Sent(f.now, cell, request)
		counts[cell]++
	}
	return counts
}

func TestABurstIsSpreadByTheCellsSizes(t *testing.T) {
	for _, requests := range []int{40, 4000} {
		f := newFleet(t)
		f.add("large", anyQueue, vcores(30)...)
		f.add("small", anyQueue, vcores(10)...)
		counts := f.burst(requests, tasks("a", 1))
		if small := 100 * counts["small"] / requests; small < 20 || small > 30 {
			t.Errorf("of %d requests, got %v", requests, counts)
		}
	}
}

func TestWhatWasSentCountsUntilARollupCouldShowIt(t *testing.T) {
	f := newFleet(t)
	f.add("large", anyQueue, vcores(3)...)
	f.add("small", anyQueue, vcores(1)...)
	f.Sent(f.now, "large", f.request(tasks("a", 12)))
	f.expect(tasks("a", 1), "small")
	f.now += 10
	f.rollUp("large")
	f.expect(tasks("a", 1), "small")
	f.now += 1000
	f.rollUp("large")
	f.expect(tasks("a", 1), "large")
}

func TestLargeWorkGoesWhereItsShareIsLargest(t *testing.T) {
	f := newFleet(t)
	f.add("busy", anyQueue, vcores(10)...)
	f.add("idle", anyQueue, vcores(1)...)
	f.send("busy", f.request(tasks("a", 100_000)))
	f.rollUp("busy")
	f.expect(tasks("b", 4), "idle")
	f.expect(tasks("b", 1000), "busy")
}

func TestABacklogCountsInFullOnlyUnderFIFO(t *testing.T) {
	for policy, want := range map[string]string{"drf": "large", "fifo": "small"} {
		f := newFleet(t)
		yaml := fmt.Sprintf("root: {queues: {a: {policy: %s}}}", policy)
		f.add("large", yaml, vcores(10)...)
		f.add("small", yaml, vcores(2)...)
		f.send("large", f.request(tasks("a", 10_000)))
		f.send("small", f.request(tasks("a", 10)))
		f.rollUp("large")
		f.rollUp("small")
		f.expect(tasks("a", 1), want)
	}
}

func TestRoomComesSoonerWhereContainersEnd(t *testing.T) {
	f := newFleet(t)
	f.add("services", anyQueue, vcores(2)...)
	f.add("batch", anyQueue, vcores(1)...)
	f.send("services", f.request(tasks("a", 8)))
	running := f.send("batch", f.request(tasks("a", 1000)))
	for range 10 {
		f.now += 10_000
		running = f.send("batch", outcomesOf(running)...)
		f.rollUp("services")
		f.rollUp("batch")
	}
	f.expect(tasks("b", 1), "batch")
}

func outcomesOf(decisions []schemas.Decision) (outcomes []schemas.Event) {
	for _, decision := range decisions {
		if d, ok := decision.(*schemas.Allocate); ok {
			outcomes = append(outcomes, &schemas.Outcome{Container: d.Container, Status: schemas.StatusSucceeded})
		}
	}
	return outcomes
}

func TestOnlyRoomThatTheRequestMayUseCounts(t *testing.T) {
	f := newFleet(t)
	rare := node("rare", `"capacity":{"vcores":4},"labels":{"os":"bsd"}`)
	const bsd = `,"require":{"os":["bsd"]}`
	f.add("large", "root: {queues: {a: {}, capped: {max: {vcores: 2}}}}", append(vcores(20), rare)...)
	f.add("small", anyQueue, append(vcores(1), rare)...)
	f.send("large", f.request(tasks("a", 4)+bsd))
	f.rollUp("large")
	f.expect(tasks("a", 3), "large")
	f.expect(tasks("a", 3)+bsd, "small")
	f.expect(tasks("capped", 3), "small")

	for i := range 20 {
		f.send("large", &schemas.Drain{Node: fmt.Sprint("n", i), DeadlineSeconds: new(int64(3600))})
	}
	f.rollUp("large")
	f.expect(tasks("a", 3), "small")
}

func TestHistoryShowsAWaitThatTheLoadDoesNot(t *testing.T) {
	f := newFleet(t)
	f.add("limited", "root: {queues: {a: {max_running_apps: 1}}}", vcores(20)...)
	f.add("open", anyQueue, vcores(1)...)
	var requests []schemas.Event
	for range 5 {
		requests = append(requests, f.request(tasks("a", 1)))
	}
	running := f.send("limited", requests...)
	for _, request := range requests[:3] {
		f.now += 60_000
		running = f.send("limited", append(outcomesOf(running), &schemas.Finish{App: request.(*schemas.Request).App})...)
	}
	f.rollUp("limited")
	_, why := f.choose(f.request(tasks("a", 1)))
	if want := "open had the least expected wait: limited has an expected wait of 1m; open has room"; why.String() != want {
		t.Errorf("got %q, want %q", why, want)
	}
	f.WithoutHistory = true
	f.expect(tasks("a", 1), "limited")
}

func TestTheLargestAmountsDoNotOverflow(t *testing.T) {
	f := newFleet(t)
	huge := fmt.Sprintf(`{"disk":%d}`, int64(schemas.MaxAmount))
	f.add("a", anyQueue, node("n", `"capacity":`+huge))
	f.add("b", anyQueue, node("n", `"capacity":`+huge))
	counts := f.burst(2, fmt.Sprintf(`"resources":%s,"count":%d`, huge, schemas.MaxCount))
	if !maps.Equal(counts, map[string]int{"a": 1, "b": 1}) {
		t.Errorf("got %v", counts)
	}
	f.burst(100, fmt.Sprintf(`"resources":%s,"count":%d`, huge, schemas.MaxCount))
	if _, why := f.choose(f.request(`"resources":{"disk":1}`)); strings.Contains(why.String(), "has room") {
		t.Error(why)
	}
}

// largeFleet has four cells, whose nodes are in racks of 20 and each have a label of their own.
func largeFleet(t testing.TB, nodes int) *fleet {
	f := newFleet(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		f.add(name, "root: {queues: {default: {}}}", vcores(1)...)
		for i := range nodes {
			rollup := &schemas.NodeRollup{
				State: schemas.NodeReady, Rack: fmt.Sprint("r", i/20), Capacity: schemas.Resources{"vcores": 8, "memory_mb": 16384 - int64(i%50)},
				Labels: map[string]string{"host": fmt.Sprint("h", i), "zone": fmt.Sprint("z", i%3)},
			}
			rollup.Name = fmt.Sprint("h", i)
			f.Observe(f.now, name, rollup)
		}
	}
	return f
}

func TestAChoiceTakesMemoryOnlyForItsReason(t *testing.T) {
	f := largeFleet(t, 500)
	app := choice.App{Requests: []*schemas.Request{f.request(`"resources":{"vcores":1,"memory_mb":1024}`)}}
	allocations := testing.AllocsPerRun(100, func() {
		cell, _ := f.Choose(app, f.candidates)
		f.Sent(f.now, cell, app.Requests[0])
	})
	if allocations > 1 {
		t.Errorf("%v allocations", allocations)
	}
}

// BenchmarkChoose chooses among four cells of 100,000 nodes. Where a request has a #, each one is new to the chooser.
func BenchmarkChoose(b *testing.B) {
	f := largeFleet(b, 100_000)
	const small = `"resources":{"vcores":1,"memory_mb":1024}`
	for _, c := range [][2]string{
		{"plain", small},
		{"label", small + `,"require":{"zone":["z1"]}`},
		{"new gang in a rack", small + `,"gang":true,"count":1#,"within":"rack"`},
		{"new size", `"resources":{"vcores":1,"memory_mb":1#}`},
		{"new label", small + `,"require":{"host":["h#"]}`},
		{"new named node", small + `,"nodes":["h#"],"relax_locality":false`},
		{"new avoided node", small + `,"avoid_nodes":["h#"]`},
	} {
		var requests []*schemas.Request
		for i := range 1000 {
			requests = append(requests, f.request(strings.ReplaceAll(c[1], "#", fmt.Sprint(i))))
			if !strings.Contains(c[1], "#") {
				break
			}
		}
		b.Run(c[0], func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if i%len(requests) == 0 && len(requests) > 1 {
					// A node that changes makes the chooser forget its answers.
					f.changeNodes(i)
				}
				app := choice.App{Requests: requests[i%len(requests):][:1]}
				cell, _ := f.Choose(app, f.candidates)
				f.Sent(f.now, cell, app.Requests[0])
			}
		})
	}
}

func (f *fleet) changeNodes(rack int) {
	rollup := &schemas.NodeRollup{State: schemas.NodeReady, Rack: fmt.Sprint(rack), Capacity: schemas.Resources{"vcores": 1}}
	for name := range f.cells {
		f.Observe(f.now, name, rollup)
	}
}
