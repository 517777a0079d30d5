package schemas

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/allot/schemas/internal/quick"
)

// The checks here return nil for a good value, so cmp.Or gives the first fault of
// several. They allocate only for a fault, which gains its path on the way out.

func problemf(format string, args ...any) *FieldError {
	return &FieldError{Problem: fmt.Sprintf(format, args...)}
}

// at puts a fault, if there is one, under key.
func at(key string, fault *FieldError) *FieldError {
	if fault != nil {
		fault.Path = slices.Insert(fault.Path, 0, key)
	}
	return fault
}

func refuseIf(bad bool, problem string) *FieldError {
	if bad {
		return &FieldError{Problem: problem}
	}
	return nil
}

// ifSet checks an optional value.
func ifSet[T any](value *T, check func(T) *FieldError) *FieldError {
	if value == nil {
		return nil
	}
	return check(*value)
}

func eachItem[T any](items []T, check func(T) *FieldError) *FieldError {
	for i, item := range items {
		if fault := check(item); fault != nil {
			return at(strconv.Itoa(i), fault)
		}
	}
	return nil
}

// eachEntry gives the fault of the lowest key, so that no message depends on map order.
func eachEntry[V any](entries map[string]V, checkKey func(string) *FieldError, check func(V) *FieldError) *FieldError {
	var first *FieldError
	var firstKey string
	for key, value := range entries {
		if first != nil && key > firstKey {
			continue
		}
		if fault := cmp.Or(checkKey(key), check(value)); fault != nil {
			first, firstKey = fault, key
		}
	}
	return at(firstKey, first)
}

func anything[T any](T) *FieldError { return nil }

func inRange[N ~int | ~int64](n, low, high N) *FieldError {
	if n < low || n > high {
		return problemf("must be from %v to %v, not %v", low, high, n)
	}
	return nil
}

func between[N ~int | ~int64](low, high N) func(N) *FieldError {
	return func(n N) *FieldError { return inRange(n, low, high) }
}

func oneOf[W ~string](word W, allowed ...W) *FieldError {
	if slices.Contains(allowed, word) {
		return nil
	}
	words := make([]string, len(allowed))
	for i, other := range allowed {
		words[i] = string(other)
	}
	last := len(words) - 1
	return problemf("must be %s or %s, not %s", strings.Join(words[:last], ", "), words[last], quote(string(word)))
}

func checkText(text string, mostBytes int) *FieldError {
	switch {
	case len(text) > mostBytes:
		return problemf("is %d bytes long; the limit is %d", len(text), mostBytes)
	case quick.IsPlain(text):
	case strings.ContainsFunc(text, unicode.IsControl):
		return problemf("%s holds a control character", quote(text))
	case !utf8.ValidString(text):
		return problemf("%s is not UTF-8", quote(text))
	}
	return nil
}

func checkNameOrEmpty(name string) *FieldError { return checkText(name, MaxNameBytes) }

func checkName(name string) *FieldError {
	return cmp.Or(refuseIf(name == "", "must not be empty"), checkNameOrEmpty(name))
}

// plainNameBytes are safe in a topic's name on every broker.
const plainNameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

func isPlainName(name string, mostBytes int) bool {
	return name != "" && len(name) <= mostBytes && strings.Trim(name, plainNameBytes) == ""
}

func checkPresent(text string) *FieldError {
	return refuseIf(text == "", "is required and must not be empty")
}

func checkRequiredName(name string) *FieldError {
	return cmp.Or(checkPresent(name), checkNameOrEmpty(name))
}

func checkResources(resources Resources, least int64) *FieldError {
	if len(resources) > MaxResources {
		return problemf("names %d resources; the limit is %d", len(resources), MaxResources)
	}
	return eachEntry(resources, checkName, func(n int64) *FieldError { return inRange(n, least, MaxAmount) })
}

// ValidQueueName reports whether segment can be one step of a queue's path: it is
// a name of 1 to MaxNameBytes bytes, with no dot, white space or control character.
func ValidQueueName(segment string) bool { return checkQueueName(segment) == nil }

func checkQueueName(segment string) *FieldError {
	return cmp.Or(
		checkName(segment),
		refuseIf(strings.Contains(segment, "."), "a queue's name cannot hold a dot; nest it under queues"),
		refuseIf(strings.ContainsFunc(segment, unicode.IsSpace), "a queue's name cannot hold white space"),
	)
}
