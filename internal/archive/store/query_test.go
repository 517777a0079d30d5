package store

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// names follows every page of a list of apps.
func names(t *testing.T, v *View, q AppQuery) (all []string) {
	t.Helper()
	q.Limit = cmp.Or(q.Limit, 2)
	for {
		page, err := v.Apps(q)
		must.OK(t, err)
		for _, a := range page.Items {
			all = append(all, a.Name)
		}
		if page.Next == "" {
			return all
		}
		q.After = page.Next
	}
}

func TestAppsAreFoundAsUsersNameThem(t *testing.T) {
	view(t, add(t, open(t), story()...), start, func(v *View) {
		for search, want := range map[string]string{
			"äRG": "[Ärger/x]", "Ä": "[Ärger/x]", "AIL": "[daily daily]", "ärger/X/fit": "[Ärger/x]", "Ärger/x/Fit/0.1": "[Ärger/x]",
			"daily/b": "[daily]", "daily/c": "[]", "%": "[]", `a" OR "hug`: "[]", "hu*": "[]",
		} {
			same(t, search+fmt.Sprint(names(t, v, AppQuery{Search: search})), search+want)
		}
		for _, c := range []struct {
			query AppQuery
			want  string
		}{
			{AppQuery{User: "ana", Queue: "root", Node: "n2"}, "[Ärger/x]"},
			{AppQuery{User: "an"}, "[]"},
			{AppQuery{Queue: "root.pro"}, "[]"},
			{AppQuery{Queue: "root.prod", States: []schemas.JobState{"running", "waiting"}}, "[daily huge]"},
			{AppQuery{Since: start + 10*second}, "[daily daily huge]"},
		} {
			same(t, names(t, v, c.query), c.want)
		}
	})
}

func TestEverySortHoldsAcrossPages(t *testing.T) {
	view(t, add(t, open(t), story()...), start+20*second, func(v *View) {
		for sort, want := range map[string]string{
			"name": "daily daily huge Ärger/x", "state": "Ärger/x daily daily huge", "ended": "daily huge Ärger/x daily",
			"failed": "daily daily huge Ärger/x", "started": "huge Ärger/x daily daily", "user": "Ärger/x daily daily huge",
			"message": "daily daily huge Ärger/x",
		} {
			// With a filter that keeps few, the list is read another way.
			for _, user := range []string{"", "ana"} {
				same(t, strings.Join(names(t, v, AppQuery{User: user, Paging: Paging{Sort: sort, Limit: 1}}), " "), want)
				backwards := names(t, v, AppQuery{User: user, Paging: Paging{Sort: sort, Descending: true, Limit: 3}})
				slices.Reverse(backwards)
				same(t, strings.Join(backwards, " "), want)
			}
		}
		for sort := range containerOrders("") {
			q := ContainerQuery{Node: "n1", Paging: Paging{Sort: sort, Limit: 3}}
			whole, err := v.Containers(q)
			must.OK(t, err)
			same(t, len(whole.Items), 3)
			q.Limit = 1
			for _, want := range whole.Items {
				page, err := v.Containers(q)
				must.OK(t, err)
				same(t, page.Items[0].Container, want.Container)
				q.After = page.Next
			}
			same(t, q.After, "")
		}
	})
}

type held struct {
	user       string
	vcores     int64
	start, end schemas.Time
}

func below(random *rand.Rand, n schemas.Time) schemas.Time {
	return schemas.Time(random.Int64N(int64(n)))
}

// randomWork has containers of a second to days, of which some still run.
func randomWork(random *rand.Rand, now schemas.Time) (work []held, records []schemas.Decision) {
	for i := range 150 {
		h := held{user: fmt.Sprint("u", random.IntN(3)), vcores: 1 + random.Int64N(8), start: start + below(random, now-start)}
		h.end = h.start + 1 + below(random, second<<random.IntN(20))
		app, resources := fmt.Sprint("app", i), schemas.Resources{"vcores": h.vcores}
		accept := &schemas.Accept{App: app, Request: "r", User: h.user, Queue: "root.q", Count: 2, Resources: resources, Tags: map[string]string{"k": h.user}, NewApp: true}
		accept.Time = h.start
		records = append(records, accept)
		for index := range 2 {
			work = append(work, h)
			records = append(records, &schemas.Allocate{Header: accept.Header, App: app, Request: "r", Index: index})
			if h.end < now {
				records = append(records, &schemas.End{
					Header: schemas.Header{Time: h.end}, Container: fmt.Sprint(app, "/r/", index, ".0"), App: app, Request: "r", HeldMS: int64(h.end - h.start), Status: "succeeded",
				})
			}
		}
		if h.end < now {
			records = append(records, &schemas.Done{Header: schemas.Header{Time: h.end}, App: app, Request: "r", Succeeded: 2})
		}
	}
	slices.SortStableFunc(records, func(a, b schemas.Decision) int { return cmp.Compare(a.Head().Time, b.Head().Time) })
	return work, records
}

func heldBy(work []held, user string, from, to schemas.Time) (vcoreMS, containers int64) {
	for _, h := range work {
		if h.user == user && h.start < to && h.end >= from {
			vcoreMS += h.vcores * int64(min(h.end, to)-max(h.start, from))
			containers++
		}
	}
	return vcoreMS, containers
}

func prune(t *testing.T, s *Store, before schemas.Time, maxBytes int64) {
	for more := true; more; {
		var err error
		more, err = s.Prune(t.Context(), before, maxBytes)
		must.OK(t, err)
	}
}

func TestUsageIsTheSumOfEachContainerClippedToThePeriod(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	now := start.Add(6*schemas.Day) + 12345
	work, records := randomWork(random, now)
	s := open(t)
	for batch := range slices.Chunk(records, 50) {
		add(t, s, batch...)
	}
	for trial := range 60 {
		if trial == 30 {
			prune(t, s, start.Add(2*schemas.Day), 1<<40)
		}
		q := UsageQuery{From: start + below(random, now-start), By: []string{[]string{"user", "tag:k"}[trial%2]}}
		q.To = max(q.From, start.Add(2*schemas.Day)) + 1 + below(random, now-start)
		q.Step = []schemas.Duration{0, 5 * schemas.Hour, 100 * schemas.Minute, schemas.Day, 0}[trial%5]
		view(t, s, now, func(v *View) {
			report, err := v.Usage(q)
			must.OK(t, err)
			same(t, []schemas.Time{report.From, report.To}, []schemas.Time{max(q.From, v.prunedBefore), min(q.To, now)})
			users := slices.DeleteFunc([]string{"u0", "u1", "u2"}, func(user string) bool {
				_, containers := heldBy(work, user, report.From, report.To)
				return containers == 0
			})
			same(t, len(report.Rows), len(users))
			for _, row := range report.Rows {
				vcoreMS, containers := heldBy(work, row.Group[0], report.From, report.To)
				same(t, []any{row.Seconds["vcores"], row.Containers}, []any{float64(vcoreMS) / 1000, containers})
				bounds := append(slices.Clone(report.Steps), report.To)
				for i := range report.Steps {
					vcoreMS, _ = heldBy(work, row.Group[0], bounds[i], bounds[i+1])
					mean := float64(vcoreMS) / float64(bounds[i+1]-bounds[i])
					got := row.Steps["vcores"][i]
					if got < mean-1e-6 || got > mean+1e-6 {
						t.Errorf("step %d of %+v has %v, want %v", i, q, got, mean)
					}
				}
			}
		})
	}
}

func TestRetentionDeletesOnlyWhatHasEnded(t *testing.T) {
	s := add(t, open(t), story()...)
	prune(t, s, start+7*second, 1<<40)
	view(t, s, start, func(v *View) {
		same(t, names(t, v, AppQuery{}), "[daily daily huge]")
		same(t, v.Status().CompleteFrom, start+6*second+1)
		same(t, v.number(`SELECT count(*) FROM app_names WHERE app_names MATCH 'rger'`), 0)
	})
	prune(t, s, schemas.MaxTime, 1<<40)
	view(t, s, start, func(v *View) {
		same(t, names(t, v, AppQuery{}), "[daily huge]")
		same(t, v.number(`SELECT count(*) FROM containers`), 1)
	})
}

func TestTheBoundDeletesWhatEndedFirstAndShrinksTheFile(t *testing.T) {
	const maxBytes = 2 << 20
	sc := new(script)
	sc.accept("a", "r", 3000, true)
	for i := range 3000 {
		sc.allocate("a", "r", i, 0, "n1")(schemas.End{Status: "failed", Message: strings.Repeat("x", 800)})
	}
	s := add(t, open(t), sc.records...)
	prune(t, s, 0, maxBytes)
	view(t, s, start, func(v *View) {
		bytes, first := v.number(`PRAGMA page_count`)*v.number(`PRAGMA page_size`), v.number(`SELECT min(number) FROM containers`)
		if bytes > maxBytes || first == 0 || v.number(`SELECT count(*) FROM containers`) != 3000-first {
			t.Errorf("%d bytes are left, from container %d on", bytes, first)
		}
	})
}
