// Package bridge copies the decisions topic from Kafka to a NATS subject for each node, and reads one node's.
//
// Each batch is stored atomically with a checkpoint of the Kafka positions after it, and only if
// the stream ends where its writer thinks. So after any failure the last checkpoint says exactly
// where to go on, and of two writers at most one stores a decision.
package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

const (
	// pulse is the longest time between checkpoints, by which readers know that a bridge runs.
	pulse = 5 * time.Second
	// maxDelay is how far behind Kafka a bridge may be, and still count as up to date.
	maxDelay     = 5 * time.Second
	standbyPause = 100 * time.Millisecond
)

// checkpoint ends each batch.
type checkpoint struct {
	// Created tells this stream from an earlier one of the same name.
	Created   time.Time            `json:"created"`
	Positions []consumers.Position `json:"positions"`
	// Behind means that what has been delivered may since have been withdrawn.
	Behind bool `json:"behind"`
}

func decodeCheckpoint(record broker.Record) (c checkpoint, _ error) {
	if err := json.Unmarshal(record.Value, &c); err != nil {
		return c, fmt.Errorf("the checkpoint at sequence %d is not allot's: %w", record.Offset+1, err)
	}
	return c, nil
}

// Run delivers decisions whenever leading reports true, until ctx ends. It has connections
// of its own, and logs and outlasts every failure, so it never holds up the scheduler.
func Run(ctx context.Context, options connect.Options, leading func() bool) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler)).With("part", "bridge")
	w := writer{options: options, leading: leading, outage: retry.NewMonitor(options.Logger).Call()}
	for ctx.Err() == nil {
		pause := standbyPause
		if leading() {
			if err := w.connectAndCopy(ctx); err != nil && ctx.Err() == nil {
				pause = w.outage.Failed(err)
			}
		}
		retry.Pause(ctx, pause)
	}
}

type writer struct {
	options connect.Options
	leading func() bool
	outage  retry.Call
	// batchRecords is the most that one batch holds. It shrinks if the server refuses so many.
	batchRecords int

	stream   *nats.NodeStream
	end      int64
	last     checkpoint
	storedAt time.Time
}

func (w *writer) connectAndCopy(ctx context.Context) error {
	log, err := connect.DialNodeNATS(ctx, w.options)
	if err != nil {
		return err
	}
	defer log.Close()
	link, err := connect.Dial(ctx, w.options)
	if err != nil {
		return err
	}
	defer link.Log.Close()
	if w.stream, err = log.CreateNodeStream(ctx, link.Prefix); err != nil {
		return err
	}
	w.batchRecords = nats.MaxNodeRecords
	if err := w.recall(ctx); err != nil {
		return err
	}
	err = w.copy(ctx, link)
	if errors.Is(err, consumers.ErrDeleted) || errors.Is(err, consumers.ErrPastEnd) {
		w.options.Logger.Error("Kafka no longer has the next decision to deliver; going on from the oldest that it has", "error", err)
		err = w.passGap(ctx, link)
		if err == nil {
			err = w.store(ctx, nil, w.last.Positions, true)
		}
	}
	return err
}

// recall finds where the last writer stopped.
func (w *writer) recall(ctx context.Context) error {
	held := w.stream.Held
	w.end, w.last, w.storedAt = held.End, checkpoint{}, time.Time{}
	if held.Start == held.End {
		return nil
	}
	record, found, err := w.stream.Checkpoint(ctx)
	if err != nil {
		return err
	}
	if !found || record.Offset+1 != held.End {
		return errors.New("the stream of nodes does not end with a checkpoint: a replica trails, or another program writes to it")
	}
	w.last, err = decodeCheckpoint(record)
	return err
}

// passGap moves each position that Kafka does not hold to the start of its partition.
func (w *writer) passGap(ctx context.Context, link connect.Link) error {
	ranges, err := link.Offsets(ctx, schemas.TopicDecisions)
	if err != nil {
		return err
	}
	info, err := link.Log.Describe(ctx, link.Name(schemas.TopicDecisions))
	if err != nil {
		return err
	}
	positions := make([]consumers.Position, len(ranges))
	for i, held := range ranges {
		positions[i] = consumers.Position{Topic: schemas.TopicDecisions, Partition: i, Offset: held.Start}
	}
	for _, at := range w.last.Positions {
		sameTopic := at.TopicID == "" || at.TopicID == info.ID
		if sameTopic && at.Partition >= 0 && at.Partition < len(ranges) && ranges[at.Partition].Check(at.Offset) == nil {
			positions[at.Partition] = at
		}
	}
	w.last.Positions = positions
	return nil
}

func (w *writer) copy(ctx context.Context, link connect.Link) error {
	consumer, err := consumers.New(ctx, link, consumers.Subscription{Topics: []schemas.Topic{schemas.TopicDecisions}, Resume: w.last.Positions})
	if err != nil {
		return err
	}
	for w.leading() {
		reached := consumer.Positions()
		records, err := consumer.Poll(ctx)
		if err != nil {
			return err
		}
		behind := time.Since(consumer.ReadUntil(schemas.TopicDecisions)) > maxDelay
		if len(records) > 0 || behind != w.last.Behind || time.Since(w.storedAt) >= pulse {
			if err := w.storeAll(ctx, records, reached, consumer.Positions(), behind); err != nil {
				return err
			}
		}
	}
	return nil
}

// storeAll stores the records between two positions, in as many batches as it takes.
func (w *writer) storeAll(ctx context.Context, records []consumers.Record, from, to []consumers.Position, behind bool) error {
	for {
		batch := records[:min(len(records), w.batchRecords)]
		reached, last := to, len(batch) == len(records)
		if !last {
			reached = after(from, batch)
		}
		err := w.store(ctx, batch, reached, behind || !last)
		switch {
		case errors.Is(err, broker.ErrTooLarge) && len(batch) > 1:
			w.batchRecords = len(batch) / 2
		case err != nil || last:
			return err
		default:
			from, records = reached, records[len(batch):]
		}
	}
}

// after returns positions, moved past records.
func after(positions []consumers.Position, records []consumers.Record) []consumers.Position {
	positions = slices.Clone(positions)
	for _, record := range records {
		for len(positions) <= record.Partition {
			positions = append(positions, consumers.Position{Topic: record.Topic, Partition: len(positions)})
		}
		at := &positions[record.Partition]
		at.Offset = record.Offset + 1
		if record.Decision != nil {
			at.Seq = record.Decision.Head().Seq
		}
	}
	return positions
}

func (w *writer) store(ctx context.Context, records []consumers.Record, reached []consumers.Position, behind bool) error {
	batch := make([]broker.Record, 0, len(records))
	for _, record := range records {
		// The key is the node, even in a kind of decision that this version cannot read.
		if len(record.Key) == 0 || len(record.Key) > schemas.MaxNameBytes || len(record.Value) > schemas.MaxEventBytes {
			w.options.Logger.Warn("passing over a record that is no node's decision", "partition", record.Partition, "offset", record.Offset)
			continue
		}
		batch = append(batch, broker.Record{Key: record.Key, Value: record.Value})
	}
	next := checkpoint{Created: w.stream.Created, Positions: reached, Behind: behind}
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if w.end, err = w.stream.Append(ctx, w.end, batch, encoded); err != nil {
		return fmt.Errorf("deliver to NATS: %w", err)
	}
	w.last, w.storedAt = next, time.Now()
	w.outage.Succeeded()
	return nil
}
