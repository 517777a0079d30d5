package scheduler

import (
	"maps"
	"slices"

	"example.com/allot/scheduler/wire"
	"example.com/allot/schemas"
)

// listing is what a node's heartbeats have lately said. Only disowned is stored.
type listing struct {
	heardAt       schemas.Time
	alarmTimeThen schemas.Duration
	// readAt and readFrom are when, and from which partition of the topic, the last heartbeat was taken.
	readAt   schemas.Time
	readFrom int

	// running is the latest list, while unread. It is read after the round's outcomes.
	running           []string
	unread, registers bool
	lists             bool // the node sends lists
	reads             int
	// strays has since when each container that allot does not hold has been listed.
	strays map[string]schemas.Time
	// disowned has those of them that the node was told to kill. It gets no work while there are any.
	disowned map[string]struct{}
}

// sighting is what a node's lists have said of one container.
type sighting struct {
	read     int // the last of the node's reads that listed it, or 0
	listedAt schemas.Time
	missing  bool
	since    schemas.Time // of being missing
}

func (s *Scheduler) takeListing(n *node, running []string, registers bool) {
	l := &n.listing
	if running == nil && !l.lists && !l.unread && len(l.disowned) == 0 {
		return
	}
	if !l.unread {
		s.pending.listings = append(s.pending.listings, n)
	}
	l.running, l.unread, l.registers = running, true, l.registers || registers
}

func (s *Scheduler) readListings() {
	for _, n := range s.pending.listings {
		if !n.lost {
			s.readListing(n)
		}
		n.listing.running, n.listing.unread, n.listing.registers = nil, false, false
	}
	s.pending.listings = s.pending.listings[:0]
}

func (s *Scheduler) readListing(n *node) {
	l := &n.listing
	l.lists = l.running != nil
	l.reads++
	var strays map[string]schemas.Time
	for _, name := range l.running {
		if t := s.appOf(name).findTask(name); t != nil && t.node == n {
			t.sighting = sighting{read: l.reads, listedAt: s.now}
			continue
		}
		if strays == nil {
			strays = map[string]schemas.Time{}
		}
		if since, known := l.strays[name]; known {
			strays[name] = since
		} else {
			strays[name] = s.now
		}
	}
	for _, t := range n.tasks {
		t.noteAbsence(l, s.now)
	}
	l.strays = strays
	for _, name := range slices.Sorted(maps.Keys(l.disowned)) {
		if _, listed := strays[name]; !listed {
			s.do(&strayMarked{node: n, container: name})
		}
	}
	if l.registers {
		s.disownStrays(n, s.now)
	}
	s.watchDoubts(n)
}

func (t *task) noteAbsence(l *listing, now schemas.Time) {
	switch seen := &t.sighting; {
	case seen.read == l.reads || !l.lists:
		seen.missing = false
	case seen.missing:
	case seen.read == 0:
		seen.missing, seen.since = true, t.since
	default:
		seen.missing, seen.since = true, now
	}
}

// doubted returns since when there has been reason to think a container gone. A silent
// node's last list is no such reason, but a stop that it does not answer is.
func (s *Scheduler) doubted(t *task) (since schemas.Time, doubted bool) {
	if t.stop != "" {
		return s.listenedFrom(max(t.graceEnds, t.sighting.listedAt)), true
	}
	return s.listenedFrom(t.sighting.since), t.sighting.missing && !t.node.silent
}

// watchDoubts sets a node's timer to its oldest doubt.
func (s *Scheduler) watchDoubts(n *node) {
	s.liveness.doubts.Clear(&n.doubt)
	for _, t := range n.tasks {
		if since, doubted := s.doubted(t); doubted {
			s.doubtFrom(n, since)
		}
	}
	for name, since := range n.listing.strays {
		if _, told := n.listing.disowned[name]; !told && !n.silent {
			s.doubtFrom(n, s.listenedFrom(since))
		}
	}
}

func (s *Scheduler) doubtFrom(n *node, since schemas.Time) {
	if oldest, set := n.doubt.At(); !set || since < oldest {
		s.liveness.doubts.Set(&n.doubt, n, since, n.tie())
	}
}

// settleDoubts gives up on what has been in doubt since cutoff or longer.
func (s *Scheduler) settleDoubts(n *node, cutoff schemas.Time) {
	for _, t := range n.sortedTasks() {
		switch since, doubted := s.doubted(t); {
		case !doubted || since > cutoff:
		case t.stop != "":
			s.direct.lose(t, schemas.LossUnconfirmed)
		default:
			s.direct.lose(t, schemas.LossMissing)
		}
	}
	if !n.silent {
		s.disownStrays(n, cutoff)
	}
	s.watchDoubts(n)
}

func (s *Scheduler) disownStrays(n *node, listedSince schemas.Time) {
	for _, name := range slices.Sorted(maps.Keys(n.listing.strays)) {
		if _, told := n.listing.disowned[name]; !told && s.listenedFrom(n.listing.strays[name]) <= listedSince {
			s.do(&strayMarked{node: n, container: name, disowned: true})
		}
	}
}

// strayMarked tells a node to kill a container that allot does not hold, or notes that it is gone.
type strayMarked struct {
	sharedOnly
	node      *node
	container string
	disowned  bool
}

func (e *strayMarked) code(c *codec) {
	c.node(&e.node)
	wire.String(&c.Codec, &e.container)
	wire.Bool(&c.Codec, &e.disowned)
}

func (e *strayMarked) applyShared(s *Scheduler) {
	n, l := e.node, &e.node.listing
	if delete(l.disowned, e.container); e.disowned {
		if l.disowned == nil {
			l.disowned = map[string]struct{}{}
		}
		l.disowned[e.container] = struct{}{}
		s.decide(&schemas.Lost{Container: e.container, Node: n.name, Reason: schemas.LossUnknown})
	}
	n.Barred = len(l.disowned) > 0
	s.roomChanged(n, true)
	s.pending.fleet = true
}
