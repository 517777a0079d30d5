//go:build kafka

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/audit"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// The long job comes from a source, which the configuration must have.
const (
	source        = "team"
	sourceSetting = "sources: {" + source + ": {queues: [root], users: [ana]}}"
)

// commands is a load for real agents: a stream of short jobs, beside a long one that outlasts them all.
// It sends only what the first release knew.
type commands struct {
	t       *testing.T
	ctx     context.Context
	options connect.Options
	nodes   nodes

	stopSending context.CancelFunc
	sending     sync.WaitGroup
	jobs        int
	results     *consumers.Consumer
	done        int
}

func newCommands(ctx context.Context, t *testing.T, options connect.Options) *commands {
	return &commands{t: t, ctx: ctx, options: options, nodes: nodes{t: t, folder: t.TempDir(), capacity: "vcores=16,long=1", seconds: "0.2"}}
}

// start submits the long job, and then ten short ones a second.
func (c *commands) start(failed func(error)) {
	producer, err := producers.Dial(c.ctx, c.options)
	must.OK(c.t, err)
	c.results, err = consumers.Dial(c.ctx, c.options, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicResults}})
	must.OK(c.t, err)
	sending, stop := context.WithCancel(c.ctx)
	c.stopSending = stop
	c.t.Cleanup(func() {
		stop()
		c.sending.Wait()
		must.OK(c.t, producer.Close())
		must.OK(c.t, c.results.Close())
	})
	c.nodes.prolong("long")
	c.sendLongJob()
	c.jobs++
	c.sending.Go(func() {
		for sending.Err() == nil {
			if err := producer.Send(c.ctx, job(fmt.Sprint("job", c.jobs), schemas.VCores)); err != nil {
				failed(fmt.Errorf("submitting a job: %w", err))
				return
			}
			c.jobs++
			retry.Pause(sending, 100*time.Millisecond)
		}
	})
}

func (c *commands) sendLongJob() {
	producer, err := producers.Dial(c.ctx, c.options)
	must.OK(c.t, err)
	defer producer.Close()
	producer.Source = source
	must.OK(c.t, producer.Send(c.ctx, job("long", "long")))
}

// awaitNewWork returns once a job that was accepted after the call has succeeded.
func (c *commands) awaitNewWork() {
	c.t.Helper()
	since := schemas.Time(time.Now().UnixMilli())
	fresh := map[string]bool{}
	for succeeded := false; !succeeded; {
		for _, decision := range c.poll() {
			switch d := decision.(type) {
			case *schemas.Accept:
				fresh[d.App] = d.Time > since
			case *schemas.Done:
				succeeded = succeeded || fresh[d.App]
			}
		}
	}
}

func (c *commands) poll() (decisions []schemas.Decision) {
	c.t.Helper()
	records, err := c.results.Poll(c.ctx)
	if err != nil {
		c.t.Fatalf("waiting for results: %v (%v)", err, context.Cause(c.ctx))
	}
	for _, record := range records {
		decisions = append(decisions, record.Decision)
		if done, ok := record.Decision.(*schemas.Done); ok {
			c.done++
			if done.Succeeded != containersPerJob {
				c.t.Errorf("a job did not succeed: %+v", done)
			}
		}
	}
	return decisions
}

// audit lets every job finish, and judges the run by its topics and by what really started.
func (c *commands) audit() {
	c.t.Helper()
	c.stopSending()
	c.sending.Wait()
	c.nodes.letEnd("long")
	for c.done < c.jobs {
		c.poll()
	}
	found, err := audit.Topics(c.ctx, c.options, audit.Sources{
		Topics:    []schemas.Topic{schemas.TopicRequests.Of(source), schemas.TopicResults.Of(source)},
		Inherited: []string{"long"},
	})
	must.OK(c.t, err)
	c.t.Log(found.Report)
	must.OK(c.t, found.Report.Err())
	if found.Invalid > 0 || found.Report.Copies == 0 {
		c.t.Errorf("%d events were invalid, and %d results reached the source's own topic", found.Invalid, found.Report.Copies)
	}

	started := map[string]bool{}
	for _, container := range c.nodes.started() {
		if started[container] || !strings.HasSuffix(container, ".0") {
			c.t.Errorf("%s ran a second time", container)
		}
		started[container] = true
	}
	if want := c.jobs * containersPerJob; len(started) != want {
		c.t.Errorf("%d containers started, want %d", len(started), want)
	}
}
