package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func (c *cell) sendAs(source string, events ...schemas.Event) {
	c.Helper()
	producer := producers.New(c.link)
	producer.Source = source
	must.OK(c, producer.Send(c.ctx, events...))
}

// startWithTenants starts an engine that has the sources a and b, and an output topic.
func (c *cell) startWithTenants() *process {
	c.Helper()
	must.OK(c, c.link.Log.EnsureTopics(c.ctx, c.link.OutputTopic(3)))
	p := c.start()
	c.setSources("a", "b")
	return p
}

// print writes records of output as a worker of one's own would, each of about 30 KB.
func (c *cell) print(container string, count int) {
	c.Helper()
	text := strings.Repeat("x", 30_000)
	for i := range count {
		c.sendRaw(schemas.TopicOutput, fmt.Sprintf(`{"type":"output","container":%q,"stream":"stdout","offset":%d,"text":%q}`, container, i*len(text), text))
	}
}

// copiedSeqs returns what a source's results topic holds, repeats and all.
func (c *cell) copiedSeqs(source string) (seqs []uint64) {
	c.Helper()
	for _, record := range c.stored(schemas.TopicResults.Of(source)) {
		decision, err := schemas.DecodeDecision(record.Value)
		must.OK(c, err)
		seqs = append(seqs, decision.Head().Seq)
	}
	return seqs
}

// wantCopied fails unless a source's topic has its results once each, in order.
func (c *cell) wantCopied(source string, count int) {
	c.Helper()
	c.catchUp()
	var want []uint64
	for _, record := range c.seen {
		if record.Topic == schemas.TopicResults && schemas.SourceOf(record.Decision) == source {
			want = append(want, record.Decision.Head().Seq)
		}
	}
	slices.Sort(want)
	got := c.copiedSeqs(source)
	if len(want) != count || !slices.Equal(got, want) {
		c.Fatalf("%s has the results %v, want the %d of %v", source, got, count, want)
	}
}

func TestASourceReadsItsOwnRecordsAndNoOthers(t *testing.T) {
	onBothBrokers(t, func(c *cell) {
		must.OK(c, c.link.Log.EnsureTopics(c.ctx, c.link.OutputTopic(3)))
		config := schemas.DefaultConfig()
		config.RollupInterval = schemas.Second
		config.Sources = map[string]schemas.Source{}
		for _, source := range []string{"a", "b"} {
			config.Sources[source] = schemas.Source{Queues: []string{"root"}, Users: []string{"ana"}}
			must.OK(c, c.link.Log.EnsureTopics(c.ctx, broker.Topic{Name: c.link.Name(schemas.SourceTopic(source)), Partitions: 1}))
			for _, shared := range schemas.CopiedTopics() {
				must.OK(c, c.link.Log.EnsureTopics(c.ctx, c.link.CopyTopic(shared, source)))
			}
		}
		c.send(&schemas.Configure{Config: config})
		c.start()
		await[*schemas.Configured](c, 1)
		// The other source goes first, so that whatever leaks of it has come by the end.
		for i, source := range []string{"b", "a"} {
			c.sendRaw(schemas.SourceTopic(source), source+" is no JSON")
			c.sendAs(source, someRequests("app", 8)...)
			c.print("app0/r/0.0@"+source, 1)
			await[*schemas.Accept](c, 8*(i+1))
		}
		own, err := consumers.New(c.ctx, c.link, consumers.Subscription{Topics: schemas.CopiedTopics(), Source: "a"})
		must.OK(c, err)
		owed := map[schemas.Topic]int{"results.a": 8, "rejects.a": 1, "output.a": 1, "metrics.a": 8}
		for record, err := range own.Records(c.ctx) {
			must.OK(c, err)
			ours := schemas.SourceOf(record.Decision) == "a" || schemas.SourceOf(record.Rollup) == "a" ||
				record.Invalid.Raw == "a is no JSON" || record.Output != nil && record.Output.Container == "app0/r/0.0@a"
			if !ours {
				c.Fatalf("%s has %.200s", record.Topic, record.Value)
			}
			owed[record.Topic]--
			if owed[record.Topic] <= 0 {
				delete(owed, record.Topic)
			}
			if len(owed) == 0 {
				break
			}
		}
	})
}

func TestATopicThatFailsFallsBehindAloneAndMissesNothing(t *testing.T) {
	for name, cause := range map[string]error{"forbidden": broker.ErrRefused, "full": broker.ErrFull} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
				p := c.startWithTenants()
				p.inject(failWrites("results.a", cause))
				c.sendAs("a", someRequests("first", 3)...)
				c.sendAs("b", someRequests("first", 3)...)
				elapse(100 * time.Millisecond)
				c.wantCopied("b", 3)
				elapse(time.Minute)
				if p.metric("allot_copy_failing") != 1 || p.metric("allot_copy_failures_total") == 0 || p.Ready() != nil {
					c.Errorf("%v topics are failing, and readiness is %v", p.metric("allot_copy_failing"), p.Ready())
				}
				c.sendAs("a", someRequests("second", 2)...)
				elapse(time.Minute)
				p.kill()
				c.start()
				elapse(time.Second)
				c.wantCopied("a", 5)
				c.wantCopied("b", 3)
			})
		})
	}
}

func TestASlowTopicHoldsUpNoOtherAndCatchesUp(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.startWithTenants()
		// With this many sources, each has little room in memory.
		names := []string{"a", "b"}
		for i := range 98 {
			names = append(names, fmt.Sprint("idle", i))
		}
		c.setSources(names...)
		p.inject(slowWrites("output.a", time.Second))
		for range 5 {
			c.print("x/r/0.0@a", 20)
			c.print("x/r/0.0@b", 1)
			elapse(10 * time.Millisecond)
		}
		if got := len(c.stored("output.b")); got != 5 {
			c.Fatalf("beside a slow topic, another has %d of 5 records", got)
		}
		elapse(10 * time.Second)
		shared := slices.DeleteFunc(c.stored(schemas.TopicOutput), func(r broker.Record) bool { return !strings.Contains(string(r.Value), "@a") })
		if !slices.EqualFunc(c.stored("output.a"), shared, func(a, b broker.Record) bool { return slices.Equal(a.Value, b.Value) }) {
			c.Fatalf("the slow topic has %d records, which are not the %d of the shared one", len(c.stored("output.a")), len(shared))
		}
	})
}

func TestAnEndIsCopiedAfterItsOutput(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.startWithTenants()
		p.inject(slowWrites("output.a", 2*time.Second))
		c.send(heartbeat("n", 1))
		c.sendAs("a", request("x", 1))
		allocated := await[*schemas.Allocate](c, 1)
		elapse(time.Second)
		c.print(allocated[0].Container, 1)
		c.send(successes(allocated)...)
		elapse(time.Second)
		if got := c.copiedSeqs("a"); len(got) != 1 {
			c.Fatalf("the results %v are copied before the output", got)
		}
		elapse(1100 * time.Millisecond)
		c.wantCopied("a", 3)
	})
}

func TestACleanStopLeavesNothingToCopyAndRepeatsNothing(t *testing.T) {
	inVirtualTime(t, func(c *cell, _ *brokertest.Memory) {
		p := c.startWithTenants()
		p.inject(slowWrites("results.a", time.Second))
		for _, batch := range []string{"first", "second"} {
			c.sendAs("a", someRequests(batch, 2)...)
			elapse(100 * time.Millisecond)
		}
		p.stop()
		c.wantCopied("a", 4)
		c.start()
		elapse(time.Minute)
		c.wantCopied("a", 4)
	})
}

func TestCopiesGoOnPastWhatIsGone(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		p := c.startWithTenants()
		wantOutput := func(when string, count int) {
			c.Helper()
			elapse(2 * time.Minute)
			if got := len(c.stored("output.a")); got != count {
				c.Fatalf("%s, the source has %d records, want %d", when, got, count)
			}
		}
		c.print("x/r/0.0@a", 1)
		wantOutput("at first", 1)
		log.Change(func() { log.Remove("p.output.a") })
		wantOutput("after its topic was deleted", 0)

		p.stop()
		c.print("x/r/0.0@a", 3)
		log.Change(func() { log.Start["p.output"] = 3 })
		p = c.start()
		wantOutput("after retention took two", 1)
		if got := p.metric("allot_copy_gaps_total"); got != 2 {
			c.Errorf("%v gaps are counted, want one for each source", got)
		}

		p.stop()
		log.Change(func() { log.Remake("p.output") })
		c.print("x/r/0.0@a", 5)
		c.start()
		wantOutput("after the shared topic was made anew", 6)

		log.Change(func() { log.Limits["p.output.a"] = 1000 })
		c.print("x/r/0.0@a", 1)
		c.sendRaw(schemas.TopicOutput, `{"container":"x/r/0.0@a"}`)
		wantOutput("after a record that is too large", 7)
	})
}

func TestAClientThatMayNotReadItsOwnTopicReadsItsPartOfTheSharedOne(t *testing.T) {
	inVirtualTime(t, func(c *cell, log *brokertest.Memory) {
		c.startWithTenants()
		for _, source := range []string{"", "a", "b"} {
			c.sendAs(source, request("etl", 1))
		}
		elapse(time.Second)
		log.Change(func() { log.Refused["p.results.a"] = broker.ErrRefused })
		subscription := consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}, Source: "a"}
		results, err := consumers.New(c.ctx, c.link, subscription)
		must.OK(c, err)
		records, err := results.Poll(c.ctx)
		must.OK(c, err)
		if len(records) != 1 || records[0].Topic != schemas.TopicResults || schemas.SourceOf(records[0].Decision) != "a" {
			c.Fatalf("read %+v", records)
		}
		log.Change(func() { log.Refused["p.results"] = broker.ErrRefused })
		_, err = consumers.New(c.ctx, c.link, subscription)
		if err == nil || !strings.Contains(err.Error(), "p.results.a") {
			c.Fatalf("with a right to neither topic, the error is %v", err)
		}
	})
}
