package sim

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/allot/schemas"
)

//go:embed page.html
var pageTemplate string

// The area in which a plot's lines lie. page.html leaves room around it for the labels.
const (
	plotWidth  = 400
	plotHeight = 140
	// maxQueuePlots keeps the page small. The table has every queue.
	maxQueuePlots = 12
)

type plot struct {
	Title          string
	Lines          []line
	XTicks, YTicks []tick
}

type line struct {
	// Run picks the colour.
	Run    int
	Dashed bool
	Points string
}

type tick struct {
	At    float64
	Label string
}

// WriteHTML writes runs of one trace as a page that needs no other file and no script.
func WriteHTML(out io.Writer, title string, runs ...*Summary) error {
	page, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(out, map[string]any{
		"Title": title, "Runs": namesOf(runs), "Overview": overview(runs), "Queues": queueRows(runs), "Cells": cellRows(runs), "Remarks": remarks(runs),
		"ClusterPlots": clusterPlots(runs), "QueuePlots": queuePlots(runs),
	})
}

// curve is a series, and how to draw it.
type curve struct {
	series
	line
}

func clusterPlots(runs []*Summary) []plot {
	each := func(of func(*Summary) series) (curves []curve) {
		for i, run := range runs {
			curves = append(curves, curve{of(run), line{Run: i}})
		}
		return curves
	}
	plots := []plot{waitPlot(runs), timePlot("Containers waiting", runs, 1, "", each(func(s *Summary) series { return s.waiting }))}
	for _, resource := range keysOfAny(runs, utilisationOf) {
		plots = append(plots, timePlot("Use of "+resource, runs, 100, "%", each(func(s *Summary) series { return s.Utilisation[resource].overTime })))
	}
	return plots
}

// queuePlots shows the queues that used the most.
func queuePlots(runs []*Summary) (plots []plot) {
	curves, use := map[string][]curve{}, map[string]float64{}
	for i, run := range runs {
		for _, q := range run.Queues {
			curves[q.Queue] = append(curves[q.Queue], curve{q.share, line{Run: i, Dashed: true}}, curve{q.use, line{Run: i}})
			use[q.Queue] += q.Use
		}
	}
	paths := slices.SortedFunc(maps.Keys(use), func(a, b string) int { return cmp.Or(cmp.Compare(use[b], use[a]), cmp.Compare(a, b)) })
	for _, path := range paths[:min(len(paths), maxQueuePlots)] {
		plots = append(plots, timePlot(path, runs, 100, "%", curves[path]))
	}
	return plots
}

func timePlot(title string, runs []*Summary, scale float64, unit string, curves []curve) plot {
	end, highest := 1.0, 0.0
	for _, run := range runs {
		end = max(end, float64(run.VirtualMS))
	}
	for _, c := range curves {
		for _, mean := range c.means {
			highest = max(highest, mean*scale)
		}
	}
	top := roundUp(highest)
	p := plot{Title: title, XTicks: timeTicks(end), YTicks: levelTicks(top, unit)}
	for _, c := range curves {
		var points strings.Builder
		for i, mean := range c.means {
			addPoint(&points, min((float64(i)+0.5)*float64(c.stepMS)/end, 1), mean*scale/top)
		}
		c.Points = points.String()
		p.Lines = append(p.Lines, c.line)
	}
	return p
}

// waitPlot has time on a logarithmic axis, since waits range from none to days.
func waitPlot(runs []*Summary) plot {
	longest := int64(schemas.Second)
	for _, run := range runs {
		longest = max(longest, run.Total.JobWaitMS.Max)
	}
	shortest := float64(min(longest/1000, int64(schemas.Second)))
	across := func(ms float64) float64 { return math.Log(ms/shortest) / math.Log(float64(longest)/shortest) }
	p := plot{Title: "Jobs that waited no longer than", YTicks: levelTicks(100, "%")}
	for _, mark := range []schemas.Duration{1, 10, 100, schemas.Second, 10 * schemas.Second, schemas.Minute, 10 * schemas.Minute, schemas.Hour, 6 * schemas.Hour, schemas.Day, 7 * schemas.Day} {
		if x := across(float64(mark)); x >= 0 && x <= 1 {
			p.XTicks = append(p.XTicks, tick{math.Round(x * plotWidth), mark.String()})
		}
	}
	for i, run := range runs {
		var points strings.Builder
		waits := run.Total.jobWaitsMS
		for step := 0.0; step <= maxSteps && len(waits) > 0; step++ {
			limit := shortest * math.Pow(float64(longest)/shortest, step/maxSteps)
			within, _ := slices.BinarySearch(waits, int64(math.Round(limit))+1)
			addPoint(&points, step/maxSteps, float64(within)/float64(len(waits)))
		}
		p.Lines = append(p.Lines, line{Run: i, Points: points.String()})
	}
	return p
}

// addPoint takes x and y from 0 to 1.
func addPoint(points *strings.Builder, x, y float64) {
	fmt.Fprintf(points, "%.1f,%.1f ", x*plotWidth, (1-y)*plotHeight)
}

func levelTicks(top float64, unit string) []tick {
	return []tick{{plotHeight, "0"}, {plotHeight / 2, fmt.Sprintf("%.7g%s", top/2, unit)}, {0, fmt.Sprintf("%.7g%s", top, unit)}}
}

func timeTicks(endMS float64) (ticks []tick) {
	unit := schemas.Duration(1)
	for _, larger := range []schemas.Duration{schemas.Second, schemas.Minute, schemas.Hour, schemas.Day} {
		if endMS >= 3*float64(larger) {
			unit = larger
		}
	}
	step := unit * schemas.Duration(roundUp(endMS/float64(unit)/7))
	for at := schemas.Duration(0); float64(at) <= endMS; at += step {
		ticks = append(ticks, tick{math.Round(float64(at) / endMS * plotWidth), at.String()})
	}
	return ticks
}

// roundUp returns the next of 1, 2, 5, 10, 20 and so on. It overlooks what rounding may have added.
func roundUp(value float64) float64 {
	for power := 1.0; ; power *= 10 {
		for _, round := range []float64{power, 2 * power, 5 * power} {
			if value <= round*1.001 {
				return round
			}
		}
	}
}
