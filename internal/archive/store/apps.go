package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/allot/schemas"
)

const (
	// fewApps can be fetched and sorted in time. A filter that keeps more is met often on a walk along the order's index.
	fewApps   = 10_000
	maxOthers = 100
	// The index of names has every run of three characters.
	shortestIndexed = 3
	// highestText sorts after anything that can follow the start of a name.
	highestText = "\U0010ffff"
	// namedInSource takes the name folded, the name, and the source. An inherited app is both the main topic's and its heir's.
	namedInSource = `folded = ? AND name = ? AND ? IN (source, nullif(inherited_by, ''))`
)

// AppQuery chooses apps. What is empty leaves none out.
type AppQuery struct {
	// Search is part of a name in any letter case, or app/id, or a container's id.
	Search string
	// Queue is a full path, and covers the queues below it.
	User, Queue, Node, Source string
	States                    []schemas.JobState
	// Since leaves out the apps that ended before it.
	Since schemas.Time
	Paging
}

// filter is one test on apps, and a way to list the ids that pass it, perhaps with repeats, from an index.
type filter struct{ test, ids condition }

func byIndex(test condition) filter {
	return filter{test, where("SELECT id FROM apps WHERE "+test.sql, test.args...)}
}

// Apps lists apps, running or ended.
func (v *View) Apps(q AppQuery) (schemas.HistoryPage[schemas.HistoryApp], error) {
	l := list{table: "apps", usualSort: "submitted", orders: map[string]order{"name": {"folded", "apps_folded"}}}
	for _, column := range strings.Fields("user queue state submitted started ended waiting running succeeded failed cancelled message") {
		l.orders[column] = order{column, "apps_" + column}
	}
	for _, state := range q.States {
		if !slices.Contains(schemas.JobStates(), state) {
			return schemas.HistoryPage[schemas.HistoryApp]{}, badQuery("state must be one of %q, not %q", schemas.JobStates(), state)
		}
	}
	for _, f := range v.filters(q) {
		if l.access == "" && f.ids.sql != "" {
			ids := v.numbers(f.ids.sql+fmt.Sprint(" LIMIT ", fewApps), f.ids.args...)
			if len(ids) < fewApps {
				f.test, l.access = among(ids), "NOT INDEXED"
			}
		}
		l.conditions = append(l.conditions, f.test)
	}
	return pageOf(v, l, q.Paging, v.app)
}

func among(ids []int64) condition {
	return where("id IN (SELECT value FROM json_each(?))", strings.ReplaceAll(fmt.Sprint(ids), " ", ","))
}

func (v *View) filters(q AppQuery) (all []filter) {
	if q.Search != "" {
		all = append(all, v.search(q.Search))
	}
	if q.Since != 0 {
		all = append(all, byIndex(where("ended = 0 OR ended >= ?", q.Since)))
	}
	if len(q.States) > 0 {
		states := make([]any, len(q.States))
		for i, state := range q.States {
			states[i] = state
		}
		all = append(all, byIndex(where("state IN (?"+strings.Repeat(",?", len(states)-1)+")", states...)))
	}
	if q.User != "" {
		all = append(all, byIndex(where("user = ?", q.User)))
	}
	if q.Source != "" {
		// SQLite uses these indexes only if it is told that the rows which they leave out are not wanted.
		all = append(all, byIndex(where("source = ? AND source != '' OR inherited_by = ? AND inherited_by != ''", q.Source, q.Source)))
	}
	if q.Queue != "" {
		// A slash is the character after the dot.
		all = append(all, byIndex(where("queue = ? OR queue > ? AND queue < ?", q.Queue, q.Queue+".", q.Queue+"/")))
	}
	if q.Node != "" {
		all = append(all, filter{
			where("EXISTS (SELECT 1 FROM containers INDEXED BY containers_app_node WHERE app_id = apps.id AND node = ?)", q.Node),
			where("SELECT app_id FROM containers INDEXED BY containers_node WHERE node = ?", q.Node),
		})
	}
	return all
}

func (v *View) search(text string) filter {
	folded := foldCase(text)
	container, _ := schemas.ParseContainerID(text)
	owners := among(v.owners(folded, container.Source))
	f := filter{test: where("instr(folded, ?) OR "+owners.sql, folded, owners.args[0])}
	if utf8.RuneCountInString(folded) >= shortestIndexed {
		phrase := `"` + strings.ReplaceAll(folded, `"`, `""`) + `"`
		f.ids = where("SELECT value FROM json_each(?) UNION ALL SELECT rowid FROM app_names WHERE app_names MATCH ?", owners.args[0], phrase)
	}
	return f
}

// owners returns the apps that app/id or a container's id may mean, newest first. The request's id may be cut short.
// An empty source stands for any.
func (v *View) owners(folded, source string) (ids []int64) {
	const query = `SELECT id FROM apps WHERE folded = ? AND ? IN ('', source) AND EXISTS (
		SELECT 1 FROM requests WHERE app_id = apps.id AND requests.folded BETWEEN ? AND ?) ORDER BY id DESC LIMIT ?`
	for range 2 {
		slash := strings.LastIndexByte(folded, '/')
		if slash < 0 {
			break
		}
		name, id := folded[:slash], folded[slash+1:]
		ids = append(ids, v.numbers(query, name, source, id, id+highestText, fewApps)...)
		folded = name
	}
	return ids
}

func (v *View) app(id int64) schemas.HistoryApp {
	var a app
	v.load(&a, id)
	return a.HistoryApp
}

// AppNamed finds a source's latest app of a name. Failing that, it takes the name for app/id or a container's id, which may tell the source.
func (v *View) AppNamed(source, name string) (schemas.HistoryAppDetail, error) {
	id := v.number(`SELECT id FROM apps WHERE `+namedInSource+` ORDER BY id DESC LIMIT 1`, foldCase(name), name, source)
	container, _ := schemas.ParseContainerID(name)
	told := container.Source
	parts := strings.Split(name, "/")
	if id == 0 && len(parts) > 1 {
		id = v.owner(source, parts)
	}
	if id == 0 && len(parts) > 2 && (source == "" || told == "" || told == source) {
		id = v.owner(cmp.Or(source, told), parts[:len(parts)-1])
	}
	if id == 0 {
		return schemas.HistoryAppDetail{}, v.notFound(fmt.Sprintf("history has no app named %q%s%s", name, ofSource(source), v.doubt()))
	}
	return v.App(id)
}

// owner returns the latest app that has a request, whose id is the last of the parts, or 0.
func (v *View) owner(source string, parts []string) int64 {
	const query = `SELECT id FROM apps WHERE ` + namedInSource + ` AND EXISTS (
		SELECT 1 FROM requests WHERE app_id = apps.id AND requests.folded = ? AND requests.name = ?) ORDER BY id DESC LIMIT 1`
	last := len(parts) - 1
	name, request := strings.Join(parts[:last], "/"), parts[last]
	return v.number(query, foldCase(name), name, source, foldCase(request), request)
}

func ofSource(source string) string {
	if source == "" {
		return ""
	}
	return fmt.Sprintf(" of the source %q", source)
}

// doubt says why something that exists may not be found.
func (v *View) doubt() string {
	if v.status.LagMS < int64(schemas.Second) {
		return ""
	}
	return fmt.Sprintf(", but it is %v behind", schemas.Duration(v.status.LagMS/1000)*schemas.Second)
}

// App finds an app by its id.
func (v *View) App(id int64) (schemas.HistoryAppDetail, error) {
	var a app
	if !v.find(&a, "id = ?", id) {
		return schemas.HistoryAppDetail{}, v.notFound(fmt.Sprintf("history has no app with the id %d%s", id, v.doubt()))
	}
	detail := schemas.HistoryAppDetail{App: a.HistoryApp, History: v.status}
	const others = `SELECT id FROM apps WHERE folded = ? AND name = ? AND source = ? AND id != ? ORDER BY id DESC LIMIT ?`
	for _, other := range v.numbers(others, a.folded, a.Name, a.Source, id, maxOthers) {
		detail.Others = append(detail.Others, v.app(other))
	}
	return detail, v.err
}

// Requests lists an app's requests.
func (v *View) Requests(appID int64, p Paging) (schemas.HistoryPage[schemas.HistoryRequest], error) {
	l := list{table: "requests", usualSort: "submitted", conditions: []condition{where("app_id = ?", appID)}}
	l.orders = map[string]order{"request": {"folded", "requests_folded"}, "submitted": {"submitted", "requests_submitted"}}
	for _, column := range strings.Fields("state resources started ended waiting running succeeded failed cancelled") {
		l.orders[column] = order{key: column}
	}
	if p.Sort != "" && l.orders[p.Sort].index == "" {
		l.access = "INDEXED BY requests_submitted"
	}
	return pageOf(v, l, p, func(id int64) schemas.HistoryRequest {
		var r request
		v.load(&r, id)
		v.decode(r.resources, &r.Resources)
		v.decode(r.tags, &r.Tags)
		if r.Cancelled > 0 {
			v.one(`SELECT cause FROM causes WHERE request_id = ?`, []any{id}, &r.Cause)
		}
		return r.HistoryRequest
	})
}
