// Package waitlist keeps things that wait for room, so that an offer of some visits only those that it may be enough for.
//
// Each list is sorted by size, and every run of it has the floor of its needs. Neighbours are alike,
// so the floors are tight even where some need much memory and others many vcores.
package waitlist

import (
	"example.com/allot/scheduler/internal/btree"
	"example.com/allot/scheduler/internal/rows"
)

// Spot names a list. It may be a hash, since two that collide only cost visits.
type Spot uint32

// Lists has a list for each spot. A thing may be on many. The zero Lists is empty.
type Lists[I rows.ID] struct {
	lists   map[Spot]*list
	tickets rows.Column[ticketID, ticket]
	// used is the highest id that a ticket has had, and unused starts a chain of those that are free again.
	used, unused ticketID
	// firstOf starts the chain of each thing's tickets.
	firstOf rows.Column[I, ticketID]
}

type list struct {
	entries btree.Tree[floor]
	// makers has those whose offers some entries have declined, each at the position of its bit.
	makers []Maker
}

// ticketID counts from 1, so that 0 ends a chain.
type ticketID int32

// ticket is one thing on one list.
type ticket struct {
	rank    int64
	spot    Spot
	sibling ticketID
}

// Empty reports whether nothing waits.
func (s *Lists[I]) Empty() bool { return len(s.lists) == 0 }

// Has reports whether anything waits at a spot.
func (s *Lists[I]) Has(at Spot) bool { return s.lists[at] != nil }

// Add puts a thing on the list of a spot.
func (s *Lists[I]) Add(id I, at Spot, need Need) {
	taken := s.unused
	if taken == 0 {
		s.used++
		taken = s.used
	}
	t, firstOf := s.tickets.At(taken), s.firstOf.At(id)
	s.unused = t.sibling
	*t = ticket{rank: need.rank(), spot: at, sibling: *firstOf}
	*firstOf = taken

	if s.lists == nil {
		s.lists = map[Spot]*list{}
	}
	l := s.lists[at]
	if l == nil {
		l = new(list)
		s.lists[at] = l
	}
	l.entries.Put(btree.Entry[floor]{Key: t.key(taken), ID: int32(id), Summary: need.floor()})
}

func (t *ticket) key(id ticketID) btree.Key { return btree.Key{Major: t.rank, Minor: int64(id)} }

// Remove takes a thing off all its lists.
func (s *Lists[I]) Remove(id I) {
	for firstOf := s.firstOf.Peek(id); firstOf != nil && *firstOf != 0; {
		freed := *firstOf
		t := s.tickets.At(freed)
		entries := &s.lists[t.spot].entries
		entries.Remove(t.key(freed))
		if entries.Empty() {
			delete(s.lists, t.spot)
		}
		*firstOf = t.sibling
		t.sibling, s.unused = s.unused, freed
	}
}

// All returns everything on a spot's list.
func (s *Lists[I]) All(at Spot) (all []I) {
	if l := s.lists[at]; l != nil {
		for e := range l.entries.All {
			all = append(all, I(e.ID))
		}
	}
	return all
}

// Takers returns those on a spot's list that an offer may be enough for, and that do not decline it.
// One that declines is not asked again by the offer's maker. If declines is nil, none does. It must not change the lists.
func (s *Lists[I]) Takers(at Spot, offer *Offer, declines func(I) bool) (takers []I) {
	l := s.lists[at]
	if l == nil {
		return nil
	}
	var declined []btree.Entry[floor]
	most := offer.ceiling(l.bitOf(offer.Maker))
	enough := func(f *floor) bool { return f.within(&most) && offer.holdsGang(f) }
	l.entries.Walk(enough, func(e *btree.Entry[floor]) bool {
		if declines != nil && declines(I(e.ID)) {
			declined = append(declined, *e)
		} else {
			takers = append(takers, I(e.ID))
		}
		return true
	})
	for _, e := range declined {
		l.decline(e, offer.Maker)
	}
	return takers
}
