package report

import (
	"slices"

	"example.com/allot/scheduler/internal/ledger"
)

// A source gets the rollups of a queue or a user only if no other source could have a part in them.
// A journal from before sources had their own names must give its final rollups as they were.

// sourceOfQueue leaves out a queue that somebody else has created, since its name is often that of their user.
func (x *Reporter) sourceOfQueue(q *ledger.Queue) string {
	x.sources.Follow(x.l.Config)
	source := x.sources.OnlyIn(q.Path)
	if !x.l.Separated || q.Created && !q.CreatedBy(source) {
		return ""
	}
	return source
}

// sourceOfUser leaves out a source that may speak for anybody, since it would learn of the main topic's users.
func (x *Reporter) sourceOfUser(u *ledger.QueueUser) string {
	x.sources.Follow(x.l.Config)
	source := x.sources.OnlyFor(u.User.Name, u.Queue.Path)
	if !x.l.Separated || !slices.Contains(x.l.Config.Sources[source].Users, u.User.Name) {
		return ""
	}
	return source
}

// readerOf returns an app's source, or the heir of an inherited one.
func readerOf(a *ledger.App) string {
	source, _ := a.Reader("")
	return source
}
