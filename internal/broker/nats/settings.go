package nats

import (
	"context"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

// judge says whether a stream, which someone else may have made, can serve as a topic.
func (l *Log) judge(ctx context.Context, topic broker.Topic, info *jetstream.StreamInfo) []broker.Finding {
	list := &broker.Checklist{Subject: topic.Name}
	config := &info.Config
	list.Add(broker.Passed, "identity", "%s", identity(info))
	judgeFeatures(list, topic.Name, config)
	l.judgeReplicas(ctx, list, topic, config)
	judgeStorage(list, topic, config)
	if topic.Journal {
		judgeJournalLimits(list, config)
	}
	l.judgeRecordLimit(list, topic, config)
	return list.Findings
}

// judgeFeatures checks what appends and fetches rely on. An old server makes a stream without what it does not know.
func judgeFeatures(list *broker.Checklist, subject string, c *jetstream.StreamConfig) {
	var needs []string
	need := func(met bool, setting string) {
		if !met {
			needs = append(needs, setting)
		}
	}
	need(c.AllowAtomicPublish, "allow_atomic (NATS 2.12 or later)")
	need(c.AllowDirect, "allow_direct")
	need(c.Retention == jetstream.LimitsPolicy, "retention: limits")
	need(c.RePublish != nil && c.RePublish.Destination == subjects.Stored(subject), "republish to "+subjects.Stored(subject))
	need(!c.NoAck, "no_ack: false")
	need(!c.Sealed, "sealed: false")
	if len(needs) > 0 {
		list.Add(broker.Failed, "features", "stream %s needs %s", c.Name, strings.Join(needs, "; "))
		return
	}
	list.Add(broker.Passed, "features", "stream %s has all that allot uses", c.Name)
}

func (l *Log) judgeReplicas(ctx context.Context, list *broker.Checklist, topic broker.Topic, c *jetstream.StreamConfig) {
	const check = "replicas"
	if c.Replicas == 2 {
		list.Add(broker.Warned, check, "with num_replicas: 2, writes wait while either server is down; use 3")
		return
	}
	if c.Replicas > 2 || l.conn.ConnectedClusterName() == "" {
		list.Add(broker.Passed, check, "%d", c.Replicas)
		return
	}
	// A lone server may name a cluster too, as leaf nodes do. It shows that it is alone only by
	// refusing replicas. A cluster creates nothing either: the name is taken, and no server has the tag.
	_, err := requestOn(ctx, l, subjects.Create+c.Name, func(ctx context.Context) (jetstream.Stream, error) {
		nowhere := &jetstream.Placement{Tags: []string{"_NOWHERE"}}
		return l.js.CreateStream(ctx, jetstream.StreamConfig{Name: c.Name, Replicas: maxReplicas, Placement: nowhere})
	})
	switch code(err) {
	case codeNotClustered:
		list.Add(broker.Passed, check, "1")
	case 0:
		list.Add(broker.Skipped, check, "it has one replica, which is too few if the server is part of a cluster")
	default:
		list.Add(topic.Lossy(), check, "it could lose records with one replica in a cluster; set num_replicas to 3")
	}
}

func judgeStorage(list *broker.Checklist, topic broker.Topic, c *jetstream.StreamConfig) {
	const check = "storage"
	switch {
	case c.Storage != jetstream.FileStorage:
		list.Add(topic.Lossy(), check, "it could lose records with storage: memory; make it again with file storage")
	case c.PersistMode == jetstream.AsyncPersistMode:
		list.Add(topic.Lossy(), check, "it could lose records with persist_mode: async; make it again with the default")
	default:
		list.Add(broker.Passed, check, "file")
	}
}

func judgeJournalLimits(list *broker.Checklist, c *jetstream.StreamConfig) {
	const check = "retention"
	switch {
	case c.MaxAge != 0 || c.MaxMsgsPerSubject > 0:
		list.Add(broker.Failed, check, "it would lose records with a max_age or max_msgs_per_subject; remove the limit")
	case (c.MaxMsgs > 0 || c.MaxBytes > 0) && c.Discard != jetstream.DiscardNew:
		list.Add(broker.Failed, check, "it would lose records with a max_msgs or max_bytes; remove the limit, or set discard: new")
	case c.DenyPurge:
		list.Add(broker.Warned, check, "with deny_purge, the journal cannot be trimmed and grows for ever")
	default:
		list.Add(broker.Passed, check, "nothing is discarded")
	}
}

func (l *Log) judgeRecordLimit(list *broker.Checklist, topic broker.Topic, c *jetstream.StreamConfig) {
	setting, value := "max_payload", int(l.conn.MaxPayload())
	if c.MaxMsgSize > 0 && int(c.MaxMsgSize) < value {
		setting, value = "max_msg_size", int(c.MaxMsgSize)
	}
	list.AddRecordLimit(topic, l.maxRecordBytes(c), setting, value)
}
