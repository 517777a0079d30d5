package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/allot/internal/sim/replay"
	"example.com/allot/scheduler"
	"example.com/allot/schemas"
)

// maxCells bounds the cells of a simulation.
const maxCells = 100

// ParseCells reads a number of equal cells, such as "3", or the cells' sizes in proportion, such as "4:3:2:1".
func ParseCells(spec string) (sizes []int, err error) {
	for field := range strings.SplitSeq(spec, ":") {
		size, err := strconv.Atoi(field)
		if err != nil || size < 1 || size > 1_000_000 {
			return nil, errors.New("want a number of equal cells, like 3, or their sizes in proportion, like 4:3:2:1")
		}
		sizes = append(sizes, size)
	}
	if len(sizes) == 1 {
		sizes = slices.Repeat([]int{1}, sizes[0])
	}
	if len(sizes) > maxCells {
		return nil, fmt.Errorf("a simulation has at most %d cells", maxCells)
	}
	return sizes, nil
}

// cell is one scheduler with its nodes. A simulation without a router has just one.
type cell struct {
	name      string
	nodes     []*schemas.Heartbeat
	scheduler *scheduler.Scheduler
	driver    *replay.Driver
	// events are those of its next round.
	events []schemas.Event
}

// divide gives each cell a run of the nodes, so that racks and groups stay together.
func divide(nodes []*schemas.Heartbeat, sizes []int) (cells []*cell, err error) {
	if len(sizes) < 2 {
		return []*cell{{nodes: nodes}}, nil
	}
	whole, before, start := 0, 0, 0
	for _, size := range sizes {
		whole += size
	}
	for i, size := range sizes {
		before += size
		end := len(nodes) * before / whole
		if end == start {
			return nil, fmt.Errorf("cell %d of %d would get none of the %d nodes", i+1, len(sizes), len(nodes))
		}
		cells, start = append(cells, &cell{name: "cell" + strconv.Itoa(i+1), nodes: nodes[start:end]}), end
	}
	return cells, nil
}

// round runs the cell's events, which may be none.
func (c *cell) round(ctx context.Context, at schemas.Time) error {
	events := c.events
	c.events = events[:0]
	refusals, err := c.driver.Round(ctx, at, events)
	if len(refusals) > 0 {
		return fmt.Errorf("the scheduler refused a %s: %s", events[refusals[0].Input].Type(), refusals[0].Message)
	}
	return err
}

func (c *cell) isDue(at schemas.Time) bool {
	timer, has := c.scheduler.NextDue()
	return len(c.events) > 0 || has && timer <= at
}

// CellSummary says how the jobs that went to one cell fared.
type CellSummary struct {
	Cell        string                 `json:"cell"`
	Nodes       int                    `json:"nodes"`
	Jobs        int                    `json:"jobs"`
	JobWaitMS   Distribution           `json:"job_wait_ms"`
	Utilisation map[string]Utilisation `json:"utilisation"`
}

// poolsByNode gives each node the pool of its cell. It returns nil for a single cluster.
func poolsByNode(cells []*cell) map[string]*pool {
	if len(cells) == 1 {
		return nil
	}
	pools := map[string]*pool{}
	for _, c := range cells {
		whole := newPool()
		for _, node := range c.nodes {
			whole.addNode(node.Capacity)
			pools[node.Node] = whole
		}
	}
	return pools
}

// cellSummaries returns nil for a single cluster.
func (l *ledger) cellSummaries(cells []*cell, end schemas.Time) (summaries []CellSummary) {
	if len(cells) == 1 {
		return nil
	}
	for _, c := range cells {
		summary := CellSummary{Cell: c.name, Nodes: len(c.nodes), Utilisation: l.cellOf[c.nodes[0].Node].close(end)}
		var waitsMS []int64
		for _, job := range l.jobs {
			if job.home != c {
				continue
			}
			summary.Jobs++
			if job.fate == Succeeded {
				waitsMS = append(waitsMS, job.waitMS())
			}
		}
		summary.JobWaitMS = distributionOf(waitsMS)
		summaries = append(summaries, summary)
	}
	return summaries
}
