package nats

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/campaign"
	"example.com/allot/internal/broker/nats/subjects"
	"example.com/allot/internal/retry"
)

const (
	stepTimeout = 2 * time.Second
	// leaseBytes bounds the lease's stream, which an account may require of every stream.
	leaseBytes = 4 << 10
	// headStart is how long a member that resigned leaves the lease to its rivals.
	headStart = 3 * campaign.Beat
)

// Campaign implements broker.Elector with a lease: the one message of a stream,
// which names its holder and is replaced only by someone who has read it. A
// rival takes it after watching it stay the same for the timeout, so no clocks
// are compared. The stream is in memory, so a lease dies with a lone server,
// and a process that embeds its broker leads at once when it restarts.
func (l *Log) Campaign(election broker.Election) (broker.Campaign, error) {
	if err := broker.CheckName(election.Name); err != nil {
		return nil, err
	}
	timeout := cmp.Or(election.Timeout, broker.DefaultElectionTimeout)
	if timeout < 2*campaign.Beat {
		return nil, fmt.Errorf("%w: an election timeout below %s", broker.ErrRefused, 2*campaign.Beat)
	}
	c := &contender{log: l, subject: leaseSubject(election), id: rand.Text(), timeout: timeout}
	return campaign.Start(context.Background(), c.run), nil
}

func leaseSubject(election broker.Election) string { return election.Name + ".lease" }

// lease is the zero value if none was ever written, and has no holder once released.
type lease struct {
	holder   string
	sequence uint64
}

type contender struct {
	log         *Log
	subject, id string
	timeout     time.Duration

	stream     jetstream.Stream // nil until it is known to exist
	seen       lease
	seenSince  time.Time // zero after an error: an outage does not count against the holder
	rival      bool      // the last holder seen was another member
	resigning  bool
	releasedAt time.Time
}

func (c *contender) run(ctx context.Context, member *campaign.Member) error {
	outage := retry.NewMonitor(c.log.logger).Call()
	for {
		// A write is never cut short, or it could land after the release.
		leaving := ctx.Err() != nil
		bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
		err := c.step(bounded, member, leaving)
		cancel()
		if leaving {
			return nil //nolint:nilerr // a lease that could not be released runs out
		}
		if err == nil || errors.Is(err, broker.ErrWrongOffset) { // a rival was quicker
			outage.Succeeded()
		} else if err = fmt.Errorf("the lease %s: %w", c.subject, err); broker.Permanent(err) {
			return err
		} else {
			outage.Failed(err)
			c.stream, c.seenSince = nil, time.Time{}
		}
		select {
		case <-time.After(campaign.Beat):
		case <-member.Resigned():
			c.resigning = true
		case <-ctx.Done():
		}
	}
}

// step reads the lease, and renews, releases or takes it.
func (c *contender) step(ctx context.Context, member *campaign.Member, leaving bool) error {
	current, err := c.read(ctx)
	if err != nil {
		return err
	}
	if current != c.seen || c.seenSince.IsZero() {
		c.seen, c.seenSince = current, time.Now()
	}
	mine := current.holder == c.id
	if mine && (c.resigning || leaving) {
		c.releasedAt = time.Now()
		return c.write(ctx, "", current)
	}
	c.resigning = false
	// A lease that a server's restart wiped out is still its last holder's.
	if current != (lease{}) {
		c.rival = !mine && current.holder != ""
	}
	if c.rival {
		member.Follow()
	}
	if leaving || c.rival && time.Since(c.seenSince) < c.timeout || time.Since(c.releasedAt) < headStart {
		return nil
	}
	if err := c.write(ctx, c.id, current); err != nil {
		return err
	}
	c.rival = false
	member.Lead()
	return nil
}

func (c *contender) read(ctx context.Context) (_ lease, err error) {
	if c.stream == nil {
		c.stream, err = c.openStream(ctx)
	}
	var message *jetstream.RawStreamMsg
	if err == nil {
		message, err = c.stream.GetLastMsgForSubject(ctx, c.subject)
	}
	switch {
	case err == nil:
		return lease{string(message.Data), message.Sequence}, nil
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return lease{}, nil
	}
	return lease{}, classifyLease(err)
}

// openStream creates the lease's stream if it is missing.
func (c *contender) openStream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := c.log.open(ctx, c.subject)
	if code(err) != jetstream.JSErrCodeStreamNotFound {
		return stream, err
	}
	config := jetstream.StreamConfig{
		Name: subjects.Stream(c.subject), Subjects: []string{c.subject}, Storage: jetstream.MemoryStorage, MaxMsgs: 1, MaxBytes: leaseBytes,
	}
	stream, err = c.log.createStream(ctx, config)
	if code(err) == codeNoMemory || code(err) == codeNoPeers {
		// The server keeps nothing in memory (max_mem: 0). On disk a lease outlives a restart, and then runs out.
		config.Storage = jetstream.FileStorage
		stream, err = c.log.createStream(ctx, config)
	}
	if code(err) == jetstream.JSErrCodeStreamNameInUse {
		return c.log.open(ctx, c.subject)
	}
	return stream, err
}

func (c *contender) write(ctx context.Context, holder string, over lease) error {
	_, err := c.log.js.Publish(ctx, c.subject, []byte(holder), jetstream.WithExpectLastSequencePerSubject(over.sequence))
	return classifyLease(err)
}

// classifyLease lets a missing stream pass, since the next step makes it again.
func classifyLease(err error) error {
	if code(err) == jetstream.JSErrCodeStreamNotFound {
		return err
	}
	return classify(err)
}
