package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

const (
	// The process ends after maxUnexplained panics with nothing to blame, each within unexplainedMemory of the last.
	maxUnexplained    = 3
	unexplainedMemory = 5 * time.Minute
)

// ErrPanics means that the scheduler panics whichever events and apps are kept from it.
var ErrPanics = errors.New("the scheduler keeps failing, and no event or app is to blame; this is a fault in allot, and the log has its stack")

// failedRound is a panic in the scheduler. Nothing of its round was committed.
type failedRound struct {
	error
	batch  scheduler.Batch
	polled []consumers.Position
	// alone is set if the round was a second try with one event at most. source says where that event was read.
	alone  bool
	source string
}

// quarantine is what this process has learnt from panics.
type quarantine struct {
	// While isolating is set, each event has a round of its own. That lasts from a panic until reading
	// reaches until, which is where the input ended at the panic.
	isolating bool
	until     []consumers.Position
	// poison has the error that replaces each event that is to blame, by where the event was read.
	poison map[string]*schemas.EventError
	// setAside has the apps whose waiting work is held back. notices are the records that say so, which the next round publishes.
	setAside      []schemas.AppName
	notices       []schemas.Invalid
	unexplained   int
	unexplainedAt time.Time
}

// roundEach runs a round for each record, and then one for the timers.
func (l *loop) roundEach(ctx context.Context, records []consumers.Record) error {
	q := &l.quarantine
	alone := func(source string, err error) error {
		var failed *failedRound
		if errors.As(err, &failed) {
			failed.alone, failed.source = true, source
		}
		return err
	}
	for i := range records {
		record := &records[i]
		source := replica.Where(l.options.Link, record)
		if replacement := q.poison[source]; replacement != nil {
			record.Event, record.Err = nil, replacement
		}
		l.read = l.justPast(record)
		if err := l.round(ctx, records[i:i+1], l.heardInRound); err != nil {
			return alone(source, err)
		}
	}
	l.read = l.polled
	if err := l.round(ctx, nil, l.hearing.until); err != nil {
		return alone("", err)
	}
	if !slices.ContainsFunc(q.until, func(end consumers.Position) bool { return l.before(end) }) {
		q.isolating, q.until, q.poison = false, nil, nil
	}
	return nil
}

// before reports whether end's partition is being read, and has not got that far.
func (l *loop) before(end consumers.Position) bool {
	return slices.Contains(l.reading, end.Topic) && slices.ContainsFunc(l.read, func(at consumers.Position) bool {
		return at.Topic == end.Topic && at.Partition == end.Partition && at.TopicID == end.TopicID && at.Offset < end.Offset
	})
}

// justPast returns a copy of l.read that has moved past a record of the last poll.
func (l *loop) justPast(record *consumers.Record) []consumers.Position {
	its := func(at consumers.Position) bool { return at.Topic == record.Topic && at.Partition == record.Partition }
	at := l.polled[slices.IndexFunc(l.polled, its)]
	at.Offset = record.Offset + 1
	return append(slices.DeleteFunc(slices.Clone(l.read), its), at)
}

// reviewSetAside forgets the apps that have ended, so that a later one with the same name is not held back.
func (l *loop) reviewSetAside() {
	q := &l.quarantine
	_ = l.survive("the apps that are set aside", func() { // survive logs the error
		q.setAside = slices.DeleteFunc(q.setAside, func(app schemas.AppName) bool { return l.sched.OpenApp(app) == nil })
	})
	l.options.Metrics.SetAside.Set(float64(len(q.setAside)))
}

// investigate settles what to keep from the scheduler next time. It refuses a request if the round passes
// without it. Else it sets aside the apps without which the round passes; else it refuses the event, if there is one.
func (e *Engine) investigate(ctx context.Context, failed *failedRound) error {
	q := &e.quarantine
	if !q.isolating {
		q.isolating, q.until = true, failed.polled
	}
	if !failed.alone {
		// A round with no events may pass after every rebuild and fail again soon after, so its panics are counted.
		if len(failed.batch.Inputs) == 0 {
			return e.countUnexplained(ctx, failed)
		}
		return nil
	}
	t := trial{ctx: ctx, options: e.options, batch: failed.batch, setAside: q.setAside}
	suspect := t.suspect(failed.source != "")
	var culprits []schemas.AppName
	switch suspect.(type) {
	case *schemas.Request, *schemas.EventError:
	default:
		culprits = t.culprits()
	}
	switch {
	case t.err != nil:
		return t.err
	case len(culprits) > 0:
		e.options.Logger.Error("setting aside the apps that make the scheduler fail; they are kept, and the next process to lead tries them again", "apps", culprits)
		q.holdBack(culprits, failed.error)
	case suspect != nil && q.canRefuse(failed.source, suspect):
		e.options.Logger.Error("refusing the event that makes the scheduler fail", "source", failed.source)
		q.refuse(failed.source, suspect, failed.error)
	default:
		return e.countUnexplained(ctx, failed)
	}
	q.unexplained = 0
	return nil
}

func (q *quarantine) holdBack(apps []schemas.AppName, cause error) {
	q.setAside = append(q.setAside, apps...)
	for _, app := range apps {
		message := fmt.Sprintf("the app's waiting work is set aside until another process leads, because with it %v", cause)
		q.notices = append(q.notices, schemas.NewInvalid(describeApp(app), message, nil))
	}
}

func describeApp(app schemas.AppName) string {
	if app.Source == "" {
		return "app " + app.Name
	}
	return "app " + app.Name + " of source " + app.Source
}

// canRefuse reports whether refusing the event would change anything. It would not if the event has been replaced by an empty error already.
func (q *quarantine) canRefuse(source string, event schemas.Event) bool {
	replacement, invalid := event.(*schemas.EventError)
	if !invalid || q.poison[source] == nil {
		return true
	}
	return replacement.App != "" || replacement.Node != "" || replacement.Order != "" || replacement.Outcome != nil
}

// refuse replaces an event by an error that has only what its answer needs. If that error causes a panic too, it is replaced by an empty one.
func (q *quarantine) refuse(source string, event schemas.Event, cause error) {
	replacement := schemas.Refuse(event, cause.Error())
	if q.poison[source] != nil {
		replacement.Route = nil
	}
	if q.poison == nil {
		q.poison = map[string]*schemas.EventError{}
	}
	q.poison[source] = replacement
}

// countUnexplained counts a panic that nothing explains, and waits, so that there is no hot loop.
func (e *Engine) countUnexplained(ctx context.Context, failed *failedRound) error {
	q := &e.quarantine
	if time.Since(q.unexplainedAt) > unexplainedMemory {
		q.unexplained = 0
	}
	q.unexplained++
	q.unexplainedAt = time.Now()
	if q.unexplained >= maxUnexplained {
		return fmt.Errorf("%w: %w", ErrPanics, failed.error)
	}
	retry.Pause(ctx, time.Duration(q.unexplained)*time.Second)
	return nil
}
