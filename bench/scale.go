package main

import (
	"fmt"
	"strconv"

	"example.com/allot/bench/core"
)

// scale has the backlog load at its whole size and at a tenth of it, now and before.
type scale struct {
	nodes                                  int
	large, largeBefore, small, smallBefore samples
}

// measureScale serves three rows with the same runs. They are long, so there are only two. The checker judges only the smaller size.
func (s *session) measureScale() *scale {
	nodes := s.nodes("backlog")
	var small, smallBefore measurement
	if s.wants("growth") {
		flags := []string{"-load", "backlog", "-nodes", strconv.Itoa(nodes / 10)}
		small, smallBefore = s.checked(flags...), s.trial(s.earlier, flags...)
	}
	m := s.alternate(2, small, s.trial(s.present, s.load("backlog")...), s.trial(s.earlier, s.load("backlog")...), smallBefore)
	return &scale{nodes: nodes, small: m[0], large: m[1], largeBefore: m[2], smallBefore: m[3]}
}

func (s *session) scaleLines(c *scale) (lines []line) {
	growth := func(what string, large, small samples) line {
		return line{
			what: fmt.Sprintf("%s, at %d nodes", what, c.nodes), ours: large.figures[core.CPUEach],
			against: fmt.Sprint(c.nodes/10, " nodes"), theirs: small.figures[core.CPUEach],
		}
	}
	if s.wants("growth") {
		now := growth(core.CPUEach, c.large, c.small)
		now.goal = atMost(1.5)
		lines = append(lines, now)
	}
	if s.wants("growth") && s.earlier != nil {
		before := growth("the same in "+s.earlier.name, c.largeBefore, c.smallBefore)
		before.decisions = agreement(c.small, c.smallBefore)
		lines = append(lines, before)
	}
	if s.wants("memory") {
		memory := s.besideEarlier(fmt.Sprintf("%s, at %d nodes", core.PeakMemory, c.nodes), core.PeakMemory, c.large, c.largeBefore, atMost(900))
		memory.absolute = true
		lines = append(lines, memory)
	}
	if s.wants("recovery") {
		lines = append(lines, s.besideEarlier(fmt.Sprintf("recovery, s, at %d nodes", c.nodes), core.Recovery, c.large, c.largeBefore, atLeast(3)))
	}
	return lines
}

func (c *scale) print() {
	table("", fmt.Sprint(c.nodes/10, " nodes"), fmt.Sprint(c.nodes, " nodes"), "the earlier commit at that size")
	for _, name := range []string{
		core.CPUEach, core.PeakMemory, core.IdleWithout, core.IdleWith,
		core.SnapshotPause, core.SnapshotSize, core.Recovery, core.RollupPause, core.ScrapePause,
	} {
		row("%s | %v | %v | %v", name, c.small.figures[name], c.large.figures[name], c.largeBefore.figures[name])
	}
}
