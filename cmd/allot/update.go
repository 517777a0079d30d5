package main

import (
	"github.com/spf13/cobra"

	"example.com/allot/schemas"
)

func newHoldCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hold APP [ID]",
		Short: "Keep what waits from starting",
		Long: `Keep the waiting containers of a request, or of a whole app, from starting until allot release.
What runs goes on. APP/ID names a request too. It fails if no such app or request is open.`,
		Example: "  allot hold etl-42\n  allot hold etl-42/maps",
	}
	return sendsUpdate(cmd, func(update *schemas.Update) error {
		update.Held = new(true)
		return nil
	})
}

func newReleaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release APP [ID]",
		Short: "Let what is held start",
		Long: `Undo allot hold, for a request or for a whole app. APP/ID names a request too.
It fails if no such app or request is open.`,
		Example: "  allot release etl-42",
	}
	return sendsUpdate(cmd, func(update *schemas.Update) error {
		update.Held = new(false)
		return nil
	})
}

func newUpdateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update APP [ID]",
		Short: "Change the priority or the time limit of what waits",
		Long: `Change the waiting containers of a request, or of a whole app. What runs keeps the terms with which
it started. APP/ID names a request too. It fails if no such app or request is open.`,
		Example: "  allot update etl-42/maps --priority 5 --max-run 2h",
	}
	priority := cmd.Flags().Int("priority", 0, "the new priority; a higher `N` goes first")
	var maxRun secondsFlag
	cmd.Flags().Var(&maxRun, "max-run", "the new `TIME` after which a container is stopped")
	// A variable that is set for submit must not change what nobody asked to change.
	withoutVariable(cmd, "priority", "max-run")
	return sendsUpdate(cmd, func(update *schemas.Update) error {
		if cmd.Flags().Changed("priority") {
			update.Priority = priority
		}
		if cmd.Flags().Changed("max-run") {
			update.MaxRunSeconds = new(int64(maxRun))
		}
		if update.Priority == nil && update.MaxRunSeconds == nil {
			return usagef("give --priority or --max-run")
		}
		return nil
	})
}

// sendsUpdate completes a command that sends the update which describe fills in.
func sendsUpdate(cmd *cobra.Command, describe func(*schemas.Update) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = takes("APP", "[ID]"), cobra.NoFileCompletions
	flags := addClientFlags(cmd)
	flags.addOfSource(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		update := &schemas.Update{App: args[0], Source: flags.ofSource}
		if len(args) == 2 {
			update.ID = args[1]
		}
		// An empty variable in a script would otherwise change the whole app.
		if len(args) == 2 && update.ID == "" {
			return usagef("ID is empty")
		}
		if err := describe(update); err != nil {
			return err
		}
		app, id, split := splitName(args[0])
		if len(args) == 2 || !split {
			return flags.give(cmd, update, func(c *client) (*schemas.Answer, error) { return c.order(update.App, update) })
		}
		ofRequest := *update
		ofRequest.App, ofRequest.ID = app, id
		return flags.give(cmd, &ofRequest, func(c *client) (*schemas.Answer, error) { return c.updateEither(update, &ofRequest) })
	}
	return cmd
}

// updateEither takes a name like a/b for an app if the results topic knows one, and otherwise for a request.
func (c *client) updateEither(ofApp, ofRequest *schemas.Update) (*schemas.Answer, error) {
	is, err := c.lookUp(ofApp.App)
	if err != nil {
		return nil, err
	}
	if is.app {
		return c.order(ofApp.App, ofApp)
	}
	return c.order(ofRequest.App, ofRequest)
}
