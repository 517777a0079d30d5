package retention

import (
	"bytes"
	"context"
	"maps"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

const (
	// sampleInterval is half of how far `allot export` looks back for a node's heartbeat.
	sampleInterval = 5 * time.Minute
	// maxSampledBytes keeps a long backlog of heartbeats from holding up a pass.
	maxSampledBytes = 16 << 20
)

// sampler copies some heartbeats before they are deleted, so that `allot export` can still tell
// which nodes a period had: each that says something new, and one for each node every sampleInterval.
type sampler struct {
	link connect.Link
	// last has the latest sample of each node that is heard from.
	last map[string]sample
}

type sample struct {
	// says is the heartbeat without the fields that change all the time.
	says []byte
	at   time.Time
}

// sample goes through the heartbeats from one offset towards another, and returns how far it got.
func (s *sampler) sample(ctx context.Context, from, to int64) (int64, error) {
	at := broker.Position{Partition: broker.Partition{Topic: s.link.Name(schemas.TopicHeartbeats)}, Offset: from}
	last := map[string]sample{}
	maps.Copy(last, s.last)
	var samples []broker.Record
	var latest time.Time
	for read := 0; at.Offset < to && read < maxSampledBytes; {
		batches, err := s.link.Log.Fetch(ctx, []broker.Position{at}, broker.FetchLimits{MaxBytes: broker.MaxAppendBytes})
		if err != nil {
			return 0, err
		}
		if batches[0].Err != nil {
			return 0, batches[0].Err
		}
		for _, record := range batches[0].Records {
			if record.Offset < to {
				samples = appendIfNew(samples, last, record)
				read, latest = read+record.Size(), record.Time
			}
		}
		at.Offset = min(batches[0].Next, to)
	}
	if err := s.store(ctx, samples); err != nil {
		return 0, err
	}
	maps.DeleteFunc(last, func(_ string, old sample) bool { return latest.Sub(old.at) >= sampleInterval })
	s.last = last
	return at.Offset, nil
}

// appendIfNew appends the sample of a record, if one is due, and notes it in last.
func appendIfNew(samples []broker.Record, last map[string]sample, record broker.Record) []broker.Record {
	heartbeat, valid := schemas.Leniently(schemas.DecodeLiveEvent(record.Value)).(*schemas.Heartbeat)
	if !valid {
		return samples
	}
	heartbeat.Time, heartbeat.Running, heartbeat.Meta = nil, nil, nil
	says, err := schemas.AppendEvent(nil, heartbeat)
	before := last[heartbeat.Node]
	if err != nil || bytes.Equal(says, before.says) && record.Time.Sub(before.at) < sampleInterval {
		return samples
	}
	heartbeat.Time = new(schemas.Time(record.Time.UnixMilli()))
	dated, err := schemas.AppendEvent(nil, heartbeat)
	copied := broker.Record{Key: []byte(heartbeat.Node), Value: dated}
	if err != nil || copied.Size() > broker.MaxAppendBytes {
		return samples
	}
	last[heartbeat.Node] = sample{says, record.Time}
	return append(samples, copied)
}

func (s *sampler) store(ctx context.Context, samples []broker.Record) error {
	if len(samples) == 0 {
		return nil
	}
	name := s.link.Name(connect.TopicHeartbeatSamples)
	if err := s.link.Log.EnsureTopics(ctx, broker.Topic{Name: name, Partitions: 1}); err != nil {
		return err
	}
	for len(samples) > 0 {
		count, _ := broker.Fitting(samples, broker.MaxAppendBytes)
		if _, err := s.link.Log.Append(ctx, broker.Partition{Topic: name}, samples[:count]); err != nil {
			return err
		}
		samples = samples[count:]
	}
	return nil
}
