package scheduler_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/schemas"
)

// twinDrain is an operator's. Its node closes at closesAt, which is 0 once it has begun, and until is 0 if only a resume ends it.
type twinDrain struct{ closesAt, until schemas.Time }

func (t *twin) drain(e *schemas.Drain) {
	var d twinDrain
	if e.From != nil && *e.From > t.now {
		d.closesAt = *e.From
	}
	if e.Until != nil {
		d.until = *e.Until
	}
	earlier, drained := t.drains[e.Node]
	reopens := d.closesAt != 0 || d.until != 0 && earlier.until == 0
	if e.Until != nil && d.until <= t.now || reopens && drained && earlier.closesAt == 0 {
		return
	}
	t.drains[e.Node] = d
}

func (t *twin) resume(name string) {
	delete(t.drains, name)
	for _, a := range t.apps {
		delete(a.blame, t.node(name))
	}
	if n := t.node(name); n != nil {
		clear(n.streaks)
	}
}

// advanceDrains begins and ends those that are due, and holds the nodes' states to them.
func (t *twin) advanceDrains() error {
	for name, d := range t.drains {
		if d.until != 0 && d.until <= t.now {
			t.resume(name)
		} else if d.closesAt <= t.now {
			t.drains[name] = twinDrain{until: d.until}
		}
	}
	for _, n := range t.nodes {
		d, drained := t.drains[n.Node]
		n.closesAt = d.closesAt
		begun := drained && d.closesAt == 0
		if n.ready() && begun || n.state == schemas.NodeDraining && !n.down && n.State != schemas.NodeDraining && !begun {
			return fmt.Errorf("%s is %s, with the drain %+v", n.Node, n.state, d)
		}
	}
	return nil
}

func (r *twinRequest) maxRun() schemas.Duration {
	return cmp.Or(schemas.Duration(r.MaxRunSeconds)*schemas.Second, schemas.Never)
}

// afterStops is the site of a container that starts once victims have taken their grace.
func (t *twin) afterStops(sites []twinSite) []twinSite {
	for i := range sites {
		sites[i].ends = sites[i].ends.Add(t.config.StopGrace)
	}
	return sites
}

// heldTooLong is what may still run on n when r has to start, if it is to end by a closing.
func (t *twin) heldTooLong(r *twinRequest, n *twinNode, closing schemas.Time) amounts {
	ended := func(c *twinContainer) bool {
		return closing == 0 || c.expected > 0 && c.ends().Add(r.maxRun()) <= closing
	}
	return n.capacity.plus(t.roomIf(n, r.size, ended, noReservation), -1)
}

func (t *twin) freeInTime(r *twinRequest, n *twinNode) bool {
	return r.size.fits(n.capacity.plus(t.heldTooLong(r, n, n.closesAt), -1))
}

// gangClosings returns the closings by which a gang tries to end, in turn. The last is none.
func (t *twin) gangClosings(x twinSite) []schemas.Time {
	closings := map[schemas.Time]bool{}
	for _, n := range t.nodes {
		if n.ready() && n.closesAt != 0 && x.takes(n) && x.request.size.fits(n.capacity) {
			closings[n.closesAt] = true
		}
	}
	return append(slices.Sorted(maps.Keys(closings)), 0)
}

// slotsInTime returns how many members of a gang that is to end by a closing may wait on n.
func (t *twin) slotsInTime(r *twinRequest, n *twinNode, closing schemas.Time) int {
	if n.closesAt != 0 && (closing == 0 || n.closesAt < closing) {
		return 0
	}
	return r.size.times(n.capacity.plus(t.heldTooLong(r, n, closing), -1))
}

// closingOf returns the closing by which a reservation's container or gang must end, or 0.
func (t *twin) closingOf(res *twinReservation) (first schemas.Time) {
	for _, member := range t.together(res) {
		if at := member.node.closesAt; at != 0 {
			first = min(cmp.Or(first, at), at)
		}
	}
	return first
}

// isLate reports whether a reservation's room is not expected in time.
func (t *twin) isLate(res *twinReservation) bool {
	members := filter(t.together(res), func(member *twinReservation) bool { return member.node == res.node })
	closing := t.closingOf(res)
	return !res.claimed && closing != 0 && t.slotsInTime(res.request, res.node, closing) < len(members)
}

func (t *twin) mayMoveInTime(res *twinReservation, to *twinNode) bool {
	if res.request.Gang {
		return to.closesAt == 0 && t.closingOf(res) == 0
	}
	return t.freeInTime(res.request, to)
}

func (t *twin) endsInTimeAfterStops(res *twinReservation) bool {
	closing := t.closingOf(res)
	return closing == 0 || t.now.Add(t.config.StopGrace+res.request.maxRun()) <= closing
}

// unhindered is where r could go if no drain were planned, and it avoided nothing.
func (t *twin) unhindered(r *twinRequest, p string) twinSite {
	x := t.site(r, p, &twinTask{})
	x.ends, x.reach, x.avoided, x.held = 0, x.widest, nil, nil
	return x
}

// planDrains has some nodes close, most of them within the run.
func (w *world) planDrains() {
	at := w.now.Add(w.seconds(0, 3, 10, 30, 100, 1500))
	for range 1 + w.IntN(3) {
		w.send(&schemas.Drain{
			Node: w.nodeName(), From: oneOf(w.dice, nil, &at, &at, &at, &at), Until: oneOf(w.dice, nil, new(at.Add(w.seconds(1, 5, 60)))),
			DeadlineSeconds: oneOf(w.dice, nil, nil, new(w.Int64N(5))), Reason: oneOf(w.dice, "", "firmware"),
		})
	}
}
