package brokertest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/testkit/must"
)

func TestNATS(t *testing.T) { conform(t, natsTarget(t)) }

func TestFakeKafka(t *testing.T) { conformAsKafka(t, FakeKafka(t), "") }

func TestFakeKafkaCluster(t *testing.T) { conformAsKafka(t, FakeCluster(t).ListenAddrs()[0], "") }

func conform(t *testing.T, target target) {
	for name, check := range map[string]func(fixture){
		"identity":             identity,
		"traceparent":          traceparent,
		"round trip":           roundTrip,
		"ensure again":         ensureAgain,
		"ensure at once":       ensureAtOnce,
		"delete topics":        deleteTopics,
		"bad arguments":        badArguments,
		"missing topic":        missingTopic,
		"outside producer":     outsideProducer,
		"order of many":        orderOfMany,
		"concurrent appends":   concurrentAppends,
		"size limit":           sizeLimit,
		"append at":            appendAt,
		"out of range":         outOfRange,
		"trim":                 trim,
		"idle fetch":           idleFetch,
		"an append wakes":      appendWakes,
		"cancel and close":     cancelAndClose,
		"no partition starves": noneStarves,
	} {
		t.Run(name, func(t *testing.T) { check(fixture{t, target, target.dial(t)}) })
	}
}

func roundTrip(f fixture) {
	p := f.create(1)
	f.wantRanges(p.Topic, broker.Range{})
	sent := []broker.Record{
		{Key: []byte("n1"), Value: []byte("first")},
		{Value: []byte("no key")},
		{Key: []byte(" a\r\nb: \xff%20+ "), Value: []byte{0, 0xff, '\r', '\n'}},
		{Key: []byte("no value")},
	}
	equal(f.T, f.append(p, "before"), 0)
	first, err := f.log.Append(f.Context(), p, sent)
	must.OK(f.T, err)
	equal(f.T, first, 1)
	f.wantRanges(p.Topic, broker.Range{End: 5})

	got := f.readAll(p, 1)
	equal(f.T, len(got), len(sent))
	for i, record := range got {
		same(f.T, record.Key, sent[i].Key...)
		same(f.T, record.Value, sent[i].Value...)
		equal(f.T, record.Offset, int64(1+i))
		equal(f.T, time.Since(record.Time).Abs() < 24*time.Hour, true)
	}
	same(f.T, values(f.readAll(p, 3)), values(sent[2:])...) // from the middle of a batch
}

func ensureAgain(f fixture) {
	events := broker.Topic{Name: f.name(), Partitions: 3}
	journal := broker.Topic{Name: f.name(), Partitions: 1, Journal: true}
	must.OK(f.T, f.log.EnsureTopics(f.Context(), events, journal))
	f.append(broker.Partition{Topic: events.Name}, "kept")
	events.Partitions = 5
	must.OK(f.T, f.log.EnsureTopics(f.Context(), events, journal))
	if f.kafka {
		f.wantRanges(events.Name, broker.Range{End: 1}, broker.Range{}, broker.Range{})
	} else {
		f.wantRanges(events.Name, broker.Range{End: 1})
	}
	// A topic whose records expire will not do as a journal.
	is(f.T, f.log.EnsureTopics(f.Context(), broker.Topic{Name: events.Name, Partitions: 1, Journal: true}), broker.ErrRefused)
}

func deleteTopics(f fixture) {
	deleter, doomed, kept := f.log.(broker.Deleter), f.create(2), f.create(1)
	f.append(doomed, "gone")
	f.append(kept, "kept")
	is(f.T, deleter.DeleteTopics(f.Context(), kept.Topic, "*"), broker.ErrRefused)
	// On NATS, this name would have the same stream as the topic that is kept.
	lookalike := strings.ReplaceAll(kept.Topic, ".", "_")
	for range 2 {
		must.OK(f.T, deleter.DeleteTopics(f.Context(), lookalike, doomed.Topic, Prefix()))
		_, err := f.log.Offsets(f.Context(), doomed.Topic)
		is(f.T, err, broker.ErrNoTopic)
	}
	must.OK(f.T, deleter.DeleteTopics(f.Context()))
	same(f.T, values(f.readAll(kept, 0)), "kept")

	must.OK(f.T, f.log.EnsureTopics(f.Context(), broker.Topic{Name: doomed.Topic, Partitions: 1}))
	f.wantRanges(doomed.Topic, broker.Range{})
}

func (f fixture) describe(topic string) broker.TopicInfo {
	f.Helper()
	info, err := f.log.Describe(f.Context(), topic)
	must.OK(f.T, err)
	return info
}

// identity makes a topic anew behind a reader's back, and fills it past the reader's offset.
func identity(f fixture) {
	p := f.create(1)
	f.append(p, "old")
	old := f.describe(p.Topic)
	equal(f.T, old, broker.TopicInfo{ID: f.fetch(0, 1, at(p, 0))[0].TopicID, Partitions: 1, MaxRecordBytes: broker.MaxAppendBytes})

	other := fixture{f.T, f.target, f.dial(f.T)}
	must.OK(f.T, other.log.(broker.Deleter).DeleteTopics(f.Context(), p.Topic))
	_, err := other.log.Describe(f.Context(), p.Topic)
	is(f.T, err, broker.ErrNoTopic)
	must.OK(f.T, other.log.EnsureTopics(f.Context(), broker.Topic{Name: p.Topic, Partitions: 1}))
	other.append(p, "new 1", "new 2")

	batch := f.fetch(0, 1<<20, at(p, 1))[0]
	if batch.Err != nil {
		equal(f.T, broker.Permanent(batch.Err), false)
		batch = f.fetch(0, 1<<20, at(p, 1))[0]
	}
	same(f.T, values(batch.Records), "new 2")
	equal(f.T, batch.TopicID, f.describe(p.Topic).ID)
	equal(f.T, batch.TopicID == old.ID, false)
}

func traceparent(f fixture) {
	p := f.create(1)
	f.publish(f.T, p.Topic, "traced")
	f.append(p, "untraced")
	got := f.readAll(p, 0)
	same(f.T, []string{got[0].Traceparent, got[1].Traceparent}, outsideTrace, "")
}

func ensureAtOnce(f fixture) {
	journal := broker.Topic{Name: f.name(), Partitions: 1, Journal: true}
	var group errgroup.Group
	for range 3 {
		log := f.dial(f.T)
		group.Go(func() error { return log.EnsureTopics(f.Context(), journal) })
	}
	must.OK(f.T, group.Wait())
	// This connection is older than the topic.
	equal(f.T, f.append(broker.Partition{Topic: journal.Name}, "a"), 0)
}

func badArguments(f fixture) {
	for _, name := range []string{"", "a b", "a.*", "a.>", "a..b", ".a", "a\n", "é", strings.Repeat("a", 250)} {
		is(f.T, f.log.EnsureTopics(f.Context(), broker.Topic{Name: name, Partitions: 1}), broker.ErrRefused)
		_, err := f.log.Append(f.Context(), broker.Partition{Topic: name}, records("a"))
		is(f.T, err, broker.ErrNoTopic)
	}
	is(f.T, f.log.EnsureTopics(f.Context(), broker.Topic{Name: Prefix()}), broker.ErrRefused)
	p := f.create(1)
	_, err := f.log.Append(f.Context(), p, nil)
	is(f.T, err, broker.ErrRefused)
	for _, from := range [][]broker.Position{nil, {at(p, 0), at(p, 1)}} {
		_, err = f.log.Fetch(f.Context(), from, broker.FetchLimits{})
		is(f.T, err, broker.ErrRefused)
	}
}

func missingTopic(f fixture) {
	present := f.create(1)
	absent := broker.Partition{Topic: Prefix()}
	lookalike := broker.Partition{Topic: strings.ReplaceAll(present.Topic, ".", "_")}
	for _, p := range []broker.Partition{absent, lookalike, {Topic: present.Topic, Index: 1}, {Topic: present.Topic, Index: -1}} {
		_, err := f.log.Append(f.Context(), p, records("a"))
		is(f.T, err, broker.ErrNoTopic)
		batches := f.fetch(forever, 1<<20, at(p, 0), at(present, 0))
		is(f.T, batches[0].Err, broker.ErrNoTopic)
		must.OK(f.T, batches[1].Err)
	}
	_, err := f.log.Offsets(f.Context(), absent.Topic) // and using it did not create it
	is(f.T, err, broker.ErrNoTopic)
}

func outsideProducer(f fixture) {
	p := f.create(1)
	f.publish(f.T, p.Topic, "outside")
	equal(f.T, f.append(p, "inside"), 1)
	same(f.T, values(f.readAll(p, 0)), "outside", "inside")
}

func orderOfMany(f fixture) {
	p := f.create(1)
	sent := make([]string, 2001) // past two of NATS's atomic batches
	for i := range sent {
		sent[i] = fmt.Sprint(i)
	}
	equal(f.T, f.append(p, sent...), 0)
	same(f.T, values(f.readAll(p, 0)), sent...)
}

func concurrentAppends(f fixture) {
	p := f.create(1)
	firsts := make([]int64, 8)
	var group errgroup.Group
	for i := range firsts {
		group.Go(func() (err error) {
			firsts[i], err = f.log.Append(f.Context(), p, records(fmt.Sprint(i, "a"), fmt.Sprint(i, "b")))
			return err
		})
	}
	must.OK(f.T, group.Wait())
	got := values(f.readAll(p, 0))
	equal(f.T, len(got), 2*len(firsts))
	for i, first := range firsts {
		own := slices.DeleteFunc(slices.Clone(got[first:]), func(value string) bool { return !strings.HasPrefix(value, fmt.Sprint(i)) })
		equal(f.T, got[first], fmt.Sprint(i, "a"))
		same(f.T, own, fmt.Sprint(i, "a"), fmt.Sprint(i, "b"))
	}
}

func sizeLimit(f fixture) {
	p := f.create(1)
	largest := strings.Repeat("x", broker.MaxAppendBytes-broker.RecordOverhead)
	for _, tooLarge := range [][]string{{largest + "x"}, {largest, ""}} {
		_, err := f.log.Append(f.Context(), p, records(tooLarge...))
		is(f.T, err, broker.ErrTooLarge)
	}
	offset, err := f.log.AppendAt(f.Context(), p, 0, records(largest)[0])
	must.OK(f.T, err)
	equal(f.T, offset, 0)
	f.append(p, slices.Repeat([]string{largest[:1000-broker.RecordOverhead]}, broker.MaxAppendBytes/1000)...)
	same(f.T, values(f.fetch(0, 1, at(p, 0))[0].Records), largest)
}

func appendAt(f fixture) {
	p := f.create(1)
	for expected := range int64(2) {
		offset, err := f.log.AppendAt(f.Context(), p, expected, records("a")[0])
		must.OK(f.T, err)
		equal(f.T, offset, expected)
	}
	for i, wrong := range []int64{0, 1, 99} {
		offset, err := f.log.AppendAt(f.Context(), p, wrong, records("late")[0])
		if f.kafka {
			must.OK(f.T, err)
			equal(f.T, offset, int64(2+i))
		} else {
			is(f.T, err, broker.ErrWrongOffset)
			f.wantRanges(p.Topic, broker.Range{End: 2})
		}
	}
}

func outOfRange(f fixture) {
	p, other := f.create(1), f.create(1)
	f.append(p, "a", "b", "c")
	f.trim(f.T, at(p, 2))
	f.wantRanges(p.Topic, broker.Range{Start: 2, End: 3})
	for offset, want := range map[int64]error{-1: broker.ErrBelowStart, 1: broker.ErrBelowStart, 4: broker.ErrPastEnd} {
		batches := f.fetch(forever, 1<<20, at(other, 0), at(p, offset))
		must.OK(f.T, batches[0].Err)
		is(f.T, batches[1].Err, want)
		equal(f.T, batches[1].Next, offset)
	}
	same(f.T, values(f.readAll(p, 2)), "c")
	f.trim(f.T, at(p, 3))
	f.wantRanges(p.Topic, broker.Range{Start: 3, End: 3})
	equal(f.T, len(f.readAll(p, 3)), 0)
}

func trim(f fixture) {
	trimmer, p := f.log.(broker.Trimmer), f.create(1)
	must.OK(f.T, trimmer.Trim(f.Context(), at(p, 0)))
	f.append(p, "a", "b", "c")
	for _, step := range []struct{ below, start int64 }{{-1, 0}, {0, 0}, {2, 2}, {2, 2}, {1, 2}} {
		must.OK(f.T, trimmer.Trim(f.Context(), at(p, step.below)))
		f.wantRanges(p.Topic, broker.Range{Start: step.start, End: 3})
	}
	is(f.T, trimmer.Trim(f.Context(), at(p, 4)), broker.ErrPastEnd)
	is(f.T, f.fetch(0, 1, at(p, 1))[0].Err, broker.ErrBelowStart)
	same(f.T, values(f.readAll(p, 2)), "c")
	must.OK(f.T, trimmer.Trim(f.Context(), at(p, 3)))
	offset, err := f.log.AppendAt(f.Context(), p, 3, records("d")[0])
	must.OK(f.T, err)
	equal(f.T, offset, 3)
	is(f.T, trimmer.Trim(f.Context(), at(broker.Partition{Topic: f.name()}, 1)), broker.ErrNoTopic)
}

// spread returns the start of several partitions, of two topics and, where there are several, leaders.
func spread(f fixture) (from []broker.Position) {
	for range 2 {
		p := f.create(3)
		ranges, err := f.log.Offsets(f.Context(), p.Topic)
		must.OK(f.T, err)
		for p.Index = range ranges {
			from = append(from, at(p, 0))
		}
	}
	return from
}

func idleFetch(f fixture) {
	from := spread(f)
	f.append(from[0].Partition, "read")
	from[0].Offset = 1
	for _, wait := range []time.Duration{0, 20 * time.Millisecond} {
		for i, batch := range f.fetch(wait, 1<<20, from...) {
			must.OK(f.T, batch.Err)
			same(f.T, []int64{int64(len(batch.Records)), batch.Next, batch.End}, 0, from[i].Offset, from[i].Offset)
		}
	}
}

func appendWakes(f fixture) {
	from := spread(f)
	for round := range 20 {
		i := round % len(from)
		var writer errgroup.Group
		p := from[i].Partition
		writer.Go(func() error {
			_, err := f.log.Append(f.Context(), p, records("a", "b")[:1+round%2])
			return err
		})
		batch := f.fetch(forever, 1<<20, from...)[i]
		must.OK(f.T, writer.Wait())
		// The first record alone may wake it.
		rest := f.fetch(0, 1<<20, at(p, batch.Next))[0]
		equal(f.T, len(batch.Records) > 0, true)
		same(f.T, values(slices.Concat(batch.Records, rest.Records)), []string{"a", "b"}[:1+round%2]...)
		from[i].Offset = rest.Next
	}
}

func cancelAndClose(f fixture) {
	p := f.create(1)
	ctx, cancel := context.WithTimeout(f.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := f.log.Fetch(ctx, []broker.Position{at(p, 0)}, broker.FetchLimits{MaxWait: forever})
	is(f.T, err, context.DeadlineExceeded)
	_, err = f.log.Append(ctx, p, records("never sent"))
	is(f.T, err, context.DeadlineExceeded)
	equal(f.T, f.append(p, "a"), 0)

	must.OK(f.T, f.log.Close())
	_, err = f.log.Append(f.Context(), p, records("b"))
	is(f.T, err, broker.ErrRefused)
}

func noneStarves(f fixture) {
	from := spread(f)
	large := strings.Repeat("x", 8<<10)
	for _, p := range from {
		for range 3 {
			f.append(p.Partition, large)
		}
	}
	for _, batch := range f.fetch(0, 1<<10, from...) {
		must.OK(f.T, batch.Err)
		same(f.T, values(batch.Records), large)
		same(f.T, []int64{batch.Next, batch.End}, 1, 3)
	}
}

// fillsASmallLimit sends a burst, and then the largest record, to a topic whose limit is 128 KiB.
func fillsASmallLimit(f fixture, p broker.Partition) {
	sent := make([]string, 900)
	for i := range sent {
		sent[i] = fmt.Sprintf("%01000d", i)
	}
	equal(f.T, f.append(p, sent...), 0)
	limit := f.describe(p.Topic).MaxRecordBytes
	equal(f.T, broker.MinRecordBytes <= limit && limit <= 128<<10, true)
	largest := strings.Repeat("x", limit-broker.RecordOverhead)
	f.append(p, largest)
	same(f.T, values(f.readAll(p, 0)), append(sent, largest)...)
}
