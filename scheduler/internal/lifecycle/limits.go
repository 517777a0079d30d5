package lifecycle

import (
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/release"
	"example.com/allot/schemas"
)

// EnforceTimeLimits stops the containers that have run for their max_run_seconds, ends the pauses
// that are over, and gives up those that have waited for their max_wait_seconds.
func (x *Lifecycle) EnforceTimeLimits() {
	l := x.l
	x.CatchUp()
	for id := range x.runLimits.Due(0, l.Now) {
		if c := l.Container(id); !x.isSetAside(l.RequestOf(c)) {
			l.Stop(c, ledger.StopDeadline)
		}
	}
	x.endDueDelays()
	if x.waitLimits.Next(0) > l.Now {
		return
	}
	for _, r := range l.BySerial(x.waitLimits.Due(0, l.Now)) {
		switch blocks := l.Owner(r).App.Blocks; {
		case blocks&ledger.SetAside != 0:
		case blocks&ledger.NoLease != 0:
			x.unleased[r.ID] = struct{}{}
		default:
			x.giveUpOverdue(r)
		}
	}
}

// giveUpOverdue may find nothing overdue, if an outage has put the request's limit off.
func (x *Lifecycle) giveUpOverdue(r *ledger.Request) {
	for r.Waiting > 0 && x.giveUpAt(r) <= x.l.Now {
		x.l.GiveUp(r)
	}
	x.watchWait(r)
	release.Surplus(x.l, r)
	x.retireIfOver(r)
}

// giveUpAt returns when a waiting request's longest wait reaches its max_wait_seconds. A time without a lease is like an outage.
func (x *Lifecycle) giveUpAt(r *ledger.Request) schemas.Time {
	since := x.l.Outages.Postpone(r.WaitingSince)
	if router := x.l.Owner(r).App.Router; router != nil {
		since += router.Lapses.Postpone(r.WaitingSince) - r.WaitingSince
	}
	return since.Add(x.l.Extras(r).MaxWait)
}

func (x *Lifecycle) watchUnleased() {
	for id := range x.unleased {
		x.watchWait(x.l.Request(id))
	}
}

func (x *Lifecycle) watchWait(r *ledger.Request) {
	delete(x.unleased, r.ID)
	if r.Waiting > 0 {
		x.waitLimits.Set(r.ID, x.giveUpAt(r), r.Serial)
	} else {
		x.waitLimits.Clear(r.ID)
	}
}

func (x *Lifecycle) watchRun(c *ledger.Container) {
	if limit := x.l.TermsOf(c).MaxRun; c.Running && c.Stop == 0 && limit > 0 {
		x.runLimits.Set(c.ID, c.Since.Add(limit), x.l.SortKey(c))
	} else {
		x.runLimits.Clear(c.ID)
	}
}

// NoteOutage records an outage that has lasted from start until now, as far as no earlier one covers it.
// It is told whether another room has a timer that outlives a restart.
func (x *Lifecycle) NoteOutage(start schemas.Time, othersWait bool) {
	start = max(start, x.l.Outages.End())
	if start >= x.l.Now {
		return
	}
	// Only such timers and max_wait_seconds must allow for an outage after a restart, which starts every timer of silence again.
	x.CatchUp()
	x.l.AddOutage(start, othersWait || x.waitLimits.Len()+len(x.unleased) > 0)
}

// SetAside blocks some apps and suspends their time limits, in place of the apps that were set aside before.
func (x *Lifecycle) SetAside(names []schemas.AppName) {
	for _, a := range x.setAside {
		if a.Ended == "" {
			x.takeBack(a)
		}
	}
	x.setAside = nil
	for _, name := range names {
		if a := x.l.FindApp(name); a != nil {
			x.l.SetAside(a, true)
			x.setAside = append(x.setAside, a)
		}
	}
}

// takeBack also sets the app's timers again, since those that fell due meanwhile were dropped.
func (x *Lifecycle) takeBack(a *ledger.App) {
	x.l.SetAside(a, false)
	for r := range x.l.Requests(a) {
		if r.Traits&ledger.HasMaxRun == 0 {
			continue
		}
		for c := range x.l.Containers(r) {
			x.watchRun(c)
		}
	}
}

func (x *Lifecycle) isSetAside(r *ledger.Request) bool {
	return x.l.Owner(r).App.Blocks&ledger.SetAside != 0
}
