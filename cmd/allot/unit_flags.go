package main

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"example.com/allot/internal/when"
	"example.com/allot/schemas"
)

// mebibytesFlag reads a size like 4Gi, rounded up. As in YARN and Slurm, 4G is the same.
type mebibytesFlag int64

func (*mebibytesFlag) Type() string     { return "size" }
func (f *mebibytesFlag) String() string { return strconv.FormatInt(int64(*f), 10) + "Mi" }

func (f *mebibytesFlag) Set(text string) error {
	if text == "0" {
		*f = 0
		return nil
	}
	parts := regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([kmgt])i?b?$`).FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return errors.New("want a size with its unit, like 512Mi or 4Gi")
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	size := math.Ceil(math.Ldexp(number, 10*(strings.Index("kmgt", parts[2])-1)))
	if err != nil || size > schemas.MaxAmount {
		return errors.New("too large")
	}
	*f = mebibytesFlag(size)
	return nil
}

// secondsFlag reads a length of time as the configuration writes it, rounded up.
type secondsFlag int64

func (*secondsFlag) Type() string     { return "time" }
func (f *secondsFlag) String() string { return strconv.FormatInt(int64(*f), 10) }

func (f *secondsFlag) Set(text string) error {
	length, ok := when.ParseLength(text)
	if !ok {
		return errors.New("want a time with its unit, like 90s, 1h30m or 2d")
	}
	*f = secondsFlag((length + schemas.Second - 1) / schemas.Second)
	return nil
}
