package scheduler_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// punctual is a cluster whose containers run exactly as long as their requests say. It knows only its own events and the decisions on them.
type punctual struct {
	s     *scheduler.Scheduler
	nodes []*schemas.Heartbeat
	sent  map[string]*schemas.Request
	// ends has the outcome of each container that runs, with its time.
	ends map[string]*schemas.Outcome
	// starts has, by request, the time of each allocate.
	starts map[string][]schemas.Time
	more   bool
}

func newPunctual(t *testing.T) *punctual {
	c := &punctual{s: scheduler.New(1), sent: map[string]*schemas.Request{}, ends: map[string]*schemas.Outcome{}, starts: map[string][]schemas.Time{}}
	t.Cleanup(c.s.Close)
	return c
}

// round has a heartbeat of every node, and the outcomes that are due.
func (c *punctual) round(now schemas.Time, events ...schemas.Event) {
	batch := scheduler.Batch{Now: now, HeardUntil: now}
	for _, name := range slices.Sorted(maps.Keys(c.ends)) {
		if *c.ends[name].Time <= now {
			batch.Inputs = append(batch.Inputs, scheduler.Input{Event: c.ends[name]})
		}
	}
	for _, n := range c.nodes {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: n})
	}
	for _, e := range events {
		if r, ok := e.(*schemas.Request); ok && c.sent[r.App+"/"+r.ID] == nil {
			c.sent[r.App+"/"+r.ID] = r
		}
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: e})
	}
	result := c.s.Round(batch)
	c.more = result.More
	for _, decision := range result.Decisions {
		c.follow(decision)
	}
}

func (c *punctual) follow(decision schemas.Decision) {
	endAt := func(container string, at schemas.Time, status schemas.Status) {
		c.ends[container] = &schemas.Outcome{Timed: schemas.Timed{Time: &at}, Container: container, Status: status}
	}
	switch d := decision.(type) {
	case *schemas.Allocate:
		name := d.App + "/" + d.Request
		c.starts[name] = append(c.starts[name], d.Time)
		if seconds := c.sent[name].ExpectedSeconds; seconds > 0 {
			endAt(d.Container, d.Time.Add(schemas.Duration(seconds)*schemas.Second), schemas.StatusSucceeded)
		}
	case *schemas.Stop:
		graceEnds := d.Time.Add(schemas.Duration(d.GraceSeconds) * schemas.Second)
		if due := c.ends[d.Container]; due == nil || *due.Time > graceEnds {
			endAt(d.Container, graceEnds, schemas.StatusKilled)
		}
	case *schemas.End:
		delete(c.ends, d.Container)
	}
}

// runUntil plays every round that falls due before a time.
func (c *punctual) runUntil(end schemas.Time) {
	for {
		next, _ := c.s.NextDue()
		for _, outcome := range c.ends {
			next = min(next, *outcome.Time)
		}
		if c.more {
			next = c.s.Now()
		}
		if next >= end {
			return
		}
		c.round(max(next, c.s.Now()))
	}
}

func copyOf(s *scheduler.Scheduler) (*scheduler.Copy, error) {
	copied := new(scheduler.Copy)
	for {
		done, err := s.ContinueCopy(copied)
		if done || err != nil {
			return copied, err
		}
	}
}

func lookAhead(t testing.TB, s *scheduler.Scheduler, rounds int) *scheduler.Outlook {
	t.Helper()
	copied, err := copyOf(s)
	if err != nil {
		t.Fatal(err)
	}
	outlook, err := copied.LookAhead(func() bool { rounds--; return rounds >= 0 })
	if err != nil {
		t.Fatal(err)
	}
	return outlook
}

// sendWork lets the generator of the seeded properties choose the nodes, the configuration and the requests, with all that those may use.
func (c *punctual) sendWork(d dice, policy schemas.Policy) {
	w := &world{
		dice: d, s: c.s, now: 1000, muted: map[string]bool{}, timed: 100,
		masters: oneOf(d, 0, 10, 35), picky: oneOf(d, 0, 10, 30), partitioned: oneOf(d, 0, 0, 40), gangs: oneOf(d, 0, 15, 50),
	}
	w.gated, w.gateDice, w.forGPUs, w.maintained = d.chance(40), d, d.chance(25), d.chance(25)
	config := d.config(0, 2, 10, 60)
	if policy != "" {
		config = schemas.DefaultConfig()
		config.Root = schemas.Queue{Queues: map[string]*schemas.Queue{"a": {Policy: policy}, "b": {Policy: policy}}}
	}
	// Reservations move, and waiting earns credit, only in runs of many minutes.
	scale := oneOf[int64](d, 1, 1, 40)
	for range 1 + d.IntN(5) {
		w.addNode()
	}
	c.nodes = w.nodes
	c.round(w.now, &schemas.Configure{Config: config})
	for range 5 + d.IntN(25) {
		for range d.IntN(5) {
			w.request()
		}
		if w.maintained && d.chance(20) {
			w.planDrains()
		}
		w.amend()
		var events []schemas.Event
		for _, input := range w.inputs {
			switch e := input.Event.(type) {
			case *schemas.Request:
				e.ExpectedSeconds = scale * (1 + d.Int64N(120))
			case *schemas.Update:
				// A new time limit would change the estimate, and not how long these containers run.
				e.MaxRunSeconds = nil
			}
			events = append(events, input.Event)
		}
		w.inputs, w.now = nil, w.now.Add(d.seconds(0, 1, 1, 3, 20)*schemas.Duration(scale))
		c.runUntil(w.now)
		c.round(w.now, events...)
	}
}

func TestStartTimesAreExactWhenEstimatesAreAndNothingArrives(t *testing.T) {
	t.Parallel()
	for _, policy := range []schemas.Policy{"", schemas.PolicyDRF, schemas.PolicyFIFO, schemas.PolicyShortFirst} {
		timed := 0
		for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
			c := newPunctual(t)
			c.sendWork(newDice(seed), policy)
			count, err := c.holdToOutlook(lookAhead(t, c.s, 1<<30))
			if err != nil {
				t.Errorf("-seed %d -seeds 1, policy %q: %v", seed, policy, err)
			}
			timed += count
		}
		t.Logf("policy %q: %d requests were given a time", policy, timed)
		if *seedCount >= 8 && timed < *seedCount {
			t.Errorf("policy %q: too few times to judge", policy)
		}
	}
}

// holdToOutlook notes what is said of each request that explanations list, and then lets the cluster run dry.
func (c *punctual) holdToOutlook(outlook *scheduler.Outlook) (timed int, err error) {
	said := map[string]*schemas.Start{}
	for _, r := range c.sent {
		if e := c.s.Explain(r.App); e != nil {
			for _, w := range e.Waiting {
				said[r.App+"/"+w.Request] = outlook.Start(schemas.AppName{Name: r.App}, &w, c.s.Now())
			}
		}
	}
	clear(c.starts)
	// No timer of these runs is as long as the quiet that ends one.
	for quietSince := c.s.Now(); c.s.Now() < quietSince.Add(30*schemas.Minute); {
		next := c.s.Now().Add(10 * schemas.Minute)
		seq := c.s.Seq()
		c.runUntil(next)
		c.round(next)
		if len(c.ends) > 0 || c.s.Seq() > seq {
			quietSince = next
		}
	}
	for _, name := range slices.Sorted(maps.Keys(said)) {
		start, actual := said[name], c.starts[name]
		switch {
		case start.At == nil && (len(actual) > 0 || start.Unknown != schemas.StartBlocked && start.Unknown != schemas.StartEndsFirst):
			err = errors.Join(err, fmt.Errorf("%s has no time (%s), and started at %v", name, start.Note, actual))
		case start.At == nil:
		case len(actual) == 0 || actual[0] != *start.At || start.AllAt != nil && !slices.Contains(actual, *start.AllAt):
			err = errors.Join(err, fmt.Errorf("%s was to start from %v to %v, and did at %v", name, start.At, start.AllAt, actual))
		default:
			timed++
		}
	}
	return timed, err
}

func TestAStartHasATimeOrItsReason(t *testing.T) {
	const node = `"type":"heartbeat","node":"n1","capacity":{"vcores":4}` + "\n"
	const route = `,"route":{"router":"R","seq":1}`
	const guarantee = `"type":"config","config":{"root":{"queues":{"default":{},"web":{"min":"100%","preempt_min_after":"30s"}}}}` + "\n"
	for _, c := range []struct {
		name, other, mine string
		// It is asked at second 20, of a copy that may run so many rounds.
		rounds int
		want   string
	}{
		{"an array", asks("other", "bo", 1, 4, `,"expected_seconds":60`), asks("mine", "ana", 5, 2, `,"expected_seconds":10`), 99, "40s to 1m: if estimates hold and nothing arrives"},
		{"a time limit stands in", asks("other", "bo", 1, 4, `,"max_run_seconds":90`), asks("mine", "ana", 1, 4, ""), 99, "1m10s to 1m10s: if estimates hold and nothing arrives"},
		{"beside a service", asks("service", "bo", 1, 2, "") + asks("other", "bo", 1, 2, `,"expected_seconds":60`), asks("mine", "ana", 2, 2, ""), 99, "40s: if estimates hold, nothing arrives, and work without an estimate runs on"},
		{"a preemption's clock has run for 19 seconds", guarantee + asks("other", "bo", 1, 4, ""), asks("mine", "ana", 1, 4, `,"queue":"web"`), 99, "26s to 26s"},
		{"after a parent", asks("mine", "ana", 1, 1, `,"expected_seconds":60`), strings.Replace(asks("mine", "ana", 1, 1, `,"after":["r"]`), `"id":"r"`, `"id":"child"`, 1), 99, "40s to 40s"},
		{"two at a time", "", asks("mine", "ana", 6, 1, `,"expected_seconds":30,"max_running":2`), 99, "11s to 41s"},
		{"not before", "", asks("mine", "ana", 1, 1, `,"not_before":"1970-01-01T01:00:00Z"`), 99, "59m40s to 59m40s"},
		{"after maintenance", `"type":"drain","node":"n1","at":"1970-01-01T00:01:00Z","until":"1970-01-01T00:10:00Z"`, asks("mine", "ana", 1, 1, ""), 99, "9m40s to 9m40s"},
		{"held", asks("other", "bo", 1, 4, ""), asks("mine", "ana", 1, 1, "") + `"type":"update","app":"mine","held":true`, 99, "blocked"},
		{"after a held parent", asks("other", "bo", 1, 1, ""), strings.Replace(asks("mine", "ana", 1, 1, `,"after":["r"]`), `"id":"r"`, `"id":"child"`, 1) +
			asks("mine", "ana", 1, 1, "") + `"type":"update","app":"mine","id":"r","held":true`, 99, "blocked"},
		{"a lease is taken to be renewed", `"type":"lease","router":"R","from":0,"until":30000` + "\n" + asks("other", "bo", 1, 4, `,"expected_seconds":60`), asks("mine", "ana", 1, 4, route), 99, "40s to 40s"},
		{"no lease", asks("other", "bo", 1, 4, ""), asks("mine", "ana", 1, 4, route), 99, "blocked"},
		{"no estimate", asks("other", "bo", 1, 4, ""), asks("mine", "ana", 1, 4, ""), 99, "no_estimate: it does not start while other/r/0.0 runs"},
		{"an estimate that is outrun", asks("other", "bo", 2, 2, `,"expected_seconds":5`), asks("mine", "ana", 1, 4, ""), 99, "no_estimate: it does not start while 2 containers run"},
		{"too large", asks("other", "bo", 1, 4, ""), asks("mine", "ana", 1, 5, ""), 99, "blocked"},
		{"it gives up", asks("other", "bo", 1, 4, `,"expected_seconds":60`), asks("mine", "ana", 1, 4, `,"max_wait_seconds":30`), 99, "ends_first: by estimates it ends at 1970-01-01T00:00:31"},
		{"time runs out", asks("other", "bo", 9, 4, `,"expected_seconds":60`), asks("mine", "bo", 1, 4, ""), 3, "too_far: not before 1970-01-01T00:02:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := scheduler.New(1)
			defer s.Close()
			playRound(t, s, 0, node+c.other)
			playRound(t, s, 1, c.mine)
			playRound(t, s, 20, "")
			// By name, a child comes before its parent.
			asked := slices.MinFunc(s.Explain("mine").Waiting, func(a, b schemas.Wait) int { return strings.Compare(a.Request, b.Request) })
			start := lookAhead(t, s, c.rounds).Start(schemas.AppName{Name: "mine"}, &asked, s.Now())
			got := string(start.Unknown)
			if start.At != nil {
				got = schemas.Duration(*start.InMS).String()
			}
			if start.AllAt != nil {
				got += fmt.Sprint(" to ", schemas.Duration(*start.AllAt-s.Now()))
			}
			got += ": " + start.Note
			if !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnOldOutlookGivesNoTimeThatHasPassed(t *testing.T) {
	s := scheduler.New(1)
	defer s.Close()
	playRound(t, s, 0, `"type":"heartbeat","node":"n1","capacity":{"vcores":1}`+"\n"+asks("mine", "ana", 3, 1, `,"expected_seconds":10`))
	outlook, w := lookAhead(t, s, 99), &s.Explain("mine").Waiting[0]
	if start := outlook.Start(schemas.AppName{Name: "mine"}, w, 15_000); start.At == nil || *start.At != 20_000 {
		t.Errorf("between two starts: %+v", start)
	}
	if start := outlook.Start(schemas.AppName{Name: "mine"}, w, 25_000); start.Unknown != schemas.StartPending {
		t.Errorf("after the last: %+v", start)
	}
	if start := outlook.Start(schemas.AppName{Name: "later"}, w, 0); start.Unknown != schemas.StartPending {
		t.Errorf("of a later request: %+v", start)
	}
}

func TestACopyNeverSpoilsASnapshot(t *testing.T) {
	s := scheduler.New(1)
	defer s.Close()
	playRound(t, s, 0, asks("mine", "ana", 1, 1, `,"payload":"secret"`))
	var begun scheduler.Copy
	if done, err := s.ContinueCopy(&begun); done || err != nil {
		t.Fatal(done, err)
	}
	snapshot := s.BeginSnapshot()
	_, replaced := s.ContinueCopy(&begun)
	_, refused := copyOf(s)
	if !errors.Is(replaced, scheduler.ErrInterrupted) || !errors.Is(refused, scheduler.ErrInterrupted) {
		t.Errorf("a copy that had begun: %v; a later one: %v", replaced, refused)
	}
	playRound(t, s, 1, `"type":"cancel","app":"mine","id":"r"`)
	if part, last := snapshot.Next(1 << 20); !last || !strings.Contains(string(part), "secret") {
		t.Errorf("the snapshot lacks the request: %q", part)
	}
	if _, err := copyOf(s); err != nil {
		t.Errorf("after the snapshot: %v", err)
	}
}

func TestALargeAppIsNotCopied(t *testing.T) {
	s := scheduler.New(1)
	defer s.Close()
	var batch scheduler.Batch
	for i := range 20_001 {
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: &schemas.Request{App: "big", ID: fmt.Sprint(i), Resources: sized(1)}})
	}
	s.Round(batch)
	if _, err := copyOf(s); !errors.Is(err, scheduler.ErrTooLarge) || !strings.Contains(err.Error(), "as big does") {
		t.Error(err)
	}
}
