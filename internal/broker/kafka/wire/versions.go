package wire

import (
	"context"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/allot/internal/broker"
)

// span is a range of versions of one request, with both ends included.
type span struct{ oldest, newest int16 }

// spoken returns the versions of a request that allot can fill in. The oldest
// are those of Kafka 2.1, the first to tell clients a leader's epoch.
func spoken(key kmsg.Key) span {
	switch key {
	case kmsg.Produce:
		return span{7, 9}
	case kmsg.Fetch:
		return span{10, 13}
	case kmsg.ListOffsets:
		return span{4, 7}
	case kmsg.Metadata:
		return span{7, 12}
	case kmsg.CreateTopics:
		return span{3, 7}
	case kmsg.DeleteTopics:
		return span{3, 5}
	case kmsg.DeleteRecords:
		return span{1, 2}
	case kmsg.DescribeConfigs, kmsg.Heartbeat:
		return span{2, 4}
	case kmsg.SASLHandshake:
		return span{1, 1}
	case kmsg.SASLAuthenticate:
		return span{0, 2}
	default:
		panic("no versions are listed for " + key.Name())
	}
}

// askVersions uses version 0, which every broker understands.
func (c *conn) askVersions(ctx context.Context) error {
	message, err := c.roundTrip(ctx, &kmsg.ApiVersionsRequest{})
	if err != nil {
		return err
	}
	response := message.(*kmsg.ApiVersionsResponse)
	if response.ErrorCode != 0 {
		return kafkago.Error(response.ErrorCode)
	}
	c.offered = map[kmsg.Key]span{}
	for _, api := range response.ApiKeys {
		c.offered[kmsg.Key(api.ApiKey)] = span{api.MinVersion, api.MaxVersion}
	}
	return nil
}

func (c *conn) chooseVersion(request kmsg.Request) error {
	key := kmsg.Key(request.Key())
	ours := spoken(key)
	if request.GetVersion() > 0 {
		ours.newest = min(ours.newest, request.GetVersion())
	}
	theirs, offered := c.offered[key]
	if !offered {
		return fmt.Errorf("%w: this port does not take %s requests", broker.ErrRefused, key.Name())
	}
	version := min(ours.newest, theirs.newest)
	if version < max(ours.oldest, theirs.oldest) {
		return fmt.Errorf("%w: the broker speaks versions %d to %d of %s, and allot %d to %d; allot needs Kafka 2.2 or later",
			broker.ErrRefused, theirs.oldest, theirs.newest, key.Name(), ours.oldest, ours.newest)
	}
	request.SetVersion(version)
	return nil
}
