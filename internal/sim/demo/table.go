package demo

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/internal/router/api"
	"example.com/allot/schemas"
)

const (
	barCells   = 24
	rowFormat  = "%-10s %-25s %4s %4s %4s %4s %4s %5s %5s %5s"
	rateWindow = 2 * schemas.Second
)

// table holds the latest rollups, and lays them out within 80 columns and 24 lines.
type table struct {
	broker  connect.Options
	address string
	pools   []pool

	clusters map[string]*schemas.ClusterRollup
	queues   map[queueName]*schemas.QueueRollup
	// cells is empty without a router.
	cells   []api.Cell
	started schemas.Time
	// recent has the heads of the results within rateWindow. Their seq counts the decisions of both topics, but a router has only results.
	recent []schemas.Header
}

type queueName struct{ partition, path string }

func newTable(broker connect.Options, address string) *table {
	return &table{
		broker: broker, address: address, pools: pools(),
		clusters: map[string]*schemas.ClusterRollup{}, queues: map[queueName]*schemas.QueueRollup{},
	}
}

func (t *table) take(record *consumers.Record) error {
	switch r := record.Rollup.(type) {
	case *schemas.ClusterRollup:
		t.clusters[r.Partition] = r
	case *schemas.QueueRollup:
		t.queues[queueName{r.Partition, r.Name}] = r
	}
	if record.Decision != nil {
		t.count(*record.Decision.Head())
	}
	return record.Err
}

func (t *table) count(head schemas.Header) {
	if len(t.recent) == 0 {
		t.started = head.Time
	} else if head.Seq < t.recent[len(t.recent)-1].Seq {
		return // another partition was ahead
	}
	t.recent = append(t.recent, head)
	for t.recent[0].Time.Add(rateWindow) < head.Time {
		t.recent = t.recent[1:]
	}
}

func (t *table) queue(p pool, name string) *schemas.QueueRollup {
	return t.queues[queueName{p.partition, "root." + name}]
}

// whole reports whether every row is there and of the same time, so that the rows add up.
func (t *table) whole() (at schemas.Time, whole bool) {
	for _, p := range t.pools {
		cluster := t.clusters[p.partition]
		if cluster == nil || cluster.Capacity[p.scarce] == 0 || at != 0 && cluster.Time != at {
			return 0, false
		}
		at = cluster.Time
		for _, tenant := range p.tenants {
			if queue := t.queue(p, tenant.queue); queue == nil || queue.Time != at {
				return 0, false
			}
		}
	}
	return at, len(t.recent) > 0
}

// lines needs the table to be whole.
func (t *table) lines() []string {
	var rows, stories []string
	var totals schemas.QueueTotals
	for _, p := range t.pools {
		cluster := t.clusters[p.partition]
		capacity := cluster.Capacity[p.scarce]
		rows = append(rows, fmt.Sprintf("── %d nodes, %d of %d %s in use", cluster.Nodes[schemas.NodeReady], cluster.Used[p.scarce], capacity, p.unit))
		for _, tenant := range p.tenants {
			queue := t.queue(p, tenant.queue)
			rows = append(rows, row(tenant.queue, queue, p.scarce, capacity))
			stories = append(stories, fmt.Sprintf("%-10s %s", tenant.queue, tenant.story))
			totals.Succeeded += queue.Totals.Succeeded
			totals.Failed += queue.Totals.Failed
			totals.Preempted += queue.Totals.Preempted
		}
	}
	counted, note := "decisions", ""
	if len(t.cells) > 0 {
		counted, note, stories = "results", "These are sums. Shares and limits hold within each cell.", cellLines(t.cells)
	}
	return slices.Concat([]string{
		t.title(),
		fmt.Sprintf("%d %s/s · %d containers succeeded · %d failed · %d preempted", t.rate(), counted, totals.Succeeded, totals.Failed, totals.Preempted),
		note,
		fmt.Sprintf("%-36s %-19s %-10s %s", "", "────── share ──────", "containers", "─ waited ──"),
		fmt.Sprintf(rowFormat, "QUEUE", "█ used  ░ owed  ┃ fair", "USED", "FAIR", "MIN", "MAX", "RUN", "WAIT", "P50", "P99"),
	}, rows, []string{""}, stories, []string{"", t.footer()})
}

func (t *table) title() string {
	broker := "the embedded broker"
	if len(t.broker.Kafka) > 0 {
		broker = "Kafka"
	}
	if len(t.cells) > 0 {
		broker = fmt.Sprint(len(t.cells), " cells")
	}
	elapsed := time.Duration(max(0, t.clusters[""].Time-t.started)) * time.Millisecond
	return fmt.Sprintf("allot demo on %s · topics %s.* · %v", broker, t.broker.TopicPrefix, elapsed.Truncate(time.Second))
}

func (t *table) footer() string {
	if t.address == "" {
		return "Ctrl-C stops"
	}
	if len(t.cells) > 0 {
		return "Open http://" + t.address + "/ to see where each job went · Ctrl-C stops"
	}
	return "Open http://" + t.address + "/ to see why each job waits · Ctrl-C stops"
}

func (t *table) rate() int64 {
	first, last := t.recent[0], t.recent[len(t.recent)-1]
	return int64(last.Seq-first.Seq) * int64(schemas.Second) / max(int64(last.Time-first.Time), int64(tick))
}

func row(name string, q *schemas.QueueRollup, resource string, capacity int64) string {
	percent := func(amount int64) string { return fmt.Sprint(scale(amount, capacity, 100), "%") }
	used, fair, least, most := q.Used[resource], q.FairShare[resource], "-", "-"
	if amount := q.MinShare[resource]; amount > 0 {
		least = percent(amount)
	}
	if amount, bounded := q.MaxShare[resource]; bounded && amount < capacity {
		most = percent(amount)
	}
	p50, p99 := "-", "-"
	if q.WaitMS.Count > 0 {
		p50, p99 = wait(q.WaitMS.P50), wait(q.WaitMS.P99)
	}
	return fmt.Sprintf(rowFormat, name, bar(scale(used, capacity, barCells), scale(fair, capacity, barCells), q.Containers.Pending > 0),
		percent(used), percent(fair), least, most, strconv.Itoa(q.Containers.Running), strconv.Itoa(q.Containers.Pending), p50, p99)
}

// scale returns part of whole in so many steps, to the nearest.
func scale(part, whole, steps int64) int { return int((part*steps + whole/2) / whole) }

// bar fills the cells used, and marks where the fair share ends. Only a queue that waits is owed the gap.
func bar(used, fair int, waits bool) string {
	cells := slices.Repeat([]rune{'·'}, barCells)
	for i := range cells {
		switch {
		case i < used:
			cells[i] = '█'
		case i < fair && waits:
			cells[i] = '░'
		}
	}
	mark := '┃'
	if fair == 0 {
		mark = '·'
		fair = barCells
	}
	return string(slices.Insert(cells, min(fair, barCells), mark))
}

// wait fits five columns.
func wait(ms int64) string {
	switch {
	case ms < 1000:
		return fmt.Sprint(ms, "ms")
	case ms < 99_950:
		return fmt.Sprintf("%.1fs", float64(ms)/1000)
	}
	return fmt.Sprint(ms/60_000, "m")
}
