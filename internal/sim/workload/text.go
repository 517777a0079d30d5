package workload

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/allot/internal/jsonl"
)

// unpack returns a file's text, without gzip or a byte-order mark, and a copy of its start.
func unpack(in io.Reader) (text io.Reader, head string, err error) {
	buffered := jsonl.Text(in)
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", err
	}
	return buffered, string(start), nil
}

func eachLine(in io.Reader, take func(jsonl.Line) error) error {
	for lines := jsonl.NewReader(in); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(line)
		}
		if err != nil {
			return err
		}
	}
}

func textOf(line jsonl.Line) (string, error) {
	if line.Err == nil && !utf8.Valid(line.Text) {
		return "", errors.New("the row is not UTF-8")
	}
	// A tab at the start may end an empty cell.
	return strings.TrimLeft(strings.TrimRight(string(line.Text), " \t"), " "), line.Err
}

// refuseTotal keeps a spreadsheet's last row from doubling a workload or a cluster.
func refuseTotal(firstCell string) error {
	if strings.EqualFold(strings.TrimSpace(firstCell), "total") {
		return errors.New("the row is a total of the others")
	}
	return nil
}

// splitCells reads a row of a table with the given separator. Quotes and the spaces around a cell are dropped.
func splitCells(row string, separator rune) ([]string, error) {
	if separator == '|' {
		return splitAtBars(row), nil
	}
	reader := csv.NewReader(strings.NewReader(row))
	reader.Comma, reader.TrimLeadingSpace = separator, separator != '\t'
	cells, err := reader.Read()
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf("at character %d: %w", syntax.Column, syntax.Err)
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, err
}

// splitAtBars lets no quote hide a bar, since sacct prints the quotes in a job's name as they are.
func splitAtBars(row string) []string {
	cells := strings.Split(row, "|")
	for i := range cells {
		cells[i] = strings.TrimSpace(strings.Trim(cells[i], `" `))
	}
	return cells
}

// separators are those that spreadsheets write. The comma is last, since it may also be in a number.
const separators = "\t;,"

// fieldsOf splits a row of a table that has no header and at least so many columns, at a separator or else at spaces.
func fieldsOf(row string, least int) []string {
	for _, separator := range separators {
		cells, _ := splitCells(row, separator) // A row that cannot be split so has no cells.
		cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
		if len(cells) >= least {
			return cells
		}
	}
	return strings.Fields(row)
}
