package scheduler

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/place"
	"example.com/allot/scheduler/internal/terms"
	"example.com/allot/schemas"
)

// Round takes a batch of events, acts on the timers that are due, and then places containers.
func (s *Scheduler) Round(b Batch) Result {
	l, lastRound := s.ledger, s.ledger.Now
	l.Begin(b.Now, min(2*len(b.Inputs), place.RoundDecisions))

	// An outage is noted first, so that it puts off no timeout that starts in this round.
	s.health.BeginRound(lastRound, b.Relisten)
	if b.Relisten {
		s.routers.TakeLead()
		s.lifecycle.NoteOutage(lastRound, s.dependencies.AwaitsParents())
	} else {
		s.lifecycle.NoteOutage(l.Now.Add(-b.Deaf), s.dependencies.AwaitsParents())
	}

	// A cell that has never had an event has nothing to store.
	if len(b.Inputs) > 0 || l.Seq > 0 {
		s.intake.Separate()
	}
	refusals, lenient := s.takeInputs(b.Inputs)
	// Nodes' lists are read after every outcome, so that a container that has just ended does not count as missing.
	s.health.ReadListings()

	s.routers.FireTimers()
	s.health.JudgeSilence(min(b.HeardUntil, l.Now))
	s.lifecycle.EnforceTimeLimits()
	s.health.FireTimers()
	// No request ends after this in the round, so no child waits for the next.
	s.dependencies.Review()
	s.mustPlace = s.placer.FireTimers() || s.mustPlace
	s.mustPlace = s.preemption.FireTimers() || s.mustPlace

	// An app that ends adds its failures to the records of their nodes, so faults are judged after that.
	s.lifecycle.EndFinishedApps()
	s.lifecycle.EndIdle()
	s.health.ReviewFaults()

	s.admission.ReviewPermits()
	s.placer.ReviewReservations()
	s.admission.ReviewApps()

	if s.mustPlace || len(l.Effects()) > 0 {
		s.placer.Run(s.preemption)
		unfinished := s.preemption.EndRound()
		s.mustPlace = unfinished || s.placer.BudgetSpent()
	}

	decisions := l.TakeDecisions()
	if s.tellProgress(decisions) {
		decisions = slices.Concat(decisions, l.TakeDecisions())
	}

	return Result{
		Time: l.Now, Effects: slices.Clone(l.Effects()), Decisions: decisions, CopiedBytes: l.Cost().Copied,
		Finals: s.settle(), Refusals: refusals, Lenient: lenient, More: s.mustPlace,
	}
}

// takeInputs has the shards prepare the events, and then takes them one by one, in the order in which they came.
func (s *Scheduler) takeInputs(inputs []Input) (refusals []Refusal, lenient []int) {
	prepared := s.shards.prepare(inputs)
	for i := range inputs {
		if i%prefetchedAtOnce == 0 {
			s.prefetchFor(inputs[i:min(i+prefetchedAtOnce, len(inputs))], prepared[i:])
		}
		input := inputs[i]
		// This is settled here, since an earlier event of this round may be a reload.
		if e, invalid := input.Event.(*schemas.EventError); invalid && e.Lenient != nil && s.Config().IgnoresUnknownFields(input.Source) {
			input.Event, lenient = e.Lenient, append(lenient, i)
		}
		var err error
		if route := schemas.RouteOf(input.Event); route != nil {
			err = s.takeForward(&input, prepared[i], route)
		} else {
			err = s.take(&input, prepared[i])
		}
		if err != nil {
			refusals = append(refusals, Refusal{Input: i, Message: err.Error()})
		}
	}
	return refusals, lenient
}

// prefetchedAtOnce is how many events have their rows read ahead together. Those rows must fit in the processor's cache.
const prefetchedAtOnce = 64

func (s *Scheduler) prefetchFor(inputs []Input, prepared []preparedEvent) {
	for i := range inputs {
		if e, isRequest := inputs[i].Event.(*schemas.Request); isRequest {
			s.prefetch.AddRequest(prepared[i].request.Key, schemas.AppName{Source: inputs[i].Source, Name: e.App})
		} else if name := prepared[i].container; name != nil {
			s.prefetch.AddOutcome(name.Key)
		}
	}
	s.prefetch.Read(s.ledger)
}

// take passes one event to its room. It returns an error if the event belongs on the rejects topic.
func (s *Scheduler) take(input *Input, prepared preparedEvent) error {
	switch e := input.Event.(type) {
	case *schemas.Request:
		if e.Cells != nil && e.Route == nil {
			return s.intake.RefuseCells(e, input.Source)
		}
		s.intake.Request(e, prepared.request, input.Source)
	case *schemas.Outcome:
		s.takeOutcome(e, prepared.container, input.Stamp)
	case *schemas.Heartbeat:
		return s.health.Heartbeat(e, input.Stamp, input.TopicPartition)
	case *schemas.Cancel:
		return s.intake.Cancel(e, input.Source)
	case *schemas.Update:
		return s.intake.Update(e, input.Source)
	case *schemas.Finish:
		return s.intake.Finish(e, input.Source)
	case *schemas.Configure:
		return s.intake.Configure(e)
	case *schemas.Drain:
		s.intake.Drain(e)
	case *schemas.Resume:
		s.intake.Resume(e)
	case *schemas.Lease:
		s.routers.Lease(e)
	case *schemas.Evacuate:
		return s.intake.RefuseEvacuate(e)
	case *schemas.EventError:
		s.takeInvalid(e, prepared, input)
		return e
	}
	return nil
}

// takeOutcome is given a nil name if the outcome's is none that allot can have made.
func (s *Scheduler) takeOutcome(e *schemas.Outcome, name *terms.ContainerName, stamp schemas.Time) {
	var c *ledger.Container
	if name != nil {
		c = s.ledger.FindContainer(name)
	}
	s.health.HearOutcome(c, e)
	s.lifecycle.Outcome(c, e, s.health.SentAt(stamp))
}

// takeInvalid gives an invalid event whatever effect its readable parts have.
func (s *Scheduler) takeInvalid(e *schemas.EventError, prepared preparedEvent, input *Input) {
	switch {
	case e.Order != "":
		s.intake.RefuseInvalid(e, input.Source)
		return
	case e.Outcome != nil:
		s.takeOutcome(e.Outcome, prepared.container, input.Stamp)
	default:
		s.intake.RejectInvalid(e, input.Source)
	}
	s.health.HearInvalid(e)
}

// settle lets every room catch up with the ledger, so that the rows of what has ended can be used again.
// It returns the last rollups of what has gone.
func (s *Scheduler) settle() (finals []schemas.Rollup) {
	if !s.ledger.HasChanges() {
		s.admission.EndRound()
		return nil
	}
	s.shares.CatchUp()
	s.forecast.CatchUp()
	s.index.CatchUp()
	s.lifecycle.CatchUp()
	s.dependencies.CatchUp()
	s.health.CatchUp()
	s.admission.EndRound()
	s.placer.CatchUp()
	s.preemption.CatchUp()
	s.order.SettleAll()
	s.reporter.CatchUp()

	finals = s.reporter.Finals()
	s.ledger.Recycle()
	return finals
}
