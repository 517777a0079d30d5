// Package faults keeps the evidence against nodes: each app's and each user's own, and the cluster's.
package faults

import "example.com/allot/schemas"

// Tally is what one app has seen on one node.
type Tally struct {
	schemas.NodeTotals
	// Lost counts the containers that went with the node.
	Lost int64
	// The evidence is the part of the totals that has neither expired nor been pardoned.
	failures, connectionErrors int
	latest                     schemas.Time
	pardons                    int
}

// Count adds a container's end to totals. An end that allot brought about counts as killed.
func Count(totals *schemas.NodeTotals, status schemas.Status) {
	switch status {
	case schemas.StatusSucceeded:
		totals.Succeeded++
	case schemas.StatusFailed:
		totals.Failed++
	case schemas.StatusTimeout:
		totals.Timeout++
	case schemas.StatusConnectionError:
		totals.ConnectionErrors++
	case schemas.StatusLost:
	default:
		totals.Killed++
	}
}

// Blames reports whether an end is evidence against its node. Kills and timeouts say
// more about the work than about the machine.
func Blames(status schemas.Status) bool {
	return status == schemas.StatusFailed || status == schemas.StatusConnectionError
}

// Add counts a container's end on the node whose record is given.
func (t *Tally) Add(status schemas.Status, record *Record, rules *schemas.Faults, now schemas.Time) {
	Count(&t.NodeTotals, status)
	if !Blames(status) {
		return
	}
	if !t.stands(record, rules, now) {
		t.failures, t.connectionErrors = 0, 0
	}
	t.latest, t.pardons = now, record.pardons
	if status == schemas.StatusFailed {
		t.failures++
	} else {
		t.connectionErrors++
	}
}

func (t *Tally) stands(record *Record, rules *schemas.Faults, now schemas.Time) bool {
	return t.pardons == record.pardons && now < t.latest.Add(rules.Memory)
}

// Avoidance says what an app's failures on a node lead to. Both times are 0 if they are too few, or its successes there are more.
type Avoidance struct {
	// The app keeps off the node until Lapses. Until Expires, one more failure there has it keep off again.
	Lapses, Expires schemas.Time
}

// Avoidance returns that of a node, whose serial and record are given.
func (x *Tallies[Node]) Avoidance(n Node, serial uint32, record *Record, rules *schemas.Faults) Avoidance {
	t := x.Troubles[n]
	if t == nil || t.pardons != record.pardons || t.failures <= rules.AppFailures && t.connectionErrors <= rules.AppConnectionErrors {
		return Avoidance{}
	}
	// A large app passes any threshold on a sound node, if a small part of its work fails wherever it runs.
	if successes := x.successesOn(serial); successes != nil && int64(*successes) > int64(t.failures+t.connectionErrors) {
		return Avoidance{}
	}
	return Avoidance{Lapses: t.latest.Add(min(rules.Memory, longestHold)), Expires: t.latest.Add(rules.Memory)}
}

// File reports the tally of an app that has ended to the node's record, and returns
// whether there was anything to report. A broken app cannot blame nodes for its failures.
func (t *Tally) File(record *Record, user string, appSucceeded bool, rules *schemas.Faults, now schemas.Time) bool {
	if !t.stands(record, rules, now) {
		return false
	}
	failing := appSucceeded && t.failures > rules.AppFailures
	if failing {
		record.failingApps = append(record.failingApps, now)
		record.failingBy.add(user, len(record.failingApps))
	}
	unreachable := t.connectionErrors > rules.AppConnectionErrors
	if unreachable {
		record.unreachableApps = append(record.unreachableApps, now)
		record.unreachableBy.add(user, len(record.unreachableApps))
	}
	return failing || unreachable
}
