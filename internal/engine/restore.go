package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/copies"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/statefile"
	"example.com/allot/schemas"
)

// Backup is a saved state that this version has read to its end, and can Restore once. Close it after use.
type Backup struct {
	options Options
	state   *statefile.State
	past    *history
}

// OpenBackup needs no Link, so that a state which cannot be used is refused before a broker is touched.
func OpenBackup(options Options, state *statefile.State) (*Backup, error) {
	o := options.withDefaults()
	b := &Backup{options: o, state: state, past: newHistory(o)}
	if err := b.replay(); err != nil {
		b.Close()
		return nil, statefile.Explain(err)
	}
	return b, nil
}

func (b *Backup) replay() error {
	if err := b.state.Journal.Replay(b.past); err != nil {
		return err
	}
	if b.past.LastRound == 0 {
		return errors.New("it has no round")
	}
	var owed output
	for _, value := range b.state.Decisions {
		decision, err := schemas.DecodeDecision(value)
		if err != nil {
			return err
		}
		owed.decisions = append(owed.decisions, decision)
	}
	for _, value := range b.state.Rejects {
		invalid, err := schemas.DecodeInvalid(value)
		if err != nil {
			return err
		}
		owed.invalids = append(owed.invalids, invalid)
	}
	b.past.Unpublished = append([]item{{Output: owed}}, b.past.Unpublished...)
	return nil
}

// Close frees the state.
func (b *Backup) Close() { b.past.close() }

// Restore starts an empty broker from the state, and returns the seq after which decisions go on.
// stale says that a cluster may have decided on from this state. The journal counts only once its
// last record is written, and until then the same state can be restored again.
func (b *Backup) Restore(ctx context.Context, link connect.Link, stale bool) (seq uint64, _ error) {
	b.options.Link = link
	writer, err := b.claim(ctx)
	if err != nil {
		return 0, err
	}
	if err := b.write(ctx, writer, stale); err != nil {
		return 0, fmt.Errorf("the restore is unfinished, so run it again: %w", err)
	}
	return b.past.sched.Seq(), nil
}

// claim writes nothing to a broker on which a cluster has run.
func (b *Backup) claim(ctx context.Context) (*journal.Writer, error) {
	o, link := b.options, b.options.Link
	topic := link.Name(schemas.TopicJournal)
	// Two final saves of one cluster have one name, since the later only adds events.
	name := fmt.Appendf(nil, "round %d at %d, seq %d", b.past.LastRound, int64(b.past.LastTime), b.past.sched.Seq())
	resumes, err := journal.CheckUnused(ctx, link.Log, topic, link.Retries, name)
	if errors.Is(err, broker.ErrNoTopic) {
		err = nil
	}
	if err == nil && !resumes {
		err = checkNeverPublished(ctx, link)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot restore to %s: %w", topic, err)
	}
	// The journal comes first, so that it says as early as can be that a restore has begun.
	if err := link.Log.EnsureTopics(ctx, broker.Topic{Name: topic, Partitions: 1, Journal: true}); err != nil {
		return nil, err
	}
	writer, err := journal.BeginRestore(ctx, link.Log, topic, link.Retries, o.NewID(), name)
	if err != nil {
		return nil, fmt.Errorf("claiming %s: %w", topic, err)
	}
	writer.PartBytes = o.Sizes.PartBytes
	return writer, nil
}

// checkNeverPublished refuses the topics of a cluster whose journal is gone, since all its old events would be read again.
func checkNeverPublished(ctx context.Context, link connect.Link) error {
	for _, topic := range sequencedTopics() {
		ranges, err := link.Offsets(ctx, topic)
		if err != nil && !errors.Is(err, broker.ErrNoTopic) {
			return err
		}
		for _, held := range ranges {
			if held.End > 0 {
				return fmt.Errorf("%s shows that a cluster has run here; delete all of that cluster's topics first", link.Name(topic))
			}
		}
	}
	return nil
}

func (b *Backup) write(ctx context.Context, writer *journal.Writer, stale bool) error {
	o, past := b.options, b.past
	if err := o.Link.Log.EnsureTopics(ctx, o.Link.Topics(o.Partitions)...); err != nil {
		return err
	}
	var restored []broker.Position
	for _, input := range b.state.Unread {
		if err := b.writeInput(ctx, input); err != nil {
			return err
		}
		held, err := o.Link.Offsets(ctx, input.Topic)
		if err != nil {
			return err
		}
		restored = append(restored, broker.Position{Partition: broker.Partition{Topic: string(input.Topic)}, Offset: held[0].End})
	}
	// Offsets, identities and numbers of partitions were the old broker's.
	here := replica.NewProgress()
	here.Add(&journal.Round{
		Number: past.LastRound, Time: past.LastTime, ConfigFile: past.ConfigFile, FileAsOf: past.FileAsOf,
		Copied: copies.FromTheStart(), Restored: restored,
	})
	past.Progress = here
	if err := past.publishUnpublished(ctx, o, nil); err != nil {
		return err
	}
	if stale {
		now := replica.NewClock(o.Wall(), past.LastTime).Base
		past.sched.SkipTo(now, seqAbove(now))
		past.sched.SkipAttempts(now)
		past.Add(&journal.Round{Number: past.LastRound + 1, Time: now})
	}
	_, err := past.writeSnapshot(ctx, writer, o.Sizes.PieceBytes)
	return err
}

// writeInput adds the events that the topic lacks, since an unfinished restore may have written some.
// All go to the first partition, because only one partition keeps their order. A leader reads them before the other partitions.
func (b *Backup) writeInput(ctx context.Context, input statefile.Input) error {
	link := b.options.Link
	if sourceOf(input.Topic) != "" {
		if err := createInput(ctx, b.options, input.Topic); err != nil {
			return err
		}
	}
	to := broker.Partition{Topic: link.Name(input.Topic)}
	// After an append that failed, the topic is read again, so that what landed of it is not written twice.
	return link.Retries.Do(ctx, func() error {
		missing, err := missingFrom(ctx, link, input)
		for err == nil && len(missing) > 0 {
			count, _ := broker.Fitting(missing, broker.MaxAppendBytes)
			_, err = link.Log.Append(ctx, to, missing[:count])
			missing = missing[count:]
		}
		return err
	})
}

func missingFrom(ctx context.Context, link connect.Link, input statefile.Input) (missing []broker.Record, _ error) {
	ranges, err := link.Offsets(ctx, input.Topic)
	if err != nil {
		return nil, err
	}
	present := map[[sha256.Size]byte]int{}
	from := broker.Position{Partition: broker.Partition{Topic: link.Name(input.Topic)}, Offset: ranges[0].Start}
	err = replica.Scan(ctx, link, from, ranges[0].End, func(record broker.Record) { present[sha256.Sum256(record.Value)]++ })
	if err != nil {
		return nil, err
	}
	for _, event := range input.Events {
		digest := sha256.Sum256(event.Value)
		if present[digest] > 0 {
			present[digest]--
			continue
		}
		missing = append(missing, broker.Record{Key: event.Key, Value: event.Value, Traceparent: string(event.Traceparent)})
	}
	return missing, nil
}
