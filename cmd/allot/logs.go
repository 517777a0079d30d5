package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/cli/transcript"
	"example.com/allot/internal/client/logs"
	"example.com/allot/internal/retry"
	"example.com/allot/schemas"
)

func newLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs APP [ID]",
		Short: "Print what containers printed",
		Long: `Print the output of an app, or of one of its requests. APP/ID and a container's name, as submit
prints them, work too.

A container's standard error goes to standard error. Lines are labelled if there are several
containers. Control characters, and bytes that are not UTF-8, are printed as escapes.`,
		Example: `  allot logs etl-42
  allot logs etl-42/maps --follow
  allot logs etl-42/maps/7.0 --raw > part-7.gz`,
		Args:              takes("APP", "[ID]"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := &clientFlags{brokerFlags: addBrokerFlags(cmd), timeout: answerTimeout}
	flags.addOfSource(cmd)
	v := &logsView{cmd: cmd}
	cmd.Flags().BoolVarP(&v.follow, "follow", "f", false, "go on until nothing of it waits or runs")
	cmd.Flags().BoolVar(&v.all, "all", false, "search the whole topic, and print earlier runs of the same name too")
	cmd.Flags().BoolVar(&v.json, "json", false, "print the topic's records")
	cmd.Flags().BoolVar(&v.raw, "raw", false, "write one container's standard output byte for byte, to a file or a pipe; it fails if a part is missing")
	cmd.MarkFlagsMutuallyExclusive("json", "raw")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return usagef("a name is empty")
		}
		if v.raw && display.IsTerminal(cmd.OutOrStdout()) {
			return usagef("--raw does not write to a terminal, which would obey what it is sent")
		}
		v.name, v.names = strings.Join(args, "/"), readNames(flags.app("").Source, args)
		err := flags.withClient(cmd, func(c *client) error {
			v.client = c
			return v.run(cmd.Context())
		})
		if v.follow && errors.Is(err, context.Canceled) {
			return nil // That is a usual way to end.
		}
		return err
	}
	return cmd
}

// readNames returns each way to read the arguments, since an app's name may hold a slash.
func readNames(source string, args []string) logs.Names {
	name := strings.Join(args, "/")
	var names logs.Names
	owner, id, isContainer := splitContainer(schemas.AppName{Source: source, Name: name})
	if isContainer && (len(args) == 1 || owner.Name == args[0]) {
		names = append(names, logs.Name{App: owner.Name, Request: id, Container: name, Source: owner.Source})
		// Beside a source's flag, an id may leave out its source.
		if source != "" {
			names = append(names, logs.Name{App: owner.Name, Request: id, Container: name + "@" + source, Source: source})
		}
	}
	if len(args) == 2 {
		return append(names, logs.Name{App: args[0], Request: args[1], Source: source})
	}
	app, id, isRequest := splitName(name)
	if isRequest {
		names = append(names, logs.Name{App: app, Request: id, Source: source})
	}
	return append(names, logs.Name{App: name, Source: source})
}

// logsView is one run of allot logs.
type logsView struct {
	cmd                    *cobra.Command
	follow, all, json, raw bool
	name                   string
	names                  logs.Names
	client                 *client
	printer                *transcript.Printer
	// results is nil if the results topic cannot be read.
	results *logs.Results
	// first is the first record that was found, and gaps says that --raw has met one.
	first *schemas.Output
	gaps  bool
}

func (v *logsView) run(ctx context.Context) error {
	// Output is sent before its outcome, so the results come first: all that they show as ended is then on the topic.
	start, err := v.openResults(ctx)
	if err != nil && !broker.Permanent(err) {
		return err
	}
	reader, err := logs.Open(ctx, v.client.link, v.client.source, v.names)
	if err != nil {
		return err
	}
	err = reader.SkipBefore(ctx, start)
	if err != nil {
		return err
	}
	containers, err := reader.Survey(ctx)
	if err != nil {
		return err
	}
	if v.raw && containers > 1 {
		return v.severalRaw()
	}
	moreMayStart := !v.finished() && (v.results == nil || !v.results.Single())
	v.printer = transcript.NewPrinter(v.cmd.OutOrStdout(), v.cmd.ErrOrStderr(), !v.raw && (containers > 1 || moreMayStart))
	if containers == 0 && !v.finished() {
		v.sayf("%s has printed nothing yet. Waiting.", v.name)
	}
	err = cmp.Or(v.print(ctx, reader), v.printer.Flush())
	overtaken := reader.Overtaken()
	if overtaken != nil {
		v.sayf("Some output may be missing: %v.", overtaken)
	}
	switch {
	case err != nil:
		return err
	case v.gaps:
		return errors.New("what was written is not whole")
	case v.first == nil:
		return v.explainNothing(ctx)
	}
	return nil
}

func (v *logsView) finished() bool { return !v.follow || v.results != nil && v.results.Finished() }

func (v *logsView) print(ctx context.Context, reader *logs.Reader) error {
	var ended []string
	for {
		err := reader.Read(ctx, v.printRecord)
		for _, container := range ended {
			err = cmp.Or(err, v.printer.End(container))
		}
		if err != nil || v.finished() {
			return err
		}
		retry.Pause(ctx, logs.PollInterval)
		if v.results == nil {
			continue
		}
		ended, err = v.results.Read(ctx)
		if err != nil {
			return err
		}
	}
}

func (v *logsView) printRecord(record *schemas.Output) error {
	v.first = cmp.Or(v.first, record)
	switch {
	case v.json:
		_, err := fmt.Fprintf(v.cmd.OutOrStdout(), "%s\n", display.EscapeJSON(schemas.AppendOutput(nil, record)))
		return err
	case v.raw && (record.Container != v.first.Container || record.AllocatedAt != v.first.AllocatedAt):
		return v.severalRaw()
	case v.raw && record.Stream == schemas.Stdout:
		if record.Skipped > 0 {
			v.gaps = true
			v.sayf("%s", transcript.Mark(record))
		}
		_, err := v.cmd.OutOrStdout().Write(record.Bytes())
		return err
	}
	return v.printer.Print(record)
}

func (v *logsView) severalRaw() error {
	return fmt.Errorf("--raw is for one container, and %s has output of several; without it, the labels show their names", v.name)
}

// openResults returns where to start. A login that may read output need not have a right to the results.
func (v *logsView) openResults(ctx context.Context) (start logs.Start, _ error) {
	results, err := logs.OpenResults(ctx, v.client.link, v.client.source, v.names)
	if err == nil && !v.all {
		start, err = results.FindStart(ctx)
	}
	if err == nil && v.follow {
		_, err = results.Read(ctx)
	}
	if err == nil {
		v.results = results
	}
	return start, err
}

// explainNothing tells a silent job, which is no error, from a name that may be a typo.
func (v *logsView) explainNothing(ctx context.Context) error {
	if v.results == nil {
		return fmt.Errorf("found no output of %s", v.name)
	}
	container, isContainer := schemas.ParseContainerID(v.name)
	given := v.client.app(v.name).Source
	_, err := v.results.Read(ctx)
	switch {
	case err != nil:
		return err
	case !v.results.Known && isContainer && given != "" && container.Source != "" && container.Source != given:
		return fmt.Errorf("found no output of %s in the source %s: that id is of the source %s", v.name, given, container.Source)
	case !v.results.Known:
		return fmt.Errorf("found no output of %s, and no request by that name. If the name is right, the broker no longer keeps them%s",
			v.name, sourceHint(v.names[0].Source, "--source or --of-source"))
	case v.results.Finished():
		v.sayf("Found no output of %s, which has ended. Nothing by that name printed anything, or its output was not sent or is no longer kept.", v.name)
	default:
		v.sayf("Found no output of %s yet. To wait for it, add --follow.", v.name)
	}
	return nil
}

func (v *logsView) sayf(format string, args ...any) {
	_ = display.Linef(v.cmd.ErrOrStderr(), format, args...)
}
