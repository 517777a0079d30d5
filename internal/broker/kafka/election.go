package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	kafkago "github.com/segmentio/kafka-go"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/campaign"
	"example.com/allot/internal/retry"
)

// Campaign implements broker.Elector with a consumer group that has the
// election's name. Whoever is assigned partition 0 of that topic leads.
func (l *Log) Campaign(election broker.Election) (broker.Campaign, error) {
	if err := broker.CheckName(election.Name); err != nil {
		return nil, err
	}
	timeout := cmp.Or(election.Timeout, broker.DefaultElectionTimeout)
	candidate := &candidate{topic: election.Name}
	config := kafkago.ConsumerGroupConfig{
		ID: election.Name, Topics: []string{election.Name}, Brokers: l.options.addresses(),
		GroupBalancers: []kafkago.GroupBalancer{candidate},
		SessionTimeout: timeout, RebalanceTimeout: timeout, HeartbeatInterval: campaign.Beat, Timeout: connectTimeout,
		Dialer: &kafkago.Dialer{
			ClientID: l.options.ClientID, Timeout: connectTimeout,
			// kafka-go would let a login expire, and each time the group would rebalance.
			DialFunc: func(ctx context.Context, _, address string) (net.Conn, error) { return l.pool.Relay(ctx, address) },
		},
	}
	if err := config.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", broker.ErrRefused, err)
	}
	return campaign.Start(l.lifetime, func(ctx context.Context, member *campaign.Member) error {
		outage := retry.NewMonitor(l.options.Logger).Call()
		for {
			err := candidate.attend(ctx, config, member, &outage)
			if ctx.Err() != nil {
				return nil //nolint:nilerr // leaving cuts the call short, which is no failure
			}
			err = fmt.Errorf("the consumer group %s: %w", config.ID, classify(l.options.explainLogin(err)))
			if broker.Permanent(err) {
				return err
			}
			// The first group on a cluster finds no coordinator, until Kafka has made one.
			pause := campaign.Beat
			if !errors.Is(err, kafkago.GroupCoordinatorNotAvailable) || candidate.attempts > quietAttempts {
				pause = outage.Failed(err)
			}
			retry.Pause(ctx, pause)
			// A group asks the first broker that takes its connection, even one that then hangs.
			config.Brokers = slices.Concat(config.Brokers[1:], config.Brokers[:1])
		}
	}), nil
}

const quietAttempts = 20

// candidate is one member's kafkago.GroupBalancer. It outlives generations and
// connections, which is how a term does.
type candidate struct {
	topic    string
	attempts int

	mu       sync.Mutex
	standing standing
}

// standing is what a member tells the group when it joins.
type standing struct {
	// Led is the last generation if the member led in it, 0 if it did not, and
	// resigned if it gave the lead up. A deposed leader's is below its successor's.
	Led int32 `json:"led"`
	// Joins favours the standby that has followed for longest, and a member over
	// what an earlier connection of its own left in the group.
	Joins int `json:"joins"`
}

const resigned = -1

// attend stays in the group until an error, and then leaves it.
func (c *candidate) attend(ctx context.Context, config kafkago.ConsumerGroupConfig, member *campaign.Member, outage *retry.Call) error {
	c.attempts++
	group, err := kafkago.NewConsumerGroup(config)
	if err != nil {
		return err
	}
	defer group.Close()
	for {
		generation, err := group.Next(ctx)
		if errors.Is(err, kafkago.RebalanceInProgress) {
			continue
		} else if err != nil {
			return err
		}
		outage.Succeeded()
		// The group rejoins only after this returns, so with the standing that it leaves.
		over := make(chan struct{})
		generation.Start(func(current context.Context) {
			defer close(over)
			c.serve(current, generation, member)
		})
		select {
		case <-over:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// serve returns when the generation ends, or ends it by returning.
func (c *candidate) serve(current context.Context, generation *kafkago.Generation, member *campaign.Member) {
	if len(generation.Assignments[c.topic]) > 0 {
		c.setLed(generation.ID)
		member.Lead()
	} else {
		c.setLed(0)
		member.Follow()
	}
	select {
	case <-current.Done():
	case <-member.Resigned():
		c.setLed(resigned)
	}
}

func (c *candidate) setLed(generation int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standing.Led = generation
}

func (*candidate) ProtocolName() string { return "allot-incumbent" }

func (c *candidate) UserData() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.standing.Joins++
	return json.Marshal(c.standing)
}

// AssignGroups does not look at the partitions, so that somebody leads even if
// the coordinator has not heard of the topic yet.
func (c *candidate) AssignGroups(members []kafkago.GroupMember, _ []kafkago.Partition) kafkago.GroupMemberAssignments {
	assignments := kafkago.GroupMemberAssignments{}
	standings := map[string]standing{}
	for _, member := range members {
		var s standing
		_ = json.Unmarshal(member.UserData, &s) // what cannot be read counts as a newcomer's
		assignments[member.ID], standings[member.ID] = nil, s
	}
	leader := slices.MaxFunc(members, func(a, b kafkago.GroupMember) int {
		x, y := standings[a.ID], standings[b.ID]
		return cmp.Or(cmp.Compare(x.Led, y.Led), cmp.Compare(x.Joins, y.Joins))
	})
	assignments[leader.ID] = map[string][]int{c.topic: {0}}
	return assignments
}
