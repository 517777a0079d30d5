package nats

import (
	"context"
	"errors"
	"slices"
	"strings"

	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/nats/subjects"
)

var _ broker.Inspector = (*Log)(nil)

// InspectTopic implements broker.Inspector.
func (l *Log) InspectTopic(ctx context.Context, topic broker.Topic, rights []broker.Right) ([]broker.Finding, error) {
	list := &broker.Checklist{Subject: topic.Name}
	for _, right := range rights {
		if right == broker.RightCreate {
			continue
		}
		publish, subscribe := subjects.For(right, topic.Name)
		err := l.judgeRight(ctx, list, string(right), slices.Concat(publish, subscribe)...)
		if err != nil {
			return nil, err
		}
	}
	// To ask for the settings without any right would only wait for a refusal.
	refused := !slices.ContainsFunc(list.Findings, func(f broker.Finding) bool { return f.Verdict == broker.Passed })
	if refused && !slices.Contains(rights, broker.RightCreate) {
		return list.Findings, nil
	}
	info, err := l.stream(ctx, broker.Partition{Topic: topic.Name})
	switch {
	case err == nil:
		return append(list.Findings, l.judge(ctx, topic, info)...), nil
	case errors.Is(err, natsgo.ErrPermissionViolation):
		return list.Findings, nil // Its lack is among the findings already.
	case !errors.Is(err, broker.ErrNoTopic):
		return nil, err
	case !slices.Contains(rights, broker.RightCreate):
		list.AddMissing()
		return list.Findings, nil
	}
	err = l.inspectMissing(ctx, list, topic)
	return list.Findings, err
}

// inspectMissing checks what would stand in the way of creating a topic.
func (l *Log) inspectMissing(ctx context.Context, list *broker.Checklist, topic broker.Topic) error {
	if err := l.judgeRight(ctx, list, string(broker.RightCreate), subjects.Create+subjects.Stream(topic.Name)); err != nil {
		return err
	}
	l.judgeRecordLimit(list, topic, &jetstream.StreamConfig{})
	account, err := request(ctx, l.session, l.js.AccountInfo)
	if err != nil {
		return err
	}
	const check = "account"
	switch limits := account.Limits; {
	case limits.MaxBytesRequired:
		list.Add(broker.Failed, check, "it is missing, and the account has max_bytes_required: lift that, or create the stream yourself")
	case limits.MaxStreams > 0 && account.Streams >= limits.MaxStreams:
		list.Add(broker.Failed, check, "it is missing, and the account has reached its max_streams of %d", limits.MaxStreams)
	default:
		list.Add(broker.Passed, check, "it is missing, and will be created")
	}
	return nil
}

// InspectElection implements broker.Inspector.
func (l *Log) InspectElection(ctx context.Context, election broker.Election) ([]broker.Finding, error) {
	subject := leaseSubject(election)
	name := subjects.Stream(subject)
	list := &broker.Checklist{Subject: subject}
	err := l.judgeRight(ctx, list, "join", subjects.Info+name, subjects.Create+name, subjects.Get+name, subject)
	return list.Findings, err
}

// judgeRight tries each subject that a right needs.
func (l *Log) judgeRight(ctx context.Context, list *broker.Checklist, check string, needed ...string) error {
	var lacking []string
	for _, subject := range needed {
		before := l.conn.LastError()
		verb, try := "publish", l.tryPublish
		if strings.HasPrefix(subject, subjects.Stored("")) {
			verb, try = "subscribe", l.trySubscribe
		}
		if err := try(subject); err != nil {
			return err
		}
		// The server's refusal comes before its answer to this.
		if err := l.ping(ctx); err != nil {
			return err
		}
		if l.denialSince(before, subject) != nil {
			lacking = append(lacking, verb+" to "+subject)
		}
	}
	if len(lacking) > 0 {
		list.Add(broker.Failed, check, "allow this client to %s", strings.Join(lacking, ", and to "))
		return nil
	}
	list.Add(broker.Passed, check, "allowed")
	return nil
}

// tryPublish sends a message that can have no effect, since a client cannot ask
// for its permissions. A stream drops it as meant for another, and the API
// refuses it as meant for a later server. Were it taken for a purge, it would match nothing.
func (l *Log) tryPublish(subject string) error {
	return l.conn.PublishMsg(&natsgo.Msg{
		Subject: subject, Data: []byte(`{"filter":"_NOTHING"}`),
		Header: natsgo.Header{jetstream.ExpectedStreamHeader: {"_NOTHING"}, "Nats-Required-Api-Level": {"1000000"}},
	})
}

func (l *Log) trySubscribe(subject string) error {
	subscription, err := l.conn.SubscribeSync(subject)
	if err != nil {
		return err
	}
	return subscription.Unsubscribe()
}
