package scheduler

import (
	"example.com/allot/scheduler/internal/router"
	"example.com/allot/schemas"
)

// takeForward is take for an event that a router has forwarded. It drops a repeat, so that each has one answer.
func (s *Scheduler) takeForward(input *Input, prepared preparedEvent, route *schemas.Route) error {
	r, err := s.routers.Of(route)
	if err != nil {
		return s.take(&Input{Event: schemas.Refuse(input.Event, err.Error()), Source: input.Source}, preparedEvent{})
	}
	from := router.Input{Source: input.Source, Partition: input.TopicPartition}
	if r.HasHad(from, route.Seq) {
		return nil
	}
	before := s.ledger.Seq
	err = s.take(input, prepared)
	s.ledger.TakeForward(r, from, route.Seq, int(s.ledger.Seq-before))
	return err
}
