// Package pipeline measures `allot serve` on a broker, against a relay that moves the same records and decides nothing.
// The load and the relay cut and paste bytes, so that neither hides allot's cost behind JSON of its own.
package pipeline

import (
	"bytes"
	"context"
	"math"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/schemas"
)

// after returns what follows mark in record, up to a quote, a comma or a brace.
func after(record []byte, mark string) []byte {
	_, rest, _ := bytes.Cut(record, []byte(mark))
	return rest[:max(bytes.IndexAny(rest, `",}`), 0)]
}

func number(digits []byte) int {
	n, _ := strconv.Atoi(string(digits)) // the checker finds out about anything else
	return n
}

// reader reads every partition of some topics from the start.
type reader struct {
	link connect.Link
	from []broker.Position
}

func newReader(ctx context.Context, link connect.Link, topics ...schemas.Topic) (*reader, error) {
	r := &reader{link: link}
	for _, topic := range topics {
		ranges, err := link.Offsets(ctx, topic)
		if err != nil {
			return nil, err
		}
		for index := range ranges {
			r.from = append(r.from, broker.Position{Partition: broker.Partition{Topic: link.Name(topic), Index: index}})
		}
	}
	return r, nil
}

// each hands over the records of one fetch, which is as large as allot's own.
func (r *reader) each(ctx context.Context, take func(value []byte)) error {
	batches, err := r.link.Log.Fetch(ctx, r.from, broker.FetchLimits{MaxWait: 250 * time.Millisecond, MaxBytes: 2 << 20})
	for i, batch := range batches {
		if batch.Err != nil {
			return batch.Err
		}
		for _, record := range batch.Records {
			take(record.Value)
		}
		r.from[i].Offset = batch.Next
	}
	return err
}

// outlet gathers records for one topic. Each is put together, and then ended.
type outlet struct {
	text        []byte
	link        connect.Link
	topic       string
	partitioner broker.Partitioner
	records     [][]broker.Record
}

func newOutlet(ctx context.Context, link connect.Link, topic schemas.Topic) (*outlet, error) {
	ranges, err := link.Offsets(ctx, topic)
	return &outlet{link: link, topic: link.Name(topic), partitioner: broker.NewPartitioner(len(ranges)), records: make([][]broker.Record, len(ranges))}, err
}

// blank returns an empty outlet for the same topic.
func (o *outlet) blank() *outlet {
	return &outlet{link: o.link, topic: o.topic, partitioner: o.partitioner, records: make([][]broker.Record, len(o.records))}
}

func (o *outlet) put(fixed string, value []byte) *outlet {
	if len(o.text) == 0 && cap(o.text) < 512 {
		o.text = make([]byte, 0, 32<<10)
	}
	o.text = append(append(o.text, fixed...), value...)
	return o
}

func (o *outlet) putNumber(fixed string, value int) *outlet {
	o.text = strconv.AppendInt(o.put(fixed, nil).text, int64(value), 10)
	return o
}

func (o *outlet) end(fixed string, key []byte) {
	index := o.partitioner.Index(key)
	o.records[index] = append(o.records[index], broker.Record{Key: key, Value: o.put(fixed, nil).text})
	o.text = o.text[len(o.text):]
}

// write empties the outlet, with one append in flight for each partition, of at most so many records.
func (o *outlet) write(ctx context.Context, most int) error {
	var group errgroup.Group
	for index, records := range o.records {
		o.records[index] = records[:0]
		if len(records) > 0 {
			group.Go(func() error { return o.append(ctx, index, records, most) })
		}
	}
	return group.Wait()
}

func (o *outlet) append(ctx context.Context, index int, records []broker.Record, most int) (err error) {
	for len(records) > 0 && err == nil {
		count, _ := broker.Fitting(records[:min(most, len(records))], broker.MaxAppendBytes)
		_, err = o.link.Log.Append(ctx, broker.Partition{Topic: o.topic, Index: index}, records[:count])
		records = records[count:]
	}
	return err
}

// fullBatch leaves it to the broker's limit on bytes how many records an append has.
const fullBatch = math.MaxInt
