package sums_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"example.com/allot/internal/router/sums"
	"example.com/allot/schemas"
)

const start = schemas.Time(schemas.Hour)

// router is a leader's Sums, with its journal and its clock.
type router struct {
	*sums.Sums
	t       *testing.T
	now     schemas.Time
	cells   []sums.Cell
	journal [][]byte
}

func newRouter(t *testing.T) *router {
	return &router{Sums: sums.New(), t: t, now: start, cells: []sums.Cell{{Name: "eu"}, {Name: "us"}}}
}

func vcores(n int64) schemas.Resources { return schemas.Resources{schemas.VCores: n} }

func queue(name string, since schemas.Time, allocated int64) *schemas.QueueRollup {
	return &schemas.QueueRollup{
		RollupHeader: schemas.RollupHeader{Name: name, Since: since}, Policy: schemas.PolicyFair, Used: vcores(1),
		Totals: schemas.QueueTotals{Allocated: allocated}, ResourceSeconds: schemas.ResourceSeconds{schemas.VCores: float64(allocated)},
	}
}

// setOf has ten vcores on two nodes.
func setOf(at schemas.Time, queues ...*schemas.QueueRollup) []schemas.Rollup {
	rollups := []schemas.Rollup{&schemas.ClusterRollup{
		Capacity: vcores(10), Used: vcores(1), Nodes: map[schemas.NodeState]int{schemas.NodeReady: 2}, SetSize: 1 + len(queues),
	}}
	for _, q := range queues {
		rollups = append(rollups, q)
	}
	for _, rollup := range rollups {
		rollup.Head().Time = at
	}
	return rollups
}

func (r *router) hear(cell string, queues ...*schemas.QueueRollup) {
	for _, rollup := range setOf(r.now, queues...) {
		r.Observe(r.now, cell, rollup)
	}
}

// due lets a second pass, and returns the rollups by their keys.
func (r *router) due() map[string]schemas.Rollup {
	r.now = r.now.Add(schemas.Second)
	byKey := map[string]schemas.Rollup{}
	for _, rollup := range r.Due(r.now, r.cells) {
		byKey[schemas.RollupKey(rollup)] = rollup
	}
	changes := r.Changes()
	if changes != nil {
		r.journal = append(r.journal, changes)
	}
	return byKey
}

func (r *router) wantAllocated(after string, want int64) {
	r.t.Helper()
	root, _ := r.due()["queue/root"].(*schemas.QueueRollup)
	if root == nil || root.Totals.Allocated != want || root.ResourceSeconds[schemas.VCores] != float64(want) || root.Since != 1 {
		r.t.Fatalf("after %s: want %d since 1, got %+v", after, want, root)
	}
}

func (r *router) takeOver() {
	r.t.Helper()
	standby := sums.New()
	for _, changes := range r.journal {
		err := standby.Apply(changes)
		if err != nil {
			r.t.Fatal(err)
		}
	}
	if !slices.EqualFunc(standby.Snapshot(1), r.Snapshot(1), bytes.Equal) {
		r.t.Fatal("the standby has other counters than the leader")
	}
	r.Sums, r.journal = standby, standby.Snapshot(1)
	r.TakeOver(r.now)
}

// setNumbers sets every whole number below a value.
func setNumbers(v reflect.Value, n int64) {
	switch v.Kind() {
	case reflect.Int, reflect.Int64:
		v.SetInt(n)
	case reflect.Struct:
		for _, field := range v.Fields() {
			setNumbers(field, n)
		}
	case reflect.Map:
		amount := reflect.ValueOf(n).Convert(v.Type().Elem())
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(schemas.VCores), amount)
	}
}

// A field that a queue's rollup gains fails this test until it is summed.
func TestEveryNumberOfAQueueIsJoined(t *testing.T) {
	filled := func(n int64) *schemas.QueueRollup {
		q := &schemas.QueueRollup{}
		setNumbers(reflect.ValueOf(q).Elem(), n)
		q.Name, q.MaxRunningApps, q.WaitBuckets.Buckets = "root", new(int(n)), []schemas.WaitBucket{{AtMostMS: 100, Count: n}}
		return q
	}
	r := newRouter(t)
	eu, us, want := filled(2), filled(3), filled(5)
	eu.RecentShare, us.RecentShare, want.RecentShare = 0.25, 0.75, 0.5
	r.hear("eu", eu)
	r.hear("us", us)
	got := r.due()["queue/root"]
	want.Time, want.Since, want.Weight = r.now, 2, 2
	want.WaitMS = schemas.WaitSummary{Count: 5, P50: 3, P90: 3, P99: 3, Max: 3}
	want.OldestWaitMS, want.MaximumAllocation, want.MaxRunSeconds, want.DefaultMaxRunSeconds = 3, vcores(3), 3, 0
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestWhatCannotJustBeAdded(t *testing.T) {
	r := newRouter(t)
	eu, us := queue("root", 1, 0), queue("root", 1, 0)
	eu.Used, us.Used = schemas.Resources{schemas.GPU: 1, schemas.GPUMilli: 750}, schemas.Resources{schemas.GPUMilli: 500}
	eu.UserMax, eu.MaxRunningApps, eu.MaxRunSeconds, us.Source = vcores(4), new(7), 60, "team"
	eu.WaitMS = schemas.WaitSummary{Count: 900, P50: 10, P90: 20, P99: 30, Max: 40}
	us.WaitMS = schemas.WaitSummary{Count: 100, P50: 1000, P90: 2000, P99: 3000, Max: 4000}
	own := func() *schemas.QueueRollup {
		q := queue("root.team", 1, 0)
		q.Source = "team"
		return q
	}
	r.hear("eu", eu, own())
	r.hear("us", us, own())
	set := r.due()
	got := set["queue/root"].(*schemas.QueueRollup)
	if !reflect.DeepEqual(got.Used, schemas.Resources{schemas.GPU: 2, schemas.GPUMilli: 250}) {
		t.Errorf("used: %v", got.Used)
	}
	if got.UserMax != nil || got.MaxRunningApps != nil || got.MaxRunSeconds != 0 {
		t.Errorf("limits that only one cell has: %+v", got.QueueActivity)
	}
	if got.WaitMS != (schemas.WaitSummary{Count: 1000, P50: 20, P90: 40, P99: 2000, Max: 4000}) {
		t.Errorf("waits: %+v", got.WaitMS)
	}
	if got.Source != "" || schemas.SourceOf(set["queue/root.team"]) != "team" {
		t.Errorf("the shared queue is of %q, and the team's of %q", got.Source, schemas.SourceOf(set["queue/root.team"]))
	}
}

func TestCountersNeverGoBackAndCountNothingTwice(t *testing.T) {
	r := newRouter(t)
	r.hear("eu", queue("root", 1, 100))
	r.hear("us", queue("root", 2, 10))
	r.wantAllocated("the first sets", 110)

	r.takeOver()
	r.hear("eu", queue("root", 1, 90))
	if len(r.due()) > 0 {
		t.Fatal("a set came that lacks a cell which is not silent")
	}
	r.cells[1].Silent = true
	r.wantAllocated("a takeover, an old set and a silent cell", 110)

	r.cells = r.cells[:1]
	r.hear("eu", queue("root", 1, 101))
	r.wantAllocated("a cell has left", 111)

	r.takeOver()
	r.cells = append(r.cells, sums.Cell{Name: "us"})
	r.hear("eu", queue("root", 1, 101))
	r.hear("us", queue("root", 2, 12))
	r.wantAllocated("it is back", 113)

	r.hear("us", queue("root", r.now, 1))
	r.wantAllocated("it has started afresh", 114)

	r.takeOver()
	stored := len(r.journal)
	r.hear("eu", queue("root", 1, 101))
	r.hear("us", queue("root", 2, 12))
	r.wantAllocated("a set of its earlier life is read again", 114)
	if len(r.journal) > stored {
		t.Error("something was stored, though nothing had changed")
	}
}

func TestASilentCellHasNoRoom(t *testing.T) {
	r := newRouter(t)
	r.hear("eu", queue("root", 1, 1))
	r.hear("us", queue("root", 1, 1))
	if both := r.due()["cluster/"].(*schemas.ClusterRollup); both.Capacity[schemas.VCores] != 20 || both.SetSize != 2 {
		t.Errorf("with both: %+v", both)
	}
	r.cells[1].Silent = true
	set := r.due()
	got := set["cluster/"].(*schemas.ClusterRollup)
	if got.Capacity[schemas.VCores] != 10 || got.Used[schemas.VCores] != 1 || got.Nodes[schemas.NodeReady] != 2 || got.Nodes[schemas.NodeSilent] != 2 {
		t.Errorf("with one silent: %+v", got)
	}
	if used := set["queue/root"].(*schemas.QueueRollup).Used; used[schemas.VCores] != 1 {
		t.Errorf("root uses %v", used)
	}
}

func TestAQueueEndsWhenNoCellHasIt(t *testing.T) {
	r := newRouter(t)
	leave := func(cell string, allocated int64) *schemas.QueueRollup {
		final := queue("root.made", 1, allocated)
		final.Final = true
		r.Observe(r.now, cell, final)
		r.hear(cell, queue("root", 1, 0))
		q, _ := r.due()["queue/root.made"].(*schemas.QueueRollup)
		return q
	}
	r.hear("eu", queue("root", 1, 0), queue("root.made", 1, 1))
	r.hear("us", queue("root", 1, 0), queue("root.made", 1, 10))
	r.due()
	if q := leave("eu", 2); q.Final || q.Totals.Allocated != 12 {
		t.Errorf("while one cell has it: %+v", q)
	}
	if q := leave("us", 20); !q.Final || q.Totals.Allocated != 22 {
		t.Errorf("when none has it: %+v", q)
	}
	if q := leave("us", 20); q != nil {
		t.Errorf("after a final that is read again: %+v", q)
	}
	r.takeOver()
}

func TestASetShowsEveryResultUpToItsTime(t *testing.T) {
	r := newRouter(t)
	r.hear("eu", queue("root", 1, 0))
	r.hear("us", queue("root", 1, 0))
	r.due()
	if len(r.due()) > 0 {
		t.Fatal("a set came, though nothing had happened")
	}

	accepted := r.now - 5
	r.Answered(r.now, "eu", accepted)
	halves := setOf(r.now, queue("root", 1, 1))
	r.Observe(r.now, "eu", halves[0])
	r.hear("us", queue("root", 1, 0))
	if at := r.due()["queue/root"].Head().Time; at >= accepted {
		t.Errorf("a set of %d does not show the result of %d", at, accepted)
	}
	r.Observe(r.now, "eu", halves[1])
	if root := r.due()["queue/root"].(*schemas.QueueRollup); root.Time < accepted || root.Totals.Allocated != 1 {
		t.Errorf("once the cell's set is whole: %+v", root)
	}

	r.Answered(r.now, "", r.now)
	if len(r.due()) == 0 {
		t.Error("no set followed the router's own result")
	}

	accepted = r.now + 1
	r.Answered(accepted, "eu", accepted)
	r.now = r.now.Add(7 * schemas.Second)
	if root := r.due()["queue/root"]; root == nil || root.Head().Time < accepted {
		t.Errorf("a cell that has stopped holds up the fleet's sets: %+v", root)
	}
}

func TestDamagedAndLaterCountersAreRefused(t *testing.T) {
	r := newRouter(t)
	r.hear("eu", queue("root", 1, 1))
	r.hear("us")
	r.due()
	stored := r.journal[0]
	if sums.New().Apply(stored[:len(stored)-1]) == nil {
		t.Error("counters that are cut short were taken")
	}
	stored[0] += 2
	if err := sums.New().Apply(stored); !errors.Is(err, schemas.ErrLaterVersion) {
		t.Errorf("a later version gave %v", err)
	}
}
