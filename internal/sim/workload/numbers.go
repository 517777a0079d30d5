package workload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/allot/schemas"
)

// maxSeconds keeps every sum of times far from overflow.
const maxSeconds = 1 << 32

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
	if !ok || value < least || value > most {
		n.fail(fmt.Errorf("the %s is %.40q; want a whole number from %d to %d", name, text, least, most))
	}
	return value
}

// seconds reads a time that may have decimals, to the nearest millisecond.
func (n *numbers) seconds(name, text string, least, most float64) schemas.Duration {
	value, ok := parseNumber(text)
	if !ok || value < least || value > most {
		n.fail(fmt.Errorf("the %s is %.40q; want seconds from %.0f to %.0f", name, text, least, most))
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
