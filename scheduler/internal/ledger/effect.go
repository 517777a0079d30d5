package ledger

import (
	"errors"
	"fmt"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// op is an effect's number in the journal. Stored journals must always open, so
// a number is never reused and its fields never change: a new layout takes a new number.
type op int

// The effects of the first release. opRetired and opEnded are only read.
const (
	opConfigured op = iota + 1
	opRejected
	opRepeated
	opAppOpened
	opAppClosed
	opAppAdmitted
	opAppEnded
	opCancelledEarly
	opRegistered
	opEnqueued
	opPermitted
	opWithdrawn
	opGivenUp
	opRetired
	opStarted
	opSlowed
	opStopped
	opEnded
	opSucceededLate
	opReserved
	opUnreserved
	opHeadroomHeld
	opNodeStated
	opNodeMarked
	opNodeForgotten
	opStrayMarked
	opDrained
	opResumed
	opEvidenceExpired
	opQueueRemoved
	opRevoked
	opSkipped
	opGangBroken
	opRegrouped

	// These extend an effect above with further fields.
	opConfiguredWithMeta
	opRejectedWithMeta
	opRepeatedWithMeta
	opRegisteredWithMeta
	opRetiredWithExpired
	opEndedWithTimes
	opNodeStatedWithWorker
	opNodeMarkedWithLastHeard

	// These are new, and have every field from the start.
	opAnswered
	opOutageEnded
	opRivalRefused
	opDelayed

	// These are third layouts, which add fields to the second.
	opRegisteredWithDelay
	opEndedWithExit

	opTold
	// This is the second layout of opEnqueued.
	opEnqueuedWithTerms
	opConvened
	opAddressed
	opDevicesNamed
	opDevicesGiven
	// This is the second layout of opDrained.
	opDrainedWithWindow

	opGated
	opFulfilled
	opAbandoned

	opHeld
	opAmended
	opIndexesWithdrawn

	opAttemptsSkipped

	opSighted

	opSeparated
	opBequeathed
	opDirected
	// This is the second layout of opAppOpened.
	opAppOpenedWithSource

	opRouterMet
	opLeased
	opAppRouted
	opForwardTaken
	opProgressRouted
	opMovedIn

	// LastEffect is the highest number in use.
	LastEffect = iota
)

// effect is one settled change. Applying it validates nothing and runs no policy.
type effect interface {
	// code writes or reads the stored fields.
	code(*codec)
	apply(*Ledger)
}

// newEffect returns an empty effect to read into, or nil.
func newEffect(number op) effect {
	switch number {
	case opConfigured, opConfiguredWithMeta:
		return new(configured)
	case opRejected, opRejectedWithMeta:
		return new(rejected)
	case opRepeated, opRepeatedWithMeta:
		return new(repeated)
	case opAppOpened, opAppOpenedWithSource:
		return new(appOpened)
	case opAppClosed:
		return new(appClosed)
	case opAppAdmitted:
		return new(appAdmitted)
	case opAppEnded:
		return new(appEnded)
	case opCancelledEarly:
		return new(cancelledEarly)
	case opRegistered, opRegisteredWithMeta, opRegisteredWithDelay:
		return new(registered)
	case opEnqueued, opEnqueuedWithTerms:
		return new(enqueued)
	case opPermitted:
		return new(permitted)
	case opWithdrawn:
		return new(withdrawn)
	case opGivenUp:
		return new(givenUp)
	case opRetired, opRetiredWithExpired:
		return new(retired)
	case opStarted:
		return new(started)
	case opSlowed:
		return new(slowed)
	case opStopped:
		return new(stopped)
	case opEnded, opEndedWithTimes, opEndedWithExit:
		return new(ended)
	case opSucceededLate:
		return new(succeededLate)
	case opReserved:
		return new(reserved)
	case opUnreserved:
		return new(unreserved)
	case opHeadroomHeld:
		return new(headroomHeld)
	case opNodeStated, opNodeStatedWithWorker:
		return new(nodeStated)
	case opNodeMarked, opNodeMarkedWithLastHeard:
		return new(nodeMarked)
	case opNodeForgotten:
		return new(nodeForgotten)
	case opStrayMarked:
		return new(strayMarked)
	case opDrained, opDrainedWithWindow:
		return new(drained)
	case opResumed:
		return new(resumed)
	case opEvidenceExpired:
		return new(evidenceExpired)
	case opQueueRemoved:
		return new(queueRemoved)
	case opRevoked:
		return new(revoked)
	case opSkipped:
		return new(skipped)
	case opGangBroken:
		return new(gangBroken)
	case opRegrouped:
		return new(regrouped)
	case opAnswered:
		return new(answered)
	case opConvened:
		return new(convened)
	case opAddressed:
		return new(addressed)
	case opGated:
		return new(gated)
	case opFulfilled:
		return new(fulfilled)
	case opAbandoned:
		return new(abandoned)
	case opHeld:
		return new(held)
	case opAmended:
		return new(amended)
	case opIndexesWithdrawn:
		return new(indexesWithdrawn)
	case opSeparated:
		return separated{}
	case opBequeathed:
		return new(bequeathed)
	case opDirected:
		return new(directed)
	case opTold:
		return new(told)
	case opOutageEnded:
		return new(outageEnded)
	case opRivalRefused:
		return new(rivalRefused)
	case opDevicesNamed:
		return new(devicesNamed)
	case opDevicesGiven:
		return new(devicesGiven)
	case opAttemptsSkipped:
		return new(attemptsSkipped)
	case opSighted:
		return new(sighted)
	case opDelayed:
		return new(delayed)
	case opRouterMet:
		return new(routerMet)
	case opLeased:
		return new(leased)
	case opAppRouted:
		return new(appRouted)
	case opForwardTaken:
		return new(forwardTaken)
	case opProgressRouted:
		return new(progressRouted)
	case opMovedIn:
		return new(movedIn)
	}
	return nil
}

// write begins an effect in the journal, and returns the codec for its fields.
func (l *Ledger) write(number op) *codec {
	c := &l.journal
	wire.Int(&c.Codec, &number)
	c.useLayoutOf(number)
	return c
}

// useLayoutOf tells the codec which of an effect's layouts a number stands for.
func (c *codec) useLayoutOf(number op) {
	c.extended, c.third = number > opRegrouped, number >= opRegisteredWithDelay
}

// do journals an effect and applies it. The effects that every container brings call
// their own code and apply instead, since passing one as an interface allocates.
func (l *Ledger) do(number op, e effect) {
	e.code(l.write(number))
	e.apply(l)
}

// extendedIf chooses between an effect's two layouts.
func extendedIf(extended bool, first, second op) op {
	if extended {
		return second
	}
	return first
}

// errIDRetired ends a read that has met the id of something that ended earlier in the same round.
var errIDRetired = errors.New("an id is used again before it was recycled")

// Apply repeats stored effects, and passes the number of each to seen unless that is nil.
//
// Earlier releases could use an id again in the round in which it was retired. Apply stops before such
// an effect and returns the rest, to be applied after Recycle. After an error the ledger is unusable.
func (l *Ledger) Apply(effects []byte, seen func(number int)) (rest []byte, _ error) {
	l.note(Recovered, 0)
	c := &codec{Codec: wire.Codec{Data: effects, Reading: true}, l: l}
	for len(c.Data) > 0 {
		rest = c.Data
		var number op
		wire.Int(&c.Codec, &number)
		e := newEffect(number)
		if e == nil {
			return nil, fmt.Errorf("effect %d is unknown: %w", number, schemas.ErrLaterVersion)
		}
		c.useLayoutOf(number)
		e.code(c)
		if errors.Is(c.Err, errIDRetired) {
			return rest, nil
		}
		if c.Err != nil {
			return nil, c.Err
		}
		e.apply(l)
		if seen != nil {
			seen(int(number))
		}
	}
	return nil, nil
}
