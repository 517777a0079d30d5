// Package retention deletes the embedded broker's old records, by age and to keep within a bound in bytes.
//
// The broker's own limits would delete whatever is oldest. This package never deletes from the
// journal, nor an event that the journal does not show as read. If unread events fill their
// topic's share of the bound, the broker refuses further ones until some have been read.
package retention

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/time/rate"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// The defaults of Options.
const (
	DefaultAge      = 7 * 24 * time.Hour
	DefaultMaxBytes = 10 << 30
)

const (
	// heartbeatAge is short, since a later heartbeat says it all again. Samples are kept for `allot export`.
	heartbeatAge = time.Hour
	// rollupAge gives a reader of the metrics topic time to come back. `allot status` needs only the last two sets.
	rollupAge = 6 * time.Hour
	// maxOverdue lets old records gather, since each deletion may rewrite a file.
	maxOverdue = 10 * time.Minute

	passInterval      = time.Second
	passTimeout       = time.Minute
	complaintInterval = time.Minute
)

// Options says what to keep, and of which topics.
type Options struct {
	// Age is how long records are kept, and MaxBytes bounds their sum. Each has its default if 0.
	Age      time.Duration
	MaxBytes int64
	// Dir is the broker's data folder. Link and Conn both lead to the broker.
	Dir  string
	Link connect.Link
	Conn *nats.Conn
	// Committed returns how far the journal shows each input as read.
	Committed func() []consumers.Position
	// Health returns an error while the broker takes no writes.
	Health func() error
	Logger *slog.Logger
}

// Keeper applies Options to one scheduler's topics.
type Keeper struct {
	options Options
	js      jetstream.JetStream
	// graceEnd is when the records that an earlier version promised to keep have expired.
	graceEnd time.Time
	sampler  sampler
	// unsettled has the topics whose last change of limits failed.
	unsettled map[schemas.Topic]bool
}

// New must come before the topics are created, so that it can tell a new data folder from an old one.
func New(ctx context.Context, options Options) (*Keeper, error) {
	js, err := jetstream.New(options.Conn)
	if err != nil {
		return nil, err
	}
	k := &Keeper{options: options, js: js, sampler: sampler{link: options.Link}, unsettled: map[schemas.Topic]bool{}}
	account, err := js.AccountInfo(ctx)
	if err != nil {
		return nil, err
	}
	k.graceEnd, err = keepGraceEnd(options.Dir, account.Streams > 0)
	return k, err
}

// Run deletes records until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	complaints := rate.Sometimes{Interval: complaintInterval}
	for {
		err := k.Pass(ctx, time.Now())
		if err != nil && ctx.Err() == nil && k.options.Health() == nil {
			complaints.Do(func() { k.options.Logger.Warn("cannot delete the embedded broker's old records", "error", err) })
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(passInterval):
		}
	}
}

// topic is what the broker holds of one of the scheduler's topics.
type topic struct {
	name schemas.Topic
	*jetstream.StreamInfo
	input bool
	// The records from start up to read may be deleted.
	start, read int64
}

// Pass deletes what is due at a moment.
func (k *Keeper) Pass(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	topics, otherBytes, err := k.list(ctx)
	if err != nil {
		return err
	}
	bound := k.bound(now)
	ofCopies, copyBytes := copyLevel(topics, bound)
	shared := slices.DeleteFunc(slices.Clone(topics), func(t topic) bool { return isCopy(t.name) })
	ofShared := levelFor(shared, otherBytes+copyBytes, bound)
	share := inputShare(topics, bound)
	var failures error
	for _, t := range topics {
		level := ofShared
		if isCopy(t.name) {
			level = ofCopies
		}
		expired, err := k.expired(ctx, t, now)
		below := min(max(expired, t.startToFit(level)), t.read)
		if below > t.start {
			err = errors.Join(err, k.trim(ctx, t, below))
		}
		failures = errors.Join(failures, err, k.limit(ctx, t, share))
		if ctx.Err() != nil {
			break // Each further topic would only fail in the same way.
		}
	}
	return failures
}

// list returns the topics that may be trimmed, and the size of the rest, such as the journal.
func (k *Keeper) list(ctx context.Context) (topics []topic, otherBytes int64, _ error) {
	committed := k.options.Committed()
	streams := k.js.ListStreams(ctx)
	for info := range streams.Info() {
		name, ours := strings.CutPrefix(strings.Join(info.Config.Subjects, " "), k.options.Link.Prefix+".")
		t := topic{name: schemas.Topic(name), StreamInfo: info, start: int64(max(1, info.State.FirstSeq)) - 1, read: int64(info.State.LastSeq)}
		switch {
		case ours && isInput(t.name):
			t.input, t.read = true, k.readUpTo(ctx, t, committed)
			topics = append(topics, t)
		case ours && isExpendable(t.name):
			topics = append(topics, t)
		default:
			otherBytes += t.bytes()
		}
	}
	return topics, otherBytes, streams.Err()
}

// readUpTo returns the offset below which an input's events are known to have been read.
func (k *Keeper) readUpTo(ctx context.Context, t topic, committed []consumers.Position) int64 {
	i := slices.IndexFunc(committed, func(at consumers.Position) bool { return at.Topic == t.name })
	if i < 0 || committed[i].Offset <= t.start {
		return 0
	}
	// The offset says nothing of a topic that has since been made anew or cut short.
	present, err := k.options.Link.Log.Describe(ctx, k.options.Link.Name(t.name))
	if err != nil || present.ID != committed[i].TopicID || committed[i].Offset > int64(t.State.LastSeq) {
		return 0
	}
	return committed[i].Offset
}

func isInput(name schemas.Topic) bool {
	_, takesRequests := name.Source()
	return takesRequests || name == schemas.TopicOutcomes || name == schemas.TopicHeartbeats || name == schemas.TopicAdmin
}

// isExpendable reports whether a topic loses its old records whether or not they have been read.
func isExpendable(name schemas.Topic) bool {
	switch name {
	case schemas.TopicDecisions, schemas.TopicResults, schemas.TopicMetrics, schemas.TopicRejects, schemas.TopicOutput, connect.TopicHeartbeatSamples:
		return true
	}
	return isCopy(name)
}

// expired returns the offset below which a topic's records are too old.
func (k *Keeper) expired(ctx context.Context, t topic, now time.Time) (int64, error) {
	age := cmp.Or(k.options.Age, DefaultAge)
	kind, _ := t.name.Split()
	if now.After(k.graceEnd) {
		switch kind {
		case schemas.TopicHeartbeats:
			age = min(age, heartbeatAge)
		case schemas.TopicMetrics:
			age = min(age, rollupAge)
		}
	}
	if kind == schemas.TopicMetrics {
		now = t.State.LastTime // The latest rollups stay, however seldom they come.
	}
	cutoff := now.Add(-age)
	switch {
	case t.read <= t.start || t.State.FirstTime.After(cutoff.Add(-min(age/10, maxOverdue))):
		return t.start, nil
	case t.State.LastTime.Before(cutoff):
		return int64(t.State.LastSeq), nil
	}
	return k.offsetAt(ctx, t, cutoff)
}

// offsetAt returns the offset of the first record that was stored at or after a time. nats.go has no call for this.
func (k *Keeper) offsetAt(ctx context.Context, t topic, at time.Time) (int64, error) {
	query := fmt.Sprintf(`{"start_time":%q}`, at.UTC().Format(time.RFC3339Nano))
	reply, err := k.options.Conn.RequestWithContext(ctx, "$JS.API.STREAM.MSG.GET."+t.Config.Name, []byte(query))
	if err != nil {
		return 0, err
	}
	var answer struct {
		Message struct{ Seq int64 }
		Error   *jetstream.APIError
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return 0, err
	}
	if answer.Error != nil {
		return 0, fmt.Errorf("find the old records of %s: %w", t.name, answer.Error)
	}
	return answer.Message.Seq - 1, nil
}

func (k *Keeper) trim(ctx context.Context, t topic, below int64) (err error) {
	if t.name == schemas.TopicHeartbeats {
		if below, err = k.sampler.sample(ctx, t.start, below); err != nil {
			return err
		}
	}
	link := k.options.Link
	return link.Trimmer.Trim(ctx, broker.Position{Partition: broker.Partition{Topic: link.Name(t.name)}, Offset: below})
}
