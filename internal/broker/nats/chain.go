package nats

import (
	"context"
	"crypto/rand"
	"strconv"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// longestChain is where an atomic batch becomes the cheaper way. For each one a server makes
// a folder of files, and syncs about six times. It syncs once for each message of a chain.
const longestChain = 8

// landed is the part of a chain that a stream has stored.
type landed struct {
	count int
	first int64
}

// publishChain sends messages without waiting between them. Each names the one before as the stream's last, so
// those that land are the first few. The chain breaks at a message that is refused, and at another writer's.
func (l *Log) publishChain(ctx context.Context, messages []message) (part landed, _ error) {
	replies := make(chan *natsgo.Msg, len(messages))
	subscription, err := l.conn.ChanSubscribe(l.conn.NewInbox(), replies)
	if err != nil {
		return part, err
	}
	defer subscription.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	chain := rand.Text()
	link := &natsgo.Msg{Reply: subscription.Subject, Header: natsgo.Header{}}
	for i := range messages {
		messages[i].fill(link)
		link.Header.Set(jetstream.MsgIDHeader, chain+strconv.Itoa(i))
		if i > 0 {
			link.Header.Set(jetstream.ExpectedLastMsgIDHeader, chain+strconv.Itoa(i-1))
		}
		if err := l.conn.PublishMsg(link); err != nil {
			return part, err
		}
	}
	var end int64
	for range messages {
		select {
		case <-ctx.Done():
			return part, ctx.Err()
		case reply := <-replies:
			// A refusal needs no reading, since the message is sent again in a batch, which then meets any lasting cause.
			if after, err := readAck(reply, 1); err == nil {
				part.count++
				end = max(end, after)
			}
		}
	}
	part.first = end - int64(part.count)
	return part, nil
}
