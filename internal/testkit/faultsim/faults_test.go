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
	strike func(r *run, p *process) time.Duration
}

func faults() []fault {
	return []fault{
		{"crashes", 5, func(r *run, p *process) time.Duration {
			r.kill(p)
			return 0
		}},
		{"clean stops", 2, func(_ *run, p *process) time.Duration {
			p.stopping = true
			p.act(p.terminate)
			return 0
		}},
		{"freezes", 4, func(r *run, p *process) time.Duration {
			length := r.between(0, pick(r.world, time.Second, 2*time.Second, 2*time.Second, 7*time.Second))
			r.freeze(p, length)
			return length
		}},
		{"processes cut off", 2, func(r *run, p *process) time.Duration {
			length := r.between(0, pick(r.world, time.Second, 2*time.Second, 7*time.Second))
			p.cutUntil = max(p.cutUntil, r.now()+length)
			if r.chance(0.5) {
				r.election.depose(p)
			}
			return length
		}},
		{"slow writes, none of which fails", 1, func(r *run, p *process) time.Duration {
			length := r.between(0, 10*time.Second)
			p.slowUntil = r.now() + length
			return length
		}},
		{"second leaders appointed", 4, func(r *run, _ *process) time.Duration {
			r.election.appoint()
			return 0
		}},
		{"terms ended for no reason", 2, func(r *run, p *process) time.Duration {
			r.election.depose(p)
			return 0
		}},
		{"wall clocks stepped", 1, func(r *run, p *process) time.Duration {
			r.setClock(p)
			return 0
		}},
		{"broker outages longer than node_timeout", 1, func(r *run, _ *process) time.Duration {
			length := r.between(5500*time.Millisecond, 12*time.Second)
			r.awayUntil = max(r.awayUntil, r.now()+length)
			return length
		}},
		{"full disks", 2, func(r *run, _ *process) time.Duration {
			length := r.between(0, pick(r.world, time.Second, 12*time.Second))
			r.fullUntil = max(r.fullUntil, r.now()+length)
			return length
		}},
		{"topics made anew", 3, func(r *run, p *process) time.Duration {
			r.remakeOnceRead(p, pick(r.world, schemas.TopicRequests, schemas.TopicHeartbeats))
			return 0
		}},
		{"a source's own topics out of reach", 1, ownFault},
		{"partitions without a leader", 2, func(r *run, _ *process) time.Duration {
			length := r.between(0, pick(r.world, time.Second, time.Second, 7*time.Second))
			p := r.any(pick(r.world, schemas.TopicJournal, schemas.TopicDecisions, schemas.TopicResults,
				schemas.TopicHeartbeats, schemas.TopicOutcomes, schemas.TopicRequests, schemas.TopicRejects))
			p.awayUntil = max(p.awayUntil, r.now()+length)
			return length
		}},
	}
}

// remakeOnceRead makes a topic anew, unless it has events that must count and are not in the journal:
// those would be lost, which allot reports but the checker cannot allow for.
func (r *run) remakeOnceRead(p *process, topic schemas.Topic) {
	partitions := r.topics[topic.Name(prefix)]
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

func (r *run) planFaults() {
	var urn []fault
	for _, f := range faults() {
		urn = append(urn, slices.Repeat([]fault{f}, f.weight)...)
	}
	for range 3 + r.dice.IntN(4) {
		f := pick(r.world, urn...)
		r.after(r.between(0, stormLength), func() { r.aim(f) })
	}
}

// aim picks a victim, mostly a leader. Most of a process's time is idle, so half of
// the blows wait for one of its writes, and fall while that is under way.
func (r *run) aim(f fault) {
	victims := r.election.leaders()
	if len(victims) == 0 || r.chance(0.15) {
		victims = slices.DeleteFunc(slices.Clone(r.processes), func(p *process) bool { return p.dead })
	}
	if len(victims) == 0 {
		return
	}
	p := pick(r.world, victims...)
	strike := func() {
		if p.dead || r.calm {
			return
		}
		r.tell("fault at %s: %s", p, f.name)
		r.counts["fault: "+f.name]++
		r.calmAt = max(r.calmAt, r.now()+f.strike(r, p))
	}
	if p.writesLeft > 0 || r.chance(0.5) {
		strike()
		return
	}
	p.writesLeft, p.onWrite = 1+r.dice.IntN(4), func() { r.after(r.between(0, r.latency), strike) }
}
