package broker

import "github.com/segmentio/kafka-go"

// Partitioner picks a key's partition as Kafka's Java client does (murmur2).
type Partitioner struct {
	indexes []int
}

// NewPartitioner returns the Partitioner of a topic with at least one partition.
func NewPartitioner(partitions int) Partitioner {
	indexes := make([]int, partitions)
	for i := range indexes {
		indexes[i] = i
	}
	return Partitioner{indexes}
}

// Partitions is how many there are.
func (p Partitioner) Partitions() int { return len(p.indexes) }

// Index returns the partition for key. Records with no key all go to the same one.
func (p Partitioner) Index(key []byte) int {
	if len(p.indexes) == 1 {
		return 0
	}
	return kafka.Murmur2Balancer{Consistent: true}.Balance(kafka.Message{Key: key}, p.indexes...)
}
