package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/schemas"
)

const (
	// surveyInterval is how often a leader looks for partitions that were added, and tries a paused source again.
	surveyInterval = 5 * time.Second
	// surveysAtOnce keeps a topic about which the broker does not answer from delaying the look at the others.
	surveysAtOnce = 8
)

// layout is what is known of some topics.
type layout []topicLayout

type topicLayout struct {
	topic schemas.Topic
	broker.TopicInfo
	// The rest is for a source's topic. err is why it cannot be read, and unread says that it never has been.
	err    error
	unread bool
	// readded says that the source has left the configuration and come back, which accepts any gap in its topic.
	readded bool
}

// inputTopics are in the order that the sender of what arrives together most likely meant: an
// outcome before its node goes down, a node before its drain, a queue before its requests.
func inputTopics(config *schemas.Config) []schemas.Topic {
	topics := []schemas.Topic{schemas.TopicOutcomes, schemas.TopicHeartbeats, schemas.TopicAdmin, schemas.TopicRequests}
	for _, source := range slices.Sorted(maps.Keys(config.Sources)) {
		topics = append(topics, schemas.SourceTopic(source))
	}
	return topics
}

// sequencedTopics are the outputs whose records have a seq, so that a repeat must keep its partition.
func sequencedTopics() []schemas.Topic {
	return []schemas.Topic{schemas.TopicDecisions, schemas.TopicResults}
}

// sourceOf returns the name of the source whose topic this is, or "".
func sourceOf(topic schemas.Topic) string {
	source, _ := topic.Source()
	return source
}

// wanted lists the topics that a leader must survey.
func (h *history) wanted() (topics layout) {
	for _, topic := range slices.Concat(inputTopics(h.sched.Config()), sequencedTopics()) {
		topics = append(topics, topicLayout{topic: topic, unread: h.Inputs[topic] == nil, readded: h.Topics[topic].Removed})
	}
	return topics
}

// survey describes all that a new leader needs. A source gets one attempt, since it must not stop the other tenants.
func survey(ctx context.Context, o Options, past *history) (layout, error) {
	found := past.wanted()
	err := found.each(func(t *topicLayout) (err error) {
		if sourceOf(t.topic) != "" {
			t.look(ctx, o, nil)
			return nil
		}
		t.TopicInfo, err = replica.Describe(ctx, o.Link, t.topic)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, now := range found.identities() {
		reportRemade(o, now, past.Topics[now.Name].ID)
	}
	return found, checkOutputs(o.Link, found.outputs(), past.Outputs)
}

func (l layout) each(do func(*topicLayout) error) error {
	var group errgroup.Group
	group.SetLimit(surveysAtOnce)
	for i := range l {
		group.Go(func() error { return do(&l[i]) })
	}
	return group.Wait()
}

// look asks the broker once about the topic. If that fails it keeps what was known, which may be nil.
// It reports no outage, since the other stages do.
func (t *topicLayout) look(ctx context.Context, o Options, known *topicLayout) {
	log, name, ofSource := o.Link.Log, o.Link.Name(t.topic), sourceOf(t.topic) != ""
	info, err := log.Describe(ctx, name)
	// A topic that has gone missing is not made again, since its owner may be about to restore it.
	if ofSource && (t.unread || t.readded) && errors.Is(err, broker.ErrNoTopic) {
		err = createInput(ctx, o, t.topic)
		if err == nil {
			info, err = log.Describe(ctx, name)
		}
	}
	switch {
	case err == nil && t.topic == schemas.TopicHeartbeats: // it may be compacted
		t.TopicInfo = info
	case err == nil:
		t.TopicInfo, t.err = info, info.Unfit
	case ofSource && broker.Permanent(err), known == nil:
		t.err = err
	default:
		t.TopicInfo, t.err = known.TopicInfo, known.err
	}
	if known != nil && t.ID == known.ID { // a broker's metadata may be out of date
		t.Partitions = max(t.Partitions, known.Partitions)
	}
}

func createInput(ctx context.Context, o Options, topic schemas.Topic) error {
	return o.Link.Log.EnsureTopics(ctx, broker.Topic{Name: o.Link.Name(topic), Partitions: o.Partitions, Input: true})
}

// of returns nil for a topic that is not there.
func (l layout) of(topic schemas.Topic) *topicLayout {
	for i := range l {
		if l[i].topic == topic {
			return &l[i]
		}
	}
	return nil
}

func (l layout) inputs() layout {
	return slices.DeleteFunc(slices.Clone(l), func(t topicLayout) bool { return slices.Contains(sequencedTopics(), t.topic) })
}

func (l layout) outputs() (outputs []journal.Output) {
	for _, topic := range sequencedTopics() {
		outputs = append(outputs, journal.Output{Topic: topic, Partitions: l.of(topic).Partitions})
	}
	return outputs
}

// partitions has the number of each sequenced topic.
func (l layout) partitions() map[schemas.Topic]int {
	counts := map[schemas.Topic]int{}
	for _, out := range l.outputs() {
		counts[out.Topic] = out.Partitions
	}
	return counts
}

func (l layout) identities() (topics []journal.Topic) {
	for _, topic := range sequencedTopics() {
		topics = append(topics, journal.Topic{Name: topic, ID: l.of(topic).ID})
	}
	return topics
}

// reportRemade only warns: allot needs nothing of what it has published, and each consumer finds the gap for itself.
func reportRemade(o Options, now journal.Topic, formerID string) {
	if replica.Differ(formerID, now.ID) {
		o.Logger.Warn("an output topic was made anew, so its consumers may have missed records", "topic", o.Link.Name(now.Name))
	}
}

func checkOutputs(link connect.Link, outputs []journal.Output, journalled map[schemas.Topic]int) (err error) {
	for _, out := range outputs {
		if had, known := journalled[out.Topic]; known && had != out.Partitions {
			err = errors.Join(err, fmt.Errorf("%w: %s had %d, and has %d", ErrRepartitioned, link.Name(out.Topic), had, out.Partitions))
		}
	}
	return err
}

// surveyor keeps the reader on the topics and partitions that there are. It has
// a goroutine of its own, so that creating a topic holds up no heartbeat.
type surveyor struct {
	options Options
	// wanted brings the topics anew whenever the configuration or the journal says something else of them.
	wanted  replica.Latest[layout]
	layouts replica.Latest[layout]
	found   layout
	outputs map[schemas.Topic]int
}

func newSurveyor(options Options, found layout, layouts replica.Latest[layout]) *surveyor {
	return &surveyor{options: options, wanted: replica.NewLatest[layout](), layouts: layouts, found: found, outputs: found.partitions()}
}

func (s *surveyor) run(ctx context.Context) error {
	for wanted := s.found; ; {
		select {
		case <-ctx.Done():
			return nil
		case wanted = <-s.wanted:
		case <-time.After(surveyInterval):
		}
		found := slices.Clone(wanted)
		_ = found.each(func(t *topicLayout) error { // none fails
			t.look(ctx, s.options, s.found.of(t.topic))
			return nil
		})
		if err := checkOutputs(s.options.Link, found.outputs(), s.outputs); err != nil {
			return err
		}
		for _, now := range found.identities() {
			reportRemade(s.options, now, s.found.of(now.Name).ID)
		}
		s.reportUnfit(found)
		s.layouts.Put(found.inputs())
		s.found = found
	}
}

// reportUnfit names a setting that was changed for the worse on one of allot's own topics. To stop would cost more than to go on.
func (s *surveyor) reportUnfit(found layout) {
	for _, t := range found {
		if sourceOf(t.topic) == "" && t.err != nil && s.found.of(t.topic).err == nil {
			s.options.Logger.Error("a topic's settings have changed, and allot will not start on it again", "topic", s.options.Link.Name(t.topic), "error", t.err)
		}
	}
}
