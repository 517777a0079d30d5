package router

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/router/routing"
)

// takeOver runs a leader's first round, with the file that it has. A cell that holds apps and is not in that file keeps them,
// unreached: to refuse the lead would stop every other cell too.
func (l *loop) takeOver(ctx context.Context) error {
	file := l.File()
	settings := settingsOf(file)
	l.batch.TakeOver = true
	refusal, err := l.apply(ctx, file, settings)
	if err != nil || refusal == nil {
		return err
	}
	l.options.Logger.Error("a cell that is still needed is not in the cells file, so its apps wait; put it back, or evacuate it", "error", refusal)
	for _, status := range l.core.Cells() {
		if _, named := file.Find(status.Name); !named {
			settings = append(settings, routing.CellSetting{Name: status.Name, Drain: true})
		}
	}
	refusal, err = l.apply(ctx, file, settings)
	return errors.Join(refusal, err)
}

// reload changes nothing if the file is refused.
func (l *loop) reload(ctx context.Context, file cells.File) (err error) {
	refusal := checkReload(l.core, l.File(), file)
	if refusal == nil {
		refusal, err = l.apply(ctx, file, settingsOf(file))
	}
	if refusal != nil {
		l.refuseFile(refusal)
	}
	return err
}

// keepFile is a standby's reload. It refuses what the leader would, so that a takeover does not put that in force.
func (p *Process) keepFile(past *history, file cells.File) {
	past.Following.Lock()
	defer past.Following.Unlock()
	if refusal := checkReload(past.core, p.File(), file); refusal != nil {
		p.refuseFile(refusal)
		return
	}
	p.file.Store(&file)
}

func (p *Process) refuseFile(refusal error) {
	p.options.Logger.Error("the cells stay as they were", "error", refusal)
}

// checkReload keeps a cell that has apps within reach. Were its unanswered requests sent to other topics, they might run in both places.
func checkReload(core *routing.Router, former, file cells.File) error {
	for _, status := range core.Cells() {
		before, was := former.Find(status.Name)
		after, is := file.Find(status.Name)
		switch {
		case !was || status.Apps == 0:
		case !is:
			return fmt.Errorf("the cell %s cannot be removed while it has unfinished apps, and it has %d; drain it and wait, or evacuate it", status.Name, status.Apps)
		case before.TopicPrefix != after.TopicPrefix:
			return fmt.Errorf("the cell %s has unfinished apps, so its topic_prefix cannot change", status.Name)
		}
	}
	return nil
}

func settingsOf(file cells.File) []routing.CellSetting {
	settings := make([]routing.CellSetting, len(file.Cells))
	for i, c := range file.Cells {
		settings[i] = routing.CellSetting{Name: c.Name, Drain: c.Drain}
	}
	return settings
}

// apply puts a file in force, unless the core refuses it.
func (l *loop) apply(ctx context.Context, file cells.File, settings []routing.CellSetting) (refusal, err error) {
	l.batch.Cells = settings
	result, err := l.round(ctx)
	if err != nil || result.CellsRefused != nil {
		return result.CellsRefused, err
	}
	l.file.Store(&file)
	for name, c := range l.cells {
		if now, named := file.Find(name); !named || !now.SameConnection(c.Cell) {
			l.disconnect(c)
		}
	}
	for _, c := range file.Cells {
		if l.cells[c.Name] == nil {
			l.connect(c)
		}
	}
	l.options.Logger.Info("applied the cells file", "cells", len(file.Cells))
	return nil, nil
}

func (l *loop) connect(settings cells.Cell) {
	c, marks := newCell(l.options, l.Inspect, settings), l.marksOf(settings.Name)
	c.occupied = l.occupied()
	if !slices.Contains(l.core.Occupied(), c.Name) {
		// It may be given apps before it is reached, and those are for this address.
		l.noteAddress(settings)
	}
	c.stop = l.spawn(func(ctx context.Context) { c.run(ctx, marks, l.polls, l.places) })
	l.setCells(with(l.cells, c))
}

// disconnect does not wait. What the connection still writes is a repeat, and what it has read is read again.
func (l *loop) disconnect(c *cell) {
	c.stop()
	l.setCells(without(l.cells, c))
	l.writable = without(l.writable, c)
}

func (l *loop) setCells(all map[string]*cell) {
	l.cells = all
	l.connections.Store(&all)
}

// open lets the next round write to a connection, beginning with all that the cell has not answered.
// That round also journals where the cell's results are read from, so that no answer can be missed.
func (l *loop) open(c *cell, resultsID string) {
	l.noteReached(c, resultsID)
	l.writable = with(l.writable, c)
	l.owed = append(l.owed, l.core.Unanswered(c.Name)...)
}

// with and without make a new map, since other goroutines read the old one.
func with(former map[string]*cell, c *cell) map[string]*cell {
	all := map[string]*cell{}
	maps.Copy(all, former)
	all[c.Name] = c
	return all
}

func without(former map[string]*cell, c *cell) map[string]*cell {
	all := maps.Clone(former)
	delete(all, c.Name)
	return all
}
