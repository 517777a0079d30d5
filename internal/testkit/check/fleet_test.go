package check_test

import (
	"slices"
	"testing"

	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

const jump = 1_000_000

// topics is all that a cell or the front has.
type topics struct {
	events    []schemas.Event
	decisions []schemas.Decision
}

// journey is a correct run of a fleet. Of two containers in eu, one succeeds. Then eu is evacuated, the other
// runs again in us, and eu comes back and stops its own. A test spoils one thing in it.
type journey struct {
	front, eu, us topics
	// request is the submitter's, and first and again are its forwards.
	request, first, again *schemas.Request
	options               check.FleetOptions
}

// Places in the front's decisions, and in a cell's.
const (
	shownAccept = iota
	shownFirstEnd
	shownEvacuation
	shownSecondEnd
	shownDone

	euSecond   = 3
	usAllocate = 2
	usEnd      = 3
)

func in(cell string) schemas.Via { return schemas.Via{Cell: cell} }

func routed(seq uint64) schemas.Via { return schemas.Via{Route: &schemas.Route{Router: "j", Seq: seq}} }

func endIn(cell, container string) *schemas.End {
	shown := end(container, schemas.StatusSucceeded)
	shown.Cell = cell
	return shown
}

func newJourney() *journey {
	j := &journey{request: &schemas.Request{App: "a", ID: "r", User: "ana", Count: 2, Resources: cores(1)}}
	j.first, j.again = new(*j.request), new(*j.request)
	j.first.Route, j.again.Route = routed(1).Route, routed(3).Route
	j.again.Route.Moved = &schemas.Moved{Attempt: jump, Succeeded: 1}
	j.again.Route.Moved.Over.Add(0)
	heartbeat := &schemas.Heartbeat{Node: "n", Capacity: cores(2)}
	j.front = topics{[]schemas.Event{j.request, &schemas.Evacuate{Cell: "eu"}}, []schemas.Decision{
		shownAccept:     &schemas.Accept{App: "a", Request: "r", Via: in("eu")},
		shownFirstEnd:   endIn("eu", "0.0"),
		shownEvacuation: &schemas.Answer{Event: "evacuate", Result: schemas.AnswerApplied, Via: in("eu")},
		shownSecondEnd:  endIn("us", "1.1000000"),
		shownDone:       &schemas.Done{App: "a", Request: "r", Succeeded: 2, Via: in("us")},
	}}
	j.eu = topics{[]schemas.Event{heartbeat, j.first, j.first, &schemas.Finish{App: "a", Route: routed(2).Route}}, []schemas.Decision{
		&schemas.NodeChange{Node: "n", State: schemas.NodeReady},
		&schemas.Accept{App: "a", Request: "r", Via: routed(1)},
		allocate(0, 0), allocate(1, 0), end("0.0", schemas.StatusSucceeded),
		&schemas.Answer{Event: "finish", App: "a", Result: schemas.AnswerApplied, Via: routed(2)},
		end("1.0", schemas.StopCancelled),
		&schemas.Done{App: "a", Request: "r", Succeeded: 1, Cancelled: 1},
	}}
	j.us = topics{[]schemas.Event{heartbeat, j.again}, []schemas.Decision{
		&schemas.NodeChange{Node: "n", State: schemas.NodeReady},
		&schemas.Accept{App: "a", Request: "r", Via: routed(3)},
		allocate(1, jump), end("1.1000000", schemas.StatusSucceeded),
		&schemas.Done{App: "a", Request: "r", Succeeded: 2},
	}}
	over := check.Options{Drained: true, Stored: true}
	j.options.Options = map[string]check.Options{check.Front: over, "eu": over, "us": over}
	return j
}

// check numbers the decisions that have no seq, with those of us after those of eu in time, and stores each twice.
func (j *journey) check(t *testing.T) check.FleetReport {
	fleet := check.NewFleet()
	store := func(cell string, topic schemas.Topic, value []byte) {
		_, err := fleet.Record(cell, check.Place{Topic: topic}, value)
		if err != nil {
			t.Fatal(err)
		}
	}
	for cell, stored := range map[string]topics{check.Front: j.front, "eu": j.eu, "us": j.us} {
		for _, event := range stored.events {
			topic, _ := schemas.RouteEvent(event)
			value, err := schemas.AppendEvent(nil, event)
			if err != nil {
				t.Fatal(err)
			}
			store(cell, topic, value)
		}
		for i, decision := range slices.Concat(stored.decisions, stored.decisions) {
			if decision.Head().Seq == 0 {
				*decision.Head() = schemas.Header{Seq: uint64(i + 1), Time: map[string]schemas.Time{"us": 100}[cell] + schemas.Time(i)}
			}
			topic, _ := schemas.RouteDecision(decision)
			store(cell, topic, schemas.AppendDecision(nil, decision))
		}
	}
	return fleet.Check(j.options)
}

func (s *topics) insert(at int, decision schemas.Decision) {
	s.decisions = slices.Insert(s.decisions, at, decision)
}

func (s *topics) remove(at int) { s.decisions = slices.Delete(s.decisions, at, at+1) }

func TestACorrectMovePasses(t *testing.T) {
	report := newJourney().check(t)
	if report.Err() != nil || report.Moved != 1 || report.Succeeded != 2 || report.Cells["eu"].Allocated != 2 {
		t.Errorf("%d moved: %s", report.Moved, report)
	}
}

func TestWhatAFleetMayDoPasses(t *testing.T) {
	for name, change := range map[string]func(*journey){
		"an accept before there is a home": func(j *journey) { j.front.decisions[shownAccept] = &schemas.Accept{App: "a", Request: "r"} },
		"a parent that ended in the old cell": func(j *journey) {
			j.again.After, j.again.Route.Moved.Parents = []schemas.Parent{{ID: "p"}}, map[string]schemas.Ending{"p": schemas.EndedSucceeded}
		},
		"an old cell's clock that is ahead": func(j *journey) {
			for i, decision := range j.eu.decisions {
				*decision.Head() = schemas.Header{Seq: uint64(i + 1), Time: schemas.Time(500 + i)}
			}
			j.options.TrueTime = func(cell string, shown schemas.Time) schemas.Time {
				return shown - map[string]schemas.Time{"eu": 500}[cell]
			}
		},
	} {
		j := newJourney()
		change(j)
		err := j.check(t).Err()
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEachRuleOfAFleetCanFail(t *testing.T) {
	for _, c := range []struct {
		rule  check.Rule
		fault string
		spoil func(*journey)
	}{
		{check.OneHome, "a move without an order", func(j *journey) { j.front.events[1] = &schemas.Evacuate{Cell: "us"} }},
		{check.NamedCells, "a move to another", func(j *journey) { j.again.Cells = []string{"eu"} }},
		{check.OldHomeStops, "a late allocate", func(j *journey) { *j.eu.decisions[euSecond].Head() = schemas.Header{Seq: euSecond + 1, Time: 200} }},
		{check.OldHomeStops, "one that a slow clock hides", func(j *journey) {
			j.options.TrueTime = func(cell string, shown schemas.Time) schemas.Time {
				return shown + map[string]schemas.Time{"eu": 500}[cell]
			}
		}},
		{check.AttemptsRise, "the same attempt", func(j *journey) { j.us.decisions[usAllocate] = allocate(1, 0) }},
		{check.StaysEnded, "an index", func(j *journey) { j.us.insert(usEnd, allocate(0, jump)) }},
		{check.StaysEnded, "a request", func(j *journey) { j.front.decisions[shownDone].(*schemas.Done).Cell = "eu" }},
		{check.StaysEnded, "a cancel", func(j *journey) {
			j.front.insert(shownEvacuation, &schemas.Answer{Event: "cancel", App: "a", Request: "r", Result: schemas.AnswerApplied, Via: in("eu")})
		}},
		{check.StaysEnded, "a cancel between two homes", func(j *journey) {
			j.front.insert(shownEvacuation, &schemas.Answer{Event: "cancel", App: "a", Request: "r", Result: schemas.AnswerApplied})
		}},
		{check.NeverMoved, "a move", func(j *journey) { j.first.MaxLosses = new(0) }},
		{check.SaysCell, "an end without", func(j *journey) { j.front.decisions[shownFirstEnd] = endIn("", "0.0") }},
		{check.SaysCell, "a done without", func(j *journey) { j.front.decisions[shownDone].(*schemas.Done).Cell = "" }},
		{check.SaysCell, "the wrong one", func(j *journey) { j.front.decisions[shownFirstEnd] = endIn("us", "0.0") }},
		{check.SaysCell, "none of the fleet", func(j *journey) { j.front.decisions[shownAccept].(*schemas.Accept).Cell = "mars" }},
		{check.SaysCell, "one that was not asked", func(j *journey) {
			j.front.insert(shownDone, &schemas.Accept{App: "b", Request: "r", Via: in("us")})
		}},
		{check.ShownOnce, "twice", func(j *journey) { j.front.insert(shownDone, endIn("us", "1.1000000")) }},
		{check.ShownOnce, "never", func(j *journey) { j.front.remove(shownSecondEnd) }},

		{check.NoGap, "on the front", func(j *journey) { j.front.decisions[shownDone].Head().Seq = 9 }},
		{check.Final, "on the front", func(j *journey) { j.front.decisions[shownDone].Head().Seq = 1 }},
		{check.Answered, "on the front", func(j *journey) {
			j.front.events = append(j.front.events, &schemas.Request{App: "b", ID: "r", User: "ana", Resources: cores(1)})
		}},
		{check.EventsOnce, "a copy without an answer", func(j *journey) { j.front.events = append(j.front.events, j.request) }},
		{check.EventsOnce, "an evacuate without an answer", func(j *journey) { j.front.remove(shownEvacuation) }},
		{check.AcceptedOnce, "by each cell", func(j *journey) {
			j.front.insert(shownSecondEnd, &schemas.Accept{App: "a", Request: "r", Via: in("us")})
		}},
		{check.DoneOnce, "never", func(j *journey) { j.front.remove(shownDone) }},
		{check.DoneOnce, "before an end", func(j *journey) { j.front.insert(shownDone+1, endIn("eu", "1.0")) }},
		{check.CountsSum, "the old cell's left out", func(j *journey) { j.front.decisions[shownDone].(*schemas.Done).Succeeded = 1 }},
		{check.CountsSum, "a success denied", func(j *journey) {
			j.front.decisions[shownDone] = &schemas.Done{App: "a", Request: "r", Succeeded: 1, Cancelled: 1, Via: in("us")}
		}},

		{check.EventsOnce, "a cell answers a repeated forward", func(j *journey) {
			j.eu.insert(euSecond, &schemas.Accept{App: "a", Request: "r", Duplicate: true, Via: routed(1)})
		}},
		{check.AllocatedOnce, "a cell starts below the first attempt", func(j *journey) { j.again.Route.Moved.Attempt++ }},
		{check.IndexRunsOnce, "a cell runs what is over", func(j *journey) { j.us.insert(usEnd, allocate(0, jump)) }},
		{check.KeptBack, "a cell passes over a parent's failure", func(j *journey) {
			j.again.After, j.again.Route.Moved.Parents = []schemas.Parent{{ID: "p"}}, map[string]schemas.Ending{"p": schemas.EndedFailed}
		}},
		{check.OneEnd, "a cell breaks a rule of its own", func(j *journey) { j.us.remove(usEnd) }},
	} {
		j := newJourney()
		c.spoil(j)
		report := j.check(t)
		if report.Broken[c.rule] == 0 || report.Err() == nil {
			t.Errorf("%q missed %s: %s", c.rule, c.fault, report)
		}
	}
}
