package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/allot/aggregator"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// panicking makes rounds panic, after they have changed the state, if fails says so.
func panicking(fails func(scheduler.Batch, scheduler.Result) bool) func(*engine.Options) {
	return func(o *engine.Options) {
		o.Round = func(s *scheduler.Scheduler, batch scheduler.Batch) scheduler.Result {
			result := s.Round(batch)
			if fails(batch, result) {
				panic("boom")
			}
			return result
		}
	}
}

func onEvent(poison func(schemas.Event) bool) func(*engine.Options) {
	return panicking(func(batch scheduler.Batch, _ scheduler.Result) bool {
		return slices.ContainsFunc(batch.Inputs, func(in scheduler.Input) bool { return poison(in.Event) })
	})
}

func (c *cell) wantInvalids(sources ...string) {
	c.Helper()
	var got []string
	for _, invalid := range slices.Compact(c.invalids()) {
		if got = append(got, invalid.Source); !strings.Contains(invalid.Error, "boom") {
			c.Errorf("%+v does not give the cause", invalid)
		}
	}
	if !slices.Equal(got, sources) {
		c.Errorf("the rejects topic has %q, want %q", got, sources)
	}
}

func TestPoisonEventsAreRejectedAndAllOthersCountOnce(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		poison := onEvent(func(event schemas.Event) bool {
			switch e := event.(type) {
			case *schemas.Request:
				return e.App == "app7" || e.App == "app30"
			case *schemas.EventError:
				return e.App == "app30" // even its reject fails
			case *schemas.Heartbeat:
				return e.Node == "bad"
			}
			return false
		})
		election := new(memoryElection)
		leader, standby := c.join(election, poison, tiny), c.join(election, poison, tiny)
		events := []schemas.Event{heartbeat("n1", 100), heartbeat("bad", 1)}
		for i := range 40 {
			events = append(events, request(fmt.Sprint("app", i), 1))
		}
		c.send(events...)
		await[*schemas.Allocate](c, 38)
		elapse(2 * time.Second)
		c.wantLeader(leader, standby)
		leader.kill()
		c.send(request("after", 1))
		await[*schemas.Allocate](c, 39)
		standby.stop()
		c.audit()
		await[*schemas.Accept](c, 39)
		if await[*schemas.Reject](c, 1)[0].App != "app7" || standby.metric("allot_panics_total") != 0 {
			c.Error("the wrong request was rejected, or the standby met the poison too")
		}
		slices.SortFunc(c.seen, func(a, b consumers.Record) int { return strings.Compare(a.Invalid.Source, b.Invalid.Source) })
		c.wantInvalids("p.heartbeats/0@1", "p.requests/0@30", "p.requests/0@7")
	})
}

func TestAPoisonOrderIsAnsweredWithItsMeta(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		c.start(onEvent(func(event schemas.Event) bool { return event.Type() == "cancel" }))
		c.send(request("a", 1), &schemas.Cancel{App: "a", ID: "r", Meta: schemas.Meta{"mine": "1"}})
		answer := await[*schemas.Answer](c, 1)[0]
		if answer.Result != schemas.AnswerRefused || answer.Meta["mine"] != "1" || !strings.Contains(answer.Message, "boom") {
			c.Errorf("the answer is %+v", answer)
		}
	})
}

func TestAPoisonOutcomeStandsOnlyForItsOwnContainer(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		c.start(onEvent(func(event schemas.Event) bool { return event.Type() == "outcome" }))
		c.send(heartbeat("n1", 1), request("a", 1))
		placed := await[*schemas.Allocate](c, 1)[0]
		longBefore := placed.Time.Add(-schemas.Hour)
		c.send(
			&schemas.Outcome{Container: placed.Container, Status: schemas.StatusSucceeded, AllocatedAt: &longBefore},
			&schemas.Outcome{Container: placed.Container, Status: schemas.StatusFailed, AllocatedAt: &placed.Time},
		)
		if end := await[*schemas.End](c, 1)[0]; end.Status != schemas.StatusFailed {
			c.Errorf("the container got the outcome of an earlier one with its name: %+v", end)
		}
	})
}

func TestAppsThatPanicOnlyLaterAreSetAsideAndKept(t *testing.T) {
	placed := func(d schemas.Decision) string {
		if allocate, ok := d.(*schemas.Allocate); ok {
			return allocate.App
		}
		return ""
	}
	overran := func(d schemas.Decision) string {
		if stop, ok := d.(*schemas.Stop); ok && stop.Reason == schemas.StopDeadline {
			return stop.App
		}
		return ""
	}
	for name, fails := range map[string]func(schemas.Decision) string{"when placed": placed, "in a timer": overran} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
				p := c.start(panicking(func(_ scheduler.Batch, result scheduler.Result) bool {
					return slices.ContainsFunc(result.Decisions, func(d schemas.Decision) bool { return fails(d) == "app3" || fails(d) == "app6" })
				}))
				for i := range 10 {
					c.sendRaw(schemas.TopicRequests, fmt.Sprintf(`{"type":"request","app":"app%d","id":"r","user":"ana","resources":{"vcores":1},"max_run_seconds":5}`, i))
				}
				await[*schemas.Accept](c, 10)
				c.send(heartbeat("n1", 100))
				elapse(15 * time.Second)
				if held := p.metric("allot_apps_set_aside"); held != 2 {
					c.Errorf("%v apps are set aside, want 2", held)
				}
				p.stop()
				c.audit()
				c.wantInvalids("app app6", "app app3")
				await[*schemas.Stop](c, 8)

				p = c.start() // a version without the fault
				elapse(10 * time.Second)
				p.stop()
				c.audit()
				for _, stop := range await[*schemas.Stop](c, 10) {
					if stop.Reason != schemas.StopDeadline {
						c.Errorf("%s did not run to its deadline: %+v", stop.App, stop)
					}
				}
				await[*schemas.Done](c, 0)
			})
		})
	}
}

func TestAnAppThatIsSetAsideCanBeEnded(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.start(panicking(func(_ scheduler.Batch, result scheduler.Result) bool {
			return slices.ContainsFunc(result.Decisions, func(d schemas.Decision) bool { return d.Type() == "allocate" })
		}))
		c.send(request("a", 1))
		await[*schemas.Accept](c, 1)
		for _, step := range []struct {
			event schemas.Event
			held  float64
		}{{heartbeat("n1", 1), 1}, {&schemas.Finish{App: "a", Status: schemas.StatusKilled}, 0}} {
			c.send(step.event)
			elapse(5 * time.Second)
			if held := p.metric("allot_apps_set_aside"); held != step.held {
				c.Fatalf("after a %s, %v apps are set aside", step.event.Type(), held)
			}
		}
		await[*schemas.Done](c, 1)
	})
}

func TestASchedulerThatAlwaysPanicsEndsTheProcessAndBlamesNothing(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		var broken atomic.Bool
		p := c.start(panicking(func(scheduler.Batch, scheduler.Result) bool { return broken.Load() }))
		c.send(request("a", 1))
		await[*schemas.Accept](c, 1)
		broken.Store(true)
		c.send(request("b", 1))
		p.endsWith(engine.ErrPanics)
		if panics := p.metric("allot_panics_total"); panics > 5 {
			c.Errorf("it panicked %v times", panics)
		}
		p = c.start()
		c.send(heartbeat("n1", 2))
		await[*schemas.Allocate](c, 2)
		p.stop()
		c.audit()
		c.wantInvalids()
	})
}

type brokenViews struct{ *scheduler.Scheduler }

func (brokenViews) Changed(int) ([]schemas.Rollup, bool) { panic("boom") }
func (brokenViews) Queues() []*schemas.QueueRollup       { panic("boom") }

func TestPanicsInViewsStopNoDecision(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		views := func(o *engine.Options) {
			o.Views = func(s *scheduler.Scheduler) aggregator.Source { return brokenViews{s} }
		}
		election := new(memoryElection)
		leader, standby := c.join(election, views), c.join(election, views)
		for _, p := range []*process{leader, standby} {
			if err := p.Inspect(c.ctx, func(*scheduler.Scheduler) { panic("boom") }); err == nil {
				c.Error("a query that panicked gave no error")
			}
		}
		c.send(heartbeat("n1", 1), request("a", 1))
		await[*schemas.Allocate](c, 1)
		elapse(20 * time.Second)
		c.wantLeader(leader, standby)
		if panics := leader.metric("allot_panics_total"); panics == 0 || panics > 30 {
			c.Errorf("it panicked %v times", panics)
		}
	})
}
