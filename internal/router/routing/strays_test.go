package routing_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/allot/internal/router/routing"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

func TestAMovedAppStaysDeadInACellThatCanKeepNoMoreCancels(t *testing.T) {
	f := started(t, "eu", "us")
	eu := f.cell("eu")
	eu.direct = []scheduler.Input{
		{Event: &schemas.Configure{Config: f.config(cellConfig + "budgets: {early_cancels: 2}")}},
		{Event: decode([]byte(event("cancel", "other", "r")))},
	}
	f.run(1)
	eu.dead = true
	f.sendFrom("team", request("a", "r"))
	f.sendTo("eu")
	f.killAndEvacuate("eu")

	// The finish is on the main topic, so it can overtake the request.
	var unread, main []routing.Forward
	for _, forward := range eu.inbox {
		if forward.Source == "" {
			main = append(main, forward)
		} else {
			unread = append(unread, forward)
		}
	}
	eu.inbox = append(main, unread...)
	eu.revive()
	f.run(30)
	f.expectStates("eu ready", "us ready")
	f.expect(f.ran("a"), "r/0.1000000@us")
}

// Whoever writes to a cell directly can put a router's name and next seq on an event.
func TestAResultForAnotherEventAnswersNoForward(t *testing.T) {
	strays := []struct{ name, forwarded, stray string }{
		{"an accept for a cancel", event("cancel", "a", "s"), request("a", "s", "%s")},
		{"an accept of another app", request("a", "s"), request("b", "s", "%s")},
		{"an answer for a request", request("a", "s"), event("cancel", "a", "absent", "%s")},
	}
	for _, c := range strays {
		t.Run(c.name, func(t *testing.T) {
			f := started(t, "eu", "us")
			f.sendTo("eu", request("a", "r", takes(500)))
			f.run(2)
			eu := f.cell("eu")
			eu.direct = []scheduler.Input{{Event: decode(fmt.Appendf(nil, c.stray, `"route":{"router":"journal-1","seq":2}`))}}
			f.send(c.forwarded)
			f.run(1)
			f.killAndEvacuate("eu")
			if answers := f.told("a"); len(answers) < 2 || answers[1] != "accept s @us" && answers[1] != "cancel s kept" || f.told("b") != nil {
				t.Fatalf("a was told %q, and b %q", answers, f.told("b"))
			}
		})
	}
}

func TestAStrayAcceptOpensNoInvalidRequest(t *testing.T) {
	f := started(t, "eu", "us")
	f.sendTo("eu", request("a", "r", takes(500)))
	f.run(2)
	f.cell("eu").direct = []scheduler.Input{{Event: decode([]byte(request("a", "s", `"route":{"router":"journal-1","seq":2}`)))}}
	f.send(request("a", "s", `"gang":true,"count":20000`, fmt.Sprintf(`"payload":%q`, strings.Repeat("x", 1670))))
	schemas.AddMeta(f.next.Inputs[0].Event, schemas.MetaTraceparent, strings.Repeat("0", 55))
	f.run(1)
	f.killAndEvacuate("eu")
	f.expect(f.told("a"), "accept r @eu", "reject s invalid")
}
