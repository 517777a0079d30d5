package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// columnName spells a header's cell in lower case, with no spaces.
func columnName(cell string) string { return strings.ReplaceAll(strings.ToLower(cell), " ", "_") }

// tableSeparators adds Slurm's to those of spreadsheets.
const tableSeparators = separators + "|"

// table reads the rows of a CSV file by the names in its header.
type table struct {
	isHeader  func(row string) bool
	header    []string
	separator rune
}

// cells returns nil for the header, for a title above it, and for a row of empty cells.
func (t *table) cells(row string, needed ...string) (map[string]string, error) {
	switch {
	case strings.Trim(row, tableSeparators+`" `) == "":
		return nil, nil
	case t.isHeader(row):
		return nil, t.readHeader(row, needed)
	case t.header == nil:
		return nil, refuseData(row)
	}
	values, err := splitCells(row, t.separator)
	if err != nil {
		return nil, err
	}
	// Tabs at the end of a row were trimmed, and the empty cells with them.
	if len(values) > len(t.header) || len(values) < len(t.header) && t.separator != '\t' {
		return nil, fmt.Errorf("want %d cells as in the header, found %d", len(t.header), len(values))
	}
	cells := map[string]string{}
	for i, value := range values {
		cells[t.header[i]] = value
	}
	return cells, refuseTotal(values[0])
}

// refuseData tells a title from a row that belongs below the header, as in a file that was sorted.
func refuseData(row string) error {
	const leastNumbers = 3
	cells := strings.FieldsFunc(row, func(r rune) bool { return strings.ContainsRune(tableSeparators+`"`, r) })
	if len(slices.DeleteFunc(cells, func(cell string) bool { return !isNumber(strings.TrimSpace(cell)) })) >= leastNumbers {
		return errors.New("the row comes before the header")
	}
	return nil
}

func (t *table) readHeader(row string, needed []string) error {
	separator := slices.MaxFunc([]rune(tableSeparators), func(a, b rune) int {
		return strings.Count(row, string(a)) - strings.Count(row, string(b))
	})
	names, err := splitCells(row, separator)
	if err != nil {
		return err
	}
	for i, cell := range names {
		names[i] = columnName(cell)
		if cell != "" && slices.Contains(names[:i], names[i]) {
			return fmt.Errorf("the header has the column %.40q twice", names[i])
		}
	}
	for _, name := range needed {
		if !slices.Contains(names, name) {
			return fmt.Errorf("the header, split at commas, semicolons, tabs or bars, has no column %q", name)
		}
	}
	t.header, t.separator = names, separator
	return nil
}
