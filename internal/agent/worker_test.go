package agent

import (
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/agent/supervisor"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func workerOf(folder string) string {
	s := must.Value(openState(folder))
	defer s.lock.Close()
	return must.Value(s.worker())
}

func allocateTo(worker string, seq uint64, name string) *schemas.Allocate {
	d := allocate(seq, name)
	d.Worker = worker
	return d
}

func TestAWorkerKeepsItsNameAndACopyHasAnother(t *testing.T) {
	original, copied := t.TempDir(), t.TempDir()
	first := workerOf(original)
	must.Do(os.CopyFS(copied, os.DirFS(original)))
	if again, other := workerOf(original), workerOf(copied); again != first || other == first {
		t.Errorf("the worker was %s, and then %s; that of the copy is %s", first, again, other)
	}
}

func TestOnlyAllocationsForThisWorkerStart(t *testing.T) {
	r := newRig(t)
	own := r.worker
	stop := &schemas.Stop{Header: schemas.Header{Seq: 4, Time: 1000}, Container: "others", Node: "n1"}
	r.expectRuns("anyones last own", allocateTo(own, 1, "own"), allocateTo("other", 2, "others"), allocate(3, "anyones"), stop)
	r.await(schemas.TopicHeartbeats, `"worker":"`+own+`"`)
	if said := strings.Join(append(r.written(schemas.TopicOutcomes), r.written(schemas.TopicHeartbeats)...), "\n"); strings.Contains(said, "others") {
		t.Errorf("it spoke of another's container:\n%s", said)
	}
}

// A folder has another worker's containers when it is a copy, or the machine has restarted.
func TestOfAnotherWorkersContainersOnlyTheOutcomesAreKept(t *testing.T) {
	r := newRig(t)
	cmd, leader := sleeper(t)
	running := r.handedOver(allocateTo("other", 1, "running"), &supervisor.Progress{Leader: leader})
	r.writeLog(after(3), running, accepted(allocateTo("other", 2, "waiting")), r.succeeded(allocateTo("other", 3, "ended")))
	r.expectRuns("last")
	if wasKilled(cmd) {
		t.Error("the other's handler was killed")
	}
	want := `{"type":"outcome","container":"ended","status":"succeeded","run_ms":1000,"allocated_at":"1970-01-01T00:00:01.000Z"}`
	// An agent that stops sends again what the broker has yet to acknowledge, so an outcome may come twice.
	got := slices.Compact(slices.Sorted(slices.Values(r.written(schemas.TopicOutcomes))))
	if len(got) != 2 || got[0] != want {
		t.Errorf("got %v, want %s and that of the last", got, want)
	}
}
