package faultsim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// callTimeout is short beside the configuration's timeouts, as a real client's is.
const callTimeout = 600 * time.Millisecond

var (
	errTimeout = errors.New("timed out")
	errExpired = errors.New("the login has expired")
	errKilled  = fmt.Errorf("%w: the process is dead", broker.ErrRefused)
)

// network decides what becomes of each call.
type network struct {
	*store
	// trouble is the chance that a call goes wrong.
	trouble float64
	// latency is the longest that a message takes when nothing is wrong.
	latency time.Duration
	// throttle and loginLife, unless 0, last through the whole run. A quota holds each read of the
	// input for up to throttle, and a login expires after loginLife, which fails one call.
	throttle, loginLife time.Duration
	// underWay counts the requests that have yet to arrive, whether or not their caller waits.
	underWay int
	// severed means that no call from another site arrives.
	severed bool
}

func newNetwork(w *world, prefix string) *network {
	return &network{store: newStore(w, prefix), trouble: pick(w, 0.01, 0.04, 0.1), latency: pick(w, 2*time.Millisecond, 10*time.Millisecond, 40*time.Millisecond)}
}

type reply struct {
	offset  int64
	info    broker.TopicInfo
	ranges  []broker.Range
	batches []broker.Batch
	err     error
}

// request is one call to the broker.
type request struct {
	what string
	to   broker.Partition
	// writes means that it changes the broker, so that it matters if it comes late or twice.
	writes bool
	// serve runs at the broker, each time the request arrives.
	serve func(respond func(reply))
}

func (n *network) hop() time.Duration { return n.between(n.latency/10, n.latency) }

// carry takes a request to the broker, and gives exactly one reply to answer.
func (n *network) carry(from *process, r request, answer func(reply)) {
	back := func(delay time.Duration) func(reply) {
		return func(rep reply) { n.after(delay+n.hop(), func() { answer(rep) }) }
	}
	timeOut := func() { back(n.between(0, callTimeout))(reply{err: errTimeout}) }
	send := func(delay time.Duration, respond func(reply)) {
		n.underWay++
		n.after(delay+n.hop(), func() {
			n.underWay--
			if n.now() < n.awayUntil || r.writes && n.awayFor(n.partition(r.to)) > 0 {
				n.after(n.between(0, callTimeout), func() { respond(reply{err: errAway}) })
				return
			}
			if r.writes && r.what != "trim" && n.now() < n.fullUntil {
				respond(reply{err: broker.ErrFull})
				return
			}
			r.serve(respond)
		})
	}
	stray := func(delay time.Duration) {
		if r.writes {
			send(delay, func(reply) {})
		}
	}
	trouble := n.trouble
	if r.writes && n.partition(r.to).topic == schemas.TopicJournal {
		trouble *= 2
	}
	if from.loggedOut {
		from.loggedOut, from.loggedInAt = false, n.now()
	}
	fate := "sound"
	switch slow := n.now() < from.slowUntil; {
	case n.severed && from.site.network != n:
		fate = "requests lost"
	case n.now() < from.cutUntil:
		fate = pick(n.world, "requests lost", "replies lost", "requests delivered after their timeout")
	case n.loginLife > 0 && n.now() >= from.loggedInAt+n.loginLife:
		fate, from.loggedOut = "logins expired", true
	case n.throttle > 0 && r.what == "fetch" && n.partition(r.to).topic == schemas.TopicOutcomes:
		fate = "reads throttled"
	case slow && r.writes:
		fate = pick(n.world, "requests delayed", "replies delayed")
	case !slow && n.chance(trouble):
		fate = pick(n.world, "requests lost", "replies lost", "requests delivered after their timeout", "requests repeated", "requests delayed", "replies delayed")
	}
	if fate != "sound" {
		n.counts[fate]++
		n.tell("%s: %s %s: %s", from, r.what, r.to, fate)
	}
	switch fate {
	case "sound":
		send(0, back(0))
	case "logins expired":
		back(0)(reply{err: errExpired})
	case "reads throttled":
		send(n.between(n.throttle/2, n.throttle), back(0))
	case "requests lost":
		timeOut()
	case "replies lost":
		stray(0)
		timeOut()
	case "requests delivered after their timeout":
		stray(n.between(0, pick(n.world, callTimeout, 2*callTimeout, 8*callTimeout)))
		timeOut()
	case "requests repeated":
		stray(n.between(0, pick(n.world, n.latency, 4*callTimeout)))
		send(0, back(0))
	case "requests delayed":
		send(n.between(0, callTimeout), back(0))
	case "replies delayed":
		send(0, back(n.between(0, callTimeout)))
	}
}

// client is a process's connection. Its methods run on the engine's goroutines.
type client struct {
	*network
	process *process
}

func (c client) call(ctx context.Context, r request) reply {
	if ctx.Err() != nil {
		return reply{err: ctx.Err()}
	}
	p, replies := c.process, make(chan reply, 1)
	c.post(note{process: p.number, what: r.what, topic: r.to.Topic, partition: r.to.Index, do: func() {
		p.act(func() {
			c.carry(p, r, func(rep reply) { p.act(func() { replies <- rep }) })
			if r.writes {
				p.wrote()
			}
		})
	}})
	select {
	case rep := <-replies:
		return rep
	case <-p.killed:
		return reply{err: errKilled}
	case <-ctx.Done():
		return reply{err: ctx.Err()}
	}
}

func (c client) EnsureTopics(context.Context, ...broker.Topic) error {
	return fmt.Errorf("%w: the topics exist", broker.ErrRefused)
}

func (c client) Close() error { return nil }

func (c client) Describe(ctx context.Context, topic string) (broker.TopicInfo, error) {
	rep := c.call(ctx, request{what: "describe", to: broker.Partition{Topic: topic}, serve: func(respond func(reply)) {
		partitions := c.topics[topic]
		respond(reply{info: broker.TopicInfo{ID: strconv.Itoa(partitions[0].life), Partitions: len(partitions), MaxRecordBytes: broker.MaxAppendBytes}})
	}})
	return rep.info, rep.err
}

func (c client) Offsets(ctx context.Context, topic string) ([]broker.Range, error) {
	rep := c.call(ctx, request{what: "offsets", to: broker.Partition{Topic: topic}, serve: func(respond func(reply)) {
		var ranges []broker.Range
		for _, p := range c.topics[topic] {
			if c.awayFor(p) > 0 {
				respond(reply{err: errAway})
				return
			}
			ranges = append(ranges, p.held())
		}
		respond(reply{ranges: ranges})
	}})
	return rep.ranges, rep.err
}

func (c client) Append(ctx context.Context, to broker.Partition, records []broker.Record) (int64, error) {
	if err := broker.CheckAppend(records); err != nil {
		return 0, err
	}
	records = copies(records...)
	rep := c.call(ctx, request{what: "append", to: to, writes: true, serve: func(respond func(reply)) {
		if len(records) > 1 && c.chance(c.trouble) {
			c.counts["appends cut short"]++
			c.append(c.partition(to), records[:1+c.dice.IntN(len(records)-1)]...)
			respond(reply{err: errTimeout})
			return
		}
		respond(reply{offset: c.append(c.partition(to), records...)})
	}})
	return rep.offset, rep.err
}

func (c client) AppendAt(ctx context.Context, to broker.Partition, expected int64, record broker.Record) (int64, error) {
	records := copies(record)
	if err := broker.CheckAppend(records); err != nil {
		return 0, err
	}
	rep := c.call(ctx, request{what: "append at", to: to, writes: true, serve: func(respond func(reply)) {
		p := c.partition(to)
		if p.held().End != expected {
			c.counts["journal appends that missed their offset"]++
			if c.strict {
				respond(reply{err: broker.ErrWrongOffset})
				return
			}
		}
		c.tell("%s writes for offset %d, at %d", c.process, expected, p.held().End)
		respond(reply{offset: c.append(p, records...)})
	}})
	return rep.offset, rep.err
}

func (c client) Trim(ctx context.Context, below broker.Position) error {
	return c.call(ctx, request{what: "trim", to: below.Partition, writes: true, serve: func(respond func(reply)) {
		respond(reply{err: c.trim(c.partition(below.Partition), below.Offset)})
	}}).err
}

func (c client) Fetch(ctx context.Context, from []broker.Position, limits broker.FetchLimits) ([]broker.Batch, error) {
	if len(from) == 0 {
		return nil, broker.CheckFetch(from)
	}
	from = slices.Clone(from)
	rep := c.call(ctx, request{what: "fetch", to: from[0].Partition, serve: func(respond func(reply)) {
		c.fetch(from, limits.MaxWait, func(batches []broker.Batch) { respond(reply{batches: batches}) })
	}})
	return rep.batches, rep.err
}

func copies(records ...broker.Record) []broker.Record {
	copied, now := make([]broker.Record, len(records)), time.Now()
	for i, record := range records {
		copied[i] = broker.Record{Key: bytes.Clone(record.Key), Value: bytes.Clone(record.Value), Time: now}
	}
	return copied
}
