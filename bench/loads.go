package main

import (
	"fmt"
	"path/filepath"
	"strconv"

	"example.com/allot/bench/core"
)

// load returns the flags for a trial of a load at its usual size.
func (s *session) load(name string) []string {
	return []string{"-load", name, "-nodes", strconv.Itoa(s.nodes(name))}
}

func (s *session) nodes(load string) int { return max(core.UsualNodes(load)/s.shrink, 20) }

func (s *session) mixed() []line {
	var earlier measurement
	if s.against != "" {
		earlier = s.reporting(s.build(s.earlier(), "bench/earlier"), "-nodes", strconv.Itoa(s.nodes("mixed")))
	}
	m := s.alternate(usualRuns, s.checked(s.load("mixed")...), earlier)
	l := line{what: "mixed load, allocations/s", ours: m[0].figures[core.Rate], against: s.against, theirs: m[1].figures[core.Rate], goal: s.ifFirstRelease(atLeast(2.2))}
	if earlier != nil {
		l.against += " (" + agreement(m[0], m[1]) + ")"
	}
	return []line{l}
}

func (s *session) contended() []line {
	m := s.alternate(usualRuns, s.checked(s.load("contended")...))
	return []line{{what: "contended load, allocations/s", ours: m[0].figures[core.Rate]}}
}

// shards compares two shards with one on a recording of the mixed load, with the stages run in the same way on both sides.
func (s *session) shards() (lines []line) {
	events := filepath.Join(s.scratch, "mixed.jsonl")
	recorded := s.trial(append(s.load("mixed"), "-events", events)...)()
	for _, stages := range []struct {
		how     string
		overlap bool
	}{{"overlap", true}, {"take turns", false}} {
		with := func(shards string) measurement {
			return deciding(recorded.Digests.Bytes, s.trial("-load", "bytes", "-events", events, "-shards", shards, fmt.Sprint("-overlap=", stages.overlap)))
		}
		m := s.alternate(usualRuns, with("2"), with("1"))
		lines = append(lines, line{
			what: "bytes to bytes on two shards, allocations/s, if stages " + stages.how, ours: m[0].figures[core.Rate],
			against: "one shard", theirs: m[1].figures[core.Rate], goal: atLeast(1.3),
		})
	}
	return lines
}

// scale runs the backlog load at its whole size and at a tenth of it. The runs are long, so there are only two. The checker judges only the smaller size.
func (s *session) scale() []line {
	nodes := s.nodes("backlog")
	m := s.alternate(2, s.checked("-load", "backlog", "-nodes", strconv.Itoa(nodes/10)), s.trial(s.load("backlog")...))
	small, large := m[0].figures, m[1].figures
	table("", fmt.Sprint(nodes/10, " nodes"), fmt.Sprint(nodes, " nodes"))
	for _, name := range []string{
		core.CPUEach, core.PeakMemory, core.IdleWithout, core.IdleWith,
		core.SnapshotPause, core.SnapshotSize, core.Recovery, core.RollupPause, core.ScrapePause,
	} {
		row("%s | %v | %v", name, small[name], large[name])
	}
	at := fmt.Sprintf(", at %d nodes", nodes)
	return []line{
		{what: core.CPUEach + at, ours: large[core.CPUEach], against: fmt.Sprint(nodes/10, " nodes"), theirs: small[core.CPUEach], goal: atMost(1.5)},
		{what: core.PeakMemory + at, ours: large[core.PeakMemory], goal: atMost(900)},
	}
}
