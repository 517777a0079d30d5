package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/retry"
)

const (
	// metadataAge is how long a topic's metadata is used, while nothing fails, before it is asked for again.
	metadataAge = 5 * time.Second
	// askTimeout is how long one broker may take over a question that any broker can answer.
	askTimeout = 5 * time.Second
	// settleTimeout is how long brokers get to start, or to learn of a change to a topic.
	settleTimeout = 20 * time.Second
	settlePause   = 25 * time.Millisecond
)

var errStarting = errors.New("it lists no brokers, so it may still be starting")

// await repeats a step while it says that the cluster is yet to settle, and returns its last error.
func await(ctx context.Context, step func() (again bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for pause := settlePause; ; pause = min(2*pause, time.Second) {
		again, err := step()
		if !again {
			return err
		}
		retry.Pause(ctx, pause)
		if ctx.Err() != nil {
			return err
		}
	}
}

// awaitBrokers gives a broker that answers, but is still starting, time to finish.
func (l *Log) awaitBrokers(ctx context.Context) error {
	return await(ctx, func() (bool, error) {
		_, err := l.metadata(ctx, metadataRequest())
		return errors.Is(err, errStarting), err
	})
}

// metadataRequest never leaves the list of topics nil, which would ask for all of the cluster's.
func metadataRequest(topics ...string) *kmsg.MetadataRequest {
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	return request
}

// metadata asks one broker after another, since one's failure is not the cluster's.
func (l *Log) metadata(ctx context.Context, request *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	began := time.Now()
	var failure error
	for _, address := range l.cluster.candidates() {
		response, err := l.metadataFrom(ctx, address, request)
		if err == nil || l.stopped(ctx) != nil {
			return response, err
		}
		// What a live broker said, such as that the password is wrong, tells more than that another is down.
		if failure == nil || isDialFailure(failure) {
			failure = err
		}
		if time.Since(began) > requestTimeout+askTimeout {
			break
		}
	}
	return nil, failure
}

func isDialFailure(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func (l *Log) metadataFrom(ctx context.Context, address string, request *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	own := *request // Each broker may speak another version.
	message, err := l.send(ctx, address, &own, askTimeout)
	if err != nil {
		return nil, err
	}
	response := message.(*kmsg.MetadataResponse)
	// A broker that knows of no brokers knows of no topics either, so it must not be believed.
	if len(response.Brokers) == 0 {
		return nil, fmt.Errorf("cannot use Kafka at %s: %w", address, errStarting)
	}
	if len(response.Topics) < len(request.Topics) {
		return nil, errUnanswered
	}
	l.cluster.answered(address, brokerAddresses(response))
	return response, nil
}

func brokerAddresses(response *kmsg.MetadataResponse) map[int32]string {
	addresses := make(map[int32]string, len(response.Brokers))
	for _, live := range response.Brokers {
		addresses[live.NodeID] = net.JoinHostPort(live.Host, strconv.Itoa(int(live.Port)))
	}
	return addresses
}

// topic returns what is known of a topic, if partition index is one of its own.
func (l *Log) topic(ctx context.Context, name string, index int) (*topicState, error) {
	known := l.cluster.get(name)
	if known == nil || index < 0 || index >= len(known.partitions) {
		return l.lookUp(ctx, name, index)
	}
	if time.Since(known.askedAt) > metadataAge {
		// This goes on in the background, so that a slow broker does not hold up a call to a healthy leader.
		l.lookups.DoChan(name, func() (any, error) { return l.lookUp(l.lifetime, name, 0) })
	}
	return known, nil
}

// lookUp is topic, but always asks the cluster.
func (l *Log) lookUp(ctx context.Context, name string, index int) (*topicState, error) {
	if broker.CheckName(name) != nil {
		return nil, broker.ErrNoTopic
	}
	response, err := l.metadata(ctx, metadataRequest(name))
	if err != nil {
		return nil, err
	}
	found, err := l.readTopic(name, response)
	if err != nil {
		l.cluster.drop(name)
		return nil, err
	}
	l.cluster.put(found)
	if index < 0 || index >= len(found.partitions) {
		return nil, broker.ErrNoTopic
	}
	return found, nil
}

func (l *Log) readTopic(name string, response *kmsg.MetadataResponse) (*topicState, error) {
	topic := response.Topics[0]
	switch code := kafkago.Error(topic.ErrorCode); {
	case code == kafkago.UnknownTopicOrPartition:
		l.epochs.forget(name)
		return nil, broker.ErrNoTopic
	case code == kafkago.TopicAuthorizationFailed:
		// Kafka says this whether or not the topic exists.
		return nil, fmt.Errorf("%w, or this client has no right to it", broker.ErrNoTopic)
	case code != 0:
		return nil, classify(code)
	case len(topic.Partitions) == 0:
		return nil, kafkago.LeaderNotAvailable
	}
	slices.SortFunc(topic.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
	found := &topicState{name, topic.TopicID, topic.Partitions, brokerAddresses(response), time.Now()}
	return found, l.epochs.observe(found)
}

// sendToLeader makes one request of a partition's leader.
func (l *Log) sendToLeader(ctx context.Context, topic *topicState, index int, request kmsg.Request) (kmsg.Response, error) {
	address := topic.leader(index)
	if address == "" {
		return nil, l.failure(ctx, topic.name, int16(kafkago.LeaderNotAvailable))
	}
	return l.send(ctx, address, request, requestTimeout)
}

// sendToController makes a request that creates or deletes topics.
func (l *Log) sendToController(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	cluster, err := l.metadata(ctx, metadataRequest())
	if err != nil {
		return nil, err
	}
	address := cmp.Or(brokerAddresses(cluster)[cluster.ControllerID], l.cluster.candidates()[0])
	return l.send(ctx, address, request, settleTimeout+askTimeout)
}
