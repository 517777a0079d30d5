package supervisor

import (
	"encoding/json"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// acceptPause is how long to wait for a free descriptor.
const acceptPause = 100 * time.Millisecond

// serveAgents takes one agent's orders to their end before it greets the next.
// Only the first, which started the supervisor, may start containers.
func (s *supervisor) serveAgents(listener net.Listener) {
	for first := true; ; {
		conn, err := listener.Accept()
		if err != nil {
			<-time.After(acceptPause)
			continue
		}
		s.serveAgent(conn, first)
		first = false
	}
}

func (s *supervisor) serveAgent(conn net.Conn, mayStart bool) {
	defer conn.Close()
	agent := &mailbox{filled: make(chan struct{}, 1)}
	go agent.deliver(conn)
	s.events <- func() {
		s.agent = agent
		agent.put(News{Greeting: true, Running: slices.Collect(maps.Keys(s.containers))})
	}
	for orders := json.NewDecoder(conn); ; {
		var o order
		if err := orders.Decode(&o); err != nil {
			break
		}
		switch {
		case o.Decision == "":
			s.events <- func() { s.stop(o) }
		case mayStart:
			s.events <- func() { s.accept(o) }
		}
	}
	s.events <- func() {
		close(agent.filled)
		s.agent, s.abandoned = nil, true
	}
}

// tell drops the news if there is no agent. The next one finds what matters in its greeting and the slots.
func (s *supervisor) tell(news News) {
	if s.agent != nil {
		s.agent.put(news)
	}
}

// mailbox holds news for an agent, so that one that does not read holds up no container.
type mailbox struct {
	mu     sync.Mutex
	unsent []News
	filled chan struct{}
}

func (m *mailbox) put(news News) {
	m.mu.Lock()
	m.unsent = append(m.unsent, news)
	m.mu.Unlock()
	nudge(m.filled)
}

func (m *mailbox) deliver(conn net.Conn) {
	lines := json.NewEncoder(conn)
	for range m.filled {
		m.mu.Lock()
		unsent := m.unsent
		m.unsent = nil
		m.mu.Unlock()
		for _, news := range unsent {
			_ = lines.Encode(news) // If the agent is gone, its orders end too.
		}
	}
}

// nudge wakes the reader of a channel with room for one, and never waits.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
