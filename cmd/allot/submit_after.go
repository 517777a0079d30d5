package main

import (
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

// gateFlags describe what keeps a request back.
type gateFlags struct {
	after      []string
	notBefore  *schemas.Time
	maxRunning int
}

func (f *gateFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.after, "after", nil, "start once the requests of the same --app with these `IDS` have succeeded; write ID:failed or ID:ended for another condition")
	flags.Var(timeFlag{&f.notBefore}, "not-before", "start no earlier than this `TIME`, like 2030-01-31T09:00Z or +2h")
	flags.IntVar(&f.maxRunning, "max-running", 0, "run at most `N` of its containers at once")
}

// fill is for a request whose App is still the flag's.
func (f *gateFlags) fill(cmd *cobra.Command, r *schemas.Request) error {
	switch {
	case len(f.after) > 0 && r.App == "":
		return usagef("--after names requests of the same app, so it needs --app")
	case cmd.Flags().Changed("max-running") && f.maxRunning < 1:
		return usagef("--max-running must be at least 1")
	}
	for _, text := range f.after {
		// APP/ID is how submit prints a request.
		parent, err := parseParent(strings.TrimPrefix(text, r.App+"/"))
		if err != nil {
			return err
		}
		if strings.Contains(parent.ID, "/") {
			return usagef("--after %q: a parent must be a request of the same app, %s", text, r.App)
		}
		r.After = append(r.After, parent)
	}
	if f.notBefore != nil {
		r.NotBefore = *f.notBefore
	}
	r.MaxRunning = f.maxRunning
	return nil
}

// parseParent refuses any other word after a colon, since a mistyped condition would be a parent that never comes.
func parseParent(text string) (schemas.Parent, error) {
	for _, on := range []schemas.Condition{schemas.OnSucceeded, schemas.OnFailed, schemas.OnEnded} {
		if id, found := strings.CutSuffix(text, ":"+string(on)); found {
			return schemas.Parent{ID: id, On: on}, nil
		}
	}
	if strings.Contains(text, ":") {
		return schemas.Parent{}, usagef("--after %q: write ID, ID:failed or ID:ended; or ID:succeeded, if the id itself holds a colon", text)
	}
	return schemas.Parent{ID: text}, nil
}
