package scheduler_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func routedRequest(app string, seq uint64) *schemas.Request {
	return &schemas.Request{App: app, ID: "r", User: "ana", Resources: schemas.Resources{"vcores": 1}, Route: &schemas.Route{Router: "R", Seq: seq}}
}

func leaseOf(fromSecond, untilSecond int) *schemas.Lease {
	return &schemas.Lease{Router: "R", From: atSecond(fromSecond), Until: atSecond(untilSecond)}
}

// The cell's clock may have stood still between two leaders, so what was counted under the first says nothing.
func TestANewLeaderHonoursOnlyLeasesOfItsOwnRollups(t *testing.T) {
	x := newStepper(t)
	x.send(1, leaseOf(1, 60), routedRequest("a", 1))
	x.restart()
	node := &schemas.Heartbeat{Node: "n", Capacity: schemas.Resources{"vcores": 1}}
	x.run(scheduler.Batch{Now: atSecond(3), Relisten: true, Inputs: inputsOf(node, leaseOf(2, 62))})
	x.send(9, leaseOf(10, 70), leaseOf(3, 9))
	waiting := x.s.Explain("a").Waiting
	if len(waiting) == 0 || waiting[0].Reason != schemas.WaitNoLease || !strings.HasSuffix(waiting[0].Because, "no lease from it for 6s") {
		t.Fatalf("it waits for %+v", waiting)
	}
	x.send(10, leaseOf(3, 63))
	if running := x.s.Explain("a").Running; running != 1 {
		t.Errorf("%d run", running)
	}
}

func TestARenewalCostsTheSameBesideAnyBacklog(t *testing.T) {
	x := newStepper(t)
	x.send(1, leaseOf(1, 60), routedRequest("a", 1), routedRequest("b", 2))
	x.s.Changed(99)
	x.send(2, leaseOf(2, 62))
	if changed, _ := x.s.Changed(99); len(changed) > 0 || x.s.FullRollups() != 1 {
		t.Errorf("it changed %d things, and all is rolled up %d times", len(changed), x.s.FullRollups())
	}
	x.send(3, &schemas.Lease{Router: "R", From: atSecond(3), Until: atSecond(63), RollUp: true})
	if x.s.FullRollups() != 2 {
		t.Errorf("all is rolled up %d times", x.s.FullRollups())
	}
}

func TestWorkWithoutALeaseIsNoDemand(t *testing.T) {
	x := newStepper(t)
	x.send(1, leaseOf(1, 60), routedRequest("a", 1))
	leased := describeDemand(demandOf(x.s))
	x.send(60)
	if lapsed := describeDemand(demandOf(x.s)); leased != "1 of map[vcores:1]" || lapsed != "" {
		t.Errorf("it is %q, and then %q", leased, lapsed)
	}
}

func TestRoutesAddOnlySoManyRouters(t *testing.T) {
	x := newStepper(t)
	for i := range 100 {
		x.send(1, &schemas.Finish{App: "a", Route: &schemas.Route{Router: fmt.Sprint(i), Seq: 1}})
	}
	refused := x.send(2, routedRequest("b", 1))
	if reject, _ := refused.Decisions[0].(*schemas.Reject); reject == nil || !strings.Contains(reject.Message, "100 routers") || len(refused.Refusals) != 1 {
		t.Errorf("got %+v", refused)
	}
	x.send(3, leaseOf(3, 60), routedRequest("b", 1))
	if x.s.OpenApp(schemas.AppName{Name: "b"}) == nil {
		t.Error("a lease did not add its router")
	}
}

func TestAttemptsOfAMovedRequestRiseAfterAnOlderBackup(t *testing.T) {
	x := newStepper(t)
	moved := routedRequest("a", 1)
	moved.Route.Moved = &schemas.Moved{Attempt: 1_000_000}
	x.send(1, leaseOf(1, 60), moved)
	x.s.SkipAttempts(atSecond(8))
	decisions := x.send(9, &schemas.Heartbeat{Node: "n", Capacity: schemas.Resources{"vcores": 1}}).Decisions
	if started, _ := decisions[len(decisions)-1].(*schemas.Allocate); started == nil || started.Attempt != 1_001_007 {
		t.Errorf("got %+v", started)
	}
}
