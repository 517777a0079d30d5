package store

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/allot/internal/testkit/must"
	"example.com/allot/schemas"
)

var benchContainers = flag.Int("containers", 10_000_000, "how many containers BenchmarkQueries fills in") //nolint:gochecknoglobals // A test flag.

const (
	filledDays = 90
	filledEnd  = start + filledDays*schemas.Time(schemas.Day)
)

// oneDay has apps of ten containers, from 200 users in 20 queues, on 1,000 nodes. One app in fifty fails.
func oneDay(containers int) (records []schemas.Decision) {
	apps := max(1, containers/10)
	for i := range apps {
		at := start + schemas.Time(i)*schemas.Time(23*schemas.Hour)/schemas.Time(apps)
		user, name := i*7%200, fmt.Sprintf("%s-%d", []string{"Train", "etl", "report"}[i%3], i)
		accept := &schemas.Accept{
			App: name, Request: "main", User: fmt.Sprint("user", user), Queue: fmt.Sprintf("root.org%d.team%d", user%2, user%20), Count: 10, NewApp: true,
			Resources: schemas.Resources{"vcores": int64(1 + i%4), "memory_mb": 2048}, Tags: map[string]string{"project": fmt.Sprint("p", user%50)},
		}
		accept.Time = at
		done := &schemas.Done{Header: schemas.Header{Time: at.Add(50 * schemas.Minute)}, App: name, Request: "main", Succeeded: 10}
		records = append(records, accept)
		for index := range 10 {
			n := i*10 + index
			heldMS := int64(1000 + n*7919%2_000_000)
			end := &schemas.End{
				Header: schemas.Header{Time: at + schemas.Time(heldMS)}, Container: fmt.Sprintf("%s/main/%d.0", name, index), App: name, Request: "main",
				Node: fmt.Sprint("node", n*13%1000), Status: "succeeded", HeldMS: heldMS, RunMS: heldMS, Exit: schemas.Exit{ExitCode: new(int64), PeakMemoryMB: 900},
			}
			if n%500 == 0 {
				end.Status, end.Message, done.Succeeded, done.Failed = "lost", "the node was lost", 9, 1
			}
			records = append(records, end)
		}
		records = append(records, done)
	}
	return records
}

// fill folds one day as serve would. To save time, it copies the rows for the other days, and builds the indexes last.
func fill(t testing.TB, containers int) *Store {
	s := open(t)
	for batch := range slices.Chunk(oneDay((containers+filledDays*10-1)/(filledDays*10)*10), 4000) {
		add(t, s, batch...)
	}
	// The log would double the disk that this takes, and sorting would take much memory.
	_, err := s.writer.ExecContext(t.Context(), `PRAGMA journal_mode = off; PRAGMA temp_store = file`)
	must.OK(t, err)
	tx := begin(t.Context(), s.writer)
	ids := tx.progress().lastID
	indexes := regexp.MustCompile(`CREATE INDEX (\w+) .*`).FindAllStringSubmatch(schema, -1)
	for _, index := range indexes {
		tx.exec("DROP INDEX " + index[1])
	}
	const times = "started + ?2, ended + ?2"
	for day := int64(1); day < filledDays; day++ {
		for _, statement := range []string{
			`INSERT INTO apps SELECT id + ?1, name || '-' || ?3, folded || '-' || ?3, user, queue, partition, state, submitted + ?2, ` + times + `,
				waiting, running, succeeded, failed, cancelled, requests, open_requests, unknown_requests, message, source, inherited_by FROM apps WHERE id <= ?4`,
			`INSERT INTO requests SELECT id + ?1, app_id + ?1, name, folded, user, queue, partition, resources, tags, state, accepted, count, submitted + ?2, ` + times + `,
				waiting, running, succeeded, failed, cancelled, expired FROM requests WHERE id <= ?4`,
			`INSERT INTO containers SELECT id + ?1, app_id + ?1, request_id + ?1, number, attempt, node, partition, status, ` + times + `,
				wait_ms, run_ms, will_retry, exit_code, signal, peak_memory_mb, message FROM containers WHERE id <= ?4`,
			`INSERT INTO rollups SELECT tagged, span, start + ?2, account, changes FROM rollups WHERE tagged IN (0, 1) AND span IN (3600000, 86400000) AND start < ?5`,
		} {
			tx.exec(statement, day*ids, day*int64(schemas.Day), day, ids, start.Add(schemas.Day))
		}
	}
	for _, index := range indexes {
		tx.exec(index[0])
	}
	tx.exec(`INSERT INTO app_names (app_names) VALUES ('rebuild')`)
	must.OK(t, tx.commit())
	_, err = s.writer.ExecContext(t.Context(), `PRAGMA journal_mode = wal`)
	must.OK(t, err)
	return s
}

type namedQuery struct {
	name string
	// ask returns how many things it found.
	ask func(*View) (int, error)
}

// inTurn asks for the first and the second page in turn, since they take different paths.
func inTurn[T any](name string, p *Paging, ask func(*View) (schemas.HistoryPage[T], error)) namedQuery {
	p.Limit, p.Descending = 100, true
	return namedQuery{name, func(v *View) (int, error) {
		page, err := ask(v)
		if p.After == "" {
			p.After = page.Next
		} else {
			p.After = ""
		}
		return len(page.Items), err
	}}
}

func queries() []namedQuery {
	apps := func(name string, q AppQuery) namedQuery {
		return inTurn("apps/"+name, &q.Paging, func(v *View) (schemas.HistoryPage[schemas.HistoryApp], error) { return v.Apps(q) })
	}
	containers := func(name string, q ContainerQuery) namedQuery {
		return inTurn("containers/"+name, &q.Paging, func(v *View) (schemas.HistoryPage[schemas.HistoryContainer], error) { return v.Containers(q) })
	}
	usage := func(name string, ago, step schemas.Duration, by ...string) namedQuery {
		return namedQuery{"usage/" + name, func(v *View) (int, error) {
			// Half past the hour leaves the most to read from containers.
			to := filledEnd.Add(-90 * schemas.Minute)
			report, err := v.Usage(UsageQuery{From: to.Add(-ago), To: to, Step: step, By: by})
			return len(report.Rows), err
		}}
	}
	failed := []schemas.JobState{schemas.JobFailed}
	all := []namedQuery{
		apps("user", AppQuery{User: "user0"}),
		apps("queue", AppQuery{Queue: "root.org0"}),
		apps("state", AppQuery{States: failed}),
		apps("node", AppQuery{Node: "node0"}),
		apps("since", AppQuery{Since: filledEnd.Add(-schemas.Day)}),
		apps("all_filters", AppQuery{User: "user0", Queue: "root.org0", States: failed, Node: "node0", Since: filledEnd.Add(-30 * schemas.Day)}),
		apps("queue_by_name", AppQuery{Queue: "root.org0.team0", Paging: Paging{Sort: "name"}}),
		apps("search_common", AppQuery{Search: "TRAIN"}),
		apps("search_rare", AppQuery{Search: "rain-0-17"}),
		apps("search_short", AppQuery{Search: "ra"}),
		apps("search_request", AppQuery{Search: "train-0-17/main"}),
		containers("app", ContainerQuery{AppID: 1}),
		containers("node", ContainerQuery{Node: "node0"}),
		containers("node_lost", ContainerQuery{Node: "node0", Status: "lost"}),
		containers("node_by_name", ContainerQuery{Node: "node0", Paging: Paging{Sort: "container"}}),
		usage("day", schemas.Day, 0, "user"),
		usage("90_days", 90*schemas.Day, 0, "user", "queue", "partition"),
		usage("90_days_by_tag", 90*schemas.Day, 0, "tag:project"),
		usage("plot_of_an_hour", schemas.Hour, schemas.Minute, "user"),
		usage("plot_of_a_week", 7*schemas.Day, schemas.Hour, "user"),
		usage("plot_of_90_days", 90*schemas.Day, schemas.Day, "queue"),
		{"app", func(v *View) (int, error) {
			detail, err := v.AppNamed("", "Train-0-17")
			return int(detail.App.Requests), err
		}},
		{"requests", func(v *View) (int, error) {
			page, err := v.Requests(1, Paging{Limit: 100})
			return len(page.Items), err
		}},
		{"node", func(v *View) (int, error) {
			node, err := v.Node("node0")
			return len(node.Containers), err
		}},
	}
	for _, sort := range strings.Fields("submitted name user queue state started ended waiting running succeeded failed cancelled message") {
		all = append(all, apps("by_"+sort, AppQuery{Paging: Paging{Sort: sort}}))
	}
	return all
}

// BenchmarkQueries times one page of each kind, first and second pages in turn.
func BenchmarkQueries(b *testing.B) {
	s := fill(b, *benchContainers)
	view(b, s, filledEnd, func(v *View) {
		b.Logf("%d containers, %d apps, %d MiB", v.number(`SELECT count(*) FROM containers`), v.number(`SELECT count(*) FROM apps`),
			v.number(`PRAGMA page_count`)*v.number(`PRAGMA page_size`)>>20)
	})
	for _, q := range queries() {
		b.Run(q.name, func(b *testing.B) {
			for b.Loop() {
				view(b, s, filledEnd, func(v *View) {
					found, err := q.ask(v)
					if err != nil || found == 0 {
						b.Fatal("nothing was found: ", err)
					}
				})
			}
		})
	}
}

// busyCluster has requests of one container, in apps of 100, on 1,000 nodes. Each ends when 2,000 more have started.
func busyCluster(containers int) []schemas.Decision {
	const running = 2000
	s := new(script)
	names := func(n int) (app, request string) { return fmt.Sprint("app", n/100), fmt.Sprint("r", n%100) }
	ends := make([]func(schemas.End), containers)
	for n := range containers + running {
		if n < containers {
			app, request := names(n)
			s.accept(app, request, 1, n%100 == 0)
			ends[n] = s.allocate(app, request, 0, 0, fmt.Sprint("node", n*13%1000))
		}
		if n >= running {
			app, request := names(n - running)
			ends[n-running](schemas.End{Status: "succeeded"})
			s.done(app, request, schemas.Done{Succeeded: 1})
		}
	}
	return s.records
}

// BenchmarkFold times how fast history takes containers in when it is behind, without its rests.
func BenchmarkFold(b *testing.B) {
	const containers = 100_000
	for name, load := range map[string]func(int) []schemas.Decision{"count_1": busyCluster, "count_10": oneDay} {
		b.Run(name, func(b *testing.B) {
			records := load(containers)
			for b.Loop() {
				s := open(b)
				for batch := range slices.Chunk(records, BatchRecords(4<<30)) {
					add(b, s, batch...)
				}
			}
			b.ReportMetric(containers*float64(b.N)/b.Elapsed().Seconds(), "containers/s")
		})
	}
}

// The file has no statistics, so a plan does not depend on its size.
func TestNoQueryReadsAWholeTableOrSortsAllApps(t *testing.T) {
	s := fill(t, 2000)
	bad := regexp.MustCompile(`(?m)^SCAN (apps|requests|containers|rollups)$|^SCAN (requests|containers) |(?s)SCAN apps .*TEMP B-TREE`)
	view(t, s, filledEnd, func(v *View) {
		for _, q := range queries() {
			for range 2 {
				_, err := q.ask(v)
				must.OK(t, err)
			}
		}
		sourcesOf(t, v, AppQuery{Source: "team"})
		var asked []string
		for query := range v.statements {
			asked = append(asked, query)
		}
		for _, query := range asked {
			var plan, step string
			var ignored any
			v.each("EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?")), []any{&ignored, &ignored, &ignored, &step}, func() { plan += step + "\n" })
			if bad.MatchString(plan) {
				t.Errorf("%s\n%s", query, plan)
			}
		}
	})
}
