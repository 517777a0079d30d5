package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/router/api"
	"example.com/allot/schemas"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain APP[/ID]",
		Short: "Say why an app's containers wait",
		Long: `Say why an app's containers wait. A request's or a container's name stands for its app.
For each of its first 20 waiting requests, it prints those of these lines that apply:

  Why     the rule that holds the request, with its numbers
  Needs   what would let it start
  Starts  when it will start, or why that is not known
  Held    for how many of its containers room is reserved
  Nodes   what keeps it off each node
  Ahead   the first queues and apps that would be served before it
  Used    the recent use of its user and queue
  Lately  how long containers of that size, and of that queue, have waited

It asks a leader or a standby. A router says why the app went to its cell, or why it has none.`,
		Example: `  allot explain etl-42
  allot explain etl-42 --http 127.0.0.1:8089 --json`,
		Args: takes("APP"),
	}
	flag := addAPIFlag(cmd)
	flag.addSource(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.ValidArgsFunction = flag.completeApp
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return usagef("APP is empty")
		}
		err := checkSources(cmd, "source")
		if err != nil {
			return err
		}
		name := schemas.AppName{Source: flag.source, Name: args[0]}
		explanation, err := flag.explain(cmd.Context(), name)
		if app, _, split := splitName(args[0]); split && errors.Is(err, errNotInAPI) {
			explanation, err = flag.explain(cmd.Context(), schemas.AppName{Source: flag.source, Name: app})
		}
		if app, _, split := splitContainer(name); split && errors.Is(err, errNotInAPI) {
			explanation, err = flag.explain(cmd.Context(), app)
		}
		switch {
		case errors.Is(err, errNotInAPI):
			return fmt.Errorf("no open app is named %q: it has ended, was rejected, or has not arrived. `allot tail %s --no-follow` shows which%s",
				args[0], schemas.TopicResults.Of(flag.source), sourceHint(flag.source, "--source"))
		case err != nil:
			return err
		case *asJSON && explanation.isARouters():
			return display.JSON(cmd.OutOrStdout(), explanation.home)
		case *asJSON:
			return display.JSON(cmd.OutOrStdout(), explanation.waits)
		case explanation.isARouters():
			return display.Home(cmd.OutOrStdout(), &explanation.home, explanation.askTheCell())
		}
		return display.Explanation(cmd.OutOrStdout(), &explanation.waits)
	}
	return cmd
}

// explained is the answer of a scheduler, or of a router.
type explained struct {
	waits schemas.Explanation
	home  api.Home
}

// UnmarshalJSON reads both, since the asker does not know which it has reached.
func (e *explained) UnmarshalJSON(data []byte) error {
	return cmp.Or(json.Unmarshal(data, &e.waits), json.Unmarshal(data, &e.home))
}

func (e *explained) isARouters() bool { return e.home.Why != "" }

// askTheCell is empty for an app that has none.
func (e *explained) askTheCell() string {
	if e.home.Cell == nil {
		return ""
	}
	address := cmp.Or(e.home.Cell.URL, "ADDRESS_OF_"+e.home.Cell.Name)
	return "allot explain " + shellWord(e.home.App) + flagWords("source", e.home.Source) + flagWords("http", address)
}

func (a *apiFlag) explain(ctx context.Context, app schemas.AppName) (*explained, error) {
	var explanation explained
	err := a.get(ctx, "explain/?"+nameQuery(app).Encode(), &explanation)
	return &explanation, err
}

// completeApp offers only names that a shell takes as they are.
func (a *apiFlag) completeApp(cmd *cobra.Command, args []string, begun string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	// A completion has nowhere to show an error, and offers no name after one.
	var apps schemas.Page[*schemas.AppRollup]
	err := readVariables(cmd.Flags())
	if err == nil {
		_ = a.get(cmd.Context(), "apps?search="+url.QueryEscape(begun), &apps)
	}
	for _, app := range apps.Items {
		inSource := app.Source == a.source || schemas.AppOf(app).Source == a.source
		if inSource && strings.HasPrefix(app.Name, begun) && shellWord(app.Name) == app.Name {
			names = append(names, app.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
