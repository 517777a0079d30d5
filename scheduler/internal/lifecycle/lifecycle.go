// Package lifecycle decides how work ends: what an outcome or a loss means for a container and its gang, what
// a cancel stops and an update changes, when a time limit is reached, and when an app or a created queue is over.
package lifecycle

import (
	"github.com/cespare/xxhash/v2"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/timer"
	"example.com/allot/schemas"
)

// mostIdleApps bounds the apps that have no open request, which no budget counts.
// Ending the oldest early loses no work, since its next request starts it again.
const mostIdleApps = 1_000_000

// Lifecycle holds the timers of all that ends by the clock.
type Lifecycle struct {
	l      *ledger.Ledger
	cursor ledger.Cursor
	// runLimits has when containers reach their max_run_seconds, and waitLimits when requests reach their max_wait_seconds.
	runLimits  timer.Heap[ledger.ContainerID]
	waitLimits timer.Heap[ledger.RequestID]
	// unleased has the requests whose max_wait_seconds fell due without a lease. They go back into waitLimits once one begins.
	unleased map[ledger.RequestID]struct{}
	// delays has when containers end their pause before a retry.
	delays timer.Heap[ledger.ContainerID]
	// These two hold the times at which idleness began, so that a reload moves them all.
	idleApps   timer.Heap[ledger.AppID]
	idleQueues timer.Heap[ledger.QueueID]
	// finished has the apps that are closed and have nothing open.
	finished []*ledger.App
	setAside []*ledger.App
	// StrayOutcomes counts the outcomes of containers that were not held.
	StrayOutcomes int64
}

// New returns the lifecycle of a ledger's work.
func New(l *ledger.Ledger) *Lifecycle {
	return &Lifecycle{l: l, unleased: map[ledger.RequestID]struct{}{}}
}

// CatchUp follows the ledger's changes.
func (x *Lifecycle) CatchUp() {
	for _, change := range x.l.Since(&x.cursor) {
		switch change.Kind {
		case ledger.RequestChanged:
			if change.Traits&ledger.HasMaxWait != 0 {
				x.watchWait(x.l.Request(ledger.RequestID(change.ID)))
			}
		case ledger.ContainerStarted, ledger.ContainerStopping, ledger.ContainerEnded:
			if change.Traits&ledger.HasMaxRun != 0 {
				x.watchRun(x.l.Container(ledger.ContainerID(change.ID)))
			}
		case ledger.DelayChanged:
			x.watchDelay(x.l.Container(ledger.ContainerID(change.ID)))
		case ledger.AppChanged:
			x.watchIdleApp(x.l.App(ledger.AppID(change.ID)))
		case ledger.AppFinished:
			if a := x.l.App(ledger.AppID(change.ID)); a.Ended == "" {
				x.finished = append(x.finished, a)
			}
		case ledger.LeaseChanged:
			x.watchUnleased()
		case ledger.QueueChanged:
			x.watchIdleQueue(x.l.Queue(ledger.QueueID(change.ID)))
		}
	}
}

// NextDue returns when the next timer fires, or timer.Never.
func (x *Lifecycle) NextDue() schemas.Time {
	x.CatchUp()
	config := x.l.Config
	return min(x.runLimits.Next(0), x.waitLimits.Next(0), x.delays.Next(0),
		x.idleApps.Next(config.AppIdleTimeout), x.idleQueues.Next(config.RollupInterval))
}

func (x *Lifecycle) watchIdleApp(a *ledger.App) {
	if a.Open == 0 && a.Ended == "" {
		x.idleApps.Set(a.ID, a.IdleSince, a.Serial)
	} else {
		x.idleApps.Clear(a.ID)
	}
}

func (x *Lifecycle) watchIdleQueue(q *ledger.Queue) {
	if q.Idle {
		x.idleQueues.Set(q.ID, q.IdleSince, xxhash.Sum64String(q.Path))
	} else {
		x.idleQueues.Clear(q.ID)
	}
}

// EndFinishedApps ends the apps that are closed and have nothing open, and reports whether there were any.
func (x *Lifecycle) EndFinishedApps() bool {
	x.CatchUp()
	finished := x.finished
	x.finished = nil
	for _, a := range finished {
		x.endApp(a)
	}
	return len(finished) > 0
}

// EndIdle ends the apps and the created queues that have had nothing to do for long enough.
func (x *Lifecycle) EndIdle() {
	l := x.l
	x.CatchUp()
	for id := range x.idleApps.Due(l.Config.AppIdleTimeout, l.Now) {
		x.endApp(l.App(id))
	}
	for x.idleApps.Len() > mostIdleApps {
		x.endApp(l.App(x.idleApps.First()))
		x.CatchUp()
	}

	// A created queue stays for one rollup, so that a run of short apps does not make it anew for each.
	x.CatchUp()
	for id := range x.idleQueues.Due(l.Config.RollupInterval, l.Now) {
		l.RemoveQueue(l.Queue(id))
	}
}

func (x *Lifecycle) endApp(a *ledger.App) {
	switch {
	case a.Ended != "":
	case a.Finish != "":
		x.l.EndApp(a, a.Finish)
	case a.Failed:
		x.l.EndApp(a, schemas.StatusFailed)
	default:
		x.l.EndApp(a, schemas.StatusSucceeded)
	}
}
