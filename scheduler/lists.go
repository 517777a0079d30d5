package scheduler

import (
	"example.com/allot/scheduler/internal/report"
	"example.com/allot/schemas"
)

// The lists here are views too. Each returns an error for a Sort that it cannot follow.

// Sort orders a whole list before a page is cut from it. The zero Sort leaves it in an order that stays put while things come and go.
type Sort struct {
	Column     string
	Descending bool
}

// ListApps describes a page of the unfinished apps.
func (s *Scheduler) ListApps(f Filter, by Sort) (schemas.Page[*schemas.ListedApp], error) {
	return s.reporter.ListApps(report.Filter(f), report.Sort(by))
}

// ListUsers describes a page of the users, once for each leaf and partition in which they have an app.
func (s *Scheduler) ListUsers(f Filter, by Sort) (schemas.Page[*schemas.UserRollup], error) {
	return s.reporter.ListUsers(report.Filter(f), report.Sort(by))
}

// ListNodes describes a page of the nodes. Only the filter's Search and State apply.
func (s *Scheduler) ListNodes(f Filter, by Sort) (schemas.Page[*schemas.ListedNode], error) {
	return s.reporter.ListNodes(report.Filter(f), report.Sort(by), s.health)
}

// OpenApp describes an unfinished app, which it finds as an event of that source would, or returns nil.
func (s *Scheduler) OpenApp(name schemas.AppName) *schemas.OpenApp { return s.reporter.OpenApp(name) }

// Node describes a node, or returns nil.
func (s *Scheduler) Node(name string) *schemas.NodeDetail { return s.reporter.Node(name, s.health) }

// QueueMarks describes the queues that are paused, stopped or starved.
func (s *Scheduler) QueueMarks() []schemas.QueueMarks { return s.reporter.QueueMarks() }
