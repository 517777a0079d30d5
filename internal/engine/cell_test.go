package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/service"
	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

var (
	errTimeout = errors.New("timed out")
	errKilled  = fmt.Errorf("%w: killed", broker.ErrRefused)
)

// cell is a set of topics, as allot's users see it.
type cell struct {
	*testing.T
	ctx      context.Context
	link     connect.Link
	consumer *consumers.Consumer
	seen     []consumers.Record
}

func newCell(t *testing.T, log broker.Log, patience time.Duration) *cell {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	c := &cell{T: t, ctx: ctx, link: connect.Link{Log: log, Prefix: "p", Retries: retry.NewMonitor(nil)}}
	must.OK(c, service.CreateTopics(ctx, c.link, 3))
	var err error
	c.consumer, err = consumers.New(ctx, c.link, consumers.Subscription{
		Topics: []schemas.Topic{schemas.TopicDecisions, schemas.TopicResults, schemas.TopicRejects, schemas.TopicMetrics},
	})
	must.OK(c, err)
	return c
}

func onBothBrokers(t *testing.T, test func(c *cell)) {
	t.Parallel()
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		test(newCell(t, brokertest.DialKafka(t, brokertest.FakeKafka(t)), time.Minute))
	})
	t.Run("nats", func(t *testing.T) {
		t.Parallel()
		test(newCell(t, brokertest.DialNATS(t, brokertest.NATS(t)), time.Minute))
	})
}

func inVirtualTime(t *testing.T, test func(c *cell, log *brokertest.Memory)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		log := brokertest.NewMemory()
		test(newCell(t, log, 2*time.Hour), log)
	})
}

// elapse lets virtual time pass.
func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func (c *cell) send(events ...schemas.Event) {
	c.Helper()
	must.OK(c, producers.New(c.link).Send(c.ctx, events...))
}

func (c *cell) sendRaw(topic schemas.Topic, value string) {
	c.Helper()
	_, err := c.link.Log.Append(c.ctx, broker.Partition{Topic: c.link.Name(topic)}, []broker.Record{{Value: []byte(value)}})
	must.OK(c, err)
}

func (c *cell) poll() {
	c.Helper()
	records, err := c.consumer.Poll(c.ctx)
	must.OK(c, err)
	c.seen = append(c.seen, records...)
}

// catchUp reads all that has been published.
func (c *cell) catchUp() {
	c.Helper()
	for now := time.Now(); c.consumer.ReadUntil(schemas.TopicDecisions, schemas.TopicResults, schemas.TopicRejects, schemas.TopicMetrics).Before(now); {
		c.poll()
	}
}

// seen returns the decisions or rollups of one type that have been read.
func seen[T any](c *cell) (found []T) {
	for _, record := range c.seen {
		for _, decoded := range []any{record.Decision, record.Rollup} {
			if match, ok := decoded.(T); ok {
				found = append(found, match)
			}
		}
	}
	return found
}

// await reads until there are count records of a type, and fails if there are more.
func await[T any](c *cell, count int) []T {
	c.Helper()
	for len(seen[T](c)) < count {
		c.poll()
	}
	found := seen[T](c)
	if len(found) != count {
		c.Fatalf("got %d of %T, want %d", len(found), found[0], count)
	}
	return found
}

func (c *cell) invalids() (found []schemas.Invalid) {
	for _, record := range c.seen {
		if record.Topic == schemas.TopicRejects {
			found = append(found, record.Invalid)
		}
	}
	return found
}

// stored returns a topic's records as they are on the broker, repeats and all.
func (c *cell) stored(topic schemas.Topic) []broker.Record {
	c.Helper()
	return brokertest.Stored(c.ctx, c, c.link, topic)
}

// audit checks, once the engine has stopped, that seq has no gap, that a repeat
// has the same bytes and that a consumer got each decision once. It returns the repeats.
func (c *cell) audit() (repeats int) {
	c.Helper()
	bySeq := map[uint64][]byte{}
	for _, record := range slices.Concat(c.stored(schemas.TopicDecisions), c.stored(schemas.TopicResults)) {
		decision, err := schemas.DecodeDecision(record.Value)
		must.OK(c, err)
		if first, repeated := bySeq[decision.Head().Seq]; repeated {
			if repeats++; !bytes.Equal(first, record.Value) {
				c.Fatalf("one seq has two decisions:\n%s\n%s", first, record.Value)
			}
		}
		bySeq[decision.Head().Seq] = record.Value
	}
	for seq := range uint64(len(bySeq)) {
		if bySeq[seq+1] == nil {
			c.Fatalf("seq %d is missing", seq+1)
		}
	}
	c.catchUp()
	await[schemas.Decision](c, len(bySeq))
	return repeats
}

// process is one run of an engine.
type process struct {
	*engine.Engine
	faultyLog
	cell    *cell
	metrics *telemetry.Metrics
	cancel  context.CancelFunc
	ended   chan struct{}
	err     error
}

func (c *cell) start(adjust ...func(*engine.Options)) *process {
	p := &process{cell: c, metrics: telemetry.NewMetrics(), ended: make(chan struct{})}
	p.Log = c.link.Log
	options := engine.Options{
		Link:   connect.Link{Log: &p.faultyLog, Prefix: c.link.Prefix, Retries: retry.NewMonitor(nil)},
		Shards: 2, Metrics: p.metrics, Logger: slog.New(slog.DiscardHandler),
	}
	options.Link.Trimmer, _ = c.link.Log.(broker.Trimmer)
	for _, change := range adjust {
		change(&options)
	}
	p.Engine = engine.New(options)
	var ctx context.Context
	ctx, p.cancel = context.WithCancel(c.ctx)
	go func() {
		defer close(p.ended)
		p.err = p.Run(ctx)
	}()
	c.Cleanup(func() {
		p.cancel()
		<-p.ended
	})
	return p
}

func (p *process) stop() {
	p.cell.Helper()
	p.cancel()
	p.endsWith(nil)
}

func (p *process) endsWith(want error) {
	p.cell.Helper()
	if <-p.ended; !errors.Is(p.err, want) {
		p.cell.Fatalf("the engine ended with %v, want %v", p.err, want)
	}
}

// kill abandons the process: nothing more of it reaches the broker.
func (p *process) kill() {
	p.cell.Helper()
	p.inject(failAll(errKilled))
	p.endsWith(errKilled)
}

// metric returns a gauge's or counter's value, or a histogram's count, summed over its series.
func (p *process) metric(name string) (sum float64) {
	p.cell.Helper()
	families, err := p.metrics.Gatherer().Gather()
	must.OK(p.cell, err)
	for _, family := range families {
		if family.GetName() != name {
			continue
		}
		for _, series := range family.GetMetric() {
			sum += series.GetGauge().GetValue() + series.GetCounter().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
		return sum
	}
	p.cell.Fatalf("there is no metric %s", name)
	return 0
}

func heartbeat(node string, vcores int64) *schemas.Heartbeat {
	return &schemas.Heartbeat{Node: node, Capacity: schemas.Resources{schemas.VCores: vcores}}
}

func request(app string, count int) *schemas.Request {
	return &schemas.Request{App: app, ID: "r", User: "ana", Count: count, Resources: schemas.Resources{schemas.VCores: 1}}
}

func successes(allocations []*schemas.Allocate) (outcomes []schemas.Event) {
	for _, allocation := range allocations {
		outcomes = append(outcomes, &schemas.Outcome{Container: allocation.Container, Status: schemas.StatusSucceeded})
	}
	return outcomes
}
