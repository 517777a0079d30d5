package health

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

const (
	// massSilenceFrom is the least number of silent nodes that can raise an alarm.
	massSilenceFrom = 3
	// massSilenceTimeouts is how many times node_timeout a node may be silent while most others are too.
	massSilenceTimeouts = 3
)

// alarms are raised while so many nodes are silent that the fault is more likely in the path to allot.
// A silent node has a timer under each, and is lost when the first of the two runs out.
type alarms struct {
	// mostSilent stops the timers of node_timeout. noneHeard stops the longer ones too.
	mostSilent, noneHeard alarm
	// departed has the silent nodes that are being drained, whose silence is no surprise.
	departed map[ledger.NodeID]struct{}
}

// alarm stops some timers of silence while it is raised.
type alarm struct {
	raised bool
	since  schemas.Time
	// past is the length of the alarms that have ended.
	past schemas.Duration
	// silent has when each silent node was last heard, less the time that the alarm had taken by then.
	silent timer.Heap[ledger.NodeID]
}

func (a *alarm) set(raised bool, now schemas.Time) {
	switch {
	case raised && !a.raised:
		a.since = now
	case !raised && a.raised:
		a.past = a.timeBy(now)
	}
	a.raised = raised
}

// timeBy returns for how much of the time up to now the alarm was raised.
func (a *alarm) timeBy(now schemas.Time) schemas.Duration {
	if a.raised {
		return a.past + schemas.Duration(now-a.since)
	}
	return a.past
}

// next returns when the first of its timers runs out, or timer.Never.
func (a *alarm) next(timeout schemas.Duration) schemas.Time {
	if a.raised {
		return timer.Never
	}
	return a.silent.Next(timeout + a.past)
}

// MassSilence reports whether so many nodes are silent that none is lost at node_timeout.
func (x *Health) MassSilence() bool { return x.mostSilent.raised }

func (x *Health) longTimeout() schemas.Duration { return massSilenceTimeouts * x.l.Config.NodeTimeout }

func (x *Health) watchDeparture(of *ledger.Node) {
	if of.Silent && (of.Stated == schemas.NodeDraining || x.l.FindDrain(of.Name) != nil) {
		x.departed[of.ID] = struct{}{}
	} else {
		delete(x.departed, of.ID)
	}
}

func (x *Health) setAlarms() {
	x.CatchUp()
	l := x.l
	heard, unexplained := l.AliveNodes-l.SilentNodes, l.SilentNodes-len(x.departed)
	// A drain of some of the nodes is no word on the rest, so it does not end an outage of them all.
	x.noneHeard.set(heard == 0 && unexplained > 0 && l.SilentNodes >= massSilenceFrom, l.Now)
	x.mostSilent.set(x.noneHeard.raised || unexplained >= massSilenceFrom && unexplained > heard, l.Now)
}

// loseSilentNodes goes on until the alarms are settled, since each loss leaves fewer nodes silent.
func (x *Health) loseSilentNodes(heardUntil schemas.Time) {
	for before := -1; x.l.SilentNodes != before; {
		before = x.l.SilentNodes
		x.setAlarms()
		x.loseUnder(&x.mostSilent, x.l.Config.NodeTimeout, heardUntil)
		x.loseUnder(&x.noneHeard, x.longTimeout(), heardUntil)
	}
}

func (x *Health) loseUnder(a *alarm, timeout schemas.Duration, heardUntil schemas.Time) {
	if a.raised {
		return
	}
	for n := range x.silentFor(&a.silent, timeout+a.past, heardUntil) {
		x.loseNode(n, "timeout")
	}
}
