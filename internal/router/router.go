// Package router joins the router's pure core, the package routing, to the brokers. A process follows the front's
// journal as a standby until the election names it. It then claims the journal, and runs these stages:
//
//	read the front ─┬─ run rounds ── commit ─┬─ publish on the front
//	read each cell ─┘                        └─ write to each cell
//
// No stage waits for a cell. The core keeps what a cell has not answered, and each new connection sends that first.
//
// The router reaches the world only through its Options, and waits only on
// channels and timers, so that it can run on a simulated broker and clock.
package router

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
)

// Process is one replica of one router. Its methods other than Run are safe for concurrent use.
type Process struct {
	options Options
	// current is set while the core is up to date, as a leader's or a standby's.
	current, leading atomic.Bool
	inspections      chan inspection
	file             atomic.Pointer[cells.File]
	// connections is nil unless the process leads. The map is replaced, and never changed.
	connections atomic.Pointer[map[string]*cell]
}

// inspection is a query that waits to run between two rounds.
type inspection struct {
	look      func(*routing.Router)
	committed chan struct{}
}

// New returns a Process that has yet to Run.
func New(options Options) *Process {
	p := &Process{options: options.withDefaults(), inspections: make(chan inspection)}
	p.file.Store(&options.File)
	return p
}

// Ready returns nil while the process leads or could take over at once, or else the reason. No cell has a part in it.
func (p *Process) Ready() error {
	if outage := p.options.Link.Retries.Outage(); outage != nil {
		return fmt.Errorf("calls to the broker fail: %w", outage)
	}
	if !p.current.Load() {
		return errors.New("reading the journal, or stopping")
	}
	return nil
}

// Leading reports whether the process is running rounds.
func (p *Process) Leading() bool { return p.leading.Load() }

// File returns the cells file that is in force or, on a standby, that would be.
func (p *Process) File() cells.File { return *p.file.Load() }

// Trouble returns why the leader cannot read or write a cell now, or nil.
func (p *Process) Trouble(name string) error {
	connections := p.connections.Load()
	if connections == nil || (*connections)[name] == nil {
		return nil
	}
	return (*connections)[name].trouble()
}

// Inspect runs look between two rounds, and returns once all that it saw is committed.
// look must be brief, and after an error may still be running.
func (p *Process) Inspect(ctx context.Context, look func(*routing.Router)) error {
	if err := p.Ready(); err != nil {
		return err
	}
	visit := inspection{look: look, committed: make(chan struct{})}
	select {
	case p.inspections <- visit:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-visit.committed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run leads or stands by until ctx ends, then publishes what it has decided and returns nil.
// After an error nothing is lost: another Run carries on from the journal.
func (p *Process) Run(ctx context.Context) error {
	return replica.Run(ctx, p.options.Link, p.options.Logger, func() error { return p.standAndLead(ctx) })
}

// standAndLead builds one copy of the state, stands by with it, and leads with it if elected.
func (p *Process) standAndLead(ctx context.Context) error {
	o := p.options
	defer p.current.Store(false)
	past, err := recoverState(ctx, o)
	if err != nil {
		return err
	}
	o.Logger.Info("recovered from the journal", "rounds", past.LastRound, "seq", past.core.Seq(), "from_snapshot", past.restored)
	return replica.Candidate{
		Link: o.Link, Logger: o.Logger, ElectionTimeout: o.ElectionTimeout, Journal: past.journal,
		StandBy: func(ctx context.Context) { p.standBy(ctx, past) },
		Lead:    func(untilDrained, untilStop context.Context) error { return p.lead(untilDrained, untilStop, past) },
	}.Stand(ctx)
}

// standBy answers queries, and keeps the latest cells file for a takeover.
func (p *Process) standBy(ctx context.Context, past *history) {
	p.current.Store(true)
	for {
		select {
		case <-ctx.Done():
			return
		case file := <-p.options.Reloads:
			p.keepFile(past, file)
		case visit := <-p.inspections:
			past.following.Lock()
			visit.look(past.core)
			past.following.Unlock()
			close(visit.committed)
		}
	}
}
