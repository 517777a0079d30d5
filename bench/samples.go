package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"slices"
	"strconv"

	"example.com/allot/bench/core"
)

// figures are the results of one run, by name.
type figures = map[string]float64

// measurement does one run. A nil one stands for a side that is not measured.
type measurement func() core.Report

// samples are the runs of one measurement, which all decided alike.
type samples struct {
	figures map[string]series
	digests core.Digests
}

// series has a figure from each run, in order.
type series []float64

// usualRuns is the least that gives a median and a spread.
const usualRuns = 3

// alternate takes turns among the measurements, forwards and then backwards, so that a drift of the machine touches all alike.
func (s *session) alternate(runs int, measurements ...measurement) []samples {
	all := make([]samples, len(measurements))
	for run := range cmp.Or(s.runs, runs) {
		turns := slices.All(measurements)
		if run%2 == 1 {
			turns = slices.Backward(measurements)
		}
		for i, measure := range turns {
			if measure != nil {
				must(all[i].add(measure()))
			}
		}
	}
	return all
}

func (s *samples) add(report core.Report) error {
	if s.figures == nil {
		s.figures, s.digests = map[string]series{}, report.Digests
	}
	if report.Digests != s.digests {
		return fmt.Errorf("two runs of one load decided differently: %v and %v", s.digests, report.Digests)
	}
	for name, figure := range report.Figures {
		s.figures[name] = append(s.figures[name], figure)
	}
	return nil
}

// logged makes a measurement of one that has no digests.
func logged(name string, measure func() figures) measurement {
	return func() core.Report {
		measured := measure()
		logFigures(name, measured)
		return core.Report{Figures: measured}
	}
}

func logFigures(name string, measured figures) {
	for _, figure := range slices.Sorted(maps.Keys(measured)) {
		if measured[figure] != 0 {
			name += fmt.Sprintf(" | %s: %s", figure, rounded(measured[figure]))
		}
	}
	log.Print(name)
}

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over divides each run by the other's run of the same turn. It is empty if either is.
func (s series) over(other series) (ratios series) {
	for i := range min(len(s), len(other)) {
		ratios = append(ratios, s[i]/other[i])
	}
	return ratios
}

// String gives the median and the range.
func (s series) String() string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return rounded(s[0])
	}
	return fmt.Sprintf("%s (%s to %s)", rounded(s.median()), rounded(slices.Min(s)), rounded(slices.Max(s)))
}

// rounded keeps three digits, and writes no exponent.
func rounded(figure float64) string {
	return strconv.FormatFloat(value(strconv.ParseFloat(fmt.Sprintf("%.3g", figure), 64)), 'f', -1, 64)
}

// agreement says how alike two measurements decided.
func agreement(a, b samples) string {
	switch {
	case a.digests.Bytes == b.digests.Bytes:
		return "the same decisions"
	case a.digests.Placements == b.digests.Placements:
		return "the same placements"
	}
	return "other placements"
}
