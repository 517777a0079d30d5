package display

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/allot/schemas"
)

const secondsInHour = 3600

// Usage writes the period, and a row for each group.
func Usage(out io.Writer, report *schemas.UsageReport) error {
	var s sheet
	s.linef("From %s to %s, in amounts times hours", utc(report.From), utc(report.To))
	if len(report.Rows) == 0 {
		s.linef("No container held anything.")
		return s.write(out)
	}
	s.row()
	var heading []string
	for _, name := range slices.Concat(report.By, []string{"containers"}, report.Resources) {
		heading = append(heading, strings.ToUpper(name))
	}
	s.row(heading...)
	for _, row := range report.Rows {
		var cells []string
		for _, value := range row.Group {
			cells = append(cells, cmp.Or(value, "-"))
		}
		s.row(append(cells, figures(report, row, 3)...)...)
	}
	return s.write(out)
}

// UsageCSV writes a heading, and a row for each group. A spreadsheet takes none of its cells for a formula.
func UsageCSV(out io.Writer, report *schemas.UsageReport) error {
	heading := slices.Concat([]string{"from", "to"}, report.By, []string{"containers"})
	for _, name := range report.Resources {
		heading = append(heading, name+"_hours")
	}
	rows := [][]string{asText(heading)}
	for _, row := range report.Rows {
		rows = append(rows, slices.Concat([]string{utc(report.From), utc(report.To)}, asText(row.Group), figures(report, row, 7)))
	}
	return csv.NewWriter(out).WriteAll(rows)
}

func figures(report *schemas.UsageReport, row schemas.UsageRow, decimals int) []string {
	cells := []string{fmt.Sprint(row.Containers)}
	for _, name := range report.Resources {
		cells = append(cells, strconv.FormatFloat(row.Seconds[name]/secondsInHour, 'f', decimals, 64))
	}
	return cells
}

// asText puts an apostrophe wherever a spreadsheet could see a formula begin. Some split cells at semicolons, whatever the quotes say.
func asText(values []string) (cells []string) {
	for _, value := range values {
		parts := strings.Split(Escape(value), ";")
		for i, part := range parts {
			if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝＋－＠") == 0 {
				parts[i] = "'" + part
			}
		}
		cells = append(cells, strings.Join(parts, ";"))
	}
	return cells
}

func utc(at schemas.Time) string { return time.UnixMilli(int64(at)).UTC().Format(time.RFC3339) }
