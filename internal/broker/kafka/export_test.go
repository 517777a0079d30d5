package kafka

import "time"

// SetClock replaces the clock by which records are stamped.
func (l *Log) SetClock(now func() time.Time) { l.now = now }
