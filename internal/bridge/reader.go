package bridge

import (
	"context"
	"errors"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/nats"
	"example.com/allot/internal/retry"
)

const (
	// readWait also bounds the delay of a decision whose announcement was missed.
	readWait    = 2 * time.Second
	readRecords = 256
	// A bridge with no checkpoint for this long has stopped.
	maxSilence = 3 * pulse
)

var errNoBridge = errors.New("no decisions are being delivered on NATS: does `allot serve` have both --kafka and --nats, and this prefix?")

// Position is how far a node's subject has been read. The zero Position is its start.
type Position struct {
	Created time.Time `json:"created"`
	Offset  int64     `json:"offset"`
}

// Reader reads one node's decisions. It is not safe for concurrent use.
type Reader struct {
	node    string
	log     *nats.Log
	stream  *nats.NodeStream
	stored  <-chan struct{}
	retries *retry.Monitor
	// idle is set if the last Read left nothing to read.
	idle bool
	// pulsedAt is when the checkpoint was first seen to be the one at pulseOffset.
	pulsedAt    time.Time
	pulseOffset int64
}

// OpenReader connects to options.NodeNATS, and waits until a bridge has made its stream.
func OpenReader(ctx context.Context, options connect.Options, prefix, node string) (*Reader, error) {
	log, err := connect.DialNodeNATS(ctx, options)
	if err != nil {
		return nil, err
	}
	r := &Reader{node: node, log: log, retries: retry.NewMonitor(options.Logger), pulseOffset: -1}
	err = r.retries.Do(ctx, func() (err error) {
		r.stream, err = log.OpenNodeStream(ctx, prefix)
		if errors.Is(err, broker.ErrNoTopic) {
			return errNoBridge
		}
		return err
	})
	if err == nil {
		r.stored, err = r.stream.Watch(node)
	}
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return r, nil
}

// Close closes the connection.
func (r *Reader) Close() error { return r.log.Close() }

// End returns where the stream ended when the Reader was opened.
func (r *Reader) End() Position { return Position{r.stream.Created, r.stream.Held.End} }

// Read returns the decisions from a position on, and moves it. It waits only briefly for
// one, but rides out an outage. current means that Kafka has little or nothing newer for the node.
func (r *Reader) Read(ctx context.Context, at *Position) (decisions [][]byte, current bool, _ error) {
	if r.idle {
		select {
		case <-r.stored:
		case <-time.After(readWait):
		case <-ctx.Done():
		}
	}
	var last checkpoint
	if err := r.retries.Do(ctx, func() (err error) { last, err = r.liveCheckpoint(ctx); return err }); err != nil {
		return nil, false, err
	}
	next := *at
	if !next.Created.Equal(last.Created) {
		next = Position{Created: last.Created}
	}
	found := true
	for found && len(decisions) < readRecords {
		var record broker.Record
		err := r.retries.Do(ctx, func() (err error) {
			record, found, err = r.stream.Next(ctx, r.node, next.Offset)
			return err
		})
		if err != nil {
			return nil, false, err
		}
		if found {
			decisions, next.Offset = append(decisions, record.Value), record.Offset+1
		}
	}
	*at, r.idle = next, !found
	return decisions, !found && !last.Behind, nil
}

func (r *Reader) liveCheckpoint(ctx context.Context) (checkpoint, error) {
	record, found, err := r.stream.Checkpoint(ctx)
	switch {
	case err != nil:
		return checkpoint{}, err
	case !found:
		return checkpoint{}, errNoBridge
	case record.Offset != r.pulseOffset:
		r.pulseOffset, r.pulsedAt = record.Offset, time.Now()
	}
	// Each clock is compared only with itself.
	if max(time.Since(r.pulsedAt), r.stream.OpenedAt.Sub(record.Time)) > maxSilence {
		return checkpoint{}, errNoBridge
	}
	return decodeCheckpoint(record)
}
