// Package report describes the scheduler's state: rollups, pages, and explanations of why work waits.
// It asks the same rooms that placement does, and makes no effect. What it returns shares no memory with the scheduler.
package report

import (
	"iter"

	"example.com/allot/internal/grants"
	"example.com/allot/scheduler/internal/admit"
	"example.com/allot/scheduler/internal/fair"
	"example.com/allot/scheduler/internal/fit"
	"example.com/allot/scheduler/internal/forecast"
	"example.com/allot/scheduler/internal/ledger"
	"example.com/allot/scheduler/internal/order"
	"example.com/allot/scheduler/internal/resource"
	"example.com/allot/scheduler/internal/usage"
	"example.com/allot/schemas"
)

// Reporter holds what has changed since it was last described.
type Reporter struct {
	l         *ledger.Ledger
	shares    *fair.Shares
	forecast  *forecast.Forecast
	index     *fit.Index
	order     *order.Order
	admission *admit.Admission
	cursor    ledger.Cursor
	sources   grants.Index
	changes
}

// New returns the reporter of a ledger.
func New(l *ledger.Ledger, shares *fair.Shares, forecast *forecast.Forecast, index *fit.Index, order *order.Order, admission *admit.Admission) *Reporter {
	return &Reporter{l: l, shares: shares, forecast: forecast, index: index, order: order, admission: admission}
}

// Finals returns the last rollups of what has gone away since the ledger was last recycled.
func (x *Reporter) Finals() (finals []schemas.Rollup) {
	for _, departed := range x.l.Departed {
		var last schemas.Rollup
		switch gone := departed.(type) {
		case *ledger.App:
			last = x.appRollup(gone, nil)
		case *ledger.PartitionUser:
			last = x.userRollup(gone)
		case *ledger.PartitionQueue:
			last = x.queueRollup(gone)
		case *ledger.Partition:
			last = x.clusterRollup(gone)
		case *ledger.Node:
			last = x.nodeRollup(gone)
		}
		last.Head().Final = true
		finals = append(finals, last)
	}
	return finals
}

func (x *Reporter) header(name string, since schemas.Time) schemas.RollupHeader {
	return schemas.RollupHeader{Time: x.l.Now, Name: name, Since: since}
}

func (x *Reporter) named(amounts resource.Vector) schemas.Resources {
	return x.l.Names.Resources(amounts)
}

// amount writes one of a vector for people.
func (x *Reporter) amount(v resource.Vector, at int) string { return x.l.Names.Format(at, v.At(at)) }

func (x *Reporter) seconds(m *resource.Meter) schemas.ResourceSeconds {
	seconds := schemas.ResourceSeconds{}
	m.AddSeconds(seconds, x.l.Names, x.l.Now)
	return seconds
}

func (x *Reporter) recentShare(t usage.Tenant) float64 { return t.RecentShare(x.l.Now) }

// pending returns a backlog by name, with what some requests wait for of resources that the cluster lacks.
func (x *Reporter) pending(backlog resource.Vector, requests iter.Seq[*ledger.Request]) schemas.Resources {
	l, amounts := x.l, x.named(backlog)
	for r := range requests {
		sh := l.Shape(r)
		if sh.Sized() || r.Waiting == 0 {
			continue
		}
		for _, name := range l.Names.Lacking(sh.Resources) {
			amounts[name] = min(amounts[name]+sh.Resources[name]*int64(r.Waiting), 1<<61)
		}
	}
	// Only the first few such resources are kept, or requests could swell a rollup without bound.
	if len(amounts) > schemas.MaxResources {
		lacking := l.Names.Unknown(amounts)
		for _, name := range lacking[min(len(lacking), schemas.MaxResources):] {
			delete(amounts, name)
		}
	}
	return amounts
}

// unsized yields a queue's requests that name a resource which the cluster lacks: one user's, or with nil everyone's.
func (x *Reporter) unsized(q *ledger.PartitionQueue, u *ledger.PartitionUser) iter.Seq[*ledger.Request] {
	return func(yield func(*ledger.Request) bool) {
		for id := range q.Unsized {
			if r := x.l.Request(id); (u == nil || x.l.Owner(r).User == u) && !yield(r) {
				return
			}
		}
	}
}
