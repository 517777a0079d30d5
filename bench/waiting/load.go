// Package waiting holds the loads that show what waiting work costs others. In each a backlog
// waits for one cause, while another tenant runs small jobs, one to a round.
//
// It reads no clock: the benchmark times the rounds, and a test of the scheduler counts their statements.
package waiting

import "fmt"

// Load is one way for a backlog to wait.
type Load struct {
	Cause   Cause
	Spread  Spread
	Setting Setting
}

// Spread says whom the backlog belongs to.
type Spread string

// Each spread after the second also has an app for each request.
const (
	OneApp     Spread = "one app"
	ManyApps   Spread = "many apps"
	ManyUsers  Spread = "many users"
	ManyQueues Spread = "many queues"
)

// Setting says what else goes on.
type Setting string

// Nothing in a setting ends the backlog's wait, but for the few requests that a lender has room for.
const (
	Plain      Setting = "plain"
	Estimates  Setting = "estimates"
	Joining    Setting = "nodes joining"
	Lending    Setting = "lending"
	NotYetDue  Setting = "preemption not yet due"
	NoneToStop Setting = "preemption with no victim"
)

// Loads returns every cause in every spread that it can have, in every setting.
func Loads() (all []Load) {
	for _, cause := range Causes() {
		for _, setting := range []Setting{Plain, Estimates, Joining, Lending, NotYetDue, NoneToStop} {
			for _, spread := range []Spread{OneApp, ManyApps, ManyUsers, ManyQueues} {
				if cause.onlyIn == nil || cause.onlyIn(spread) {
					all = append(all, Load{cause, spread, setting})
				}
			}
		}
	}
	return all
}

func (l Load) String() string { return fmt.Sprintf("%v; %s; %s", l.Cause, l.Spread, l.Setting) }
