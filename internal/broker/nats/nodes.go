package nats

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// MaxNodeRecords is the most that one NodeStream.Append takes, beside its checkpoint.
const MaxNodeRecords = maxBatchMessages - 1

// NodeSubject returns the subject of a node's decisions. Every byte of the name but
// a letter, a digit, _ and - becomes %XX, so it is one token, and no other name's.
func NodeSubject(prefix, node string) string {
	var subject strings.Builder
	subject.WriteString(nodesSubject(prefix) + ".")
	for _, b := range []byte(node) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '_' || b == '-' {
			subject.WriteByte(b)
		} else {
			fmt.Fprintf(&subject, "%%%02X", b)
		}
	}
	return subject.String()
}

// nodesSubject names the stream, and is the subject of its checkpoints.
func nodesSubject(prefix string) string { return prefix + ".nodes" }

// NodeStream is a stream with a subject for each node, and one for its writer's checkpoints.
// A record's Key is its node, and its Offset is its sequence less 1. It is not safe for concurrent use.
type NodeStream struct {
	Created time.Time
	// Held is what the stream held at OpenedAt, which is by the server's clock.
	Held     broker.Range
	OpenedAt time.Time

	log    *Log
	prefix string
	stream jetstream.Stream
}

// CreateNodeStream is OpenNodeStream for the writer, and creates the stream if it is missing.
func (l *Log) CreateNodeStream(ctx context.Context, prefix string) (*NodeStream, error) {
	nodes, err := l.OpenNodeStream(ctx, prefix)
	if !errors.Is(err, broker.ErrNoTopic) {
		return nodes, err
	}
	name := nodesSubject(prefix)
	config := jetstream.StreamConfig{
		Name: subjects.Stream(name), Subjects: []string{name, name + ".>"},
		Storage: jetstream.FileStorage, MaxAge: retention, AllowAtomicPublish: true, AllowDirect: true,
		RePublish: &jetstream.RePublish{Source: name + ".>", Destination: subjects.Stored(name + ".>"), HeadersOnly: true},
	}
	_, err = request(ctx, l.session, func(ctx context.Context) (jetstream.Stream, error) { return l.createStream(ctx, config) })
	if err != nil {
		return nil, fmt.Errorf("create the stream %s: %w", config.Name, classify(err))
	}
	return l.OpenNodeStream(ctx, prefix)
}

// OpenNodeStream fails with broker.ErrNoTopic if the stream is missing.
func (l *Log) OpenNodeStream(ctx context.Context, prefix string) (*NodeStream, error) {
	name := nodesSubject(prefix)
	if err := broker.CheckName(name); err != nil {
		return nil, err
	}
	stream, err := l.open(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", subjects.Stream(name), classify(err))
	}
	info := stream.CachedInfo()
	// It is a copy, which is filled again if it is lost, so only its features matter.
	list := &broker.Checklist{Subject: name}
	judgeFeatures(list, name+".>", &info.Config)
	if err := broker.Refusal(list.Findings); err != nil {
		return nil, err
	}
	return &NodeStream{info.Created, offsets(info), info.TimeStamp, l, prefix, stream}, nil
}

// Append stores records and then a checkpoint, all or none, and returns the new end.
// If the stream does not end at end, it fails with broker.ErrWrongOffset. If the
// server takes fewer messages in a batch, it fails with broker.ErrTooLarge.
func (s *NodeStream) Append(ctx context.Context, end int64, records []broker.Record, checkpoint []byte) (int64, error) {
	batch := make([]message, 0, len(records)+1)
	for _, record := range records {
		batch = append(batch, message{subject: NodeSubject(s.prefix, string(record.Key)), data: record.Value})
	}
	batch = append(batch, message{subject: nodesSubject(s.prefix), data: checkpoint})
	batch[0].expected = strconv.FormatInt(end, 10)
	if err := s.log.checkPayloads(batch); err != nil {
		return 0, err
	}
	end, err := request(ctx, s.log.session, func(ctx context.Context) (int64, error) { return s.log.publish(ctx, batch) })
	if code(err) == codeBatchTooLarge {
		return 0, fmt.Errorf("%w: %w", broker.ErrTooLarge, err)
	}
	return end, classifyWrite(err)
}

// Checkpoint returns the last one, if there is any. A replica that trails may give an earlier one.
func (s *NodeStream) Checkpoint(ctx context.Context) (_ broker.Record, found bool, _ error) {
	return s.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.stream.GetLastMsgForSubject(ctx, nodesSubject(s.prefix))
	})
}

// Next returns a node's first record at or after an offset, if there is any.
func (s *NodeStream) Next(ctx context.Context, node string, offset int64) (_ broker.Record, found bool, _ error) {
	return s.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.stream.GetMsg(ctx, uint64(offset)+1, jetstream.WithGetMsgSubject(NodeSubject(s.prefix, node)))
	})
}

func (s *NodeStream) get(ctx context.Context, ask func(context.Context) (*jetstream.RawStreamMsg, error)) (broker.Record, bool, error) {
	message, err := request(ctx, s.log.session, ask)
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return broker.Record{}, false, nil
	case err != nil:
		return broker.Record{}, false, fmt.Errorf("read %s: %w", nodesSubject(s.prefix), classify(err))
	}
	return broker.Record{Value: message.Data, Offset: int64(message.Sequence) - 1, Time: message.Time}, true, nil
}

// Watch signals when a record of the node is stored, until the connection is closed.
// What is stored during an outage is not signalled.
func (s *NodeStream) Watch(node string) (<-chan struct{}, error) {
	stored := make(chan struct{}, 1)
	_, err := s.log.conn.Subscribe(subjects.Stored(NodeSubject(s.prefix, node)), func(*natsgo.Msg) { nudge(stored) })
	return stored, classify(err)
}
