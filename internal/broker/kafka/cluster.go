package kafka

import (
	"encoding/base64"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// topicState is what one answer to a request for metadata said of a topic. It never changes.
type topicState struct {
	name       string
	id         [16]byte                              // zero before Kafka 2.8
	partitions []kmsg.MetadataResponseTopicPartition // by index
	brokers    map[int32]string                      // the address of each live broker
	askedAt    time.Time
}

// identity is the id as Kafka's own tools print it.
func (t *topicState) identity() string {
	if t.id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(t.id[:])
}

// leader returns the address of a partition's leader, or nothing if it has none.
func (t *topicState) leader(index int) string { return t.brokers[t.partitions[index].Leader] }

// cluster remembers the brokers, and the topics that this client has used.
type cluster struct {
	seeds []string

	mu        sync.Mutex
	brokers   map[int32]string
	preferred string          // the broker that last gave metadata
	doubted   map[string]bool // those that have failed since
	topics    map[string]*topicState
}

// candidates returns the brokers to ask for metadata, with the likeliest to answer first.
func (c *cluster) candidates() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var trusted, doubted []string
	for _, address := range slices.Concat([]string{c.preferred}, c.seeds, slices.Sorted(maps.Values(c.brokers))) {
		switch {
		case address == "", slices.Contains(trusted, address), slices.Contains(doubted, address):
		case c.doubted[address]:
			doubted = append(doubted, address)
		default:
			trusted = append(trusted, address)
		}
	}
	return append(trusted, doubted...)
}

// answered notes that a broker listed the live ones.
func (c *cluster) answered(address string, brokers map[int32]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.preferred, c.brokers = address, brokers
	delete(c.doubted, address)
}

// doubt notes that a broker failed, so the partitions that it led may have moved.
func (c *cluster) doubt(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.doubted[address] = true
	clear(c.topics)
}

func (c *cluster) get(topic string) *topicState {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.topics[topic]
}

func (c *cluster) put(topic *topicState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.topics[topic.name] = topic
}

func (c *cluster) drop(topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.topics, topic)
}
