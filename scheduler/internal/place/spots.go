package place

import (
	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/hashed"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/rows"
)

// spot is a hash that stands for one node, or for the nodes with a tag, in a partition.
// Two that collide only wake a request for nothing.
type spot uint32

func nodeSpot(p ledger.PartitionID, name string) spot {
	return spot(xxhash.Sum64String(name)) + spot(p)
}

func tagSpot(p ledger.PartitionID, tag fit.Tag) spot {
	return ^(nodeSpot(p, tag.Rack) + 3*nodeSpot(0, tag.Label) + 5*nodeSpot(0, tag.Value))
}

func anywhereIn(p ledger.PartitionID) spot { return tagSpot(p, fit.Tag{}) }

// spots lists the parked requests at each spot. A request may be at many. The zero spots is empty.
type spots struct {
	tickets rows.Column[ticketID, ticket]
	// used is the highest id that a ticket has had, and unused starts a list of those that are free again.
	used, unused ticketID
	// firstAt starts the list of each spot, and firstOf that of each request.
	firstAt hashed.Table[ticketID]
	firstOf rows.Column[ledger.RequestID, ticketID]
}

// ticketID counts from 1, so that 0 ends a list.
type ticketID int32

// ticket is one request at one spot.
type ticket struct {
	spot    spot
	request ledger.RequestID
	// previous and next are at the same spot, and sibling is of the same request.
	previous, next, sibling ticketID
}

// head returns where the first ticket at a spot is kept, or nil if there is none.
func (s *spots) head(at spot) *ticketID {
	return s.firstAt.Find(uint32(at), func(id ticketID) bool { return s.tickets.At(id).spot == at })
}

func (s *spots) first(at spot) (_ ledger.RequestID, found bool) {
	head := s.head(at)
	if head == nil {
		return 0, false
	}
	return s.tickets.At(*head).request, true
}

func (s *spots) add(request ledger.RequestID, at spot) {
	id := s.unused
	if id == 0 {
		s.used++
		id = s.used
	}
	t, firstOf := s.tickets.At(id), s.firstOf.At(request)
	s.unused = t.sibling
	*t = ticket{spot: at, request: request, sibling: *firstOf}
	*firstOf = id

	head := s.head(at)
	if head == nil {
		s.firstAt.Add(uint32(at), id)
		return
	}
	t.next = *head
	s.tickets.At(t.next).previous = id
	*head = id
}

// remove takes a request from all its spots, and reports whether it was at any.
func (s *spots) remove(request ledger.RequestID) (wasParked bool) {
	if s.firstAt.Len() == 0 {
		return false
	}
	firstOf := s.firstOf.At(request)
	wasParked = *firstOf != 0
	for *firstOf != 0 {
		id := *firstOf
		t := s.tickets.At(id)
		s.unlink(id, t)
		*firstOf = t.sibling
		t.sibling, s.unused = s.unused, id
	}
	return wasParked
}

func (s *spots) unlink(id ticketID, t *ticket) {
	if t.next != 0 {
		s.tickets.At(t.next).previous = t.previous
	}
	switch {
	case t.previous != 0:
		s.tickets.At(t.previous).next = t.next
	case t.next != 0:
		*s.head(t.spot) = t.next
	default:
		s.firstAt.Remove(uint32(t.spot), id)
	}
}
