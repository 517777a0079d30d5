package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

// addOfSource adds both ways to name a source's app: the tenant's, and the operator's, which needs no right to the source's topics.
func (c *clientFlags) addOfSource(cmd *cobra.Command) {
	c.addSource(cmd)
	cmd.Flags().StringVar(&c.ofSource, "of-source", "", "as an operator, mean an app of the source `NAME`, through the shared topics")
	withoutVariable(cmd, "of-source")
	cmd.MarkFlagsMutuallyExclusive("source", "of-source")
}

// checkSources refuses a flag that no source's name could match.
func checkSources(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if !cmd.Flags().Changed(name) {
			continue
		}
		value := cmd.Flag(name).Value.String()
		if value != "" && !schemas.ValidSourceName(value) {
			return usagef("--%s %q: a source's name is 1 to %d letters, digits, - and _", name, value, schemas.MaxSourceBytes)
		}
	}
	return refuseEmpty(cmd, flags...)
}

// app returns the app that a name means, given the flags.
func (c *clientFlags) app(name string) schemas.AppName {
	return schemas.AppName{Source: cmp.Or(c.source, c.ofSource), Name: name}
}

// sourceWords repeats the flags, for a command that is suggested.
func (c *clientFlags) sourceWords() string {
	return flagWords("source", c.source) + flagWords("of-source", c.ofSource)
}

// sourceHint follows the news that nothing has a name.
func sourceHint(source, flag string) string {
	if source != "" {
		return ""
	}
	return "\nFor an app of a source, give " + flag
}
