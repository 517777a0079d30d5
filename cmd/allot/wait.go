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
ended. It fails unless all have succeeded or were skipped. APP/ID names a request too, and a
container's id stands for its whole request.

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

// work is an app's request, or with no id all its requests.
type work struct {
	app schemas.AppName
	id  string
}

// readingsOf lists what the arguments may name. A single name with a slash is first an app, then a container, and then a request.
func (c *client) readingsOf(args []string) []work {
	name := c.app(args[0])
	if len(args) == 2 {
		return []work{{name, args[1]}}
	}
	readings := []work{{app: name}}
	if app, id, ok := splitContainer(name); ok {
		readings = append(readings, work{app, id})
	}
	if app, id, ok := splitName(name.Name); ok {
		readings = append(readings, work{c.app(app), id})
	}
	return readings
}

// findWork follows the first reading of the arguments that allot has accepted, or else the first that it accepts in time.
func (c *client) findWork(args []string) (found *consumers.Watch, _ error) {
	var watches []*consumers.Watch
	defer func() {
		for _, watch := range watches {
			if watch != found {
				watch.Close()
			}
		}
	}()
	for _, reading := range c.readingsOf(args) {
		watch, err := consumers.NewWatch(c.cmd.Context(), c.link, c.source, reading.app, reading.id)
		if err != nil || watch.Found() {
			return watch, err
		}
		watches = append(watches, watch)
	}
	return c.awaitAccept(args, watches)
}

func (c *client) awaitAccept(args []string, watches []*consumers.Watch) (*consumers.Watch, error) {
	_ = display.Linef(c.cmd.ErrOrStderr(), "Nothing by that name has been accepted. Waiting %s for it.", c.timeout)
	ctx, cancel := context.WithTimeout(c.cmd.Context(), c.timeout)
	defer cancel()
	watch, err := consumers.AwaitFirst(ctx, watches)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		source := c.app(args[0]).Source
		return nil, fmt.Errorf("the results topic shows no request of %q. For work older than that topic keeps, try: allot show %s%s%s",
			strings.Join(args, "/"), shellWord(args[0]), flagWords("source", source), sourceHint(source, "--source or --of-source"))
	case errors.Is(err, context.Canceled):
		return nil, errors.New("interrupted")
	}
	return watch, err
}

func (c *client) awaitWork(args []string) error {
	watch, err := c.findWork(args)
	if err != nil {
		return err
	}
	defer watch.Close()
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
