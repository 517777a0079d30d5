package audit

import (
	"example.com/allot/scheduler/internal/ledger"
)

// gateSums is what the gates of an app's requests add up to.
type gateSums struct{ kept, keeping, dependents, arrived int }

func isDeferred(l *ledger.Ledger, r *ledger.Request) bool {
	return l.Gate(r) != nil && !l.Gate(r).Arrived
}

// gate is given a request's containers that are Requeued. It returns those that are not kept back, and counts all that is.
func (x *audit) gate(s subject, r *ledger.Request, requeued []*ledger.Container, sums *gateSums) (through []*ledger.Container, kept int) {
	sums.arrived += oneIf(!isDeferred(x.l, r))
	g := x.l.Gate(r)
	if g == nil {
		return requeued, 0
	}
	unmet := 0
	for _, p := range g.Parents {
		unmet += oneIf(!p.Met)
	}
	same(s, "Unmet", g.Unmet, unmet)
	kept = int(g.Fresh)
	begun := int(r.NeverStarted+r.Running) + len(requeued) + x.l.Delayed(r)
	if g.Closed() {
		s.must(r.NeverStarted == 0, "a closed gate lets nothing through")
		kept += len(requeued)
		requeued = nil
	} else {
		s.must(g.Arrived && (kept == 0 || begun == int(g.MaxRunning)), "an open gate keeps back only what is beyond max_running")
	}
	s.must(g.MaxRunning == 0 || begun <= int(g.MaxRunning), "it is within its max_running")
	same(s, "Kept", int(g.Kept), kept)
	sums.kept += kept
	sums.keeping += oneIf(kept > 0)
	sums.dependents += oneIf(unmet > 0)
	return requeued, kept
}

func (x *audit) appGates(s subject, a *ledger.App, sums gateSums) {
	var stored gateSums
	if a.Gates != nil {
		stored = gateSums{kept: a.Gates.Kept, keeping: a.Gates.Keeping, dependents: a.Gates.Dependents}
	}
	for r := range x.l.Arrived(a) {
		s.must(!isDeferred(x.l, r), "its deferred requests are last")
		stored.arrived++
	}
	same(s, "Gates", stored, sums)
}
