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
