package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"example.com/allot/internal/broker"
	"example.com/allot/internal/broker/connect"
	"example.com/allot/internal/broker/embedded"
	"example.com/allot/internal/engine"
	"example.com/allot/internal/retention"
	"example.com/allot/internal/service"
)

const (
	defaultHTTP      = "127.0.0.1:8088"
	maxShards        = 1024
	maxRetentionDays = 36_500
)

func newServeCommand() *cobra.Command {
	options := service.Options{SaveToken: true, HistoryInStateFolder: true}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the scheduler",
		Long: `Run the scheduler: it reads events from the broker's topics, and writes decisions and rollups.
It creates missing topics, and after a restart goes on exactly where it stopped.
Start it twice on one broker, and one leads while the other stands by.

With no broker flag it runs its own, a durable NATS JetStream on loopback, which only your own
commands can use. To let another user or machine in, give them the line from a file in --data:

  logins/agent/join        for an agent
  logins/source-NAME/join  for a source's tenant
  join                     for every right

With both --kafka and --nats, the topics are on Kafka, and each decision is also delivered on a
NATS subject for its node.`,
		Example: `  allot serve
  allot serve --kafka localhost:9092 --config allot.yaml`,
		Args: takes(),
	}
	brokers := addBridgedBrokerFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.ConfigPath, "config", "", "configuration `FILE`, applied again when it changes")
	flags.IntVar(&options.Shards, "shards", 0, "decode, prepare and encode large batches on `N` goroutines (default one for two cores)")
	replicas := addReplicaFlags(cmd, defaultHTTP)
	flags.StringVar(&options.Listen, "listen", connect.EmbeddedAddress, "`ADDRESS` of the embedded broker; 0.0.0.0:4222 lets other machines join")
	addDataFlag(cmd, &options)
	readHistoryFlags := addHistoryFlags(cmd, &options)
	var keepSeconds secondsFlag
	var maxMebibytes mebibytesFlag
	flags.Var(&keepSeconds, "retention", "`TIME` for which the embedded broker keeps records; heartbeats and rollups go sooner")
	flags.Var(&maxMebibytes, "max-data", "`SIZE` beyond which the embedded broker deletes the oldest records, but never an unread event")
	// The options stay 0 by default, since a folder from an earlier version keeps its records unless told otherwise.
	flags.Lookup("retention").DefValue = fmt.Sprintf("%dd", retention.DefaultAge/(24*time.Hour))
	flags.Lookup("max-data").DefValue = fmt.Sprintf("%dGi", retention.DefaultMaxBytes>>30)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch {
		case flags.Changed("shards") && (options.Shards < 1 || options.Shards > maxShards):
			return usagef("--shards must be from 1 to %d", maxShards)
		case flags.Changed("retention") && (keepSeconds < 1 || keepSeconds > maxRetentionDays*24*60*60):
			return usagef("--retention must be from 1s to %dd", maxRetentionDays)
		case flags.Changed("max-data") && maxMebibytes < retention.MinMaxBytes>>20:
			return usagef("--max-data must be at least %dMi", retention.MinMaxBytes>>20)
		}
		options.Retention, options.MaxBytes = time.Duration(keepSeconds)*time.Second, int64(maxMebibytes)<<20
		if err := readHistoryFlags(); err != nil {
			return err
		}
		if options.Broker, err = brokers.options(cmd); err != nil {
			return err
		}
		if err := checkEmbeddedFlags(cmd, options); err != nil {
			return err
		}
		if options.Embeds() {
			// The embedded broker requires the secret that it starts with.
			options.Broker.Renewal = broker.Renewal{}
		}
		if options.Embeds() && isMadeToken(options.Broker.Credentials, options.DataDir) {
			options.Broker.Credentials = broker.Credentials{}
		}
		if err := replicas.check(cmd, options.Broker); err != nil {
			return err
		}
		options.HTTP, options.HTTPHosts, options.Partitions, options.ElectionTimeout = replicas.http, replicas.httpHosts, replicas.partitions, replicas.electionTimeout
		err = serve(cmd.Context(), options)
		if engine.Repairable(err) {
			return fmt.Errorf("%w\nTo go on past this, run the following. With --dry-run it only says what would be lost.\n  %s", err, repairLine(cmd, options.Broker))
		}
		return err
	}
	return cmd
}

func addDataFlag(cmd *cobra.Command, options *service.Options) {
	cmd.Flags().StringVar(&options.DataDir, "data", "./allot-data", "`DIR` in which the embedded broker keeps its data")
}

func checkEmbeddedFlags(cmd *cobra.Command, options service.Options) error {
	if options.DataDir == "" {
		return usagef("--data is empty")
	}
	for _, name := range []string{"data", "listen", "retention", "max-data"} {
		if cmd.Flags().Changed(name) && !options.Embeds() {
			return usagef("--%s is for the embedded broker, and has no effect beside --kafka or --nats, or their variables ALLOT_KAFKA and ALLOT_NATS", name)
		}
	}
	return nil
}

// isMadeToken reports whether a login is the data folder's own token, as the join line leaves it in a shell.
// Were that taken for a chosen secret, the token would no longer be saved for this user's commands.
func isMadeToken(login broker.Credentials, dataDir string) bool {
	made, err := os.ReadFile(filepath.Join(dataDir, embedded.TokenFile))
	return err == nil && login == broker.Credentials{Token: strings.TrimSpace(string(made))}
}

func serve(ctx context.Context, options service.Options) error {
	return runService(ctx, options.Broker.Logger, func(hangups <-chan os.Signal) (openService, error) {
		options.Reload = hangups
		s, err := service.Open(ctx, options)
		// The join line sets that variable, perhaps in the shell that is to start the broker again.
		if errors.Is(err, nats.ErrNoServers) && options.Broker.NATS == os.Getenv("ALLOT_NATS") {
			return nil, fmt.Errorf("%w\nThat address is from the environment. To have serve run its own broker, unset ALLOT_NATS", err)
		}
		if errors.Is(err, syscall.EADDRINUSE) {
			return nil, fmt.Errorf("%w\nIs `allot serve` or `allot demo` running already? Stop it, or give --http another address", err)
		}
		return s, err
	})
}
