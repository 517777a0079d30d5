package schemas

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// String writes t as RFC 3339 in UTC, with milliseconds.
func (t Time) String() string { return string(must(t.MarshalText())) }

// AppendText appends what String returns.
func (t Time) AppendText(dst []byte) ([]byte, error) {
	// Only the standard layout takes the time package's fast path.
	dst = time.UnixMilli(int64(t)).UTC().AppendFormat(dst, time.RFC3339)
	ms := (t%1000 + 1000) % 1000
	return append(dst[:len(dst)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z'), nil
}

// MarshalText writes what String returns.
func (t Time) MarshalText() ([]byte, error) { return t.AppendText(nil) }

// UnmarshalJSON reads Unix milliseconds, or a date and time with its zone. It drops what is finer than a millisecond.
func (t *Time) UnmarshalJSON(data []byte) error {
	var ms int64
	var ok bool
	switch jsontext.Value(data).Kind() {
	case 'n':
		return nil
	case '"':
		var usual time.Time
		if usual.UnmarshalJSON(data) == nil {
			ms, ok = usual.UnixMilli(), true
			break
		}
		text := textOf(data)
		ms, ok = parseInstant(text)
		if !ok && lacksOnlyZone(text) {
			return fmt.Errorf("must be RFC 3339, and %s has no time zone: add Z for UTC, or an offset such as +01:00", describe(data))
		}
	default:
		whole, err := parseWhole(data)
		ms, ok = whole, err == nil
	}
	if !ok {
		return mustBe(`RFC 3339, such as "2030-01-31T09:00:00Z", or whole Unix milliseconds`, data)
	}
	if ms < 0 || Time(ms) > MaxTime {
		return mustBe("in the years 1970 to 9999", data)
	}
	*t = Time(ms)
	return nil
}

// parseInstant reads RFC 3339, and the spellings of it that databases, Python, Java and date(1) print.
func parseInstant(text string) (ms int64, ok bool) {
	text = strings.ToUpper(text)
	instant, err := time.Parse(time.RFC3339, text)
	if err == nil {
		return instant.UnixMilli(), true
	}
	text = strings.Replace(text, " UTC", "Z", 1)
	date, clock, _ := strings.Cut(strings.Replace(text, "T", " ", 1), " ")
	text = date + "T" + strings.ReplaceAll(clock, " ", "")
	for _, clockLayout := range []string{"15:04:05", "15:04"} {
		for _, zoneLayout := range []string{"Z07:00", "Z0700", "Z07"} {
			instant, err = time.Parse(time.DateOnly+"T"+clockLayout+zoneLayout, text)
			if err == nil {
				return instant.UnixMilli(), true
			}
		}
	}
	return 0, false
}

func lacksOnlyZone(text string) bool {
	_, ok := parseInstant(text + "Z")
	return ok
}

// String writes d like 1h30m.
func (d Duration) String() string {
	switch {
	case d == Never:
		return "never"
	case d == 0:
		return "0s"
	case d < 0:
		return fmt.Sprintf("%dms", int64(d))
	}
	var text []byte
	for _, unit := range []struct {
		name string
		size Duration
	}{{"d", Day}, {"h", Hour}, {"m", Minute}, {"s", Second}, {"ms", 1}} {
		if d >= unit.size {
			text = fmt.Appendf(text, "%d%s", int64(d/unit.size), unit.name)
			d %= unit.size
		}
	}
	return string(text)
}

// MarshalText writes what String returns.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalJSON reads a string like "500ms", "1h30m", "2d" or "never".
func (d *Duration) UnmarshalJSON(data []byte) error {
	text := textOf(data)
	switch {
	case isNull(data):
		return nil
	case strings.EqualFold(text, "never"):
		*d = Never
		return nil
	case jsontext.Value(data).Kind() == '0', text != "" && strings.Trim(text, "0123456789.") == "":
		return fmt.Errorf("%s needs a unit: add ms, s, m, h or d", describe(data))
	}
	length, ok := parseDuration(text)
	if !ok {
		return mustBe("a duration such as 500ms, 90s, 1h30m or 2d, of at most "+MaxDuration.String(), data)
	}
	if length%time.Millisecond != 0 {
		return mustBe("a whole number of milliseconds", data)
	}
	*d = Duration(length.Milliseconds())
	return nil
}

// parseDuration is time.ParseDuration with days in front.
func parseDuration(text string) (time.Duration, bool) {
	days, rest, found := strings.Cut(text, "d")
	if !found {
		length, err := time.ParseDuration(text)
		return length, err == nil
	}
	asHours, err := time.ParseDuration(days + "h")
	if err != nil || strings.Trim(days, "0123456789.") != "" || asHours.Hours() > float64(MaxDuration/Day) {
		return 0, false
	}
	if rest == "" {
		return 24 * asHours, true
	}
	length, err := time.ParseDuration(rest)
	total := 24*asHours + length
	return total, err == nil && length >= 0 && total >= 0
}
