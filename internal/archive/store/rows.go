package store

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/cases"

	"example.com/allot/schemas"
)

// row is a row of one table. Its fields are in the order of its columns.
type row interface {
	table() string
	fields() []any
	key() int64
}

func (t *transaction) find(into row, rest string, args ...any) bool {
	return t.one("SELECT * FROM "+into.table()+" WHERE "+rest, args, into.fields()...)
}

// load reads a row that another row or an index has named.
func (t *transaction) load(into row, id int64) {
	if !t.find(into, "id = ?", id) {
		t.fail(ErrDamaged)
	}
}

// foldCase gives the same text for every letter case of a name.
func foldCase(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(name)
	}
	return cases.Fold().String(name)
}

type app struct {
	schemas.HistoryApp
	folded        string
	open, unknown int64
	// heir is the source that the records of an inherited app are for.
	heir string
}

func (a *app) name() schemas.AppName { return schemas.AppName{Source: a.Source, Name: a.Name} }

// payer is the source whose usage includes the app.
func (a *app) payer() string { return cmp.Or(a.Source, a.heir) }

func (*app) table() string { return "apps" }
func (a *app) key() int64  { return a.ID }

func (a *app) fields() []any {
	return []any{
		&a.ID, &a.Name, &a.folded, &a.User, &a.Queue, &a.Partition, &a.State, &a.Submitted, &a.Started, &a.Ended,
		&a.Waiting, &a.Running, &a.Succeeded, &a.Failed, &a.Cancelled, &a.Requests, &a.open, &a.unknown, &a.Message, &a.Source, &a.heir,
	}
}

// count adds a request to the app's sums, or with a sign of -1 takes it out.
func (a *app) count(r *request, sign int64) {
	a.Requests += sign
	a.Waiting += sign * r.Waiting
	a.Running += sign * r.Running
	a.Succeeded += sign * r.Succeeded
	a.Failed += sign * r.Failed
	if r.State != schemas.JobSkipped {
		a.Cancelled += sign * r.Cancelled
	}
	switch {
	case r.isOpen():
		a.open += sign
	case r.State == schemas.JobUnknown:
		a.unknown += sign
	}
}

// settle derives the app's state from its sums.
func (a *app) settle(now schemas.Time) {
	switch {
	case a.open > 0:
		a.State, a.Ended = openState(a.JobCounts), 0
	case a.unknown > 0 && a.Failed == 0:
		a.State, a.Ended = schemas.JobUnknown, max(a.Ended, now)
	default:
		a.State, a.Ended = endState(a.JobCounts), max(a.Ended, now)
	}
}

func openState(counts schemas.JobCounts) schemas.JobState {
	if counts.Running > 0 {
		return schemas.JobRunning
	}
	return schemas.JobWaiting
}

func endState(counts schemas.JobCounts) schemas.JobState {
	switch {
	case counts.Failed > 0:
		return schemas.JobFailed
	case counts.Cancelled > 0:
		return schemas.JobCancelled
	}
	return schemas.JobSucceeded
}

type request struct {
	schemas.HistoryRequest
	id, appID           int64
	folded, user, queue string
	resources, tags     string
	// payer is its app's, and has no column.
	payer string
	// accepted is false for a request that is known only from later records. Its count is then 0.
	accepted bool
	count    int64
}

func (*request) table() string { return "requests" }
func (r *request) key() int64  { return r.id }

func (r *request) fields() []any {
	return []any{
		&r.id, &r.appID, &r.Request, &r.folded, &r.user, &r.queue, &r.Partition, &r.resources, &r.tags, &r.State, &r.accepted, &r.count,
		&r.Submitted, &r.Started, &r.Ended, &r.Waiting, &r.Running, &r.Succeeded, &r.Failed, &r.Cancelled, &r.Expired,
	}
}

func (r *request) isOpen() bool {
	return r.State == schemas.JobWaiting || r.State == schemas.JobRunning
}

func (r *request) isDone() bool { return !r.isOpen() && r.State != schemas.JobUnknown }

// reopen derives the state of a request that has just shown that it is not done.
func (r *request) reopen() {
	r.State, r.Ended = openState(r.JobCounts), 0
	r.Waiting = max(0, r.count-r.Running-r.Succeeded-r.Failed-r.Cancelled)
}

type container struct {
	schemas.HistoryContainer
	id, requestID int64
	// partition is where it is charged. Only its end tells that it borrowed a node of another than its request's.
	partition string
}

// lacksEnd reports whether no end has been seen for it.
func (c *container) lacksEnd() bool {
	return c.Status == schemas.StatusRunning || c.Status == schemas.StatusUnknown
}

func (*container) table() string { return "containers" }
func (c *container) key() int64  { return c.id }

func (c *container) fields() []any {
	return []any{
		&c.id, &c.AppID, &c.requestID, &c.Index, &c.Attempt, &c.Node, &c.partition, &c.Status, &c.Started, &c.Ended,
		&c.WaitMS, &c.RunMS, &c.WillRetry, &c.ExitCode, &c.Signal, &c.PeakMemoryMB, &c.Message,
	}
}
