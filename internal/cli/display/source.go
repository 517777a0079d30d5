package display

import (
	"cmp"
	"io"
	"slices"
	"strconv"

	"example.com/allot/schemas"
)

// Source writes a source's own queues, if it has any, and its open apps.
func Source(out io.Writer, queues []*schemas.QueueRollup, apps []*schemas.AppRollup) error {
	var s sheet
	if len(queues) > 0 {
		s.row()
		s.row("QUEUE", "PARTITION", "APPS", "RUNNING", "WAITING", "OLDEST", "USED")
	}
	for _, q := range queues {
		oldest := "-"
		if q.Containers.Pending > 0 {
			oldest = Span(q.OldestWaitMS)
		}
		s.row(q.Name, cmp.Or(q.Partition, "-"), strconv.Itoa(q.Apps.Running+q.Apps.Pending),
			strconv.Itoa(q.Containers.Running), strconv.Itoa(q.Containers.Pending), oldest, cmp.Or(size(q.Used), "-"))
	}
	s.row()
	s.apps(apps)
	switch {
	case countsOtherApps(queues, apps):
		s.linef("Its queues count apps that are not listed. Any that are its own follow within the rollup_interval.")
	case len(apps) == 0:
		s.linef("No app is open.")
	}
	return s.write(out)
}

func (s *sheet) apps(apps []*schemas.AppRollup) {
	if len(apps) > 0 {
		s.row("APP", "USER", "QUEUE", "STATE", "RUNNING", "WAITING", "USED")
	}
	for _, a := range apps {
		var running, waiting int
		for _, kind := range a.Kinds {
			running, waiting = running+kind.Running, waiting+kind.Pending
		}
		s.row(a.Name, a.User, a.Queue, a.State, strconv.Itoa(running), strconv.Itoa(waiting), cmp.Or(size(a.Used), "-"))
	}
}

// countsOtherApps reports whether a leaf counts more apps than are listed in it.
// Queues are also rolled up between intervals, so they may be ahead of the apps. They also count those of the main topic.
func countsOtherApps(queues []*schemas.QueueRollup, apps []*schemas.AppRollup) bool {
	listed := map[string]int{}
	for _, a := range apps {
		listed[a.Queue]++
	}
	return slices.ContainsFunc(queues, func(q *schemas.QueueRollup) bool {
		return q.Leaf && q.Apps.Running+q.Apps.Pending > listed[q.Name]
	})
}
