package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpWidth = 100

// ofBroker is the annotation of the flags that every command on a broker has. The help lists them last.
const ofBroker = "of the broker"

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// printUsage prints the part of the help that follows a command's description.
func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&text, "\n%s:\n%s\n", title, strings.TrimSuffix(body, "\n"))
		}
	}
	section("Usage", forms(cmd))
	section("Examples", cmd.Example)
	for _, group := range cmd.Groups() {
		section(group.Title, listCommands(cmd, group.ID))
	}
	section("Commands", listCommands(cmd, ""))
	section("Flags", listFlags(cmd, false))
	section("Broker flags (with none, the broker is the one that allot serve runs on this machine)", listFlags(cmd, true))
	section("Variables", describeVariables(cmd))
	_, err := io.WriteString(cmd.OutOrStderr(), strings.TrimPrefix(text.String(), "\n"))
	return err
}

func forms(cmd *cobra.Command) string {
	var lines string
	if cmd.Runnable() && (!cmd.HasSubCommands() || cmd.Use != cmd.Name()) {
		lines = "  " + cmd.UseLine() + "\n"
	}
	if cmd.HasSubCommands() {
		lines += "  " + cmd.CommandPath() + " COMMAND [--help]\n"
	}
	return lines
}

func listCommands(parent *cobra.Command, group string) string {
	var lines strings.Builder
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == group && cmd.IsAvailableCommand() {
			fmt.Fprintf(&lines, "  %-*s %s\n", cmd.NamePadding(), cmd.Name(), cmd.Short)
		}
	}
	return lines.String()
}

// listFlags keeps the order in which they were added, which puts related ones together.
func listFlags(cmd *cobra.Command, brokers bool) string {
	listed := pflag.NewFlagSet("", pflag.ContinueOnError)
	listed.SortFlags, cmd.Flags().SortFlags = false, false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// pflag would print this as the default of an empty map.
		if flag.DefValue == "[]" && strings.HasPrefix(flag.Value.Type(), "stringTo") {
			flag.DefValue = ""
		}
		if brokers == (flag.Annotations[ofBroker] != nil) {
			listed.AddFlag(flag)
		}
	})
	return listed.FlagUsagesWrapped(helpWidth)
}

func describeVariables(cmd *cobra.Command) string {
	var example *pflag.Flag
	var without []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Annotations[noVariable] != nil:
			without = append(without, "--"+flag.Name)
		case example == nil && variableOf(flag) != "":
			example = flag
		}
	})
	if example == nil {
		return ""
	}
	text := fmt.Sprintf("  A flag that is left out reads a variable, as --%s reads %s.\n", example.Name, variableOf(example))
	if len(without) > 0 {
		text += "  These read none: " + strings.Join(without, ", ") + ".\n"
	}
	return text
}
