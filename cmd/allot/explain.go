package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/schemas"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain APP[/ID]",
		Short: "Say why an app's containers wait",
		Long: `Say, for each waiting request of an app, which rule holds it, what would let it start,
who is ahead, and how long such requests have lately waited. APP/ID, as submit prints it, stands for its app.

It asks a running allot, leader or standby, over HTTP.`,
		Example: `  allot explain etl-42
  allot explain etl-42 --http 127.0.0.1:8089 --json`,
		Args: takes("APP"),
	}
	api := addAPIFlag(cmd)
	api.addSource(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.ValidArgsFunction = api.completeApp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return usagef("APP is empty")
		}
		err := checkSources(cmd, "source")
		if err != nil {
			return err
		}
		name := schemas.AppName{Source: api.source, Name: args[0]}
		explanation, err := api.explain(cmd.Context(), name)
		if app, _, split := splitName(args[0]); split && errors.Is(err, errNotInAPI) {
			explanation, err = api.explain(cmd.Context(), schemas.AppName{Source: api.source, Name: app})
		}
		if app, _, split := splitContainer(name); split && errors.Is(err, errNotInAPI) {
			explanation, err = api.explain(cmd.Context(), app)
		}
		switch {
		case errors.Is(err, errNotInAPI):
			return fmt.Errorf("no open app is named %q: it has ended, was rejected, or has not arrived. `allot tail %s --no-follow` shows which%s",
				args[0], schemas.TopicResults.Of(api.source), sourceHint(api.source, "--source"))
		case err != nil:
			return err
		case *asJSON:
			return display.JSON(cmd.OutOrStdout(), explanation)
		}
		return display.Explanation(cmd.OutOrStdout(), explanation)
	}
	return cmd
}

func (a *apiFlag) explain(ctx context.Context, app schemas.AppName) (*schemas.Explanation, error) {
	var explanation schemas.Explanation
	err := a.get(ctx, "explain/?"+nameQuery(app).Encode(), &explanation)
	return &explanation, err
}

// completeApp offers only names that a shell takes as they are.
func (a *apiFlag) completeApp(cmd *cobra.Command, args []string, begun string) (names []string, _ cobra.ShellCompDirective) {
	var apps schemas.Page[*schemas.AppRollup]
	if len(args) == 0 && readEnvironment(cmd.Flags()) == nil && a.get(cmd.Context(), "apps?search="+url.QueryEscape(begun), &apps) == nil {
		for _, app := range apps.Items {
			inSource := app.Source == a.source || schemas.AppOf(app).Source == a.source
			if inSource && strings.HasPrefix(app.Name, begun) && shellWord(app.Name) == app.Name {
				names = append(names, app.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
