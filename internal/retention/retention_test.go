package retention

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const day = 24 * time.Hour

// rig is an embedded broker with allot's topics, of which the test says how much has been read.
type rig struct {
	*testing.T
	options   Options
	keeper    *Keeper
	committed []consumers.Position
}

func newBroker(t *testing.T, options Options) *rig {
	r := &rig{T: t, options: options}
	o := &r.options
	o.Dir, o.Logger = t.TempDir(), slog.Default()
	server := must.Value(embedded.Start(embedded.Options{Dir: o.Dir, Listen: "127.0.0.1:0", MakeToken: true}))
	t.Cleanup(func() { server.Close() })
	o.Conn = must.Value(server.Connect())
	t.Cleanup(o.Conn.Close)
	o.Link = must.Value(connect.Dial(t.Context(), connect.Options{NATS: server.URL(), Credentials: server.Credentials()}))
	t.Cleanup(func() { o.Link.Log.Close() })
	o.Committed = func() []consumers.Position { return r.committed }
	return r
}

func newRig(t *testing.T, options Options) *rig {
	r := newBroker(t, options)
	r.keeper = must.Value(New(t.Context(), r.options))
	r.createTopics()
	r.pass(0)
	return r
}

func (r *rig) createTopics() {
	if err := r.options.Link.Log.EnsureTopics(r.Context(), r.options.Link.Topics(1)...); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) partition(topic schemas.Topic) broker.Partition {
	return broker.Partition{Topic: r.options.Link.Name(topic)}
}

func (r *rig) append(topic schemas.Topic, values ...string) error {
	records := make([]broker.Record, len(values))
	for i, value := range values {
		records[i].Value = []byte(value)
	}
	_, err := r.options.Link.Log.Append(r.Context(), r.partition(topic), records)
	return err
}

// fill writes records of 100,000 bytes.
func (r *rig) fill(topic schemas.Topic, count int) error {
	for values := range slices.Chunk(slices.Repeat([]string{fmt.Sprintf("%100000s", "")}, count), 9) {
		if err := r.append(topic, values...); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) held(topic schemas.Topic) broker.Range {
	return must.Value(r.options.Link.Offsets(r.Context(), topic))[0]
}

func (r *rig) records(topic schemas.Topic) []broker.Record {
	from := []broker.Position{{Partition: r.partition(topic), Offset: r.held(topic).Start}}
	return must.Value(r.options.Link.Log.Fetch(r.Context(), from, broker.FetchLimits{MaxBytes: 1 << 20}))[0].Records
}

func (r *rig) markRead(topic schemas.Topic) {
	id := must.Value(r.options.Link.Log.Describe(r.Context(), r.options.Link.Name(topic))).ID
	r.committed = append(r.committed, consumers.Position{Topic: topic, Offset: r.held(topic).End, TopicID: id})
}

func (r *rig) pass(later time.Duration) {
	r.Helper()
	must.OK(r, r.keeper.Pass(r.Context(), time.Now().Add(later)))
}

func (r *rig) wantCounts(want map[schemas.Topic]int64) {
	r.Helper()
	for topic, count := range want {
		if got := r.held(topic); got.End-got.Start != count {
			r.Errorf("%s holds %v, want %d records", topic, got, count)
		}
	}
}

func TestRecordsGoByAgeButForTheJournalAndUnreadEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Age: 2 * day})
	for _, topic := range []schemas.Topic{"requests", "heartbeats", "results", "journal"} {
		must.OK(r, r.append(topic, "a", "b"))
		r.markRead(topic)
	}
	must.OK(r, r.append("requests", "unread"))
	r.pass(50 * time.Minute)
	r.wantCounts(map[schemas.Topic]int64{"heartbeats": 2, "requests": 3, "results": 2, "journal": 2})
	r.pass(70 * time.Minute)
	r.wantCounts(map[schemas.Topic]int64{"heartbeats": 0, "requests": 3, "results": 2, "journal": 2})
	r.pass(2*day + time.Hour)
	r.wantCounts(map[schemas.Topic]int64{"requests": 1, "results": 0, "journal": 2})

	// The broker's own limit on age would take the unread event.
	topics, _, err := r.keeper.list(t.Context())
	must.OK(r, err)
	for _, topic := range topics {
		if topic.Config.MaxAge != 0 {
			t.Errorf("the broker deletes from %s after %v", topic.name, topic.Config.MaxAge)
		}
	}
}

func TestAnOffsetInAFormerTopicDeletesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{})
	must.OK(r, r.append("requests", "read"))
	r.markRead("requests")
	must.OK(r, r.options.Link.Log.(broker.Deleter).DeleteTopics(t.Context(), r.options.Link.Name("requests")))
	r.createTopics()
	must.OK(r, r.append("requests", "unread", "unread"))
	r.pass(30 * day)
	r.wantCounts(map[schemas.Topic]int64{"requests": 2})
}

func TestOnlyTheLatestRollupsOutliveTheirAge(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Age: time.Nanosecond})
	for _, rollup := range []string{"first", "second", "latest"} {
		must.OK(r, r.append("metrics", rollup))
	}
	r.pass(day)
	if got := r.records("metrics"); len(got) != 1 || string(got[0].Value) != "latest" {
		t.Errorf("the topic holds %v", got)
	}
}

func TestRollupsAreKeptForSixHours(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{})
	must.OK(r, errors.Join(r.append("metrics", "older"), r.append("metrics", "six hours old"), r.append("metrics", "newer")))
	topics, _, err := r.keeper.list(t.Context())
	must.OK(r, err)
	metrics := topics[slices.IndexFunc(topics, func(t topic) bool { return t.name == schemas.TopicMetrics })]
	// The broker's clock cannot be set, so the topic is made out to span seven hours.
	middle := r.records("metrics")[1].Time
	metrics.State.FirstTime, metrics.State.LastTime = middle.Add(-time.Hour), middle.Add(6*time.Hour)
	if below, err := r.keeper.expired(t.Context(), metrics, time.Now()); err != nil || below != 1 {
		t.Errorf("the records below %d have expired (%v), want 1", below, err)
	}
}

func TestDeletedHeartbeatsLeaveASampleOfEachChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{})
	beat := func(node, more string) string {
		return `{"type":"heartbeat","node":"` + node + `","capacity":{"vcores":1}` + more + `}`
	}
	must.OK(r, r.append("heartbeats", beat("a", ""), beat("b", ""), "not JSON", beat("a", `,"running":["x/y/0.0"]`), beat("b", `,"state":"down"`)))
	originals := r.records("heartbeats")
	r.markRead("heartbeats")
	r.pass(2 * time.Hour)

	samples := r.records(connect.TopicHeartbeatSamples)
	if len(samples) != 3 {
		t.Fatalf("the samples are %v", samples)
	}
	for i, original := range []broker.Record{originals[0], originals[1], originals[4]} {
		want := must.Value(schemas.DecodeEvent(original.Value)).(*schemas.Heartbeat)
		want.Time = new(schemas.Time(original.Time.UnixMilli()))
		if want := must.Value(schemas.AppendEvent(nil, want)); string(samples[i].Value) != string(want) {
			t.Errorf("got %s, want %s", samples[i].Value, want)
		}
	}
}

func TestAnIdleNodeIsSampledEveryFiveMinutes(t *testing.T) {
	t.Parallel()
	var samples []broker.Record
	last, idle := map[string]sample{}, []byte(`{"type":"heartbeat","node":"a","capacity":{"vcores":1}}`)
	for second := int64(0); second < 3600; second += 3 {
		samples = appendIfNew(samples, last, broker.Record{Value: idle, Time: time.Unix(second, 0)})
	}
	if len(samples) != 12 {
		t.Errorf("an hour gives %d samples", len(samples))
	}
}

func TestAtTheBoundTheLargestTopicsLoseTheirOldestRecords(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{MaxBytes: MinMaxBytes})
	must.OK(r, errors.Join(r.fill("journal", 50), r.fill("rejects", 10), r.fill("results", 150), r.fill("requests", 100)))
	r.markRead("requests")
	must.OK(r, r.fill("requests", 120))
	r.pass(0)
	r.wantCounts(map[schemas.Topic]int64{"journal": 50, "rejects": 10, "requests": 120})
	results := r.held("results")
	if total := (50 + 10 + 120 + results.End - results.Start) * 100_000; total > MinMaxBytes*9/10 || total < MinMaxBytes*7/10 {
		t.Errorf("results holds %v, which makes %d bytes in all", results, total)
	}
}

func TestUnreadEventsBeyondTheirShareAreRefusedUntilSomeAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{MaxBytes: MinMaxBytes})
	if err := r.fill("requests", 1000); !errors.Is(err, broker.ErrFull) {
		t.Fatalf("100 MB of unread events gave %v", err)
	}
	r.pass(30 * day)
	if got := r.held("requests"); got.Start != 0 || !errors.Is(r.fill("requests", 9), broker.ErrFull) {
		t.Errorf("the topic holds %v, or takes more", got)
	}
	must.OK(r, errors.Join(r.fill("journal", 9), r.fill("outcomes", 9), r.fill("decisions", 9)))
	r.markRead("requests")
	r.pass(0)
	must.OK(r, r.fill("requests", 9))
}

func TestAFolderOfAnEarlierVersionKeepsItsRecordsForSevenDays(t *testing.T) {
	t.Parallel()
	r := newBroker(t, Options{})
	r.createTopics()
	must.OK(r, r.append("heartbeats", "a", "b"))
	r.markRead("heartbeats")
	for range 2 { // and through a restart
		r.keeper = must.Value(New(t.Context(), r.options))
		r.pass(6 * day)
		r.wantCounts(map[schemas.Topic]int64{"heartbeats": 2})
	}
	if during, after := r.keeper.bound(time.Now()), r.keeper.bound(time.Now().Add(8*day)); during != unbounded || after != DefaultMaxBytes {
		t.Errorf("the bound is %d, and then %d", during, after)
	}
	r.pass(8 * day)
	r.wantCounts(map[schemas.Topic]int64{"heartbeats": 0})
}

func TestALimitThatCouldNotBeWrittenIsSetAgain(t *testing.T) {
	t.Parallel()
	r := newBroker(t, Options{})
	r.keeper = must.Value(New(t.Context(), r.options))
	r.createTopics()
	settings := filepath.Join(r.options.Dir, "jetstream", "$G", "streams", "allot_outcomes", "meta.inf")
	// A folder in the place of the server's draft fails the write.
	if err := os.Mkdir(settings+".tmp", 0o700); err != nil {
		t.Fatal(err)
	}
	if r.keeper.Pass(t.Context(), time.Now()) == nil {
		t.Fatal("the change did not fail")
	}
	if err := os.Remove(settings + ".tmp"); err != nil {
		t.Fatal(err)
	}
	r.pass(0)
	if stored := string(must.Value(os.ReadFile(settings))); !strings.Contains(stored, `"max_age":0,`) {
		t.Errorf("the broker still deletes unread events by age: %s", stored)
	}
}

func TestOutputKeepsToAnEighthOfTheBoundAndGoesByAge(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Age: day, MaxBytes: MinMaxBytes})
	must.OK(r, r.options.Link.Log.EnsureTopics(r.Context(), r.options.Link.OutputTopic(1)))
	r.pass(0)
	must.OK(r, r.fill("results", 60))
	must.OK(r, r.fill("output", 60))
	r.wantCounts(map[schemas.Topic]int64{"output": MinMaxBytes / 8 / 100_000, "results": 60})
	r.pass(2 * day)
	r.wantCounts(map[schemas.Topic]int64{"output": 0})
}
