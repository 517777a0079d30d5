package scheduler_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

// longestHold is the most that a probe, a retry or an avoided node is made to wait.
const longestHold = 5 * schemas.Minute

func TestOneUsersFailuresTakeNoNodeFromOthers(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(2+f.IntN(4), 1+f.IntN(4))
		failure := oneOf(f.dice, schemas.StatusFailed, schemas.StatusConnectionError)
		f.behave = func(a *schemas.Allocate) (schemas.Status, schemas.Duration) {
			if a.User == "typo" {
				return failure, f.between(schemas.Second, 5*schemas.Second)
			}
			return schemas.StatusSucceeded, f.between(schemas.Minute, 3*schemas.Minute)
		}
		f.supply = func() {
			f.topUp("bo", 30)
			for _, r := range f.topUp("typo", 8) {
				r.Nodes, r.RelaxLocality, r.Retries = []string{"n0"}, new(false), 1
				f.send(&schemas.Finish{App: r.App})
			}
		}
		f.judge = func(decision schemas.Decision) error {
			if d, ok := decision.(*schemas.NodeChange); ok && d.State != schemas.NodeReady {
				return fmt.Errorf("%s is %s (%s)", d.Node, d.State, d.Reason)
			}
			return nil
		}
		return f.runFor(10*schemas.Minute, f.noSlotIdles)
	})
}

func (f *mixedFleet) noSlotIdles() error {
	if n := find(f.nodes, func(n *mixedNode) bool { return f.idleSlots(n) > 0 }); n != nil {
		return fmt.Errorf("%s has %d idle slots", n.name, f.idleSlots(n))
	}
	return nil
}

// The sound nodes are busy with work of any length, so they may give no evidence at all.
func TestABrokenNodeTakesTwelveJobsAndThenProbes(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(1, 1+f.IntN(12))
		f.addNodes(1+f.IntN(3), 1+f.IntN(4))
		broken, repaired, soundRun := f.nodes[0], false, oneOf(f.dice, 5*schemas.Minute, schemas.Day)
		f.behave = func(a *schemas.Allocate) (schemas.Status, schemas.Duration) {
			if a.Node != broken.name {
				return schemas.StatusSucceeded, soundRun
			}
			if repaired {
				return schemas.StatusSucceeded, 30 * schemas.Second
			}
			return f.anyFailure(), f.between(100, 5*schemas.Second)
		}
		f.supply = func() { f.topUp("ana", 40) }
		taken, cleared, lastStart, gap := 0, false, f.now, schemas.Second
		f.judge = func(decision schemas.Decision) error {
			if d, ok := decision.(*schemas.End); ok && d.Node == broken.name && d.Status == schemas.StatusSucceeded {
				cleared = true
			}
			d, ok := decision.(*schemas.Allocate)
			if !ok || d.Node != broken.name || cleared {
				return nil
			}
			taken++
			if taken > 12 && f.now < lastStart.Add(gap) {
				return fmt.Errorf("job %d starts on the broken node %v after the one before", taken, schemas.Duration(f.now-lastStart))
			}
			lastStart, gap = f.now, min(gap<<count(taken > 12), longestHold)
			return nil
		}
		isUsed := func() error {
			if cleared && f.idleSlots(broken) > 0 || !cleared && f.now > lastStart.Add(longestHold+5*schemas.Second) {
				return fmt.Errorf("the node idles after %d jobs; a success has cleared it: %t", taken, cleared)
			}
			return nil
		}
		if err := f.runFor(f.between(schemas.Minute, 90*schemas.Minute), isUsed); err != nil {
			return err
		}
		repaired = true
		return f.runFor(2*longestHold, isUsed)
	})
}

func TestWorkThatFailsEverywhereIsNotSlowed(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(1+f.IntN(3), 1+f.IntN(6))
		f.behave = func(*schemas.Allocate) (schemas.Status, schemas.Duration) { return f.anyFailure(), 10 * schemas.Second }
		perApp := oneOf(f.dice, 1, 10_000)
		f.supply = func() {
			for f.waiting["ana"] < 20 {
				f.submit("ana", perApp)
			}
		}
		f.judge = func(schemas.Decision) error { return nil }
		// It takes a while to fail twelve times on each.
		return errors.Join(f.runFor(8*schemas.Minute, nil), f.runFor(6*schemas.Minute, f.noSlotIdles))
	})
}

func TestRoomDoesNotIdleBesideTheAppThatAvoidsIt(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(2+f.IntN(3), 4+f.IntN(5))
		unlucky, failures, lastFailure := f.nodes[0], 6+f.IntN(5), f.now
		f.behave = func(a *schemas.Allocate) (schemas.Status, schemas.Duration) {
			if a.Node == unlucky.name && failures > 0 {
				failures--
				return schemas.StatusFailed, schemas.Minute
			}
			return schemas.StatusSucceeded, f.between(20*schemas.Minute, 2*schemas.Hour)
		}
		f.submit("ana", 100_000)
		f.supply = func() {}
		f.judge = func(decision schemas.Decision) error {
			if d, ok := decision.(*schemas.End); ok && d.Status == schemas.StatusFailed {
				lastFailure = f.now
			}
			return nil
		}
		return f.runFor(schemas.Hour, func() error {
			// A node that is tried again first gets only as many as could fail without making twelve.
			if f.now >= lastFailure.Add(longestHold) && f.idleSlots(unlucky) == unlucky.slots || f.now >= lastFailure.Add(2*longestHold) {
				return f.noSlotIdles()
			}
			return nil
		})
	})
}

// Up to a third of the app's containers fail, wherever they run.
func TestAnAppKeepsUsingANodeWhereMostOfItsWorkSucceeds(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(2+f.IntN(2), 1+f.IntN(8))
		failure, every, started := oneOf(f.dice, schemas.StatusFailed, schemas.StatusConnectionError), 3+f.IntN(5), 0
		f.behave = func(a *schemas.Allocate) (schemas.Status, schemas.Duration) {
			if a.Node != f.nodes[0].name {
				return schemas.StatusSucceeded, schemas.Day
			}
			started++
			if started%every == 0 {
				return failure, 20 * schemas.Second
			}
			return schemas.StatusSucceeded, 20 * schemas.Second
		}
		f.submit("ana", 100_000)
		f.supply = func() {}
		f.judge = func(schemas.Decision) error { return nil }
		return f.runFor(30*schemas.Minute, f.noSlotIdles)
	})
}

// A service fills the other nodes for good. Each job fails or is lost once, and the one node with room has enough for all.
func TestARetryGoesBackToItsNodeAfterFiveMinutes(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		others := 1 + f.IntN(3)
		f.addNodes(others, 2)
		f.submit("ops", 2*others)
		f.behave = func(a *schemas.Allocate) (schemas.Status, schemas.Duration) {
			switch {
			case a.User == "ops":
				return schemas.StatusSucceeded, schemas.Day
			case a.Attempt > 0:
				return schemas.StatusSucceeded, schemas.Second
			}
			return oneOf(f.dice, schemas.StatusFailed, schemas.StatusLost), f.between(schemas.Second, schemas.Minute)
		}
		due, open := map[string]schemas.Time{}, 0
		f.supply = func() {
			for ; f.now > 0 && open < 3; open++ {
				r := f.submit(fmt.Sprint("user", f.sent, "-"), 1+f.IntN(2))
				r.Retries, r.Gang = 1, r.Count > 1
			}
		}
		f.judge = func(decision schemas.Decision) error {
			switch d := decision.(type) {
			case *schemas.End:
				if d.WillRetry {
					due[d.App] = f.now.Add(longestHold)
				}
			case *schemas.Done:
				open--
			case *schemas.Allocate:
				if f.now < due[d.App] {
					return fmt.Errorf("%s goes back %v early", d.Container, schemas.Duration(due[d.App]-f.now))
				}
				delete(due, d.App)
			}
			return nil
		}
		if err := f.runFor(schemas.Second, nil); err != nil {
			return err
		}
		f.addNodes(1, 6)
		return f.runFor(40*schemas.Minute, func() error {
			for app, at := range due {
				if at <= f.now {
					return fmt.Errorf("%s still waits beside room", app)
				}
			}
			return nil
		})
	})
}

func TestALostContainerKeepsOffItsNode(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(3+f.IntN(2), 2)
		forgetful := oneOf(f.dice, f.nodes...)
		forgetful.forgetful = true
		f.behave = func(a *schemas.Allocate) (schemas.Status, schemas.Duration) {
			if a.Node == forgetful.name {
				return "", 0
			}
			return schemas.StatusSucceeded, f.between(schemas.Minute, 10*schemas.Minute)
		}
		f.supply = func() {
			for f.waiting["ana"] < 4 {
				f.submit("ana", 1+f.IntN(2)).Gang = f.chance(50)
			}
		}
		keepsOffUntil, reruns := map[string]schemas.Time{}, 0
		f.judge = func(decision schemas.Decision) error {
			switch d := decision.(type) {
			case *schemas.Lost:
				keepsOffUntil[indexOf(d.Container)] = f.now.Add(longestHold)
			case *schemas.Allocate:
				until, lost := keepsOffUntil[indexOf(d.Container)]
				reruns += count(lost)
				if f.now < until && d.Node == forgetful.name {
					return fmt.Errorf("%s goes back to the node that lost it", d.Container)
				}
			}
			return nil
		}
		err := f.runFor(40*schemas.Minute, nil)
		if err == nil && reruns == 0 {
			return errors.New("nothing that was lost has run again")
		}
		return err
	})
}

// indexOf returns a container's name without its attempt.
func indexOf(container string) string { return container[:strings.LastIndexByte(container, '.')] }

// The gangs have no retries. When a node dies, the members elsewhere fail before or after allot finds out, as ranks do.
func TestAGangThatLosesANodeIsChargedALoss(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(9, 1)
		f.behave = func(*schemas.Allocate) (schemas.Status, schemas.Duration) {
			return schemas.StatusSucceeded, 15 * schemas.Minute
		}
		f.supply = func() {
			for f.waiting["ana"] < 6 {
				f.submit("ana", 2+f.IntN(2)).Gang = true
			}
		}
		open := map[string]bool{}
		f.judge = func(decision schemas.Decision) error {
			d, ok := decision.(*schemas.Done)
			if !ok {
				return nil
			}
			delete(open, d.App)
			if d.Failed > 0 {
				return fmt.Errorf("%s has failed", d.App)
			}
			return nil
		}
		for range 3 {
			if err := f.runFor(f.between(21*schemas.Minute, 29*schemas.Minute), nil); err != nil {
				return err
			}
			open[f.killANodeInUse()] = true
		}
		err := f.runFor(3*schemas.Hour, nil)
		if err == nil && len(open) > 0 {
			return fmt.Errorf("%v have not run again", open)
		}
		return err
	})
}

// killANodeInUse returns the app that ran there.
func (f *mixedFleet) killANodeInUse() string {
	victim := oneOf(f.dice, filter(f.running, f.willReport)...)
	f.node(victim.Node).dead = true
	for _, r := range filter(f.running, func(r *mixedRun) bool { return r.App == victim.App }) {
		r.status, r.ends = schemas.StatusFailed, f.now.Add(f.between(schemas.Second, 15*schemas.Minute))
	}
	return victim.App
}

func TestTheWorkOfSilentNodesMovesUnlessNoneIsHeard(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(5+f.IntN(3), 1)
		f.behave = func(*schemas.Allocate) (schemas.Status, schemas.Duration) {
			return schemas.StatusSucceeded, 7 * schemas.Minute
		}
		f.supply = func() { f.topUp("ana", 10) }
		lostAt := map[string]schemas.Time{}
		f.judge = func(decision schemas.Decision) error {
			if d, ok := decision.(*schemas.NodeChange); ok && d.State == schemas.NodeLost {
				lostAt[d.Node] = f.now
			}
			return nil
		}
		// First all are cut off, and come back.
		for _, dead := range []bool{false, true, false} {
			for _, n := range f.nodes {
				n.dead = dead
			}
			if err := f.runFor(f.between(schemas.Minute, 2*schemas.Hour), nil); err != nil || len(lostAt) > 0 {
				return errors.Join(err, fmt.Errorf("%v are lost, and none was heard", lostAt))
			}
		}

		gone, drains, due := f.nodes[1+f.IntN(2):], f.chance(50), f.now.Add(30*schemas.Minute)
		for _, n := range gone {
			n.dead = true
			if drains {
				f.send(&schemas.Drain{Node: n.name})
				due = f.now.Add(10 * schemas.Minute)
			}
		}
		err := f.runFor(40*schemas.Minute, nil)
		for _, n := range gone {
			if at := lostAt[n.name]; at > due || at < due.Add(-schemas.Minute) {
				return fmt.Errorf("%s is lost at %d, and not at %d", n.name, at, due)
			}
		}
		return err
	})
}

// There is always room, so each attempt starts as soon as it may.
func TestRetriesPauseLongerEachTime(t *testing.T) {
	forEachFleet(t, func(f *mixedFleet) error {
		f.addNodes(1, 100)
		f.behave = func(*schemas.Allocate) (schemas.Status, schemas.Duration) {
			return f.anyFailure(), f.between(100, 3*schemas.Second)
		}
		first, endedAt, open := map[string]schemas.Duration{}, map[string]schemas.Time{}, 0
		f.supply = func() {
			for ; open < 4; open++ {
				r := f.submit("ana", 1+f.IntN(2))
				r.Retries, r.Gang, first[r.App] = 12, r.Count > 1, schemas.Second
				if f.chance(50) {
					r.RetryDelaySeconds = new(oneOf[int64](f.dice, 0, 7, 400))
					first[r.App] *= schemas.Duration(*r.RetryDelaySeconds)
				}
			}
		}
		f.judge = func(decision schemas.Decision) error {
			switch d := decision.(type) {
			case *schemas.End:
				endedAt[d.App] = f.now
			case *schemas.Done:
				open--
			case *schemas.Allocate:
				var want schemas.Duration
				if d.Attempt > 1 {
					want = min(first[d.App]<<(d.Attempt-2), max(longestHold, first[d.App]))
				}
				if got := schemas.Duration(f.now - endedAt[d.App]); d.Attempt > 0 && got != want {
					return fmt.Errorf("%s starts after %v, want %v", d.Container, got, want)
				}
			}
			return nil
		}
		return f.runFor(schemas.Hour, nil)
	})
}
