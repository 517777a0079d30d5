package ledger

import (
	"cmp"
	"slices"

	"example.com/allot/internal/wire"
	"example.com/allot/schemas"
)

// Holding is what is kept for a request so that it is not overtaken for ever: reservations on nodes, or else headroom under a max.
type Holding struct {
	// Reservations are oldest first. Claims counts those of them that are Claimed.
	Reservations []*Reservation
	Claims       int
	// HeadroomAt is the queue whose max the request waits for, or nil.
	HeadroomAt *PartitionQueue
}

// Reservation is room for one container on one node.
type Reservation struct {
	Request *Request
	Node    *Node
	serial  uint64
	// Since is when it was made, and First when its request first reserved after it last started a container.
	Since, First schemas.Time
	// Claimed means that containers were stopped to make the room.
	Claimed bool
	// Ended is for those who still have it in a list of their own.
	Ended bool
}

// Holding returns what is kept for a request, which may be nothing.
func (l *Ledger) Holding(r *Request) Holding {
	if !r.HoldsRoom {
		return Holding{}
	}
	return l.detailsOf(r).holding
}

// Reservations returns the request's reservations, oldest first.
func (l *Ledger) Reservations(r *Request) []*Reservation { return l.Holding(r).Reservations }

// HoldsHeadroom reports whether the request holds headroom under a max.
func (l *Ledger) HoldsHeadroom(r *Request) bool {
	return r.HoldsRoom && l.detailsOf(r).holding.HeadroomAt != nil
}

// Unclaimed counts the reservations for which no container was stopped.
func (h Holding) Unclaimed() int { return len(h.Reservations) - h.Claims }

// holdingChanged keeps the partition's list of holders.
func (l *Ledger) holdingChanged(r *Request) {
	h, p := &l.detailsOf(r).holding, l.Owner(r).Queue.Partition
	if holds := len(h.Reservations) > 0 || h.HeadroomAt != nil; holds != r.HoldsRoom {
		r.HoldsRoom = holds
		at, _ := slices.BinarySearchFunc(p.Holders, r.Serial, func(other *Request, serial uint64) int { return cmp.Compare(other.Serial, serial) })
		if holds {
			p.Holders = slices.Insert(p.Holders, at, r)
		} else {
			p.Holders = slices.Delete(p.Holders, at, at+1)
		}
	}
	l.noteRequest(RequestChanged, r, none)
}

// Reserve holds room for one of a request's containers on a node, in place of any headroom that it holds.
func (l *Ledger) Reserve(r *Request, n *Node, claimed bool) {
	if l.HoldsHeadroom(r) {
		l.ReleaseHeadroom(r)
	}
	l.do(opReserved, &reserved{Reservation{Request: r, Node: n, Claimed: claimed}})
}

type reserved struct{ Reservation }

func (e *reserved) code(c *codec) {
	c.request(&e.Request)
	c.node(&e.Node)
	wire.Bool(&c.Codec, &e.Claimed)
	c.expect(func() bool { return c.l.Shape(e.Request).Sized() && !c.l.HoldsHeadroom(e.Request) }, "a request that may reserve")
}

func (e *reserved) apply(l *Ledger) {
	l.preserve(l.Owner(e.Request).App)
	e.serial, e.Since = l.nextSerial(), l.Now
	d := l.ensureDetails(e.Request)
	d.firstReserved = min(d.firstReserved, l.Now)
	e.First = d.firstReserved
	l.addReservation(&e.Reservation)
	l.addCost(e.Request, l.Shape(e.Request))
	l.decide(l.describeReservation(&e.Reservation))
}

func (l *Ledger) addReservation(res *Reservation) {
	h, n := &l.ensureDetails(res.Request).holding, res.Node
	h.Reservations = append(h.Reservations, res)
	// A snapshot has reservations by request, so they do not always come oldest first.
	at, _ := slices.BinarySearchFunc(n.Reservations, res.serial, func(other *Reservation, serial uint64) int { return cmp.Compare(other.serial, serial) })
	n.Reservations = slices.Insert(n.Reservations, at, res)
	l.chargeReservation(res, Reserved, 1)
}

// Unreserve ends a reservation.
func (l *Ledger) Unreserve(res *Reservation) { l.do(opUnreserved, &unreserved{res}) }

type unreserved struct{ reservation *Reservation }

func (e *unreserved) code(c *codec) {
	// It is stored by its place on the node, since a request may have several there, whose ages matter.
	var n *Node
	var place int
	if !c.Reading {
		n = e.reservation.Node
		place = slices.Index(n.Reservations, e.reservation)
	}
	c.node(&n)
	wire.Int(&c.Codec, &place)
	if c.expect(func() bool { return place >= 0 && place < len(n.Reservations) }, "a reservation that exists") {
		e.reservation = n.Reservations[place]
	}
}

func (e *unreserved) apply(l *Ledger) {
	res := e.reservation
	l.preserve(l.Owner(res.Request).App)
	h := &l.detailsOf(res.Request).holding
	res.Ended = true
	h.Reservations = without(h.Reservations, res)
	res.Node.Reservations = without(res.Node.Reservations, res)
	l.chargeReservation(res, Unreserved, -1)
	l.decide((*schemas.Unreserve)(l.describeReservation(res)))
}

func without(list []*Reservation, res *Reservation) []*Reservation {
	// The newest most often go first, so the search is from the end.
	at := len(list) - 1
	for list[at] != res {
		at--
	}
	return slices.Delete(list, at, at+1)
}

func (l *Ledger) chargeReservation(res *Reservation, kind ChangeKind, times int) {
	r := res.Request
	owner, size, claims := l.Owner(r), l.Shape(r).Size, times*oneIf(res.Claimed)
	l.detailsOf(r).holding.Claims += claims
	res.Node.Reserved.Add(size, times)
	owner.User.Reserved.Add(size, times)
	l.noteLimited(owner.App.Queue, owner.User)
	for q := owner.Queue; q != nil; q = q.Parent {
		q.Reserved.Add(size, times)
		q.Claimed.Add(size, claims)
		q.Containers.Reserved += times
	}
	l.noteRequest(kind, r, res.Node.ID)
	l.holdingChanged(r)
}

func (l *Ledger) describeReservation(res *Reservation) *schemas.Reserve {
	r := res.Request
	a := l.Owner(r).App
	d := &schemas.Reserve{App: a.Name, Request: l.requestName(r), Node: res.Node.Name, Resources: l.Shape(r).Resources}
	d.Source, d.Inherited = a.Reader(d.Request)
	return d
}

// HoldHeadroom keeps room under a queue's max for a request that waits for it.
func (l *Ledger) HoldHeadroom(r *Request, q *Queue) { l.do(opHeadroomHeld, &headroomHeld{r, q}) }

// ReleaseHeadroom undoes HoldHeadroom.
func (l *Ledger) ReleaseHeadroom(r *Request) { l.do(opHeadroomHeld, &headroomHeld{request: r}) }

type headroomHeld struct {
	request *Request
	// queue is nil for a release.
	queue *Queue
}

func (e *headroomHeld) code(c *codec) {
	c.request(&e.request)
	holds := e.queue != nil
	wire.Bool(&c.Codec, &holds)
	if holds {
		c.queue(&e.queue)
	}
	c.expect(func() bool { return holds && !e.request.HoldsRoom || !holds && c.l.HoldsHeadroom(e.request) }, "a request in another state")
}

func (e *headroomHeld) apply(l *Ledger) {
	r := e.request
	owner := l.Owner(r)
	l.preserve(owner.App)
	h, times := &l.ensureDetails(r).holding, 1
	if e.queue != nil {
		h.HeadroomAt = l.QueueIn(e.queue, owner.Queue.Partition)
		h.HeadroomAt.Holder = r
	} else {
		h.HeadroomAt.Holder = nil
		h.HeadroomAt, times = nil, -1
		l.noteRequest(HeadroomReleased, r, none)
	}
	for q := owner.Queue; q != nil; q = q.Parent {
		q.Held.Add(l.Shape(r).Total, times)
		q.Holds += times
	}
	l.holdingChanged(r)
}
