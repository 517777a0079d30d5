package routing_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func TestEverythingFollowsAnAppsHome(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("us", request("a", "first", takes(5)))
	// Only the home could explain it if these went to a drained cell.
	f.cell("us").drain = true
	f.listCells()
	f.send(request("a", "first", takes(5)), request("a", "first"), request("a", "child", `"after":["first"]`),
		request("a", "held", `"after":["first"]`), event("update", "a", "held", `"held":true`), event("cancel", "a", "late"), request("a", "late"))
	f.run(15)
	f.send(event("cancel", "a", "held"), event("finish", "a", ""), request("a", "more"))
	f.run(3)
	f.expect(f.told("a"), "accept first @us", "duplicate first @us", "reject first conflict @us", "accept child @us", "accept held @us",
		"update held applied @us", "cancel late kept @us", "reject late cancelled @us", "done first 1/0/0 @us", "done child 1/0/0 @us",
		"done held 0/0/1 @us", "cancel held applied @us", "finish applied @us", "reject more app_finished @us")
	f.expect(f.ran("a"), "first/0.0@us", "child/0.0@us")
}

func TestAHomeLastsForTheDedupeWindow(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("us", request("a", "r"))
	f.cell("us").drain = true
	f.listCells()
	f.run(19 * 60)
	f.send(request("a", "r"), request("a", "r", `"count":2`), request("a", "s", `"after":["r"]`))
	f.run(23 * 60)
	if _, known := f.router.App(schemas.AppName{Name: "a"}); known {
		t.Fatal("the app is remembered after its idle timeout and the window")
	}
	f.send(request("a", "r"))
	f.run(5)
	f.expect(f.told("a"), "accept r @us", "done r 1/0/0 @us", "duplicate r @us", "reject r conflict @us", "accept s @us", "done s 1/0/0 @us",
		"accept r @eu", "done r 1/0/0 @eu")
}

func TestOrdersThatComeBeforeTheirApp(t *testing.T) {
	f := started(t, "eu")
	f.send(event("cancel", "a", "r"), event("finish", "b", ""), event("update", "c", "", `"held":true`), event("cancel", "c", "r", `"indexes":[0]`))
	f.run(1)
	f.send(request("a", "r"), request("a", "tidy", `"after":[{"id":"r","on":"failed"}]`), request("b", "r"))
	f.run(5)
	f.expect(f.told("a"), "cancel r kept", "reject r cancelled", "accept tidy @eu", "done tidy 1/0/0 @eu")
	f.expect(f.told("b"), "finish kept", "reject r app_finished")
	f.expect(f.told("c"), "update refused", "cancel r refused")
}

func TestALaterRequestThatLeavesOutTheHomeIsRejected(t *testing.T) {
	f := started(t, "eu", "us")
	f.send(request("a", "r", `"cells":["us"]`), request("a", "s", `"cells":["eu"]`), request("a", "t", `"cells":["eu","us"]`))
	f.run(5)
	f.expect(f.ran("a"), "r/0.0@us", "t/0.0@us")
	f.expectIn(latest[*schemas.Reject](f).Message, `lives in cell "us"`)
}

func TestARejectedRequestGivesItsAppNoHome(t *testing.T) {
	f := started(t, "eu", "us")
	f.send(request("a", "r", `"cells":["us"]`, `"queue":"nowhere"`))
	f.run(3)
	f.send(request("a", "r", `"cells":["eu"]`))
	f.run(4)
	f.expect(f.told("a"), "reject r unknown_queue @us", "accept r @eu", "done r 1/0/0 @eu")
}

func TestEachSourceHasItsOwnApps(t *testing.T) {
	f := started(t, "eu", "us")
	f.expect(f.router.Sources(), "team")
	f.send(request("a", "r", `"cells":["eu"]`, takes(9)))
	f.sendFrom("team", request("a", "r", `"cells":["us"]`, takes(9)), event("cancel", "a", "r", `"source":"other"`))
	f.send(event("cancel", "a", "r", `"source":"team"`), event("cancel", "a", "r", `"source":"taem"`))
	f.run(15)
	f.expect(f.told("a"), "accept r @eu", "done r 1/0/0 @eu")
	f.expect(f.told("a@team"), "cancel r refused @us", "accept r @us", "done r 0/0/1 @us", "cancel r applied @us")
	f.expect(f.told("a@taem"), "cancel r refused")
}

func TestACellsOwnAppsAreNotShown(t *testing.T) {
	f := started(t, "eu")
	f.cell("eu").direct = []scheduler.Input{{Event: decode([]byte(request("a", "r", takes(5))))}}
	f.run(1)
	f.send(request("a", "r", takes(5)))
	f.run(10)
	f.expect(f.told("a"), "reject r conflict @eu")
}

func TestTheRouterAnswersWhatNoCellHasToSee(t *testing.T) {
	f := started(t, "eu")
	const route = `"route":{"router":"journal-1","seq":900}`
	f.send(request("a", "bad", `"count":-1`), request("a", "routed", route), event("cancel", "a", "r", route), request("a", "odd", `"colour":1`),
		`{"type":"drain","node":"n"}`, `{"type":"lease","router":"journal-1","from":1,"until":2}`, "nonsense", evacuate("mars"))
	f.run(1)
	f.expect(f.told("a"), "reject bad invalid", "reject routed invalid", "cancel r refused", "reject odd invalid")
	f.expect(f.told(""), "drain refused", "evacuate refused @mars")
	if len(f.refusals) != 7 || len(f.router.Unanswered("eu")) != 0 {
		t.Fatalf("refused %q, and forwarded %v", f.refusals, f.router.Unanswered("eu"))
	}
}

func TestUnknownFieldsFollowTheCellsConfiguration(t *testing.T) {
	f := started(t, "eu")
	lenient := strings.Replace(cellConfig, `users: ["*"]`, `users: ["*"], unknown_fields: ignore`, 1)
	f.cell("eu").direct = []scheduler.Input{{Event: &schemas.Configure{Config: f.config(lenient)}}}
	f.run(2)
	f.send(request("a", "r", `"colour":1`))
	f.sendFrom("team", request("a", "r", `"colour":1`), request("a", "s", `"colour":1`, `"route":{"router":"x","seq":1}`))
	f.run(4)
	f.expect(f.told("a"), "reject r invalid")
	f.expect(f.told("a@team"), "reject s invalid", "accept r @eu", "done r 1/0/0 @eu")
}

func TestAnAppThatNoCellCouldRunWaitsForOne(t *testing.T) {
	f := started(t, "eu")
	f.send(request("a", "fit", needs("gpu"), `"count":3`, `"queue":"etl"`, `"meta":{"notify":"progress"}`))
	f.send(request("a", "report", `"after":["fit"]`), request("a", "report", `"after":["fit"]`), request("a", "held"), request("a", "dropped"),
		event("cancel", "a", "fit", `"indexes":[1]`), event("update", "a", "held", `"held":true`), event("cancel", "a", "dropped"),
		event("finish", "a", ""), request("a", "late"))
	f.run(30)
	f.expect(f.told("a"), "accept fit", "progress fit no_node_fits", "accept report", "duplicate report", "accept held", "accept dropped",
		"progress fit withdrawn", "cancel fit applied", "update held applied", "done dropped 0/0/1", "cancel dropped applied",
		"finish applied", "reject late app_finished")
	status, _ := f.router.App(schemas.AppName{Name: "a"})
	f.expectIn(status.Reason.String(), "eu")
	if status.Cell != "" || f.router.Waiting() != 1 {
		t.Fatalf("%+v", status)
	}

	before := len(f.told("a"))
	f.addCell("us:gpu")
	f.run(20)
	f.expect(f.ran("a"), "fit/0.0@us", "fit/2.0@us")
	f.send(event("update", "a", "held", `"held":false`))
	f.run(4)
	f.expect(f.told("a")[before:], "progress fit started @us", "progress fit started @us", "done fit 2/0/1 @us", "done report 0/0/1 @us",
		"update held applied @us", "done held 1/0/0 @us")
	if queue := latest[*schemas.Done](f).Queue; queue != "root.etl" {
		t.Fatalf("a later request ran in %s", queue)
	}
}

func TestABacklogAtTheFirstStartDoesNotAllGoToTheFirstCellThatIsHeard(t *testing.T) {
	for late, delay := range map[string]func(*cell, bool){
		"all its rollups":    func(c *cell, on bool) { c.cutOff = on },
		"its nodes' rollups": func(c *cell, on bool) { c.nodesLag = on },
	} {
		f := newFleet(t, "eu", "us")
		delay(f.cell("us"), true)
		for i := range 16 {
			f.send(request(fmt.Sprint("app", i), "r", takes(60)))
		}
		f.run(2)
		delay(f.cell("us"), false)
		f.run(20)
		startsIn := map[string]int{}
		for _, s := range f.starts {
			startsIn[s.cell]++
		}
		if startsIn["eu"] != 8 || startsIn["us"] != 8 {
			t.Errorf("with %s late, sixteen apps on two cells of eight cores started as %v", late, startsIn)
		}
	}
}

func TestCancellingWhatNoCellCouldRunFreesTheRest(t *testing.T) {
	f := started(t, "eu")
	f.send(request("a", "fit", needs("gpu")), request("a", "child", needs("gpu"), `"after":["fit"]`),
		request("a", "alert", `"after":[{"id":"child","on":"failed"}]`))
	f.run(2)
	f.send(event("cancel", "a", "fit"))
	f.run(4)
	f.expect(f.told("a")[3:], "done fit 0/0/1", "done child 0/0/1", "cancel fit applied", "done alert 1/0/0 @eu")
}

func TestWaitingForACellCountsTowardsMaxWait(t *testing.T) {
	f := started(t, "eu")
	f.send(request("a", "r", needs("gpu"), `"max_wait_seconds":5`), request("b", "r", needs("gpu"), `"max_wait_seconds":5`), event("update", "b", "", `"held":true`))
	f.run(5)
	f.expect(f.told("a"), "accept r")
	if due, _ := f.router.NextDue(); due != f.now.Add(schemas.Second) {
		t.Fatalf("the next round is due at %v", due)
	}
	f.run(1)
	f.expect(f.told("a"), "accept r", "done r 0/1/0")
	f.expect(f.told("b"), "accept r", "update applied")
}

func TestAnAcceptedRequestThatItsCellRejectsEndsWithTheCause(t *testing.T) {
	f := started(t, "eu")
	f.send(request("a", "r", needs("gpu"), takes(3)), request("a", "x", `"after":["y"]`), request("a", "y", `"after":["x"]`), request("a", "z", `"cells":["eu"]`))
	f.run(1)
	f.addCell("us:gpu")
	f.run(25)
	f.expect(f.told("a")[4:], "done z 0/0/1 @us", "done y 0/0/1 @us", "done x 0/0/1 @us", "done r 1/0/0 @us")
}

func TestWaitingAppsCostOtherRoundsNothing(t *testing.T) {
	allocations := func(waiting int) float64 {
		f := started(t, "eu")
		for i := range waiting {
			f.send(request(fmt.Sprint("w", i), "r", needs("gpu")))
		}
		f.run(2)
		return testing.AllocsPerRun(10, func() { f.router.Round(routing.Batch{Now: f.now}) })
	}
	if few, many := allocations(1), allocations(300); many > few {
		t.Fatalf("a round allocates %v times with one waiting app, and %v with many", few, many)
	}
}

func TestASilentCellGetsNoNewAppsAndItsOwnWait(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("old", "r"))
	f.run(3)
	f.cell("eu").dead = true
	f.run(30)
	f.expectStates("eu silent", "us ready")
	f.send(request("old", "s"), request("new", "r"), request("bound", "r", `"cells":["eu"]`))
	f.run(200)
	f.expect(f.ran("new"), "r/0.0@us")
	f.expect(f.ran("old"), "r/0.0@eu")

	f.cell("eu").revive()
	f.run(6)
	f.expect(f.ran("old"), "r/0.0@eu", "s/0.0@eu")
	f.expect(f.told("bound"), "accept r", "done r 1/0/0 @eu")
}

func TestACellIsRemovedOnlyWithoutUnfinishedApps(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r", takes(5)))
	f.run(1)
	f.cell("us").drain = true
	f.listCells("eu")
	f.run(1)
	f.expectIn(fmt.Sprint(f.last.CellsRefused), `cell "eu" cannot be removed`)
	f.expectStates("eu ready", "us ready")

	f.run(6)
	f.cell("us").drain = false
	f.listCells("eu")
	f.send(request("a", "r", takes(5)), request("a", "s", `"after":["r"]`))
	f.run(4)
	f.expectStates("us ready")
	f.expect(f.told("a"), "accept r @eu", "done r 1/0/0 @eu", "duplicate r", "accept s @us", "done s 1/0/0 @us")

	// Its lease still holds and no rollup is due, so it has to be asked to describe its node again.
	f.listCells()
	f.send(request("b", "r", `"cells":["eu"]`))
	f.run(2)
	f.expect(f.ran("b"), "r/0.0@eu")
}

func TestASourceCannotFillTheRouter(t *testing.T) {
	f := started(t, "eu")
	f.router.Budgets = schemas.Budgets{OpenRequests: 16, RequestBytes: 1 << 20, EarlyCancels: 2, EndedRequests: 100}
	for i := range 9 {
		f.sendFrom("team", request("a", fmt.Sprint(i), takes(100)))
	}
	f.sendFrom("team", event("cancel", "x", "r"), event("cancel", "y", "r"), event("cancel", "a", "0"))
	f.send(request("a", "r"))
	f.run(3)
	f.expect(f.told("a@team")[:1], "reject 8 too_many @eu")
	f.expectIn(strings.Join(f.told("a@team"), ","), "cancel 0 applied")
	f.expect(append(f.told("x@team"), f.told("y@team")...), "cancel r kept", "cancel r refused")
	f.expect(f.told("a")[:1], "accept r @eu")

	f.router.Budgets.RequestBytes = 2000
	f.sendFrom("team", request("a", "more"))
	f.run(1)
	f.expectIn(latest[*schemas.Reject](f).Message, "bytes")
}

func TestTheHeaviestSourceForgetsFirst(t *testing.T) {
	f := started(t, "eu")
	f.router.Budgets.EndedRequests = 4
	f.send(request("light", "r"))
	f.run(4)
	for i := range 6 {
		f.sendFrom("team", request(fmt.Sprint("heavy", i), "r"))
	}
	f.run(5)
	var known []string
	for _, name := range []schemas.AppName{{Name: "light"}, {Source: "team", Name: "heavy2"}, {Source: "team", Name: "heavy3"}} {
		if _, found := f.router.App(name); found {
			known = append(known, name.Name)
		}
	}
	f.expect(known, "light", "heavy3")
}

func TestLostRollupsAreAskedForAgain(t *testing.T) {
	f := started(t, "eu")
	eu := f.cell("eu")
	eu.node.Labels = map[string]string{"has": "gpu"}
	f.before = func() { eu.rollups = nil }
	f.run(12)
	f.before = nil
	f.send(request("a", "r", needs("gpu")))
	f.run(90)
	f.expect(f.told("a"), "accept r")
	f.next.Gaps = []routing.Gap{{Cell: "eu"}}
	f.run(15)
	f.expect(f.told("a"), "accept r", "done r 1/0/0 @eu")
}

func TestACellThatStartsAfreshIsHeardAndCanBeEvacuated(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("lost", "r", takes(20)), request("lost", "s"))
	f.run(5)
	f.cells = f.cells[1:]
	f.addCell("eu").skew = -schemas.Hour
	f.next.Gaps = []routing.Gap{{Cell: "eu", Anew: true}, {Cell: "eu", Results: true, Anew: true}}
	f.run(90)
	f.send(request("new", "r", `"cells":["eu"]`))
	f.run(4)
	f.expect(f.told("new"), "accept r @eu", "done r 1/0/0 @eu")
	f.send(evacuate("eu"))
	f.run(outwait + 25)
	f.expect(f.told("lost")[2:], "done s 1/0/0 @eu", "done r 1/0/0 @us")
}

func TestAnotherRoutersResultsAreNotShown(t *testing.T) {
	f := started(t, "eu")
	f.cell("eu").direct = []scheduler.Input{{Event: decode([]byte(request("theirs", "r", `"route":{"router":"earlier","seq":1}`)))}}
	f.send(request("ours", "r"))
	f.run(5)
	f.expect(f.told("theirs"))
	f.expect(f.told("ours"), "accept r @eu", "done r 1/0/0 @eu")
}

func TestAWaitingAppRefusesWhatACellWould(t *testing.T) {
	f := started(t, "eu")
	f.send(request("a", "g", needs("gpu"), `"gang":true`, `"queue":"etl"`), request("a", "q", `"queue":"default"`), request("a", "r"),
		strings.Replace(request("a", "u"), "ana", "bo", 1), event("cancel", "a", "g", `"indexes":[0]`), event("cancel", "a", "r", `"indexes":[1]`),
		event("update", "a", "x", `"held":true`), request("a", "orphan", `"after":["x"]`), event("finish", "a", ""), event("finish", "a", "", `"status":"killed"`))
	f.run(1)
	f.expect(f.told("a"), "accept g", "reject q conflict", "accept r", "reject u conflict", "cancel g refused", "cancel r refused", "update x refused",
		"accept orphan", "done orphan 0/0/1", "finish applied", "done g 0/0/1", "done r 0/0/1", "finish applied")
}
