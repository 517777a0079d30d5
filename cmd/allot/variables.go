package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// noVariable is the annotation of a flag that is read only from the command line.
const noVariable = "no variable"

func withoutVariable(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		annotate(cmd.Flag(name), noVariable)
	}
}

func annotate(flag *pflag.Flag, annotation string) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[annotation] = []string{}
}

// variableOf is empty for a flag that reads none.
func variableOf(flag *pflag.Flag) string {
	if flag.Annotations[noVariable] != nil || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil {
		return ""
	}
	return "ALLOT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// readVariables gives each flag that is not on the command line the value of its variable.
func readVariables(flags *pflag.FlagSet) error {
	var problems []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := variableOf(flag)
		value := os.Getenv(name)
		// A tenant's join line sets ALLOT_SOURCE, which must not clash with a flag that was typed.
		isOverruled := flag.Changed || flag.Name == "source" && flags.Changed("of-source")
		if value == "" || isOverruled {
			return
		}
		if err := flags.Set(flag.Name, value); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", name, err))
		}
	})
	return errors.Join(problems...)
}
