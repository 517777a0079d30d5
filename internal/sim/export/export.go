// Package export turns a period of the live topics into a trace that the simulator reads.
//
// The trace has a line for each node, and one for each request with its containers' real times.
// It departs from what happened in these ways:
//
//   - Work that was open when the period began arrives at its start, the running containers first.
//   - A container that was retried is one run, as long as all its attempts. One that still runs has its time so far.
//   - A container that never started gets a guessed time, and one that was cancelled first, is held or is not yet due is left out.
//   - Each node is there throughout, as in its last heartbeat. Drains are not replayed.
//   - A request arrives when it did, even if its submitter had waited for another. It waits only for parents in the trace.
//   - An update counts from the start. A hold becomes a not_before if nothing had started, and is otherwise not replayed.
package export

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// Options says what to export.
type Options struct {
	// The trace has the requests accepted from From until before To, and what was left of earlier ones at From.
	From, To schemas.Time
	// Sources names the further topics of requests to read.
	Sources []string
}

// Tally says what the trace holds, and where it falls short of what happened.
type Tally struct {
	Nodes, Requests, Containers int
	// Unfinished containers still run, and have their time so far.
	Unfinished int
	// Backlog counts the containers that have not started, whose run times are guesses.
	Backlog int
	// Withdrawn containers were cancelled before they started, are held, or are not yet due. They are left out.
	Withdrawn int
	// Expired containers ran in the period, but the topics no longer hold their accept. They are left out.
	Expired int
	// Unseen requests were accepted but are on no topic that was read, and are left out.
	Unseen int
	// Unreadable counts the decisions that could not be decoded.
	Unreadable int
}

// Write reads the topics to their present end, so that work of the period that ended after it has its true time.
func Write(ctx context.Context, link connect.Link, options Options, out io.Writer) (Tally, error) {
	inputs := []schemas.Topic{schemas.TopicRequests}
	for _, source := range options.Sources {
		inputs = append(inputs, schemas.SourceTopic(source))
	}
	h := newHistory(options)
	// In this order every container's request is known before it, and only what is needed is kept.
	for _, pass := range []struct {
		topics []schemas.Topic
		take   func(*consumers.Record)
	}{
		{[]schemas.Topic{schemas.TopicResults}, h.takeResult},
		{[]schemas.Topic{schemas.TopicDecisions}, h.takeDecision},
		{[]schemas.Topic{schemas.TopicHeartbeats}, h.takeEvent},
		{inputs, h.takeEvent},
	} {
		if err := readToEnd(ctx, link, pass.topics, pass.take); err != nil {
			return Tally{}, err
		}
	}
	// The samples come after the heartbeats, since a heartbeat is sampled before it is deleted.
	if err := readSamples(ctx, link, h); err != nil {
		return Tally{}, err
	}
	err := h.write(out)
	return h.Tally, err
}

// readSamples reads what the embedded broker has kept of the heartbeats that it deleted. Other brokers have no such topic.
func readSamples(ctx context.Context, link connect.Link, h *history) error {
	_, err := link.Log.Offsets(ctx, link.Name(connect.TopicHeartbeatSamples))
	if errors.Is(err, broker.ErrNoTopic) || errors.Is(err, broker.ErrRefused) {
		return nil
	}
	if err != nil {
		return err
	}
	return readToEnd(ctx, link, []schemas.Topic{connect.TopicHeartbeatSamples}, h.takeSample)
}

func readToEnd(ctx context.Context, link connect.Link, topics []schemas.Topic, take func(*consumers.Record)) error {
	consumer, err := consumers.New(ctx, link, consumers.Subscription{Topics: topics})
	if err != nil {
		return err
	}
	for record, err := range consumer.Backlog(ctx) {
		if err != nil {
			return err
		}
		take(&record)
	}
	return nil
}

func (h *history) write(out io.Writer) error {
	buffered := bufio.NewWriter(out)
	h.typicalMS = h.medianMS()
	for _, name := range slices.Sorted(maps.Keys(h.nodes)) {
		if node := h.nodes[name]; node.State != schemas.NodeDown {
			h.Nodes++
			node.Time, node.State, node.Running, node.Worker, node.Meta = nil, "", nil, "", nil
			if err := writeLine(buffered, node.Heartbeat, workload.Exported{}); err != nil {
				return err
			}
		}
	}
	for _, r := range h.requests {
		if r.event != nil {
			h.applyUpdates(r)
		}
	}
	h.holdChildren()
	partsOf := map[requestKey][]part{}
	for key, r := range h.requests {
		partsOf[key] = h.describe(r)
	}
	bySeq := func(a, b requestKey) int { return cmp.Compare(h.requests[a].accept.Seq, h.requests[b].accept.Seq) }
	for _, key := range slices.SortedFunc(maps.Keys(h.requests), bySeq) {
		for _, p := range partsOf[key] {
			p.request.After = parentsInTrace(key.app, p.request.After, len(h.requests[key].attempts) > 0, partsOf)
			p.request.App = h.nameInTrace(key.app)
			h.Requests, h.Containers = h.Requests+1, h.Containers+p.request.Count
			if err := writeLine(buffered, &p.request, p.times); err != nil {
				return err
			}
		}
	}
	if h.Requests == 0 {
		return errors.New("the topics hold no work of this period")
	}
	return buffered.Flush()
}

func writeLine(out *bufio.Writer, event schemas.Event, line workload.Exported) (err error) {
	line.Event, err = schemas.AppendEvent(nil, event)
	if err != nil {
		return err
	}
	if err := json.MarshalWrite(out, line); err != nil {
		return err
	}
	return out.WriteByte('\n')
}
