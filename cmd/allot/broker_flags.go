package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"example.com/allot/internal/broker/connect"
)

const natsUsage = "`URL` of a NATS server with JetStream"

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
	b := &brokerFlags{security: addSecurityFlags(cmd)}
	cmd.Flags().StringSliceVar(&b.kafka, "kafka", nil, "Kafka `HOSTS`: host:port, separated by commas")
	cmd.Flags().StringVar(&b.nats, "nats", "", natsUsage+"; beside --kafka, it carries each node's decisions")
	cmd.Flags().StringVar(&b.prefix, "topic-prefix", connect.DefaultPrefix, "`PREFIX` of every topic's name")
	return b
}

// options returns what to dial, with a logger on standard error.
func (b *brokerFlags) options(cmd *cobra.Command) (connect.Options, error) {
	// An unset shell variable must not quietly mean another broker or another cell.
	for name, empty := range map[string]bool{"kafka": len(b.kafka) == 0, "nats": b.nats == "", "topic-prefix": b.prefix == ""} {
		if empty && cmd.Flags().Changed(name) {
			return connect.Options{}, usagef("--%s is empty", name)
		}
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
