package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

// Place is where a record is stored.
type Place struct {
	Prefix    string
	Topic     schemas.Topic
	Partition int
	Offset    int64
}

// String is the place as the source of an invalid record names it.
func (p Place) String() string {
	return fmt.Sprintf("%s/%d@%d", p.Topic.Name(p.Prefix), p.Partition, p.Offset)
}

// Record takes a record as it is stored. Give each once, and those of a partition in order.
// It returns the record decoded: an event, a decision, a rollup or an Invalid. That is nil for
// an event that does not decode, for output and a source's copies, and for a decision that a consumer would drop as a repeat.
func (c *Checker) Record(at Place, value []byte) (decoded any, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	shared, source := at.Topic.Split()
	if slices.Contains(schemas.CopiedTopics(), shared) {
		if source != "" {
			return nil, c.storedCopy(at.Topic, value)
		}
		c.storedOriginal(at, value)
	}
	switch at.Topic {
	case schemas.TopicOutput:
	case schemas.TopicDecisions, schemas.TopicResults:
		decoded, err = c.storedDecision(at, value)
	case schemas.TopicMetrics:
		decoded, err = c.storedRollup(value)
	case schemas.TopicRejects:
		decoded, err = c.storedInvalid(value)
	default:
		decoded = c.storedEvent(at, value)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	return decoded, nil
}

func (c *Checker) storedDecision(at Place, value []byte) (any, error) {
	decision, err := schemas.DecodeDecision(value)
	if err != nil {
		return nil, err
	}
	at.Offset = 0
	if decision.Head().Seq <= c.highestSeq[at] {
		c.decision(decision, value, dropped)
		return nil, nil
	}
	c.highestSeq[at] = decision.Head().Seq
	c.decision(decision, value, taken)
	return decision, nil
}

func (c *Checker) storedRollup(value []byte) (any, error) {
	rollup, err := schemas.DecodeRollup(value)
	if err == nil {
		c.rollup(rollup)
	}
	return rollup, err
}

func (c *Checker) storedInvalid(value []byte) (any, error) {
	invalid, err := schemas.DecodeInvalid(value)
	// A router passes on a cell's refusal without an offset, since it no longer knows the event's.
	passedOn := c.isFront && !strings.Contains(invalid.Source, "@") && invalid.Raw != ""
	if err == nil && !passedOn {
		c.rejected[invalid.Source] = true
	}
	return invalid, err
}

func (c *Checker) storedEvent(at Place, value []byte) any {
	source, _ := at.Topic.Source()
	event, err := schemas.DecodeEventOn(at.Topic, value)
	if err == nil {
		c.event(source, event)
		c.noteRoutedOrder(at, event)
		return event
	}
	c.unusable[at.String()] = true
	switch invalid, _ := errors.AsType[*schemas.EventError](err); {
	case c.forwardedAgain(invalid.Route):
		delete(c.unusable, at.String())
	case invalid.Order != "":
		c.orders[order{invalid.Order, c.appOf(source, invalid.Source, invalid.App), invalid.ID, cmp.Or(invalid.Node, invalid.Cell)}]++
	case invalid.Outcome != nil:
		c.event(source, invalid.Outcome)
	case invalid.App != "" && invalid.ID != "":
		c.copies[c.requests.id(requestName{c.appOf(source, "", invalid.App), invalid.ID})]++
	}
	return nil
}

// eventsOnce holds the effects of the events against the number of their copies.
func (a *audit) eventsOnce() {
	for request, name := range a.seen.requests.values {
		if sent, answers := a.seen.copies[id(request)], a.answers[request]; sent != answers {
			a.report.fail(EventsOnce, "%s was sent %d times, and answered %d times", name, sent, answers)
		}
	}
	for o, sent := range a.seen.orders {
		// A valid config is answered only if it is refused.
		if o.event != "config" && sent != a.answered[o] {
			a.report.fail(EventsOnce, "%+v was sent %d times, and answered %d times", o, sent, a.answered[o])
		}
	}
	for _, source := range slices.Sorted(maps.Keys(a.seen.unusable)) {
		if !a.seen.rejected[source] {
			a.report.fail(InvalidShown, "%s is invalid, and not on the rejects topic", source)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(a.seen.rejected)) {
		if !a.seen.unusable[source] && !a.refused[a.seen.routedOrders[source]] {
			a.report.fail(InvalidShown, "%s is on the rejects topic, but is no invalid event", source)
		}
	}
}

// evidence holds a decision against what the workers said.
func (a *audit) evidence(r *record) {
	dead := func() bool { return slices.Contains(a.options.Dead, a.name(r.node)) }
	switch {
	case r.kind == kindStop:
		a.stopped[r.container] = true
	case r.kind == kindLost && !dead():
		a.report.fail(NoFalseLoss, "seq %d loses %s (%s) on a healthy node", r.seq, r.container, a.name(r.word))
	case r.kind == kindNode && !dead() && a.name(r.word) == string(schemas.NodeLost):
		a.report.fail(NoFalseLoss, "seq %d loses the healthy node %s", r.seq, a.name(r.node))
	case r.kind == kindEnd && a.name(r.word) != string(schemas.StatusLost) && !a.stopped[r.container]:
		if !a.seen.outcomes[outcome{r.container, r.word}] {
			a.report.fail(EventsOnce, "seq %d ends %s as %s, which no outcome says", r.seq, r.container, a.name(r.word))
		}
	}
}
