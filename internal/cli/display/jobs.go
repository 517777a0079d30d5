package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/allot/schemas"
)

// Jobs writes a row for each app, and a column of sources if any has one.
func Jobs(out io.Writer, apps []schemas.HistoryApp, now schemas.Time) error {
	if len(apps) == 0 {
		return Linef(out, "No app was found.")
	}
	var s sheet
	hasSources := slices.ContainsFunc(apps, func(a schemas.HistoryApp) bool { return a.Source != "" })
	row := func(cells ...string) {
		if !hasSources {
			cells = slices.Delete(cells, 1, 2)
		}
		s.row(cells...)
	}
	row("APP", "SOURCE", "USER", "QUEUE", "STATE", "SUBMITTED", "TOOK", "CONTAINERS")
	for _, a := range apps {
		row(a.Name, cmp.Or(a.Source, "-"), a.User, a.Queue, string(a.State), moment(a.Submitted), took(a.Submitted, a.Ended, now), containers(a.JobCounts))
	}
	return s.write(out)
}

// Job is one app, with its requests and containers.
type Job struct {
	schemas.HistoryAppDetail
	Requests   []schemas.HistoryRequest   `json:"requests"`
	Containers []schemas.HistoryContainer `json:"containers"`
}

// Write writes the app, a table of its requests, and one of its containers.
func (j *Job) Write(out io.Writer) error {
	var s sheet
	s.linef("%s (%s, queue %s): %s", j.App.Name, owner(j.App.Source, j.App.User), j.App.Queue, j.App.State)
	for _, other := range j.Others {
		s.linef("Another app of this name, from %s: %s (--number %d)", moment(other.Submitted), other.State, other.ID)
	}
	s.row()
	s.row("REQUEST", "STATE", "SUBMITTED", "TOOK", "EACH", "CONTAINERS")
	for _, r := range j.Requests {
		counts := containers(r.JobCounts)
		if r.Expired > 0 {
			counts += fmt.Sprintf(" (%d expired)", r.Expired)
		}
		if r.Cause != "" {
			counts += ": " + r.Cause
		}
		s.row(r.Request, string(r.State), moment(r.Submitted), took(r.Submitted, r.Ended, j.History.AsOf), size(r.Resources), counts)
	}
	if len(j.Containers) > 0 {
		s.row()
		s.row("CONTAINER", "NODE", "STATUS", "STARTED", "WAITED", "RAN", "EXIT", "PEAK", "MESSAGE")
	}
	for _, c := range j.Containers {
		exit, peak := cmp.Or(c.Signal, "-"), "-"
		if c.ExitCode != nil {
			exit = fmt.Sprint(*c.ExitCode)
		}
		if c.PeakMemoryMB > 0 {
			peak = amount(schemas.MemoryMB, float64(c.PeakMemoryMB))
		}
		name := strings.TrimPrefix(c.Container, c.App+"/")
		s.row(name, c.Node, string(c.Status), moment(c.Started), Span(c.WaitMS), Span(c.RunMS), exit, peak, cmp.Or(c.Message, "-"))
	}
	return s.write(out)
}

// owner says whose an app is.
func owner(source, user string) string {
	if source == "" {
		return "user " + user
	}
	return fmt.Sprintf("source %s, user %s", source, user)
}

// moment writes a time in the reader's zone.
func moment(at schemas.Time) string { return time.UnixMilli(int64(at)).Format(time.DateTime) }

func took(from, to, now schemas.Time) string {
	if to == 0 {
		return Span(max(0, int64(now-from))) + "+"
	}
	return Span(int64(to - from))
}

func containers(c schemas.JobCounts) string {
	var parts []string
	for i, n := range []int64{c.Waiting, c.Running, c.Succeeded, c.Failed, c.Cancelled} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"waiting", "running", "succeeded", "failed", "cancelled"}[i]))
		}
	}
	return strings.Join(parts, ", ")
}
