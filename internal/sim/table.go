package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"example.com/allot/internal/sim/workload"
	"example.com/allot/schemas"
)

// overview has a row for each figure and a column for each run, under a row of headings.
func overview(runs []*Summary) (rows [][]string) {
	row := func(name string, value func(*Summary) string) {
		cells := []string{name}
		for _, run := range runs {
			cells = append(cells, value(run))
		}
		rows = append(rows, cells)
	}
	row("Configuration", configOf)
	if differ(runs, clusterOf) {
		row("Cluster", clusterOf)
	}
	if differ(runs, loadOf) || loadOf(runs[0]) != "1x" {
		row("Load", loadOf)
	}
	row("Nodes", func(s *Summary) string { return strconv.Itoa(s.Nodes) })
	if slices.ContainsFunc(runs, hasCells) {
		row("Cells", cellsOf)
		row("Routed by", func(s *Summary) string { return cmp.Or(routingOf(s), "no router") })
	}
	row("Virtual time", func(s *Summary) string { return duration(s.VirtualMS) })
	row("Jobs that succeeded", func(s *Summary) string { return fmt.Sprintf("%d of %d", s.Total.Succeeded, s.Total.Jobs) })
	use := func(where string, of func(*Summary) map[string]Utilisation) {
		for _, resource := range keysOfAny(runs, of) {
			row("Use of "+resource+where+": mean, peak", func(s *Summary) string {
				used, has := of(s)[resource]
				if !has {
					return "none"
				}
				return percent(used.Mean) + ", " + percent(used.Peak)
			})
		}
	}
	use("", utilisationOf)
	for _, name := range keysOfAny(runs, func(s *Summary) map[string]map[string]Utilisation { return s.Partitions }) {
		use(" in "+cmp.Or(name, "the default partition"), func(s *Summary) map[string]Utilisation { return s.Partitions[name] })
	}
	waits := func(name string, of func(*Summary) Distribution) {
		row(name+": mean, worst", func(s *Summary) string { return duration(of(s).Mean) + ", " + duration(of(s).Max) })
		row(name+": p50, p90, p99", func(s *Summary) string {
			return duration(of(s).P50) + ", " + duration(of(s).P90) + ", " + duration(of(s).P99)
		})
	}
	waits("Job wait", func(s *Summary) Distribution { return s.Total.JobWaitMS })
	waits("Container wait", func(s *Summary) Distribution { return s.Total.WaitMS })
	if runs[0].RecordedWaitMS != nil {
		waits("Recorded wait", func(s *Summary) Distribution { return *s.RecordedWaitMS })
	}
	row("Bounded slowdown", func(s *Summary) string { return fmt.Sprintf("%.1f", s.Total.Slowdown) })
	row("Locality: node, rack", func(s *Summary) string {
		l := s.Total.Locality
		if all := float64(l.Node + l.Rack + l.Any); all > 0 {
			return percent(float64(l.Node)/all) + ", " + percent(float64(l.Rack)/all)
		}
		return "no preferences"
	})
	row("Preempted: containers, vcore hours", func(s *Summary) string {
		return fmt.Sprintf("%d, %s", s.Total.Preempted, vcoreHours(s.Total.LostResourceSeconds))
	})
	return rows
}

// cellRows has a row for each cell of each run, under a row of headings. It is nil if no run has cells.
func cellRows(runs []*Summary) (rows [][]string) {
	names := namesOf(runs)
	for i, run := range runs {
		for _, c := range run.Cells {
			use := 0.0
			for _, used := range c.Utilisation {
				use = max(use, used.Mean)
			}
			rows = append(rows, []string{
				c.Cell, names[i], strconv.Itoa(c.Nodes), strconv.Itoa(c.Jobs), percent(use),
				duration(c.JobWaitMS.Mean), duration(c.JobWaitMS.P99), duration(c.JobWaitMS.Max),
			})
		}
	}
	if rows == nil {
		return nil
	}
	return withHeadings(rows, len(runs), "Cell", "Run", "Nodes", "Jobs", "Use", "Wait mean", "Wait p99", "Wait worst")
}

// withHeadings leaves out the second column, which names the run, if there is just one.
func withHeadings(rows [][]string, runs int, headings ...string) [][]string {
	rows = slices.Insert(rows, 0, headings)
	if runs == 1 {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
	}
	return rows
}

// queueRows keeps each queue's runs together, under a row of headings.
func queueRows(runs []*Summary) [][]string {
	var rows [][]string
	names := namesOf(runs)
	for i, run := range runs {
		for _, q := range run.Queues {
			rows = append(rows, []string{
				q.Queue, names[i], strconv.Itoa(q.Jobs), vcoreHours(q.ResourceSeconds), percent(q.Use), percent(q.FairShare),
				duration(q.JobWaitMS.Mean), duration(q.JobWaitMS.P99), duration(q.JobWaitMS.Max), fmt.Sprintf("%.1f", q.Slowdown), strconv.Itoa(q.Preempted),
			})
		}
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	return withHeadings(rows, len(runs),
		"Queue", "Run", "Jobs", "Vcore hours", "Use", "Share", "Wait mean", "Wait p99", "Wait worst", "Slowdown", "Preempted")
}

// remark is a titled list of what a reader should know beside the figures.
type remark struct {
	Title string
	Items []string
}

func remarks(runs []*Summary) (all []remark) {
	var notes []string
	names := namesOf(runs)
	for i, run := range runs {
		all = appendRemark(all, "Jobs that did not succeed under "+names[i], run.Unfinished, func(u Unfinished) string {
			return fmt.Sprintf("%s in %s, %s: %s", u.Job, u.Queue, u.Fate, u.Reason)
		})
		notes = append(notes, run.Notes...)
	}
	all = appendRemark(all, "Rows of the trace that were skipped", runs[0].Skipped, func(row workload.Skipped) string {
		return fmt.Sprintf("line %d: %s", row.Line, row.Reason)
	})
	slices.Sort(notes)
	if len(notes) > 0 {
		all = append(all, remark{"Notes", slices.Compact(notes)})
	}
	return all
}

func appendRemark[T any](all []remark, title string, items []T, describe func(T) string) []remark {
	const shown = 10
	if len(items) == 0 {
		return all
	}
	r := remark{Title: fmt.Sprintf("%s: %d", title, len(items))}
	for _, item := range items[:min(len(items), shown)] {
		r.Items = append(r.Items, describe(item))
	}
	if len(items) > shown {
		r.Items = append(r.Items, fmt.Sprintf("and %d more, which --json lists", len(items)-shown))
	}
	return append(all, r)
}

// WriteTable writes runs of one trace side by side, for a person to read.
func WriteTable(out io.Writer, runs ...*Summary) error {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	rows := slices.Concat(overview(runs), [][]string{nil}, queueRows(runs))
	if cells := cellRows(runs); cells != nil {
		rows = slices.Concat(rows, [][]string{nil}, cells)
	}
	for _, row := range rows {
		for i := range row {
			row[i] = printable(row[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // Writes to memory cannot fail.
	for _, r := range remarks(runs) {
		fmt.Fprintf(&text, "\n%s\n", printable(r.Title))
		for _, item := range r.Items {
			fmt.Fprintf(&text, "  %s\n", printable(item))
		}
	}
	_, err := text.WriteTo(out)
	return err
}

func percent(part float64) string { return fmt.Sprintf("%.1f%%", 100*part) }

func vcoreHours(used schemas.ResourceSeconds) string {
	return fmt.Sprintf("%.1f", used[schemas.VCores]/time.Hour.Seconds())
}

// duration is to a tenth of a second below a minute, to the second below two days, and to the minute from there on.
func duration(ms int64) string {
	seconds := (ms + 500) / 1000
	switch {
	case seconds < 60:
		return fmt.Sprintf("%.1fs", float64(ms)/1000)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	case seconds >= 2*86400:
		return fmt.Sprintf("%dd%02dh%02dm", seconds/86400, seconds/3600%24, seconds/60%60)
	}
	return fmt.Sprintf("%dh%02dm%02ds", seconds/3600, seconds/60%60, seconds%60)
}

// printable keeps a name from a trace from acting on the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
