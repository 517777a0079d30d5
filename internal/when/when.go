// Package when reads times, and lengths of time, as people give them in a flag or an address.
package when

import (
	"strconv"
	"strings"
	"time"

	"example.com/allot/schemas"
)

// Forms names what ParseTime reads, for an error.
const Forms = "a time with its zone such as 2026-01-31T09:00:00Z, a date, Unix milliseconds, or a time ago such as 1h or 7d"

// ParseLength reads a length of time as the configuration writes it, and refuses one that is negative or "never".
func ParseLength(text string) (length schemas.Duration, ok bool) {
	err := length.UnmarshalJSON([]byte(strconv.Quote(text)))
	return length, err == nil && length >= 0 && length != schemas.Never
}

// ParseTime reads any of Forms. A date stands for its start in UTC.
func ParseTime(text string, now time.Time) (at schemas.Time, ok bool) {
	// Elsewhere a plus means a time from now, so it must not pass for a time ago.
	if strings.HasPrefix(text, "+") {
		return 0, false
	}
	if ago, isLength := ParseLength(text); isLength {
		return schemas.Time(now.UnixMilli()).Add(-ago), true
	}
	spellings := []string{strconv.Quote(text), strconv.Quote(text + "T00:00:00Z")}
	// A shorter number is a year, a date or Unix seconds, and would be taken for 1970.
	const digitsOfMilliseconds = 12
	if len(text) >= digitsOfMilliseconds || text == "0" {
		spellings = append(spellings, text)
	}
	for _, spelling := range spellings {
		if at.UnmarshalJSON([]byte(spelling)) == nil {
			return at, true
		}
	}
	return 0, false
}
