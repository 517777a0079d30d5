package scheduler_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// deafCell is a scheduler whose nodes never count as silent.
type deafCell struct {
	*testing.T
	s checked
}

func newDeafCell(t *testing.T, startTimeout *schemas.Duration) *deafCell {
	c := &deafCell{t, newChecked(1)}
	t.Cleanup(func() { c.s.Close() })
	config := schemas.DefaultConfig()
	config.SilentAfter, config.NodeTimeout, config.StartTimeout = schemas.Never, schemas.Never, startTimeout
	c.at(1, &schemas.Configure{Config: config}, nodeWithCores("n1", 2))
	return c
}

func nodeWithCores(name string, vcores int64) *schemas.Heartbeat {
	return &schemas.Heartbeat{Node: name, Capacity: schemas.Resources{"vcores": vcores}}
}

func oneCore(app string) *schemas.Request {
	return &schemas.Request{App: app, ID: "r", User: "ana", Resources: schemas.Resources{"vcores": 1}}
}

func wordOf(app string, status schemas.Status) *schemas.Outcome {
	return &schemas.Outcome{Container: app + "/r/0.0", Status: status}
}

func (c *deafCell) at(second int, events ...schemas.Event) scheduler.Result {
	now := schemas.Time(second) * 1000
	b := scheduler.Batch{Now: now, HeardUntil: now}
	for _, e := range events {
		b.Inputs = append(b.Inputs, scheduler.Input{Event: e})
	}
	return c.s.Round(b)
}

func (c *deafCell) restart() {
	whole, _ := c.s.BeginSnapshot().Next(math.MaxInt)
	c.s.Close()
	c.s = newChecked(1)
	if _, err := c.s.Restore(whole); err != nil {
		c.Fatal(err)
	}
}

func (c *deafCell) wantUnseenAt(second, want int) {
	c.Helper()
	c.at(second)
	if got := c.s.Stats().Unseen; got != want {
		c.Errorf("at %d s, %d containers are unseen, want %d", second, got, want)
	}
}

func TestUnseenRoomIsShownByDefault(t *testing.T) {
	c := newDeafCell(t, nil)
	c.at(10, oneCore("seen"), oneCore("missed"), oneCore("waits"))
	if effects := c.at(11, wordOf("seen", schemas.StatusStarted)).Effects; len(effects) > 0 {
		t.Errorf("without start_timeout, a word in time stores %x", effects)
	}
	c.wantUnseenAt(69, 0)
	c.wantUnseenAt(70, 1)
	c.restart()
	c.wantUnseenAt(1000, 1)
	c.wantUnseenAt(2000, 1)

	if e := c.s.Explain("missed"); e.Unseen != 1 || !slices.Equal(e.UnseenOn, []string{"n1"}) {
		t.Errorf("the app whose allocate was missed is told %+v", e)
	}
	if e := c.s.Explain("waits"); e.Unseen != 0 || e.Waiting[0].Unseen != 1 {
		t.Errorf("the app that waits for the room is told %+v", e)
	}
	if n := c.s.Node("n1"); n.Unseen != 1 || n.Containers[0].Unseen || !n.Containers[1].Unseen {
		t.Errorf("the node is described as %+v", n)
	}
	c.at(2001, wordOf("missed", schemas.StatusStarted))
	c.wantUnseenAt(3000, 0)
}

func TestAWorkerThatReportsOnlyEndsIsGivenLonger(t *testing.T) {
	c := newDeafCell(t, nil)
	c.at(10, oneCore("first"))
	estimated := oneCore("estimated")
	estimated.ExpectedSeconds = 5000
	c.at(510, wordOf("first", schemas.StatusSucceeded), oneCore("second"), estimated)
	c.wantUnseenAt(510+2*500+59, 0)
	c.wantUnseenAt(510+2*500+60, 1)
	c.wantUnseenAt(510+5000+59, 1)
	c.wantUnseenAt(510+5000+60, 2)
}

func TestAnOutageDoesNotCountTowardsStartTimeout(t *testing.T) {
	c := newDeafCell(t, new(20*schemas.Second))
	c.at(10, oneCore("a"))
	c.s.Round(scheduler.Batch{Now: 115_000, HeardUntil: 115_000, Deaf: 100 * schemas.Second})
	if due, _ := c.s.NextDue(); due != 130_000 {
		t.Errorf("the next timer is at %d", due)
	}
	if early, inTime := c.at(129).Decisions, c.at(130).Decisions; len(early) > 0 || len(inTime) == 0 {
		t.Errorf("there are %d decisions before the timeout, and %d at it", len(early), len(inTime))
	}
}

func TestADeafNodeSoonGetsOnlyProbes(t *testing.T) {
	c := newDeafCell(t, new(10*schemas.Second))
	// The deaf node is the smaller, so pack prefers it.
	c.at(2, nodeWithCores("sound", 1000))
	var words []schemas.Event
	lost := 0
	const seconds = 1200
	for second := 3; second < seconds; second += 5 {
		result := c.at(second, append(words, oneCore(fmt.Sprint("app", second)))...)
		words = nil
		for _, d := range result.Decisions {
			if a, ok := d.(*schemas.Allocate); ok && a.Node == "sound" {
				words = append(words, &schemas.Outcome{Container: a.Container, Status: schemas.StatusSucceeded}, &schemas.Finish{App: a.App})
			}
			lost += count(d.Type() == "lost")
		}
	}
	if lost < 12 || lost > 30 {
		t.Errorf("%d containers were lost, where a node that is always filled loses %d", lost, 2*seconds/10)
	}
}
