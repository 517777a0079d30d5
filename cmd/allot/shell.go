package main

import (
	"regexp"
	"strings"
)

// shellWord quotes a value, if it needs that, for a command line that the user may paste.
func shellWord(value string) string {
	if regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// flagWords is empty for an empty value, and otherwise begins with a space.
func flagWords(name, value string) string {
	if value == "" {
		return ""
	}
	return " --" + name + " " + shellWord(value)
}
