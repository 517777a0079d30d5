package relay_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/logs"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/router/relay"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// fleet has a cell's output topic and the front's, with different numbers of partitions.
type fleet struct {
	t           *testing.T
	cell, front connect.Link
	printed     int64
}

func newFleet(t *testing.T) *fleet {
	return newFleetOn(t, brokertest.Dial(t, connect.Options{Kafka: []string{brokertest.FakeKafka(t)}}))
}

func newFleetOn(t *testing.T, link connect.Link) *fleet {
	f := &fleet{t: t, cell: link, front: link}
	f.cell.Prefix = "eu"
	must.OK(f.t, link.Log.EnsureTopics(t.Context(), f.cell.OutputTopic(2), f.front.OutputTopic(3)))
	return f
}

func (f *fleet) print(app, source, text string) {
	id := schemas.ContainerID{App: app, Request: "main", Source: source}
	output := &schemas.Output{App: app, Request: "main", Container: id.String(), Stream: schemas.Stdout, Offset: f.printed, Text: text}
	f.printed += int64(len(text))
	var batch producers.Batch
	must.OK(f.t, batch.AddOutput(app, []byte("no output")))
	must.OK(f.t, batch.AddOutput(app, schemas.AppendOutput(nil, output)))
	must.OK(f.t, producers.New(f.cell).Write(f.t.Context(), &batch))
}

// start takes the app etl of the main topic for routed. It is slow to say so, until hold is closed.
func (f *fleet) start(from replica.Bookmark, hold <-chan time.Time) (_ *relay.Relay, stop func()) {
	routed := func(_ context.Context, origins []relay.Origin) (routed []bool, _ error) {
		if hold != nil {
			<-hold
			hold = nil
		}
		for _, origin := range origins {
			routed = append(routed, origin.App == schemas.AppName{Name: "etl"})
		}
		return routed, nil
	}
	r := relay.New(relay.Options{Cell: f.cell, Front: f.front, Routed: routed, Logger: slog.New(slog.DiscardHandler)}, from)
	ctx, cancel := context.WithCancel(f.t.Context())
	var group sync.WaitGroup
	group.Go(func() { r.Run(ctx) })
	stop = func() {
		cancel()
		group.Wait()
	}
	f.t.Cleanup(stop)
	return r, stop
}

func (f *fleet) wantAtTheFront(want ...string) {
	f.t.Helper()
	names := logs.Names{{App: "etl"}, {App: "etl", Source: "web"}, {App: "direct"}}
	reader, err := logs.Open(f.t.Context(), f.front, "", names)
	must.OK(f.t, err)
	var got []string
	must.OK(f.t, reader.Read(f.t.Context(), func(output *schemas.Output) error {
		got = append(got, output.Text)
		return nil
	}))
	if !slices.Equal(got, want) {
		f.t.Fatalf("the front has %q, want %q", got, want)
	}
}

// In virtual time the router is sure to be slow just while CatchUp waits, and never to outlast its patience.
func TestRoutedOutputIsAtTheFrontOnceCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := brokertest.NewMemory()
		log.Partitions["eu.output"], log.Partitions["allot.output"] = 2, 3
		f := newFleetOn(t, connect.Link{Log: log, Prefix: "allot", Retries: retry.NewMonitor(nil)})
		f.print("etl", "", "from before the cell was added")
		first, stop := f.start(replica.Bookmark{}, time.After(time.Second))
		first.CatchUp(t.Context())
		f.print("direct", "", "the cell's own")
		f.print("etl", "web", "a namesake's")
		f.print("etl", "", "one")
		first.CatchUp(t.Context())
		f.wantAtTheFront("one")

		stop()
		f.print("etl", "", "during the takeover")
		second, _ := f.start(first.Mark(), nil)
		second.CatchUp(t.Context())
		f.wantAtTheFront("one", "during the takeover")
	})
}

func TestAMarkOfAnotherTopicStartsItFromTheBeginning(t *testing.T) {
	f := newFleet(t)
	f.print("etl", "", "one")
	r, _ := f.start(replica.Bookmark{ID: "deleted", Offsets: []int64{2, 2}}, nil)
	r.CatchUp(t.Context())
	f.wantAtTheFront("one")
}

func TestOutputWaitsInItsCellWhileTheFrontHasNoTopic(t *testing.T) {
	f := newFleet(t)
	must.OK(f.t, f.front.Log.(broker.Deleter).DeleteTopics(t.Context(), f.front.Name(schemas.TopicOutput)))
	f.print("etl", "", "one")
	r, stop := f.start(replica.Bookmark{Offsets: []int64{0, 0}}, nil)
	r.CatchUp(t.Context())
	stop()
	must.OK(f.t, f.front.Log.EnsureTopics(t.Context(), f.front.OutputTopic(1)))
	r, _ = f.start(r.Mark(), nil)
	r.CatchUp(t.Context())
	f.wantAtTheFront("one")
}
