package store

import (
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

func TestUsageBillsAFractionAsPartOfAGPU(t *testing.T) {
	s, at := open(t), schemas.Header{Time: start}
	for app, size := range map[string]schemas.Resources{"whole": {"gpu": 2}, "part": {"gpu_milli": 250}} {
		add(t, s,
			&schemas.Accept{Header: at, App: app, Request: "r", User: "ana", Queue: "root.q", Count: 1, Resources: size, NewApp: true},
			&schemas.Allocate{Header: at, App: app, Request: "r"})
	}
	end := start.Add(2 * schemas.Hour)
	view(t, s, end, func(v *View) {
		report, err := v.Usage(UsageQuery{From: start, To: end, By: []string{"user"}, Step: schemas.Hour})
		must.OK(t, err)
		same(t, []any{report.Resources, report.Rows[0].Seconds, report.Rows[0].Steps}, "[[gpu] map[gpu:16200] map[gpu:[2.25 2.25]]]")
	})
}
