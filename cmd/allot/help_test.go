package main

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func withDescendants(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			all = append(all, withDescendants(child)...)
		}
	}
	return all
}

func TestEachHelpHasAllFlagsAndFitsTheScreen(t *testing.T) {
	t.Parallel()
	for _, cmd := range withDescendants(newRootCommand()) {
		help := toEnd(t, "", 0, "^$", append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { wantOutput(t, help, `(?m)^  (-\w,|   ) --`+flag.Name+" ") })
		for line := range strings.SplitSeq(strings.Replace(help, cmd.Example, "", 1), "\n") {
			if len(line) > helpWidth || strings.Contains(line, "(default [])") {
				t.Errorf("%s: %s", cmd.CommandPath(), line)
			}
		}
	}
}

func TestEachHelpHasExamplesThatParse(t *testing.T) {
	t.Parallel()
	for _, cmd := range withDescendants(newRootCommand()) {
		for example := range strings.SplitSeq(cmd.Example, "\n") {
			err := parseExample(example)
			if err != nil {
				t.Errorf("%s: %q: %v", cmd.CommandPath(), example, err)
			}
		}
	}
}

// parseExample reads the first allot command of a line of shell.
func parseExample(example string) error {
	match := regexp.MustCompile(`allot ([^<>&]+)`).FindStringSubmatch(example)
	if match == nil {
		return errors.New("it has no command")
	}
	cmd, words, err := newRootCommand().Find(regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(match[1], -1))
	if err != nil {
		return err
	}
	return cmp.Or(cmd.ParseFlags(words), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups())
}
