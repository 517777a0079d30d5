package engine

import (
	"slices"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

// sourceStates tells the log and the metrics which sources are paused.
type sourceStates struct {
	options Options
	// paused has the cause that was logged.
	paused map[schemas.Topic]string
}

func newSourceStates(options Options) sourceStates {
	options.Metrics.SourcePaused.Reset()
	options.Metrics.Lag.Reset()
	return sourceStates{options: options, paused: map[schemas.Topic]string{}}
}

func (s sourceStates) pause(topic schemas.Topic, cause error) {
	if s.paused[topic] == cause.Error() {
		return
	}
	s.paused[topic] = cause.Error()
	s.options.Metrics.SourcePaused.WithLabelValues(sourceOf(topic)).Set(1)
	const remedy = "mend its topic or rights; if events are gone for good, remove the source from the configuration and add it again"
	s.options.Logger.Error("a source is paused", "source", sourceOf(topic), "error", cause, "remedy", remedy)
}

// update follows a poll that included a source's topic, and reports whether the source is being read.
func (s sourceStates) update(topic schemas.Topic, fetches *retry.Monitor) (reading bool) {
	_, wasPaused := s.paused[topic]
	_, failure := fetches.State()
	_, othersFailure := s.options.Link.Retries.State()
	switch outage := fetches.Outage(); {
	case wasPaused && failure != nil:
		return false
	case outage != nil && othersFailure == nil: // an outage of the whole broker is no fault of the source
		s.pause(topic, outage)
		return false
	case wasPaused:
		delete(s.paused, topic)
		s.options.Logger.Info("a source is read again", "source", sourceOf(topic))
	}
	s.options.Metrics.SourcePaused.WithLabelValues(sourceOf(topic)).Set(0)
	return true
}

func (s sourceStates) forget(topic schemas.Topic) {
	delete(s.paused, topic)
	s.options.Metrics.SourcePaused.DeleteLabelValues(sourceOf(topic))
}

// changedTopics returns what the journal has yet to learn of the topics: their identities, and which sources were removed.
func (l *loop) changedTopics() (changed []journal.Topic) {
	note := func(now journal.Topic) {
		before, known := l.Topics[now.Name]
		if source := sourceOf(now.Name); source != "" {
			_, configured := l.sched.Config().Sources[source]
			now.Removed = !configured || before.Removed && !slices.Contains(l.reading, now.Name)
		}
		if !known || now != before {
			changed = append(changed, now)
		}
	}
	for _, topic := range l.written {
		note(topic)
	}
	for _, at := range l.read {
		if at.Partition == 0 {
			note(journal.Topic{Name: at.Topic, ID: at.TopicID})
		}
	}
	return changed
}
