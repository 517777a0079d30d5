package journal_test

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"testing"
	"testing/synctest"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/internal/testkit/brokertest"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

var errTimeout = errors.New("timed out")

type log = broker.Log

// fixture is one journal. Its intercept, if set, stands in for the next AppendAt.
type fixture struct {
	*testing.T
	log
	partition broker.Partition
	intercept func(send func() (int64, error)) (int64, error)
	// limit, unless 0, is the largest record that an AppendAt which starts now may have.
	limit int
}

func newFixture(t *testing.T, log broker.Log) *fixture {
	f := &fixture{T: t, log: log, partition: broker.Partition{Topic: brokertest.Prefix()}}
	must.OK(f, log.EnsureTopics(t.Context(), broker.Topic{Name: f.partition.Topic, Partitions: 1, Journal: true}))
	return f
}

func onBothBrokers(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	t.Run("kafka", func(t *testing.T) { test(newFixture(t, brokertest.DialKafka(t, brokertest.FakeKafka(t)))) })
	t.Run("nats", func(t *testing.T) { test(newFixture(t, brokertest.DialNATS(t, brokertest.NATS(t)))) })
}

// AppendAt and Fetch go to the fixture's present topic, whichever is asked for.
func (f *fixture) AppendAt(ctx context.Context, _ broker.Partition, expected int64, record broker.Record) (int64, error) {
	if f.limit > 0 && record.Size() > f.limit {
		return 0, broker.ErrTooLarge
	}
	send := func() (int64, error) { return f.log.AppendAt(ctx, f.partition, expected, record) }
	if intercept := f.intercept; intercept != nil {
		f.intercept = nil
		return intercept(send)
	}
	return send()
}

func (f *fixture) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	return f.log.Fetch(ctx, []broker.Position{{Partition: f.partition, Offset: from[0].Offset}}, limits)
}

func (f *fixture) wantError(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

// state keeps what a Reader hands over.
type state struct {
	rounds   *[]*journal.Round
	snapshot journal.Snapshot
}

func (s *state) Apply(round journal.Round) error {
	*s.rounds = append(*s.rounds, &round)
	return nil
}

func (s *state) Restore(snapshot journal.Snapshot) error {
	s.snapshot = snapshot
	return nil
}

func (f *fixture) reader(into *[]*journal.Round) *journal.Reader {
	return journal.NewReader(f, f.partition.Topic, retry.NewMonitor(nil), &state{rounds: into})
}

func (f *fixture) claim(id byte) *journal.Writer {
	f.Helper()
	writer, err := f.reader(new([]*journal.Round)).Claim(f.Context(), journal.WriterID{id})
	must.OK(f, err)
	return writer
}

func (f *fixture) wantRounds(want ...*journal.Round) {
	f.Helper()
	var got []*journal.Round
	must.OK(f, f.reader(&got).Follow(f.Context(), 0))
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("the journal's %d rounds are not the %d expected", len(got), len(want))
	}
}

func (f *fixture) stored() (values [][]byte) {
	f.Helper()
	batches, err := f.Fetch(f.Context(), []broker.Position{{Partition: f.partition}}, broker.FetchLimits{MaxBytes: 1 << 20})
	must.OK(f, err)
	for _, record := range batches[0].Records {
		values = append(values, record.Value)
	}
	return values
}

func (f *fixture) store(values ...[]byte) {
	f.Helper()
	for _, value := range values {
		_, err := f.Append(f.Context(), f.partition, []broker.Record{{Value: value}})
		must.OK(f, err)
	}
}

// round has effects of some copies of text.
func round(number uint64, text string, copies int) *journal.Round {
	return &journal.Round{Number: number, Time: schemas.Time(1000 * number), Effects: bytes.Repeat([]byte(text), copies)}
}

func TestAFollowerSeesEachRoundOnceItsLastPartLands(t *testing.T) {
	onBothBrokers(t, func(f *fixture) {
		var seen []*journal.Round
		follower, writer := f.reader(&seen), f.claim(1)
		small, large := round(1, "a", 1), round(2, "seven b", 200_000)
		must.OK(f, writer.Commit(f.Context(), small))
		f.intercept = func(send func() (int64, error)) (int64, error) {
			offset, err := send()
			must.OK(f, follower.Follow(f.Context(), 0))
			if len(seen) != 1 {
				f.Errorf("saw %d rounds after the first part of round 2", len(seen))
			}
			return offset, err
		}
		must.OK(f, writer.Commit(f.Context(), large))
		must.OK(f, follower.Follow(f.Context(), 0))
		if !reflect.DeepEqual(seen, []*journal.Round{small, large}) {
			f.Fatalf("the follower's %d rounds are not those written", len(seen))
		}
	})
}

func TestAnAppendThatTimedOutCountsOnce(t *testing.T) {
	onBothBrokers(t, func(f *fixture) {
		writer := f.claim(1)
		rounds := []*journal.Round{round(1, "landed", 1), round(2, "lost", 1), round(3, "late", 1), round(4, "displaced", 1)}
		f.intercept = func(send func() (int64, error)) (int64, error) {
			_, err := send()
			must.OK(f, err)
			return 0, errTimeout
		}
		must.OK(f, writer.Commit(f.Context(), rounds[0]))
		var late func() (int64, error)
		for _, r := range rounds[1:3] {
			f.intercept = func(send func() (int64, error)) (int64, error) {
				late = send
				return 0, errTimeout
			}
			must.OK(f, writer.Commit(f.Context(), r))
		}
		_, _ = late()          // void on Kafka, refused on NATS
		f.store(f.stored()[0]) // and a late copy of the claim
		must.OK(f, writer.Commit(f.Context(), rounds[3]))
		f.wantRounds(rounds...)
	})
}

// A NATS cluster also refuses an append for a record that it has only proposed, and drops that if its leader dies.
func TestAnAppendThatWasRefusedForARecordThatNeverLandsIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, brokertest.NewMemory())
		writer := f.claim(1)
		f.intercept = func(func() (int64, error)) (int64, error) { return 0, broker.ErrWrongOffset }
		must.OK(f, writer.Commit(f.Context(), round(1, "a", 1)))
		f.wantRounds(round(1, "a", 1))
	})
}

func TestPartsShrinkToALimitThatIsLoweredWithinAnEntry(t *testing.T) {
	onBothBrokers(t, func(f *fixture) {
		writer := f.claim(1)
		rounds := []*journal.Round{round(1, "seven a", 200_000), round(2, "seven b", 30_000)}
		f.intercept = func(send func() (int64, error)) (int64, error) {
			f.limit = 128 << 10
			return send()
		}
		must.OK(f, writer.Commit(f.Context(), rounds[0]))
		// The large copy lands though its writer hears only of a timeout, and then of the lower limit.
		f.intercept = func(send func() (int64, error)) (int64, error) {
			_, err := send()
			must.OK(f, err)
			f.limit = 20_000
			return 0, errTimeout
		}
		must.OK(f, writer.Commit(f.Context(), rounds[1]))
		f.wantRounds(rounds...)

		f.limit = 100
		f.wantError(writer.Commit(f.Context(), round(3, "c", 5000)), broker.ErrTooLarge)
	})
}

func TestAClaimFencesTheFormerWriter(t *testing.T) {
	onBothBrokers(t, func(f *fixture) {
		former := f.claim(1)
		must.OK(f, former.Commit(f.Context(), round(1, "former", 1)))
		rival := f.claim(2)
		f.wantError(former.Commit(f.Context(), round(2, "former", 1)), journal.ErrFenced)
		must.OK(f, rival.Commit(f.Context(), round(2, "rival", 1)))
		f.wantError(former.Commit(f.Context(), round(3, "former", 1)), journal.ErrFenced)
		f.wantRounds(round(1, "former", 1), round(2, "rival", 1))
	})
}

func TestOnlyARivalsClaimDiscardsAnUnfinishedRound(t *testing.T) {
	onBothBrokers(t, func(f *fixture) {
		former := f.claim(1)
		ownClaim := f.stored()[0]
		afterFirstPart := func(then func()) {
			f.intercept = func(send func() (int64, error)) (int64, error) {
				defer then()
				return send()
			}
		}
		afterFirstPart(func() { f.store(ownClaim) })
		must.OK(f, former.Commit(f.Context(), round(1, "whole", 250_000)))
		var rival *journal.Writer
		afterFirstPart(func() { rival = f.claim(2) })
		f.wantError(former.Commit(f.Context(), round(2, "half!", 250_000)), journal.ErrFenced)
		must.OK(f, rival.Commit(f.Context(), round(2, "rival", 1)))
		f.wantRounds(round(1, "whole", 250_000), round(2, "rival", 1))
	})
}

func TestAWriterHaltsWhenTheLogMovesBack(t *testing.T) {
	onBothBrokers(t, func(f *fixture) {
		writer := f.claim(1)
		must.OK(f, writer.Commit(f.Context(), round(1, "a", 1)))
		claim := f.stored()[0]
		f.partition = newFixture(f.T, f.log).partition // as if the broker had kept only the claim
		f.store(claim)
		f.wantError(writer.Commit(f.Context(), round(2, "b", 1)), journal.ErrMovedBack)
	})
}
