package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

const (
	start  = 20_000 * schemas.Time(schemas.Day)
	second = schemas.Time(schemas.Second)
)

func same(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func open(t testing.TB) *Store {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "a ?#%.db"))
	must.OK(t, err)
	t.Cleanup(func() { must.OK(t, s.Close()) })
	return s
}

func add(t testing.TB, s *Store, decisions ...schemas.Decision) *Store {
	t.Helper()
	batch := s.Begin(t.Context())
	for _, d := range decisions {
		batch.Add(d)
	}
	must.OK(t, batch.Commit([]byte("{}")))
	return s
}

func view(t testing.TB, s *Store, now schemas.Time, look func(*View)) {
	t.Helper()
	must.OK(t, s.Read(t.Context(), schemas.HistoryStatus{AsOf: now}, func(v *View) error {
		look(v)
		return v.err
	}))
}

// script makes the records of ana's work in root.prod, a second apart.
type script struct{ records []schemas.Decision }

func (s *script) add(d schemas.Decision) {
	n := len(s.records) + 1
	*d.Head() = schemas.Header{Seq: uint64(n), Time: start + schemas.Time(n)*second}
	s.records = append(s.records, d)
}

func size() schemas.Resources { return schemas.Resources{"vcores": 2} }

func tags() map[string]string { return map[string]string{"project": "x"} }

func (s *script) accept(app, id string, count int, newApp bool) {
	s.add(&schemas.Accept{App: app, Request: id, User: "ana", Queue: "root.prod", Partition: "p", Count: count, Resources: size(), Tags: tags(), NewApp: newApp})
}

// allocate returns a function that ends the container.
func (s *script) allocate(app, id string, index, attempt int, node string) func(schemas.End) {
	name := fmt.Sprintf("%s/%s/%d.%d", app, id, index, attempt)
	d := &schemas.Allocate{
		Container: name, App: app, Request: id, Index: index, Attempt: attempt, User: "ana", Queue: "root.prod", Node: node,
		Resources: size(), Payload: []byte(`"secret"`), Meta: schemas.Meta{"k": "secret"},
	}
	s.add(d)
	return func(end schemas.End) {
		end.Container, end.App, end.Request, end.User, end.Queue, end.Node = name, app, id, "ana", "root.prod", node
		end.Resources, end.Partition, end.Tags = size(), "p", tags()
		s.add(&end)
		end.HeldMS = int64(end.Time - d.Time)
		end.RunMS = end.HeldMS
	}
}

func (s *script) done(app, id string, d schemas.Done) {
	d.App, d.Request, d.User, d.Queue, d.Tags = app, id, "ana", "root.prod", tags()
	s.add(&d)
}

func story() []schemas.Decision {
	s := new(script)
	s.accept("Ärger/x", "Fit", 1, true)
	s.allocate("Ärger/x", "Fit", 0, 0, "n1")(schemas.End{Status: "lost", WillRetry: true})
	s.allocate("Ärger/x", "Fit", 0, 1, "n2")(schemas.End{Status: "failed", Message: "exit status 3", Exit: schemas.Exit{ExitCode: new(int64(3)), PeakMemoryMB: 7}})
	s.done("Ärger/x", "Fit", schemas.Done{Failed: 1})
	s.accept("daily", "a", 1, true)
	s.allocate("daily", "a", 0, 0, "n1")(schemas.End{Status: "succeeded"})
	s.done("daily", "a", schemas.Done{Succeeded: 1})
	s.accept("daily", "b", 2, true)
	s.add(&schemas.Accept{App: "daily", Request: "b", Queue: "root.prod", Duplicate: true})
	s.allocate("daily", "b", 0, 0, "n1")
	s.accept("huge", "a", 1, true)
	s.done("huge", "a", schemas.Done{Cancelled: 1})
	s.accept("huge", "b", 5, false)
	s.add(&schemas.NodeChange{Node: "n1", State: "lost", Reason: "silent"})
	return s.records
}

func seconds(t schemas.Time) int64 { return max(0, int64((t-start)/second)) }

// tell writes all that a store knows, with times in seconds from the start.
func tell(t *testing.T, s *Store) string {
	var text strings.Builder
	view(t, s, start+20*second, func(v *View) {
		apps, err := v.Apps(AppQuery{Paging: Paging{Limit: 100}})
		must.OK(t, err)
		for _, a := range apps.Items {
			fmt.Fprintln(&text, a.Name, a.User, a.Partition, a.State, seconds(a.Submitted), seconds(a.Started), seconds(a.Ended), a.Requests, a.JobCounts, "<"+a.Message+">")
			requests, err := v.Requests(a.ID, Paging{Limit: 100})
			must.OK(t, err)
			for _, r := range requests.Items {
				fmt.Fprintln(&text, "-", r.Request, r.State, r.Resources, r.Tags, r.JobCounts)
			}
			containers, err := v.Containers(ContainerQuery{AppID: a.ID, Paging: Paging{Limit: 100}})
			must.OK(t, err)
			for _, c := range containers.Items {
				fmt.Fprintln(&text, "--", c.Container, c.Node, c.Status, seconds(c.Started), seconds(c.Ended), c.RunMS, c.ExitCode != nil, c.PeakMemoryMB)
			}
		}
		report, err := v.Usage(UsageQuery{By: []string{"partition", "tag:project"}})
		must.OK(t, err)
		fmt.Fprint(&text, report.Rows)
	})
	return text.String()
}

const told = `Ärger/x ana p failed 1 2 6 1 {0 0 0 1 0} <exit status 3>
- Fit failed map[vcores:2] map[project:x] {0 0 0 1 0}
-- Ärger/x/Fit/0.0 n1 lost 2 3 1000 false 0
-- Ärger/x/Fit/0.1 n2 failed 4 5 1000 true 7
daily ana p succeeded 7 8 10 1 {0 0 1 0 0} <>
- a succeeded map[vcores:2] map[project:x] {0 0 1 0 0}
-- daily/a/0.0 n1 succeeded 8 9 1000 false 0
daily ana p running 11 13 0 1 {1 1 0 0 0} <>
- b running map[vcores:2] map[project:x] {1 1 0 0 0}
-- daily/b/0.0 n1 running 13 0 7000 false 0
huge ana p waiting 14 0 0 2 {5 0 0 0 1} <>
- a cancelled map[vcores:2] map[project:x] {0 0 0 0 1}
- b waiting map[vcores:2] map[project:x] {5 0 0 0 0}
[{[p x] 4 map[vcores:20] map[]}]`

func TestRecordsBecomeAppsRequestsAndContainers(t *testing.T) {
	s := add(t, open(t), story()...)
	same(t, tell(t, s), told)
	view(t, s, start, func(v *View) {
		node, err := v.Node("n1")
		must.OK(t, err)
		same(t, []any{node.State, node.Reason, node.Containers}, "[lost silent map[lost:1 running:1 succeeded:1]]")
		daily, err := v.AppNamed("", "daily")
		must.OK(t, err)
		same(t, []any{daily.App.State, len(daily.Others)}, "[running 1]")
		for name, want := range map[string]string{"daily/a": "succeeded", "Ärger/x/Fit": "failed", "Ärger/x/Fit/0.1": "failed"} {
			found, err := v.AppNamed("", name)
			must.OK(t, err)
			same(t, found.App.State, want)
		}
	})
}

func TestTopicsOutOfStepGiveTheSameHistory(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Each key is in order, and that is all.
		lanes := map[string][]schemas.Decision{}
		var turns []string
		for _, d := range story() {
			_, key := schemas.RouteDecision(d)
			lanes[key], turns = append(lanes[key], d), append(turns, key)
		}
		random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		s := open(t)
		for chunk := range slices.Chunk(turns, 1+random.IntN(8)) {
			var batch []schemas.Decision
			for _, key := range chunk {
				batch, lanes[key] = append(batch, lanes[key][0]), lanes[key][1:]
			}
			add(t, s, batch...)
		}
		got := tell(t, s)
		if got != told {
			t.Fatalf("seed %d:\n%s", seed, got)
		}
	}
}

func TestAHoleLeavesWorkUnknownUntilItIsHeardOf(t *testing.T) {
	sc := new(script)
	sc.accept("a", "r", 1, true)
	end := sc.allocate("a", "r", 0, 0, "n1")
	sc.accept("spared", "r", 1, true)
	s := add(t, open(t), sc.records...)
	batch := s.Begin(t.Context())
	batch.AddHole(start+3*second, func(app string) bool { return app == "a" })
	must.OK(t, batch.Commit([]byte("{}")))
	same(t, tell(t, s), `a ana p unknown 1 2 3 1 {0 0 0 0 0} <>
- r unknown map[vcores:2] map[project:x] {0 0 0 0 0}
-- a/r/0.0 n1 unknown 2 0 0 false 0
spared ana p waiting 3 0 0 1 {1 0 0 0 0} <>
- r waiting map[vcores:2] map[project:x] {1 0 0 0 0}
[{[p x] 1 map[] map[]}]`)

	end(schemas.End{Status: "succeeded"})
	sc.done("a", "r", schemas.Done{Succeeded: 1})
	same(t, tell(t, add(t, s, sc.records[3:]...)), tell(t, add(t, open(t), sc.records...)))
}

func TestAcceptsOfTheFirstReleaseAreFilledInByLaterRecords(t *testing.T) {
	sc := new(script)
	for range 2 {
		sc.add(&schemas.Accept{App: "a", Request: "r", Queue: "root.prod"})
		sc.allocate("a", "r", 0, 0, "n1")(schemas.End{Status: "succeeded"})
		sc.done("a", "r", schemas.Done{Succeeded: 1})
	}
	got := regexp.MustCompile(`(?m)^[a\[].*`).FindAllString(tell(t, add(t, open(t), sc.records...)), -1)
	same(t, got, "[a ana p succeeded 1 2 4 1 {0 0 1 0 0} <> a ana p succeeded 5 6 8 1 {0 0 1 0 0} <> [{[p x] 2 map[vcores:4] map[]}]]")
}

func TestOnlyTheContainerThatBorrowedIsChargedToTheLender(t *testing.T) {
	sc := new(script)
	sc.add(&schemas.Accept{App: "a", Request: "r", User: "ana", Queue: "root.prod", Count: 2, Resources: size(), NewApp: true})
	for index, partition := range []string{"", "gpu"} {
		sc.allocate("a", "r", index, 0, "n1")(schemas.End{Status: "succeeded"})
		sc.records[len(sc.records)-1].(*schemas.End).Partition = partition
	}
	// A whole day is read from the rollups, and a minute from the containers.
	for _, length := range []schemas.Duration{schemas.Day, schemas.Minute} {
		view(t, add(t, open(t), sc.records...), start.Add(2*schemas.Day), func(v *View) {
			report, err := v.Usage(UsageQuery{From: start, To: start.Add(length), By: []string{"partition"}})
			must.OK(t, err)
			same(t, report.Rows, "[{[] 1 map[vcores:2] map[]} {[gpu] 1 map[vcores:2] map[]}]")
			apps, err := v.Apps(AppQuery{Paging: Paging{Limit: 1}})
			must.OK(t, err)
			same(t, apps.Items[0].Partition, "")
		})
	}
}

func TestTheFileIsPrivateAndHoldsNoPayload(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	s, err := Open(t.Context(), path)
	must.OK(t, err)
	must.OK(t, add(t, s, story()...).Close())
	data, err := os.ReadFile(path)
	must.OK(t, err)
	same(t, []bool{strings.Contains(string(data), "exit status 3"), strings.Contains(string(data), "secret")}, "[true false]")
	info, err := os.Stat(path)
	must.OK(t, err)
	same(t, info.Mode().Perm(), "-rw-------")
}

func TestAnotherProgramsOrVersionsFileIsRefusedAndIsNotDamage(t *testing.T) {
	for pragma, want := range map[string]string{"user_version = 99": "version 99", "application_id = 0": "another program"} {
		path := filepath.Join(t.TempDir(), "history.db")
		s, err := Open(t.Context(), path)
		must.OK(t, err)
		_, err = s.writer.ExecContext(t.Context(), "PRAGMA "+pragma)
		must.OK(t, errors.Join(err, s.Close()))
		_, err = Open(t.Context(), path)
		if err == nil || Damaged(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s: %v", pragma, err)
		}
	}
}

func TestTheManualsQuery(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/commands.md")
	must.OK(t, err)
	query := regexp.MustCompile("(?s)```sql\n(.*?)```").FindSubmatch(manual)[1]
	view(t, add(t, open(t), story()...), start, func(v *View) {
		var user, project string
		var attempts, failed, vcoreSeconds float64
		v.one(string(query), nil, &user, &project, &attempts, &failed, &vcoreSeconds)
		same(t, []any{user, project, attempts, failed, vcoreSeconds}, "[ana x 3 1 6]")
	})
}

func TestAnAppThatFollowsOneLeftOpenIsFoundBySearch(t *testing.T) {
	s := new(script)
	s.accept("daily", "a", 1, true)
	s.accept("daily", "b", 1, true)
	view(t, add(t, open(t), s.records...), start, func(v *View) {
		same(t, len(sourcesOf(t, v, AppQuery{Search: "dai"})), 2)
	})
}
