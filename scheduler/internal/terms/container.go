package terms

import (
	"strconv"
	"strings"

	"example.com/allot/scheduler/internal/recent"
)

// ContainerName is the parts of <app>/<request>/<index>.<attempt>.
type ContainerName struct {
	App, Request   string
	Index, Attempt int32
	// Key stands for the app and the request.
	Key recent.Key
}

// ParseContainerName reports false for a text that allot cannot have given to a container.
func ParseContainerName(text string, into *ContainerName) bool {
	// An app's name may hold slashes, so the name is split from the right.
	numbersAt := strings.LastIndexByte(text, '/') + 1
	requestAt := strings.LastIndexByte(text[:max(numbersAt-1, 0)], '/') + 1
	if requestAt == 0 {
		return false
	}
	index, attempt, _ := strings.Cut(text[numbersAt:], ".")
	into.App, into.Request = text[:requestAt-1], text[requestAt:numbersAt-1]
	into.Index, into.Attempt = parseNumber(index), parseNumber(attempt)
	into.Key = recent.KeyOf(into.App, into.Request)
	return into.Index >= 0 && into.Attempt >= 0
}

// parseNumber returns -1 unless the text is a number as AppendNumbers writes it.
func parseNumber(text string) (number int32) {
	const mostDigits = 9
	if text == "" || len(text) > mostDigits || text[0] == '0' && len(text) > 1 {
		return -1
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return -1
		}
		number = 10*number + int32(digit)
	}
	return number
}

// AppendNumbers appends the end of a container's name, from its last slash on.
func AppendNumbers(name []byte, index, attempt int32) []byte {
	name = strconv.AppendInt(append(name, '/'), int64(index), 10)
	return strconv.AppendInt(append(name, '.'), int64(attempt), 10)
}
