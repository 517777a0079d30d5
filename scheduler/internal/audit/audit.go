// Package audit recomputes every sum, count and list of the ledger from its rows, and says where the two differ.
//
// Only tests call it. It changes nothing, and shares no counting with the ledger, so that one mistake cannot be made in both.
// The counters of what has happened, such as the use summed over time, follow from no row and are left out.
package audit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/resource"
)

// mostFaults bounds a report, since one wrong row can spoil many sums.
const mostFaults = 12

// Ledger returns what is wrong with a ledger between rounds, or nil.
func Ledger(l *ledger.Ledger) error {
	x := newAudit(l)
	// The apps come first, since all other sums are made of their rows.
	for a := range l.Apps().All {
		x.app(a)
	}
	for n := range l.Nodes().All {
		x.node(n)
	}
	x.queue(l.Root)
	for _, p := range l.Partitions {
		x.partition(p)
	}
	x.users()
	x.totals()
	x.sights()

	if len(x.faults) == 0 {
		return nil
	}
	slices.Sort(x.faults)
	return errors.New("the ledger's sums differ from its rows:\n\t" + strings.Join(x.faults[:min(len(x.faults), mostFaults)], "\n\t"))
}

// subject is the thing that is being checked.
type subject struct {
	audit      *audit
	kind, name string
}

func (x *audit) about(kind, name string) subject { return subject{x, kind, name} }

func (s subject) fault(text string) {
	s.audit.faults = append(s.audit.faults, fmt.Sprintf("%s %q: %s", s.kind, s.name, text))
}

// must notes a rule that does not hold.
func (s subject) must(holds bool, rule string) {
	if !holds {
		s.fault("it is not so that " + rule)
	}
}

func (s subject) differs(field string, stored, recomputed any) {
	s.fault(fmt.Sprintf("%s is %+v, and its rows give %+v", field, stored, recomputed))
}

func same[T comparable](s subject, field string, stored, recomputed T) {
	if stored != recomputed {
		s.differs(field, stored, recomputed)
	}
}

func sameMap[K, V comparable](s subject, field string, stored, recomputed map[K]V) {
	if !maps.Equal(stored, recomputed) {
		s.differs(field, stored, recomputed)
	}
}

func (s subject) amounts(field string, stored, recomputed resource.Vector) {
	if stored.Equal(recomputed) {
		return
	}
	list := func(v resource.Vector) (amounts []int64) {
		for i := range v.Len() {
			amounts = append(amounts, v.At(i))
		}
		return amounts
	}
	s.differs(field, list(stored), list(recomputed))
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
