package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// A repair that is fenced waits longer each time, so that several do not fence each other for ever.
const (
	firstRepairPause = 100 * time.Millisecond
	maxRepairPause   = 10 * time.Second
)

// Repair makes a journal with which Run can go on past every gap, and describes each gap and
// what is lost by it. If there is none, or in a dry run, it writes nothing and fences nobody.
//
// It tries again when it is fenced, because a supervisor may keep starting engines, each of which
// claims the journal before it meets the gap.
func Repair(ctx context.Context, options Options, dryRun bool) (findings []string, _ error) {
	o := options.withDefaults()
	for pause := firstRepairPause; ; pause = min(2*pause, maxRepairPause) {
		// An attempt that seemed to fail may have been stored, and the next then finds nothing more to say.
		found, err := repairOnce(ctx, o, dryRun)
		if len(found) > 0 {
			findings = found
		}
		if err == nil {
			return findings, nil
		}
		if !errors.Is(err, journal.ErrFenced) && !errors.Is(err, journal.ErrOvertaken) {
			return nil, err
		}
		o.Logger.Warn("another process wrote to the journal, so the repair starts again; if this goes on, stop `allot serve`", "cause", err)
		retry.Pause(ctx, pause)
	}
}

func repairOnce(ctx context.Context, o Options, dryRun bool) (findings []string, _ error) {
	d, err := diagnose(ctx, o)
	if err != nil {
		return nil, err
	}
	defer d.past.close()
	if dryRun || len(d.findings) == 0 {
		return d.findings, nil
	}
	writer, stands, err := d.claim(ctx)
	if err != nil {
		return nil, err
	}
	if !stands {
		d.past.close()
		d, err = diagnose(ctx, o)
		if err != nil {
			return nil, err
		}
		defer d.past.close()
	}
	if err := d.mend(ctx, writer); err != nil {
		return d.findings, fmt.Errorf("the repair is unfinished, so run it again: %w", err)
	}
	return d.findings, nil
}

// claim takes the journal, and reports whether the diagnosis still stands: a leader may have gone on until the claim.
// A second diagnosis reads the whole journal, which would give a restarting engine the time to fence every attempt.
func (d *diagnosis) claim(ctx context.Context) (_ *journal.Writer, stands bool, _ error) {
	o := d.options
	if d.damaged || d.behind {
		writer, err := journal.Seize(ctx, o.Link.Log, o.Link.Name(schemas.TopicJournal), o.Link.Retries, o.NewID())
		return writer, false, err
	}
	diagnosed := d.past.LastRound
	writer, err := d.past.Journal.Claim(ctx, o.NewID())
	return writer, d.past.LastRound == diagnosed, err
}

// diagnosis is the state that can be saved, and the round that takes it past the gaps.
type diagnosis struct {
	options  Options
	past     *history
	damaged  bool // the journal cannot be read from its start to its end
	behind   bool // it lacks decisions that have been published
	round    journal.Round
	findings []string
}

func (d *diagnosis) note(format string, args ...any) {
	d.findings = append(d.findings, fmt.Sprintf(format, args...))
}

func diagnose(ctx context.Context, o Options) (*diagnosis, error) {
	out, err := replica.ReadOutputs(ctx, o.Link, sequencedTopics(), replica.RecordsChecked)
	if err != nil {
		return nil, err
	}
	past, damage, err := salvage(ctx, o)
	if err != nil {
		return nil, err
	}
	d := &diagnosis{options: o, past: past, damaged: damage != nil}
	d.round = journal.Round{Time: replica.NewClock(o.Wall(), past.LastTime).Base, Seq: past.sched.Seq()}
	if d.damaged {
		d.note("%v. All up to round %d is kept; the rest of the journal is deleted.", damage, past.LastRound)
	}
	behind := out.Check(o.Link, past.LastRound, past.sched.Seq())
	d.behind = behind != nil
	if d.behind || d.damaged {
		err = d.raiseSeq(ctx, behind)
	}
	if err == nil {
		err = d.checkOutputs(ctx)
	}
	if err == nil {
		err = d.checkInputs(ctx, past.LastRound == 0 && out.Used)
	}
	if err != nil {
		past.close()
		return nil, err
	}
	return d, nil
}

func (d *diagnosis) raiseSeq(ctx context.Context, behind error) error {
	out, err := replica.ReadOutputs(ctx, d.options.Link, sequencedTopics(), recordsScanned)
	if err != nil {
		return err
	}
	d.round.Seq = max(d.round.Seq, out.Seq)
	if out.Expired {
		// The highest seq may be among the deleted records.
		d.round.Seq = max(d.round.Seq, seqAbove(d.round.Time))
	}
	const unknown = "Containers that allot does not know are declared lost if their nodes list them"
	switch {
	case behind == nil:
	case d.past.LastRound == 0:
		d.note("%v. All state is lost: requests, config events and drains must be sent again. "+
			"The events on the input topics are skipped, so that old work does not run again. %s.", behind, unknown)
	default:
		d.note("%v. The later decisions are forgotten and their events are read again, so work may run twice, under the same names. %s.", behind, unknown)
	}
	if d.round.Seq > d.past.sched.Seq() {
		d.note("seq goes on from %d.", d.round.Seq+1)
	}
	return nil
}

// seqAbove is surely above every seq so far: it is a million for each second since 1970.
func seqAbove(now schemas.Time) uint64 { return uint64(now) * 1000 }

func (d *diagnosis) checkOutputs(ctx context.Context) error {
	link := d.options.Link
	for _, topic := range sequencedTopics() {
		info, err := replica.Describe(ctx, link, topic)
		if err != nil {
			return err
		}
		d.round.Outputs = append(d.round.Outputs, journal.Output{Topic: topic, Partitions: info.Partitions})
	}
	if err := checkOutputs(link, d.round.Outputs, d.past.Outputs); err != nil {
		d.note("%v. Nothing is lost, but a key's later records may be in another partition than its earlier ones.", err)
	}
	return nil
}

// checkInputs leaves a gap in the heartbeats to the leader, which goes past it by itself.
func (d *diagnosis) checkInputs(ctx context.Context, skipAll bool) error {
	link := d.options.Link
	journalInfo, err := replica.Describe(ctx, link, schemas.TopicJournal)
	if err != nil {
		return err
	}
	marks := d.past.Bookmarks(journalInfo.ID)
	for _, topic := range inputTopics(d.past.sched.Config()) {
		held, err := replica.Measure(ctx, link, topic)
		if sourceOf(topic) != "" && broker.Permanent(err) { // it stays paused, and stops nobody else
			continue
		}
		if errors.Is(err, broker.ErrNoTopic) {
			return fmt.Errorf("%w (start `allot serve` once, which creates the topic)", err)
		}
		if err != nil {
			return err
		}
		next, losses := held.PassGaps(link, marks[topic])
		switch {
		case skipAll:
			for i := range held.Ranges {
				next.Offsets[i] = held.Ranges[i].End
			}
		case topic == schemas.TopicHeartbeats:
			continue
		default:
			d.findings = append(d.findings, losses...)
		}
		d.round.Inputs = append(d.round.Inputs, d.past.Moved(next.Positions(topic))...)
		d.round.Topics = append(d.round.Topics, journal.Topic{Name: topic, ID: next.ID})
	}
	return nil
}

// mend publishes the output that is committed but unpublished, and then commits the round. A damaged journal is replaced by a snapshot.
func (d *diagnosis) mend(ctx context.Context, writer *journal.Writer) error {
	o, past, round := d.options, d.past, &d.round
	if err := d.publish(ctx); err != nil {
		return err
	}
	round.Number, round.Published = past.LastRound+1, past.LastRound
	round.Effects = past.sched.SkipTo(round.Time, round.Seq).Effects
	if !d.damaged {
		return writer.Commit(ctx, round)
	}
	past.Add(round)
	start, err := past.writeSnapshot(ctx, writer, o.Sizes.PieceBytes)
	if err != nil {
		return err
	}
	return o.Link.Retries.Do(ctx, func() error { return o.Link.Trimmer.Trim(ctx, replica.JournalAt(o.Link, start)) })
}

// writeSnapshot writes the whole state at once, and returns where it starts.
func (h *history) writeSnapshot(ctx context.Context, writer *journal.Writer, pieceBytes int) (start int64, err error) {
	start, err = writer.StartSnapshot(ctx, h.Sum(h.sched.Seq()))
	for snapshot, last := h.sched.BeginSnapshot(), false; err == nil && !last; {
		var data []byte
		data, last = snapshot.Next(pieceBytes)
		err = writer.AddPiece(ctx, data, last)
	}
	return start, err
}

// publish sends repeats to the partitions of their first copies, as far as those still exist.
func (d *diagnosis) publish(ctx context.Context) error {
	partitions := map[schemas.Topic]int{}
	for _, now := range d.round.Outputs {
		partitions[now.Topic] = min(now.Partitions, cmp.Or(d.past.Outputs[now.Topic], now.Partitions))
	}
	return d.past.publishUnpublished(ctx, d.options, partitions)
}
