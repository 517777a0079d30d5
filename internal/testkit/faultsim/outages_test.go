package faultsim

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/allot/internal/broker"
	"example.com/allot/schemas"
)

// silence is how long a router may take to see that a cell's rollups have stopped.
const silence = 17 * time.Second

// outage is a cell that stays out until the faults are over, and the others have shown that they do without it.
type outage struct {
	cell      *run
	evacuated bool
	end       func()
}

// planOutage takes a whole cell out in most runs, and evacuates it in most of those.
func (f *fleet) planOutage() {
	if f.chance(0.1) {
		return
	}
	f.after(f.between(time.Second, stormLength), func() {
		cell, evacuated := f.victim(), f.chance(0.75)
		end := f.takeOut(cell)
		if evacuated {
			f.evacuate(cell, time.Second)
		}
		if f.chance(0.5) {
			f.outage = &outage{cell, evacuated, end}
			return
		}
		// It may come back before, while or after its apps move.
		length := f.between(0, 3*f.lease)
		f.calmAt = max(f.calmAt, f.now()+length+time.Millisecond)
		f.after(length, end)
		switch {
		case !evacuated:
			f.after(f.between(0, length), cell.loseForwards)
			for i := range 3 { // Some are lost with the topic, and some reach the new one before the router knows.
				sent := job(fmt.Sprint("for the dead", i), "r", 1)
				sent.Cells = []string{cell.prefix}
				f.submitters.sometime(length, sent)
			}
		case f.chance(0.5): // Any cell may be next, so that apps move twice, or have nowhere to go.
			f.evacuate(pick(f.world, f.cells...), length)
		}
	})
}

// victim is mostly the cell with the most open requests.
func (f *fleet) victim() *run {
	if f.chance(0.2) {
		return pick(f.world, f.cells[:f.listed]...)
	}
	return slices.MaxFunc(f.cells[:f.listed], func(a, b *run) int { return cmp.Compare(a.users.donesOwed, b.users.donesOwed) })
}

func (f *fleet) evacuate(cell *run, within time.Duration) {
	delay := f.between(0, within)
	f.calmAt = max(f.calmAt, f.now()+delay+time.Millisecond)
	f.after(delay, func() { f.submitters.send(&schemas.Evacuate{Cell: cell.prefix}) })
}

// takeOut begins an outage, and returns what ends it. A cell that is only out of the routers' reach goes on placing.
func (f *fleet) takeOut(cell *run) (end func()) {
	dead, severed := true, true
	kind := pick(f.world, "cells killed", "cells out of reach", "cells out of reach", "cells killed and out of reach")
	switch kind {
	case "cells killed":
		severed = false
	case "cells out of reach":
		dead = false
	}
	f.tell("outage of %s: %s", cell.prefix, kind)
	f.counts["fault: "+kind]++
	cell.severed = severed
	if dead {
		cell.killAll()
	}
	return func() {
		f.tell("%s is back", cell.prefix)
		cell.severed = false
		if dead {
			cell.open()
		}
	}
}

// loseForwards makes a dead cell's requests topic anew, whatever it has read. The router has all of that, and must send it again.
func (r *run) loseForwards() {
	isDirect := func(record broker.Record) bool { return !bytes.Contains(record.Value, []byte(`"route":`)) }
	hasDirect := func(p *partition) bool { return slices.ContainsFunc(p.records, isDirect) }
	if len(r.living()) > 0 || slices.ContainsFunc(r.topics[schemas.TopicRequests.Name(r.prefix)], hasDirect) {
		return
	}
	r.tell("the requests of %s are made anew", r.prefix)
	r.counts["forwards lost with their topic"]++
	r.remake(schemas.TopicRequests)
	r.requestsRemade = true
}

// outlast sees that an outage stops only its cell, and then ends it.
func (f *fleet) outlast() bool {
	o := f.outage
	if o == nil {
		return true
	}
	if o.evacuated {
		if !f.await("the work of an evacuated cell", f.submitters.movableDone) {
			return false
		}
		f.counts["evacuations whose work ended before the cell was back"]++
	}
	// A cell that no app has left may be taken back on a rollup that is read late, until it is seen to be silent.
	if f.counts["apps moved"] == 0 {
		silent := func() bool { return f.now() > max(f.calmAt, f.ledAt)+silence }
		if !f.await("the cell's silence", silent) {
			return false
		}
	}
	if !f.submitters.probeAvoids(o.cell, "out") {
		return false
	}
	o.end()
	return true
}
