package nats

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
)

func TestAReplicaThatTrailsDoesNotPassForTheEndOfAStream(t *testing.T) {
	for name, c := range map[string]struct {
		replicas    int
		messages    uint64
		trailsFor   time.Duration
		wantRecords int
		wantErr     error
	}{
		"a replica that is just behind":       {3, 10, 50 * time.Millisecond, 1, nil},
		"a replica that is far behind":        {3, 10, time.Hour, 0, errReplicaTrails},
		"a stream whose last message is gone": {3, 9, time.Hour, 0, nil},
		"a lone server":                       {1, 10, time.Hour, 0, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			info := &jetstream.StreamInfo{
				Config: jetstream.StreamConfig{Replicas: c.replicas}, State: jetstream.StreamState{FirstSeq: 1, LastSeq: 10, Msgs: c.messages},
			}
			caughtUp := time.Now().Add(c.trailsFor)
			got, err := getPastTrailing(t.Context(), info, func() (page, error) {
				if time.Now().Before(caughtUp) {
					return page{}, nil
				}
				return page{records: []broker.Record{{Offset: 9}}}, nil
			})
			if len(got.records) != c.wantRecords || !errors.Is(err, c.wantErr) || broker.Permanent(classify(err)) {
				t.Errorf("%s gave %d records and %v", name, len(got.records), err)
			}
		})
	}
}
