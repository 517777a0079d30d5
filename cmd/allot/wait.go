package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/client/consumers"
	"example.com/allot/schemas"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait APP [ID]",
		Short: "Wait until an app's requests are done",
		Long: `Wait until an app has no open request, or until the request with ID is done, and print how each
ended. It fails unless all have succeeded or were skipped. APP/ID names a request too.

What has already ended is found in the results topic. For older work, use allot show.`,
		Example: `  allot wait etl-42 && allot submit -- ./report.sh
  allot wait etl-42/maps --json`,
		Args:              takes("APP", "[ID]"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addClientFlags(cmd)
	flags.addOfSource(cmd)
	cmd.Flag("json").Usage = "print each request's done record"
	cmd.Flag("timeout").Usage = "`TIME` to wait for a name that allot has not accepted yet"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" || len(args) == 2 && args[1] == "" {
			return usagef("a name is empty")
		}
		return flags.withClient(cmd, func(c *client) error { return c.awaitWork(args) })
	}
	return cmd
}

// findWork takes a single name with a slash for an app if there is one, and otherwise for a request or one of its containers.
func (c *client) findWork(args []string) (*consumers.Watch, error) {
	ctx := c.cmd.Context()
	name := c.app(args[0])
	if len(args) == 2 {
		return consumers.NewWatch(ctx, c.link, c.source, name, args[1])
	}
	watch, err := consumers.NewWatch(ctx, c.link, c.source, name, "")
	tryInstead := func(app schemas.AppName, id string, splits bool) {
		if err == nil && splits && !watch.Found() {
			watch.Close()
			watch, err = consumers.NewWatch(ctx, c.link, c.source, app, id)
		}
	}
	tryInstead(splitContainer(name))
	app, id, splits := splitName(name.Name)
	tryInstead(c.app(app), id, splits)
	return watch, err
}

func (c *client) awaitWork(args []string) error {
	watch, err := c.findWork(args)
	if err != nil {
		return err
	}
	defer watch.Close()
	if !watch.Found() {
		_ = display.Linef(c.cmd.ErrOrStderr(), "Nothing by that name has been accepted. Waiting %s for it.", c.timeout)
		ctx, cancel := context.WithTimeout(c.cmd.Context(), c.timeout)
		defer cancel()
		source := c.app(args[0]).Source
		err := watch.AwaitFound(ctx)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return fmt.Errorf("the results topic shows no request of %q. For work older than that topic keeps, try: allot show %s%s%s",
				strings.Join(args, "/"), shellWord(args[0]), flagWords("source", source), sourceHint(source, "--source or --of-source"))
		case errors.Is(err, context.Canceled):
			return errors.New("interrupted")
		case err != nil:
			return err
		}
	}
	var failure error
	err = watch.AwaitAll(c.cmd.Context(), func(done *schemas.Done) {
		_, unsuccessful := judge(done)
		switch {
		case done.Skipped:
			unsuccessful = nil
		case unsuccessful != nil:
			unsuccessful = fmt.Errorf("%s/%s: %w", done.App, done.Request, unsuccessful)
		}
		unshown := c.show(done, describeDone(done))
		failure = cmp.Or(failure, unsuccessful, unshown)
	})
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted, but the work goes on")
	}
	return cmp.Or(err, failure)
}
