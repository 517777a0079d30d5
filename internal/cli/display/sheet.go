package display

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// sheet is lines of cells. Adjacent lines with several cells form a table.
type sheet [][]string

func (s *sheet) row(cells ...string) { *s = append(*s, cells) }

func (s *sheet) linef(format string, args ...any) { s.row(fmt.Sprintf(format, args...)) }

func (s *sheet) write(out io.Writer) error {
	var text bytes.Buffer
	for _, cells := range *s {
		for i := range cells {
			cells[i] = Escape(cells[i])
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := text.WriteTo(columns); err != nil {
		return err
	}
	return columns.Flush()
}
