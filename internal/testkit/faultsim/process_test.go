package faultsim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
)

// process is one life of an engine or a router.
//
// Go cannot stop a goroutine from outside. So a frozen process keeps its timers, but nothing
// reaches or leaves it until it wakes, and nothing does ever again once it is killed.
type process struct {
	number    int
	site      *site
	claims    byte
	terminate context.CancelFunc
	killed    chan struct{}
	// skew is how far its wall clock is off, in nanoseconds.
	skew atomic.Int64

	dead, stopping, exited bool
	frozen                 bool
	held                   []func()
	// cutUntil ends a time in which none of its calls is answered, and slowUntil one in which its writes are slow.
	cutUntil, slowUntil time.Duration
	// loggedOut says that its login has expired, so that its next call logs in again.
	loggedOut  bool
	loggedInAt time.Duration
	engine     *engine.Engine
	// repairing says that it runs a repair before its engine.
	repairing bool
	// onWrite strikes once writesLeft more writes have set off.
	onWrite    func()
	writesLeft int
}

func (p *process) String() string { return fmt.Sprint("p", p.number) }

func (p *process) awake() bool { return !p.dead && !p.frozen }

// act does something on the process's behalf: now, when it wakes, or never.
func (p *process) act(do func()) {
	switch {
	case p.dead:
	case p.frozen:
		p.held = append(p.held, do)
	default:
		do()
	}
}

func (p *process) wrote() {
	p.writesLeft--
	if p.writesLeft == 0 {
		p.onWrite()
	}
}

// site is a broker, an election, and the processes that stand in it: those of a cell, or the routers.
type site struct {
	*network
	election  *election
	processes []*process
	// size is how many processes are kept running, unless the site is ending.
	size   int
	ending bool
	sizes  replica.Sizes
	// label goes before the names of what is counted from its processes' logs.
	label string

	// program prepares what a process runs, and excused says which of its errors are no fault.
	program func(*process) func(context.Context) error
	excused func(*process, error) bool
}

func newSite(n *network) *site {
	w := n.world
	return &site{network: n, election: &election{network: n}, sizes: replica.Sizes{
		SnapshotBytes: pick(w, 1, 1500, 1500, 1<<20), SnapshotAge: pick(w, time.Second, 3*time.Second, time.Hour),
		PieceBytes: pick(w, 100, 500, 1<<20), PartBytes: pick(w, 120, 400, 400, 1<<20), TrimDelay: pick(w, time.Nanosecond, time.Millisecond, 500*time.Millisecond),
	}}
}

// open starts two or three processes.
func (s *site) open() {
	s.tell("%s: strict offsets %v, trouble %v, latency %v, %d records a fetch, %+v", s.prefix, s.strict, s.trouble, s.latency, s.fetchRecords, s.sizes)
	s.size, s.ending = pick(s.world, 2, 2, 3), false
	for range s.size {
		s.after(s.between(0, 100*time.Millisecond), func() {
			if !s.ending {
				s.start()
			}
		})
	}
}

func (s *site) start() *process {
	ctx, terminate := context.WithCancel(context.Background())
	p := &process{number: s.started, site: s, terminate: terminate, killed: make(chan struct{})}
	s.started++
	s.processes = append(s.processes, p)
	s.setClock(p)
	s.tell("%s starts in %s", p, s.prefix)
	run := s.program(p)
	go func() {
		err := run(ctx)
		s.post(note{process: p.number, what: "~exit", do: func() { s.exited(p, err) }})
	}()
	return p
}

// link is a process's connection to the site's broker and election.
func (s *site) link(p *process) connect.Link {
	connection := client{s.network, p}
	return connect.Link{Log: connection, Trimmer: connection, Elector: elector{s.election, p}, Prefix: s.prefix, Retries: retry.NewMonitor(nil)}
}

func (p *process) logger() *slog.Logger { return slog.New(listener{p.site.world, p}) }

func (p *process) wall() time.Time { return time.Now().Add(time.Duration(p.skew.Load())) }

func (p *process) newID() journal.WriterID {
	p.claims++
	return journal.WriterID{byte(p.number + 1), p.claims}
}

func (s *site) exited(p *process, err error) {
	p.exited = true
	s.tell("%s exits: %v", p, err)
	if !p.dead && (!p.stopping || err != nil) && !s.excused(p, err) {
		s.fail("%s halted: %v", p, err)
	}
	p.act(func() { s.kill(p) })
}

func (s *site) living() []*process {
	return slices.DeleteFunc(slices.Clone(s.processes), func(p *process) bool { return p.dead })
}

func (s *site) killAll() {
	s.ending = true
	for _, p := range s.processes {
		s.kill(p)
	}
}

func (s *site) allExited() bool {
	return !slices.ContainsFunc(s.processes, func(p *process) bool { return !p.exited })
}

func (s *site) setClock(p *process) {
	limit := pick(s.world, time.Millisecond, 3*time.Second, time.Hour)
	p.skew.Store(int64(s.between(-limit, limit)))
}

// kill ends a process at once. What it has sent may still arrive.
func (s *site) kill(p *process) {
	if p.dead {
		return
	}
	s.tell("%s is gone", p)
	p.dead = true
	close(p.killed)
	p.terminate()
	s.election.miss(p)
	if !s.ending {
		s.after(s.between(0, 1500*time.Millisecond), func() {
			if !s.ending && len(s.living()) < s.size {
				s.start()
			}
		})
	}
}

func (s *site) freeze(p *process, length time.Duration) {
	if !p.awake() {
		return
	}
	s.tell("%s freezes for %v", p, length)
	p.frozen = true
	s.election.miss(p)
	s.after(length, func() {
		s.tell("%s wakes", p)
		p.frozen = false
		for _, do := range p.held {
			s.after(s.between(0, time.Millisecond), func() { p.act(do) })
		}
		p.held = nil
		s.election.review()
	})
}

// listener counts what an engine logs. No fault of the simulation is a reason to log an error, but that a source cannot be read or a disk is full.
type listener struct {
	world   *world
	process *process
}

func (l listener) Enabled(context.Context, slog.Level) bool { return true }
func (l listener) WithAttrs([]slog.Attr) slog.Handler       { return l }
func (l listener) WithGroup(string) slog.Handler            { return l }

func (l listener) Handle(_ context.Context, record slog.Record) error {
	record = record.Clone()
	l.world.post(note{process: l.process.number, what: "log", do: func() {
		if l.process.dead {
			return
		}
		expected := record.Message == "a source is paused" || strings.HasPrefix(record.Message, "the broker has no room")
		if record.Level >= slog.LevelError && !expected {
			l.world.fail("%s logs an error: %s %v", l.process, record.Message, slices.Collect(record.Attrs))
		}
		if l.world.trace != nil {
			l.world.tell("%s logs: %s %v", l.process, record.Message, slices.Collect(record.Attrs))
		}
		l.count(record)
	}})
	return nil
}

func (l listener) count(record slog.Record) {
	count := func(name string) { l.world.counts[l.process.site.label+name]++ }
	switch record.Message {
	case "leading":
		count("leads taken")
		l.world.ledAt = l.world.now()
	case "wrote a snapshot":
		count("snapshots")
	}
	for attr := range record.Attrs {
		cause, _ := attr.Value.Any().(error)
		switch {
		case errors.Is(cause, journal.ErrFenced):
			count("leaders fenced")
		case errors.Is(cause, journal.ErrOvertaken):
			count("readers overtaken by a trim")
		case attr.Equal(slog.Bool("from_snapshot", true)):
			count("restores from a snapshot")
		}
	}
}
