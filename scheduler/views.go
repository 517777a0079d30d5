package scheduler

import (
	"example.com/allot/scheduler/internal/report"
	"example.com/allot/schemas"
)

// A view is as of Now. It changes no decision, and shares no memory with the scheduler.

// Stats holds the counts that belong to no rollup.
type Stats struct {
	// StrayOutcomes counts, since this process began, outcomes for containers that were not held.
	StrayOutcomes int64
	// MassSilence is the alarm: so many nodes are silent that none is declared lost.
	MassSilence bool
	// Unseen counts the containers of which their workers are late in sending any word.
	Unseen int
	// Apps counts each unfinished app once, whatever partitions it uses.
	Apps schemas.AppCounts
}

// Stats gives the counts that belong to no rollup.
func (s *Scheduler) Stats() Stats {
	l := s.ledger
	apps := schemas.AppCounts{Running: l.StartedApps, Pending: l.AppCount() - l.StartedApps}
	return Stats{StrayOutcomes: s.lifecycle.StrayOutcomes, MassSilence: s.health.MassSilence(), Unseen: l.Unseen, Apps: apps}
}

// Forgotten counts, since this process began, the ended requests and finished apps that
// were forgotten before their dedupe_window was over, because budgets.ended_requests was full.
func (s *Scheduler) Forgotten() int64 { return s.ledger.Forgotten() }

// FullRollups counts, since this process began, how often a router has needed a rollup of everything.
func (s *Scheduler) FullRollups() int64 { return s.routers.FullRollups }

// Clusters describes every partition.
func (s *Scheduler) Clusters() []*schemas.ClusterRollup { return s.reporter.Clusters() }

// Queues describes every queue in every partition that it may use or has used, parents first.
func (s *Scheduler) Queues() []*schemas.QueueRollup { return s.reporter.Queues() }

// NodeRollup describes a node, or returns nil.
func (s *Scheduler) NodeRollup(name string) *schemas.NodeRollup { return s.reporter.NodeRollup(name) }

// Members describes every user, app and node, in an order that a restart keeps.
func (s *Scheduler) Members() []schemas.Rollup { return s.reporter.Members() }

// Changed describes the users, apps and nodes that changed since they were last described. It stops after about
// so many of them and their requests, and reports whether the next call goes on with more. Rounds may come between.
func (s *Scheduler) Changed(most int) (rollups []schemas.Rollup, more bool) {
	return s.reporter.Changed(most)
}

// MarkAllChanged starts the next report of Changed afresh, with every user, app and node in it.
func (s *Scheduler) MarkAllChanged() { s.reporter.MarkAllChanged() }

// Filter selects a page of a list. The zero Filter, with a Limit, starts at the beginning.
type Filter struct {
	// Search is part of the name. Queue is a full path, and covers the queues below it.
	// Source, unless it is empty, selects the apps whose rollups name it.
	Search, Queue, User, Source string
	// State is that of a node.
	State schemas.NodeState
	// From is the Next of the page before.
	From, Limit int
}

// Apps describes a page of the unfinished apps.
func (s *Scheduler) Apps(f Filter) schemas.Page[*schemas.AppRollup] {
	return s.reporter.Apps(report.Filter(f))
}

// Queue describes a queue in each partition that it may use or has used, or returns nil.
func (s *Scheduler) Queue(path string) []schemas.QueueDetail { return s.reporter.Queue(path) }

// Census is what the steps of one explanation have counted so far. The zero Census has yet to begin.
type Census struct{ ofNodes report.Census }

// ContinueExplaining takes one short step in saying why an app's containers wait. Rounds may come between the steps.
// The last gives the result, which is nil unless the app is unfinished.
func (s *Scheduler) ContinueExplaining(name schemas.AppName, census *Census) (_ *schemas.Explanation, done bool) {
	return s.reporter.ContinueExplaining(name, &census.ofNodes)
}
