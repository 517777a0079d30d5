package faultsim

import (
	"fmt"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// submitters is those of a fleet, and its operator. They know only the front.
type submitters struct {
	*users
	fleet *fleet
	// evacuationsOwed counts the evacuate events without an answer.
	evacuationsOwed int
	// open counts each app's accepted requests that are not done, and doneIn has the cell of its last done.
	open   map[string]int
	doneIn map[string]string
	// heldAt is when the app "held" was said to be so, and is zero before that and after its release.
	heldAt   time.Time
	released bool
}

func newSubmitters(f *fleet) *submitters {
	s := &submitters{users: newUsers(f.network), fleet: f, open: map[string]int{}, doneIn: map[string]string{}}
	s.configuredOwed, s.hasTenant = 0, f.chance(0.2)
	f.landed = s.observe
	return s
}

func job(app, id string, count int) *schemas.Request {
	return &schemas.Request{App: app, ID: id, User: "ana", Queue: "a", Count: count, Retries: 1, Resources: schemas.Resources{schemas.VCores: 1}}
}

// long has work left for as long as an evacuation takes.
func (s *submitters) long(app, id string) *schemas.Request {
	r := job(app, id, 8+s.dice.IntN(8))
	r.MaxRunning = 1
	return r
}

// plan has an app for each thing that a move must carry over. Orders and repeats go on until moves are over.
func (s *submitters) plan() {
	early, late := time.Second, stormLength+s.fleet.lease+time.Second
	for i := range 3 {
		s.after(s.between(0, stormLength), func() { s.submit(fmt.Sprint("job", i), 1+s.dice.IntN(2)) })
	}
	for i := range 2 {
		app := fmt.Sprint("long", i)
		r := s.long(app, "r")
		s.sometime(early, r)
		s.sometime(late, pick[schemas.Event](s.world,
			r, r, job(app, "more", 1), &schemas.Cancel{App: app, ID: "r"}, &schemas.Cancel{App: app, ID: "r", KeepRunning: true},
			&schemas.Cancel{App: app, ID: "r", Indexes: []int{1, 5}}, &schemas.Update{App: app, Priority: new(1)},
			&schemas.Finish{App: app}, &schemas.Finish{App: app, Status: schemas.StatusKilled},
		))
	}
	first, second, child, rescue := job("flow", "first", 1), s.long("flow", "second"), job("flow", "child", 1), job("flow", "rescue", 1)
	child.After = []schemas.Parent{{ID: "first"}, {ID: "second", On: schemas.OnEnded}}
	rescue.After = []schemas.Parent{{ID: "first", On: schemas.OnFailed}}
	gang, once, named := job("service", "r", 2), s.long("once", "r"), job("named", "r", 1)
	gang.Gang, once.MaxLosses, named.Cells = true, new(0), []string{pick(s.world, s.fleet.cells...).prefix}
	for _, r := range []*schemas.Request{first, second, gang, once, named, job("held", "r", 2)} {
		s.sometime(early, r)
	}
	for _, r := range []*schemas.Request{first, child, rescue} {
		s.sometime(late, r)
	}
	s.after(s.between(0, stormLength), func() { s.sendInvalid(schemas.TopicRequests, schemas.TopicAdmin) })
	if s.hasTenant {
		s.planTenant(stormLength)
	}
}

func (s *submitters) observe(p *partition, record broker.Record) {
	switch d := s.fleet.pass(part{s.fleet.checker, check.Front}, p, record).(type) {
	case *schemas.Evacuate:
		s.evacuationsOwed++
	case schemas.Invalid:
		s.rejects[d.Source] = true
	case schemas.Decision:
		s.hear(d)
		s.follow(d)
	}
}

func (s *submitters) follow(result schemas.Decision) {
	switch d := result.(type) {
	case *schemas.Accept:
		if d.Duplicate {
			return
		}
		s.open[d.App]++
		if d.App == "held" && !s.released {
			s.send(&schemas.Update{App: d.App, Held: new(true)})
		}
	case *schemas.Done:
		s.doneIn[d.App] = d.Cell
		s.open[d.App]--
		if s.open[d.App] == 0 {
			delete(s.open, d.App)
		}
	case *schemas.Answer:
		if d.Event == "evacuate" {
			s.evacuationsOwed--
			s.counts["apps moved"] += d.Moved
			s.counts["apps that stayed in an evacuated cell"] += d.Stayed
		}
		if d.App == "held" && d.Result == schemas.AnswerApplied && !s.released && s.heldAt.IsZero() {
			s.heldAt = time.Now()
		}
	}
}

// watch judges an allocate by when it was really decided.
func (s *submitters) watch(d *schemas.Allocate, decided time.Time) {
	if d.App == "held" && !s.heldAt.IsZero() && decided.After(s.heldAt) {
		s.fail("%s starts while it is held", d.Container)
	}
}

// release waits until no copy of the hold can come after it.
func (s *submitters) release() bool {
	s.released = true
	if !s.await("the answers", s.answeredAll) {
		return false
	}
	s.heldAt = time.Time{}
	s.send(&schemas.Update{App: "held", Held: new(false)})
	return true
}

func (s *submitters) answeredAll() bool {
	return s.unsent == 0 && s.answersOwed <= 0
}

// movableDone leaves out the apps that may have to wait for an evacuated cell.
func (s *submitters) movableDone() bool {
	for app := range s.open {
		if !slices.Contains([]string{"once", "named", "held"}, app) {
			return false
		}
	}
	return s.unsent == 0 && s.evacuationsOwed <= 0
}

// probeAvoids runs new apps, which must end in other cells.
func (s *submitters) probeAvoids(cell *run, state string) bool {
	var apps []string
	for i := range s.fleet.cells {
		apps = append(apps, fmt.Sprint("beside ", state, i))
		s.send(job(apps[i], "r", 1))
	}
	for _, app := range apps {
		if !s.await("a new app beside a cell that is "+state, func() bool { return s.doneIn[app] != "" }) {
			return false
		}
		if s.doneIn[app] == cell.prefix {
			s.fail("the new app %q ran in %s, which is %s", app, cell.prefix, state)
		}
	}
	return len(s.faults) == 0
}
