package display

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/allot/schemas"
)

const hostile = "é\x1b[2J\u009b\u202e\t\n\x7f\U000e0001"

func TestNamesStayText(t *testing.T) {
	if got, want := Escape(hostile), `é\x1b[2J\u009b\u202e\t\n\x7f\U000e0001`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var out strings.Builder
	var back string
	if err := JSON(&out, hostile); err != nil || json.Unmarshal([]byte(out.String()), &back) != nil || back != hostile || EscapeLines(out.String()) != out.String() {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestExplanation(t *testing.T) {
	maps := schemas.Wait{
		Request: "maps", Containers: 12, Resources: schemas.Resources{"memory_mb": 1536, "vcores": 1}, WaitedMS: 192_400, Reserved: 1,
		Reason: schemas.WaitUserLimit, Because: "ana is at her limit", Remedy: "a higher one",
		Nodes:    []schemas.NodeCount{{Cause: "lack vcores", Count: 4}, {Cause: "have room", Count: 2}},
		Ahead:    []schemas.Rival{{Queue: "root.prod", Containers: 7, RecentShare: 0.051}, {Queue: "root.adhoc", App: "x\x1b[2J", User: "bo", Containers: 1}},
		SameSize: schemas.WaitSummary{Count: 100, P50: 250, P90: 40_000, Max: 7_260_500},

		RecentShare: 0.416, QueueRecentShare: 0.6,
	}
	more := maps
	more.Request, more.Gang = "reduces", true
	var out strings.Builder
	err := Explanation(&out, &schemas.Explanation{App: "etl", User: "ana", Queue: "root.adhoc", Running: 48, Waiting: []schemas.Wait{maps, more}, More: 3})
	if want := `etl (user ana, queue root.adhoc) runs 48 containers, and has 5 requests waiting.

maps: 12 containers (memory 1.5Gi, vcores 1), waiting for 3m12s
  Why     ana is at her limit [user_limit]
  Needs   a higher one
  Held    room is reserved for 1 container
  Nodes   4 lack vcores, 2 have room
  Ahead   queue root.prod, with 7 containers waiting and a recent use of 5%
          app x\x1b[2J (user bo), with 1 container waiting and a recent use of 0%
  Used    ana has a recent use of 42%, and root.adhoc of 60%
  Lately  the last 100 containers of this size waited: median 250ms, 90% within 40s, longest 2h1m

reduces: a gang of 12 containers (memory 1.5Gi, vcores 1), waiting for 3m12s
  Why  as for maps

Behind these: 3 more requests.
`; err != nil || out.String() != want {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestClusterShowsRecentUseBesidePresentUse(t *testing.T) {
	cores := func(n int64) schemas.Resources { return schemas.Resources{"vcores": n} }
	root := &schemas.QueueRollup{RollupHeader: schemas.RollupHeader{Name: "root"}, Used: cores(1), RecentShare: 0.875, FairShare: cores(10)}
	var out strings.Builder
	err := Cluster(&out, []*schemas.ClusterRollup{{Capacity: cores(10)}}, []*schemas.QueueRollup{root})
	got := strings.Join(strings.Fields(out.String()), " ")
	if err != nil || !strings.Contains(got, "QUEUE USED RECENT FAIR") || !strings.Contains(got, "root 10% 88% 100%") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestSharesAreOfTheLargestResource(t *testing.T) {
	capacity := schemas.Resources{"memory_mb": 1000, "vcores": 10, "gpu": 0}
	got := share(schemas.Resources{"memory_mb": 100, "vcores": 3}, capacity) + " " + bound(schemas.Resources{"memory_mb": 1000, "vcores": 2}, capacity) + " " + bound(capacity, capacity)
	if got != "30% 20% -" {
		t.Errorf("got %s", got)
	}
}

func TestChanges(t *testing.T) {
	var out strings.Builder
	err := Changes(&out, Compare([]byte(`{"a":{"gone":{},"same":1,"weight":1},"list":[1]}`), []byte(`{"a":{"new":{"x":1},"same":1,"weight":2},"list":[1,2]}`)))
	if want := "- a.gone: {}\n+ a.new: {\"x\":1}\n~ a.weight: 1 -> 2\n~ list: [1] -> [1,2]\n"; err != nil || out.String() != want {
		t.Errorf("%v\n%s", err, &out)
	}
}
