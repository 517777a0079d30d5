// Package audit reads a finished run from its broker, and gives every record to the checker.
package audit

import (
	"context"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/sim/fleet"
	"example.com/allot/internal/testkit/check"
	"example.com/allot/schemas"
)

// Findings is what the topics say of a run. Its counts leave out repeated decisions.
type Findings struct {
	// Report holds the run to every rule, those of a finished run on healthy nodes included.
	Report check.Report
	// Allocated counts containers by kind.
	Allocated map[string]int
	// AppStates has the state in each app's last rollup.
	AppStates map[string]string
	// Invalid counts the records of the rejects topic.
	Invalid int
	// First and Last are the times of the earliest and the latest decision.
	First, Last schemas.Time
	// BySecond counts decisions by the Unix second of their time.
	BySecond map[int64]int
}

// Sources says what a run had besides the shared topics.
type Sources struct {
	Topics []schemas.Topic
	// Inherited are the apps of sources that the first release stored.
	Inherited []string
}

// Topics reads every shared topic but the journal, and those of the sources, from its start, and judges a run whose
// work is over. allot must still be running, since Topics waits for the rollups
// that follow the last decision: up to two rollup intervals.
//
// It fetches for itself, because a Consumer drops repeated decisions, and the
// checker must see that each is the same as the first.
func Topics(ctx context.Context, options connect.Options, sources Sources) (Findings, error) {
	link, err := connect.Dial(ctx, options)
	if err != nil {
		return Findings{}, err
	}
	defer link.Log.Close()
	a := &auditor{
		checker:  check.New(),
		Findings: Findings{Allocated: map[string]int{}, AppStates: map[string]string{}, BySecond: map[int64]int{}},
	}
	a.checker.Inherit(sources.Inherited...)
	r := &reader{link: link, take: a.take}
	if err := r.subscribe(ctx, append(fleet.PublicTopics(), sources.Topics...)); err != nil {
		return Findings{}, err
	}
	for complete := false; !complete; {
		settledBefore := a.settled()
		atEnd, err := r.read(ctx)
		if err != nil {
			return Findings{}, err
		}
		complete = settledBefore && atEnd && a.settled()
	}
	a.Report = a.checker.Check(check.Options{Drained: true, Totals: true, Stored: true, Healthy: true})
	return a.Findings, nil
}

type auditor struct {
	Findings
	checker *check.Checker
	// lastEvent is the timestamp of the latest event that is not a heartbeat.
	lastEvent schemas.Time
	// fullSets are the times of the two latest sets of rollups that were due at an interval, the earlier first.
	// The sets that come between them, soon after a decision, leave out users, apps and most nodes.
	fullSets [2]schemas.Time
	// nextFullSet is when the next of them is due.
	nextFullSet schemas.Time
}

// settled reports whether a full set of rollups follows the run. A set spans partitions
// and comes in steps, so only the start of the next one shows that all of it is there.
func (a *auditor) settled() bool { return a.fullSets[0] > max(a.Last, a.lastEvent) }

func (a *auditor) noteSet(cluster *schemas.ClusterRollup) {
	// Only the rollups of one key are in order, and every set has the default partition.
	if cluster.Partition != "" {
		return
	}
	if cluster.Time >= a.nextFullSet {
		a.fullSets = [2]schemas.Time{a.fullSets[1], cluster.Time}
	}
	a.nextFullSet = cluster.NextTime
}

func (a *auditor) take(at check.Place, value []byte, written time.Time) error {
	decoded, err := a.checker.Record(at, value)
	switch d := decoded.(type) {
	case schemas.Decision:
		a.count(d)
	case schemas.Invalid:
		a.Invalid++
	case *schemas.AppRollup:
		a.AppStates[d.Name] = d.State
	case *schemas.ClusterRollup:
		a.noteSet(d)
	}
	if at.Topic == schemas.TopicRequests || at.Topic == schemas.TopicOutcomes || at.Topic == schemas.TopicAdmin {
		a.lastEvent = max(a.lastEvent, schemas.Time(written.UnixMilli()))
	}
	return err
}

func (a *auditor) count(decision schemas.Decision) {
	head := decision.Head()
	if head.Seq == 1 {
		a.First = head.Time
	}
	a.Last = max(a.Last, head.Time)
	a.BySecond[int64(head.Time)/int64(schemas.Second)]++
	if allocate, ok := decision.(*schemas.Allocate); ok {
		a.Allocated[allocate.Kind]++
	}
}
