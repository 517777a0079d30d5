package brokertest

import (
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
	"example.com/allot/internal/testkit/must"
)

func TestNATSLeavesQuietStreamsAloneAndStillHearsThem(t *testing.T) {
	const streams, fetches = 17, 20
	f, js := natsFixture(t)
	from := make([]broker.Position, streams)
	for i := range from {
		from[i] = at(f.create(1), 0)
	}
	const strict, mute, quiet = 0, 1, 2
	stream, err := js.Stream(t.Context(), subjects.Stream(from[mute].Topic))
	must.OK(t, err)
	config := stream.CachedInfo().Config
	config.RePublish = nil
	_, err = js.UpdateStream(t.Context(), config)
	must.OK(t, err)
	var questions [quiet + 1]*natsgo.Subscription
	for i := range questions {
		questions[i], err = js.Conn().SubscribeSync(subjects.Info + subjects.Stream(from[i].Topic))
		must.OK(t, err)
	}
	must.OK(t, js.Conn().Flush())
	fetch := func(wait time.Duration) []broker.Batch {
		limits := broker.FetchLimits{MaxWait: wait, MaxBytes: 1 << 20, MayTrail: func(i int) bool { return i != strict }}
		batches, err := f.log.Fetch(t.Context(), from, limits)
		must.OK(t, err)
		return batches
	}

	for range fetches {
		fetch(0)
	}
	must.OK(t, js.Conn().Flush())
	for i, subscription := range questions {
		asked, _, err := subscription.Pending()
		must.OK(t, err)
		if (asked < fetches) != (i == quiet) {
			t.Errorf("stream %d was asked %d times in %d fetches", i, asked, fetches)
		}
	}

	for _, value := range []string{"a", "b"} {
		f.append(from[quiet].Partition, value)
		batch := fetch(forever)[quiet]
		same(t, values(batch.Records), value)
		from[quiet].Offset = batch.Next
		fetch(0)
	}
	from[quiet].Offset = 0
	same(t, values(fetch(0)[quiet].Records), "a", "b")
}

func TestABusyReaderOfTheEmbeddedBrokerSeldomAsksAndMissesNothing(t *testing.T) {
	const fetches = 40
	f, js := natsFixture(t)
	from := []broker.Position{at(f.create(1), 0), at(f.create(1), 0)}
	questions, err := js.Conn().SubscribeSync(subjects.Info + "*")
	must.OK(t, err)
	must.OK(t, js.Conn().Flush())

	for round := range fetches {
		// The second stream has a record only now and then, and another connection writes it.
		written := from[:1+round%4/3]
		for _, p := range written {
			_, err := js.Publish(t.Context(), p.Topic, []byte("x"))
			must.OK(t, err)
		}
		batches, err := f.log.Fetch(t.Context(), from, broker.FetchLimits{MaxWait: forever, MaxBytes: 1 << 20})
		must.OK(t, err)
		for i := range written {
			same(t, values(batches[i].Records), "x")
			from[i].Offset = batches[i].Next
		}
	}

	must.OK(t, js.Conn().Flush())
	asked, _, err := questions.Pending()
	must.OK(t, err)
	if asked >= fetches {
		t.Errorf("two streams were asked %d times in %d fetches", asked, fetches)
	}
}
