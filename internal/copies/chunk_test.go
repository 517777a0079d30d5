package copies

import (
	"fmt"
	"slices"
	"testing"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// fetched is a partition's first results, with so many more after them.
func fetched(more int64, seqs ...uint64) broker.Batch {
	batch := broker.Batch{Next: int64(len(seqs)), End: int64(len(seqs)) + more}
	for i, seq := range seqs {
		batch.Records = append(batch.Records, broker.Record{Offset: int64(i), Value: fmt.Appendf(nil, `{"seq":%d,"source":"web"}`, seq)})
	}
	return batch
}

func TestNoResultIsTakenBeforeAnEarlierOneThatIsUnread(t *testing.T) {
	for name, c := range map[string]struct {
		batches   []broker.Batch
		published uint64
		want      []uint64
		to        cut
	}{
		"all is read":             {[]broker.Batch{fetched(0, 1, 4), fetched(0, 2, 3)}, 4, []uint64{1, 2, 3, 4}, cut{2, 2}},
		"one partition has more":  {[]broker.Batch{fetched(0, 1, 4), fetched(1, 2)}, 4, []uint64{1, 2}, cut{1, 1}},
		"a round is half written": {[]broker.Batch{fetched(0, 1, 4), fetched(0, 2)}, 2, []uint64{1, 2}, cut{1, 1}},
		"one partition fails":     {[]broker.Batch{fetched(0, 1, 4), {Err: broker.ErrFull}}, 4, nil, cut{0, 0}},
		"only repeats are read":   {[]broker.Batch{fetched(0, 9), fetched(1, 2, 3)}, 9, []uint64{2, 3}, cut{0, 2}},
	} {
		r := reader{lane: &lane{topic: schemas.TopicResults}}
		merged := r.merge(nil, c.batches, c.published)
		var got []uint64
		for _, e := range merged.bySource["web"] {
			got = append(got, e.rank)
		}
		if !slices.Equal(got, c.want) || !slices.Equal(merged.to, c.to) {
			t.Errorf("%s: took %v up to %v, want %v up to %v", name, got, merged.to, c.want, c.to)
		}
	}
}
