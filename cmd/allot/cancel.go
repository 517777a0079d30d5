package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

func newCancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel APP [ID]",
		Short: "Withdraw a request, or kill a whole app",
		Long: `Withdraw what a request still waits for, and stop what it runs. Without ID, do so for every request
of APP, and close the app to new ones. It is safe to repeat. allot answers with one of:

  applied  the cancel is in force, though containers may take their grace period to end
  kept     nothing has that name, so nothing was stopped; a request that comes later is rejected
  refused  nothing changed, and the exit status is 1

APP/ID names a request too. If it is also the name of an app, cancel sends nothing and fails.`,
		Example: `  allot cancel etl-42
  allot cancel etl-42/maps --keep-running
  allot cancel etl-42/maps --indexes 3,10-19`,
		Args:              takes("APP", "[ID]"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	flags.addOfSource(cmd)
	keepRunning := cmd.Flags().Bool("keep-running", false, "withdraw only what waits, and let what runs go on; needs ID")
	var indexes indexesFlag
	cmd.Flags().Var(&indexes, "indexes", "cancel only the containers in this `LIST`, like 3,10-19; up to 10,000, and needs ID")
	wholeApp := cmd.Flags().Bool("whole-app", false, "take APP as an app's name, even if it holds a /")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		app, id, split := splitName(args[0])
		if len(args) == 2 {
			app, id = args[0], args[1]
		}
		kill := &schemas.Finish{App: args[0], Source: flags.ofSource, Status: schemas.StatusKilled}
		cancel := &schemas.Cancel{App: app, Source: flags.ofSource, ID: id, KeepRunning: *keepRunning, Indexes: indexes}
		onlyApp := len(args) == 1 && (*wholeApp || !split)
		switch {
		case len(args) == 2 && *wholeApp:
			return usagef("--whole-app takes no ID")
		case onlyApp && *keepRunning:
			return usagef("--keep-running needs a request's ID")
		case onlyApp && indexes != nil:
			return usagef("--indexes needs a request's ID")
		case onlyApp:
			return flags.give(cmd, kill, func(c *client) (*schemas.Answer, error) { return c.order(kill.App, kill) })
		case len(args) == 2 || *keepRunning || indexes != nil || checkEvent(kill) != nil:
			return flags.give(cmd, cancel, func(c *client) (*schemas.Answer, error) { return c.order(cancel.App, cancel) })
		}
		return flags.give(cmd, cancel, func(c *client) (*schemas.Answer, error) { return c.cancelEither(cancel, kill) })
	}
	return cmd
}

// cancelEither is for a name like a/b, which may be a request or an app. It goes by which of them the results topic knows.
func (c *client) cancelEither(cancel *schemas.Cancel, kill *schemas.Finish) (*schemas.Answer, error) {
	plainly := fmt.Sprintf("For the request: allot cancel %s %s%s\nFor the app: allot cancel --whole-app %s%[3]s",
		shellWord(cancel.App), shellWord(cancel.ID), c.sourceWords(), shellWord(kill.App))
	is, err := c.lookUp(kill.App)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w\n%s", err, plainly)
	case is.request && is.app:
		return nil, fmt.Errorf("nothing was sent, since %s is both a request and an app.\n%s", kill.App, plainly)
	case is.app:
		return c.order(kill.App, kill)
	case is.container && !is.request:
		app, id, _ := splitContainer(c.app(kill.App))
		index, _, _ := strings.Cut(cancel.ID, ".")
		return nil, fmt.Errorf("nothing was sent, since %s is a container. For it and any retry: allot cancel %s %s --indexes %s%s",
			kill.App, shellWord(app.Name), shellWord(id), index, cmp.Or(c.sourceWords(), flagWords("of-source", app.Source)))
	}
	answer, err := c.order(cancel.App, cancel)
	if is.request || err != nil || answer.Result != schemas.AnswerKept {
		return answer, err
	}
	// It is no request, but it may be an app that has yet to come, or one that is older than the topic's retention.
	answer, err = c.order(kill.App, kill)
	if err == nil && answer.Result == schemas.AnswerKept {
		answer.Message = "no request or open app has that name, so nothing was stopped; either will be rejected if it comes later"
	}
	return answer, err
}
