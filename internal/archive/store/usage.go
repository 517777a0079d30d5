package store

import (
	"cmp"
	"database/sql"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

const (
	maxSteps  = 1000
	maxBy     = 8
	maxCells  = 500_000
	tagPrefix = "tag:"
)

// UsageQuery asks what was held from From until To. Either may be 0, for as far as history reaches.
type UsageQuery struct {
	From, To schemas.Time
	// By has any of user, queue, partition, source and tag:KEY.
	By []string
	// Step is 0 for totals alone.
	Step                schemas.Duration
	User, Queue, Source string
}

func (q UsageQuery) check() error {
	for i, by := range q.By {
		isTag := strings.HasPrefix(by, tagPrefix) && by != tagPrefix
		switch {
		case !isTag && !slices.Contains([]string{"user", "queue", "partition", "source"}, by):
			return badQuery("by takes user, queue, partition, source and tag:KEY, not %q", by)
		case slices.Contains(q.By[:i], by):
			return badQuery("by has %q twice", by)
		case i == maxBy:
			return badQuery("by takes at most %d names", maxBy)
		}
	}
	if q.To != 0 && q.To <= q.From {
		return badQuery("from must be before to")
	}
	return nil
}

// group has the changes in each step, and last of all those since the period, less what it holds now.
type group struct {
	values []string
	steps  []changes
}

// usage is one query's work.
type usage struct {
	*View
	UsageQuery
	tagged bool
	// bounds are the starts of the steps, and then the period's end.
	bounds    []schemas.Time
	groups    map[string]*group
	byAccount map[string]*group
}

// Usage sums the room that containers held, whether they have ended or not.
func (v *View) Usage(q UsageQuery) (schemas.UsageReport, error) {
	err := q.check()
	if err != nil {
		return schemas.UsageReport{}, err
	}
	u := &usage{View: v, UsageQuery: q, groups: map[string]*group{}, byAccount: map[string]*group{}}
	u.tagged = slices.ContainsFunc(q.By, func(by string) bool { return strings.HasPrefix(by, tagPrefix) })
	u.To = min(cmp.Or(q.To, v.status.AsOf), v.status.AsOf)
	if q.From == 0 {
		u.From = schemas.Time(v.number(`SELECT coalesce(min(started), ?) FROM containers`, u.To))
	}
	u.From = min(max(u.From, v.prunedBefore), u.To)
	u.bounds = []schemas.Time{u.From}
	for q.Step > 0 && floor(u.bounds[len(u.bounds)-1], q.Step).Add(q.Step) < u.To {
		if len(u.bounds) == maxSteps {
			return schemas.UsageReport{}, badQuery("the period has more than %d steps of %v; choose a longer step", maxSteps, q.Step)
		}
		u.bounds = append(u.bounds, floor(u.bounds[len(u.bounds)-1], q.Step).Add(q.Step))
	}
	u.bounds = append(u.bounds, u.To)
	if u.From < u.To {
		u.gather()
	}
	return u.report(), v.err
}

// gather reads each step from whole days, then whole hours, and from containers only at its ragged ends.
func (u *usage) gather() {
	last := len(u.bounds) - 1
	for step, from := range u.bounds {
		to := floor(schemas.MaxTime, schemas.Day)
		if step < last {
			to = u.bounds[step+1]
		}
		u.cover(step, from, to, schemas.Day, schemas.Hour)
	}
	u.eachRollup(spanNow, 0, 1, func(g *group, _ schemas.Time, data []byte) {
		for _, held := range u.plusStored(nil, data, 0) {
			g.steps[last] = g.steps[last].plus(held.resource, -held.amount, 0)
		}
	})
}

func (u *usage) cover(step int, from, to schemas.Time, spans ...schemas.Duration) {
	if from >= to {
		return
	}
	if len(spans) == 0 {
		u.readContainers(step, "started", from, to)
		u.readContainers(step, "ended", max(from, 1), to)
		return
	}
	first, last := floor(from.Add(spans[0]-1), spans[0]), floor(to, spans[0])
	if first >= last {
		u.cover(step, from, to, spans[1:]...)
		return
	}
	u.cover(step, from, first, spans[1:]...)
	u.eachRollup(spans[0], first, last, func(g *group, start schemas.Time, data []byte) {
		g.steps[step] = u.plusStored(g.steps[step], data, start-u.bounds[step])
	})
	u.cover(step, last, to, spans[1:]...)
}

func (u *usage) eachRollup(span schemas.Duration, from, to schemas.Time, visit func(*group, schemas.Time, []byte)) {
	var start int64
	var account string
	var data sql.RawBytes
	const query = `SELECT start, account, changes FROM rollups WHERE tagged = ? AND span = ? AND start >= ? AND start < ?`
	u.each(query, []any{u.tagged, span, from, to}, []any{&start, &account, &data}, func() {
		g := u.groupOf(account)
		if g != nil {
			visit(g, schemas.Time(start), data)
		}
	})
}

// readContainers adds the containers that started, or that ended, in part of a step.
func (u *usage) readContainers(step int, column string, from, to schemas.Time) {
	query := `SELECT concat_ws(char(31), user, queue, charged, iif(?, tags, '{}'), (SELECT coalesce(nullif(source, ''), nullif(inherited_by, '')) FROM apps WHERE apps.id = app_id)),
			resources, containers, after
		FROM (SELECT request_id, partition AS charged, count(*) AS containers, sum(` + column + ` - ?) AS after
			FROM containers INDEXED BY containers_` + column + ` WHERE ` + column + ` >= ? AND ` + column + ` < ? GROUP BY request_id, partition)
		CROSS JOIN requests ON requests.id = request_id`
	var account, resources string
	var containers, after int64
	known := sizes{}
	u.each(query, []any{u.tagged, u.bounds[step], from, to}, []any{&account, &resources, &containers, &after}, func() {
		g := u.groupOf(account)
		if g == nil {
			return
		}
		taken := steps{containers, containers, after}
		if column == "ended" {
			taken = steps{-containers, 0, -after}
		}
		g.steps[step] = g.steps[step].plusSteps(u.sizeOf(known, resources), taken)
	})
}

// groupOf returns nil for an account that the query leaves out.
func (u *usage) groupOf(account string) *group {
	g, known := u.byAccount[account]
	if known {
		return g
	}
	// The separator that is added gives an account without a source an empty one.
	parts := strings.Split(account+accountSeparator, accountSeparator)
	if len(parts) < 5 {
		u.fail(ErrDamaged)
		return nil
	}
	user, queue, source := parts[0], parts[1], parts[4]
	if (u.User == "" || u.User == user) && (u.Source == "" || u.Source == source) && (u.Queue == "" || strings.HasPrefix(queue+".", u.Queue+".")) {
		g = u.groupWith(map[string]string{"user": user, "queue": queue, "partition": parts[2], "source": source}, parts[3])
	}
	u.byAccount[account] = g
	return g
}

func (u *usage) groupWith(named map[string]string, encodedTags string) *group {
	var tags map[string]string
	u.decode(encodedTags, &tags)
	for key, value := range tags {
		named[tagPrefix+key] = value
	}
	values := make([]string, len(u.By))
	for i, by := range u.By {
		values[i] = named[by]
	}
	maps.DeleteFunc(named, func(by, value string) bool { return value == "" || !slices.Contains(u.By, by) })
	key := encode(named)
	if u.groups[key] == nil {
		u.groups[key] = &group{values, make([]changes, len(u.bounds))}
	}
	if len(u.groups)*len(u.bounds) > maxCells {
		u.fail(badQuery("the groups times the steps are more than %d; ask for fewer of either", maxCells))
	}
	return u.groups[key]
}

func (u *usage) report() schemas.UsageReport {
	report := schemas.UsageReport{From: u.From, To: u.To, By: u.By, History: u.status}
	if u.Step > 0 && u.From < u.To {
		report.Steps = u.bounds[:len(u.bounds)-1]
	}
	resources := map[string]float64{}
	for _, g := range u.groups {
		row := u.row(g)
		if row.Containers > 0 {
			report.Rows = append(report.Rows, row)
			maps.Copy(resources, row.Seconds)
		}
	}
	slices.SortFunc(report.Rows, func(a, b schemas.UsageRow) int { return slices.Compare(a.Group, b.Group) })
	report.Resources = slices.Sorted(maps.Keys(resources))
	return report
}

// row walks back through the steps, from what the group held at the period's end.
func (u *usage) row(g *group) schemas.UsageRow {
	row := schemas.UsageRow{Group: g.values, Seconds: map[string]float64{}, Steps: map[string][]float64{}}
	last := len(u.bounds) - 1
	var held changes
	for _, since := range g.steps[last] {
		held = held.plus(since.resource, -since.amount, 0)
	}
	startedSince := amountOf(held, startedContainers)
	for step := last - 1; step >= 0; step-- {
		length := float64(u.bounds[step+1] - u.bounds[step])
		for i := range held {
			held[i].moment = float64(held[i].amount) * length
		}
		for _, c := range g.steps[step] {
			held = held.plus(c.resource, -c.amount, -c.moment)
		}
		// Each moment is now the amount times the milliseconds for which it was held in this step.
		for _, h := range held {
			if h.moment <= 0 || h.resource == heldContainers || h.resource == startedContainers {
				continue
			}
			resource, moment := h.resource, h.moment
			if resource == schemas.GPUMilli {
				resource, moment = schemas.GPU, moment/schemas.MilliPerGPU
			}
			row.Seconds[resource] += moment
			if u.Step > 0 && row.Steps[resource] == nil {
				row.Steps[resource] = make([]float64, last)
			}
			if u.Step > 0 {
				row.Steps[resource][step] = math.Round((row.Steps[resource][step]+moment/length)*1e6) / 1e6
			}
		}
	}
	for resource := range row.Seconds {
		row.Seconds[resource] /= 1000
	}
	row.Containers = amountOf(held, heldContainers) + startedSince - amountOf(held, startedContainers)
	return row
}

func amountOf(c changes, resource string) int64 {
	for _, one := range c {
		if one.resource == resource {
			return one.amount
		}
	}
	return 0
}
