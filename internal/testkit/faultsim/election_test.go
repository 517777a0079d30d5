package faultsim

import (
	"context"
	"slices"
	"sync"
	"time"

	"example.com/allot/internal/broker"
)

// electionTimeout is how long a member that has fallen silent keeps its term.
const electionTimeout = 700 * time.Millisecond

// election keeps a term going among the members that it hears from.
type election struct {
	*network
	members []*member
}

// member is a process's campaign.
type member struct {
	election *election
	process  *process
	terms    chan broker.Term
	// end ends the term that the election counts it to have, and is nil without one.
	end *func()
}

// elector is the election as one process reaches it.
type elector struct {
	election *election
	process  *process
}

func (e elector) Campaign(broker.Election) (broker.Campaign, error) {
	m := &member{election: e.election, process: e.process, terms: make(chan broker.Term, 256)}
	m.say("join", func() { e.election.members = append(e.election.members, m) })
	return m, nil
}

// say changes the election, unless the process dies first.
func (m *member) say(what string, change func()) {
	m.election.post(note{process: m.process.number, what: what, do: func() {
		m.process.act(func() {
			m.election.tell("%s: %s", m.process, what)
			change()
			m.election.review()
		})
	}})
}

func (m *member) AwaitTerm(ctx context.Context) (broker.Term, error) {
	for {
		select {
		case term := <-m.terms:
			select {
			case <-term.Ended:
			default:
				return term, nil
			}
		case <-m.process.killed:
			return broker.Term{}, errKilled
		case <-ctx.Done():
			return broker.Term{}, ctx.Err()
		}
	}
}

func (m *member) Close() error {
	m.say("leave", func() {
		m.election.members = slices.DeleteFunc(m.election.members, func(other *member) bool { return other == m })
	})
	return nil
}

// review finds a new leader soon, if there is none by then.
func (e *election) review() {
	e.after(e.between(time.Millisecond, 100*time.Millisecond)+max(0, e.awayUntil-e.now()), func() {
		if !slices.ContainsFunc(e.members, func(m *member) bool { return m.end != nil }) {
			e.appoint()
		}
	})
}

// appoint gives a term to a member that has none, whether or not another has one.
func (e *election) appoint() {
	idle := slices.DeleteFunc(slices.Clone(e.members), func(m *member) bool { return m.end != nil || !m.process.awake() })
	if len(idle) == 0 {
		return
	}
	m, ended := pick(e.world, idle...), make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	m.end = &end
	term := broker.Term{Ended: ended, Resign: func() {
		end()
		m.say("resign", func() {
			if m.end == &end {
				m.end = nil
			}
		})
	}}
	e.tell("%s is told to lead", m.process)
	e.after(e.hop(), func() { m.process.act(func() { m.terms <- term }) })
}

// depose ends a process's term. It learns of that only later, and once it is awake.
func (e *election) depose(p *process) {
	for _, m := range e.members {
		if end := m.end; m.process == p && end != nil {
			e.tell("%s loses its term", p)
			m.end = nil
			e.after(e.hop(), func() { p.act(func() { e.after(e.between(0, electionTimeout), *end) }) })
		}
	}
	e.review()
}

// miss deposes a process that is still silent after the timeout.
func (e *election) miss(p *process) {
	e.after(e.between(electionTimeout/2, electionTimeout), func() {
		if !p.awake() {
			e.depose(p)
		}
	})
}

func (e *election) leaders() (leaders []*process) {
	for _, m := range e.members {
		if m.end != nil && m.process.awake() {
			leaders = append(leaders, m.process)
		}
	}
	return leaders
}
