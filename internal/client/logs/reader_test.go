package logs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// rig is a broker with the two topics that are read here.
type rig struct {
	*testing.T
	link connect.Link
}

func newRig(t *testing.T) rig {
	link := brokertest.Dial(t, connect.Options{NATS: brokertest.NATS(t)})
	must.Do(link.Log.EnsureTopics(t.Context(), link.OutputTopic(1), broker.Topic{Name: "allot.results", Partitions: 1}))
	return rig{t, link}
}

func part(app, request string, offset int64, text string) broker.Record {
	record := &schemas.Output{App: app, Request: request, Container: app + "/" + request + "/0.0", Stream: schemas.Stdout, Offset: offset, Text: text}
	return broker.Record{Key: []byte(app), Value: schemas.AppendOutput(nil, record)}
}

func (r rig) append(records ...broker.Record) {
	must.Value(r.link.Log.Append(r.Context(), broker.Partition{Topic: "allot.output"}, records))
}

func (r rig) open(name Name) *Reader { return must.Value(Open(r.Context(), r.link, "", Names{name})) }

// want reads on, and has <N> stand for a gap.
func (r rig) want(reader *Reader, want string) {
	r.Helper()
	var got strings.Builder
	must.Do(reader.Read(r.Context(), func(record *schemas.Output) error {
		if record.Skipped > 0 {
			fmt.Fprintf(&got, "<%d>", record.Skipped)
		}
		got.Write(record.Bytes())
		return nil
	}))
	if got.String() != want {
		r.Errorf("got %q, want %q", &got, want)
	}
}

func TestEachByteComesOnceAndGapsAreCounted(t *testing.T) {
	r := newRig(t)
	r.append(part("a", "r", 0, "one "), part("b", "r", 0, "other app"), part("a", "s", 0, "other request"), broker.Record{Key: []byte("a"), Value: []byte("junk")})
	r.append(part("a", "r", 0, "one "), part("a", "r", -1, "bad"), part("a", "r", 2, "e two "), part("a", "r", 20, "end"))
	reader := r.open(Name{App: "a", Request: "r"})
	r.want(reader, "one two <12>end")
	r.append(part("a", "r", 20, "end"), part("a", "r", 23, "!"))
	r.want(reader, "!")

	reader = r.open(Name{App: "a"})
	reader.SkipToAccept(&schemas.Accept{Header: schemas.Header{Time: 1}})
	r.append(part("a", "r", 24, "of a container that was allocated earlier"))
	r.want(reader, "")
}

func TestAReaderThatIsOvertakenGoesOnAndSaysSo(t *testing.T) {
	r := newRig(t)
	reader := r.open(Name{App: "a"})
	r.append(part("a", "r", 0, "gone "), part("a", "r", 5, "kept"))
	must.Do(r.link.Trimmer.Trim(r.Context(), broker.Position{Partition: broker.Partition{Topic: "allot.output"}, Offset: 1}))
	r.want(reader, "<5>kept")
	if reader.Overtaken() == nil {
		t.Error("it does not say so")
	}
}

// noting is a Log that notes where each fetch starts.
type noting struct {
	broker.Log
	offsets chan int64
}

func (n noting) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	n.offsets <- from[0].Offset
	return n.Log.Fetch(ctx, from, limits)
}

func TestAfterASurveyReadGoesStraightToTheRecords(t *testing.T) {
	r := newRig(t)
	others := slices.Repeat([]broker.Record{part("b", "r", 0, "other")}, minSliceRecords+1)
	r.append(others...)
	r.append(part("a", "r", 0, "one "))
	r.append(others...)
	r.append(part("a", "s", 0, "two "), part("a", "r", 4, "three "))
	fetches := make(chan int64, 100)
	r.link.Log = noting{r.link.Log, fetches}
	reader := r.open(Name{App: "a"})
	containers := must.Value(reader.Survey(t.Context()))
	for len(fetches) > 0 {
		<-fetches
	}
	r.append(part("a", "r", 10, "four"))
	r.want(reader, "one two three four")
	first := <-fetches
	if containers != 2 || first != int64(len(others)) {
		t.Errorf("it found %d containers, and read from %d", containers, first)
	}
}

func TestResultsSayWhetherMoreMayCome(t *testing.T) {
	r := newRig(t)
	app := must.Value(OpenResults(t.Context(), r.link, "", Names{{App: "a"}}))
	container := must.Value(OpenResults(t.Context(), r.link, "", Names{{App: "a", Request: "s", Container: "a/s/1.0"}}))
	first := &schemas.Accept{Header: schemas.Header{Seq: 1}, App: "a", Request: "r", Count: 1}
	for _, step := range []struct {
		decision schemas.Decision
		// Each has Known, Single and Finished.
		app, container string
	}{
		{first, "true true false", "false false false"},
		{&schemas.Done{Header: schemas.Header{Seq: 2}, App: "a", Request: "r"}, "true true true", "false false false"},
		{first, "true true true", "false false false"},
		{&schemas.Accept{Header: schemas.Header{Seq: 3}, App: "a", Request: "r", Duplicate: true}, "true true true", "false false false"},
		{&schemas.Accept{Header: schemas.Header{Seq: 4}, App: "a", Request: "s", Count: 2}, "true false false", "true true false"},
		{&schemas.End{Header: schemas.Header{Seq: 5}, App: "a", Request: "s", Container: "a/s/1.0"}, "true false false", "true true true"},
	} {
		record := broker.Record{Key: []byte("a"), Value: schemas.AppendDecision(nil, step.decision)}
		must.Value(r.link.Log.Append(t.Context(), broker.Partition{Topic: "allot.results"}, []broker.Record{record}))
		for results, want := range map[*Results]string{app: step.app, container: step.container} {
			must.Value(results.Read(t.Context()))
			got := fmt.Sprint(results.Known, results.Single(), results.Finished())
			if got != want {
				t.Errorf("after %s, %v has %s, want %s", record.Value, results.names, got, want)
			}
		}
	}
}

func TestTheSearchBeginsAtTheLatestRun(t *testing.T) {
	r := newRig(t)
	others := slices.Repeat([]broker.Record{part("b", "r", 0, "other")}, 3*minSliceRecords)
	for i, request := range []string{"old", "first", "second"} {
		accept := &schemas.Accept{Header: schemas.Header{Seq: uint64(i + 1), Time: schemas.Time(i + 1)}, App: "a", Request: request, Count: 1, NewApp: i < 2}
		own := broker.Record{Key: []byte("a"), Value: schemas.AppendDecision(nil, accept)}
		must.Value(r.link.Log.Append(t.Context(), broker.Partition{Topic: "allot.results"}, append(others[:2000:2000], own)))
	}
	for name, want := range map[Name]string{{App: "a"}: "2 2", {App: "a", Request: "second"}: "3 1", {App: "typo"}: "0 0"} {
		results := must.Value(OpenResults(t.Context(), r.link, "", Names{name}))
		start := must.Value(results.FindStart(t.Context()))
		must.Value(results.Read(t.Context()))
		got := fmt.Sprint(int(start.accepted), len(results.open))
		if got != want {
			t.Errorf("%v has the start and the open requests %s, want %s", name, got, want)
		}
	}

	const earlier = 2500
	r.append(others[:earlier]...)
	r.append(others...)
	reader := r.open(Name{App: "a"})
	stored := must.Value(r.link.Log.Fetch(t.Context(), []broker.Position{{Partition: reader.partitions[0].at.Partition, Offset: earlier}}, broker.FetchLimits{}))
	at := stored[0].Records[0].Time.Add(clockMargin)
	must.Do(reader.SkipBefore(t.Context(), Start{schemas.Time(at.UnixMilli()), at}))
	offset := reader.partitions[0].at.Offset
	if offset == 0 || offset > earlier {
		t.Errorf("it begins at %d", offset)
	}
}
