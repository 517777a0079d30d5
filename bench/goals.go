package main

import (
	"fmt"
	"log"
	"path/filepath"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"example.com/allot/bench/core"
)

// goal is a bound on a figure. The zero goal is none.
type goal struct {
	bound float64
	upper bool
}

func atLeast(bound float64) goal { return goal{bound: bound} }
func atMost(bound float64) goal  { return goal{bound: bound, upper: true} }

func (g goal) String() string {
	switch {
	case g.bound == 0:
		return ""
	case g.upper:
		return fmt.Sprint("at most ", g.bound)
	}
	return fmt.Sprint("at least ", g.bound)
}

// verdict says in how many of the runs the goal was met.
func (g goal) verdict(runs series) string {
	if g.bound == 0 || len(runs) == 0 {
		return ""
	}
	met := 0
	for _, figure := range runs {
		if g.upper && figure <= g.bound || !g.upper && figure >= g.bound {
			met++
		}
	}
	switch met {
	case 0:
		return "no"
	case len(runs):
		return "yes"
	}
	return fmt.Sprintf("in %d of %d", met, len(runs))
}

// line is a row of the table of goals. The goal is for the ratio, unless it is absolute.
type line struct {
	what         string
	ours, theirs series
	against      string
	// isCost turns the ratio over, so that it says how many times better ours is.
	isCost, absolute bool
	goal             goal
	decisions        string
}

func (l line) print() {
	ratio := l.ours.over(l.theirs)
	if l.isCost {
		ratio = l.theirs.over(l.ours)
	}
	judged, against := ratio, ""
	if l.absolute {
		judged = l.ours
	}
	if len(l.theirs) > 0 {
		against = fmt.Sprint(l.against, ": ", l.theirs)
	}
	row("%s | %v | %s | %v | %v | %s | %s", l.what, l.ours, against, ratio, l.goal, l.goal.verdict(judged), l.decisions)
}

// goals measures the rows that are wanted, and then prints them together, below the log of the runs.
func (s *session) goals() {
	var lines []line
	for _, load := range []string{"mixed", "contended"} {
		if s.wants(load) {
			lines = append(lines, s.rate(load))
		}
	}
	if s.wants("replay") {
		lines = append(lines, s.replay())
	}
	if s.wants("yunikorn") {
		lines = append(lines, s.besideYuniKorn()...)
	}
	if s.wants("shards") {
		lines = append(lines, s.shards("overlap", true), s.shards("take turns", false))
	}
	var sizes *scale
	if s.wants("growth", "memory", "recovery") {
		sizes = s.measureScale()
		lines = append(lines, s.scaleLines(sizes)...)
	}
	if len(lines) == 0 {
		return
	}
	table("what", "now", "against", "ratio", "goal", "met", "decisions")
	for _, l := range lines {
		l.print()
	}
	if sizes != nil {
		sizes.print()
	}
}

// load returns the flags for a trial of a load at its usual size.
func (s *session) load(name string) []string {
	return []string{"-load", name, "-nodes", strconv.Itoa(s.nodes(name))}
}

func (s *session) nodes(load string) int { return max(core.UsualNodes(load)/s.shrink, 20) }

// besideEarlier compares a figure of the working tree with the earlier commit's.
func (s *session) besideEarlier(what, figure string, now, before samples, g goal) line {
	l := line{what: what, ours: now.figures[figure], theirs: before.figures[figure], isCost: figure != core.Rate, goal: g, decisions: agreement(now, before)}
	if s.earlier != nil {
		l.against = s.earlier.name
	}
	return l
}

func (s *session) rate(load string) line {
	m := s.alternate(usualRuns, s.checked(s.load(load)...), s.trial(s.earlier, s.load(load)...))
	return s.besideEarlier(load+" load, allocations/s", core.Rate, m[0], m[1], atLeast(2.5))
}

// recording is a file with the events of the mixed load, and the digest of the decisions that they must lead to.
type recording struct{ path, digest string }

func (s *session) recorded() *recording {
	if s.recording == nil {
		path := filepath.Join(s.scratch, "mixed.jsonl")
		report := s.trial(s.present, append(s.load("mixed"), "-events", path)...)()
		s.recording = &recording{path, report.Digests.Bytes}
	}
	return s.recording
}

const processorTime = "processor time, s"

func (s *session) replay() line {
	m := s.alternate(usualRuns, deciding(s.recorded().digest, s.replayed(s.present)), s.replayed(s.earlier))
	return s.besideEarlier("`allot replay` of the mixed load, "+processorTime, processorTime, m[0], m[1], atLeast(1.8))
}

func (s *session) replayed(v *version) measurement {
	if v == nil {
		return nil
	}
	binary := s.build(v, "cmd/allot")
	return func() core.Report {
		cmd, printed := s.command(binary, "replay", s.recorded().path), xxhash.New()
		cmd.Stdout = printed
		must(cmd.Run())
		took := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		log.Print(v.name, " allot replay: ", took)
		return core.Report{Figures: figures{processorTime: took.Seconds()}, Digests: core.Digests{Bytes: core.FormatDigest(printed)}}
	}
}

// besideYuniKorn uses the shape that suits YuniKorn best, as the table of peers shows. A fill is short, so there are more runs.
func (s *session) besideYuniKorn() []line {
	at := shape{nodes: s.nodes("uniform"), apps: 100}
	yuniKorn, flags := s.buildYuniKorn(), at.flags(false)
	m := s.alternate(7, s.checked(flags...), rateOf(yuniKorn, at), s.trial(s.earlier, flags...))
	const what = "uniform load, allocations/s"
	lines := []line{{what: what, ours: m[0].figures[core.Rate], against: "YuniKorn", theirs: m[1].figures[core.Rate], goal: atLeast(50)}}
	if s.earlier != nil {
		lines = append(lines, s.besideEarlier(what, core.Rate, m[0], m[2], goal{}))
	}
	return lines
}

// shards compares two shards with one, whose stages are run in the same way.
func (s *session) shards(how string, overlap bool) line {
	with := func(shards string) measurement {
		flags := []string{"-load", "bytes", "-events", s.recorded().path, "-shards", shards, fmt.Sprint("-overlap=", overlap)}
		return deciding(s.recorded().digest, s.trial(s.present, flags...))
	}
	m := s.alternate(usualRuns, with("2"), with("1"))
	return line{
		what: "bytes to bytes on two shards, allocations/s, if stages " + how, ours: m[0].figures[core.Rate],
		against: "one shard", theirs: m[1].figures[core.Rate], goal: atLeast(1.3), decisions: agreement(m[0], m[1]),
	}
}
