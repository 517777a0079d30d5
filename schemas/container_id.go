package schemas

import (
	"strconv"
	"strings"
)

// ContainerID is a container's id in its parts: <app>/<request>/<index>.<attempt>, and then @<source> unless that is empty.
//
// Only an app's name may hold a slash, and what follows the last one is allot's own. So no name can imitate a source.
type ContainerID struct {
	Source, App, Request string
	Index, Attempt       int
}

// AppendTo appends the id as it is written.
func (c ContainerID) AppendTo(dst []byte) []byte {
	dst = append(append(dst, c.App...), '/')
	dst = append(append(dst, c.Request...), '/')
	dst = append(strconv.AppendInt(dst, int64(c.Index), 10), '.')
	dst = strconv.AppendInt(dst, int64(c.Attempt), 10)
	if c.Source == "" {
		return dst
	}
	return append(append(dst, '@'), c.Source...)
}

func (c ContainerID) String() string {
	var buffer [96]byte
	return string(c.AppendTo(buffer[:0]))
}

// ParseContainerID undoes String. It reports false for a text that allot cannot have made.
func ParseContainerID(text string) (ContainerID, bool) {
	numbersAt := strings.LastIndexByte(text, '/') + 1
	requestAt := strings.LastIndexByte(text[:max(numbersAt-1, 0)], '/') + 1
	if requestAt < 2 || numbersAt-requestAt < 2 {
		return ContainerID{}, false
	}
	numbers, source, hasSource := strings.Cut(text[numbersAt:], "@")
	indexText, attemptText, _ := strings.Cut(numbers, ".")
	index, isIndex := parseOrdinal(indexText)
	attempt, isAttempt := parseOrdinal(attemptText)
	if !isIndex || !isAttempt || hasSource && !ValidSourceName(source) {
		return ContainerID{}, false
	}
	return ContainerID{Source: source, App: text[:requestAt-1], Request: text[requestAt : numbersAt-1], Index: index, Attempt: attempt}, true
}

// parseOrdinal takes only the one spelling that String gives, so that a container has one id.
func parseOrdinal(text string) (n int, ok bool) {
	const mostDigits = 9
	if text == "" || len(text) > mostDigits || len(text) > 1 && text[0] == '0' {
		return 0, false
	}
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return 0, false
		}
		n = n*10 + int(text[i]-'0')
	}
	return n, true
}
