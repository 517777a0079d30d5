package workload

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"example.com/allot/internal/jsonl"
	"example.com/allot/schemas"
)

// maxSeconds keeps every sum of times far from overflow.
const maxSeconds = 1 << 32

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

// parseNumber reads a decimal, which may have an exponent.
func parseNumber(text string) (value float64, ok bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && strings.Trim(text, "0123456789.eE+-") == ""
}

func isNumber(text string) bool {
	_, ok := parseNumber(text)
	return ok
}

// parseWhole also reads 2048.0, as pandas writes a column that has an empty cell, and 2.048E+03, as a spreadsheet does.
// It does not read 2.000, which in much of the world is two thousand.
func parseWhole(text string) (value int64, ok bool) {
	const exact = 1 << 53
	number, ok := parseNumber(text)
	ok = ok && number == math.Trunc(number) && math.Abs(number) < exact && !strings.HasSuffix(text, ".000")
	return int64(number), ok
}

// numbers reads the fields of a row, and keeps the first fault.
type numbers struct{ err error }

func (n *numbers) fail(err error) { n.err = cmp.Or(n.err, err) }

func (n *numbers) whole(name, text string, least, most int64) int64 {
	value, ok := parseWhole(text)
	if (!ok || value < least || value > most) && n.err == nil {
		n.err = fmt.Errorf("the %s is %.40q; want a whole number from %d to %d", name, text, least, most)
	}
	return value
}

// seconds reads a time that may have decimals, to the nearest millisecond.
func (n *numbers) seconds(name, text string, least, most float64) schemas.Duration {
	value, ok := parseNumber(text)
	if (!ok || value < least || value > most) && n.err == nil {
		n.err = fmt.Errorf("the %s is %.40q; want seconds from %.0f to %.0f", name, text, least, most)
	}
	return schemas.Duration(math.Round(value * milli))
}

// unmarshal reads JSON in which a whole number may be written as in a table. Its error says where the fault is.
func unmarshal(data []byte, into any, options ...json.Options) error {
	wholes := json.UnmarshalFunc(func(text []byte, n *int64) error {
		value, ok := parseWhole(strings.Trim(string(text), `"`))
		if !ok && string(text) != "null" {
			return fmt.Errorf("%.40s is not a whole number", text)
		}
		*n = value
		return nil
	})
	err := json.Unmarshal(data, into, append(options, json.WithUnmarshalers(wholes))...)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		cause := cmp.Or(semantic.Err, errors.New("has the wrong kind of value"))
		return fmt.Errorf("%.200s: %w", cmp.Or(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "the record"), cause)
	}
	return err
}
