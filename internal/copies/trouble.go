package copies

import (
	"context"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

const (
	firstPause = 10 * time.Millisecond
	// An attempt is repeated within maxPause, or within refusalPause if somebody has to mend the cause.
	maxPause     = time.Second
	refusalPause = 10 * time.Second
	// lastingAfter is how long attempts may fail before anyone is told. A partition that changes its leader costs a few.
	lastingAfter = time.Second
)

// trouble follows the failures of one topic. They are kept from the link's account of outages, which decides whether allot is ready.
type trouble struct {
	lane                   *lane
	source, topic, warning string
	// pause is 0 unless the last attempt failed.
	pause time.Duration
	since time.Time
	// lasting is changed only under the lane's lock.
	lasting bool
}

// note takes the result of an attempt. After a failure it pauses, and reports true.
func (t *trouble) note(ctx context.Context, err error) (failed bool) {
	options := t.lane.options
	switch {
	case ctx.Err() != nil:
		return true
	case err == nil && t.lasting:
		options.Logger.Info("copying for sources goes on", "topic", t.topic)
		fallthrough
	case err == nil:
		t.forget()
		return false
	case t.pause == 0:
		t.since = time.Now()
	}
	options.Metrics.Failures.WithLabelValues(t.source, t.topic).Inc()
	if !t.lasting && time.Since(t.since) >= lastingAfter {
		t.lane.change(func() { t.lasting = true })
		options.Metrics.Failing.WithLabelValues(t.source, t.topic).Set(1)
		options.Logger.Warn(t.warning, "topic", t.topic, "error", err)
	}
	most := maxPause
	if broker.Permanent(err) {
		most = refusalPause
	}
	t.pause = min(max(2*t.pause, firstPause), most)
	retry.Pause(ctx, t.pause)
	return true
}

func (t *trouble) forget() {
	t.pause = 0
	if t.lasting {
		t.lane.change(func() { t.lasting = false })
		t.lane.options.Metrics.Failing.DeleteLabelValues(t.source, t.topic)
	}
}
