package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"example.com/allot/bench/core"
	"example.com/allot/bench/waiting"
)

// mostGrowth is the goal for the cost of a round beside ten times the backlog.
const mostGrowth = 2

// waiting prints a row for each cause of waiting, with the worst of its loads.
func (s *session) waiting() []line {
	var rows []string
	for _, cause := range waiting.Causes() {
		flags := []string{"-load", "waiting", "-named", cause.String() + ";", "-backlog", strconv.Itoa(max(core.UsualBacklog/s.shrink, core.LeastBacklog))}
		m := s.alternate(usualRuns, s.trial(flags...))
		rows = append(rows, fmt.Sprint(cause, " | ", worstLoad(cause, m[0])))
	}
	table("what waits", "ten times as much costs, at worst", "with", fmt.Sprint("loads within ", mostGrowth))
	for _, cells := range rows {
		row("%s", cells)
	}
	return nil
}

// worstLoad returns three cells: the highest ratio among a cause's loads, that load, and how many loads meet the goal.
func worstLoad(cause waiting.Cause, measured samples) string {
	loads := slices.DeleteFunc(waiting.Loads(), func(l waiting.Load) bool { return l.Cause.String() != cause.String() })
	ratio := func(l waiting.Load) float64 { return measured.figures[l.String()].median() }
	worst := slices.MaxFunc(loads, func(a, b waiting.Load) int { return cmp.Compare(ratio(a), ratio(b)) })
	met := 0
	for _, l := range loads {
		if ratio(l) <= mostGrowth {
			met++
		}
	}
	return fmt.Sprintf("%v | %s, %s | %d of %d", measured.figures[worst.String()], worst.Spread, worst.Setting, met, len(loads))
}
