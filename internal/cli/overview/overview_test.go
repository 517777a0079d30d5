package overview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/schemas"
)

// watchedLog notes the lowest offset that was asked for.
type watchedLog struct {
	broker.Log
	lowest int64
}

func (l *watchedLog) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	for _, at := range from {
		l.lowest = min(l.lowest, at.Offset)
	}
	return l.Log.Fetch(ctx, from, limits)
}

func TestOpenFindsEveryQueueWithoutReadingHistory(t *testing.T) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	log := &watchedLog{brokertest.DialKafka(t, brokertest.FakeKafka(t)), 1 << 60}
	link := connect.Link{Log: log, Prefix: "allot", Retries: retry.NewMonitor(nil)}
	must(log.EnsureTopics(t.Context(), broker.Topic{Name: "allot.metrics", Partitions: 2}))
	if _, err := Open(t.Context(), link); err == nil {
		t.Error("an empty topic gave an overview")
	}
	var batch producers.Batch
	const last = 12
	for at := schemas.Time(1); at <= last; at++ {
		head := func(name string) schemas.RollupHeader {
			return schemas.RollupHeader{Time: at, Name: name, Final: name == "root.gone" && at == last}
		}
		must(batch.AddRollup(&schemas.ClusterRollup{RollupHeader: head(""), SetSize: 6 - int(at/last)}))
		for _, name := range []string{"root", "root.a-b", "root.a", "root.a.x", "root.gone"} {
			if at < last || name != "root.a" { // which is still on its way
				must(batch.AddRollup(&schemas.QueueRollup{RollupHeader: head(name)}))
			}
		}
		for node := range 3 * firstWindow {
			must(batch.AddRollup(&schemas.NodeRollup{RollupHeader: head(fmt.Sprint("n", node))}))
		}
	}
	must(producers.New(link).Write(t.Context(), &batch))
	log.lowest = 1 << 60
	reader, err := Open(t.Context(), link)
	must(err)
	defer reader.Close()
	if got := reader.Latest(); got.Time != last-1 || len(got.Queues) != 5 {
		t.Errorf("while a rollup is on its way, got %d queues at %d", len(got.Queues), got.Time)
	}
	must(batch.AddRollup(&schemas.QueueRollup{RollupHeader: schemas.RollupHeader{Time: last, Name: "root.a"}}))
	must(producers.New(link).Write(t.Context(), &batch))
	must(reader.Await(t.Context(), last))
	got := reader.Latest()
	var names []string
	for _, queue := range got.Queues {
		names = append(names, queue.Name)
	}
	if got.Time != last || len(got.Partitions) != 1 || !slices.Equal(names, []string{"root", "root.a", "root.a.x", "root.a-b"}) || log.lowest == 0 {
		t.Errorf("got %q at %d, having read from offset %d", names, got.Time, log.lowest)
	}
}

func TestLastDecidedReadsWhatItMay(t *testing.T) {
	link := connect.Link{Log: brokertest.DialKafka(t, brokertest.FakeKafka(t)), Prefix: "allot", Retries: retry.NewMonitor(nil)}
	want := func(at schemas.Time) {
		t.Helper()
		if got, err := LastDecided(t.Context(), link); got != at || err != nil {
			t.Errorf("got %d, %v; want %d", got, err, at)
		}
	}
	publish := func(topic string, decisions ...schemas.Decision) {
		var batch producers.Batch
		err := link.Log.EnsureTopics(t.Context(), broker.Topic{Name: topic, Partitions: 3})
		for _, decision := range decisions {
			err = errors.Join(err, batch.AddDecision(decision))
		}
		if err := errors.Join(err, producers.New(link).Write(t.Context(), &batch)); err != nil {
			t.Fatal(err)
		}
	}
	at := func(n int) schemas.Header { return schemas.Header{Seq: uint64(n), Time: schemas.Time(n)} }
	want(0) // To a client without a right to them, the topics look absent.
	publish("allot.results")
	want(0)
	publish("allot.results", &schemas.Done{Header: at(1), App: "a"}, &schemas.Done{Header: at(2), App: "b"}, &schemas.Done{Header: at(3), App: "a"})
	want(3)
	publish("allot.decisions", &schemas.NodeChange{Header: at(4), Node: "n1"})
	want(4)
}
