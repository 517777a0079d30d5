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
	"sync/atomic"

	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
)

// Process is one replica of one router. Its methods other than Run are safe for concurrent use.
type Process struct {
	// Role is about the front alone, so no cell's outage makes a router unready.
	*replica.Role[*routing.Router]
	options Options
	file    atomic.Pointer[cells.File]
	// connections is nil unless the process leads. The map is replaced, and never changed.
	connections atomic.Pointer[map[string]*cell]
}

// New returns a Process that has yet to Run.
func New(options Options) *Process {
	p := &Process{Role: replica.NewRole[*routing.Router](options.Link.Retries), options: options.withDefaults()}
	p.file.Store(&options.File)
	return p
}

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

// Run leads or stands by until ctx ends, then publishes what it has decided and returns nil.
// After an error nothing is lost: another Run carries on from the journal.
func (p *Process) Run(ctx context.Context) error {
	return replica.Run(ctx, p.options.Link, p.options.Logger, func() error { return p.standAndLead(ctx) })
}

// standAndLead builds one copy of the state, stands by with it, and leads with it if elected.
func (p *Process) standAndLead(ctx context.Context) error {
	o := p.options
	defer p.SetCurrent(false)
	past := newHistory(o.Link)
	if err := past.Read(ctx); err != nil {
		return err
	}
	past.LogRecovery(o.Logger)
	return replica.Candidate{
		Link: o.Link, Logger: o.Logger, ElectionTimeout: o.ElectionTimeout, Journal: past.Journal,
		StandBy: func(ctx context.Context) { p.standBy(ctx, past) },
		Lead:    func(untilDrained, untilStop context.Context) error { return p.lead(untilDrained, untilStop, past) },
	}.Stand(ctx)
}

// standBy answers queries, and keeps the latest cells file for a takeover.
func (p *Process) standBy(ctx context.Context, past *history) {
	p.SetCurrent(true)
	for {
		select {
		case <-ctx.Done():
			return
		case file := <-p.options.Reloads:
			p.keepFile(past, file)
		case visit := <-p.Inspections:
			past.Following.Lock()
			visit.Look(past.core)
			past.Following.Unlock()
			close(visit.Committed)
		}
	}
}
