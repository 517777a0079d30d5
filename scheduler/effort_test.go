package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/schemas"
)

func stepOf(number int, parents ...string) *schemas.Request {
	r := requestOf("big", "ana", 1)
	r.ID = fmt.Sprint(number)
	for _, parent := range parents {
		r.After = append(r.After, schemas.Parent{ID: parent})
	}
	return r
}

func TestUpdatesOfAWholeAppCannotStallARound(t *testing.T) {
	x := newStepper(t)
	events := []schemas.Event{requestOf("small", "bo", 1)}
	for number := range 2000 {
		events = append(events, stepOf(number))
	}
	x.send(1, events...)
	applied := func(at int, updates ...schemas.Event) (count int) {
		for _, answer := range decisionsOf[*schemas.Answer](x.send(at, updates...)) {
			if answer.Result == schemas.AnswerApplied {
				count++
			}
		}
		return count
	}
	hold := &schemas.Update{App: "big", Held: new(true)}
	got := []int{
		applied(2, slices.Repeat([]schemas.Event{hold}, 80)...),
		applied(2, &schemas.Update{App: "big", ID: "7", Held: new(false)}, &schemas.Update{App: "small", Held: new(true)}),
		applied(3, hold),
	}
	if want := []int{50, 2, 1}; !slices.Equal(got, want) {
		t.Errorf("%v were applied, want %v", got, want)
	}
}

func TestRejectedCyclesCannotStallARound(t *testing.T) {
	x := newStepper(t)
	var chain []schemas.Event
	for number := 1; number <= 2000; number++ {
		chain = append(chain, stepOf(number, fmt.Sprint(number-1)))
	}
	x.send(1, chain...)
	reasons := map[schemas.RejectReason]int{}
	for _, reject := range decisionsOf[*schemas.Reject](x.send(2, slices.Repeat([]schemas.Event{stepOf(0, "2000")}, 500)...)) {
		reasons[reject.Reason]++
	}
	if cycles := reasons[schemas.RejectCycle]; cycles == 0 || cycles > 50 || cycles+reasons[schemas.RejectTooMany] != 500 {
		t.Errorf("the rejects are %v", reasons)
	}
	x.want(x.send(3, stepOf(2001, "2000")), "accept big/2001 in root.default")
}

func TestParentsCountInTheBudgetOfBytes(t *testing.T) {
	x := newStepper(t)
	config := schemas.DefaultConfig()
	config.Budgets.RequestBytes = 100_000
	var parents []string
	for number := range 1000 {
		parents = append(parents, fmt.Sprint("p", number))
	}
	rejects := decisionsOf[*schemas.Reject](x.send(1, &schemas.Configure{Config: config}, stepOf(0, parents...), stepOf(1, parents[:10]...)))
	if len(rejects) != 1 || rejects[0].Request != "0" || rejects[0].Reason != schemas.RejectTooMany {
		t.Errorf("the rejects are %v", rejects)
	}
}

// The engine bounds its backlog by this, without looking into the decisions.
func TestARoundCountsThePayloadsAndTagsThatItsDecisionsRepeat(t *testing.T) {
	const containers, bytes = 10, 1000
	x := newStepper(t)
	request := &schemas.Request{App: "a", ID: "r", User: "ana", Count: containers, Resources: schemas.Resources{"vcores": 1}}
	request.Tags = map[string]string{"long": strings.Repeat("x", bytes)}
	request.Payload = []byte(`"` + strings.Repeat("x", bytes) + `"`)
	started := x.send(1, &schemas.Heartbeat{Node: "n", Capacity: schemas.Resources{"vcores": containers}}, request)
	ended := x.send(2, &schemas.Outcome{Container: "a/r/0.0", Status: schemas.StatusSucceeded})
	if started.CopiedBytes < containers*bytes || ended.CopiedBytes < bytes || ended.CopiedBytes > 3*bytes {
		t.Errorf("it counts %d bytes for the starts, and %d for an end", started.CopiedBytes, ended.CopiedBytes)
	}
}
