package retention

import (
	"testing"
	"time"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func TestTheSourcesTopicsShareAQuarterOfTheBoundAndGoByAge(t *testing.T) {
	r := newRig(t, Options{MaxBytes: MinMaxBytes})
	for _, source := range []string{"loud", "quiet"} {
		for _, shared := range schemas.CopiedTopics() {
			must.OK(r, r.options.Link.Log.EnsureTopics(t.Context(), r.options.Link.CopyTopic(shared, source)))
		}
	}
	must.OK(r, r.fill("results.quiet", 20))
	must.OK(r, r.fill("metrics.quiet", 1))
	must.OK(r, r.fill("results", 20))
	must.OK(r, r.fill("output.loud", 90))
	r.pass(0)
	// The quarter is 83 of these records. The quiet source leaves 62, of which nine tenths stay.
	r.wantCounts(map[schemas.Topic]int64{"results.quiet": 20, "results": 20, "output.loud": 56})
	r.pass(DefaultAge + time.Hour)
	r.wantCounts(map[schemas.Topic]int64{"results.quiet": 0, "output.loud": 0, "metrics.quiet": 1})
}
