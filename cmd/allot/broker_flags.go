package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/allot/internal/broker/connect"
)

const (
	kafkaUsage = "Kafka `HOSTS`: host:port, separated by commas"
	natsUsage  = "`URL` of a NATS server with JetStream, 2.12 or later"
)

// brokerFlags are the flags of every command that talks to a broker.
type brokerFlags struct {
	kafka    []string
	nats     string
	prefix   string
	security *securityFlags
}

func addBrokerFlags(cmd *cobra.Command) *brokerFlags {
	b := addBridgedBrokerFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("kafka", "nats")
	cmd.Flag("nats").Usage = natsUsage
	return b
}

// addBridgedBrokerFlags is for the commands that take --nats beside --kafka.
func addBridgedBrokerFlags(cmd *cobra.Command) *brokerFlags {
	b, flags := &brokerFlags{}, pflag.NewFlagSet("broker", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringSliceVar(&b.kafka, "kafka", nil, kafkaUsage)
	flags.StringVar(&b.nats, "nats", "", natsUsage+"; beside --kafka, it carries each node's decisions")
	flags.StringVar(&b.prefix, "topic-prefix", connect.DefaultPrefix, "`PREFIX` of every topic's name; each is a separate scheduler")
	b.security = addSecurityFlags(flags)
	flags.VisitAll(func(flag *pflag.Flag) { annotate(flag, ofBroker) })
	cmd.Flags().AddFlagSet(flags)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("oauth-token-file", oauthCommandFlag)
	return b
}

// options returns what to dial, with a logger on standard error.
func (b *brokerFlags) options(cmd *cobra.Command) (connect.Options, error) {
	if err := refuseEmpty(cmd, "kafka", "nats", "topic-prefix"); err != nil {
		return connect.Options{}, err
	}
	logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	options := connect.Options{Kafka: b.kafka, NATS: b.nats, TopicPrefix: b.prefix, Logger: logger}
	if len(b.kafka) > 0 {
		options.NATS, options.NodeNATS = "", b.nats
	}
	return b.security.secure(cmd, options)
}

// dial connects a client command. The caller closes the Link's Log.
func (b *brokerFlags) dial(cmd *cobra.Command) (connect.Link, error) {
	options, err := b.options(cmd)
	if err != nil {
		return connect.Link{}, err
	}
	return b.dialWith(cmd, options)
}

func (b *brokerFlags) dialWith(cmd *cobra.Command, options connect.Options) (connect.Link, error) {
	link, err := connect.Dial(cmd.Context(), options)
	return link, b.explainDial(err)
}

// explainDial adds a hint to the error of a dial that named no broker.
func (b *brokerFlags) explainDial(err error) error {
	if errors.Is(err, connect.ErrNoToken) || errors.Is(err, nats.ErrNoServers) && len(b.kafka) == 0 && b.nats == "" {
		err = fmt.Errorf("%w\nWith no broker flag, allot looks for the broker that `allot serve` runs on %s. Start that, or give --kafka or --nats", err, connect.EmbeddedAddress)
	}
	return err
}
