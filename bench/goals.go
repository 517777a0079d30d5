package main

import (
	"fmt"
	"strings"
)

// goal is a bound on a figure. The zero goal is none.
type goal struct {
	bound float64
	upper bool
}

func atLeast(bound float64) goal { return goal{bound: bound} }
func atMost(bound float64) goal  { return goal{bound: bound, upper: true} }

// ifFirstRelease drops a goal unless the earlier commit is the one for which it was set.
func (s *session) ifFirstRelease(g goal) goal {
	if s.against != firstRelease {
		return goal{}
	}
	return g
}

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

// line is a row of the table of goals. The goal is for the ratio or, if there is nothing to compare with, for our figure.
type line struct {
	what         string
	ours, theirs series
	against      string
	goal         goal
}

func printGoals(lines []line) {
	if len(lines) == 0 {
		return
	}
	table("what", "allot", "against", "ratio", "goal", "met")
	for _, l := range lines {
		ratio := l.ours.over(l.theirs)
		judged, against := ratio, fmt.Sprint(l.against, ": ", l.theirs)
		if len(l.theirs) == 0 {
			against = ""
		}
		if l.against == "" {
			judged = l.ours
		}
		row("%s | %v | %s | %v | %v | %s", l.what, l.ours, against, ratio, l.goal, l.goal.verdict(judged))
	}
}

func table(heads ...string) {
	fmt.Printf("\n| %s |\n%s|\n", strings.Join(heads, " | "), strings.Repeat("|---", len(heads)))
}

func row(format string, args ...any) { fmt.Printf("| "+format+" |\n", args...) }
