package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

// namesakes has an app etl of the main topic, of red and of blue. All run at once, and red's fails at its second attempt.
func namesakes() []schemas.Decision {
	s := new(script)
	for _, source := range []string{"", "red", "blue"} {
		s.add(&schemas.Accept{App: "etl", Source: source, Request: "r", User: "ana", Queue: "root.prod", Count: 1, Resources: size(), NewApp: true})
		s.add(&schemas.Allocate{App: "etl", Source: source, Request: "r", Attempt: 1, User: "ana", Queue: "root.prod", Resources: size()})
	}
	s.add(&schemas.End{Container: "etl/r/0.1@red", App: "etl", Source: "red", Request: "r", Status: "failed", HeldMS: 3000})
	s.add(&schemas.Done{App: "etl", Source: "red", Request: "r", Failed: 1})
	return s.records
}

func TestAppsOfOneNameInSeveralSourcesStayApart(t *testing.T) {
	apart := open(t)
	for _, d := range namesakes() {
		add(t, apart, d)
	}
	for _, s := range []*Store{apart, add(t, open(t), namesakes()...)} {
		view(t, s, start+10*second, func(v *View) {
			for _, c := range []struct{ source, name, want string }{
				{"", "etl", "running 0 [etl/r/0.1 running]"},
				{"", "etl/r/0.1", "running 0 [etl/r/0.1 running]"},
				{"red", "etl", "failed 0 [etl/r/0.1@red failed]"},
				{"", "etl/r/0.1@red", "failed 0 [etl/r/0.1@red failed]"},
				{"blue", "etl/r", "running 0 [etl/r/0.1@blue running]"},
			} {
				found, err := v.AppNamed(c.source, c.name)
				must.OK(t, err)
				page, err := v.Containers(ContainerQuery{AppID: found.App.ID, Paging: Paging{Limit: 9}})
				must.OK(t, err)
				var attempts []any
				for _, one := range page.Items {
					attempts = append(attempts, one.Container, one.Status)
				}
				same(t, fmt.Sprintf("%s %d %v", found.App.State, len(found.Others), attempts), c.want)
			}
			same(t, sourcesOf(t, v, AppQuery{}), "[ red blue]")
			same(t, sourcesOf(t, v, AppQuery{Source: "blue"}), "[blue]")
			same(t, sourcesOf(t, v, AppQuery{Search: "etl/r/0.1@red"}), "[red]")
		})
	}
}

func sourcesOf(t *testing.T, v *View, q AppQuery) (sources []string) {
	q.Limit = 9
	page, err := v.Apps(q)
	must.OK(t, err)
	for _, a := range page.Items {
		sources = append(sources, a.Source)
	}
	return sources
}

func TestANameFindsNoAppOfAnotherSource(t *testing.T) {
	s := add(t, open(t), namesakes()[2:]...)
	for _, asked := range []struct{ source, name string }{{"", "etl"}, {"", "etl/r"}, {"green", "etl"}, {"blue", "etl/r/0.1@red"}} {
		err := s.Read(t.Context(), schemas.HistoryStatus{}, func(v *View) error {
			_, err := v.AppNamed(asked.source, asked.name)
			return err
		})
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("%v gives %v", asked, err)
		}
	}
}

func usageBySource(t *testing.T, v *View, q UsageQuery) (rows []any) {
	q.By = []string{"source"}
	report, err := v.Usage(q)
	must.OK(t, err)
	for _, row := range report.Rows {
		rows = append(rows, row.Group, row.Seconds["vcores"])
	}
	return rows
}

func TestUsageIsSummedBySource(t *testing.T) {
	view(t, add(t, open(t), namesakes()...), start+7200*second, func(v *View) {
		// A short period is read from the containers, and a long one from the rollups.
		same(t, usageBySource(t, v, UsageQuery{From: start, To: start + 10*second}), "[[] 16 [blue] 8 [red] 6]")
		same(t, usageBySource(t, v, UsageQuery{From: start}), "[[] 14396 [blue] 14388 [red] 6]")
		same(t, usageBySource(t, v, UsageQuery{From: start, Source: "red"}), "[[red] 6]")
	})
}

func TestAFileOfVersion1KeepsItsAppsForTheMainTopic(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	old, err := connect(path, 1)
	must.OK(t, err)
	_, err = old.ExecContext(t.Context(), schema+fmt.Sprintf(`
		PRAGMA application_id = %d; PRAGMA user_version = 1;
		INSERT INTO apps VALUES (1, 'etl', 'etl', 'ana', 'root.prod', '', 'waiting', 5, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, '');
		INSERT INTO requests VALUES (2, 1, 'r', 'r', 'ana', 'root.prod', '', '{}', '{}', 'waiting', 1, 1, 5, 0, 0, 1, 0, 0, 0, 0, 0);
		UPDATE progress SET last_id = 2`, applicationID))
	must.OK(t, errors.Join(err, old.Close()))

	s, err := Open(t.Context(), path)
	must.OK(t, err)
	add(t, s, namesakes()[2:]...)
	add(t, s, &schemas.Done{Header: schemas.Header{Seq: 99, Time: start}, App: "etl", Source: "green", Inherited: true, Request: "r", Cancelled: 1, Cause: "a parent failed"})
	must.OK(t, s.Close())

	s, err = Open(t.Context(), path)
	must.OK(t, err)
	defer s.Close()
	view(t, s, start, func(v *View) {
		for _, source := range []string{"", "green"} {
			found, err := v.AppNamed(source, "etl")
			must.OK(t, err)
			same(t, []any{found.App.ID, found.App.State}, "[1 cancelled]")
		}
		same(t, v.number(`PRAGMA user_version`), Version)
		same(t, sourcesOf(t, v, AppQuery{}), "[ red blue]")
	})
}

// inherited has an app of the main topic, which has already used some room when a record names its heir.
func inherited() []schemas.Decision {
	s := new(script)
	s.accept("etl", "a", 1, true)
	s.allocate("etl", "a", 0, 0, "n1")(schemas.End{Status: "succeeded"})
	s.done("etl", "a", schemas.Done{Succeeded: 1})
	s.accept("etl", "b", 2, false)
	s.allocate("etl", "b", 0, 0, "n1")(schemas.End{Status: "succeeded", Source: "green", Inherited: true})
	s.allocate("etl", "b", 1, 0, "n1")(schemas.End{Status: "succeeded", Source: "green", Inherited: true})
	return s.records
}

func wantAllOfTheHeir(t *testing.T, s *Store) {
	t.Helper()
	view(t, s, start+7200*second, func(v *View) {
		same(t, len(sourcesOf(t, v, AppQuery{Source: "green"})), 1)
		same(t, usageBySource(t, v, UsageQuery{From: start, To: start + 20*second}), "[[green] 6]")
		same(t, usageBySource(t, v, UsageQuery{From: start}), "[[green] 6]")
	})
}

func TestAnInheritedAppIsListedAndSummedInItsSource(t *testing.T) {
	wantAllOfTheHeir(t, add(t, open(t), inherited()...))
	apart := open(t)
	for _, d := range inherited() {
		add(t, apart, d)
	}
	wantAllOfTheHeir(t, apart)
}

func TestAnInheritedAppStaysWithItsFirstSource(t *testing.T) {
	records := inherited()
	records[len(records)-1].(*schemas.End).Source = "blue"
	wantAllOfTheHeir(t, add(t, open(t), records...))
}

func TestAFileOfVersion2GivesInheritedUseToItsSource(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history.db")
	old, err := Open(t.Context(), path)
	must.OK(t, err)
	records := inherited()
	add(t, old, records[:6]...)
	_, err = old.writer.ExecContext(t.Context(), `UPDATE apps SET inherited_by = 'green'; DROP INDEX apps_inherited_by; PRAGMA user_version = 2`)
	must.OK(t, errors.Join(err, old.Close()))

	s, err := Open(t.Context(), path)
	must.OK(t, err)
	defer s.Close()
	wantAllOfTheHeir(t, add(t, s, records[6:]...))
}
