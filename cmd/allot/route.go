package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/allot/internal/journal"
	"example.com/allot/internal/replica"
	"example.com/allot/internal/router/service"
)

// defaultRouterHTTP differs from serve's, so that a router can run beside a cell.
const defaultRouterHTTP = "127.0.0.1:8089"

func newRouteCommand() *cobra.Command {
	var options service.Options
	cmd := &cobra.Command{
		Use:   "route --cells FILE",
		Short: "Send each app to one of several cells",
		Long: `Run a router in front of several cells, each of which is an allot serve with its own workers.

Submitters use the router's topics, called the front, as they would a cell's. The router sends each
app to the cell where it should start soonest. The broker flags are for the front, whose topics
it creates. The file names the cells:

  cells:
    eu: {topic_prefix: eu}
    us: {kafka: "kafka.us.example.com:9092"}

Start it twice on one front, and one leads while the other stands by.`,
		Example: "  allot route --kafka localhost:9092 --cells cells.yaml",
		Args:    takes(),
	}
	cmd.AddCommand(newEvacuateCommand())
	brokers, replicas := addBrokerFlags(cmd), addReplicaFlags(cmd, defaultRouterHTTP)
	cmd.Flags().StringVar(&options.CellsPath, "cells", "", "`FILE` that names the cells, read again when it changes")
	withoutVariable(cmd, "cells")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if options.CellsPath == "" {
			return usagef("--cells must name a file, with a line like this: cells: {eu: {topic_prefix: eu}}")
		}
		options.Broker, err = brokers.options(cmd)
		if err != nil {
			return err
		}
		if err := replicas.check(cmd, options.Broker); err != nil {
			return err
		}
		options.HTTP, options.HTTPHosts, options.Partitions, options.ElectionTimeout = replicas.http, replicas.httpHosts, replicas.partitions, replicas.electionTimeout
		return explainRouting(brokers.explainDial(route(cmd.Context(), options)))
	}
	return cmd
}

func route(ctx context.Context, options service.Options) error {
	return runService(ctx, options.Broker.Logger, func(hangups <-chan os.Signal) (openService, error) {
		options.Reload = hangups
		return service.Open(ctx, options)
	})
}

func explainRouting(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w\nGive --http another address", err)
	case errors.Is(err, replica.ErrJournalBehind), errors.Is(err, journal.ErrCorrupt), errors.Is(err, journal.ErrMovedBack):
		return fmt.Errorf("%w\nThe router no longer knows where each app lives. To start afresh, give it another --topic-prefix, or delete all of the front's topics. "+
			"Apps that it had routed then start no more containers", err)
	}
	return err
}
