package copies

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLargeAppendsOnNATSSlowThePace(t *testing.T) {
	for _, c := range []struct {
		onNATS, hurried bool
		records         int
		seconds         time.Duration
	}{
		{records: 100, seconds: 5},
		{onNATS: true, records: 3, seconds: 5},
		{onNATS: true, records: 100, seconds: 25},
		{onNATS: true, hurried: true, records: 100},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, hurry, began := newPace(c.onNATS), make(chan struct{}, 1), time.Now()
			for range 1000 {
				if c.hurried {
					nudge(hurry)
				}
				p.await(t.Context(), hurry)
				p.charge(c.records)
			}
			if took := time.Since(began).Round(time.Second); took != c.seconds*time.Second {
				t.Errorf("%+v: 1000 appends took %s of virtual time", c, took)
			}
		})
	}
}
