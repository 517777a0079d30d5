package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"example.com/allot/schemas"
)

// timeFlag reads a time as an event writes it, or a length of time from now after a plus. What it points to stays nil unless it is set.
type timeFlag struct{ into **schemas.Time }

func (timeFlag) Type() string { return "time" }

func (f timeFlag) String() string {
	if f.into == nil || *f.into == nil {
		return ""
	}
	return (*f.into).String()
}

func (f timeFlag) Set(text string) error {
	var at schemas.Time
	if length, fromNow := strings.CutPrefix(text, "+"); fromNow {
		var seconds secondsFlag
		if err := seconds.Set(length); err != nil {
			return err
		}
		at = schemas.Time(time.Now().Add(time.Duration(seconds) * time.Second).UnixMilli())
	} else if at.UnmarshalJSON([]byte(strconv.Quote(text))) != nil {
		return errors.New("want a time with its zone, like 2030-01-31T09:00Z, or a time from now, like +2h")
	}
	*f.into = &at
	return nil
}
