package faultsim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

// stormLength is the time in which faults begin.
const stormLength = 4 * time.Second

// fault is one kind of blow. It says how long its effect lasts.
type fault struct {
	name   string
	weight int
	strike func(s *site, p *process) time.Duration
}

// faults lists those of any site, and more.
func faults(more ...fault) []fault {
	return slices.Concat([]fault{
		{"crashes", 5, func(s *site, p *process) time.Duration {
			s.kill(p)
			return 0
		}},
		{"clean stops", 2, func(_ *site, p *process) time.Duration {
			p.stopping = true
			p.act(p.terminate)
			return 0
		}},
		{"freezes", 4, func(s *site, p *process) time.Duration {
			length := s.between(0, pick(s.world, time.Second, 2*time.Second, 2*time.Second, 7*time.Second))
			s.freeze(p, length)
			return length
		}},
		{"processes cut off", 2, func(s *site, p *process) time.Duration {
			length := s.between(0, pick(s.world, time.Second, 2*time.Second, 7*time.Second))
			p.cutUntil = max(p.cutUntil, s.now()+length)
			if s.chance(0.5) {
				s.election.depose(p)
			}
			return length
		}},
		{"slow writes, none of which fails", 1, func(s *site, p *process) time.Duration {
			length := s.between(0, 10*time.Second)
			p.slowUntil = s.now() + length
			return length
		}},
		{"second leaders appointed", 4, func(s *site, _ *process) time.Duration {
			s.election.appoint()
			return 0
		}},
		{"terms ended for no reason", 2, func(s *site, p *process) time.Duration {
			s.election.depose(p)
			return 0
		}},
		{"wall clocks stepped", 1, func(s *site, p *process) time.Duration {
			s.setClock(p)
			return 0
		}},
		{"broker outages longer than node_timeout", 1, func(s *site, _ *process) time.Duration {
			length := s.between(5500*time.Millisecond, 12*time.Second)
			s.awayUntil = max(s.awayUntil, s.now()+length)
			return length
		}},
		{"full disks", 2, func(s *site, _ *process) time.Duration {
			length := s.between(0, pick(s.world, time.Second, 12*time.Second))
			s.fullUntil = max(s.fullUntil, s.now()+length)
			return length
		}},
	}, more, []fault{
		{"a source's own topics out of reach", 1, ownFault},
		{"partitions without a leader", 2, func(s *site, _ *process) time.Duration {
			length := s.between(0, pick(s.world, time.Second, time.Second, 7*time.Second))
			p := s.any(pick(s.world, schemas.TopicJournal, schemas.TopicDecisions, schemas.TopicResults,
				schemas.TopicHeartbeats, schemas.TopicOutcomes, schemas.TopicRequests, schemas.TopicRejects))
			p.awayUntil = max(p.awayUntil, s.now()+length)
			return length
		}},
	})
}

// remaking is the fault that only a cell has.
func (r *run) remaking() fault {
	return fault{"topics made anew", 3, func(_ *site, p *process) time.Duration {
		r.remakeOnceRead(p, pick(r.world, schemas.TopicRequests, schemas.TopicHeartbeats))
		return 0
	}}
}

// remakeOnceRead makes a topic anew, unless it has events that must count and are not in the journal:
// those would be lost, which allot reports but the checker cannot allow for.
func (r *run) remakeOnceRead(p *process, topic schemas.Topic) {
	partitions := r.topics[topic.Name(r.prefix)]
	for _, part := range partitions {
		read := consumers.Position{Topic: topic, Partition: part.Index, Offset: part.held().End, TopicID: strconv.Itoa(part.life)}
		if !slices.Contains(p.engine.Committed(), read) && (topic == schemas.TopicRequests || r.users.spoilt == topic) {
			return
		}
	}
	r.tell("%s is made anew", topic)
	r.counts[string(topic)+" made anew"]++
	r.remake(topic)
	if topic == schemas.TopicRequests {
		r.requestsRemade = true
		for i := range 4 { // these may reach the old offsets before anyone looks
			r.users.submit(fmt.Sprint("life", partitions[0].life, "job", i), 1)
		}
	}
}

func (s *site) planFaults(count int, kinds []fault) {
	var urn []fault
	for _, f := range kinds {
		urn = append(urn, slices.Repeat([]fault{f}, f.weight)...)
	}
	for range count {
		f := pick(s.world, urn...)
		s.after(s.between(0, stormLength), func() { s.aim(f) })
	}
}

// aim picks a victim, mostly a leader. Most of a process's time is idle, so half of
// the blows wait for one of its writes, and fall while that is under way.
func (s *site) aim(f fault) {
	victims := s.election.leaders()
	if len(victims) == 0 || s.chance(0.15) {
		victims = s.living()
	}
	if len(victims) == 0 {
		return
	}
	p := pick(s.world, victims...)
	strike := func() {
		if p.dead || s.calm {
			return
		}
		s.tell("fault at %s: %s", p, f.name)
		s.counts["fault: "+f.name]++
		s.calmAt = max(s.calmAt, s.now()+f.strike(s, p))
	}
	if p.writesLeft > 0 || s.chance(0.5) {
		strike()
		return
	}
	p.writesLeft, p.onWrite = 1+s.dice.IntN(4), func() { s.after(s.between(0, s.latency), strike) }
}
