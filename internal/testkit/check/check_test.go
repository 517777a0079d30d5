package check_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// history is a correct run: of two containers on a node that has room for two,
// one succeeds, and the other fails and then succeeds. A test spoils one thing in it.
type history struct {
	request   *schemas.Request
	heartbeat *schemas.Heartbeat
	events    []schemas.Event
	decisions []schemas.Decision
	rollups   []schemas.Rollup
	options   check.Options
	// tamper runs once the decisions are numbered.
	tamper func(*check.Checker)
}

// Places in history.decisions.
const (
	ready = iota
	accepted
	first
	second
	firstEnds
	secondFails
	retry
	retryEnds
	done
)

func cores(n int64) schemas.Resources { return schemas.Resources{"vcores": n} }

func allocate(index, attempt int) *schemas.Allocate {
	return &schemas.Allocate{
		Container: fmt.Sprintf("a/r/%d.%d", index, attempt), App: "a", Request: "r", Index: index, Attempt: attempt,
		Queue: "root.q", Node: "n", Resources: cores(1),
	}
}

func end(container string, status schemas.Status) *schemas.End {
	return &schemas.End{Container: "a/r/" + container, App: "a", Request: "r", Queue: "root.q", Node: "n", Resources: cores(1), Status: status}
}

// giveCores has the node name its two cores, and gives some to the first two containers.
func (h *history) giveCores(toFirst, toSecond []string) {
	h.heartbeat.Devices = schemas.Devices{"vcores": {"0", "1"}}
	h.decisions[first].(*schemas.Allocate).Devices = schemas.Devices{"vcores": toFirst}
	h.decisions[second].(*schemas.Allocate).Devices = schemas.Devices{"vcores": toSecond}
}

func queue(name string, at schemas.Time, totals schemas.QueueTotals) *schemas.QueueRollup {
	return &schemas.QueueRollup{
		RollupHeader: schemas.RollupHeader{Name: name, Time: at}, Totals: totals,
		ResourceSeconds: schemas.ResourceSeconds{"vcores": float64(at)},
	}
}

func newHistory() *history {
	totals := schemas.QueueTotals{Allocated: 3, Succeeded: 2, Failed: 1}
	h := &history{
		request:   &schemas.Request{App: "a", ID: "r", Count: 2, Resources: cores(1)},
		heartbeat: &schemas.Heartbeat{Node: "n", Capacity: cores(2)},
		decisions: []schemas.Decision{
			ready:       &schemas.NodeChange{Node: "n", State: schemas.NodeReady},
			accepted:    &schemas.Accept{App: "a", Request: "r"},
			first:       allocate(0, 0),
			second:      allocate(1, 0),
			firstEnds:   end("0.0", schemas.StatusSucceeded),
			secondFails: end("1.0", schemas.StatusFailed),
			retry:       allocate(1, 1),
			retryEnds:   end("1.1", schemas.StatusSucceeded),
			done:        &schemas.Done{App: "a", Request: "r", Succeeded: 2},
		},
		rollups: []schemas.Rollup{
			queue("root.q", 4, schemas.QueueTotals{Allocated: 2}), queue("root.q", 9, totals), queue("root", 9, totals),
			&schemas.NodeRollup{RollupHeader: schemas.RollupHeader{Name: "n"}, Totals: schemas.NodeTotals{Launched: 3, Succeeded: 2}},
		},
		options: check.Options{Drained: true, Totals: true},
	}
	h.events = []schemas.Event{h.request, h.heartbeat}
	return h
}

// check delivers every record twice, in a shuffled order.
func (h *history) check() check.Report {
	checker := check.New()
	for i, decision := range h.decisions {
		*decision.Head() = schemas.Header{Seq: uint64(i + 1), Time: schemas.Time(i)}
	}
	if h.tamper != nil {
		h.tamper(checker)
	}
	var deliveries []func()
	for _, event := range h.events {
		deliveries = append(deliveries, func() { checker.Event(event) })
	}
	for _, decision := range h.decisions {
		deliveries = append(deliveries, func() { checker.Decision(decision) })
	}
	for _, rollup := range h.rollups {
		deliveries = append(deliveries, func() { checker.Rollup(rollup) })
	}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(2 * len(deliveries)) {
		deliveries[i/2]()
	}
	return checker.Check(h.options)
}

func (h *history) insert(at int, decision schemas.Decision) {
	h.decisions = slices.Insert(h.decisions, at, decision)
}

func (h *history) swap(i, j int) { h.decisions[i], h.decisions[j] = h.decisions[j], h.decisions[i] }

func TestACorrectRunIsCounted(t *testing.T) {
	report := newHistory().check()
	const want = "4 events, 9 decisions (9 repeats), 8 rollups, 1 nodes; " +
		"requests: 1 accepted, 0 rejected, 1 done; containers: 3 allocated, 3 ended, 2 succeeded; 0 violations"
	if report.Err() != nil || report.String() != want {
		t.Errorf("got %s", report)
	}
}

func TestWhatIsAllowedPasses(t *testing.T) {
	for name, change := range map[string]func(*history){
		"work that is left, unless drained": func(h *history) { h.decisions, h.options = h.decisions[:firstEnds], check.Options{} },
		"a duplicate":                       func(h *history) { h.insert(first, &schemas.Accept{App: "a", Request: "r", Duplicate: true}) },
		"a conflict": func(h *history) {
			h.events = append(h.events, &schemas.Request{App: "a", ID: "r", Count: 7})
			h.insert(first, &schemas.Reject{App: "a", Request: "r"})
		},
		"a lost container's late success": func(h *history) {
			h.decisions[retryEnds], h.options.Totals = end("1.1", schemas.StatusLost), false
		},
		"a request again after the window": func(h *history) {
			h.decisions = append(h.decisions, &schemas.Accept{App: "a", Request: "r"}, allocate(0, 0))
			h.options = check.Options{DedupeWindow: 1}
		},
		"a queue's second life": func(h *history) {
			again := queue("root.q", 20, schemas.QueueTotals{})
			again.Since, h.rollups = 15, append(h.rollups, again)
		},
	} {
		h := newHistory()
		change(h)
		if err := h.check().Err(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEachRuleCanFail(t *testing.T) {
	for _, c := range []struct {
		rule  check.Rule
		fault string
		spoil func(*history)
	}{
		{check.NoGap, "a skipped seq", func(h *history) { h.tamper = func(*check.Checker) { h.decisions[done].Head().Seq++ } }},
		{check.UnseenInTime, "room that is freed too soon", func(h *history) {
			h.events = append(h.events, &schemas.Configure{Config: &schemas.Config{StartTimeout: new(schemas.Second)}})
			h.decisions[secondFails], h.options.Totals = end("1.0", schemas.StatusLost), false
			h.insert(secondFails, &schemas.Lost{Container: "a/r/1.0", Node: "n", Reason: schemas.LossUnseen})
		}},
		{check.NoGap, "no start", func(h *history) { h.tamper = func(*check.Checker) { h.decisions = h.decisions[1:] } }},
		{check.Final, "a changed repeat", func(h *history) {
			changed := allocate(0, 0)
			changed.Header, changed.WaitMS = schemas.Header{Seq: first + 1, Time: first}, 1
			h.tamper = func(c *check.Checker) { c.Decision(changed) }
		}},
		{check.TimeRises, "an earlier time", func(h *history) { h.tamper = func(*check.Checker) { h.decisions[done].Head().Time = 1 } }},
		{check.Answered, "a lost request", func(h *history) { h.events = append(h.events, &schemas.Request{App: "b", ID: "r"}) }},
		{check.AcceptedOnce, "while open", func(h *history) { h.insert(first, &schemas.Accept{App: "a", Request: "r"}) }},
		{check.AcceptedOnce, "after done", func(h *history) { h.insert(done+1, &schemas.Accept{App: "a", Request: "r"}) }},
		{check.AcceptedOnce, "never sent", func(h *history) { h.events = h.events[1:] }},
		{check.AcceptedOnce, "a duplicate of nothing", func(h *history) { h.insert(accepted, &schemas.Accept{App: "a", Request: "r", Duplicate: true}) }},
		{check.DoneOnce, "never", func(h *history) { h.decisions = h.decisions[:done] }},
		{check.DoneOnce, "twice", func(h *history) { h.insert(done, &schemas.Done{App: "a", Request: "r", Succeeded: 2}) }},
		{check.DoneOnce, "early", func(h *history) { h.swap(retryEnds, done) }},
		{check.CountsSum, "too few", func(h *history) { h.request.Count = 3 }},
		{check.CountsSum, "a success denied", func(h *history) { h.decisions[done] = &schemas.Done{App: "a", Request: "r", Succeeded: 1, Failed: 1} }},
		{check.CountsSum, "a success made up", func(h *history) { h.decisions[retryEnds] = end("1.1", schemas.StatusFailed) }},
		{check.OnlyAsked, "before accept", func(h *history) { h.swap(accepted, first) }},
		{check.OnlyAsked, "past the count", func(h *history) { h.request.Count = 1 }},
		{check.AllocatedOnce, "the same attempt", func(h *history) { h.decisions[retry] = allocate(1, 0) }},
		{check.AllocatedOnce, "an old name", func(h *history) { h.decisions[retry].(*schemas.Allocate).Container = "a/r/1.0" }},
		{check.RetriesPause, "a third attempt at once", func(h *history) {
			h.request.Retries, h.decisions[retryEnds] = 2, end("1.1", schemas.StatusFailed)
			h.insert(done, allocate(1, 2))
		}},
		{check.KeptBack, "before a parent", func(h *history) { h.request.After = []schemas.Parent{{ID: "other", On: schemas.OnEnded}} }},
		{check.KeptBack, "before its time", func(h *history) { h.request.NotBefore = schemas.MaxTime }},
		{check.KeptBack, "too many", func(h *history) { h.request.MaxRunning = 1 }},
		{check.IndexRunsOnce, "at once", func(h *history) { h.swap(secondFails, retry) }},
		{check.IndexRunsOnce, "after success", func(h *history) { h.decisions[retry] = allocate(0, 1) }},
		{check.OneEnd, "none", func(h *history) { h.decisions = h.decisions[:retryEnds] }},
		{check.OneEnd, "two", func(h *history) { h.insert(done, end("1.1", schemas.StatusSucceeded)) }},
		{check.OneEnd, "another size", func(h *history) { h.decisions[retryEnds].(*schemas.End).Resources = cores(2) }},
		{check.TimesAgree, "held for no time", func(h *history) { h.decisions[retryEnds].(*schemas.End).Kind = "task" }},
		{check.TimesAgree, "ran longer than held", func(h *history) {
			ended := h.decisions[retryEnds].(*schemas.End)
			ended.Kind, ended.HeldMS, ended.RunMS = "task", 1, 2
		}},
		{check.DeviceOnce, "a device that is taken", func(h *history) { h.giveCores([]string{"0"}, []string{"0"}) }},
		{check.DeviceOnce, "a device that it lacks", func(h *history) { h.giveCores([]string{"0"}, []string{"2"}) }},
		{check.DeviceOnce, "a device too many", func(h *history) { h.giveCores([]string{"0", "1"}, nil) }},
		{check.WithinCapacity, "a small node", func(h *history) { h.heartbeat.Capacity = cores(1) }},
		{check.WithinCapacity, "a resource it lacks", func(h *history) { h.heartbeat.Capacity = schemas.Resources{"gpu": 9} }},
		{check.OnlyReady, "unannounced", func(h *history) { h.decisions = h.decisions[accepted:] }},
		{check.OnlyReady, "silent", func(h *history) { h.insert(retry, &schemas.NodeChange{Node: "n", State: schemas.NodeSilent}) }},
		{check.CountersRise, "a total", func(h *history) { h.rollups[0] = queue("root.q", 4, schemas.QueueTotals{Lost: 1}) }},
		{check.CountersRise, "resource seconds", func(h *history) { h.rollups[1].(*schemas.QueueRollup).ResourceSeconds = nil }},
		{check.TotalsMatch, "a stale leaf", func(h *history) { h.rollups = slices.Delete(h.rollups, 1, 2) }},
		{check.TotalsMatch, "a kill taken for a failure", func(h *history) { h.decisions[secondFails] = end("1.0", schemas.StopDrained) }},
		{check.TotalsMatch, "no parent", func(h *history) { h.rollups = slices.Delete(h.rollups, 2, 3) }},
		{check.TotalsMatch, "a node", func(h *history) { h.rollups[3].(*schemas.NodeRollup).Totals.Launched++ }},
		{check.TotalsMatch, "work made up", func(h *history) { h.rollups = append(h.rollups, queue("root.x", 9, schemas.QueueTotals{Allocated: 1})) }},
	} {
		h := newHistory()
		c.spoil(h)
		if report := h.check(); report.Broken[c.rule] == 0 || report.Err() == nil {
			t.Errorf("%q missed %s: %s", c.rule, c.fault, report)
		}
	}
}
