// Command allot is a multi-tenant cluster scheduler that runs as a stream processor.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/allot/internal/cli/display"
	"example.com/allot/internal/heap"
	"example.com/allot/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	if sharesItsMachine(os.Args[1:]) {
		// One goroutine does nearly all the work, and to wake a second thread for each step takes half as much CPU again.
		runtime.GOMAXPROCS(1)
	} else {
		heap.Pace()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	status := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// run carries out one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	started := false
	root := &cobra.Command{
		Use:           "allot",
		Short:         "A multi-tenant cluster scheduler that runs as a stream processor",
		Long:          "A multi-tenant cluster scheduler that runs as a stream processor.\n\nMost flags also read a variable: --topic-prefix reads ALLOT_TOPIC_PREFIX.",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(readEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			started = err == nil
			return err
		},
	}
	root.AddCommand(
		newSubmitCommand(), newLogsCommand(), newWaitCommand(), newCancelCommand(), newStatusCommand(), newJobsCommand(), newShowCommand(), newNodesCommand(), newUsageCommand(),
		newHoldCommand(), newReleaseCommand(), newUpdateCommand(), newExplainCommand(), newDrainCommand(), newResumeCommand(),
		newAgentCommand(), newSuperviseCommand(),
		newServeCommand(), newRouteCommand(), newDoctorCommand(), newRepairCommand(), newStateCommand(), newDemoCommand(), newReplayCommand(), newSimulateCommand(),
		newConfigCommand(), newSendCommand(), newTailCommand(), newExportCommand(),
	)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	refuseUnknownTopics(root)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	// cobra indents its suggestions with a tab, which would be printed as an escape.
	message := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  ")
	if errors.Is(err, nats.ErrPermissionViolation) {
		message += "\nThis login may not do that. An agent's login only runs work, and a tenant's reaches only its own source"
	}
	_, _ = fmt.Fprintf(stderr, "allot: %s\n", display.EscapeLines(message))
	if !started || errors.As(err, new(usageError)) {
		_, _ = fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// noVariable is the annotation of a flag that is read only from the command line.
const noVariable = "no variable"

func withoutVariable(cmd *cobra.Command, name string) {
	cmd.Flag(name).Annotations = map[string][]string{noVariable: {}}
}

// readEnvironment gives each flag that is not on the command line its ALLOT_* variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		// A tenant's join line sets ALLOT_SOURCE, which must not clash with a flag that was typed.
		if flag.Name == "source" && flags.Changed("of-source") {
			return
		}
		name := "ALLOT_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed && flag.Annotations[noVariable] == nil {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, setErr))
			}
		}
	})
	return err
}
