package report

import (
	"fmt"
	"strings"

	"example.com/allot/scheduler/internal/gate"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/schemas"
)

// namedParents is how many parents an explanation names.
const namedParents = 3

// keptOf counts an app's containers that are kept back.
func keptOf(a *ledger.App) int {
	if a.Gates == nil {
		return 0
	}
	return a.Gates.Kept
}

// DescribeKept explains the containers of a request that are kept back. There must be some.
func (x *Reporter) DescribeKept(r *ledger.Request) schemas.Wait {
	l, g := x.l, x.l.Gate(r)
	w := x.newWait(r, int(g.Kept), g.Reason())
	switch w.Reason {
	case schemas.WaitHeld:
		w.Because, w.Remedy = fmt.Sprintf("it has been held since %v", g.HeldSince()), "allot release, or an update with held: false"
	case schemas.WaitDependency:
		w.Because, w.Remedy = x.spellOutParents(r, g)
	case schemas.WaitNotBefore:
		w.Because = fmt.Sprintf("its not_before is %v", g.NotBefore)
		w.Remedy = fmt.Sprintf("time: it is queued in %v", schemas.Duration(g.NotBefore-l.Now))
	default:
		w.Because = fmt.Sprintf("its max_running is %d, and that many of its containers already run or are queued", g.MaxRunning)
		w.Remedy = "one of those ending"
	}
	return w
}

func (x *Reporter) spellOutParents(r *ledger.Request, g *gate.Gate) (because, remedy string) {
	verbs := map[schemas.Condition]string{schemas.OnSucceeded: "succeed", schemas.OnFailed: "fail", schemas.OnEnded: "end"}
	var parts []string
	for _, p := range g.Parents {
		if !p.Met && len(parts) < namedParents {
			parts = append(parts, fmt.Sprintf("%q to %s", p.Name, verbs[p.On]))
		}
	}
	because = "it waits for " + strings.Join(parts, ", ")
	if g.Unmet > len(parts) {
		because += fmt.Sprintf(", and for %d more", g.Unmet-len(parts))
	}
	absent := x.l.AbsentParent(r)
	if absent == "" {
		return because, "its parents ending"
	}
	return fmt.Sprintf("%s; no request %q has been accepted", because, absent),
		fmt.Sprintf("sending %q before the app is finished, or has been idle for %v; after that it is cancelled", absent, x.l.Config.AppIdleTimeout)
}
