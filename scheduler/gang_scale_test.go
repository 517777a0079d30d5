package scheduler_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

var gangMembers = flag.Int("gang", 0, "contest gangs of this size, and measure nothing") //nolint:gochecknoglobals // flags are global

// Counts of statements stand in for time, which no test may judge. This test builds itself again with counters,
// and runs that with gangs of two sizes. The counters do not see into the runtime, and so miss what copy and append move.
func TestLargestGangIsWholeAndLinear(t *testing.T) {
	if *gangMembers > 0 {
		contestGangs(t, *gangMembers, 8)
		return
	}
	t.Parallel()
	// A search of a slice is a loop too, so the packages that do those are counted as well.
	// The mode is that of TestWaitingCostsOthersNothing, so that the two builds share their compiled packages.
	counting := filepath.Join(t.TempDir(), "counting.exe")
	mustRun(t, "go", "test", "-c", "-vet=off", "-o", counting, "-covermode=atomic", "-coverpkg=./...,slices,maps,sort", ".")

	const small = schemas.MaxGangCount / 10
	tenth, whole := countStatements(t, counting, small), countStatements(t, counting, schemas.MaxGangCount)
	perMember := 0
	for block, count := range whole {
		// Each block is judged alone, so that a cheap quadratic loop cannot hide in the total.
		// One that grows as n log n runs about 13 times as often, and one that is quadratic 100 times.
		// The larger gangs take several rounds, so a block may run a few times for each member there, and not in the smaller.
		if count > 25*max(tenth[block], 2*small) {
			t.Errorf("%s runs %d times for %d members, and %d times for ten times as many", block, tenth[block], small, count)
		}
		if strings.Contains(block, "/scheduler/internal/") && count >= schemas.MaxGangCount {
			perMember++
		}
	}
	if perMember == 0 {
		t.Error("no block of the scheduler ran for each member, so nothing was measured")
	}
}

// countStatements returns how often each block of statements runs in a contest of gangs, by its file and lines.
func countStatements(t *testing.T, counting string, members int) map[string]int {
	t.Helper()
	path := filepath.Join(t.TempDir(), "profile")
	mustRun(t, counting, "-test.run=^"+t.Name()+"$", "-test.coverprofile="+path, fmt.Sprint("-gang=", members))
	profile, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	_, blocks, _ := strings.Cut(string(profile), "\n")
	counts := map[string]int{}
	for line := range strings.Lines(blocks) {
		var block string
		var statements, count int
		if _, err := fmt.Sscan(line, &block, &statements, &count); err != nil {
			t.Fatalf("%q in the profile: %v", line, err)
		}
		counts[block] += count
	}
	return counts
}

func mustRun(t *testing.T, program string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
}

func BenchmarkGangs(b *testing.B) {
	for _, perNode := range []int{1, 8, 125} {
		for _, members := range []int{schemas.MaxGangCount / 4, schemas.MaxGangCount} {
			b.Run(fmt.Sprintf("%d members, %d a node", members, perNode), func(b *testing.B) {
				for b.Loop() {
					contestGangs(b, members, perNode)
				}
			})
		}
	}
}

// contestGangs has one gang fill all but a node, and a second reserve the cluster, preempt the first and start.
func contestGangs(t testing.TB, members, perNode int) {
	s, gangs := scheduler.New(1), newWholeGangs()
	defer s.Close()
	var events []schemas.Event
	request := func(app, queue string, count int) {
		r := &schemas.Request{App: app, ID: "r", User: "ana", Queue: queue, Count: count, Gang: true, Resources: schemas.Resources{"vcores": 1}, ExpectedSeconds: 100}
		gangs.expect(r)
		events = append(events, r)
	}
	expect := func(at schemas.Time, kind string, want int) (found []schemas.Decision) {
		t.Helper()
		b := scheduler.Batch{Now: at}
		for _, e := range events {
			b.Inputs = append(b.Inputs, scheduler.Input{Event: e})
		}
		events = nil
		for more := true; more; b.Inputs = nil {
			result := s.Round(b)
			if err := gangs.check(result.Decisions); err != nil {
				t.Fatal(err)
			}
			found, more = append(found, filter(result.Decisions, func(d schemas.Decision) bool { return d.Type() == kind })...), result.More
		}
		if len(found) != want {
			t.Fatalf("at %d there are %d of %s, want %d", at, len(found), kind, want)
		}
		return found
	}
	config := schemas.DefaultConfig()
	config.Placement = schemas.PlacementSpread
	config.Root = schemas.Queue{Queues: map[string]*schemas.Queue{
		"owed": {Min: &schemas.Share{Percent: new(schemas.Whole)}, PreemptMinAfter: new(schemas.Second)}, "spare": {Weight: new(schemas.Decimal(0))},
	}}
	events = append(events, &schemas.Configure{Config: config})
	for i := range members/perNode + 1 {
		events = append(events, &schemas.Heartbeat{Node: fmt.Sprint("n", i), Capacity: schemas.Resources{"vcores": int64(perNode)}})
	}
	// The nodes' decisions have used some of the budget, so the gang passes it.
	request("first", "spare", members)
	expect(0, "allocate", members)
	request("second", "owed", members)
	// Only a request that is about to be overtaken reserves.
	request("small", "spare", 1)
	expect(1, "reserve", members)
	events = append(events, &schemas.Cancel{App: "small", ID: "r"}, &schemas.Outcome{Container: "small/r/0.0", Status: schemas.StatusKilled})
	expect(2, "reserve", 0)
	for _, d := range expect(2000, "stop", members) {
		events = append(events, &schemas.Outcome{Container: d.(*schemas.Stop).Container, Status: schemas.StatusKilled})
	}
	expect(3000, "allocate", members)
}
