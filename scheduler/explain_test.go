package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// explained plays a round a second, and explains the app "mine".
func explained(t *testing.T, config string, rounds ...string) *schemas.Explanation {
	t.Helper()
	s := scheduler.New(1)
	defer s.Close()
	start := `"type":"config","config":` + config + `
		"type":"heartbeat","node":"n1","capacity":{"vcores":4,"memory_mb":4096}
		"type":"heartbeat","node":"n2","capacity":{"vcores":4,"memory_mb":1024}
		"type":"heartbeat","node":"g1","capacity":{"vcores":4},"partition":"gpu"`
	for second, round := range append([]string{start}, rounds...) {
		playRound(t, s, second, round)
	}
	return s.Explain("mine")
}

// playRound takes each line as an event without its braces.
func playRound(t *testing.T, s *scheduler.Scheduler, second int, lines string) {
	t.Helper()
	batch := scheduler.Batch{Now: schemas.Time(second * 1000)}
	for line := range strings.Lines(lines) {
		event, err := schemas.DecodeEvent([]byte("{" + line + "}"))
		if err != nil {
			t.Fatal(line, err)
		}
		batch.Inputs = append(batch.Inputs, scheduler.Input{Event: event})
	}
	s.Round(batch)
}

func asks(app, user string, count, vcores int, more string) string {
	return fmt.Sprintf(`"type":"request","app":%q,"id":"r","user":%q,"count":%d,"resources":{"vcores":%d}%s`+"\n", app, user, count, vcores, more)
}

func TestAnExplanationGivesTheRuleAndItsNumbers(t *testing.T) {
	leaf := func(settings string) string { return `{"root":{"queues":{"default":{` + settings + `}}}}` }
	ends := func(container, status string) string {
		return fmt.Sprintf(`"type":"outcome","container":%q,"status":%q`+"\n", container, status)
	}
	fails := func(container string) string { return ends(container, "failed") }
	unreachableFor := func(user string) []string {
		return []string{asks(user, user, 1, 1, `,"nodes":["n1"]`), ends(user+"/r/0.0", "connection_error") + `"type":"finish","app":"` + user + `"`}
	}
	const labelled = `"type":"heartbeat","node":"t1","capacity":{"vcores":1},"labels":{"model":"T4"}`
	var twelveKills []string
	for index := range 12 {
		twelveKills = append(twelveKills, ends(fmt.Sprintf("mine/r/%d.0", index), "killed"))
	}
	for _, c := range []struct {
		config string
		rounds []string
		want   string
	}{
		{leaf(``), []string{asks("mine", "ana", 1, 5, "")},
			"no_node_fits: it needs 5 vcores, and no node in the default partition has more than 4; a node with 5 vcores, or a request for at most 4"},
		{leaf(``), []string{asks("mine", "ana", 1, 1, `,"require":{"model":["T4"]}`)}, "no node in the default partition has the label model=T4; a node with the label model=T4, or a request that does not require it"},
		{leaf(``), []string{labelled, asks("mine", "ana", 1, 1, `,"require":{"model":["t4","V100"]}`)}, "has the label model=V100 or t4; there is only model=T4;"},
		{leaf(``), []string{labelled, asks("mine", "ana", 1, 2, `,"require":{"model":["T4"]}`)}, "it needs 2 vcores, and no node in the default partition with model=T4 has more than 1"},
		{leaf(``), []string{labelled, asks("mine", "ana", 2, 1, `,"require":{"model":["T4"]}`)}, "2 lack the label model=T4"},
		{leaf(``), []string{asks("mine", "ana", 1, 1, `,"partition":"gpuu"`)}, `no node is in partition "gpuu"; there are nodes in the default partition and partition "gpu"`},
		{leaf(``), []string{asks("mine", "ana", 1, 1, `,"nodes":["n9"],"relax_locality":false`)}, `it may run only on node "n9", which the default partition does not have`},
		{leaf(``), []string{`"type":"drain","node":"n1"`, asks("mine", "ana", 1, 1, `,"nodes":["n1"],"relax_locality":false`)}, "1 is draining"},
		{leaf(``), []string{`"type":"request","app":"mine","id":"r","user":"ana","resources":{"tpu":1}`}, `no node in the default partition has the resource "tpu"; there is only memory_mb and vcores`},
		{leaf(``), []string{asks("mine", "ana", 9, 1, `,"gang":true`)}, "could not hold all 9 members"},
		{leaf(``), []string{asks("mine", "ana", 5, 1, `,"gang":true,"within":"node"`)},
			"no_node_fits: no node could hold all 5 members even if it were empty; the largest could hold 4"},
		{leaf(``), []string{asks("mine", "ana", 2, 1, `,"gang":true,"within":"zone"`)},
			`no_node_fits: no ready node that suits it has a value of the label "zone": of 3 nodes, 2 have no value of the label "zone"`},
		{leaf(``), []string{asks("first", "bo", 2, 3, ""), asks("mine", "ana", 2, 1, `,"gang":true,"within":"node"`)},
			"scattered: there is room for all 2 members, but not within one node: of 3 nodes, 2 have room for a member, 1 is in another partition; 2 times 1 vcores coming free within one node"},
		{`{"root":{"state":"paused","create_queues":true}}`, []string{asks("mine", "ana", 1, 1, "")}, "queue_paused: root is paused; state: running in root"},
		{leaf(`"max_running_apps":1`), []string{asks("first", "bo", 1, 1, "") + asks("mine", "ana", 1, 1, "")},
			"app_limit: root.default runs 1 app of a max_running_apps of 1"},
		{leaf(`"max_master_share":0.25`), []string{asks("first", "bo", 1, 2, `,"kind":"master"`) + asks("mine", "ana", 1, 1, `,"kind":"master"`)},
			"master_limit: masters hold 2 of a limit of 2 vcores in root.default"},
		{leaf(`"max_master_share":0.25`), []string{asks("mine", "ana", 1, 1, "") + `"type":"request","app":"mine","id":"am","user":"ana","kind":"master","resources":{"tpu":1}`},
			`master_limit: its app's master has not started: no ready node could take it, or it is larger than a max; whatever lets the request "am" start`},
		{`{"root":{"create_queues":true}}`, []string{asks("first", "bo", 2, 2, `,"kind":"master","queue":"other"`), asks("mine", "ana", 1, 3, `,"kind":"master"`)},
			"master_limit: the masters of all queues in root hold 4 vcores, and the rest is kept for their work; masters ending in root, or a min or max_master_share: 1 in root.default"},
		{leaf(`"max":{"vcores":5}`), []string{asks("mine", "ana", 3, 2, "")},
			"queue_max: root.default uses 4 of a max of 5 vcores, and it needs 2; 1 vcores coming free in root.default"},
		{leaf(`"min":"25%","user_limit_factor":1`), []string{asks("mine", "ana", 8, 1, "")},
			"user_limit: ana holds 3 of a limit of 2 vcores in root.default; ana's containers ending, or a higher user_limit_factor"},
		{leaf(``), []string{asks("first", "bo", 1, 4, `,"nodes":["n1"]`), asks("mine", "ana", 1, 1, `,"nodes":["n1"]`)},
			"locality: there is room, but not where it prefers: of 3 nodes, 1 is in another partition, 1 is not yet near enough, 1 lacks vcores"},
		{leaf(``), []string{asks("first", "bo", 1, 4, `,"nodes":["n2"]`), asks("mine", "ana", 1, 1, `,"retries":1`), `"type":"outcome","container":"mine/r/0.0","status":"failed"`},
			"faulty_nodes: the only room is on nodes with a record of faults: of 3 nodes, 1 has failed it before, 1 is in another partition, 1 lacks vcores; " +
				"room on another node, or allot resume of a node that is repaired, or time: a node may be tried again in 5m"},
		{leaf(``), []string{asks("mine", "ana", 1, 1, `,"retries":2,"retry_delay_seconds":9`), fails("mine/r/0.0"), fails("mine/r/0.1"), ""},
			"retry_delay: it has failed 2 times, and pauses before its next attempt; time: it is queued again in 8s"},
		{leaf(``), slices.Concat([]string{asks("first", "bo", 1, 4, `,"nodes":["n2"]`), asks("mine", "ana", 20, 4, "")}, twelveKills),
			"1 has failed too many of its user's containers in a row, 1 is in another partition, 1 lacks vcores; " +
				"room on another node, or allot resume of a node that is repaired, or time: a node may be tried again in 1s"},
		{`{"faults":{"app_connection_errors":0,"node_unreachable_apps":0}}`, slices.Concat(unreachableFor("bo"), unreachableFor("cy"), []string{asks("mine", "ana", 2, 4, `,"gang":true`)}),
			"1 is faulty, 1 is in another partition; allot resume of a faulty node that is repaired, such as n1"},
		{leaf(``), []string{
			asks("first", "bo", 1, 3, `,"nodes":["n1"],"expected_seconds":60`) + asks("longer", "bo", 1, 3, `,"nodes":["n2"],"expected_seconds":90`),
			asks("mine", "ana", 1, 4, "") + asks("small", "cy", 1, 1, ""),
		},
			"busy: the room is taken: of 3 nodes, 2 lack vcores, 1 is in another partition; the end of what runs in its reserved room, as on n1; by estimates that is within 59s"},
	} {
		w := explained(t, c.config, c.rounds...).Waiting[0]
		if got := fmt.Sprintf("%s: %s; %s", w.Reason, w.Because, w.Remedy); !strings.Contains(got, c.want) {
			t.Errorf("\n got %s\nwant %s", got, c.want)
		}
	}
}

func TestAnExplanationSaysWhoIsAheadAndHowLongOthersWaited(t *testing.T) {
	x := explained(t, `{"root":{"create_queues":true}}`,
		asks("full", "bo", 9, 1, `,"queue":"b"`),
		`"type":"outcome","container":"full/r/0.0","status":"succeeded"`,
		asks("other", "cy", 3, 1, `,"queue":"a"`)+asks("older", "di", 2, 1, `,"queue":"b"`)+asks("mine", "ana", 1, 1, `,"queue":"b"`)+asks("later", "ed", 1, 1, `,"queue":"b"`))
	w := x.Waiting[0]
	if got, want := fmt.Sprint(w.Ahead), "[{root.a    3 0} {root.b older  di 2 0}]"; got != want {
		t.Errorf("ahead: got %s, want %s", got, want)
	}
	if want := (schemas.WaitSummary{Count: 9, P90: 1000, P99: 1000, Max: 1000}); w.SameSize != want || w.SameQueue != want {
		t.Errorf("lately: got %+v and %+v", w.SameSize, w.SameQueue)
	}
	if explained(t, `{}`) != nil {
		t.Error("an unknown app has an explanation")
	}
}

func TestWorkThatCanNeverStartIsAheadOfNobody(t *testing.T) {
	rivals := asks("labelled", "cy", 1, 1, `,"queue":"a","require":{"model":["T4"]}`) + asks("older", "di", 1, 1, `,"queue":"b"`)
	for i := range 7 {
		rivals = asks(fmt.Sprint("huge", i), "di", 1, 99, `,"queue":"b"`) + rivals
	}
	for vcores, want := range map[int]string{1: "[{root.b older  di 1 0}]", 99: "[]"} {
		x := explained(t, `{"root":{"create_queues":true}}`, asks("full", "bo", 8, 1, `,"queue":"b"`), rivals+asks("mine", "ana", 1, vcores, `,"queue":"b"`))
		if got := fmt.Sprint(x.Waiting[0].Ahead); got != want {
			t.Errorf("ahead of %d vcores: got %s, want %s", vcores, got, want)
		}
	}
}

func TestAnExplanationCountsTheRequestsThatItLeavesOut(t *testing.T) {
	var requests strings.Builder
	for i := range 30 {
		partition := []string{"", "gpu"}[i%2]
		fmt.Fprintf(&requests, `"type":"request","app":"mine","id":"r%d","user":"ana","count":2,"partition":%q,"resources":{"vcores":4}`+"\n", i, partition)
	}
	// One request has started whole, and one is cancelled.
	x := explained(t, `{}`, requests.String(), `"type":"cancel","app":"mine","id":"r29"`)
	if len(x.Waiting) != 20 || x.More != 8 {
		t.Errorf("%d are explained and %d left out, want 20 and 8", len(x.Waiting), x.More)
	}
}
