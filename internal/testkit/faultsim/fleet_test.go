package faultsim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router"
	"example.com/allot/internal/router/cells"
	"example.com/allot/internal/telemetry"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// fleet is the routers in front of two or three cells, each with a broker of its own.
type fleet struct {
	*site
	cells      []*run
	submitters *submitters
	checker    *check.Fleet

	// Many faults outlast the shorter lease, and the longer leaves a cell time to place after it is evacuated.
	lease time.Duration
	// listed is how many of the cells the file has, and drained is the one that it drains, if any.
	listed  int
	drained *run
	reloads map[*process]chan cells.File
	// outage is nil unless a cell stays out until the faults are over.
	outage *outage
}

// part is the share of a cell, or of the front, in a fleet's checker.
type part struct {
	fleet *check.Fleet
	cell  string
}

func (p part) Record(at check.Place, value []byte) (any, error) {
	return p.fleet.Record(p.cell, at, value)
}

func (p part) Uncopied() int { return p.fleet.Uncopied(p.cell) }

func TestAFleetKeepsEachAppInOneCell(t *testing.T) {
	playSeeds(t, simulateFleet, 40,
		"front: leaders fenced", "front: snapshots", "front: restores from a snapshot", "results on the front delivered again",
		"requests moved", "apps that stayed in an evacuated cell", "evacuations whose work ended before the cell was back",
		"cells added", "cells drained", "records copied for a source",
	)
}

// simulateFleet plays a seed. It must run in a bubble of testing/synctest.
func simulateFleet(seed uint64, metrics *telemetry.Metrics, trace io.Writer) outcome {
	w := newWorld(seed, trace)
	f := &fleet{site: newSite(newNetwork(w, "front")), checker: check.NewFleet(), reloads: map[*process]chan cells.File{}}
	f.lease = pick(w, 3*time.Second, 6*time.Second)
	f.program, f.label = f.router, "front: "
	f.excused = func(p *process, err error) bool { return p.stopping && errors.Is(err, replica.ErrNotDrained) }
	f.submitters = newSubmitters(f)
	w.standing = func() any { return fmt.Sprint(f.check(), "\nopen on the front: ", f.submitters.open) }
	for _, name := range []string{"a", "b", "c"}[:pick(w, 2, 3, 3)] {
		f.cells = append(f.cells, f.newCell(name, metrics))
	}
	f.listed = max(2, len(f.cells)-w.dice.IntN(2))
	f.open()
	// The faults mostly wait until the routers have had time to learn of the cells.
	w.runUntil(pick(w, 0, 2*time.Second, 2*time.Second, 2*time.Second), func() bool { return false })
	f.plan()

	if f.weather() && f.reopen() {
		f.judge()
	}
	f.killAll()
	for _, cell := range f.cells {
		cell.users.leaving = true
		cell.killAll()
	}
	allExited := func() bool { return f.allExited() && f.every(func(cell *run) bool { return cell.allExited() }) }
	if !w.runUntil(patience, allExited) {
		w.fail("a process does not end")
	}
	return w.outcome()
}

func (f *fleet) newCell(name string, metrics *telemetry.Metrics) *run {
	cell := newRun(newNetwork(f.world, name), metrics, part{f.checker, name})
	u := cell.users
	u.rollupInterval, u.tenantInFile = schemas.Second, f.submitters.hasTenant
	u.launched = func(d *schemas.Allocate) { f.submitters.watch(d, cell.instants[d.Time]) }
	u.startNodes()
	cell.open()
	return cell
}

// plan begins the work and the faults.
func (f *fleet) plan() {
	f.calmAt = f.now() + stormLength
	for _, cell := range f.cells {
		f.planCell(cell)
	}
	f.planFile()
	f.planOutage()
	f.submitters.plan()
	f.planFaults(2+f.dice.IntN(4), faults())
}

func (f *fleet) planCell(cell *run) {
	u := cell.users
	u.serviceUntil = f.calmAt + f.lease
	if f.chance(0.1) {
		f.after(f.between(0, stormLength), u.killNode)
	}
	if f.chance(0.3) { // The cell's own app has the name of a routed one.
		f.after(f.between(0, stormLength), func() { u.send(job("job0", "r", 1)) })
	}
	cell.planFaults(f.dice.IntN(3), faults(cell.remaking()))
}

func (f *fleet) every(holds func(*run) bool) bool {
	return !slices.ContainsFunc(f.cells, func(cell *run) bool { return !holds(cell) })
}

func (f *fleet) cell(name string) *run {
	return f.cells[slices.IndexFunc(f.cells, func(cell *run) bool { return cell.prefix == name })]
}

func (f *fleet) router(p *process) func(context.Context) error {
	f.reloads[p] = make(chan cells.File, 3) // Room for every change that a run makes.
	return router.New(router.Options{
		Link: f.link(p), Logger: p.logger(), Sizes: f.sizes, Wall: p.wall, NewID: p.newID, File: f.file(), Reloads: f.reloads[p],
		Dial: func(_ context.Context, cell cells.Cell) (connect.Link, error) {
			link := f.cell(cell.Name).link(p)
			link.Elector, link.Trimmer = nil, nil
			return link, nil
		},
	}).Run
}

func (f *fleet) file() cells.File {
	file := cells.File{Lease: schemas.Duration(f.lease.Milliseconds())}
	for _, cell := range f.cells[:f.listed] {
		file.Cells = append(file.Cells, cells.Cell{Name: cell.prefix, TopicPrefix: cell.prefix, Drain: cell == f.drained})
	}
	return file
}

// reload has each router read the file. One that is frozen reads it when it wakes, and never finds an earlier version.
func (f *fleet) reload(change string) {
	f.tell("the cells file: %s", change)
	f.counts[change]++
	for _, p := range f.living() {
		p.act(func() { f.reloads[p] <- f.file() })
	}
}

// planFile adds and drains cells only where there are three, so that one is always left for new apps.
func (f *fleet) planFile() {
	if len(f.cells) < 3 {
		return
	}
	if f.listed < len(f.cells) {
		f.after(f.between(0, stormLength), func() {
			f.listed++
			f.reload("cells added")
		})
	}
	if f.chance(0.4) {
		f.after(f.between(0, stormLength), func() {
			f.drained = pick(f.world, f.cells[:f.listed]...)
			f.reload("cells drained")
		})
	}
}

// weather goes through the faults, after which all work must finish.
func (f *fleet) weather() bool {
	if !f.await("the end of the faults", func() bool { return f.now() >= f.calmAt }) {
		return false
	}
	f.tell("the faults are over")
	f.calm, f.trouble = true, 0
	for _, cell := range f.cells {
		cell.trouble = 0
	}
	if !f.outlast() || !f.undrain() || !f.submitters.release() {
		return false
	}
	return f.await("the end of the work", f.submitters.satisfied)
}

// undrain first sees that new apps keep out of the drained cell.
func (f *fleet) undrain() bool {
	if f.drained == nil {
		return true
	}
	if !f.submitters.probeAvoids(f.drained, "drained") {
		return false
	}
	f.drained = nil
	f.reload("drains ended")
	return true
}

// reopen has a new router, and then a new engine in each cell, start from nothing but the journal that the run leaves.
// A job in each cell shows that every one has its lease again.
func (f *fleet) reopen() bool {
	f.killAll()
	f.start()
	for _, cell := range f.cells {
		probe := job("last in "+cell.prefix, "r", 1)
		probe.Cells = []string{cell.prefix}
		f.submitters.send(probe)
	}
	copied := func() bool { return f.submitters.satisfied() && f.checker.Uncopied(check.Front) == 0 }
	if !f.await("a job in each cell, through a new router", copied) {
		return false
	}
	f.killAll()
	return f.every(func(cell *run) bool { return cell.await("the cell's last work", cell.users.satisfied) && cell.reopen() })
}

func (f *fleet) check() check.FleetReport {
	options := check.FleetOptions{
		Options: map[string]check.Options{check.Front: {Drained: true, Stored: true, Copied: true}},
		TrueTime: func(cell string, shown schemas.Time) schemas.Time {
			return schemas.Time(f.cell(cell).instants[shown].UnixMilli())
		},
	}
	for _, cell := range f.cells {
		options.Options[cell.prefix] = cell.checks()
	}
	return f.checker.Check(options)
}

func (f *fleet) judge() {
	report := f.check()
	err := report.Err()
	if err != nil {
		f.fail("%v", err)
	}
	f.counts["results on the front"] += report.Decisions
	f.counts["results on the front delivered again"] += report.Repeats
	f.counts["records copied for a source"] += report.Copies
	f.counts["requests moved"] += report.Moved
}
