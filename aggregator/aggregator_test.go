package aggregator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/aggregator"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// source has one partition, one queue, and the nodes "quiet" and "busy".
type source struct {
	now     schemas.Time
	config  *schemas.Config
	changed []schemas.Rollup
	leases  int64
}

func named(name string) schemas.RollupHeader { return schemas.RollupHeader{Name: name} }
func node(name string) schemas.Rollup        { return &schemas.NodeRollup{RollupHeader: named(name)} }

func (s *source) Now() schemas.Time       { return s.now }
func (s *source) Config() *schemas.Config { return s.config }
func (s *source) Stats() scheduler.Stats  { return scheduler.Stats{} }
func (s *source) Forgotten() int64        { return 0 }
func (s *source) FullRollups() int64      { return s.leases }
func (s *source) Seq() uint64             { return 0 }
func (s *source) MarkAllChanged()         { s.changed = []schemas.Rollup{node("quiet"), node("busy")} }

func (s *source) Clusters() []*schemas.ClusterRollup {
	return []*schemas.ClusterRollup{{RollupHeader: named("gpu")}}
}

func (s *source) Queues() []*schemas.QueueRollup {
	return []*schemas.QueueRollup{{RollupHeader: named("root")}}
}

func (s *source) NodeRollup(name string) *schemas.NodeRollup {
	if name == "gone" {
		return nil
	}
	return &schemas.NodeRollup{RollupHeader: named(name)}
}

func (s *source) Changed(most int) (changed []schemas.Rollup, more bool) {
	most = min(most, len(s.changed))
	changed, s.changed = s.changed[:most], s.changed[most:]
	return changed, len(s.changed) > 0
}

func TestRollupsFallDue(t *testing.T) {
	s := &source{config: schemas.DefaultConfig()}
	a := aggregator.New(s, 1)
	for _, step := range []struct {
		why      string
		now      schemas.Time
		change   bool
		lease    bool
		interval schemas.Duration
		want     string
		next     schemas.Time
	}{
		{why: "a start gives everything", now: 12_345, change: true, want: "gpu root quiet"},
		{why: "the next step is due at once", now: 12_346, want: "busy", next: 20_000},
		{why: "what the start covered does not come again", now: 20_000, want: "gpu root", next: 30_000},
		{why: "nothing comes early", now: 29_999, change: true, next: 30_000},
		{why: "a change waits for its interval, and missed ones are not made up", now: 95_000, want: "gpu root busy", next: 100_000},
		{why: "a reload shows at once", now: 95_500, interval: schemas.Second, want: "gpu root", next: 96_000},
		{why: "a lease that begins gives everything", now: 95_600, lease: true, want: "gpu root quiet"},
		{why: "and only once", now: 95_601, want: "busy", next: 96_000},
	} {
		s.now = step.now
		if step.change {
			s.changed = []schemas.Rollup{node("busy")}
		}
		if step.lease {
			s.leases++
		}
		decisions := []schemas.Decision{&schemas.Accept{}}
		if step.interval != 0 {
			s.config.RollupInterval = step.interval
			decisions = append(decisions, &schemas.Configured{})
		}
		var names []string
		for _, rollup := range a.AfterRound(decisions) {
			names = append(names, rollup.Head().Name)
		}
		if got := strings.Join(names, " "); got != step.want || a.NextDue() != step.next {
			t.Errorf("%s: got %q, next at %d; want %q, next at %d", step.why, got, a.NextDue(), step.want, step.next)
		}
	}
}

// busyFor runs a round every 50 ms, each with a decision, and returns how many rollups came and the longest gap between two sets.
func busyFor(a *aggregator.Aggregator, s *source, span schemas.Duration, nodes int) (rollups int, longestGap schemas.Duration) {
	last := s.now
	for end := s.now.Add(span); s.now < end; s.now += 50 {
		s.changed = slices.Repeat([]schemas.Rollup{node("busy")}, nodes)
		due := a.AfterRound([]schemas.Decision{&schemas.Accept{}})
		rollups += len(due)
		longestGap = max(longestGap, schemas.Duration(s.now-last))
		if len(due) > 0 {
			last = s.now
		}
	}
	return rollups, longestGap
}

func TestALiveAggregatorShowsADecisionAtOnceAndAddsNothingWhileIdle(t *testing.T) {
	s := &source{config: schemas.DefaultConfig(), now: 1_000_000}
	a := aggregator.NewLive(s)
	a.AfterRound(nil)
	decided := []schemas.Decision{&schemas.Accept{}}
	for command := range 8 {
		s.now += 1000
		due := a.AfterRound(decided)
		if len(due) != 2 || due[0].(*schemas.ClusterRollup).SetSize != 2 || due[0].(*schemas.ClusterRollup).NextTime != 1_010_000 {
			t.Fatalf("command %d was followed by %+v", command, due)
		}
	}
	s.now++
	if due := a.AfterRound(decided); due != nil || a.NextDue() != 1_008_250 {
		t.Errorf("a flurry gave %d rollups, and the next at %d", len(due), a.NextDue())
	}
	for _, next := range []schemas.Time{1_010_000, 1_020_000, 1_030_000} {
		s.now = a.NextDue()
		if due := a.AfterRound(nil); len(due) != 2 || a.NextDue() != next {
			t.Errorf("at %d: %d rollups, and the next at %d; want 2 and %d", s.now, len(due), a.NextDue(), next)
		}
	}
}

func TestALiveAggregatorShowsTheNodesThatChangedTheirState(t *testing.T) {
	s := &source{config: schemas.DefaultConfig(), now: 1_000_000}
	a := aggregator.NewLive(s)
	a.AfterRound(nil)
	nodesAfter := func(wait schemas.Duration, announced ...string) (names []string) {
		s.now = s.now.Add(wait)
		var decisions []schemas.Decision
		for _, name := range announced {
			decisions = append(decisions, &schemas.NodeChange{Node: name})
		}
		for _, rollup := range a.AfterRound(decisions) {
			if rollup.Scope() == "node" {
				names = append(names, rollup.Head().Name)
			}
		}
		return names
	}
	want := func(why string, got []string, want ...string) {
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %d nodes, want %d: %.80s", why, len(got), len(want), strings.Join(got, " "))
		}
	}
	want("a quiet cluster shows each at once", nodesAfter(1000, "b", "a", "b", "gone"), "a", "b")
	want("a flurry waits", nodesAfter(1, "c"))
	want("and is not forgotten", nodesAfter(1000), "c")

	for _, state := range []schemas.NodeState{schemas.NodeDraining, schemas.NodeLost} {
		s.now++
		due := a.AfterRound([]schemas.Decision{&schemas.NodeChange{Node: "c", State: state}})
		if len(due) != 1 || due[0].Head().Name != "c" || a.NextDue() != 1_002_251 {
			t.Errorf("a node that is %s in a flurry gave %+v, and the queues follow at %d", state, due, a.NextDue())
		}
	}

	many := make([]string, aggregator.Step+1)
	for i := range many {
		many[i] = fmt.Sprintf("n%05d", i)
	}
	want("many take a step", nodesAfter(1000, many...), many[:aggregator.Step]...)
	want("and then another", nodesAfter(1000), many[aggregator.Step])

	s.changed = []schemas.Rollup{node("d")}
	want("the interval covers one", nodesAfter(10_000, "d"), "d")
	want("which does not come again", nodesAfter(1000, "e"), "e")
}

func TestABusyClusterWritesAtMostTwiceTheRollups(t *testing.T) {
	for nodes, wantGap := range map[int]schemas.Duration{0: aggregator.MaxDelay, 16: schemas.Second, 1000: schemas.Second / 4} {
		s := &source{config: schemas.DefaultConfig(), now: 1_000_000}
		// Each interval has the partition, the queue and the nodes.
		periodic := 60 * (2 + nodes)
		a := aggregator.NewLive(s)
		busyFor(a, s, 5*schemas.Minute, nodes) // which spends what was saved
		live, gap := busyFor(a, s, 10*schemas.Minute, nodes)
		if live > 2*periodic || gap > wantGap {
			t.Errorf("with %d busy nodes: %d rollups in place of %d, and a gap of %d ms", nodes, live, periodic, gap)
		}
	}
}

func TestALongIntervalDelaysNoDecisionBeyondMaxDelay(t *testing.T) {
	s := &source{config: schemas.DefaultConfig(), now: 1_000_000}
	s.config.RollupInterval = schemas.Hour
	if _, gap := busyFor(aggregator.NewLive(s), s, schemas.Hour, 0); gap != aggregator.MaxDelay {
		t.Errorf("the longest gap was %d ms", gap)
	}
}
