package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/allot/internal/sim/demo"
)

func newDemoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch tenants compete for a simulated cluster",
		Long: `Run the real scheduler with a simulated cluster and tenants who compete for it, and show their
queues in a live table and on the web page.

It uses a broker of its own, or topics of its own on Kafka, and removes them when it stops.
So it does not disturb a running allot, and other commands reach it only over HTTP:
explain and jobs work, and submit and status do not.`,
		Example: `  allot demo
  allot demo --cells 3
  allot demo --kafka localhost:9092 --duration 30s`,
		Args: takes(),
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Kafka, "kafka", nil, kafkaUsage)
	flags.StringVar(&options.HTTP, "http", defaultHTTP, "`ADDRESS` of the web page and /metrics; empty for none. If the default is taken, a free port is used")
	flags.DurationVar(&options.Duration, "duration", 0, "stop after this `TIME`, such as 30s (default until Ctrl-C)")
	flags.IntVar(&options.Cells, "cells", 0, fmt.Sprintf("divide the nodes among `N` unequal cells behind a router, up to %d", demo.MaxCells))
	withoutVariable(cmd, "cells")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseEmpty(cmd, "kafka"); err != nil {
			return err
		}
		switch {
		case flags.Changed("cells") && (options.Cells < 1 || options.Cells > demo.MaxCells):
			return usagef("--cells must be from 1 to %d", demo.MaxCells)
		case flags.Changed("duration") && options.Duration <= 0:
			return usagef("--duration must be above 0")
		}
		options.MoveHTTP, options.Out, options.Log = !flags.Changed("http"), cmd.OutOrStdout(), cmd.ErrOrStderr()

		// A closed terminal or pipe must not end the process before it has cleaned up.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		brokenPipes := make(chan os.Signal, 1)
		signal.Notify(brokenPipes, syscall.SIGPIPE)
		defer signal.Stop(brokenPipes)
		return demo.Run(ctx, options)
	}
	return cmd
}
