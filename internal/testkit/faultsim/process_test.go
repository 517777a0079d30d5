package faultsim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/retry"
)

// process is one life of an engine.
//
// Go cannot stop a goroutine from outside. So a frozen process keeps its timers, but nothing
// reaches or leaves it until it wakes, and nothing does ever again once it is killed.
type process struct {
	number    int
	terminate context.CancelFunc
	killed    chan struct{}
	// skew is how far its wall clock is off, in nanoseconds.
	skew atomic.Int64

	dead, stopping, exited bool
	frozen                 bool
	held                   []func()
	// cutUntil ends a time in which none of its calls is answered, and slowUntil one in which its writes are slow.
	cutUntil, slowUntil time.Duration
	loggedInAt          time.Duration
	engine              *engine.Engine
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
	if p.writesLeft--; p.writesLeft == 0 {
		p.onWrite()
	}
}

func (r *run) start() *process {
	ctx, terminate := context.WithCancel(context.Background())
	p := &process{number: len(r.processes), terminate: terminate, killed: make(chan struct{})}
	r.processes = append(r.processes, p)
	r.setClock(p)
	r.tell("%s starts", p)
	logger := slog.New(listener{r.world, p})
	connection := client{r.network, p}
	options := engine.Options{
		Link: connect.Link{
			Log: connection, Trimmer: connection, Elector: elector{r.election, p}, Prefix: prefix, Retries: retry.NewMonitor(nil),
		},
		Shards: pick(r.world, 1, 1, 2), Metrics: r.metrics, Logger: logger, Sizes: r.sizes,
		Wall:       func() time.Time { return time.Now().Add(time.Duration(p.skew.Load())) },
		ConfigFile: &engine.ConfigFile{Path: "allot.yaml", Hash: "the same for all", Config: configuration(r.users.tenantInFile)},
	}
	var claims byte
	options.NewID = func() journal.WriterID {
		claims++
		return journal.WriterID{byte(p.number + 1), claims}
	}
	p.engine, p.repairing, r.repairOwed = engine.New(options), r.repairOwed, false
	go func() {
		var err error
		if p.repairing {
			_, err = engine.Repair(ctx, options, false)
		}
		if err == nil {
			err = p.engine.Run(ctx)
		}
		r.post(note{process: p.number, what: "~exit", do: func() { r.exited(p, err) }})
	}()
	return p
}

func (r *run) exited(p *process, err error) {
	p.exited = true
	r.tell("%s exits: %v", p, err)
	switch {
	case p.dead, p.stopping && (err == nil || errors.Is(err, replica.ErrNotDrained)):
	case r.requestsRemade && errors.Is(err, consumers.ErrPastEnd):
		r.counts["halts for a repair"]++
		r.repairOwed = true
	case p.repairing && (p.stopping || errors.Is(err, journal.ErrFenced)): // an unfinished repair is asked for again
	default:
		r.fail("%s halted: %v", p, err)
	}
	p.act(func() { r.kill(p) })
}

func (r *run) setClock(p *process) {
	limit := pick(r.world, time.Millisecond, 3*time.Second, time.Hour)
	p.skew.Store(int64(r.between(-limit, limit)))
}

// kill ends a process at once. What it has sent may still arrive.
func (r *run) kill(p *process) {
	if p.dead {
		return
	}
	r.tell("%s is gone", p)
	p.dead = true
	close(p.killed)
	p.terminate()
	r.election.miss(p)
	if !r.ending {
		r.after(r.between(0, 1500*time.Millisecond), func() {
			if !r.ending {
				r.start()
			}
		})
	}
}

func (r *run) freeze(p *process, length time.Duration) {
	if !p.awake() {
		return
	}
	r.tell("%s freezes for %v", p, length)
	p.frozen = true
	r.election.miss(p)
	r.after(length, func() {
		r.tell("%s wakes", p)
		p.frozen = false
		for _, do := range p.held {
			r.after(r.between(0, time.Millisecond), func() { p.act(do) })
		}
		p.held = nil
		r.election.review()
	})
}

// listener counts what an engine logs. No fault of the simulation is a reason to log an error, but that a source cannot be read.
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
		if record.Level >= slog.LevelError && record.Message != "a source is paused" {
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
	counts := l.world.counts
	switch record.Message {
	case "leading":
		counts["leads taken"]++
		l.world.ledAt = l.world.now()
	case "wrote a snapshot":
		counts["snapshots"]++
	}
	for attr := range record.Attrs {
		cause, _ := attr.Value.Any().(error)
		switch {
		case errors.Is(cause, journal.ErrFenced):
			counts["leaders fenced"]++
		case errors.Is(cause, journal.ErrOvertaken):
			counts["readers overtaken by a trim"]++
		case attr.Equal(slog.Bool("from_snapshot", true)):
			counts["restores from a snapshot"]++
		}
	}
}
