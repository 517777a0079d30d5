package when

import (
	"testing"
	"time"

	"example.com/allot/schemas"
)

func TestEveryFormOfATimeIsRead(t *testing.T) {
	day := time.Date(2030, 1, 31, 0, 0, 0, 0, time.UTC)
	now := day.Add(48 * time.Hour)
	for _, text := range []string{"2030-01-31", "2030-01-31T01:00:00+01:00", "1896048000000", "2d"} {
		if at, ok := ParseTime(text, now); !ok || at != schemas.Time(day.UnixMilli()) {
			t.Errorf("%q gave %d and %v, want %d", text, at, ok, day.UnixMilli())
		}
	}
	for _, text := range []string{"", "null", "never", "-1h", "+1h", "2030", "1896048000", "2030-01-31T09:00:00"} {
		if at, ok := ParseTime(text, now); ok {
			t.Errorf("%q was taken for %d", text, at)
		}
	}
}
