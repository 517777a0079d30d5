package routing_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// outwait is more seconds than an evacuation waits for a lease.
const outwait = 65

// killAndEvacuate lets the router read all that the cell has said so far.
func (f *fleet) killAndEvacuate(name string) {
	f.route()
	f.cell(name).dead = true
	f.send(evacuate(name))
	f.run(outwait)
}

func TestAnEvacuationMovesOnlyWhatIsLeftOfAWorkflow(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "extract", `"queue":"etl"`), request("a", "broken", fails(1, 1)), request("a", "load", `"after":["extract"]`, takes(30)),
		request("a", "alert", `"after":[{"id":"broken","on":"failed"},"load"]`), request("a", "skipped", `"after":[{"id":"load","on":"failed"}]`),
		request("a", "orphan", `"after":["absent"]`))
	f.run(5)
	f.killAndEvacuate("eu")
	f.send(request("a", "extract", `"queue":"etl"`), request("a", "load", `"after":["extract"]`, takes(30)), request("a", "load"),
		request("a", "new", `"after":["broken"]`), event("cancel", "a", "extract"), event("finish", "a", ""))
	f.run(40)
	f.expect(f.ran("a"), "extract/0.0@eu", "broken/0.0@eu", "load/0.0@eu", "load/0.1000000@us", "alert/0.1000000@us")
	f.expect(slices.Sorted(slices.Values(f.told("a")[8:])), "accept new @us", "cancel extract applied @us", "done alert 1/0/0 @us", "done load 1/0/0 @us",
		"done new 0/0/1 @us", "done orphan 0/0/1 @us", "done skipped 0/0/1 @us", "duplicate extract @us", "duplicate load @us",
		"finish applied @us", "reject load conflict @us")
	if queue := latest[*schemas.Done](f).Queue; queue != "root.etl" {
		t.Fatalf("the app went on in %s", queue)
	}
	f.expect(f.told(""), "evacuate applied @eu")
}

func TestAParentCountsAfterItIsForgotten(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "quick"), request("a", "slow", fails(1, 1250)), request("a", "child", `"after":["quick",{"id":"slow","on":"ended"}]`))
	f.run(1230)
	f.killAndEvacuate("eu")
	f.send(event("cancel", "a", "slow"))
	f.run(5)
	f.expectIn(fmt.Sprint(f.told("a")), "done child 1/0/0 @us")
}

func TestAnEvacuationMovesOnlyWhatIsLeftOfAnArray(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r", `"count":6`, `"max_running":2`, takes(1, 20, 1, 20)))
	f.send(event("cancel", "a", "r", `"indexes":[4]`))
	f.run(6)
	f.killAndEvacuate("eu")
	f.run(50)
	f.expect(f.ran("a")[4:], "r/1.1000000@us", "r/3.1000000@us", "r/5.1000000@us")
	f.expect(f.told("a"), "accept r @eu", "progress r withdrawn @eu", "cancel r applied @eu", "done r 5/0/1 @us")
}

func TestAGangRunsAgainWholeAndARetryGoesOn(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("g", "r", `"count":2`, `"gang":true`, takes(1, 20)), request("r", "r", `"retries":3`, `"retry_delay_seconds":200`, fails(2, 1)),
		request("f", "r", `"count":2`, fails(1, 1, 20)))
	f.run(5)
	f.killAndEvacuate("eu")
	f.run(30)
	f.expect(f.ran("g")[2:], "r/0.1000000@us", "r/1.1000000@us")
	f.expect(f.ran("r"), "r/0.0@eu", "r/0.1@eu", "r/0.1000000@us")
	f.expect(slices.Concat(f.told("g"), f.told("r"), f.told("f")),
		"accept r @eu", "done r 2/0/0 @us", "accept r @eu", "done r 1/0/0 @us", "accept r @eu", "done r 1/1/0 @us")
}

func TestOrdersCarryOverWhetherOrNotTheOldCellAnswered(t *testing.T) {
	f := started(t, "eu", "us")
	orders := func(app string) []string {
		return []string{
			event("update", app, "held", `"held":true`), event("update", app, "short", `"max_run_seconds":10`),
			event("cancel", app, "kept", `"keep_running":true`), event("cancel", app, "early"), event("finish", app, ""),
		}
	}
	for _, app := range []string{"answered", "unanswered"} {
		f.sendTo("eu", request(app, "held", takes(20)), request(app, "short", takes(20)), request(app, "kept", takes(20)))
	}
	f.send(orders("answered")...)
	f.run(3)
	f.send(orders("unanswered")...)
	f.killAndEvacuate("eu")
	f.run(30)
	for _, app := range []string{"answered", "unanswered"} {
		f.expect(f.ran(app)[3:], "short/0.1000000@us")
		f.send(request(app, "early"), request(app, "late"), event("update", app, "", `"held":false`))
		f.run(25)
	}
	f.expect(f.told("answered")[8:], "done kept 0/0/1", "done short 0/1/0 @us", "reject early cancelled @us", "reject late app_finished @us",
		"update applied @us", "done held 1/0/0 @us")
	f.expect(f.told("unanswered")[3:], "update held applied", "update short applied", "done kept 0/0/1", "cancel kept applied", "cancel early kept", "finish applied",
		"done short 0/1/0 @us", "reject early cancelled @us", "reject late app_finished @us", "update applied @us", "done held 1/0/0 @us")
}

func TestWhatTheOldCellNeverReadIsAnsweredByTheNew(t *testing.T) {
	f := started(t, "eu", "us")
	f.cell("eu").dead = true
	f.sendTo("eu", request("a", "r"), request("a", "r"), request("a", "s", `"queue":"etl"`), event("finish", "a", ""))
	f.killAndEvacuate("eu")
	f.cell("eu").revive()
	f.run(30)
	f.expect(f.told("a"), "accept r @us", "duplicate r @us", "reject s conflict @us", "finish applied @us", "done r 1/0/0 @us")
	f.expect(f.ran("a"), "r/0.1000000@us")
	f.expectStates("eu ready", "us ready")
}

func TestACutOffCellStartsNothingOnceItsAppHasMoved(t *testing.T) {
	for _, skew := range []schemas.Duration{-schemas.Hour, schemas.Hour} {
		f := newFleet(t, "eu", "us")
		f.cell("eu").skew = skew
		f.run(12)
		f.sendTo("eu", request("a", "r", `"count":150`, `"max_running":1`))
		f.run(10)
		f.cell("eu").cutOff = true
		f.send(evacuate("eu"))
		f.run(100)
		f.expectStates("eu evacuated", "us ready")
		f.cell("eu").cutOff = false
		f.run(120)
		f.expectStates("eu ready", "us ready")
		f.expectOneCellAtATime()
		f.expect(f.told("a"), "accept r @eu", "done r 150/0/0 @us")
	}
}

// expectOneCellAtATime checks that no cell starts a container of an app after a later home has, and that attempts rise.
func (f *fleet) expectOneCellAtATime() {
	f.t.Helper()
	latest, nextAttempt := map[schemas.AppName]start{}, map[schemas.ContainerID]int{}
	for _, s := range f.starts {
		name := schemas.AppOf(s.Allocate)
		if before, ran := latest[name]; ran && (s.Attempt/1e6 < before.Attempt/1e6 || s.cell != before.cell && s.at == before.at) {
			f.t.Fatalf("%s started in %s after %s did in %s", s.Container, s.cell, before.Container, before.cell)
		}
		latest[name] = s
		index := schemas.ContainerID{Source: s.Source, App: s.App, Request: s.Request, Index: s.Index}
		if s.Attempt < nextAttempt[index] {
			f.t.Fatalf("the attempt of %s in %s has not risen", s.Container, s.cell)
		}
		nextAttempt[index] = s.Attempt + 1
	}
}

func TestATakeoverWaitsAWholeLease(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r", takes(500)))
	f.cell("eu").dead = true
	f.send(evacuate("eu"))
	f.run(40)
	f.router, f.next.TakeOver = restored(t, snapshotOf(f.router)), true
	f.run(60)
	f.expectStates("eu evacuating", "us ready")
	f.run(5)
	f.expectStates("eu evacuated", "us ready")
	status, _ := f.router.App(schemas.AppName{Name: "a"})
	if status.Cell != "us" || status.Moves != 1 {
		t.Fatalf("%+v", status)
	}
}

func TestWhatMustNotOrCannotMoveStays(t *testing.T) {
	f := started(t, "eu:gpu", "us")
	f.sendTo("eu", request("once", "r", `"max_losses":0`, takes(500)), request("once", "s", takes(20)), request("gpu", "r", needs("gpu"), takes(20)),
		request("over", "r", `"max_losses":0`), request("over", "s", takes(20)), request("idle", "r"))
	f.run(4)
	f.send(request("idle", "unread", `"max_losses":0`))
	f.killAndEvacuate("eu")
	answer := latest[*schemas.Answer](f)
	if answer.Moved != 1 || answer.Stayed != 3 {
		t.Fatalf("%+v", answer)
	}
	f.expectIn(answer.Message, "max_losses: 0: 2")

	// A cancel frees the one, and a new cell the other.
	f.send(event("cancel", "once", "r"))
	f.run(1)
	f.addCell("asia:gpu")
	f.run(40)
	f.expect(f.told("once")[2:], "done r 0/0/1", "cancel r applied", "done s 1/0/0 @us")
	f.expect(f.told("gpu"), "accept r @eu", "done r 1/0/0 @asia")

	f.cell("eu").revive()
	f.run(20)
	f.expect(f.ran("idle"), "r/0.0@eu", "unread/0.0@eu")
}

func TestAnIdleAppLeavesAnEvacuatedCellWithItsNextRequest(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r"), request("b", "r"), event("finish", "b", ""))
	f.run(4)
	f.killAndEvacuate("eu")
	f.send(request("a", "r"), request("a", "s", `"after":["r"]`), request("b", "s"))
	f.run(4)
	f.expect(f.ran("a"), "r/0.0@eu", "s/0.0@us")
	f.expect(f.told("b")[3:], "reject s app_finished")
}

func TestAnAppReturnsOnlyToACellThatHasForgottenIt(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r", takes(9000)))
	f.send(evacuate("eu"))
	f.run(outwait + 15)
	f.expectStates("eu ready", "us ready")
	f.killAndEvacuate("us")
	f.run(20 * 60)
	f.expect(f.ran("a"), "r/0.0@eu", "r/0.1000000@us")
	f.run(60 * 60)
	f.expect(f.ran("a"), "r/0.0@eu", "r/0.1000000@us", "r/0.2000000@eu")
}

func TestARemovedCellThatReturnsIsFirstToldOfItsMovedApps(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r", `"count":200`, `"max_running":1`))
	f.killAndEvacuate("eu")
	f.listCells("eu")
	f.run(1)
	f.expectStates("us ready")
	eu := f.cell("eu")
	eu.inbox = nil
	eu.revive()
	f.listCells()
	f.run(25)
	f.expectStates("eu evacuated", "us ready")

	// The answer to the finish is lost too.
	eu.inbox = f.router.Unanswered("eu")
	f.run(1)
	eu.results = nil
	f.run(25)
	f.expectStates("eu evacuated", "us ready")
	f.next.Gaps = []routing.Gap{{Cell: "eu", Results: true}}
	f.run(25)
	f.expectStates("eu ready", "us ready")
	f.expectOneCellAtATime()
}

func TestALargeEvacuationTakesSeveralRoundsAndOneAnswer(t *testing.T) {
	const apps = 5100
	f := started(t, "eu", "us")
	f.cell("eu").dead = true
	var requests []string
	for i := range apps {
		requests = append(requests, request(fmt.Sprint(i), "r"))
	}
	f.sendTo("eu", requests...)
	rounds := 0
	f.after = func(result routing.Result) {
		if len(result.Forwards) > 10 {
			rounds++
			f.cell("us").dead = true
		}
	}
	f.killAndEvacuate("eu")
	f.expect(f.told(""), "evacuate applied @eu")
	if moved := latest[*schemas.Answer](f).Moved; moved != apps || rounds != 2 {
		t.Fatalf("%d apps moved in %d rounds", moved, rounds)
	}
}

func TestACellThatIsRestoredFromABackupKillsItsMovedAppsAgain(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r", fmt.Sprintf(`"not_before":%d`, f.now.Add(70*schemas.Second))))
	eu := f.cell("eu")
	backup, _ := eu.scheduler.BeginSnapshot().Next(math.MaxInt)
	f.send(evacuate("eu"))
	f.run(outwait + 15)
	f.expectStates("eu ready", "us ready")

	eu.scheduler = scheduler.New(1)
	t.Cleanup(eu.scheduler.Close)
	must.Value(eu.scheduler.Restore(backup))
	eu.revive()
	eu.results, eu.rollups = nil, nil
	f.next.Gaps = []routing.Gap{{Cell: "eu", Results: true, Anew: true}}
	f.send(request("b", "r", `"cells":["eu"]`))
	f.run(30)
	f.expectOneCellAtATime()
	f.expect(f.ran("b"), "r/0.0@eu")
}

func TestARequestThatEveryCellRejectsCostsItsAppNoAcceptedWork(t *testing.T) {
	f := started(t, "eu", "us", "west")
	for _, name := range []string{"eu", "west"} {
		queues := strings.Replace(cellConfig, "etl: {}", fmt.Sprintf("etl: {}, rare: {}, %s: {}", name), 1)
		f.cell(name).direct = []scheduler.Input{{Event: &schemas.Configure{Config: f.config(queues)}}}
	}
	f.run(12)
	f.sendTo("eu", request("moves", "r", `"queue":"rare"`, takes(20)), request("stays", "r", `"queue":"eu"`, takes(20)))
	f.run(2)
	f.send(request("moves", "s", `"queue":"misspelt"`), request("stays", "s", `"queue":"misspelt"`))
	f.killAndEvacuate("eu")
	f.run(25)
	f.expect(f.told("moves"), "accept r @eu", "reject s conflict @west", "done r 1/0/0 @west")
	f.expect(f.told("stays"), "accept r @eu")
}
