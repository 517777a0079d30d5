package choice_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/allot/internal/router/choice"
	"example.com/allot/schemas"
)

func TestChangesAndSnapshotsGiveTheSameObstacles(t *testing.T) {
	dice := dice{rand.New(rand.NewPCG(1, 0))}
	f, standby := newFleet(t), choice.New()
	f.add("eu", limited, dice.nodes()...)
	f.add("us", anyQueue, dice.nodes()...)
	f.add("gone", anyQueue, dice.nodes()...)
	f.Forget("gone")
	for range 10 {
		f.now++
		f.send("eu", dice.nodes()...)
		f.rollUp("eu")
		restored := choice.New()
		apply(t, standby, f.Changes())
		apply(t, restored, standby.Snapshot(100)...)
		if !bytes.Equal(slices.Concat(restored.Snapshot(1)...), f.Snapshot(1 << 20)[0]) {
			t.Fatal("the snapshots differ")
		}
		for range 50 {
			request := f.request(dice.request())
			_, want := f.choose(request)
			_, got := restored.Choose(choice.App{Requests: []*schemas.Request{request}}, f.candidates)
			if !slices.EqualFunc(got.Verdicts(), want.Verdicts(), func(a, b choice.Verdict) bool { return a.Obstacle == b.Obstacle }) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}

func apply(t *testing.T, c *choice.Chooser, parts ...[]byte) {
	t.Helper()
	for _, part := range parts {
		if err := c.Apply(part); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLoadIsNotStored(t *testing.T) {
	f := newFleet(t)
	f.add("eu", limited, vcores(2)...)
	if f.Changes() == nil {
		t.Error("a new cell changed nothing")
	}
	f.now += 1000
	f.send("eu", f.request(tasks("default", 100)))
	f.rollUp("eu")
	if changes := f.Changes(); changes != nil {
		t.Errorf("a busy cell changed %q", changes)
	}
}

// stored has a record of each kind, as the first version wrote them. It must always read, and be written the same.
const stored = "\x04\x04eu\x0e\x02\x04ci\x02\x02a\x02\x02*\x02\fvcores\x04\x02" +
	"\x06\x04eu\x00\x00\x02" +
	"\b\x04eu\x00\broot\x00\x00\x02\fpaused\x02\x02\x04ml\x02\fvcores\f\x02\fvcores\n\x02\fvcores\b\x12" +
	"\n\x04eu\x04n1\x00\x00\x04r1\x02\x06gpu\x02\x02\x02\x04os\x06bsd" +
	"\x02\x04eu"

func TestStoredFactsKeepTheirLayout(t *testing.T) {
	c := choice.New()
	cluster := &schemas.ClusterRollup{Capacity: schemas.Resources{"vcores": 8}, Lends: true, Settings: &schemas.ClusterSettings{
		MinimumAllocation: schemas.Resources{"vcores": 2}, Mappings: true,
		Sources: map[string]schemas.Source{"ci": {Queues: []string{"a"}, Users: []string{"*"}}},
	}}
	cluster.Since = 7
	queue := &schemas.QueueRollup{MaxShare: schemas.Resources{"vcores": 6}, QueueActivity: schemas.QueueActivity{
		CreateQueues: true, State: schemas.QueuePaused, Partitions: []string{"ml"}, MaxRunSeconds: 9,
		MaximumAllocation: schemas.Resources{"vcores": 5}, UserMax: schemas.Resources{"vcores": 4},
	}}
	queue.Name = "root"
	node := &schemas.NodeRollup{Rack: "r1", Capacity: schemas.Resources{"gpu": 1}, Labels: map[string]string{"os": "bsd"}, NamedDevices: []string{"gpu"}}
	node.Name = "n1"
	for _, rollup := range []schemas.Rollup{cluster, queue, node} {
		c.Observe(0, "eu", rollup)
	}
	c.Forget("eu")
	if got := string(c.Changes()); got != stored {
		t.Errorf("got %q", got)
	}
	apply(t, choice.New(), []byte(stored))
	for _, damaged := range []string{stored[:len(stored)-1], stored[:len(stored)-9], "\x7e\x04eu"} {
		if choice.New().Apply([]byte(damaged)) == nil {
			t.Errorf("%q was taken", damaged)
		}
	}
}
