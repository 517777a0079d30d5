package consumers_test

import (
	"slices"
	"testing"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/client/producers"
	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func (f fixture) backlog(consumer *consumers.Consumer) (seqs []uint64) {
	for record, err := range consumer.Backlog(f.Context()) {
		must.OK(f, err)
		seqs = append(seqs, record.Decision.Head().Seq)
	}
	return seqs
}

func (f fixture) decide(decisions ...schemas.Decision) {
	var batch producers.Batch
	for i, decision := range decisions {
		decision.Head().Seq = uint64(i + 1)
		must.OK(f, batch.AddDecision(decision))
	}
	must.OK(f, producers.New(f.link).Write(f.Context(), &batch))
}

func TestLeavingRecordsLosesAndRepeatsNothing(t *testing.T) {
	f := newFixture(t)
	f.publish(0, 1, 2, 1, 2, 4, 2, 5)
	consumer := f.open(consumers.Subscription{})
	for record, err := range consumer.Records(t.Context()) {
		must.OK(f, err)
		if record.Decision.Head().Seq == 2 {
			break
		}
	}
	resumed := f.open(consumers.Subscription{Resume: consumer.Positions()})
	for _, got := range [][]uint64{f.backlog(consumer), f.backlog(resumed)} {
		if !slices.Equal(got, []uint64{4, 5}) {
			t.Errorf("got %v, want 4 and 5", got)
		}
	}
}

func TestAKeyPassesOverOtherRecords(t *testing.T) {
	f := newFixture(t)
	f.decide(&schemas.Done{App: "a"}, &schemas.Done{App: "ab"}, &schemas.Configured{}, &schemas.Done{App: "a"})
	if got := f.backlog(f.open(consumers.Subscription{Key: "a"})); !slices.Equal(got, []uint64{1, 4}) {
		t.Errorf("got %v", got)
	}
}

func TestADuplicateGetsTheResultOfTheRequestThatItRepeats(t *testing.T) {
	accept := func() schemas.Decision { return &schemas.Accept{App: "a", Request: "r"} }
	done := func(succeeded int) schemas.Decision {
		return &schemas.Done{App: "a", Request: "r", Succeeded: succeeded}
	}
	for name, around := range map[string][2][]schemas.Decision{
		"ended":                 {{accept(), done(2)}, nil},
		"open":                  {{accept()}, {done(2)}},
		"open, with used names": {{accept(), done(1), accept()}, {done(2)}},
	} {
		f, duplicate := newFixture(t), &schemas.Accept{App: "a", Request: "r", Duplicate: true}
		f.decide(slices.Concat(around[0], []schemas.Decision{duplicate}, around[1])...)
		consumer := f.open(consumers.Subscription{})
		for record, err := range consumer.Records(t.Context()) {
			must.OK(f, err)
			if record.Decision.Head().Seq == duplicate.Seq {
				break
			}
		}
		if got, err := consumer.AwaitDone(t.Context(), duplicate, nil); err != nil || got.Succeeded != 2 {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestOutcomesAreKeyedByTheirNode(t *testing.T) {
	f := newFixture(t)
	must.OK(f, producers.New(f.link).Report(t.Context(), "n1", &schemas.Outcome{Container: "a/r/0.0", Status: schemas.StatusFailed}))
	consumer, err := consumers.New(t.Context(), f.link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicOutcomes}})
	must.OK(f, err)
	var keys []string
	for record, err := range consumer.Backlog(t.Context()) {
		must.OK(f, err)
		keys = append(keys, string(record.Key))
	}
	if !slices.Equal(keys, []string{"n1"}) {
		t.Errorf("got the keys %q", keys)
	}
}
