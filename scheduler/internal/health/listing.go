package health

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/lifecycle"
	"example.com/allot/schemas"
)

// listing is what a node's heartbeats have lately said of its containers.
type listing struct {
	// running is the latest list while it is unread. It is read after the round's outcomes.
	running []string
	unread  bool
	// registers is set if the node has registered since its last list was read.
	registers bool
	// sendsLists is false for a node whose heartbeats leave running out. reads counts the lists that were read.
	sendsLists bool
	reads      int32
	// strays has since when each container that allot does not hold has been listed.
	strays map[string]schemas.Time
}

// sighting is what a node's lists have said of one container.
type sighting struct {
	// read is the last of the node's reads that listed it, or 0, and listedAt is when that was.
	read     int32
	missing  bool
	listedAt schemas.Time
	// missingSince counts while it is missing.
	missingSince schemas.Time
}

// sightingOf takes no memory for the containers of nodes that send no lists.
func (x *Health) sightingOf(c *ledger.Container) sighting {
	if seen := x.sightings.Peek(c.ID); seen != nil {
		return *seen
	}
	return sighting{}
}

func (x *Health) takeListing(n *node, running []string, registers bool) {
	if running == nil && !n.sendsLists && !n.unread && len(n.of.Disowned) == 0 {
		return
	}
	if !n.unread {
		x.unread = append(x.unread, n)
	}
	x.seeListed(n.of, n.running)
	n.running, n.unread, n.registers = running, true, n.registers || registers
}

// ReadListings compares what the round's heartbeats list with what the nodes were given.
func (x *Health) ReadListings() {
	x.CatchUp()
	for _, n := range x.unread {
		if !n.of.Lost {
			x.readListing(n)
		}
		n.running, n.unread, n.registers = nil, false, false
	}
	x.unread = x.unread[:0]
}

func (x *Health) readListing(n *node) {
	l := x.l
	n.sendsLists = n.running != nil
	n.reads++
	n.strays = x.noteListed(n)
	for c := range l.RunningOn(n.of) {
		x.noteAbsence(n, c)
	}
	if len(n.of.Disowned) > 0 {
		for _, name := range slices.Sorted(maps.Keys(n.of.Disowned)) {
			if _, listed := n.strays[name]; !listed {
				l.Disown(n.of, name, false)
			}
		}
	}
	if n.registers {
		x.disownStrays(n, l.Now)
	}
	x.watchDoubts(n)
}

// noteListed returns the listed containers that allot does not hold on the node.
func (x *Health) noteListed(n *node) (strays map[string]schemas.Time) {
	l := x.l
	for _, text := range n.running {
		if c := x.runningOn(n.of, text); c != nil {
			*x.sightings.At(c.ID) = sighting{read: n.reads, listedAt: l.Now}
			x.seeStart(c)
			continue
		}
		if strays == nil {
			strays = map[string]schemas.Time{}
		}
		since, known := n.strays[text]
		if !known {
			since = l.Now
		}
		strays[text] = since
	}
	return strays
}

func (x *Health) noteAbsence(n *node, c *ledger.Container) {
	switch seen := x.sightings.At(c.ID); {
	case seen.read == n.reads || !n.sendsLists:
		seen.missing = false
	case seen.missing:
	case seen.read == 0:
		seen.missing, seen.missingSince = true, c.Since
	default:
		seen.missing, seen.missingSince = true, x.l.Now
	}
}

// listenedFrom returns the time from which a timeout counts, if it began at since.
func (x *Health) listenedFrom(since schemas.Time) schemas.Time {
	return x.l.Outages.Postpone(max(since, x.listeningSince))
}

// inDoubt returns since when there has been reason to think a container gone. A silent
// node's last list is no such reason, but a stop that it does not answer is.
func (x *Health) inDoubt(n *node, c *ledger.Container) (since schemas.Time, doubted bool) {
	seen := x.sightingOf(c)
	if c.Stop != 0 {
		return x.listenedFrom(max(c.GraceEnds, seen.listedAt)), true
	}
	return x.listenedFrom(seen.missingSince), seen.missing && !n.of.Silent
}

// watchDoubts sets a node's timer to its oldest doubt.
func (x *Health) watchDoubts(n *node) {
	of := n.of
	x.doubts.Clear(of.ID)
	for c := range x.l.RunningOn(of) {
		if since, doubted := x.inDoubt(n, c); doubted {
			x.doubtFrom(of.ID, since)
		}
	}
	for name, since := range n.strays {
		if _, told := of.Disowned[name]; !told && !of.Silent {
			x.doubtFrom(of.ID, x.listenedFrom(since))
		}
	}
}

func (x *Health) doubtFrom(id ledger.NodeID, since schemas.Time) {
	x.doubts.SetNoLaterThan(id, since, uint64(id))
}

// settleDoubts gives up on what has been in doubt since cutoff or longer.
func (x *Health) settleDoubts(n *node, cutoff schemas.Time) {
	for _, c := range x.l.SortedOn(n.of) {
		switch since, doubted := x.inDoubt(n, c); {
		case !doubted || since > cutoff:
		case c.Stop != 0:
			x.lose(n, c, schemas.LossUnconfirmed)
		default:
			x.lose(n, c, schemas.LossMissing)
		}
	}
	if !n.of.Silent {
		x.disownStrays(n, cutoff)
	}
	x.CatchUp()
	x.watchDoubts(n)
}

// disownStrays tells a node to kill the strays that it has listed since a time or longer.
func (x *Health) disownStrays(n *node, listedSince schemas.Time) {
	for _, name := range slices.Sorted(maps.Keys(n.strays)) {
		if _, told := n.of.Disowned[name]; !told && x.listenedFrom(n.strays[name]) <= listedSince {
			x.l.Disown(n.of, name, true)
		}
	}
}

// lose gives up on a container, which counts as having run until it was last heard of.
func (x *Health) lose(n *node, c *ledger.Container, reason schemas.LossReason) {
	// A node that sends lists would have listed a container that only ignores its stop.
	loss := lifecycle.Loss{Reason: reason, Vanished: n.of.Lost || n.of.Silent || n.sendsLists}
	switch seen := x.sightingOf(c); {
	case !n.sendsLists || seen.read == n.reads:
		loss.LastHeard = n.lastHeard
	case seen.read > 0:
		loss.LastHeard = seen.listedAt
	default:
		// This process has never seen it listed, but the one before may have.
		loss.LastHeard = x.inheritedAt
	}
	x.work.Lose(c, loss)
}
