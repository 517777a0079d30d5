package check

import (
	"reflect"

	"example.com/allot/schemas"
)

// gate is what a request says of when its containers may run.
type gate struct {
	after      []schemas.Parent
	notBefore  schemas.Time
	maxRunning int
}

// ends says how a request's name has ever ended.
type ends struct{ any, succeeded, failed bool }

// noteGate holds a request to nothing if events with its name disagree.
func (c *Checker) noteGate(request id, e *schemas.Request) {
	asked := gate{e.After, e.NotBefore, e.MaxRunning}
	earlier, found := c.gates[request]
	switch {
	case found && !reflect.DeepEqual(asked, earlier):
		delete(c.gates, request)
	case c.copies[request] == 1 && (len(asked.after) > 0 || asked.notBefore > 0 || asked.maxRunning > 0):
		c.gates[request] = asked
	}
}

// noteEnd follows a done, and a cancel that is kept for a request which has yet to come.
func (a *audit) noteEnd(name requestName, succeeded, failed bool) {
	if len(a.seen.gates) > 0 {
		before := a.ends[name]
		a.ends[name] = ends{true, before.succeeded || succeeded, before.failed || failed}
	}
}

// passGate judges an allocate that has been counted as running.
func (a *audit) passGate(r *record) {
	g, gated := a.seen.gates[r.request]
	if !gated {
		return
	}
	if r.time < g.notBefore {
		a.report.fail(KeptBack, "seq %d allocates %s before its not_before", r.seq, r.container)
	}
	if g.maxRunning > 0 && a.progress[r.request].running > g.maxRunning {
		a.report.fail(KeptBack, "seq %d allocates %s beyond its max_running", r.seq, r.container)
	}
	for _, parent := range g.after {
		ended := a.parentOf(r, parent.ID)
		met := ended.succeeded
		switch parent.On {
		case schemas.OnEnded:
			met = ended.any
		case schemas.OnFailed:
			met = ended.failed
		}
		if !met {
			a.report.fail(KeptBack, "seq %d allocates %s, but its parent %s has not ended as it must", r.seq, r.container, parent.ID)
		}
	}
}
