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
	root, started := newRootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(readVariables(cmd.Flags()), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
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

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "allot",
		Long: `allot schedules containers on a cluster that many teams share.

The exit status is 0, 1 for a failure, or 2 for wrong usage.
If a command cannot use the broker, allot doctor says why.`,
		Example: `  allot serve
  allot agent
  allot submit --wait -- echo hello`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "Run a job", newSubmitCommand(), newWaitCommand(), newLogsCommand(), newCancelCommand(), newHoldCommand(), newReleaseCommand(), newUpdateCommand())
	addGroup(root, "See jobs and the cluster", newJobsCommand(), newShowCommand(), newExplainCommand(), newStatusCommand(), newNodesCommand(), newUsageCommand())
	addGroup(root, "Run the cluster", newServeCommand(), newAgentCommand(), newRouteCommand(), newConfigCommand(),
		newDrainCommand(), newResumeCommand(), newDoctorCommand(), newRepairCommand(), newStateCommand())
	addGroup(root, "Read and write records", newSendCommand(), newTailCommand(), newExportCommand())
	addGroup(root, "Try things out", newDemoCommand(), newReplayCommand(), newSimulateCommand())
	root.AddCommand(newSuperviseCommand())
	root.SetUsageFunc(printUsage)
	return root
}

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
